"""The settings of everything around the servo: its cycle, its inputs and its output."""

from dataclasses import dataclass

from velocity_kinematics.declare import setting
from velocity_kinematics.runtime.outputs.settings import FIXED_OUTPUT_SETTINGS, OutputSettings

FIXED_SETTINGS = frozenset(
    {"status_rate", "state_rate", "joint_limits_file", "elbow_link", *FIXED_OUTPUT_SETTINGS}
)
"""Those that cannot change while the node runs."""


@dataclass(frozen=True, kw_only=True)
class SupervisorSettings(OutputSettings):
    """What `servo_node` has beside `ServoSettings`."""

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
    pose_timeout: float = setting(
        0.0, "number", "The same for a pose; 0 is until it is reached", "s", (0.0, 3600.0)
    )
    blocked_timeout: float = setting(
        3.0,
        "number",
        "How long a pose, path or joint target may be blocked before it ends",
        "s",
        (0.1, 3600.0),
    )
    planning_timeout: float = setting(5.0, "number", "How long a route is searched for", "s", (0.01, 60.0))
    accumulate_poses: bool = setting(False, "flag", "A pose in the tool's frame starts from the last target")
    stream_scale: float = setting(
        1.0, "number", "Multiplies the hand's travel under the clutch", "", (0.0, 100.0)
    )
    require_clutch: bool = setting(False, "flag", "Follow `~/pose_stream` only under the clutch")
    stream_start_distance: float = setting(
        0.05,
        "number",
        "How near the tool a stream must start, without the clutch. A turn of 1 rad counts as 0.2 m",
        "m",
        (0.0, 1000.0),
    )
    path_speed: float = setting(0.05, "number", "Speed along a path without stamps", "m/s", (1e-5, 1000.0))
    elbow_link: str | tuple[str, ...] = setting(
        "", "name_or_names", "What `~/elbow_target` draws: one link for each tip. Empty: the forearm"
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
    state_rate: float = setting(50.0, "number", "Messages per second on `~/state`", "Hz", (1.0, 1000.0))
    joint_limits_file: str = setting("", "name", "A `joint_limits.yaml` of MoveIt or Universal Robots")
