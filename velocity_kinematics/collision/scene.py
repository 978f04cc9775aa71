"""What a `CollisionModel` holds at one moment. A change makes a new one, so a reader needs no lock."""

from __future__ import annotations

import itertools
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from velocity_kinematics.collision.cloud import Cloud
from velocity_kinematics.collision.padding import padded
from velocity_kinematics.collision.pairs import Pair, own_pair
from velocity_kinematics.collision.shapes import Shape
from velocity_kinematics.collision.solids import CloudSolid, Placement, Skeleton, Solid
from velocity_kinematics.errors import InputError
from velocity_kinematics.model.arrays import Array

# Each shape of a `Compound` counts. Attached ones are paired with every link, and so cost more.
MAX_SHAPES = 10_000
MAX_ATTACHED_SHAPES = 200


@dataclass(frozen=True, eq=False)
class Entry:
    """A shape of the scene, or one that a link carries."""

    shape: Shape
    link: str | None
    solids: tuple[Solid | CloudSolid, ...]
    boxes: Array
    """For each solid, the lowest and the highest corner of a box around it: (k, 6)."""


@dataclass(frozen=True, eq=False)
class Arm:
    """The links, what they carry, and what may touch."""

    skeleton: Skeleton
    links: tuple[Solid, ...]
    link_pairs: tuple[Pair, ...]
    carried: Mapping[str, Entry] = field(default_factory=dict)
    allowed: frozenset[frozenset[str]] = frozenset()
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
        return [self._padded(each) for each in self.solids if self.skeleton.driven_between(0, each.body)]

    @cached_property
    def pairs(self) -> list[Pair]:
        """The arm against itself."""
        pairs = list(self.link_pairs)
        for count, held in enumerate(self.solids[len(self.links) :], len(self.links)):
            others = (
                each for each in self.solids[:count] if self.skeleton.driven_between(each.body, held.body)
            )
            pairs += [own_pair(self.skeleton, other, held) for other in others]
        return [pair for pair in pairs if frozenset(pair.names) not in self.allowed]

    @cached_property
    def pair_levers(self) -> Array:
        return np.array([pair.levers for pair in self.pairs]).reshape(-1, len(self.skeleton.joints))

    @cached_property
    def levers(self) -> Array:
        """For each of `moving` and each joint, the most that it moves per rad or per m."""
        levers = np.array([solid.levers for solid in self.moving])
        return self.skeleton.joint_levers(levers.reshape(-1, len(self.skeleton.bodies.axes)))

    @cached_property
    def reach(self) -> float:
        """No solid gets further from the base's origin, in m."""
        return max(map(self.skeleton.reach, self.solids), default=0.0)

    def pairs_near(self, at: Placement, within: float) -> list[Pair]:
        """Those of `pairs` whose bounding balls are nearer than `within`, or overlap."""
        (centres, radii), (first, second) = self.balls(at), self._ends
        bounds = np.linalg.norm(centres[first] - centres[second], axis=1) - radii[first] - radii[second]
        return list(itertools.compress(self.pairs, (bounds < max(within, 0.0)).tolist()))

    def balls(self, at: Placement, moving: bool = False) -> tuple[Array, Array]:
        """The centres and radii of balls around each of `solids`, or only those that are `moving`."""
        bodies, centres, radii = self._balls[moving]
        return at.points(bodies, centres), radii

    def _padded(self, solid: Solid) -> Solid:
        link = self.carried[solid.name].link if solid.name in self.carried else solid.name
        padding, scale = self.padding.get(str(link), (0.0, 1.0))
        padding += max(scale - 1.0, 0.0) * solid.piece.radius
        if self.unknown_joints:
            padding += self.skeleton.sweep(solid, self.unknown_joints)
        return replace(solid, piece=padded(solid.piece, padding)) if padding else solid

    @cached_property
    def _balls(self) -> list[tuple[list[int], Array, Array]]:
        return [
            (
                [solid.body for solid in solids],
                np.array([solid.centre for solid in solids]).reshape(-1, 4),
                np.array([solid.piece.radius for solid in solids]),
            )
            for solids in (self.solids, self.moving)
        ]

    @cached_property
    def _ends(self) -> NDArray[np.intp]:
        numbers: dict[object, int] = {solid: number for number, solid in enumerate(self.solids)}
        return np.array([(numbers[p.first], numbers[p.second]) for p in self.pairs], np.intp).reshape(-1, 2).T


@dataclass(frozen=True, eq=False)
class Scene:
    """The arm and its obstacles."""

    arm: Arm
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
            if (count := rest.count + len(entry.solids)) > MAX_SHAPES:
                raise InputError(f"{name!r} would take the scene past its limit of {MAX_SHAPES:,} shapes")
            return Scene(rest.arm, {**rest.obstacles, name: entry}, count)
        carried = {**rest.arm.carried, name: entry}
        if sum(len(each.solids) for each in carried.values()) > MAX_ATTACHED_SHAPES:
            raise InputError(f"{name!r} would pass the limit of {MAX_ATTACHED_SHAPES} attached shapes")
        return replace(rest, arm=replace(rest.arm, carried=carried))

    def with_arm(self, **fields: Any) -> Scene:
        """The same object if nothing changes, so that what has been measured stays valid."""
        same = all(getattr(self.arm, name) == value for name, value in fields.items())
        return self if same else replace(self, arm=replace(self.arm, **fields))

    def pairs_near(self, at: Placement, within: float) -> list[tuple[int, Solid | CloudSolid, float]]:
        """The broad phase: an index into `arm.moving`, an obstacle, and a lower bound on their distance."""
        if not (self.obstacles and self.arm.moving):
            return []
        (solids, low, high), (centres, radii) = self._boxes, self.arm.balls(at, moving=True)
        reach = (radii + max(within, 0.0))[:, None]
        around = ((low < (centres + reach).max(axis=0)) & (high > (centres - reach).min(axis=0))).all(axis=1)
        near = np.flatnonzero(around)
        outside = np.maximum(np.maximum(low[near] - centres[:, None], centres[:, None] - high[near]), 0.0)
        bounds = np.linalg.norm(outside, axis=2) - radii[:, None]
        bounds[bounds <= 0.0] = -np.inf  # Boxes say nothing about how deep an overlap is.
        own, other = np.nonzero(bounds < within)
        found = zip(
            own.tolist(),
            map(solids.__getitem__, near[other].tolist()),
            bounds[own, other].tolist(),
            strict=True,
        )
        moving, allowed = self.arm.moving, self.arm.allowed
        return [
            each
            for each in found
            if not allowed or frozenset((moving[each[0]].name, each[1].name)) not in allowed
        ]

    def pair(self, index: int, obstacle: Solid | CloudSolid) -> Pair:
        return Pair(self.arm.moving[index], obstacle, self.arm.levers[index])

    @cached_property
    def _boxes(self) -> tuple[list[Solid | CloudSolid], Array, Array]:
        boxes = np.concatenate([entry.boxes for entry in self.obstacles.values()])
        return (
            [solid for entry in self.obstacles.values() for solid in entry.solids],
            boxes[:, :3],
            boxes[:, 3:],
        )


def entry_of(skeleton: Skeleton, shape: Shape, link: str | None) -> Entry:
    solids: list[Solid | CloudSolid] = []
    boxes = []
    for piece, pose in shape.pieces():
        if link is not None and (isinstance(piece, Cloud) or not piece.bounded):
            raise InputError(f"{shape.name!r} cannot be attached: planes and points belong to the scene")
        if isinstance(piece, Cloud):
            solids.append(CloudSolid(shape.name, piece))
            points, rounding = piece.corners, piece.radius
        else:
            solids.append(skeleton.solid(shape.name, piece, link, pose))
            points = piece.corners @ pose[:3, :3].T + pose[:3, 3] if piece.bounded else np.zeros((1, 3))
            rounding = piece.rounding if piece.bounded else np.inf
        boxes.append([*(points.min(axis=0) - rounding), *(points.max(axis=0) + rounding)])
    return Entry(shape, link, tuple(solids), np.array(boxes).reshape(-1, 6))
