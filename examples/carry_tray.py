"""Lock the right hand to the left one, and swing both from side to side. tray.launch.py runs this."""

import math
import sys
from contextlib import suppress

import rclpy
from geometry_msgs.msg import TwistStamped
from rclpy.executors import ExternalShutdownException
from std_srvs.srv import SetBool

PERIOD = 0.02  # s between twists
SWING = 8.0  # s from one side to the other and back

rclpy.init()
node = rclpy.create_node("carry_tray")
twists = node.create_publisher(TwistStamped, "servo_node/left_hand/delta_twist_cmds", 1)
lock = node.create_client(SetBool, "servo_node/right_hand/lock_to/left_hand")


def send_twist():
    phase = math.tau * (node.get_clock().now() - start).nanoseconds * 1e-9 / SWING
    message = TwistStamped()
    message.twist.linear.y, message.twist.angular.z = 0.1 * math.cos(phase), 0.15 * math.cos(phase)
    message.twist.linear.z = 0.06 * math.sin(2 * phase)
    twists.publish(message)


with suppress(KeyboardInterrupt, ExternalShutdownException):
    lock.wait_for_service()
    answer = lock.call_async(SetBool.Request(data=True))
    rclpy.spin_until_future_complete(node, answer)
    node.get_logger().info(answer.result().message)
    if not answer.result().success:
        sys.exit(1)
    start = node.get_clock().now()
    node.create_timer(PERIOD, send_twist)
    rclpy.spin(node)
