"""A URDF for simulated hardware under ros2_control: its own mock, or MuJoCo."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, fromstring, tostring


def with_mock_hardware(urdf: str, positions: Mapping[str, float], dynamics: bool = True) -> str:
    """The robot with hardware that does what it is told, and whose joints start at these positions.

    With `dynamics` a velocity moves its joint. Without, the hardware also takes efforts, which move nothing.
    """
    robot, system = _system(urdf, "mock_components/GenericSystem", calculate_dynamics=str(dynamics).lower())
    for name, position in positions.items():
        joint = SubElement(system, "joint", name=name)
        start = {"position": position, "velocity": 0.0} | ({} if dynamics else {"effort": 0.0})
        for interface, value in start.items():
            SubElement(joint, "command_interface", name=interface)
            state = SubElement(joint, "state_interface", name=interface)
            SubElement(state, "param", name="initial_value").text = str(value)
    return tostring(robot, encoding="unicode")


def with_mujoco_hardware(urdf: str, joints: Iterable[str], model: Path) -> str:
    """The robot for mujoco_ros2_control, without a window. `model` holds the text of `PhysicsArm.mjcf`."""
    plugin = "mujoco_ros2_control/MujocoSystemInterface"
    robot, system = _system(urdf, plugin, mujoco_model=str(model), headless="true", initial_keyframe="start")
    for name in joints:
        joint = SubElement(system, "joint", name=name)
        SubElement(joint, "command_interface", name="position")
        for interface in ("position", "velocity"):
            SubElement(joint, "state_interface", name=interface)
    return tostring(robot, encoding="unicode")


def _system(urdf: str, plugin: str, **parameters: str) -> tuple[Element, Element]:
    """The robot, and a <ros2_control> element without joints that has replaced its own."""
    robot = fromstring(urdf)
    for own in robot.findall("ros2_control"):
        robot.remove(own)
    system = SubElement(robot, "ros2_control", name="mock_arm", type="system")
    hardware = SubElement(system, "hardware")
    SubElement(hardware, "plugin").text = plugin
    for name, value in parameters.items():
        SubElement(hardware, "param", name=name).text = value
    return robot, system
