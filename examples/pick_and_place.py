"""Carry a cube from one bin, over a wall, into another. Start pick.launch.py first."""

import rclpy

from velocity_kinematics import Box
from velocity_kinematics.client import Arm

PICK, PLACE = (0.5, 0.22, 0.02), (0.5, -0.22, 0.02)  # m: the cube's centre

rclpy.init()
arm = Arm(rclpy.create_node("pick_and_place"))
home = arm.pose()
arm.add(Box("cube", PICK, (0.04, 0.04, 0.04)))
arm.set_margin("cube", "table", 0.0)  # It may stand on the table.
arm.grip(0.04)
arm.move_to(PICK)  # The tool ends as it is turned now: pointing down. A 4×4 pose would turn it.
arm.grip(0.0)
arm.attach("cube")
arm.move_to(PLACE)
arm.grip(0.04)
arm.detach("cube")
arm.move_to(home)
