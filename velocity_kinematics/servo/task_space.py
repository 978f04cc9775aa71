"""Which directions of the tools are servoed, and the inverse of the Jacobian on them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag
from scipy.linalg.lapack import dgesvd

from velocity_kinematics.analysis.scaling import NEVER_USABLE, ControlledAxes, joint_units, twist_weights
from velocity_kinematics.model.arrays import Array
from velocity_kinematics.model.chain import Chain
from velocity_kinematics.model.posture import Posture

# The scaled singular values below which a singularity is near, a direction is weak, and it is lost.
NEAR = 0.15
WEAK = 0.05
LOST = 2e-4
# The share of a twist that may go unserved along a weak direction. Serving every last bit would turn the
# wrist by half a turn to get round a singularity that the path misses by a microradian.
_DEAD_BAND = 0.01
# rad. The dead band closes as the path error grows to this, so what is ignored cannot add up.
_DEAD_BAND_ERROR = 1e-3
# Almost every posture has the full rank, so a few random ones find it.
_RANK_SAMPLES = 16
_POSITION = ControlledAxes((3, 4, 5))


class TipRows(NamedTuple):
    """One tip's part of the task space."""

    chain: Chain
    axes: ControlledAxes
    position_first: bool
    """Whether the rotation is left out of the rows, to be served by what freedom is left."""


class TaskSpace:
    """The servoed rows of the tips' twists, scaled as in `analysis.scaling`. Twists have six rows a tip."""

    def __init__(
        self, chains: Sequence[Chain], axes: Sequence[ControlledAxes | None], weights: Array, length: float
    ) -> None:
        """A tip whose axes are `None` gets all that its joints have, position first."""
        locked = np.isinf(weights)
        self.length, self.units = length, np.where(locked, 0.0, joint_units(chains[0], length))
        self.scales_joints = bool((self.units != 1.0).any())
        self.weights = np.where(locked, 1.0, weights / weights.min(initial=1e300))
        self.weighs_joints = bool((self.weights != 1.0).any())
        self.metric = self.weights / np.where(locked, np.inf, self.units) ** 2
        """The diagonal M by which q̇ᵀ M q̇ is the cost of a motion."""

        def rank(*tips: TipRows) -> int:
            return _rank(tips, tuple(self.units.tolist()), length)

        self.tips = []
        for chain, chosen in zip(chains, axes, strict=True):
            whole, position = (
                TipRows(chain, chosen or ControlledAxes(), False),
                TipRows(chain, _POSITION, True),
            )
            self.tips.append(position if chosen is None and rank(whole) < 6 and rank(position) else whole)
        self.rank = rank(*self.tips)
        """The most directions among the rows that the joints ever have."""
        self.redundant = self.rank < np.count_nonzero(self.units)
        self.position_first = any(tip.position_first for tip in self.tips)
        self.in_tool_axes = tuple(tip.axes.in_tool_frame for tip in self.tips)
        self.owners = np.array(
            [6 * index + row for index, tip in enumerate(self.tips) for row in tip.axes.rows]
        )
        """For each row, the row of the twists that it stands for."""
        self.size, self.turns = len(self.owners), self.owners % 6 < 3
        turning = np.outer([tip.position_first for tip in self.tips], np.arange(6) < 3).ravel()
        self.left_out = np.eye(len(turning))[turning]
        """Takes from the twists the rotations that the rows leave out for want of joints."""
        self._rows = block_diag(*(np.diag(twist_weights(length))[list(tip.axes.rows)] for tip in self.tips))

    def rows(self, postures: Sequence[Posture]) -> Array:
        """The matrix from the twists, in base axes, to the task's rows."""
        rows: Array = self._rows
        if True in self.in_tool_axes:
            rows = rows.copy()
            blocks = rows.reshape(self.size, -1, 2, 3)
            for index, posture in enumerate(postures):
                if self.in_tool_axes[index]:
                    blocks[:, index] = blocks[:, index] @ posture.rotation.T
        return rows


@lru_cache(maxsize=256)
def _rank(tips: tuple[TipRows, ...], units: tuple[float, ...], length: float) -> int:
    spread = np.where(tips[0].chain.prismatic, length, np.pi)
    postures = np.random.default_rng(0).uniform(-spread, spread, (_RANK_SAMPLES, len(units)))
    blocks = []
    for chain, axes, _ in tips:
        jacobians = (chain.body_jacobian if axes.in_tool_frame else chain.hybrid_jacobian)(postures)
        blocks.append((jacobians * np.outer(twist_weights(length), units))[:, axes.rows])
    sigma = np.linalg.svd(np.concatenate(blocks, axis=1), compute_uv=False)
    return int((sigma > NEVER_USABLE).sum(axis=1).max())


class Tools:
    """All tips of a task space at one posture."""

    __slots__ = ("jacobian", "postures", "rows")

    def __init__(self, space: TaskSpace, q: Array) -> None:
        self.postures = postures = [Posture(tip.chain, q) for tip in space.tips]
        self.jacobian = (
            np.concatenate([each.jacobian for each in postures]) if postures[1:] else postures[0].jacobian
        )
        self.rows = space.rows(postures)

    def jacobian_rate(self, velocity: Array, turning: Sequence[bool]) -> Array:
        """J̇, for each tip in base axes or in axes `turning` with it."""
        if len(turning) == 1:
            return self.postures[0].jacobian_rate(velocity, turning[0])
        pairs = zip(self.postures, turning, strict=True)
        return np.concatenate([posture.jacobian_rate(velocity, turns) for posture, turns in pairs])

    def hessian(self, wrenches: Array, turning: Sequence[bool]) -> Array:
        """H[i, j] = wrenches[:, i] · ∂J[:, i]/∂q[j], for wrenches with six rows a tip."""
        tips = zip(self.postures, wrenches.reshape(len(turning), 6, -1), turning, strict=True)
        return np.asarray(sum(posture.hessian(wrench, turns) for posture, wrench, turns in tips))


class Inverse:
    """The task's Jacobian at one posture, as U diag(σ) Vᵀ."""

    __slots__ = ("_band", "gains", "left", "right", "sigma", "singular", "space", "spare", "tools")

    def __init__(self, space: TaskSpace, tools: Tools, path_error: float = 0.0) -> None:
        self.space, self.tools, rank = space, tools, space.rank
        jacobian = tools.rows.dot(tools.jacobian)
        if space.scales_joints:
            jacobian *= space.units
        right, sigma, left, _ = dgesvd(jacobian.T, 1, space.redundant)
        right, spare = right[:, :rank], right[:, rank:]
        if rank < space.size:
            sigma, left = sigma[:rank], left[:rank]
        singular = right
        if space.weighs_joints and space.redundant:
            spare = np.linalg.solve(np.linalg.cholesky((spare.T * space.weights).dot(spare)), spare.T).T
            right = right - spare.dot((spare.T * space.weights).dot(right))
        if space.scales_joints:
            right, singular, spare = (each * space.units[:, None] for each in (right, singular, spare))
        self.left: Array = left
        """Uᵀ: the task's directions, as rows, strongest first."""
        self.singular: Array = singular
        """V: the shortest joint motions that serve them, as columns."""
        self.right: Array = right
        """The cheapest ones, by `joint_weights`."""
        self.spare: Array = spare
        """The self-motions, as columns that each cost 1."""
        self.sigma: list[float] = sigma.tolist()
        lost = self.sigma and self.sigma[-1] <= LOST
        self.gains: Array = np.reciprocal(np.maximum(sigma, LOST) if lost else sigma)
        self._band = _DEAD_BAND * max(1.0 - path_error / _DEAD_BAND_ERROR, 1e-3)

    def gains_for(self, wanted: Array, need: Array) -> Array:
        """1/σ, but 0 for a weak direction that the twist hardly needs. `need` is Uᵀ `wanted`."""
        if not self.sigma or self.sigma[-1] >= WEAK:
            return self.gains
        gains, band = self.gains.copy(), self._band * math.sqrt(wanted.dot(wanted))
        for index, (sigma, share) in enumerate(zip(self.sigma, need.tolist(), strict=True)):
            if sigma < WEAK and abs(share) < 2.0 * (width := band * (1.0 - sigma / WEAK)):
                gains[index] *= max(abs(share) / width - 1.0, 0.0)
        return gains

    def cannot_serve(self, wanted: Array, need: Array) -> bool:
        """Whether the twist has a part that the arm has too few joints for."""
        if self.space.rank == self.space.size:
            return False
        rest = wanted - need.dot(self.left)
        return bool(rest.dot(rest) > self._band**2 * wanted.dot(wanted))

    def damped(self, wanted: Array, below: float) -> Array:
        """J⁺ `wanted`: exact for singular values above `below`, and fading out under it."""
        gains = self.gains
        if self.sigma and self.sigma[-1] < below:
            gains = np.array([sigma / max(sigma, below) ** 2 for sigma in self.sigma])
        rates: Array = self.right.dot(self.left.dot(wanted) * gains)
        return rates

    def null(self, rates: Array) -> Array:
        """(I − J⁺J) z."""
        motion: Array = self.spare.dot((rates * self.space.metric).dot(self.spare))
        return motion
