"""A URDF for ros2_control's own mock hardware."""

from collections.abc import Mapping
from xml.etree import ElementTree


def with_mock_hardware(urdf: str, positions: Mapping[str, float], dynamics: bool = True) -> str:
    """The robot with hardware that does what it is told, and whose joints start at these positions.

    With `dynamics` a velocity moves its joint. Without, the hardware also takes efforts, which move nothing.
    """
    robot, add = ElementTree.fromstring(urdf), ElementTree.SubElement
    for own in robot.findall("ros2_control"):
        robot.remove(own)
    system = add(robot, "ros2_control", name="mock_arm", type="system")
    hardware = add(system, "hardware")
    add(hardware, "plugin").text = "mock_components/GenericSystem"
    add(hardware, "param", name="calculate_dynamics").text = str(dynamics).lower()
    for name, position in positions.items():
        joint = add(system, "joint", name=name)
        start = {"position": position, "velocity": 0.0} | ({} if dynamics else {"effort": 0.0})
        for interface, value in start.items():
            add(joint, "command_interface", name=interface)
            state = add(joint, "state_interface", name=interface)
            add(state, "param", name="initial_value").text = str(value)
    return ElementTree.tostring(robot, encoding="unicode")
