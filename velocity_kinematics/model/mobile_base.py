"""A base on wheels. It enters the robot as three joints: x, y and yaw in the odometry frame."""

import math
from dataclasses import dataclass, fields
from xml.etree.ElementTree import Element, SubElement

import numpy as np

from velocity_kinematics.declare import Settings, setting
from velocity_kinematics.errors import UrdfError
from velocity_kinematics.model.arrays import Array
from velocity_kinematics.model.limits import JointLimits
from velocity_kinematics.model.robot import Robot
from velocity_kinematics.model.se3 import inverse_pose
from velocity_kinematics.model.urdf_values import origin_element, read_numbers

KINDS = ("differential", "omni")
BASE, JOINTS_ON_BASE = slice(0, 3), slice(3, None)
"""The two parts of a posture. `BASE.stop` is the number of the base's joints."""
_AXES = (("x", "prismatic", "1 0 0"), ("y", "prismatic", "0 1 0"), ("yaw", "continuous", "0 0 1"))
_MOUNT = ("mount", "fixed", "1 0 0")
_RANGE = (1e-3, 100.0)


@dataclass(frozen=True)
class MobileBase(Settings):
    """The arm's base link is the point that it turns about, with x forward."""

    kind: str = setting("differential", "name", "A differential base cannot move sideways", choices=KINDS)
    max_speed: float = setting(0.5, "number", "Limit on the base's speed", "m/s", _RANGE)
    max_turn_rate: float = setting(1.0, "number", "Limit on the base's turning", "rad/s", _RANGE)
    max_acceleration: float = setting(1.0, "number", "Limit on the change of its speed", "m/s²", _RANGE)
    max_turn_acceleration: float = setting(2.0, "number", "The same for its turning", "rad/s²", _RANGE)

    @property
    def moves(self) -> Array:
        """1 for each of forward, sideways and turning that it can do, and else 0."""
        return np.array([1.0, self.kind == "omni", 1.0])

    def under(self, limits: JointLimits) -> JointLimits:
        """The limits of x, y and yaw, and then those given."""
        endless = [math.inf] * 3
        own = JointLimits(
            np.negative(endless),
            endless,
            (self.max_speed, self.max_speed, self.max_turn_rate),
            (self.max_acceleration, self.max_acceleration, self.max_turn_acceleration),
        )
        return JointLimits(*(np.append(getattr(own, f.name), getattr(limits, f.name)) for f in fields(own)))


def turned(rows: Array, yaw: float) -> Array:
    """A copy with its first two rows, x and y, turned: from the base's own axes into the odometry frame's."""
    cos, sin, result = math.cos(yaw), math.sin(yaw), rows.copy()
    result[0], result[1] = cos * rows[0] - sin * rows[1], sin * rows[0] + cos * rows[1]
    return result


def along_arc(motion: Array) -> Array:
    """Where a straight motion of all joints really ends, since the base's velocity turns with the base."""
    return turned(motion, 0.5 * motion.item(2))


def base_name(robot: Robot | None) -> str:
    """What the base's joints begin with: "base", unless the robot has a joint of such a name."""
    names = {f"base_{axis}" for axis, _, _ in (*_AXES, _MOUNT)}
    return "mobile_base" if robot and names.intersection(robot.joint_names) else "base"


def base_joint_names(name: str) -> tuple[str, ...]:
    return tuple(f"{name}_{axis}" for axis, _, _ in _AXES)


def mounted_link(robot: Robot, yaw_joint: str) -> str:
    """The topmost of the URDF's own links, which the base's three joints carry."""
    return robot.child(yaw_joint.removesuffix("yaw") + _MOUNT[0])


def put_on_wheels(robot: Robot, link: str, frame: str) -> Robot:
    """The robot with `link`, and all that is fixed to it, carried by the joints x, y and yaw from `frame`."""
    top = link
    while (above := robot.above(top)) and above[1] != frame and robot.kind(above[0]) == "fixed":
        top = above[1]
    link_T_top = inverse_pose(robot.relative_pose(top, link, {}))
    return _with_joints(robot, base_name(robot), frame, None, top, origin_element(link_T_top))


def with_planar_joint_split(robot: Robot, joint: str) -> Robot:
    """The robot with x, y and yaw in place of a planar joint."""
    element, child = robot.joint_element(joint), robot.child(joint)
    x, y, z = read_numbers(element.find("axis"), "xyz", (0.0, 0.0, 1.0))
    if x or y or not z:
        raise UrdfError(
            f"joint {joint!r} in {robot.source}: a base drives on the floor, so its axis must be z"
        )
    above = robot.above(child)
    assert above
    return _with_joints(robot, joint, above[1], element.find("origin"), child, None)


def _with_joints(
    robot: Robot, name: str, parent: str, before: Element | None, child: str, after: Element | None
) -> Robot:
    """`child` hangs on `parent` through the three joints, which lie between two origins."""
    old = robot.joint_element(above[0]) if (above := robot.above(child)) else None
    element = Element("robot", robot.element.attrib)
    element.extend(each for each in robot.element if each is not old)
    links = [parent, *(f"{joint}_link" for joint in base_joint_names(name)), child]
    element.extend(Element("link", name=link) for link in links if link not in robot.links)
    for index, (axis, kind, direction) in enumerate((*_AXES, _MOUNT)):
        joint = SubElement(element, "joint", name=f"{name}_{axis}", type=kind)
        SubElement(joint, "parent", link=links[index])
        SubElement(joint, "child", link=links[index + 1])
        SubElement(joint, "axis", xyz=direction)
        if (origin := (before, None, None, after)[index]) is not None:
            joint.append(origin)
    return Robot(element, robot.source, robot.folder)
