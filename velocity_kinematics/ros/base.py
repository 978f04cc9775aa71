"""A mobile base in ROS: the parameters `base.*`, and its odometry as the state of three joints."""

import math

import numpy as np
from geometry_msgs.msg import Twist, TwistStamped
from nav_msgs.msg import Odometry
from rclpy.node import Node
from sensor_msgs.msg import JointState

from velocity_kinematics.declare import declarations
from velocity_kinematics.errors import InputError, VelocityKinematicsError
from velocity_kinematics.model.arrays import Array
from velocity_kinematics.model.chain import Chain
from velocity_kinematics.model.mobile_base import BASE, KINDS, MobileBase, turned
from velocity_kinematics.model.tree import Tree
from velocity_kinematics.ros.conversions import floats_to_msg, pose_from_msg
from velocity_kinematics.ros.parameters import DeclaredParameter, Parameter, Parameters

# By the kind of base: where ros2_control's controller takes twists, and where it reports.
_TOPICS = {
    "differential": ("diff_drive_controller/cmd_vel", "diff_drive_controller/odom"),
    "omni": ("mecanum_drive_controller/reference", "mecanum_drive_controller/odometry"),
}
_LIMITS = {name: each for name, each in declarations(MobileBase).items() if name != "kind"}
BASE_PARAMETERS = (
    Parameter(
        "base.kind", "", "The base's wheels. Empty: none, or omni for a planar joint", choices=("", *KINDS)
    ),
    Parameter("base.cmd_vel_topic", "", "Where the base's twists go. Empty: as its kind's controller has it"),
    Parameter("base.cmd_vel_stamped", True, "Whether they are a `TwistStamped`, and not a `Twist`"),
    Parameter("base.odom_topic", "", "The base's `Odometry`. Empty: as its kind's controller has it"),
    Parameter("base.odom_frame", "odom", "The frame of the odometry, and so of poses and obstacles"),
    *(DeclaredParameter(f"base.{name}", each) for name, each in _LIMITS.items()),
)


class BaseParameters:
    def __init__(self, node: Node) -> None:
        self._values = Parameters(node, BASE_PARAMETERS)
        self.cmd_vel_type = TwistStamped if self._values["base.cmd_vel_stamped"] else Twist
        self.cmd_vel_topic = self.odom_topic = ""

    def under(self, arm: Chain | Tree) -> Chain | Tree:
        """The arm on the base that the parameters give, if any. This settles the topics."""
        values = self._values
        if not (kind := values["base.kind"] or (arm.mobile_base and arm.mobile_base.kind)):
            if given := [
                each.name for each in BASE_PARAMETERS if values[each.name] != each.declaration.default
            ]:
                raise InputError(f"parameter {given[0]} needs base.kind")
            return arm
        self.cmd_vel_topic = values["base.cmd_vel_topic"] or _TOPICS[kind][0]
        self.odom_topic = values["base.odom_topic"] or _TOPICS[kind][1]
        base = MobileBase(kind, **{name: values[f"base.{name}"] for name in _LIMITS})
        return arm.on_base(base, values["base.odom_frame"])


def joint_state_of(message: Odometry, arm: Chain | Tree, frame: str, child_link: str) -> JointState:
    """`frame` and `child_link` are what the URDF would call the message's two frames."""
    if frame not in ("", arm.base):
        raise InputError(f"it is in {frame!r}, not in {arm.base!r}; set base.odom_frame")
    names, robot = arm.joint_names[BASE], arm.robot
    if robot and child_link in robot:
        try:
            same = np.allclose(
                robot.relative_pose(robot.child(names[2]), child_link, {}), np.eye(4), atol=1e-3
            )
        except VelocityKinematicsError:
            same = False
        if not same:
            raise InputError(f"it is of {child_link!r}, which is not where the base turns; set base_link")
    pose, twist = pose_from_msg(message.pose.pose), message.twist.twist
    yaw = math.atan2(pose[1, 0], pose[0, 0])
    rates = turned(np.array([twist.linear.x, twist.linear.y, twist.angular.z]), yaw)
    place = floats_to_msg([pose[0, 3], pose[1, 3], yaw])
    return JointState(header=message.header, name=names, position=place, velocity=floats_to_msg(rates))


def fill_twist(message: Twist, twist: Array) -> None:
    """From (vx, vy, yaw rate)."""
    message.linear.x, message.linear.y, message.angular.z = twist.tolist()
