"""Send the tool along a recorded path, through the servo and so within its limits. See docs/jobs/force.md."""

import contextlib

import rclpy
from geometry_msgs.msg import PoseStamped
from rclpy.executors import ExternalShutdownException

from velocity_kinematics.msg import Jacobians


def forward(taught):
    target = PoseStamped(pose=taught.pose)
    target.header.frame_id = taught.header.frame_id
    targets.publish(target)


rclpy.init()
node = rclpy.create_node("replay_taught")
targets = node.create_publisher(PoseStamped, "servo_node/pose_target_cmds", 1)
node.create_subscription(Jacobians, "taught", forward, 1)
with contextlib.suppress(KeyboardInterrupt, ExternalShutdownException):
    rclpy.spin(node)
