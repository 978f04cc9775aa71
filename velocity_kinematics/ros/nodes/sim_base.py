"""The wheels of `sim_arm`: twists in; odometry and its transform out."""

from geometry_msgs.msg import Transform, TransformStamped, Twist, TwistStamped
from nav_msgs.msg import Odometry
from rclpy.qos import qos_profile_sensor_data
from std_msgs.msg import Header

from velocity_kinematics.errors import InputError
from velocity_kinematics.model.mobile_base import BASE, mounted_link
from velocity_kinematics.model.se3 import exp_twist
from velocity_kinematics.ros.arm_node import REMINDER_PERIOD, ArmNode
from velocity_kinematics.ros.base import fill_twist
from velocity_kinematics.ros.conversions import pose_to_msg, quaternion_to_msg, vector_to_msg
from velocity_kinematics.ros.optional import import_optional
from velocity_kinematics.ros.parameters import topic_errors
from velocity_kinematics.sim.base import SimBase

ODOMETRY_PERIOD = 0.02  # s, as diff_drive_controller has it.


class RosSimBase:
    def __init__(self, node: ArmNode, base: SimBase) -> None:
        self._node, self._base, topics = node, base, node.base
        with topic_errors("parameter base.cmd_vel_topic", topics.cmd_vel_topic):
            node.create_subscription(
                topics.cmd_vel_type, topics.cmd_vel_topic, self._take, qos_profile_sensor_data
            )
        with topic_errors("parameter base.odom_topic", topics.odom_topic):
            self._odometry = node.create_publisher(Odometry, topics.odom_topic, 10)
        tf = import_optional(node, "tf2_ros")
        self._broadcaster = tf and tf.TransformBroadcaster(node)

    def publish(self, header: Header) -> None:
        """With the stamp of this header."""
        node, (x, y, yaw) = self._node, self._base.place.tolist()
        message = Odometry(header=Header(stamp=header.stamp, frame_id=node.frame_id(node.arm.base)))
        message.pose.pose = pose_to_msg(exp_twist((0, 0, 0, x, y, 0)) @ exp_twist((0, 0, yaw, 0, 0, 0)))
        fill_twist(message.twist.twist, self._base.twist)
        self._odometry.publish(message)
        if self._broadcaster and (robot := node.arm.robot):
            names = node.arm.joint_names[BASE]
            link = mounted_link(robot, names[2])
            pose = robot.relative_pose(node.arm.base, link, dict(zip(names, (x, y, yaw), strict=True)))
            transform = Transform(
                translation=vector_to_msg(pose[:3, 3]), rotation=quaternion_to_msg(pose[:3, :3])
            )
            self._broadcaster.sendTransform(
                TransformStamped(
                    header=message.header, child_frame_id=node.frame_id(link), transform=transform
                )
            )

    def _take(self, message: Twist | TwistStamped) -> None:
        twist = getattr(message, "twist", message)
        try:
            self._base.command((twist.linear.x, twist.linear.y, twist.angular.z))
        except InputError as error:
            self._node.get_logger().error(f"rejected: {error}", throttle_duration_sec=REMINDER_PERIOD)
