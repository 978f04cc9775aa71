"""The topics and messages of ros2_control's controllers."""

from array import array
from collections.abc import Sequence

from rclpy.exceptions import InvalidTopicNameException
from rclpy.node import Node
from rclpy.publisher import Publisher
from std_msgs.msg import Float64MultiArray
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from velocity_kinematics.errors import InputError
from velocity_kinematics.ros.conversions import NANOSECONDS, floats_to_msg, seconds_from_msg
from velocity_kinematics.servo.tail import Waypoint
from velocity_kinematics.supervision.outputs import JointCommand, joint_order
from velocity_kinematics.supervision.settings import SupervisorSettings

CONTROLLER_TOPICS = {
    "trajectory": "joint_trajectory_controller/joint_trajectory",
    "position": "forward_position_controller/commands",
    "velocity": "forward_velocity_controller/commands",
}


def publisher_for(node: Node, message_type: type, topic: str, parameter: str) -> Publisher:
    """A reliable publisher on the topic that a parameter names. It keeps no old message to send late."""
    try:
        return node.create_publisher(message_type, topic, 1)
    except (InvalidTopicNameException, ValueError):
        raise InputError(f"parameter {parameter} is not the name of a topic: {topic!r}") from None


class ControllerLink:
    """Sends an output's commands. Messages are filled in place, which is cheaper than making them."""

    def __init__(self, node: Node, joints: Sequence[str], settings: SupervisorSettings) -> None:
        kind = settings.output
        names = [joints[index] for index in joint_order(joints, settings.output_joints)]
        self._message = JointTrajectory(joint_names=names) if kind == "trajectory" else Float64MultiArray()
        self._points: list[JointTrajectoryPoint] = []
        topic = settings.output_topic or CONTROLLER_TOPICS[kind]
        self.publisher = publisher_for(node, type(self._message), topic, "output_topic")

    def send(self, command: JointCommand | None) -> None:
        if command is None:
            return
        if isinstance(command, list):
            self._points += [JointTrajectoryPoint() for _ in command[len(self._points) :]]
            for point, waypoint in zip(self._points, command, strict=False):
                point.positions = array("d", waypoint.positions)
                point.velocities = array("d", waypoint.velocities)
                time = point.time_from_start
                time.sec, time.nanosec = divmod(round(waypoint.time * NANOSECONDS), NANOSECONDS)
            self._message.points = self._points[: len(command)]
        else:
            self._message.data = floats_to_msg(command)
        self.publisher.publish(self._message)


def waypoints_from_msg(trajectory: JointTrajectory) -> list[Waypoint]:
    return [
        Waypoint(seconds_from_msg(p.time_from_start), p.positions, p.velocities, p.accelerations, p.effort)
        for p in trajectory.points
    ]
