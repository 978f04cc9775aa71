"""The topics, messages and parameters of ros2_control's controllers."""

import math
import time
from array import array

from geometry_msgs.msg import Twist, TwistStamped
from rclpy.node import Node
from rclpy.publisher import Publisher
from std_msgs.msg import Float64MultiArray
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from velocity_kinematics.errors import InputError, listing, suggestion
from velocity_kinematics.ros.arm_node import REMINDER_PERIOD, ArmNode
from velocity_kinematics.ros.base import fill_twist
from velocity_kinematics.ros.conversions import NANOSECONDS, floats_to_msg
from velocity_kinematics.ros.nodes.servo.controller_watch import ControllerWatch
from velocity_kinematics.ros.parameters import Parameter, Parameters, topic_errors
from velocity_kinematics.runtime.outputs.output import Commands, Output
from velocity_kinematics.runtime.outputs.senders import JointCommand, Trajectory
from velocity_kinematics.runtime.outputs.settings import OUTPUTS, TWIST, Controller

_FIELDS = ("topic", "joints", "output")


def declare_controllers(node: ArmNode) -> list[Controller]:
    """Declare each `controllers.NAME.*` that the node was started with."""
    names = {}
    for rest in node.family("controllers"):
        name, _, field = rest.rpartition(".")
        if not name or field not in _FIELDS:
            hint = suggestion(field, _FIELDS)
            raise InputError(
                f"controllers.{rest} must be controllers.NAME.FIELD{hint} Fields: {listing(_FIELDS)}"
            )
        names[name] = (
            Parameter(f"controllers.{name}.topic", "", "Its topic. Empty: the usual one under its name"),
            Parameter(f"controllers.{name}.joints", (), "Its joints, in its order", kind=str),
            Parameter(f"controllers.{name}.output", "", "Its kind. Empty: as output", choices=("", *OUTPUTS)),
        )
    return [Controller(name, *Parameters(node, fields).values()) for name, fields in names.items()]


def publisher_for(node: Node, message_type: type, topic: str, parameter: str) -> Publisher:
    """A reliable publisher on the topic that a parameter names. It keeps no old message to send late."""
    with topic_errors(f"parameter {parameter}", topic):
        return node.create_publisher(message_type, topic, 1)


class ControllerLink:
    """Sends an output's commands, and tells it what can be learnt of its controllers."""

    def __init__(self, node: ArmNode, output: Output) -> None:
        self._node, self._output = node, output
        self._writers = {
            each.name: TwistWriter(node) if each.output == TWIST else CommandWriter(node, each)
            for each in output.controllers
        }
        publishers = {each: self._writers[each.name].publisher for each in output.controllers}
        self._watch = ControllerWatch(node, output, publishers)

    def send(self, commands: Commands) -> None:
        try:
            messages = {name: self._writers[name].message(command) for name, command in commands.items()}
        except InputError as error:
            self._node.get_logger().error(f"not sent: {error}", throttle_duration_sec=REMINDER_PERIOD)
            return
        for name, message in messages.items():
            self._writers[name].publisher.publish(message)
        self._watch.last_sent = time.monotonic()

    def waiting_for(self) -> str | None:
        """What keeps the commands from a controller, for the log."""
        if self._output.refusal:
            return f"a controller: {self._output.refusal}"
        return f"a controller on {self._output.unheard}" if self._output.unheard else None


class CommandWriter:
    """One controller's publisher, and what to give it for a command."""

    def __init__(self, node: Node, controller: Controller) -> None:
        kind = JointTrajectory if controller.output == "trajectory" else Float64MultiArray
        self.publisher = publisher_for(node, kind, controller.topic, controller.parameter("topic"))
        self._array, self._trajectory = Float64MultiArray(), JointTrajectory(joint_names=controller.joints)
        self._points: list[JointTrajectoryPoint] = []  # Kept, since making one costs more than filling it.

    def message(self, command: JointCommand) -> JointTrajectory | Float64MultiArray:
        """It holds until the next call. Raises `InputError` for a command that is not finite."""
        if isinstance(command, Trajectory):
            return self._filled(command)
        _require_finite(sum(command.tolist()))
        self._array.data = floats_to_msg(command)
        return self._array

    def _filled(self, trajectory: Trajectory) -> JointTrajectory:
        waypoints, message, points = trajectory.points, self._trajectory, self._points
        _require_finite(trajectory.stamp + sum(each[0] + sum(each[1]) + sum(each[2]) for each in waypoints))
        # Simulated time may be so young that the first point lies before zero, where no stamp can be.
        origin = round(trajectory.stamp * NANOSECONDS)
        first = max(round(waypoints[0].time * NANOSECONDS), 1 - origin) if origin else 0
        message.header.stamp.sec, message.header.stamp.nanosec = divmod(origin + first, NANOSECONDS)
        points += (JointTrajectoryPoint() for _ in range(len(waypoints) - len(points)))
        for point, (seconds, positions, velocities, _, _) in zip(points, waypoints, strict=False):
            point.positions, point.velocities = array("d", positions), array("d", velocities)
            since = point.time_from_start
            since.sec, since.nanosec = divmod(round(seconds * NANOSECONDS) - first, NANOSECONDS)
        message.points[:] = points[: len(waypoints)]
        return message


class TwistWriter:
    """The same for a mobile base's controller."""

    def __init__(self, node: ArmNode) -> None:
        base = node.base
        self.publisher = publisher_for(node, base.cmd_vel_type, base.cmd_vel_topic, "base.cmd_vel_topic")
        self._node, self._stamped = node, TwistStamped()

    def message(self, command: JointCommand) -> Twist | TwistStamped:
        assert not isinstance(command, Trajectory)
        _require_finite(sum(command.tolist()))
        node, stamped = self._node, self._stamped
        fill_twist(stamped.twist, command)
        stamped.header.stamp.sec, stamped.header.stamp.nanosec = divmod(
            round(node.now() * NANOSECONDS), NANOSECONDS
        )
        return stamped if node.base.cmd_vel_type is TwistStamped else stamped.twist


def _require_finite(total: float) -> None:
    """For the sum of a command's numbers. A controller would pass NaN on to the drives."""
    if not math.isfinite(total):
        raise InputError("a joint command holds NaN or infinity")
