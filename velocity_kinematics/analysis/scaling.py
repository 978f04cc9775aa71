"""The one scaling that makes a Jacobian's radians and metres comparable.

A turn of 1 rad counts as much as a move of `length` m, for the tool and for a prismatic joint alike. The
scaled Jacobian, diag(`twist_weights`) · J · diag(`joint_units`), has no unit. Its singular values are the
σ / length of `analyze`, and a threshold on them means the same on a small arm and on a large one.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from velocity_kinematics.errors import InputError, check_choice, listing
from velocity_kinematics.model.arrays import Array
from velocity_kinematics.model.chain import Chain
from velocity_kinematics.model.group import JointGroup
from velocity_kinematics.model.tree import Tree

# In the order of a twist's rows.
AXES = ("rx", "ry", "rz", "x", "y", "z")
AXES_FRAMES = ("base", "tool")
# σ / length below which a posture is near a singularity: about 5° from a straight elbow or wrist.
NEAR_SINGULAR = 0.05
# And below which it is as good as at one: about 1°.
AT_SINGULAR = 0.01
# A direction whose σ / length is below this everywhere exists only through rounding or calibration.
NEVER_USABLE = 5e-3
# Almost every posture has the full rank, so a few random ones find it.
_RANK_SAMPLES = 32


@dataclass(frozen=True)
class ControlledAxes:
    """The rows of the tool's twist that count. The tool is free along the others."""

    rows: tuple[int, ...] = (0, 1, 2, 3, 4, 5)
    in_tool_frame: bool = False

    @classmethod
    def named(cls, names: Sequence[str] = (), frame: str = "base") -> "ControlledAxes":
        """From the settings `controlled_axes` and `controlled_axes_frame`. No names mean all six."""
        if isinstance(names, str):
            raise InputError(f"controlled_axes must be a list such as ['x', 'y', 'z'], not {names!r}")
        for name in names:
            check_choice("controlled_axes", name, AXES)
        if len(set(names)) < len(names):
            raise InputError(f"controlled_axes names an axis twice: {listing(names)}")
        check_choice("controlled_axes_frame", frame, AXES_FRAMES)
        rows = tuple(row for row, axis in enumerate(AXES) if axis in names)
        return cls(rows, frame == "tool") if 0 < len(rows) < len(AXES) else cls()

    @property
    def complete(self) -> bool:
        """Whether all six count."""
        return len(self.rows) == len(AXES)

    @property
    def names(self) -> list[str]:
        return [AXES[row] for row in self.rows]

    @property
    def frame(self) -> str:
        return "tool" if self.in_tool_frame else "base"

    def selector(self, base_R_tool: Array) -> Array:
        """The matrices (..., rows, 6) that take the controlled rows from a twist in base axes."""
        if not self.in_tool_frame:
            return np.eye(6)[list(self.rows)]
        turn = np.zeros((*base_R_tool.shape[:-2], 6, 6))
        turn[..., :3, :3] = turn[..., 3:, 3:] = base_R_tool.swapaxes(-1, -2)
        return turn[..., self.rows, :]


ALL_AXES = ControlledAxes()


def default_length(group: Chain | Tree) -> float:
    """A third of the arm's size, in m: at mid reach, turning and moving then weigh about the same."""
    return group.size / 3.0


def twist_weights(length: float) -> Array:
    """The six factors that take the units from a twist (ω, v), or from a pose error."""
    return np.repeat([1.0, 1.0 / length], 3)


def joint_units(group: JointGroup, length: float) -> Array:
    """How far each joint moves for one unit of scaled motion: 1 rad, or `length` m."""
    return np.where(group.prismatic, length, 1.0)


def scaled(group: JointGroup, jacobian: Array, length: float) -> Array:
    """Jacobians (..., 6, n) without units."""
    return np.asarray(jacobian * np.outer(twist_weights(length), joint_units(group, length)))


def drivable(chain: Chain, rows: Array, q: ArrayLike) -> Array:
    """Rows (..., m, n) with a column for each joint, less the sideways motion of a differential base."""
    if not chain.mobile_base or chain.mobile_base.moves.all():
        return rows
    yaw = np.asarray(q, float)[..., 2, None, None]
    left = -np.sin(yaw) * np.eye(rows.shape[-1])[0] + np.cos(yaw) * np.eye(rows.shape[-1])[1]
    return np.asarray(rows - (rows * left).sum(axis=-1, keepdims=True) * left)


def default_point(chain: Chain, axes: ControlledAxes = ALL_AXES) -> Array:
    """Where the Jacobian is read, in the tip frame.

    At the wrist centre, the result does not depend on the tool's length. Free axes are free at the tip.
    """
    return chain.wrist_centre if axes.complete and chain.wrist_centre is not None else np.zeros(3)


def scaled_jacobian(chain: Chain, q: ArrayLike, axes: ControlledAxes = ALL_AXES) -> Array:
    """The controlled rows, with the default length and point, for one posture or a batch."""
    if axes.in_tool_frame:
        jacobian = chain.body_jacobian(q)
    else:
        jacobian = chain.hybrid_jacobian(q, default_point(chain, axes))
    return scaled(chain, drivable(chain, jacobian, q), default_length(chain))[..., axes.rows, :]


def relative_singular_values(chain: Chain, q: ArrayLike, axes: ControlledAxes = ALL_AXES) -> Array:
    """σ / length with the default length and point, for one posture or a batch."""
    return np.asarray(np.linalg.svd(scaled_jacobian(chain, q, axes), compute_uv=False))


@lru_cache(maxsize=64)
def structural_rank(chain: Chain, axes: ControlledAxes = ALL_AXES) -> int:
    """The most rank that these rows have anywhere: of all six, 6 for a general arm and 4 for a SCARA."""
    spread = np.where(chain.prismatic, chain.size, np.pi)
    postures = np.random.default_rng(0).uniform(-spread, spread, (_RANK_SAMPLES, len(spread)))
    return int((relative_singular_values(chain, postures, axes).max(axis=0) > NEVER_USABLE).sum())


def margins(chain: Chain, q: ArrayLike, axes: ControlledAxes = ALL_AXES) -> Array:
    """`analyze(chain, q).margin` for a batch of postures."""
    return relative_singular_values(chain, q, axes)[..., max(structural_rank(chain, axes) - 1, 0)]
