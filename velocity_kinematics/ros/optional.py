"""The ROS packages that a node can do without: the wheels lack some, and a pip install lacks our messages."""

import importlib
from functools import cache
from types import ModuleType

from rclpy.node import Node

# Each module, and what is lost without it.
_FEATURES = {
    "tf2_ros": "only the links of the URDF can be used as frames",
    "control_msgs.action": "there is no ~/follow_joint_trajectory, ~/grip or gripper_action",
    "control_msgs.msg": "there is no ~/delta_joint_cmds or controller_state",
    "controller_manager_msgs.srv": "the controller manager is not asked why nothing moves",
    "interactive_markers": "there is no handle in RViz",
    "moveit_msgs.msg": "MoveIt's scene is not read, and MoveIt Servo's status and command types are off",
    "moveit_msgs.srv": "MoveIt's services are off",
    "velocity_kinematics.action": "actions of our own types are off (colcon builds them, pip does not)",
    "velocity_kinematics.msg": "topics of our own types are off (colcon builds them, pip does not)",
    "velocity_kinematics.srv": "there is no ~/get_jacobians or ~/change_scene (only colcon builds them)",
}


@cache
def import_optional(node: Node, module: str) -> ModuleType | None:
    """The module, or None after telling the node's log, once, what it does without."""
    consequence = _FEATURES[module]
    try:
        return importlib.import_module(module)
    except ImportError as error:
        node.get_logger().warning(f"{module} is not available, so {consequence}: {error}")
        return None
