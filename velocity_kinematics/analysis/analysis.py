"""What an arm can and cannot do at one posture."""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import orth

from velocity_kinematics.analysis.directions import (
    Direction,
    Ellipsoid,
    direction_of,
    ellipsoid_of,
    unit_rows,
)
from velocity_kinematics.analysis.families import Condition, conditions_met, names_of
from velocity_kinematics.analysis.lines import AxisLines, moving_joints
from velocity_kinematics.analysis.scaling import (
    ALL_AXES,
    NEAR_SINGULAR,
    ControlledAxes,
    default_length,
    default_point,
    drivable,
    joint_units,
    relative_singular_values,
    structural_rank,
    twist_weights,
)
from velocity_kinematics.errors import InputError, listing
from velocity_kinematics.model.arrays import Array, as_array, as_floats, frozen
from velocity_kinematics.model.chain import Chain

REFERENCE_POINTS = ("wrist", "tip")
# Of a length in m, or a weight. Beyond it one block drowns in the other's rounding error.
SCALE_RANGE = (1e-6, 1e6)
# σ / length that counts as zero. A URDF's π/2 with nine decimals leaves 1e-9.
_RANK_TOLERANCE = 1e-8
# rad or m: far enough from a singularity to see what was lost there, and too near to change it.
_NUDGE = 1e-6
# rad or m. No arm gets this far, and a product of much larger numbers would overflow.
LARGEST = 1e12


def analyze(
    chain: Chain,
    q: ArrayLike,
    length: float | None = None,
    point: ArrayLike | None = None,
    weights: ArrayLike | None = None,
    controlled_axes: Sequence[str] = (),
    controlled_axes_frame: str = "base",
) -> "Analysis":
    """Analyse the hybrid Jacobian at `point` (in the tip frame; default the wrist centre, else the tip).

    Its rotation rows are multiplied by `length` (m; default `chain.size / 3`), or its six rows by `weights`.
    With `controlled_axes` only those rows count, as in the servo, and `point` defaults to the tip.
    """
    axes = ControlledAxes.named(controlled_axes, controlled_axes_frame)
    if not structural_rank(chain, axes):
        raise InputError(f"no joint moves the tool along {listing(axes.names)}")
    posture = frozen(as_floats(q, "q"))
    if posture.ndim > 1:
        raise InputError(f"analyze takes one posture, not a batch of shape {posture.shape}")
    if weights is None:
        length = default_length(chain) if length is None else float(_scales(length, (), "length"))
        row_scales = length * twist_weights(length)
    elif length is None:
        row_scales = _scales(weights, (6,), "weights").copy()
        length = float(np.cbrt(row_scales[:3].prod() / row_scales[3:].prod()))
    else:
        raise InputError("give length or weights, not both: length=L is weights=(L, L, L, 1, 1, 1)")
    offset = frozen(as_array(default_point(chain, axes) if point is None else point, (3,), "point"))
    for name, values in (("q", posture), ("point", offset)):
        if any(LARGEST < abs(value) < math.inf for value in values.ravel().tolist()):
            raise InputError(f"{name} must be within ±{LARGEST:g}, not {values.tolist()}")
    return Analysis(chain, posture, offset, length, row_scales, axes)


def named_point(name: str) -> Array | None:
    """`analyze`'s `point` for one of `REFERENCE_POINTS`."""
    return np.zeros(3) if name == "tip" else None


def _scales(value: ArrayLike, shape: tuple[int, ...], name: str) -> Array:
    scales = as_array(value, shape, name)
    low, high = SCALE_RANGE
    if scales.min() < low or scales.max() > high:
        raise InputError(f"{name} must be positive, from {low:g} to {high:g}, not {scales.tolist()}")
    return scales


class Analysis:
    """What `analyze` returns. Each field is computed when it is first read.

    Twists and wrenches are in SI units, at `point` and in base axes. `rank` and `families` are those of
    the controlled axes: they do not depend on the length, the point or the weights.
    """

    def __init__(
        self,
        chain: Chain,
        q: Array,
        point: Array,
        length: float,
        row_scales: Array,
        axes: ControlledAxes = ALL_AXES,
    ) -> None:
        self.point = point
        """The reference point, in the tip frame."""
        self.length = length
        """In m. With weights: the geometric mean of the angular ones over that of the linear ones."""
        self._chain, self._q, self._row_scales, self._axes = chain, q, row_scales, axes
        self._column_scales = joint_units(chain, length)
        self._selector = axes.selector(chain.pose(q)[:3, :3] if axes.in_tool_frame else np.eye(3))
        self._jacobian = drivable(chain, chain.hybrid_jacobian(q, point if point.any() else None), q)
        self._matrix = (self._selector * row_scales) @ self._jacobian * self._column_scales

    @cached_property
    def singular_values(self) -> Array:
        """In m, descending: one for each controlled axis, or for each joint if those are fewer."""
        return np.asarray(np.linalg.svd(self._matrix, compute_uv=False)[: len(moving_joints(self._chain))])

    @property
    def structural_rank(self) -> int:
        """The most rank that the arm has anywhere. A posture with less is singular."""
        return structural_rank(self._chain, self._axes)

    @cached_property
    def rank(self) -> int:
        """How many independent twists the tool can have here."""
        return int((self._own_values > _RANK_TOLERANCE).sum())

    @property
    def sigma_min(self) -> float:
        """The smallest singular value that is not zero everywhere: number `structural_rank`."""
        return float(self.singular_values[self.structural_rank - 1])

    @property
    def margin(self) -> float:
        """`sigma_min` / `length`: the distance to a singularity, the same on a small arm and a large one."""
        return self.sigma_min / math.prod(self._row_scales[:3].tolist()) ** (1 / 3)

    @property
    def manipulability(self) -> float:
        """The product of the singular values."""
        return float(self.singular_values.prod())

    @property
    def condition_number(self) -> float:
        """The largest singular value over the smallest; infinite where that is zero."""
        values = self.singular_values
        return float(values[0] / values[-1]) if self.rank == len(values) and values[-1] else math.inf

    @property
    def determinant(self) -> float | None:
        """`None` unless there is one joint for each controlled axis. It changes sign across a singularity."""
        matrix = self._matrix[:, moving_joints(self._chain)]
        return float(np.linalg.det(matrix)) if matrix.shape[0] == matrix.shape[1] else None

    @property
    def families(self) -> tuple[str, ...]:
        """Which of "shoulder", "elbow", "wrist" and "other" the posture is at or near; empty if healthy."""
        return self.nearest_families if self._own_margin < NEAR_SINGULAR else ()

    @property
    def nearest_families(self) -> tuple[str, ...]:
        """The same with no threshold, for a caller that has its own. Never empty."""
        return names_of(self._conditions)

    @property
    def elbow(self) -> str | None:
        """Whether it is "stretched" or "folded", where "elbow" is among the families."""
        for condition in self._conditions if self.families else ():
            if condition.straightness:
                return "stretched" if condition.straightness(self._lines) > 0.0 else "folded"
        return None

    @cached_property
    def weakest(self) -> Direction:
        """The direction of `sigma_min`: the one that is lost, or the next to be."""
        most = self.structural_rank
        if self.rank >= most:
            vector = self._svd[0][:, most - 1]
        elif most == len(self._axes.rows):
            vector = self._lost[0]
        else:  # Among the directions that it never has, the newly lost one shows only from nearby.
            nearby = self._q + _NUDGE * np.sqrt(np.arange(2.0, len(self._q) + 2.0))
            there = Analysis(self._chain, nearby, self.point, self.length, self._row_scales, self._axes)
            vector = there._svd[0][:, most - 1]
        return direction_of(vector, self._row_scales)

    @cached_property
    def lost_twists(self) -> Array:
        """Rows of norm 1: controlled twists that no joint rates give, the purest translation first."""
        return unit_rows(self._lost / self._row_scales)

    @cached_property
    def resisted_wrenches(self) -> Array:
        """As many rows of norm 1: wrenches λ that the structure carries with no joint torque, Jᵀλ = 0."""
        return unit_rows(self._lost * self._row_scales)

    @cached_property
    def null_space(self) -> Array:
        """n − rank orthonormal rows: joint rates that leave the controlled axes at rest."""
        motions = self._svd[1][self.rank :] * self._column_scales
        if self._chain.mobile_base:
            return unit_rows(orth(drivable(self._chain, motions, self._q).T).T)
        return unit_rows(np.linalg.qr(motions.T)[0].T)

    @cached_property
    def linear_ellipsoid(self) -> Ellipsoid:
        """Of the unscaled linear rows alone, in m/s."""
        return ellipsoid_of(self._jacobian[3:])

    @cached_property
    def angular_ellipsoid(self) -> Ellipsoid:
        """Of the unscaled angular rows alone, in rad/s."""
        return ellipsoid_of(self._jacobian[:3])

    def describe(self, near: bool | None = None) -> str:
        """One line, such as "elbow: cannot move along (0.71, 0, 0.71)".

        `near` is a caller's own verdict on whether the posture is near a singularity.
        """
        if not (self.families if near is None else near):
            return f"healthy: hardest to {self.weakest}"
        *others, last = self.nearest_families
        names = f"{', '.join(others)} and {last}" if others else last
        return f"{names}: cannot {self.weakest}"

    def __repr__(self) -> str:
        return f"<Analysis rank {self.rank}, margin {self.margin:.3g}, {self.describe()}>"

    @cached_property
    def _own_values(self) -> Array:
        """σ / length with the default length and point."""
        length, point = default_length(self._chain), default_point(self._chain, self._axes)
        usual_scales = length * twist_weights(length)
        if self._row_scales.tolist() == usual_scales.tolist() and self.point.tolist() == point.tolist():
            return self.singular_values / length
        return relative_singular_values(self._chain, self._q, self._axes)

    @property
    def _own_margin(self) -> float:
        return float(self._own_values[self.structural_rank - 1])

    @cached_property
    def _lines(self) -> AxisLines:
        return AxisLines(arm := self._chain.without_base, self._q[-len(arm.joint_names) :])

    @cached_property
    def _conditions(self) -> list[Condition]:
        return conditions_met(self._chain.without_base, self._lines, self._own_margin)

    @cached_property
    def _svd(self) -> tuple[Array, Array]:
        """U, with its columns as scaled twists in base axes, and Vᵀ."""
        left, _, right = np.linalg.svd(self._matrix)
        return self._selector.T @ left, right

    @cached_property
    def _lost(self) -> Array:
        """Orthonormal rows that the scaled Jacobian cannot reach, in order of how much they turn."""
        basis = self._svd[0][:, self.rank :]
        return np.asarray((basis @ np.linalg.eigh(basis[:3].T @ basis[:3])[1]).T)
