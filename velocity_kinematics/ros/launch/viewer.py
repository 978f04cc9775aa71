"""What robot_state_publisher and RViz need in order to show an arm."""

import os
import shlex
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from xml.etree import ElementTree

import rclpy
from ament_index_python import get_package_share_path
from rclpy.executors import ExternalShutdownException
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.task import Future
from std_msgs.msg import String

from velocity_kinematics.bundled import PACKAGE
from velocity_kinematics.errors import InputError
from velocity_kinematics.model.robot import Robot
from velocity_kinematics.model.urdf_xml import read_robot_element


def parse_xacro_args(words: str | Sequence[str]) -> dict[str, str]:
    """From `name:=value` words, as a list or as one line that is quoted as in a shell."""
    try:
        pairs = [word.partition(":=") for word in (shlex.split(words) if isinstance(words, str) else words)]
    except ValueError as error:
        raise InputError(f"cannot read xacro_args {words!r}: {error}") from None
    for name, separator, value in pairs:
        if not (name and separator):
            raise InputError(f"each of xacro_args must be name:=value, not {name + separator + value!r}")
    return {name: value for name, _, value in pairs}


def robot_description(urdf: Path, xacro_args: Mapping[str, str] | None = None) -> str:
    """The file as plain URDF text: decoded, and with xacro expanded."""
    return ElementTree.tostring(read_robot_element(urdf, xacro_args or {}), encoding="unicode")


def rviz_arguments(fixed_frame: str | None) -> list[str]:
    layout = ["-d", str(get_package_share_path(PACKAGE) / "rviz" / "arm.rviz")]
    return [*layout, "-f", fixed_frame] if fixed_frame else layout


def rviz_prefix(frame_prefix: str) -> str:
    """Put before RViz's command, it waits for the URDF on its topic, and makes the root the fixed frame."""
    return shlex.join([sys.executable, "-m", __name__, frame_prefix])


def _await_description() -> str:
    rclpy.init()  # With RViz's own arguments, and so in its namespace.
    try:
        node, description = rclpy.create_node("rviz_starter"), Future()
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        node.create_subscription(String, "robot_description", description.set_result, latched)
        while not description.done():
            rclpy.spin_once(node)
        return str(description.result().data)
    finally:
        rclpy.try_shutdown()


def _start_rviz(frame_prefix: str, rviz: str, *arguments: str) -> None:
    root = Robot.from_text(_await_description()).root
    os.execv(rviz, [rviz, "-f", frame_prefix + root, *arguments])


if __name__ == "__main__":
    with suppress(KeyboardInterrupt, ExternalShutdownException):
        _start_rviz(*sys.argv[1:])
