"""What the servo can be told. Each command is checked and copied when it is made."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from velocity_kinematics.errors import InputError
from velocity_kinematics.model.arrays import Array, as_array, as_floats, as_pose, frozen, require_finite

HUGE = 1e6  # m, m/s or rad/s: beyond every arm and every limit, and far from overflowing when squared.


@dataclass(frozen=True, eq=False, init=False)
class TwistCommand:
    """The velocity of the tip's origin (m/s) and its angular velocity (rad/s), in "base" or "tool" axes."""

    linear: Array
    angular: Array
    frame: str

    def __init__(
        self, linear: ArrayLike = (0.0, 0.0, 0.0), angular: ArrayLike = (0.0, 0.0, 0.0), frame: str = "base"
    ) -> None:
        if frame not in ("base", "tool"):
            raise InputError(f"a twist's frame must be 'base' or 'tool', not {frame!r}")
        object.__setattr__(self, "linear", frozen(as_array(linear, (3,), "linear")))
        object.__setattr__(self, "angular", frozen(as_array(angular, (3,), "angular")))
        object.__setattr__(self, "frame", frame)


@dataclass(frozen=True, eq=False, init=False)
class PoseCommand:
    """Go to the 4×4 pose base_T_tip along a straight line, turning about one axis, and stay there."""

    pose: Array

    def __init__(self, pose: ArrayLike) -> None:
        object.__setattr__(self, "pose", frozen(as_pose(pose, "pose")))


@dataclass(frozen=True, eq=False, init=False)
class JogCommand:
    """Joint rates, in the order of `Chain.joint_names`."""

    velocity: Array

    def __init__(self, velocity: ArrayLike) -> None:
        rates = as_floats(velocity, "velocity")
        if rates.ndim != 1:
            raise InputError(f"velocity must have one rate for each joint, not shape {rates.shape}")
        require_finite(rates, "velocity")
        object.__setattr__(self, "velocity", frozen(rates))


Command = TwistCommand | PoseCommand | JogCommand


def tamed(rates: list[float]) -> tuple[Array, float]:
    """The same direction at a size that no later product overflows, and the share of `rates` that it is."""
    if math.hypot(*rates) <= HUGE:
        return np.array(rates), 1.0
    largest = max(map(abs, rates))
    return np.array(rates) / largest * HUGE, HUGE / largest
