"""The servo's settings."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from velocity_kinematics.analysis.scaling import AXES, AXES_FRAMES, ControlledAxes
from velocity_kinematics.declare import Settings, setting
from velocity_kinematics.errors import InputError

LAWS = ("path", "pseudo_inverse", "damped")


@dataclass(frozen=True, kw_only=True)
class ServoSettings(Settings):
    """Where a unit is rad, a prismatic joint takes the same number in m, unless said otherwise."""

    max_acceleration: float | Sequence[float] = setting(
        5.0,
        "number_or_numbers",
        "Limit on joint acceleration: one for all joints, or one for each",
        "rad/s²",
        (0.01, 1e6),
    )
    max_linear_speed: float = setting(0.25, "number", "Limit on the tool's speed", "m/s", (1e-6, 1000.0))
    max_angular_speed: float = setting(1.0, "number", "Limit on the tool's turning", "rad/s", (1e-6, 1000.0))
    speed_override: float = setting(
        1.0, "number", "Multiplies every motion, after the two speed limits", "", (0.0, 1.0)
    )
    joint_limit_margin: float = setting(
        0.02,
        "number",
        "Kept clear of each position limit. A prismatic joint keeps a tenth of it, in m",
        "rad",
        (0.0, 1.0),
    )
    controlled_axes: Sequence[str] = setting(
        (),
        "names",
        "The tool's axes that are servoed; the others are free. Empty: all that the arm has, position first",
        choices=AXES,
    )
    controlled_axes_frame: str = setting(
        "base", "name", "Whose axes `controlled_axes` names", choices=AXES_FRAMES
    )
    law: str = setting("path", "name", "Ours, or a textbook law for comparison", choices=LAWS)
    damping: float = setting(0.05, "number", "λ of the `damped` law", "", (0.0, 10.0))
    pose_gain: float = setting(
        20.0, "number", "Feedback that pulls the tool onto its path; 0 is none", "1/s", (0.0, 1000.0)
    )
    limit_avoidance: float = setting(
        1.0,
        "number",
        "Self-motion away from joint limits, in proportion to the tool's motion; 0 is none",
        "",
        (0.0, 10.0),
    )
    manipulability_gain: float = setting(
        0.0, "number", "Self-motion along the gradient of log manipulability", "rad²/s", (0.0, 100.0)
    )
    preferred_posture: Sequence[float] = setting(
        (), "numbers", "Self-motion goes toward this posture. Empty: none", "rad"
    )
    posture_gain: float = setting(
        1.0, "number", "Rate of approach to `preferred_posture`", "1/s", (0.0, 100.0)
    )
    max_following_error: float = setting(
        0.1,
        "number",
        "How far a joint may be from its command, beyond 0.15 s of lag, before the servo stops. "
        "A prismatic joint: a tenth of it, in m",
        "rad",
        (1e-4, 1000.0),
    )
    rest_tolerance: float = setting(
        0.01,
        "number",
        "A resting joint whose reading jumps by more than this was moved by someone else. "
        "A prismatic joint: a tenth of it, in m",
        "rad",
        (1e-6, 1.0),
    )
    pose_tolerance: Sequence[float] = setting(
        (0.002, 0.01),
        "numbers",
        "How near to its goal the measured tool must be: in m, and in rad",
        "",
        (1e-6, 1000.0),
    )
    arm_delay: float = setting(
        0.0, "number", "How long the arm trails its command. Streams and paths lead by this", "s", (0.0, 0.15)
    )
    on_limit: str = setting(
        "stop",
        "name",
        "Where the path is blocked: `stop` on it, or `slide` and do the part of the command that is possible",
        choices=("stop", "slide"),
    )
    max_jerk: float | Sequence[float] | None = setting(
        None,
        "number_or_numbers",
        "Limit on joint jerk: one for all joints, or one for each. None or 0: only the arm's own limits",
        "rad/s³",
        (0.0, math.inf),
    )
    joint_weights: Sequence[float] = setting(
        (),
        "numbers",
        "How dear each joint's motion is, where the arm has a choice; `inf` locks a joint. Empty: all 1",
        "",
        (1e-6, math.inf),
    )
    evade: bool = setting(
        False,
        "flag",
        "While a command is in force, give way to a moving obstacle, and not only stop for it",
    )
    collision_margin: float = setting(0.01, "number", "Kept between the arm and the scene", "m", (0.0, 1.0))
    self_collision_margin: float = setting(0.005, "number", "Kept between the arm's links", "m", (0.0, 1.0))

    def __post_init__(self) -> None:
        super().__post_init__()
        ControlledAxes.named(self.controlled_axes, self.controlled_axes_frame)
        if len(self.pose_tolerance) != 2:
            raise InputError(f"pose_tolerance must be a distance and an angle, not {self.pose_tolerance!r}")
        object.__setattr__(self, "max_jerk", self.max_jerk or None)
        if isinstance(self.max_jerk, tuple) and 0.0 in self.max_jerk:
            raise InputError("max_jerk must be positive for each joint; inf is no limit")
