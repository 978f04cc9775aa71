"""MoveIt Servo's command topics, its services and its status."""

import os
from collections.abc import Callable, Mapping
from copy import copy
from functools import partial
from typing import Any

from geometry_msgs.msg import PoseStamped, TwistStamped
from std_msgs.msg import Int8
from std_srvs.srv import Trigger

from velocity_kinematics.contact.reports import Report
from velocity_kinematics.control.status import Status
from velocity_kinematics.ros.arm_node import REMINDER_PERIOD, ArmNode
from velocity_kinematics.ros.conversions import seconds_from_msg, twist_from_msg
from velocity_kinematics.ros.moveit.commands import (
    AdjointTwistRequest,
    CommandType,
    jog_in_speed_units,
    time_of,
    twist_in_speed_units,
)
from velocity_kinematics.ros.moveit.status import Code, humble_number, leaves_singularity, moveit_code
from velocity_kinematics.ros.nodes.servo.commands import CommandTopics, subscribe
from velocity_kinematics.ros.optional import import_optional
from velocity_kinematics.runtime.commands.pose_series import PoseSeries
from velocity_kinematics.runtime.commands.requests import Request, TwistRequest
from velocity_kinematics.runtime.supervisor import Supervisor

_STATUS_DEPTH = 10
# Our own topics that these replace. The status calls a command by that name.
_SOURCES = {
    CommandType.JOINT_JOG: "delta_joint_cmds",
    CommandType.TWIST: "delta_twist_cmds",
    CommandType.POSE: "pose_target_cmds",
}


class MoveItTopics:
    """Beside these, all of our own topics are there, in their own units.

    On Humble, `~/pause_servo` and the status have other types, and the node is paused until it is started.
    `prepare` is told the type of each command before it is put in force.
    """

    def __init__(
        self,
        node: ArmNode,
        supervisor: Supervisor,
        moveit: Callable[[], Mapping[str, Any]],
        prepare: Callable[[CommandType], None],
    ) -> None:
        self._node, self._supervisor, self._moveit, self._prepare = node, supervisor, moveit, prepare
        self._own = CommandTopics(node, supervisor)
        self._humble = os.environ.get("ROS_DISTRO") == "humble"
        self._messages = None if self._humble else import_optional(node, "moveit_msgs.msg")
        # None until a client has chosen. MoveIt then takes only jogs; where no one can choose, we take all.
        self._selected: frozenset[CommandType] | None = None if self._messages else frozenset(CommandType)
        self._last: tuple[Request, CommandType] | None = None
        status_type = Int8 if self._humble else self._messages and self._messages.ServoStatus
        self._status = status_type and node.create_publisher(
            status_type, moveit()["status_topic"], _STATUS_DEPTH
        )

    @property
    def type_in_force(self) -> CommandType | None:
        return self._last[1] if self._last and self._last[0] in self._supervisor.arbiter.requests else None

    def listen(self) -> None:
        node, moveit = self._node, self._moveit()
        self._own.listen(skip=[*_SOURCES.values(), *(["pause_servo"] if self._humble else [])])
        self._subscribe(TwistStamped, moveit["cartesian_command_in_topic"], CommandType.TWIST, self._twist)
        pose = partial(self._own.pose, PoseSeries())
        self._subscribe(PoseStamped, moveit["pose_command_in_topic"], CommandType.POSE, pose)
        if control_msgs := import_optional(node, "control_msgs.msg"):
            self._subscribe(
                control_msgs.JointJog, moveit["joint_command_in_topic"], CommandType.JOINT_JOG, self._jog
            )
        if self._messages and (services := import_optional(node, "moveit_msgs.srv")):
            node.create_service(services.ServoCommandType, "~/switch_command_type", self._switch)
        node.create_service(Trigger, "~/start_servo", self._start)
        pauses = {"stop_servo": True, "unpause_servo": False} | (
            {"pause_servo": True} if self._humble else {}
        )
        for name, paused in pauses.items():
            node.create_service(Trigger, f"~/{name}", partial(self._pause, paused))
        if self._humble:
            self._supervisor.pause(True)

    def publish_status(self, report: Report) -> None:
        if self._status and self._status.get_subscription_count():
            step = self._supervisor.last_step
            leaving = (
                report.status is Status.SINGULARITY and step and leaves_singularity(self._node.chain, step)
            )
            code = Code.DECELERATE_FOR_LEAVING_SINGULARITY if leaving else moveit_code(report)
            if self._messages:
                self._status.publish(self._messages.ServoStatus(code=int(code), message=report.message))
            else:
                self._status.publish(Int8(data=humble_number(code)))

    def _subscribe(
        self, message_type: type, topic: str, kind: CommandType, convert: Callable[[Any], Request | None]
    ) -> None:
        def take(message: Any) -> None:
            if kind not in (self._selected or {CommandType.JOINT_JOG}):
                text = f"ignored {topic}: {kind.name} has not been selected with ~/switch_command_type"
                self._node.get_logger().warning(text, throttle_duration_sec=REMINDER_PERIOD)
            elif request := convert(message):
                began = time_of(seconds_from_msg(message.header.stamp), self._node.now(), self._moveit())
                self._supervisor.submit(request, _SOURCES[kind], began)
                if request in self._supervisor.arbiter.requests:
                    self._last = request, kind
                    self._prepare(kind)

        subscribe(self._node, self._supervisor, message_type, topic, take, sent_once=kind is CommandType.POSE)

    def _twist(self, message: TwistStamped) -> Request:
        twist, frame_id, moveit = twist_from_msg(message.twist), message.header.frame_id, self._moveit()
        in_base = frame_id in ("", self._node.frame_id(self._node.chain.base))
        if in_base or moveit["apply_twist_commands_about_ee_frame"]:
            return TwistRequest(twist_in_speed_units(twist, moveit, self._humble), frame_id)
        return AdjointTwistRequest(twist, frame_id, moveit)

    def _jog(self, message: Any) -> Request | None:
        scaled = copy(message)
        scaled.velocities = jog_in_speed_units(message.velocities, self._moveit())
        return self._own.jog(scaled)

    def _switch(self, request: Any, response: Any) -> Any:
        response.success = request.command_type in list(CommandType)
        if response.success:
            self._selected = frozenset({CommandType(request.command_type)})
            for kind in set(CommandType) - self._selected:
                self._supervisor.arbiter.withdraw(_SOURCES[kind])
        else:
            self._node.get_logger().warning(f"there is no command type {request.command_type}")
        return response

    def _start(self, request: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        """A client that calls this was written for Humble, which has no types to select."""
        self._selected = self._selected or frozenset(CommandType)
        return self._pause(False, request, response)

    def _pause(self, paused: bool, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        self._supervisor.pause(paused)
        response.success, response.message = True, "paused" if paused else "running"
        return response
