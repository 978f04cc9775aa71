"""The settings of everything around the servo: its cycle, its inputs and its output."""

from collections.abc import Sequence
from dataclasses import dataclass

from velocity_kinematics.declare import Settings, setting

OUTPUTS = ("trajectory", "position", "velocity")


@dataclass(frozen=True, kw_only=True)
class SupervisorSettings(Settings):
    """What `servo_node` has beside `ServoSettings`."""

    rate: float = setting(250.0, "number", "Cycles per second", "Hz", (10.0, 5000.0))
    output: str = setting("trajectory", "name", "The kind of controller that is commanded", choices=OUTPUTS)
    output_topic: str = setting(
        "", "name", "Where the commands go. Empty: the usual topic of that controller"
    )
    output_joints: Sequence[str] = setting(
        (), "names", "The chain's joints in the controller's order. Empty: base to tip"
    )
    trajectory_lead: float = setting(
        0.0001,
        "number",
        "Time of a trajectory's first point. Above the controller's period, it blends toward that point",
        "s",
        (0.0, 0.1),
    )
    velocity_gain: float = setting(
        10.0, "number", "Position feedback of the velocity output; 0 is none", "1/s", (0.0, 100.0)
    )
    command_frame: str = setting("", "name", "The frame of commands that name none. Empty: the base link")
    twist_reference: str = setting(
        "tool",
        "name",
        "What a twist turns about: the tool's origin, or its own frame's",
        choices=("tool", "frame"),
    )
    linear_dead_band: float = setting(
        0.0, "number", "An axis of `~/cmd_vel` that is slower than this is zero", "m/s", (0.0, 1.0)
    )
    angular_dead_band: float = setting(0.0, "number", "The same for its turning", "rad/s", (0.0, 1.0))
    command_timeout: float = setting(
        0.1, "number", "How long one twist or jog stays in force", "s", (0.001, 60.0)
    )
    joint_state_timeout: float = setting(
        0.25, "number", "How long a joint may go unreported", "s", (0.001, 60.0)
    )
    transform_timeout: float = setting(
        0.5, "number", "How long a moving TF frame may go without an update", "s", (0.001, 60.0)
    )
    stall_timeout: float = setting(
        0.05, "number", "How late a cycle may be and still make up for the lost time", "s", (0.001, 60.0)
    )
    status_rate: float = setting(
        20.0, "number", "Status messages per second, beside one for each change", "Hz", (1.0, 1000.0)
    )
    joint_limits_file: str = setting("", "name", "A `joint_limits.yaml` of MoveIt or Universal Robots")
