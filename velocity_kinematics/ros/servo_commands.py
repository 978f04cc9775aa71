"""The topics and the service that command `servo_node`."""

from collections.abc import Callable
from typing import Any

from geometry_msgs.msg import PoseStamped, Twist, TwistStamped
from rclpy.qos import QoSProfile, ReliabilityPolicy
from std_srvs.srv import SetBool

from velocity_kinematics.errors import InputError, VelocityKinematicsError
from velocity_kinematics.jobs.reports import Report
from velocity_kinematics.ros.arm_node import ArmNode
from velocity_kinematics.ros.conversions import pose_from_msg, seconds_from_msg, twist_from_msg
from velocity_kinematics.ros.optional import import_optional
from velocity_kinematics.servo.status import Status
from velocity_kinematics.supervision.dead_band import without_dead_band
from velocity_kinematics.supervision.orders import JogOrder, Order, PoseOrder, TwistOrder
from velocity_kinematics.supervision.supervisor import Supervisor

# Best-effort matches every publisher, and a depth of one leaves no backlog to replay.
COMMAND_QOS = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)


def subscribe(
    node: ArmNode, supervisor: Supervisor, message_type: type, topic: str, take: Callable[[Any], None]
) -> None:
    """Pass each message of `~/topic` to `take`. If that raises, the arm brakes and the status says why."""

    def on_message(message: Any) -> None:
        try:
            take(message)
        except VelocityKinematicsError as error:
            supervisor.fail(Report(Status.INVALID_COMMAND, f"{error} ({topic})"))

    node.create_subscription(message_type, f"~/{topic}", on_message, COMMAND_QOS)


def listen_to_commands(node: ArmNode, supervisor: Supervisor) -> None:
    def orders(message_type: type, topic: str, convert: Callable[[Any], Order]) -> None:
        def submit(message: Any) -> None:
            supervisor.submit(convert(message), topic, node.now())

        subscribe(node, supervisor, message_type, topic, submit)

    def by_hand(message: Twist) -> TwistOrder:
        bands = supervisor.settings.angular_dead_band, supervisor.settings.linear_dead_band
        return TwistOrder(without_dead_band(twist_from_msg(message), *bands))

    def jog(message: Any) -> JogOrder:
        if any(message.displacements) and not len(message.velocities):
            raise InputError("the jog has displacements; only velocities are carried out")
        return JogOrder(node.chain.joint_names, message.joint_names, message.velocities)

    def pause(request: SetBool.Request, response: SetBool.Response) -> SetBool.Response:
        supervisor.pause(request.data)
        response.success, response.message = True, "paused" if request.data else "running"
        return response

    orders(TwistStamped, "delta_twist_cmds", _stamped_twist)
    orders(Twist, "cmd_vel", by_hand)
    orders(PoseStamped, "pose_target_cmds", _pose)
    if control_msgs := import_optional(node, "control_msgs.msg"):
        orders(control_msgs.JointJog, "delta_joint_cmds", jog)
    node.create_service(SetBool, "~/pause_servo", pause)


def _stamped_twist(message: TwistStamped) -> TwistOrder:
    return TwistOrder(twist_from_msg(message.twist), message.header.frame_id)


def _pose(message: PoseStamped) -> PoseOrder:
    header = message.header
    return PoseOrder(pose_from_msg(message.pose), header.frame_id, seconds_from_msg(header.stamp))
