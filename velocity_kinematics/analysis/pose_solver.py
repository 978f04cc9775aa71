"""Newton's method from many postures to many poses at once, inside the joint limits."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from velocity_kinematics.analysis.scaling import (
    ALL_AXES,
    ControlledAxes,
    default_length,
    joint_units,
    twist_weights,
)
from velocity_kinematics.model.arrays import Array
from velocity_kinematics.model.chain import Chain
from velocity_kinematics.model.se3 import skew

TURN = 2.0 * np.pi
# m and rad: how near to its target a solution is.
TOLERANCE = 1e-6
# A scaled error at which there is no need for another step.
_ARRIVED = 1e-9
# The damping is this share of the squared error, so it vanishes at a solution, plus a floor for lost rank.
_DAMPING, _LEAST_DAMPING = 0.05, 1e-13
# rad. The Jacobian says little about a longer step.
_LONGEST_STEP = 0.8
# A posture is stuck after this many steps in a row that leave more than this share of its least error.
_PATIENCE, _PROGRESS = 4, 0.9
_MOST_STEPS = 40

_AHEAD, _BEHIND = [1, 2, 0], [2, 0, 1]
_CROSS = np.array([skew(axis) for axis in np.eye(3)])
# For a quaternion (w, v), as a table on its four parts: w I + [v]×.
_QUATERNION_RATE = np.concatenate([np.eye(3)[None], _CROSS]).reshape(4, 9)


def _outer_product_table() -> Array:
    """(9, 16): a flattened rotation times this, plus I, is 4 q qᵀ for its quaternion q = (w, v)."""
    table = np.zeros((9, 4, 4))
    for entry, part in zip(table, np.eye(9).reshape(9, 3, 3), strict=True):
        entry[0, 0] = np.trace(part)
        entry[0, 1:] = entry[1:, 0] = (part - part.T)[_BEHIND, _AHEAD]
        entry[1:, 1:] = part + part.T - np.trace(part) * np.eye(3)
    return table.reshape(9, 16)


_OUTER_PRODUCT = _outer_product_table()


@dataclass(frozen=True, eq=False)
class Solutions:
    """Where each of m searches ended."""

    postures: Array
    errors: Array
    """The norm of what is left of the scaled pose error."""
    reached: NDArray[np.bool_]


class PoseSolver:
    """Damped least squares on the controlled axes.

    `mobility` multiplies each joint's share of a step, where the arm has a choice; 0 locks the joint.
    """

    def __init__(
        self,
        chain: Chain,
        axes: ControlledAxes = ALL_AXES,
        mobility: Array | float = 1.0,
        tolerance: float = TOLERANCE,
    ) -> None:
        self.chain, self.axes, self._tolerance = chain, axes, tolerance
        self._target_shape: tuple[int, ...] = (4, 4)
        self.length = default_length(chain)
        self.units = joint_units(chain, self.length)
        self.columns = self.units * mobility
        self._weights = twist_weights(self.length)
        self.periodic = np.ones(len(self.units), dtype=bool)
        """Whether a whole turn of each joint changes nothing. With a mimic joint, it may."""
        for axis in chain.geometry.axes:
            self.periodic[axis.driver] &= not axis.slides and float(axis.multiplier).is_integer()
        self.whole_turn: NDArray[np.bool_] = self.periodic & (chain.limits.upper - chain.limits.lower >= TURN)

    def solve(
        self, seeds: Array, targets: Array, lower: Array, upper: Array, steps: int = _MOST_STEPS
    ) -> Solutions:
        """From `seeds` (m, n) toward `targets` (m, 4, 4), between the bounds."""
        postures, errors = np.clip(seeds, lower, upper), np.empty(len(seeds))
        going, q = np.arange(len(seeds)), postures
        least, waited = np.full(len(seeds), np.inf), np.zeros(len(seeds))
        for remaining in range(steps, -1, -1):
            error, jacobian = self._linearize(q, targets)
            size = np.sqrt((error * error).sum(axis=1))
            postures[going], errors[going] = q, size
            waited = (waited + 1) * (size > _PROGRESS * least)
            least = np.minimum(least, size)
            keep = (size > _ARRIVED) & (waited < _PATIENCE)
            if not (remaining and keep.any()):
                break
            if not keep.all():
                going, q, targets, error, jacobian, size, least, waited = (
                    each[keep] for each in (going, q, targets, error, jacobian, size, least, waited)
                )
            damping = _DAMPING * size * size + _LEAST_DAMPING
            step = _bounded_rates(jacobian, error, damping, q <= lower, q >= upper)
            step /= np.maximum(np.abs(step).max(axis=1, keepdims=True) / _LONGEST_STEP, 1.0)
            q = np.minimum(np.maximum(q + step * self.columns, lower), upper)
        return Solutions(postures, errors, errors * max(self.length, 1.0) < 0.99 * self._tolerance)

    def _linearize(self, q: Array, targets: Array) -> tuple[Array, Array]:
        """The scaled errors (m, rows), and how a step of the joints reduces them (m, rows, n).

        The turn that is left counts as twice its quaternion's vector part. That is the angle while it is
        small, and its controlled rows are zero however far the tool has turned about a free axis.
        """
        tip, columns = self.chain.pose(q), self.chain.hybrid_jacobian(q)
        quaternion = _quaternions(targets[:, :3, :3] @ tip[:, :3, :3].swapaxes(1, 2))
        error = (
            np.concatenate([2.0 * quaternion[:, 1:], targets[:, :3, 3] - tip[:, :3, 3]], axis=1)
            * self._weights
        )
        angular = quaternion.dot(_QUATERNION_RATE).reshape(-1, 3, 3) @ columns[:, :3]
        jacobian = np.concatenate([angular, columns[:, 3:]], axis=1)
        jacobian *= self._weights[:, None] * self.columns
        if self.axes.complete:
            return error, jacobian
        selector = self.axes.selector(targets[:, :3, :3])
        return (selector @ error[..., None])[..., 0], selector @ jacobian

    def nearest_turn(self, q: Array, reference: Array) -> Array:
        """The same postures, each joint at the turn inside its limits that is nearest to `reference`."""
        limits = self.chain.limits
        fewest, most = np.ceil((limits.lower - q) / TURN), np.floor((limits.upper - q) / TURN)
        turns = np.clip(np.round((reference - q) / TURN), fewest, most)
        return np.asarray(
            np.clip(q + TURN * np.where(self.whole_turn, turns, 0.0), limits.lower, limits.upper)
        )

    def reach(self, seeds: Array, targets: Array) -> Solutions:
        """`solve` inside the chain's limits. A joint that has a whole turn may go round to get there."""
        limits = self.chain.limits
        lower = np.where(self.whole_turn, -np.inf, limits.lower)
        upper = np.where(self.whole_turn, np.inf, limits.upper)
        found = self.solve(seeds, np.broadcast_to(targets, (len(seeds), *self._target_shape)), lower, upper)
        return replace(found, postures=self.nearest_turn(found.postures, seeds))


class TreeSolver(PoseSolver):
    """The same for several tips at once, whose chains have the same joints. A target has a pose for each."""

    def __init__(self, chains: Sequence[Chain], axes: ControlledAxes = ALL_AXES) -> None:
        super().__init__(max(chains, key=default_length), axes)
        self.tips = [PoseSolver(chain, axes) for chain in chains]
        self._target_shape = (len(chains), 4, 4)
        self.periodic = np.logical_and.reduce([tip.periodic for tip in self.tips])
        self.whole_turn = self.whole_turn & self.periodic

    def _linearize(self, q: Array, targets: Array) -> tuple[Array, Array]:
        parts = [tip._linearize(q, targets[:, index]) for index, tip in enumerate(self.tips)]
        jacobians = [
            part[1] * (self.columns / tip.columns) for tip, part in zip(self.tips, parts, strict=True)
        ]
        return np.hstack([error for error, _ in parts]), np.hstack(jacobians)


def _bounded_rates(
    jacobian: Array, wanted: Array, damping: Array, at_lower: NDArray[np.bool_], at_upper: NDArray[np.bool_]
) -> Array:
    """The damped least-squares solutions, in which a joint that would pass its bound stands still."""
    rates = damped_rates(jacobian, wanted, damping)
    blocked = np.zeros(rates.shape, dtype=bool)
    while (passing := np.where(rates < 0.0, at_lower, at_upper & (rates > 0.0))).any():
        blocked |= passing
        again = passing.any(axis=1)
        rates[again] = damped_rates(jacobian[again] * ~blocked[again, None], wanted[again], damping[again])
    return rates


def damped_rates(jacobian: Array, wanted: Array, damping: Array) -> Array:
    """Jᵀ(JJᵀ + damping · I)⁻¹ `wanted`, for a batch of each."""
    transposed = np.ascontiguousarray(jacobian.swapaxes(1, 2))
    normal = jacobian @ transposed + damping[:, None, None] * np.eye(wanted.shape[1])
    return np.asarray((transposed @ np.linalg.solve(normal, wanted[..., None]))[..., 0])


def _quaternions(rotations: Array) -> Array:
    """(w, x, y, z) with either sign, from the largest row of 4 q qᵀ. SciPy takes six times as long."""
    outer = rotations.reshape(-1, 9).dot(_OUTER_PRODUCT) + np.eye(4).ravel()
    each, largest = np.arange(len(outer)), outer[:, ::5].argmax(axis=1)
    rows = outer.reshape(-1, 4, 4)[each, largest]
    return np.asarray(rows * (0.5 / np.sqrt(rows[each, largest]))[:, None])
