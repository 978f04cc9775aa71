"""The topics and the services that command `servo_node`."""

from collections.abc import Callable, Container
from concurrent.futures import Future
from functools import partial
from typing import Any

from geometry_msgs.msg import PointStamped, PoseStamped, Twist, TwistStamped
from nav_msgs.msg import Path
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import JointState
from std_srvs.srv import SetBool, Trigger

from velocity_kinematics.contact.reports import Report
from velocity_kinematics.control.status import Status
from velocity_kinematics.errors import InputError, VelocityKinematicsError
from velocity_kinematics.ros.arm_node import ArmNode
from velocity_kinematics.ros.conversions import (
    pose_from_msg,
    seconds_from_msg,
    twist_from_msg,
    vector_from_msg,
)
from velocity_kinematics.ros.nodes.servo.paths import PathReader
from velocity_kinematics.ros.optional import import_optional
from velocity_kinematics.ros.reliable import subscribe_reliably
from velocity_kinematics.runtime.commands.dead_band import without_dead_band
from velocity_kinematics.runtime.commands.pose_series import PoseSeries
from velocity_kinematics.runtime.commands.pose_stream import Clutch
from velocity_kinematics.runtime.commands.requests import (
    JogRequest,
    Request,
    TwistRequest,
    by_name,
)
from velocity_kinematics.runtime.states import Event, State
from velocity_kinematics.runtime.supervisor import Supervisor

# For what is soon sent again. Best-effort matches every publisher, and a depth of one leaves no backlog.
COMMAND_QOS = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
# The arm's target and the gripper's may come back to back, and neither replaces the other.
_JOINT_TARGET_DEPTH = 5


def subscribe(
    node: ArmNode,
    supervisor: Supervisor,
    message_type: type,
    topic: str,
    take: Callable[[Any], None],
    *,
    sent_once: bool = False,
    depth: int = 1,
) -> None:
    """Pass each message of a topic to `take`. If that raises, the arm brakes and the status says why.

    What may be `sent_once` is received reliably, in a queue of this `depth`. A path is passed as its bytes.
    """
    on_message = _guarded(supervisor, topic, take)
    if sent_once:
        subscribe_reliably(node, message_type, topic, on_message, depth, raw=message_type is Path)
    else:
        node.create_subscription(message_type, topic, on_message, COMMAND_QOS)


def _guarded(supervisor: Supervisor, topic: str, take: Callable[[Any], None]) -> Callable[[Any], None]:
    def on_message(message: Any) -> None:
        try:
            take(message)
        except VelocityKinematicsError as error:
            supervisor.fail(Report(Status.INVALID_COMMAND, f"{error} ({topic.removeprefix('~/')})"))

    return on_message


def serve_switch(node: ArmNode, name: str, switch: Callable[[bool], str]) -> None:
    """A `SetBool` service. `switch` returns the answer's text, or raises the reason for a refusal."""

    def on_request(request: SetBool.Request, _: SetBool.Response) -> SetBool.Response:
        try:
            return SetBool.Response(success=True, message=switch(request.data))
        except VelocityKinematicsError as error:
            return SetBool.Response(success=False, message=str(error))

    node.create_service(SetBool, name, on_request)


class CommandTopics:
    """Turns each message into a request. A subclass may replace any of the conversions."""

    def __init__(self, node: ArmNode, supervisor: Supervisor) -> None:
        self.node, self.supervisor = node, supervisor

    def listen(self, skip: Container[str] = ()) -> None:
        """Make the subscriptions and the services, but for those whose last word is in `skip`."""
        node, supervisor, namespaces = self.node, self.supervisor, self.node.tip_namespaces()
        for namespace, tip in namespaces.items():
            for message_type, name, convert in (
                (TwistStamped, "delta_twist_cmds", self.twist),
                (Twist, "cmd_vel", self.twist_by_hand),
                (PoseStamped, "pose_target_cmds", partial(self.pose, PoseSeries())),
                (PoseStamped, "pose_stream", partial(self.stream_sample, tip)),
            ):
                if name not in skip:
                    self.subscribe(message_type, namespace + name, convert, tip, name == "pose_target_cmds")
            self._listen_to_paths(f"{namespace}path_cmds", tip)
            draw, release = partial(self._draw_elbow, tip), partial(self._release_elbow, tip)
            subscribe(node, supervisor, PointStamped, f"{namespace}elbow_target", draw, sent_once=True)
            node.create_service(Trigger, f"{namespace}release_elbow", release)
            serve_switch(node, f"{namespace}clutch", partial(self._clutch, [tip]))
            for word, other in ((each.strip("~/"), other) for each, other in namespaces.items()):
                if other != tip:
                    serve_switch(node, f"{namespace}lock_to/{word}", partial(self._lock, tip, other))
        if "~/" not in namespaces:
            serve_switch(node, "~/clutch", partial(self._clutch, list(supervisor.arm.tips)))
        if "delta_joint_cmds" not in skip and (control_msgs := import_optional(node, "control_msgs.msg")):
            self.subscribe(control_msgs.JointJog, "~/delta_joint_cmds", self.jog)
        subscribe(
            node,
            supervisor,
            JointState,
            "~/joint_target_cmds",
            self._joint_targets,
            sent_once=True,
            depth=_JOINT_TARGET_DEPTH,
        )
        if "pause_servo" not in skip:
            serve_switch(node, "~/pause_servo", self._pause)

    def subscribe(
        self,
        message_type: type,
        topic: str,
        convert: Callable[[Any], Request | None],
        tip: str | None = None,
        sent_once: bool = False,
    ) -> None:
        source = topic.removeprefix("~/")

        def submit(message: Any) -> None:
            if request := convert(message):
                self.supervisor.submit(request, source, self.node.now(), tip)

        subscribe(self.node, self.supervisor, message_type, topic, submit, sent_once=sent_once)

    def twist(self, message: TwistStamped) -> Request | None:
        return TwistRequest(twist_from_msg(message.twist), message.header.frame_id)

    def twist_by_hand(self, message: Twist) -> Request | None:
        settings = self.supervisor.settings
        twist = twist_from_msg(message)
        return TwistRequest(without_dead_band(twist, settings.angular_dead_band, settings.linear_dead_band))

    def pose(self, series: PoseSeries, message: PoseStamped) -> Request | None:
        frame_id, stamp = message.header.frame_id, seconds_from_msg(message.header.stamp)
        return series.receive(pose_from_msg(message.pose), frame_id, stamp, self.node.now())

    def stream_sample(self, tip: str, message: PoseStamped) -> Request | None:
        frame_id, stamp = message.header.frame_id, seconds_from_msg(message.header.stamp)
        stream, machine = self.supervisor.streams[tip], self.supervisor.machine
        request = stream.receive(
            pose_from_msg(message.pose), frame_id, stamp, self.node.now(), self.supervisor.settings
        )
        # A refused stream stays in the status while there is nothing else to say, and disturbs no command.
        if stream.refusal and machine.state is State.IDLE and machine.report in (None, stream.refusal):
            machine.fire(Event.DONE, stream.refusal)
        return request

    def jog(self, message: Any) -> Request | None:
        if any(message.displacements) and not len(message.velocities):
            raise InputError("the jog has displacements; only velocities are carried out")
        return JogRequest(self.supervisor.arm.joint_names, message.joint_names, message.velocities)

    def _listen_to_paths(self, topic: str, tip: str) -> None:
        node, supervisor = self.node, self.supervisor

        def submit(reading: Future[Request]) -> None:
            supervisor.submit(reading.result(), topic.removeprefix("~/"), node.now(), tip)

        reader = PathReader(node, supervisor, tip, _guarded(supervisor, topic, submit))
        subscribe(node, supervisor, Path, topic, reader.take, sent_once=True)

    def _joint_targets(self, message: JointState) -> None:
        targets = by_name(message.name, message.position, "the joint target", ("names", "positions"))
        self.supervisor.submit_joint_targets(targets, "joint_target_cmds", self.node.now())

    def _draw_elbow(self, tip: str, message: PointStamped) -> None:
        point, stamp = vector_from_msg(message.point), seconds_from_msg(message.header.stamp)
        self.supervisor.submit_elbow_target(point, message.header.frame_id, stamp, self.node.now(), tip)

    def _release_elbow(self, tip: str, _: Trigger.Request, __: Trigger.Response) -> Trigger.Response:
        if elbow := self.supervisor.elbows.get(tip):
            elbow.position = None
        return Trigger.Response(success=True, message="the elbow has no target")

    def _pause(self, paused: bool) -> str:
        self.supervisor.pause(paused)
        return "paused" if paused else "running"

    def _clutch(self, tips: list[str], engaged: bool) -> str:
        for tip in tips:
            stream = self.supervisor.streams[tip]
            if engaged != (stream.clutch is Clutch.ENGAGED):
                stream.set_clutch(engaged)
                self.supervisor.arbiter.withdraw_stream(tip)
        return "engaged" if engaged else "released"

    def _lock(self, tip: str, other: str, locked: bool) -> str:
        self.supervisor.arbiter.lock(tip, other if locked else None)
        return f"{tip} is locked to {other}" if locked else f"{tip} is free"
