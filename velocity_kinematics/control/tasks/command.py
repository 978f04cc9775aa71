"""The form in which a command reaches the law, whether it is for tools or for joints."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from velocity_kinematics.control.braking import closing_rate
from velocity_kinematics.control.inverse import Inverse
from velocity_kinematics.control.offset import LONGEST_LAG
from velocity_kinematics.control.settings import ServoSettings
from velocity_kinematics.control.status import Status
from velocity_kinematics.model.arrays import Array, largest, norm
from velocity_kinematics.model.mobile_base import BASE
from velocity_kinematics.references.reference import Target

AT_TARGET = 2e-5  # rad of joint motion to a target at which it is reached: 0.02 mm on an arm of 1 m.
BASE_AT_TARGET = 3e-3  # The same where only a mobile base can get there.


@dataclass(slots=True)
class CommandTask:
    """J q̇ = ξ, in the rows that are servoed. They are scaled as in `analysis.scaling`."""

    jacobian: Array
    inverse: Inverse
    gains: Array
    """The matrix from ξ to the joints' rates: J⁺, or what a textbook law has in its place."""
    wanted: Array
    """ξ."""
    rates: Array
    """The joints' rates that carry out the command, if nothing is in the way."""
    tools: Array
    """Six rows for each tool, in base axes, for the tools' speed limits."""
    status: Status
    subject: str = ""
    """What to report if nothing is in the way. `BRAKING` means that there is no command."""
    share: float = 1.0
    """The share of the command that ξ is."""
    targets: tuple[Target, ...] = ()
    """Those of the commands that are more than a velocity."""
    progress: float | None = None

    stops: bool = True
    """Whether some command is rather slowed down than left."""
    sliding: NDArray[np.bool_] | None = None
    """The rows that may miss ξ where the way is blocked, if there are any."""
    turns: NDArray[np.bool_] | None = None
    """The rows that are rotations of a tool."""
    in_tool_axes: tuple[bool, ...] = ()
    """For each tool, whether its rows are read in its own axes."""
    hessian: Callable[[Array], Array] | None = None
    """H[i, j] = w[:, i] · ∂J[:, i]/∂q[j], from m×n or m×1 weights w. `None` if singularities are no limit."""
    left_out: tuple[Array, Array] | None = None
    """The Jacobian and the wanted velocity of the rotations for which there are too few joints."""

    def slide(self) -> None:
        """Let every row miss."""
        self.sliding, self.stops = np.ones(len(self.wanted), bool), False


def tool_load(twists: Array, settings: ServoSettings) -> tuple[float, str]:
    """The largest share of a speed limit that any of these twists uses, and the name of that setting."""
    values, linear, angular = twists.tolist(), 0.0, 0.0
    for row in range(0, len(values), 6):
        angular = max(angular, math.hypot(*values[row : row + 3]) / settings.max_angular_speed)
        linear = max(linear, math.hypot(*values[row + 3 : row + 6]) / settings.max_linear_speed)
    return (angular, "max_angular_speed") if angular > linear else (linear, "max_linear_speed")


def precision(way: Array, mobile: bool, dt: float) -> tuple[float, float]:
    """How near to the end of this way the joints get, and the time step with which they plan for that.

    A base is known only by its odometry, and answers late.
    """
    drives = mobile and norm(way[BASE]) > AT_TARGET * norm(way)
    return (BASE_AT_TARGET, LONGEST_LAG) if drives else (AT_TARGET, dt)


def approach_rate(way: Array, tools: Array, acceleration: Array, settings: ServoSettings, dt: float) -> float:
    """The share of the joints' `way` to a target that they cover each second: as much as lets them stop."""
    rate, load = closing_rate(largest(way / acceleration), dt), tool_load(tools.dot(way), settings)[0]
    return 1.0 / load if rate * load > 1.0 else rate
