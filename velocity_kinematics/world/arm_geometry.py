"""The arm's own solids, and the pairs that they form with each other and with obstacles."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from velocity_kinematics.model.arrays import Array
from velocity_kinematics.world.entry import Entry
from velocity_kinematics.world.padding import padded
from velocity_kinematics.world.pairs import Pair, own_pair
from velocity_kinematics.world.solids import CloudSolid, Linkage, Obstacle, Placement, Solid

# m above the floor up to which a shape, or a camera's point, is the floor on which a mobile base stands.
_FLOOR, _FLOOR_IN_A_CLOUD = 0.01, 0.04
_EDGES = np.array([0.0, 1.0, 1.0, 1.0])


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


def _box_distances(a: Array, b: Array) -> Array:
    """Between boxes in columns. Boxes say nothing about how deep an overlap is, so that is −∞."""
    apart = np.maximum(np.maximum(a[:3] - b[3:], b[:3] - a[3:]), 0.0)
    distances = np.sqrt((apart * apart).sum(axis=0))
    return np.where(distances > 0.0, distances, -np.inf)
