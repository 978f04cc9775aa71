"""`servo_node`: our own node or, given MoveIt Servo's parameters, the one that stands in for that."""

from velocity_kinematics.ros.moveit.node import make_servo_node
from velocity_kinematics.ros.spin import run_node


def main() -> int:
    return run_node(make_servo_node)
