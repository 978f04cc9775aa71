"""The position drives of an arm in physics."""

import math
from dataclasses import dataclass

from velocity_kinematics.declare import Settings, setting


@dataclass(frozen=True, kw_only=True)
class Drives(Settings):
    """Each joint exerts gain · (setpoint − q − lag · q̇), up to its effort limit.

    Its gain is its effort limit over `full_effort_error`. The defaults are the stiff drives.
    """

    full_effort_error: float = setting(
        0.005, "number", "The error at which a joint exerts its whole effort", "rad", (0.001, 10.0)
    )
    lag: float = setting(0.015, "number", "How far a steady motion is behind: kv / kp", "s", (0.001, 10.0))
    dead_time: float = setting(0.004, "number", "Before a setpoint takes effect", "s", (0.0, 10.0))
    max_effort: float = setting(math.inf, "number", "Caps the URDF's effort limits", "N·m", (0.001, math.inf))


# These are a choice of typical kinds, not measurements of hardware.
DRIVES = {
    "stiff": Drives(),
    "soft": Drives(full_effort_error=0.075, lag=0.1),
    "hobby": Drives(full_effort_error=0.17, lag=0.04, dead_time=0.02, max_effort=2.9),
}
