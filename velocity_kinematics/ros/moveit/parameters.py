"""MoveIt Servo's parameters: those that we take, what they become here, and why the others have no effect."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from typing import Any

from velocity_kinematics.errors import InputError, listing, suggestion
from velocity_kinematics.ros.parameters import Parameter

PREFIX = "moveit_servo."
LIMITS_PREFIX = "robot_description_planning.joint_limits."
TRAJECTORY, ARRAY = "trajectory_msgs/JointTrajectory", "std_msgs/Float64MultiArray"
NO_SPEED_LIMIT = 1000.0  # m/s or rad/s: the most that our limits may be set to.
_PANDA_TOPIC = "/panda_arm_controller/joint_trajectory"  # MoveIt's default, which fits no other arm.
_LEAST_OVERRIDE = 0.01  # MoveIt takes a smaller factor as "no override".
# MoveIt starts to slow at a threshold, and is down to 3% of the speed at half of it. We rest there.
_MARGIN_SHARE = 0.5


def _taken(name: str, default: Any, effect: str, unit: str = "", **options: Any) -> Parameter:
    return Parameter(PREFIX + name, default, effect, unit, **options)


_SPEED = {"range": (0.0, NO_SPEED_LIMIT), "live": True}
_DISTANCE = {"range": (0.0, 1.0), "live": True}
# The defaults are MoveIt's.
TAKEN = (
    _taken("move_group_name", "", "The SRDF's group that is servoed"),
    _taken("active_subgroup", "", "Locks the group's other joints", live=True),
    _taken(
        "command_in_type",
        "unitless",
        "Whether the scales multiply commands, or only limit them",
        choices=("unitless", "speed_units"),
        live=True,
    ),
    _taken(
        "scale.linear", 0.4, "Multiplies a unitless twist; limits other twists, and poses", "m/s", **_SPEED
    ),
    _taken("scale.rotational", 0.8, "The same for turning", "rad/s", **_SPEED),
    _taken("scale.joint", 0.5, "Multiplies a unitless jog", "rad/s", **_SPEED),
    _taken(
        "incoming_command_timeout",
        0.1,
        "A twist, a jog or a pose ends this long after its stamp",
        "s",
        range=(0.001, 60.0),
        live=True,
    ),
    _taken(
        "apply_twist_commands_about_ee_frame",
        True,
        "If false, a twist outside the base frame goes through MoveIt's adjoint, which swaps its two halves",
        live=True,
    ),
    _taken("robot_link_command_frame", "", "Sets `command_frame`", live=True),
    _taken(
        "override_velocity_scaling_factor",
        0.0,
        "Sets `speed_override`; 0 means full speed",
        range=(0.0, 1.0),
        live=True,
    ),
    _taken("publish_period", 0.01, "Sets `rate`", "s", range=(0.0002, 0.1)),
    _taken("command_out_topic", "", "Sets `output_topic`"),
    _taken("command_out_type", TRAJECTORY, "Sets `output`", choices=(TRAJECTORY, ARRAY)),
    _taken("publish_joint_positions", True, "An array holds positions"),
    _taken("publish_joint_velocities", True, "An array holds velocities"),
    _taken(
        "joint_limit_margins",
        0.1,
        "Taken off the position limits: one for all joints, or one for each",
        "rad, m",
        range=(0.0, 10.0),
        per_joint=True,
    ),
    _taken("joint_limit_margin", 0.1, "Humble's name for it", "rad, m", range=(-10.0, 10.0)),
    _taken("halt_all_joints_in_joint_mode", True, "If false, jogs slide along limits", live=True),
    _taken("halt_all_joints_in_cartesian_mode", True, "If false, twists slide along limits", live=True),
    _taken("check_collisions", True, "If given as true, the node does not start without the geometry"),
    _taken(
        "self_collision_proximity_threshold", 0.01, "Half of it is `self_collision_margin`", "m", **_DISTANCE
    ),
    _taken("scene_collision_proximity_threshold", 0.02, "Half of it is `collision_margin`", "m", **_DISTANCE),
    _taken("monitored_planning_scene_topic", "/planning_scene", "Topic of the scene"),
    _taken("joint_topic", "/joint_states", "Topic of the joint states"),
    _taken("cartesian_command_in_topic", "~/delta_twist_cmds", "Topic of twists"),
    _taken("joint_command_in_topic", "~/delta_joint_cmds", "Topic of jogs"),
    _taken("pose_command_in_topic", "~/pose_target_cmds", "Topic of poses"),
    _taken("status_topic", "~/status", "Topic of MoveIt's status"),
)

_NO_EFFECT = {
    "the motion is kept within the joints' acceleration and jerk limits, and needs no filter": (
        "use_smoothing smoothing_filter_plugin_name low_pass_filter_coeff "
        "update_period planning_group_name butterworth_filter_coeff online_signal_smoothing"
    ),
    "the servo brakes only for the direction that a singularity takes away": (
        "lower_singularity_threshold hard_stop_singularity_threshold "
        "leaving_singularity_threshold_multiplier singularity_step_scale"
    ),
    "collisions are checked in every cycle": (
        "collision_check_rate collision_check_type collision_distance_safety_factor "
        "min_allowable_collision_distance"
    ),
    "the scene's octomap is always checked; a camera's cloud goes to ~/points": "check_octomap_collisions",
    "move_group's scene is read whenever it is there": "is_primary_planning_scene_monitor",
    "the group gives the base and the tip, and a command may name any frame": (
        "planning_frame ee_frame_name ee_frame"
    ),
    "trajectory_buffer allows for a message's delay": "max_expected_latency system_latency_compensation",
    "a trajectory always has positions and velocities, and ends at rest": (
        "publish_joint_positions publish_joint_velocities publish_joint_accelerations use_gazebo"
    ),
    "the node sends until the arm is at rest": "num_outgoing_halt_msgs_to_publish",
    "the cycle runs on a timer, at the process's own priority": "low_latency_mode thread_priority",
    "a pose is followed for as long as it is sent": "pose_tracking",
    "the servo needs no IK plugin": "robot_description_kinematics",
}
_REASONS = {name: reason for reason, names in _NO_EFFECT.items() for name in names.split()}


def short_names(values: Mapping[str, Any]) -> dict[str, Any]:
    return {name.removeprefix(PREFIX): value for name, value in values.items()}


def read_taken(startup: Mapping[str, Any]) -> dict[str, Any]:
    """Every parameter of `TAKEN` by its short name, checked, at its default where it is not given."""
    return short_names(
        {each.name: each.checked(startup.get(each.name, each.declaration.default)) for each in TAKEN}
    )


def live_parameters(moveit: Mapping[str, Any]) -> dict[str, Any]:
    """Those of our own parameters that follow MoveIt's while the node runs."""
    override = moveit["override_velocity_scaling_factor"]
    return {
        "command_timeout": moveit["incoming_command_timeout"],
        "pose_timeout": moveit["incoming_command_timeout"],
        "command_frame": moveit["robot_link_command_frame"],
        "max_linear_speed": moveit["scale.linear"] or NO_SPEED_LIMIT,
        "max_angular_speed": moveit["scale.rotational"] or NO_SPEED_LIMIT,
        "speed_override": override if override >= _LEAST_OVERRIDE else 1.0,
        "collision_margin": _MARGIN_SHARE * moveit["scene_collision_proximity_threshold"],
        "self_collision_margin": _MARGIN_SHARE * moveit["self_collision_proximity_threshold"],
    }


def own_parameters(startup: Mapping[str, Any]) -> dict[str, Any]:
    """Our parameters as MoveIt's set them, but for those that the user has given."""
    return {name: value for name, value in _translated(startup).items() if name not in startup}


def overriding(startup: Mapping[str, Any]) -> list[str]:
    """Those of our parameters that the user has given, and that MoveIt's would set otherwise."""
    others = ("tip_link", "tip_links", "joint_weights", "on_limit")
    return [name for name in (*_translated(startup), *others) if name in startup]


def _translated(startup: Mapping[str, Any]) -> dict[str, Any]:
    moveit = read_taken(startup)
    default_topic = _PANDA_TOPIC if moveit["move_group_name"] == "panda_arm" else ""
    asked = "true" if PREFIX + "check_collisions" in startup else "auto"
    return live_parameters(moveit) | {
        "rate": 1.0 / moveit["publish_period"],
        "output": _output(moveit),
        "output_topic": moveit["command_out_topic"] or default_topic,
        "check_collisions": asked if moveit["check_collisions"] else "false",
        "joint_limit_margin": 0.0,  # MoveIt's are one for each joint, so they are taken off the limits.
    }


def _output(moveit: Mapping[str, Any]) -> str:
    if moveit["command_out_type"] == TRAJECTORY:
        return "trajectory"
    if moveit["publish_joint_positions"] == moveit["publish_joint_velocities"]:
        raise InputError(
            f"for a {ARRAY}, exactly one of {PREFIX}publish_joint_positions "
            "and publish_joint_velocities must be true"
        )
    return "position" if moveit["publish_joint_positions"] else "velocity"


def limits_table(startup: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    """`robot_description_planning.joint_limits`, by joint and key."""
    table: dict[str, dict[str, Any]] = defaultdict(dict)
    for name, value in startup.items():
        if name.startswith(LIMITS_PREFIX):
            joint, _, key = name.removeprefix(LIMITS_PREFIX).rpartition(".")
            table[joint][key] = value
    return dict(table)


def account(startup: Mapping[str, Any], declared: Collection[str]) -> tuple[list[str], dict[str, list[str]]]:
    """Of the given parameters: MoveIt's that were taken, and by reason all that have no effect."""
    trajectory = read_taken(startup)["command_out_type"] == TRAJECTORY
    taken: list[str] = []
    idle: dict[str, list[str]] = defaultdict(list)
    for name, value in startup.items():
        short = name.removeprefix(PREFIX)
        if name in declared and not (trajectory and short.startswith("publish_joint_")):
            taken += [f"{short}={_text(value)}"] if name.startswith(PREFIX) else []
        elif not name.startswith((LIMITS_PREFIX, "qos_overrides.")):
            reason = _REASONS.get(short.partition(".")[0]) or _unknown(name)
            # Another node's parameters come by the hundred, so they are named by their first word.
            mine = name.startswith((PREFIX, "robot_description_planning.")) or "." not in name
            shown = short if mine else f"{name.partition('.')[0]}.*"
            idle[reason] += [] if shown in idle[reason] else [shown]
    if table := limits_table(startup):
        taken.append(f"{LIMITS_PREFIX}* of {listing(table)}")
    return taken, dict(idle)


def _unknown(name: str) -> str:
    if not name.startswith(PREFIX):
        return "they are meant for MoveIt's planners or for other nodes"
    known = [*(each.name.removeprefix(PREFIX) for each in TAKEN), *_REASONS]
    return f"MoveIt Servo has no such parameter{suggestion(name.removeprefix(PREFIX), known)}".rstrip(".")


def _text(value: Any) -> str:
    return str(value).lower() if isinstance(value, bool) else str(getattr(value, "tolist", lambda: value)())
