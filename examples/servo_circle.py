"""Servo from your own node: the tool draws one level circle. Start demo.launch.py first."""

import math

import rclpy
from geometry_msgs.msg import TwistStamped
from rclpy.node import Node

from velocity_kinematics.msg import ServoStatus

RADIUS, SPEED = 0.03, 0.05  # m, m/s
PERIOD = 0.02  # s between twists, well inside the servo's command_timeout


class Circle(Node):
    def __init__(self):
        super().__init__("circle")
        self.angle, self.status, self.time = 0.0, ServoStatus(), self.get_clock().now()
        self.twists = self.create_publisher(TwistStamped, "servo_node/delta_twist_cmds", 1)
        self.create_subscription(ServoStatus, "servo_node/status", self.on_status, 1)
        self.create_timer(PERIOD, self.send_twist)

    def on_status(self, status):
        if status.code != self.status.code:
            self.get_logger().info(status.message)
        self.status = status

    def send_twist(self):
        before, self.time = self.time, self.get_clock().now()
        # The servo may do less than it is told, so go round only as fast as it does.
        self.angle += self.status.scale * SPEED / RADIUS * (self.time - before).nanoseconds * 1e-9
        message = TwistStamped()  # No frame_id: the base's axes. All zeros: stop.
        if self.angle < math.tau:
            message.twist.linear.x = SPEED * math.cos(self.angle)
            message.twist.linear.y = SPEED * math.sin(self.angle)
        self.twists.publish(message)


rclpy.init()
node = Circle()
while rclpy.ok() and (node.angle < math.tau or node.status.scale > 0.0):
    rclpy.spin_once(node)
