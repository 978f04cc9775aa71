"""What a `CollisionModel` holds at one moment. A change makes a new one, so a reader needs no lock."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from velocity_kinematics.errors import InputError
from velocity_kinematics.model.arrays import Array
from velocity_kinematics.model.se3 import transform_points
from velocity_kinematics.world.cloud import Cloud
from velocity_kinematics.world.padding import padded
from velocity_kinematics.world.pairs import Pair, own_pair
from velocity_kinematics.world.shapes import Points, Shape
from velocity_kinematics.world.solids import CloudSolid, Linkage, Obstacle, Placement, Solid

# Each shape of a `Compound` counts. Attached ones are paired with every link, and so cost more.
MAX_SHAPES = 10_000
MAX_ATTACHED_SHAPES = 200
# m above the floor up to which a shape, or a camera's point, is the floor on which a mobile base stands.
_FLOOR, _FLOOR_IN_A_CLOUD = 0.01, 0.04
_EDGES = np.array([0.0, 1.0, 1.0, 1.0])


@dataclass(frozen=True, eq=False)
class Entry:
    """A shape of the scene, or one that a link carries."""

    shape: Shape
    link: str | None
    solids: tuple[Obstacle, ...]
    boxes: Array
    """For each solid, the lowest and the highest corner of a box around it: (k, 6)."""
    velocity: Array | None = None
    """In m/s, if one was given."""

    @cached_property
    def centre(self) -> Array:
        """Of its solids. A cloud has none."""
        centres = [solid.centre[:3] for solid in self.solids if isinstance(solid, Solid)]
        return (
            centres[0] if len(centres) == 1 else np.asarray(sum(centres, np.zeros(3)) / (len(centres) or 1))
        )


class Boxes:
    """Axis-aligned boxes around solids of the arm."""

    def __init__(self, solids: Sequence[Solid]) -> None:
        self._bodies = np.array([solid.body for solid in solids], np.intp)
        self._boxes = np.array([solid.box for solid in solids]).reshape(-1, 4, 4)
        self._roundings = np.array([solid.piece.rounding for solid in solids])[:, None]

    def at(self, frames: Array) -> Array:
        """The lowest and the highest corner of each, as columns: (..., 6, k) for (..., bodies, 4, 3)."""
        placed = self._boxes @ frames.take(self._bodies, axis=-3)
        centres, halves = placed[..., 0, :], _EDGES @ np.abs(placed) + self._roundings
        return np.concatenate((centres - halves, centres + halves), axis=-1).swapaxes(-1, -2)


@dataclass(frozen=True, eq=False)
class ArmGeometry:
    """The links, what they carry, and what may touch."""

    linkage: Linkage
    links: tuple[Solid, ...]
    link_pairs: tuple[Pair, ...]
    carried: Mapping[str, Entry] = field(default_factory=dict)
    allowed: frozenset[frozenset[str]] = frozenset()
    margins: Mapping[frozenset[str], float] = field(default_factory=dict)
    """In m, for the pairs that have their own."""
    padding: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    """By link: its padding in m, and its scale."""
    unknown_joints: frozenset[str] = frozenset()
    """Those that may be anywhere within their limits."""

    @cached_property
    def solids(self) -> list[Solid]:
        held = (solid for entry in self.carried.values() for solid in entry.solids)
        return [*self.links, *(solid for solid in held if isinstance(solid, Solid))]

    @cached_property
    def moving(self) -> list[Solid]:
        """The solids that are checked against the scene, with their padding."""
        return [self._padded(each) for each in self.solids if self.linkage.driven_between(0, each.body)]

    @cached_property
    def base(self) -> list[Solid]:
        """Those of `moving` that are the body of a mobile base."""
        return [solid for solid in self.moving if self.linkage.rides_level(solid.body)]

    @cached_property
    def base_box(self) -> Array:
        """The lowest and the highest corner of that body, without padding, while all joints are at zero."""
        solids = [solid for solid in self.solids if solid.body and self.linkage.rides_level(solid.body)]
        boxes = Boxes(solids).at(self.linkage.place(np.zeros(len(self.linkage.joints))).frames)
        return np.array([boxes[:3].min(axis=1), boxes[3:].max(axis=1)])

    def above_the_floor(self, obstacle: Obstacle, top: float) -> Obstacle | None:
        """The part of an obstacle, which reaches up to `top`, that a mobile base can drive into."""
        floor = min(self.base_box.item(0, 2), 0.0)
        if isinstance(obstacle, CloudSolid):
            return obstacle.above(floor + _FLOOR_IN_A_CLOUD)
        return obstacle if top > floor + _FLOOR else None

    @cached_property
    def pairs(self) -> list[Pair]:
        """The arm against itself."""
        pairs = list(self.link_pairs)
        for count, held in enumerate(self.solids[len(self.links) :], len(self.links)):
            others = (
                each for each in self.solids[:count] if self.linkage.driven_between(each.body, held.body)
            )
            pairs += [own_pair(self.linkage, other, held) for other in others]
        return [self.with_margin(pair) for pair in pairs if frozenset(pair.names) not in self.allowed]

    @cached_property
    def widest_margin(self) -> float:
        """Of `margins`, in m."""
        return max(self.margins.values(), default=0.0)

    def with_margin(self, pair: Pair) -> Pair:
        margin = self.margins.get(frozenset(pair.names))
        return pair if margin is None else pair._replace(given_margin=margin)

    @cached_property
    def levers(self) -> Array:
        """For each of `moving` and each joint, the most that it moves per rad or per m."""
        levers = np.array([solid.levers for solid in self.moving])
        return self.linkage.joint_levers(levers.reshape(-1, len(self.linkage.bodies.axes)))

    @cached_property
    def longest_levers(self) -> Array:
        return np.asarray(self.levers.max(axis=0, initial=0.0))

    @cached_property
    def reach(self) -> float:
        """No solid gets further from the base's origin, in m."""
        return max(map(self.linkage.reach, self.solids), default=0.0)

    def bounds(self, at: Placement) -> Array:
        """For each of `pairs`, a lower bound on its distance."""
        boxes, (first, second) = self._own_boxes.at(at.frames), self._ends
        return _box_distances(boxes[:, first], boxes[:, second])

    @cached_property
    def moving_boxes(self) -> Boxes:
        return Boxes(self.moving)

    def pairs_with(
        self, obstacles: Sequence[Obstacle], boxes: Array, way: Sequence[Placement], within: float | Array
    ) -> list[tuple[float, Pair]]:
        """As `Scene.obstacles_near`, for obstacles in these boxes, which are columns."""
        if not self.moving:
            return []
        along = self.moving_boxes.at(np.array([at.frames for at in way]))
        reach = np.maximum(within, 0.0)
        low, high = along[:, :3].min(axis=0) - reach, along[:, 3:].max(axis=0) + reach
        around = (boxes[:3] <= high.max(axis=1)[:, None]) & (boxes[3:] >= low.min(axis=1)[:, None])
        near = np.flatnonzero(around.all(axis=0))
        overlap = (boxes[:3, None, near] <= high[..., None]) & (boxes[3:, None, near] >= low[..., None])
        own, other = np.nonzero(overlap.all(axis=0))
        bounds, levers = _box_distances(along[0][:, own], boxes[:, near[other]]), list(self.levers)
        moving, base = self.moving, set(self.base)
        found = [
            (bound, Pair(moving[a], second, levers[a]))
            for bound, a, b in zip(bounds.tolist(), own.tolist(), near[other].tolist(), strict=True)
            if (
                second := self.above_the_floor(obstacles[b], boxes[5, b])
                if moving[a] in base
                else obstacles[b]
            )
        ]
        if not (self.allowed or self.margins):
            return found
        return [
            (bound, self.with_margin(pair))
            for bound, pair in found
            if frozenset(pair.names) not in self.allowed
        ]

    def _padded(self, solid: Solid) -> Solid:
        link = self.carried[solid.name].link if solid.name in self.carried else solid.name
        padding, scale = self.padding.get(str(link), (0.0, 1.0))
        padding += max(scale - 1.0, 0.0) * solid.piece.radius
        if self.unknown_joints:
            padding += self.linkage.sweep(solid, self.unknown_joints)
        return replace(solid, piece=padded(solid.piece, padding)) if padding else solid

    @cached_property
    def _own_boxes(self) -> Boxes:
        return Boxes(self.solids)

    @cached_property
    def _ends(self) -> NDArray[np.intp]:
        numbers: dict[object, int] = {solid: number for number, solid in enumerate(self.solids)}
        return np.array([(numbers[p.first], numbers[p.second]) for p in self.pairs], np.intp).reshape(-1, 2).T


@dataclass(frozen=True, eq=False)
class Scene:
    """The arm and its obstacles."""

    arm: ArmGeometry
    obstacles: Mapping[str, Entry] = field(default_factory=dict)
    count: int = 0
    """Of the obstacles' solids."""

    def without(self, name: str) -> Scene:
        if name in self.obstacles:
            rest = dict(self.obstacles)
            gone = rest.pop(name)
            return Scene(self.arm, rest, self.count - len(gone.solids))
        if name in self.arm.carried:
            rest = {other: entry for other, entry in self.arm.carried.items() if other != name}
            return replace(self, arm=replace(self.arm, carried=rest))
        return self

    def holding(self, entry: Entry) -> Scene:
        """The scene with this shape in place of any that has its name."""
        name = entry.shape.name
        rest = self.without(name)
        if entry.link is None:
            return Scene(rest.arm, {**rest.obstacles, name: entry}, rest.count + len(entry.solids))
        carried = {**rest.arm.carried, name: entry}
        if sum(len(each.solids) for each in carried.values()) > MAX_ATTACHED_SHAPES:
            raise InputError(f"{name!r} would pass the limit of {MAX_ATTACHED_SHAPES} attached shapes")
        return replace(rest, arm=replace(rest.arm, carried=carried))

    def with_arm(self, **fields: Any) -> Scene:
        """The same object if nothing changes, so that what has been measured stays valid."""
        same = all(getattr(self.arm, name) == value for name, value in fields.items())
        return self if same else replace(self, arm=replace(self.arm, **fields))

    def pairs_near(self, at: Placement, within: float) -> list[tuple[float, Pair]]:
        """The pairs that may be within `within` m, each after a lower bound on its distance, in order."""
        own = zip(self.arm.bounds(at).tolist(), self.arm.pairs, strict=True)
        found = [each for each in own if each[0] < within] + self.obstacles_near([at], within)
        return sorted(found, key=lambda each: each[0])

    def obstacles_near(self, way: Sequence[Placement], within: float | Array) -> list[tuple[float, Pair]]:
        """The pairs with an obstacle that may come nearer than `within` m, which may differ by moving solid.

        Each comes after a lower bound on its distance at the first of the postures.
        """
        return self.arm.pairs_with(*self.boxes, way, within) if self.count else []

    @cached_property
    def boxes(self) -> tuple[list[Obstacle], Array]:
        """The obstacles, and as columns the lowest and the highest corner of a box around each."""
        entries = self.obstacles.values()
        boxes = np.concatenate([entry.boxes for entry in entries])
        return [solid for entry in entries for solid in entry.solids], np.ascontiguousarray(boxes.T)


@dataclass(frozen=True, eq=False)
class World:
    """A scene that stands still, and the shapes that move or have moved."""

    still: Scene
    moving: Mapping[str, Entry] = field(default_factory=dict)

    @cached_property
    def scene(self) -> Scene:
        """Both together, with each shape where it was added."""
        if not self.moving:
            return self.still
        count = self.still.count + sum(len(entry.solids) for entry in self.moving.values())
        return Scene(self.still.arm, {**self.still.obstacles, **self.moving}, count)

    def without(self, name: str) -> World:
        rest = {other: entry for other, entry in self.moving.items() if other != name}
        return World(self.still.without(name), rest)

    def holding(self, entry: Entry) -> World:
        """A shape moves from when it has a velocity, or is added again in another place."""
        name = entry.shape.name
        old = self.still.obstacles.get(name)
        moved = name in self.moving or (old is not None and not np.array_equal(old.centre, entry.centre))
        if entry.link or isinstance(entry.shape, Points) or not (moved or entry.velocity is not None):
            rest = self.without(name) if name in self.moving else self
            world = World(rest.still.holding(entry), rest.moving)
        else:
            world = World(self.still.without(name), {**self.moving, name: entry})
        if world.still.count + sum([len(each.solids) for each in world.moving.values()]) > MAX_SHAPES:
            raise InputError(f"{name!r} would take the scene past its limit of {MAX_SHAPES:,} shapes")
        return world

    def with_arm(self, **fields: Any) -> World:
        still = self.still.with_arm(**fields)
        return self if still is self.still else World(still, self.moving)


def _box_distances(a: Array, b: Array) -> Array:
    """Between boxes in columns. Boxes say nothing about how deep an overlap is, so that is −∞."""
    apart = np.maximum(np.maximum(a[:3] - b[3:], b[:3] - a[3:]), 0.0)
    distances = np.sqrt((apart * apart).sum(axis=0))
    return np.where(distances > 0.0, distances, -np.inf)


def entry_of(linkage: Linkage, shape: Shape, link: str | None, velocity: Array | None = None) -> Entry:
    solids: list[Obstacle] = []
    boxes = []
    for piece, pose in shape.pieces():
        if link is not None and (isinstance(piece, Cloud) or not piece.bounded):
            raise InputError(f"{shape.name!r} cannot be attached: planes and points belong to the scene")
        if isinstance(piece, Cloud):
            solids.append(CloudSolid(shape.name, piece))
            points, rounding = piece.corners, piece.radius
        else:
            solids.append(linkage.solid(shape.name, piece, link, pose))
            points = transform_points(pose, piece.corners) if piece.bounded else np.zeros((1, 3))
            rounding = piece.rounding if piece.bounded else np.inf
        boxes.append([*(points.min(axis=0) - rounding), *(points.max(axis=0) + rounding)])
        if np.isinf(rounding) and pose[2, 2] == 1.0:  # A level plane has a top.
            boxes[-1][5] = pose[2, 3]
    return Entry(shape, link, tuple(solids), np.array(boxes).reshape(-1, 6), velocity)
