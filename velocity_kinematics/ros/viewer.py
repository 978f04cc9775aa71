"""What robot_state_publisher and RViz need in order to show an arm."""

from pathlib import Path
from xml.etree import ElementTree

from ament_index_python import get_package_share_path

from velocity_kinematics.bundled import PACKAGE
from velocity_kinematics.model.urdf_xml import read_robot_element


def robot_description(urdf: Path) -> str:
    """The file as plain URDF text: decoded, and with xacro expanded."""
    return ElementTree.tostring(read_robot_element(urdf, {}), encoding="unicode")


def rviz_arguments(fixed_frame: str) -> list[str]:
    return ["-d", str(get_package_share_path(PACKAGE) / "rviz" / "arm.rviz"), "-f", fixed_frame]
