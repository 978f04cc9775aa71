"""The arm's collision geometry and the scene around it."""

from __future__ import annotations

import math
import os
import threading
import warnings
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from velocity_kinematics.errors import InputError, UrdfError, listing, suggestion
from velocity_kinematics.model.arrays import Array, as_array, as_floats, frozen, norm
from velocity_kinematics.model.group import JointGroup
from velocity_kinematics.model.mobile_base import BASE
from velocity_kinematics.model.robot import Robot
from velocity_kinematics.model.se3 import inverse_pose, transform_points
from velocity_kinematics.model.srdf import Srdf
from velocity_kinematics.world.arm_geometry import ArmGeometry
from velocity_kinematics.world.body_filter import BodyFilter
from velocity_kinematics.world.convex import MAX_LENGTH, load_coal, with_boxes_joined
from velocity_kinematics.world.entry import entry_of
from velocity_kinematics.world.link_geometry import read_link_geometry
from velocity_kinematics.world.narrow_phase import tracker
from velocity_kinematics.world.pairs import Pair, link_pairs, sample_postures
from velocity_kinematics.world.scene import Scene, World
from velocity_kinematics.world.shapes import Points, Shape
from velocity_kinematics.world.solids import Linkage

# Changes come from several threads in a node. They are short, so one lock serves all models.
_CHANGING = threading.Lock()
_WIDEST_MARGIN = 1.0  # m, as for the servo's own.
_FASTEST = 100.0  # m/s. A faster obstacle is a mistake of units.
_TOUCHING = 1e-6  # m by which rounding may put a part into the table that it stands on.

PathLike = str | os.PathLike[str]


@dataclass(frozen=True, eq=False)
class Contact:
    """Two links or shapes that are near each other."""

    names: tuple[str, str]
    distance: float
    """In m; below zero where they overlap."""
    points: tuple[Array, Array]
    """The nearest point of each, in the base frame."""


class CollisionModel:
    """Every `<collision>` of an arm's URDF, and a scene that any thread may change while the arm moves.

    `package://` is looked up in `package_dirs`, then in the ament index, then in the folders above the URDF.
    Geometry that does not load is an error; with `partial`, it is a warning and the rest is checked.
    """

    def __init__(
        self,
        chain_or_tree: JointGroup,
        package_dirs: Iterable[PathLike] | PathLike = (),
        srdf: Srdf | PathLike | None = None,
        *,
        partial: bool = False,
    ) -> None:
        load_coal()
        if not isinstance(chain_or_tree, JointGroup) or chain_or_tree.robot is None:
            raise InputError("a CollisionModel needs a Chain or a Tree that was read from a URDF")
        self.group, self._robot = chain_or_tree, chain_or_tree.robot
        folders = [package_dirs] if isinstance(package_dirs, str | os.PathLike) else package_dirs
        semantics = srdf if srdf is None or isinstance(srdf, Srdf) else Srdf.from_file(srdf)
        pieces, faults = read_link_geometry(self._robot, [Path(folder).expanduser() for folder in folders])
        if faults and not partial:
            raise UrdfError(faults[0])
        self.unloaded = tuple(faults)
        """Why each `<collision>` that is left out did not load."""
        unplaced = dict(_unplaced_links(self._robot, self.group.base))
        placed = [link for link in self._robot.links if link not in unplaced]
        self._linkage = linkage = Linkage(self.group, placed)
        self._others = tuple(self._robot.joint(name).nearest_to_zero for name in linkage.others)
        links = {
            link: [linkage.solid(link, piece, link, pose) for piece, pose in with_boxes_joined(pieces[link])]
            for link in placed
            if link in pieces
        }
        postures = sample_postures(self.group.limits.lower, self.group.limits.upper, self._others)
        pairs, self._skipped = link_pairs(self._robot, linkage, links, semantics, postures)
        solids = tuple(solid for each in links.values() for solid in each)
        self._world = World(Scene(ArmGeometry(linkage, solids, tuple(pairs))))
        notes = [f"link {link!r} is not checked: {why}" for link, why in unplaced.items() if link in pieces]
        notes += [f"this is not checked: {fault}" for fault in faults]
        if bare := [link for link in placed if link not in pieces and self._should_have_geometry(link)]:
            notes.append(
                f"these moving links have no collision geometry and are not checked: {', '.join(bare)}"
            )
        if semantics and semantics.disabled and not any(pair <= set(placed) for pair in semantics.disabled):
            notes.append(f"{semantics.source} names no pair of links of {self._robot.source}")
        self.warnings = tuple(notes)
        """What is not checked although it should be. Each was also given to Python's `warnings`."""
        for note in notes:
            warnings.warn(note, stacklevel=2)

    def add(self, shape: Shape, velocity: ArrayLike | None = None) -> None:
        """Put a shape into the scene, in the base frame. It replaces any shape of the same name.

        With a `velocity` in m/s, it moves on from there on the servo's time, for half a second at most.
        Without one, the servo estimates the velocity of a shape that keeps being replaced.
        """
        given = None if velocity is None else frozen(as_array(velocity, (3,), "velocity"))
        if given is not None and (isinstance(shape, Points) or norm(given) > _FASTEST):
            raise InputError(f"a velocity must be at most {_FASTEST:g} m/s, and Points take none")
        self._put(shape, None, given)

    def attach(self, shape: Shape, link: str) -> None:
        """Fix a carried part or a tool to a link, in that link's frame. It replaces any of the same name."""
        self._put(shape, self._known(link, "link", self._linkage.bodies.mounts))

    def remove(self, name: str) -> None:
        """Take a shape out of the scene, or off its link."""
        with _CHANGING:
            self._known(name, "shape", {**self.snapshot.obstacles, **self._arm.carried})
            self._world = self._world.without(name)

    def allow(self, a: str, b: str) -> None:
        """Let two links or shapes touch. This outlasts the removal of a shape."""
        pair = self._known_pair(a, b)
        with _CHANGING:
            self._world = self._world.with_arm(allowed=self._arm.allowed | {pair})

    def forbid(self, a: str, b: str) -> None:
        """Undo `allow`."""
        with _CHANGING:
            self._world = self._world.with_arm(allowed=self._arm.allowed - {frozenset((a, b))})

    def set_margin(self, a: str, b: str, metres: float | None) -> None:
        """Give two links or shapes a margin in place of the servo's; `None` undoes that.

        At 0 they may touch, and not overlap. This outlasts the removal of a shape.
        """
        pair = self._known_pair(a, b)
        if a == b:
            raise InputError(f"a margin lies between two links or shapes, not between {a!r} and itself")
        given = (
            {} if metres is None else {pair: float(as_array(metres, (), f"the margin of {a!r} and {b!r}"))}
        )
        if not 0.0 <= given.get(pair, 0.0) <= _WIDEST_MARGIN:
            raise InputError(f"the margin of {a!r} and {b!r} must be 0 to {_WIDEST_MARGIN:g} m, not {metres}")
        with _CHANGING:
            others = {each: margin for each, margin in self._arm.margins.items() if each != pair}
            self._world = self._world.with_arm(margins={**others, **given})

    def set_padding(self, link: str, padding: float, scale: float = 1.0) -> None:
        """Against the scene, a link and what it carries count as `padding` m larger on every side.

        A `scale` above 1 adds that share of each shape's radius.
        """
        self._known(link, "link", self._robot.links)
        metres, factor = as_array((padding, scale), (2,), f"the padding and scale of {link!r}").tolist()
        if not (0.0 <= metres <= MAX_LENGTH and 0.0 < factor <= MAX_LENGTH):
            raise InputError(f"{link!r} cannot have a padding of {metres:g} m and a scale of {factor:g}")
        with _CHANGING:
            self._world = self._world.with_arm(padding={**self._arm.padding, link: (metres, factor)})

    def forget_joints(self) -> None:
        """Until `set_joints` places them, `other_joints` may be anywhere: the scene is kept clear of that."""
        with _CHANGING:
            self._others = tuple(self._robot.joint(name).nearest_to_zero for name in self.other_joints)
            self._world = self._world.with_arm(unknown_joints=frozenset(self.other_joints))

    def set_joints(self, positions: Mapping[str, float]) -> None:
        """Say where `other_joints` are. Driven, mimic and fixed joints are passed over."""
        with _CHANGING:
            others = dict(zip(self.other_joints, self._others, strict=True))
            for name, position in positions.items():
                if name in others:
                    others[name] = float(as_array(position, (), f"the position of {name!r}"))
                else:
                    self._known(name, "joint", self._robot.joint_names)
            self._others = tuple(others.values())
            self._world = self._world.with_arm(unknown_joints=self._arm.unknown_joints.difference(positions))

    def contacts(self, q: ArrayLike, within: float) -> list[Contact]:
        """The pairs that are nearer than `within` m, nearest first."""
        limit = as_floats(within, "within")
        if limit.shape or math.isnan(limit):
            raise InputError(f"within must be a distance in m, not {within!r}")
        return self._contacts(q, float(limit), lambda pair: float(limit))

    def violations(
        self, q: ArrayLike, margin: float, self_margin: float, share: float = 1.0
    ) -> list[Contact]:
        """The pairs that are nearer than a servo with these margins lets them come, nearest first.

        A pair counts within this `share` of its margin.
        """
        widest = max(margin, self_margin, self._arm.widest_margin)
        return self._contacts(q, widest, lambda pair: share * pair.margin(margin, self_margin) - _TOUCHING)

    def body_filter(self, q: ArrayLike, other_positions: ArrayLike | None = None) -> BodyFilter:
        """The arm at `q`, with what it carries, for taking it out of a camera's points."""
        positions, others = self.positions(q), len(self.other_joints)
        if other_positions is not None:
            positions[len(positions) - others :] = as_array(other_positions, (others,), "other_positions")
        arm, at = self._arm, self._linkage.place(positions)
        poses = {body: at.pose(body) for body in {solid.body for solid in arm.solids}}
        placed = np.array([poses[solid.body] @ solid.body_T_piece for solid in arm.solids])
        return BodyFilter(tuple(solid.piece.envelope for solid in arm.solids), placed, arm.reach)

    @property
    def other_joints(self) -> tuple[str, ...]:
        """The independent joints that the servo does not drive."""
        return self._linkage.others

    @property
    def other_positions(self) -> tuple[float, ...]:
        """Where `other_joints` are."""
        return self._others

    @property
    def placed_links(self) -> Collection[str]:
        """The links that the joints' positions place: not one beyond a planar or floating joint."""
        return self._linkage.bodies.mounts.keys()

    @property
    def names(self) -> tuple[str, ...]:
        """All links and shapes."""
        return (*self._robot.links, *self.snapshot.obstacles, *self._arm.carried)

    @property
    def scene(self) -> Mapping[str, Shape]:
        """The shapes that were added."""
        return {name: entry.shape for name, entry in self.snapshot.obstacles.items()}

    @property
    def attached(self) -> Mapping[str, tuple[Shape, str]]:
        """The shapes that were attached, each with its link."""
        return {name: (entry.shape, str(entry.link)) for name, entry in self._arm.carried.items()}

    @property
    def skipped(self) -> Mapping[tuple[str, str], str]:
        """The pairs that are not checked, each with the reason."""
        allowed = {(min(pair), max(pair)): "allowed" for pair in self._arm.allowed}
        return {
            **{pair: why for pair, why in allowed.items() if pair[::-1] not in self._skipped},
            **self._skipped,
        }

    @property
    def snapshot(self) -> Scene:
        """Everything that is checked now. It is another object after each change of a shape or a pair."""
        return self._world.scene

    @property
    def world(self) -> World:
        """The same, with the shapes that move kept apart."""
        return self._world

    def positions(self, q: ArrayLike) -> Array:
        """`q`, and then the positions of `other_joints`."""
        return np.concatenate((as_array(q, (len(self.group.joint_names),), "q"), self._others))

    def link_pose(self, link: str, q: ArrayLike) -> Array:
        """base_T_link."""
        mounts = self._linkage.bodies.mounts
        body, body_T_link = mounts[self._known(link, "link", mounts)]
        return self._linkage.place(self.positions(q)).pose(body) @ body_T_link

    def surfaces(self) -> dict[str, tuple[str, Array]]:
        """What is checked of each link and attached shape: the link, and (k, 3, 3) triangles in its frame."""
        arm = self._arm
        found: dict[str, tuple[str, Array]] = {}
        for solid in arm.solids:
            link = str(arm.carried[solid.name].link) if solid.name in arm.carried else solid.name
            pose = inverse_pose(self._linkage.bodies.mounts[link][1]) @ solid.body_T_piece
            triangles = transform_points(pose, solid.piece.triangles())
            found[solid.name] = link, np.concatenate([*found.get(solid.name, ())[1:], triangles])
        return found

    @property
    def _arm(self) -> ArmGeometry:
        return self._world.still.arm

    def _contacts(self, q: ArrayLike, widest: float, within: Callable[[Pair], float]) -> list[Contact]:
        at = self._linkage.place(self.positions(q))
        nearest: dict[tuple[str, str], Contact] = {}
        for bound, pair in self.snapshot.pairs_near(at, widest):
            limit = nearest[pair.names].distance if pair.names in nearest else within(pair)
            if bound < limit and (place := tracker(*pair.solids).nearest(at, limit)):
                nearest[pair.names] = Contact(pair.names, place.distance, (place.point, place.other_point))
        return sorted(nearest.values(), key=lambda contact: contact.distance)

    def _put(self, shape: Shape, link: str | None, velocity: Array | None = None) -> None:
        if not isinstance(shape, Shape):
            raise InputError(
                f"a shape is a Box, Plane, Ball, Cylinder, Capsule, Mesh, Points or Compound, not {shape!r}"
            )
        if not isinstance(shape.name, str) or not shape.name or shape.name in self._robot.links:
            raise InputError(f"a shape needs a name that no link has, not {shape.name!r}")
        entry = entry_of(self._linkage, shape, link, velocity)
        with _CHANGING:
            self._world = self._world.holding(entry)

    def _should_have_geometry(self, link: str) -> bool:
        """Whether a driven joint moves the link, and it is more than a frame such as `tool0`."""
        above = self._robot.above(link)
        jointed = above is not None and self._robot.joint(above[0]).kind != "fixed"
        if self.group.mobile_base and above and above[0] in self.group.joint_names[BASE]:
            return False
        moved = self._linkage.driven_between(0, self._linkage.bodies.mounts[link][0])
        return moved and (jointed or self._robot.links[link].find("visual") is not None)

    def _known_pair(self, a: str, b: str) -> frozenset[str]:
        return frozenset(self._known(name, "link or shape", self.names) for name in (a, b))

    @staticmethod
    def _known(name: str, kind: str, choices: Collection[str]) -> str:
        if not isinstance(name, str) or name not in choices:
            known = listing(choices) or "none"
            raise InputError(f"no {kind} {name!r}{suggestion(str(name), choices)} There are: {known}")
        return name


def _unplaced_links(robot: Robot, base: str) -> Iterator[tuple[str, str]]:
    """The links that hang on no joint from the base, or on one that cannot be read, each with the cause."""
    for link in robot.links:
        try:
            for joint in (joint for way in robot.route(base, link) for joint in way):
                robot.driver(joint)
        except UrdfError as error:
            yield link, str(error)
