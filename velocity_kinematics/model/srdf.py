"""MoveIt's semantic description of a robot: the pairs that need no check, groups, and named states."""

from __future__ import annotations

import math
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from xml.etree.ElementTree import Element

from velocity_kinematics.errors import UrdfError, listing, suggestion
from velocity_kinematics.model.robot import Robot
from velocity_kinematics.model.urdf_xml import parse_robot_element, read_robot_element


@dataclass(frozen=True)
class Group:
    """A planning group, as the ends of a `Chain` or a `Tree`."""

    base: str
    tips: tuple[str, ...]
    joints: tuple[str, ...]
    """Its independent moving joints that are not passive, in the order of the file."""


class Srdf:
    """An SRDF. Make one with `from_file` or `from_text`."""

    def __init__(self, element: Element, source: str) -> None:
        self.source = source
        if element.find("link") is not None:
            raise UrdfError(f"{source} is a URDF, where an SRDF is needed")
        self._groups = {self._need(group, "name"): group for group in element.findall("group")}
        self.disabled: Mapping[frozenset[str], str] = {
            self._pair(entry): entry.get("reason", "") for entry in element.findall("disable_collisions")
        }
        """The pairs of links that need no check, each with the file's reason."""
        self._enabled = {self._pair(entry) for entry in element.findall("enable_collisions")}
        self._unchecked = {self._need(each, "link") for each in element.findall("disable_default_collisions")}
        self.virtual_joints = tuple(self._need(joint, "name") for joint in element.findall("virtual_joint"))
        self.world_frame = next(
            (joint.get("parent_frame", "") for joint in element.iter("virtual_joint")), ""
        )
        """The frame that a virtual joint hangs the robot on; "" if there is none."""
        self.passive_joints = frozenset(self._need(joint, "name") for joint in element.iter("passive_joint"))
        """The joints that have no motor."""
        self.states: Mapping[tuple[str, str], Mapping[str, float | tuple[float, ...]]] = {
            (self._need(state, "group"), self._need(state, "name")): dict(self._positions(state))
            for state in element.findall("group_state")
        }
        """The joint positions of each (group, state's name). A planar or floating joint has several."""

    @classmethod
    def from_file(cls, path: str | os.PathLike[str]) -> Srdf:
        """Read an SRDF, or expand a `.xacro` file."""
        file = Path(path).expanduser()
        return cls(read_robot_element(file, {}), file.name)

    @classmethod
    def from_text(cls, text: str | bytes) -> Srdf:
        return cls(parse_robot_element(text, "the SRDF"), "the SRDF")

    def reason_to_skip(self, first: str, second: str) -> str | None:
        """Why the file disables a pair of links, which may be ""; `None` if it does not."""
        pair = frozenset((first, second))
        if pair in self.disabled:
            return self.disabled[pair]
        return "disabled by default" if pair & self._unchecked and pair not in self._enabled else None

    def group(self, name: str, robot: Robot) -> Group:
        """The group's base, tips and joints, whether it is given by chains, joints, links or subgroups.

        It starts below the passive, planar and floating joints that carry all of it, and ends before
        passive joints that carry nothing else of it.
        """
        links = list(dict.fromkeys(self._links(name, robot, ())))
        joints = {link: found[0] for link in links if (found := robot.above(link))}
        undriven = {
            link
            for link, joint in joints.items()
            if joint in self.passive_joints or not robot.has_one_position(joint)
        }
        moving = [robot.joint(joints[link]) for link in joints if link not in undriven]
        moving = [joint for joint in moving if joint.kind != "fixed"]
        if not moving:
            raise UrdfError(f"the group {name!r} in {self.source} has no moving joint")
        carriers = [set(_line_to(joint.child, robot)) for joint in moving]
        before = {link for each in undriven & set.intersection(*carriers) for link in _line_to(each, robot)}
        beyond = undriven.difference(*carriers)
        lines = [_line_to(link, robot) for link in joints if link not in before]
        lines = [line for line in lines if beyond.isdisjoint(line)]
        base = [step[0] for step in zip(*(line[:-1] for line in lines), strict=False) if len(set(step)) == 1]
        if not base:
            raise UrdfError(f"the links of the group {name!r} in {self.source} are not connected")
        inner = {link for line in lines for link in line[:-1]}
        driven = {joint.child for joint in moving}
        tips = tuple(line[-1] for line in lines if line[-1] not in inner and driven.intersection(line))
        return Group(base[-1], tips, tuple(joint.name for joint in moving if joint.mimic is None))

    def _links(self, name: str, robot: Robot, within: tuple[str, ...]) -> Iterator[str]:
        """A group's links. As in MoveIt, a joint brings its child link, and a link the joint above it."""
        if name not in self._groups:
            raise UrdfError(
                f"no group {name!r} in {self.source}{suggestion(name, self._groups)} "
                f"Groups: {listing(self._groups)}"
            )
        where = f"the group {name!r} in {self.source}"
        if name in within:
            raise UrdfError(f"{where} contains itself")
        for member in self._groups[name]:
            if member.tag == "group":
                yield from self._links(self._need(member, "name"), robot, (*within, name))
            elif member.tag == "chain":
                base, tip = robot.ends(self._need(member, "base_link"), self._need(member, "tip_link"))
                yield from (joint.child for way in robot.route(base, tip) for joint in way)
            elif member.tag in ("joint", "link"):
                wanted = self._need(member, "name")
                known = robot.joint_names if member.tag == "joint" else tuple(robot.links)
                if wanted in known:
                    yield robot.child(wanted) if member.tag == "joint" else wanted
                elif wanted not in self.virtual_joints:
                    raise UrdfError(
                        f"{where} has the {member.tag} {wanted!r}, "
                        f"which is not in {robot.source}{suggestion(wanted, known)}"
                    )

    def _positions(self, state: Element) -> Iterator[tuple[str, float | tuple[float, ...]]]:
        for joint in state.findall("joint"):
            name, text = self._need(joint, "name"), self._need(joint, "value")
            if name in self.virtual_joints:
                continue
            try:
                values = tuple(map(float, text.split()))
            except ValueError:
                values = (math.nan,)
            if not all(map(math.isfinite, values)):
                where = f"the state {state.get('name')!r} in {self.source}"
                raise UrdfError(f"{where} puts joint {name!r} at {text[:80]!r}, which is not a number")
            yield name, values if len(values) > 1 else values[0]

    def _pair(self, entry: Element) -> frozenset[str]:
        return frozenset((self._need(entry, "link1"), self._need(entry, "link2")))

    def _need(self, element: Element, attribute: str) -> str:
        if not (value := element.get(attribute, "").strip()):
            raise UrdfError(f"a <{element.tag}> in {self.source} has no {attribute}")
        return value


def _line_to(link: str, robot: Robot) -> list[str]:
    """The links from the root down to this one."""
    line = [link]
    while above := robot.above(line[-1]):
        line.append(above[1])
    return line[::-1]
