"""`servo_node` as MoveIt Servo's launch files and clients expect it."""

import math
from typing import Any

import rclpy.parameter
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.exceptions import InvalidTopicNameException
from std_msgs.msg import String

from velocity_kinematics.contact.reports import Report
from velocity_kinematics.control.settings import ServoSettings
from velocity_kinematics.control.status import Status
from velocity_kinematics.declare import declarations
from velocity_kinematics.errors import InputError, listing
from velocity_kinematics.model.chain import Chain
from velocity_kinematics.model.limits_table import apply_limits
from velocity_kinematics.model.robot import Robot
from velocity_kinematics.model.srdf import Srdf
from velocity_kinematics.model.tree import Tree
from velocity_kinematics.ros.arm_node import LATCHED
from velocity_kinematics.ros.moveit import parameters
from velocity_kinematics.ros.moveit.arm import chain_of_group, subgroup_weights, with_margins
from velocity_kinematics.ros.moveit.commands import CommandType, parameters_during
from velocity_kinematics.ros.moveit.topics import MoveItTopics
from velocity_kinematics.ros.nodes.servo.node import ServoNode
from velocity_kinematics.ros.parameters import Parameters
from velocity_kinematics.ros.startup import ConfiguredNode
from velocity_kinematics.runtime.settings import SupervisorSettings

_SRDF_TOPIC = "robot_description_semantic"
# Our topics that MoveIt names by a parameter, and that are not made by `MoveItTopics`.
_RENAMED = {"joint_states": "joint_topic", "planning_scene": "monitored_planning_scene_topic"}


def make_servo_node() -> ServoNode:
    """The node for the parameters that this process was started with."""
    probe = ConfiguredNode("servo_node", enable_rosout=False, start_parameter_services=False)
    try:
        options = _node_options(probe) if probe.family("moveit_servo") else None
    finally:
        probe.destroy_node()
    return MoveItServoNode(probe.startup, **options) if options else ServoNode()


def _node_options(probe: ConfiguredNode) -> dict[str, Any]:
    moveit, resolved = parameters.read_taken(probe.startup), {}
    for name in (name for name in moveit if name.endswith("_topic") and moveit[name]):
        try:
            resolved[name] = probe.resolve_topic_name(moveit[name])  # With the user's own remappings.
        except (InvalidTopicNameException, RuntimeError, ValueError):
            raise InputError(
                f"parameter moveit_servo.{name} is not the name of a topic: {moveit[name]!r}"
            ) from None
    rules = [f"{ours}:={resolved[name]}" for ours, name in _RENAMED.items() if name in resolved]
    return {
        "parameter_overrides": _as_parameters(parameters.own_parameters(probe.startup)),
        "cli_args": ["--ros-args", *(word for rule in rules for word in ("-r", rule))],
    }


def _as_parameters(values: dict[str, Any]) -> list[rclpy.parameter.Parameter]:
    return [rclpy.parameter.Parameter(name, value=value) for name, value in values.items()]


class MoveItServoNode(ServoNode):
    """MoveIt's parameters set ours. One of ours that the user sets, at the start or later, stays as set."""

    status_topic = "~/detailed_status"
    foreign_parameters = (parameters.PREFIX, "robot_description_planning.")

    def __init__(self, given: dict[str, Any], **options: Any) -> None:
        super().__init__(**options)
        self._given = given
        self._moveit = parameters.short_names(Parameters(self, parameters.TAKEN, self._change_moveit))
        # Each of our parameters as we last left it. One that differs from this has been set by the user.
        self._ours: dict[str, Any] = {}
        self._in_force: tuple[object, CommandType | None] = None, None
        self._by_group = self._moveit["move_group_name"] and not given.keys() & {"tip_link", "tip_links"}
        if self._by_group and not self.scene.srdf:
            self.create_subscription(String, _SRDF_TOPIC, self._on_srdf, LATCHED)

    def load_arm(self) -> bool:
        return not self._lacks_srdf and super().load_arm()

    def waiting_for(self) -> str | None:
        if self._lacks_srdf:
            return f"an SRDF on {self.resolve_topic_name(_SRDF_TOPIC)} (or set the parameter of that name)"
        return super().waiting_for()

    def choose_arm(self, robot: Robot) -> Chain | Tree:
        if self._by_group and self.scene.srdf:
            arm: Chain | Tree = chain_of_group(robot, self.scene.srdf, self._moveit["move_group_name"])
        else:
            arm = super().choose_arm(robot)
        table, source = parameters.limits_table(self._given), "robot_description_planning"
        arm = apply_limits(table, arm, source, self.get_logger().info)
        if "joint_limit_margin" in self._given:
            return arm
        name = (
            "joint_limit_margins"
            if "joint_limit_margins" in self.family("moveit_servo")
            else "joint_limit_margin"
        )
        return with_margins(arm, self._moveit[name])

    def on_arm(self, arm: Chain | Tree) -> None:
        # Our own default holds only for the joints that MoveIt has no limit for.
        default = self.get_parameter("max_acceleration").value
        limits = [limit if math.isfinite(limit) else default for limit in arm.limits.acceleration.tolist()]
        self._set({"max_acceleration": limits})
        self._follow_moveit(None)
        super().on_arm(arm)
        self.reporter.listeners.append(self._on_status)
        self._log_parameters()
        for name in self._given:  # A client may read or set one that has no effect, together with others.
            if name.startswith(parameters.PREFIX) and not self.has_parameter(name):
                self.declare_parameter(name, descriptor=ParameterDescriptor(dynamic_typing=True))

    def listen_to_commands(self) -> None:
        self._topics = MoveItTopics(self, self.supervisor, lambda: self._moveit, self._follow_moveit)
        self._topics.listen()

    @property
    def _lacks_srdf(self) -> bool:
        return bool(self._by_group) and self.scene.srdf is None

    def _on_srdf(self, message: String) -> None:
        self.scene.srdf = self.scene.srdf or Srdf.from_text(message.data)

    def _on_status(self, report: Report) -> None:
        self._topics.publish_status(report)
        self._follow_moveit(self._topics.type_in_force)

    def _change_moveit(self, values: dict[str, Any]) -> None:
        """Ours follow at the next command or status: rclpy is in the middle of setting these."""
        moveit = parameters.short_names(values)
        declared = declarations(ServoSettings) | declarations(SupervisorSettings)
        for name, value in parameters.live_parameters(moveit).items():
            declared[name].check(name, value)
        if hasattr(self, "arm"):
            subgroup_weights(self.arm, self.scene.srdf, moveit["active_subgroup"])
        self._moveit = moveit

    def _follow_moveit(self, kind: CommandType | None) -> None:
        moveit = self._moveit
        if self._in_force != (moveit, kind):
            self._in_force = moveit, kind
            weights = subgroup_weights(self.arm, self.scene.srdf, moveit["active_subgroup"])
            self._set(
                parameters.live_parameters(moveit)
                | parameters_during(kind, moveit)
                | {"joint_weights": weights}
            )

    def _set(self, values: dict[str, Any]) -> None:
        present = {name: self.get_parameter(name).value for name in values if name not in self._given}
        changes = {
            name: values[name]
            for name, value in present.items()
            if self._ours.setdefault(name, value) == value != values[name]
        }
        if not changes:
            return
        result = self.set_parameters_atomically(_as_parameters(changes))
        reason = f"MoveIt Servo's parameters cannot be put in force: {result.reason}"
        if result.successful:
            self._ours |= changes
        elif hasattr(self, "supervisor"):
            self.supervisor.fail(Report(Status.INVALID_COMMAND, reason))
            self._in_force = None, None  # So that no later command goes by without them.
        else:
            raise InputError(reason)

    def _log_parameters(self) -> None:
        taken, idle = parameters.account(self._given, self.get_parameters_by_prefix(""))
        lines = ["standing in for MoveIt Servo.", f"Taken: {', '.join(taken) or 'nothing'}"]
        lines += [f"No effect: {', '.join(names)} ({reason})" for reason, names in idle.items()]
        if overriding := parameters.overriding(self._given):
            lines.append(f"Given, and so not set from MoveIt's: {listing(overriding)}")
        self.get_logger().info("\n  ".join(lines))
