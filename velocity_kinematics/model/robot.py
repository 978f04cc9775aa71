"""The tree of links in a URDF."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np

from velocity_kinematics.errors import InputError, UrdfError, listing, suggestion
from velocity_kinematics.model.arrays import Array
from velocity_kinematics.model.se3 import exp_twist, inverse_pose
from velocity_kinematics.model.urdf_joint import Joint, read_joint
from velocity_kinematics.model.urdf_xml import parse_robot_element, read_robot_element, xacro_advice

MAX_JOINTS = 1000


class Robot:
    """Links and joints by name.

    A joint's numbers are read when it is first used, so a fault in a gripper or a wheel does not stop
    the arm from loading.
    """

    def __init__(self, element: Element, source: str, folder: Path | None = None) -> None:
        self.element, self.source = element, source
        self.folder = folder
        """Where the URDF's file lies, for the paths in it; `None` for a text."""
        self.name = element.get("name", "")
        self._xacro_advice = xacro_advice(element)
        self._elements: dict[str, tuple[Element, str]] = {}
        self._joints: dict[str, Joint] = {}
        self._above: dict[str, tuple[str, str]] = {}  # link: its joint, its parent
        self.links: Mapping[str, Element] = {link.get("name", ""): link for link in element.findall("link")}
        """Each declared link's `<link>` element."""
        self._children: dict[str, list[str]] = {link: [] for link in self.links}
        declared = set(self._children)
        for joint in element.findall("joint"):
            self._connect(joint, declared)
        if not self._above:
            raise self.incomplete(f"{source} has no joints")
        self._roots = [link for link, below in self._children.items() if below and link not in self._above]
        # A `world` that is never declared is common. Beside another root, it is a misspelt link.
        for root in self._roots:
            if root not in declared and len(self._roots) > 1:
                raise self.incomplete(
                    f"{source} uses the undeclared link {root!r}{suggestion(root, declared)}"
                )
        reached = {link for root in self._roots for link in self._subtree(root)}
        if looped := [link for link in self._above if link not in reached]:
            raise UrdfError(f"{source} has a loop of joints, at or above the links {listing(looped)}")

    @classmethod
    def from_file(cls, path: str | os.PathLike[str], xacro_args: Mapping[str, str] | None = None) -> Robot:
        file = Path(path)
        return cls(read_robot_element(file, xacro_args or {}), file.name, file.absolute().parent)

    @classmethod
    def from_text(cls, text: str | bytes) -> Robot:
        return cls(parse_robot_element(text, "the URDF"), "the URDF")

    def __contains__(self, link: str) -> bool:
        return link in self._children

    def joint(self, name: str) -> Joint:
        """The joint of this name, which must exist."""
        if name not in self._joints:
            try:
                self._joints[name] = read_joint(*self._elements[name])
            except UrdfError as error:
                raise UrdfError(f"joint {name!r} in {self.source}: {error}") from None
        return self._joints[name]

    def joint_element(self, joint: str) -> Element:
        return self._elements[joint][0]

    def kind(self, joint: str) -> str:
        """A joint's type, also if it is one that `joint` refuses."""
        return self.joint_element(joint).get("type", "")

    def has_one_position(self, joint: str) -> bool:
        """False for a planar or a floating joint, which no chain can hold."""
        return self.kind(joint) not in ("planar", "floating")

    def child(self, joint: str) -> str:
        """The link that hangs on a joint, whatever its type."""
        return self._elements[joint][1]

    def above(self, link: str) -> tuple[str, str] | None:
        """The joint that a link hangs on, and that joint's parent link; `None` for a root."""
        return self._above.get(link)

    @property
    def root(self) -> str:
        """The link at the top; the first of them, where the URDF has several trees."""
        return self._roots[0]

    @property
    def joint_names(self) -> tuple[str, ...]:
        """Every joint, on the chain or off it."""
        return tuple(self._elements)

    def driver(self, joint: Joint) -> tuple[Joint, float, float]:
        """The independent joint behind this one: position = multiplier · driver + offset."""
        multiplier, offset, seen = 1.0, 0.0, {joint.name}
        while joint.mimic is not None:
            leader, factor, shift = joint.mimic
            where = f"joint {joint.name!r} in {self.source} mimics {leader!r}"
            if leader not in self._elements:
                raise UrdfError(f"{where}, which does not exist{suggestion(leader, self._elements)}")
            if leader in seen:
                raise UrdfError(f"{where}, and so itself: a loop of mimics")
            if len(seen) > MAX_JOINTS:
                raise UrdfError(f"{where}, in a row of more than {MAX_JOINTS:,} mimics")
            seen.add(leader)
            multiplier, offset = multiplier * factor, offset + multiplier * shift
            joint = self.joint(leader)
            if joint.kind == "fixed":
                raise UrdfError(f"{where}, which is fixed")
        return joint, multiplier, offset

    def ends(self, base: str | None, tip: str | None) -> tuple[str, str]:
        """The base and the tip, with the defaults filled in."""
        if base is None:
            if len(self._roots) > 1:
                raise self.incomplete(
                    f"{self.source} has several roots; give the base: {listing(self._roots)}"
                )
            base = self._roots[0]
        self._require(base)
        if tip is None and "tool0" in self:
            tip = "tool0"
        if tip is None:
            leaves = self._leaves(base) if self._children[base] else self._leaves(*self._roots)
            leaves = [leaf for leaf in leaves if leaf != base] or leaves
            if len(leaves) > 1:
                raise self.incomplete(
                    f"{self.source} has no 'tool0'; give the tip. Leaves: {listing(leaves)}"
                )
            tip = leaves[0]
        self._require(tip)
        return base, tip

    def route(self, start: str, end: str) -> tuple[list[Joint], list[Joint]]:
        """The joints from the links' common ancestor down to `start`, and down to `end`."""
        up, down = self.names_on_route(start, end)
        return [self.joint(name) for name in up], [self.joint(name) for name in down]

    def names_on_route(self, start: str, end: str) -> tuple[list[str], list[str]]:
        """The same by name, so that they are not read."""
        (start_root, up), (end_root, down) = self._from_root(start), self._from_root(end)
        if start_root != end_root:
            raise self.incomplete(f"no joints connect {start!r} and {end!r} in {self.source}")
        shared = sum(a == b for a, b in zip(up, down, strict=False))
        up, down = up[shared:], down[shared:]
        moving = sum(self.kind(name) != "fixed" for name in up + down)
        # Fixed joints cost only loading time, so a long chain may have one beside each moving joint.
        if moving > MAX_JOINTS or len(up + down) > 3 * MAX_JOINTS:
            raise UrdfError(
                f"{len(up + down):,} joints lie between {start!r} and {end!r} in {self.source}; "
                f"the limit is {MAX_JOINTS:,}"
            )
        return up, down

    def walk(
        self, start: str, end: str, position_of: Callable[[Joint], float]
    ) -> tuple[list[tuple[Joint, float, Array]], Array]:
        """Each moving joint on the way, with a sign and start_T_joint; and start_T_end.

        `position_of` is asked for the independent joints. The way may lead up to another branch. There the
        sign is −1: seen from below, a joint moves its parent the opposite way.
        """
        up, down = self.route(start, end)
        moving, pose = [], np.eye(4)
        for joint, sign in [*((joint, -1.0) for joint in reversed(up)), *((joint, 1.0) for joint in down)]:
            if sign > 0.0:
                pose = pose @ joint.parent_T_joint
            if joint.kind != "fixed":
                moving.append((joint, sign, pose))
                driver, multiplier, offset = self.driver(joint)
                if position := multiplier * position_of(driver) + offset:
                    pose = pose @ exp_twist(joint.screw * (sign * position))
            if sign < 0.0:
                pose = pose @ inverse_pose(joint.parent_T_joint)
        return moving, pose

    def relative_pose(self, start: str, end: str, positions: Mapping[str, float]) -> Array:
        """start_T_end, given the positions of the independent joints between the two links."""

        def position_of(joint: Joint) -> float:
            if joint.name not in positions:
                raise InputError(f"link {end!r} needs the position of joint {joint.name!r}")
            return positions[joint.name]

        return self.walk(start, end, position_of)[1]

    def incomplete(self, cause: str) -> UrdfError:
        """The error for links or joints that are missing, as they are where macros were never expanded."""
        if not self._xacro_advice:
            return UrdfError(cause)
        return UrdfError(f"{cause}{'' if cause.endswith(('.', '?')) else '.'} {self._xacro_advice}")

    def _connect(self, joint: Element, declared: set[str]) -> None:
        name = joint.get("name", "")
        where = f"joint {name!r} in {self.source}"
        parent, child = (_link_of(joint, end) for end in ("parent", "child"))
        if not (name and parent and child):
            raise UrdfError(f"{where} needs a name, a parent link and a child link")
        if name in self._elements:
            raise UrdfError(f"{where} is defined twice")
        if child not in declared:
            raise self.incomplete(
                f"{where} has the undeclared child link {child!r}{suggestion(child, declared)}"
            )
        if child in self._above:
            raise UrdfError(f"{where} closes a loop: {child!r} already hangs on {self._above[child][0]!r}")
        self._elements[name] = joint, child
        self._above[child] = name, parent
        self._children.setdefault(parent, []).append(child)

    def _require(self, link: str) -> None:
        if link not in self:
            raise self.incomplete(
                f"no link {link!r} in {self.source}{suggestion(link, self._children)} "
                f"Root: {listing(self._roots)}. Leaves: {listing(self._leaves(*self._roots))}"
            )

    def _from_root(self, link: str) -> tuple[str, list[str]]:
        self._require(link)
        names = []
        while link in self._above:
            name, link = self._above[link]
            names.append(name)
        return link, names[::-1]

    def _subtree(self, top: str) -> Iterator[str]:
        pending = [top]
        while pending:
            link = pending.pop()
            pending += self._children[link]
            yield link

    def _leaves(self, *tops: str) -> list[str]:
        return sorted(link for top in tops for link in self._subtree(top) if not self._children[link])


def _link_of(joint: Element, end: str) -> str:
    element = joint.find(end)
    return "" if element is None else element.get("link", "")
