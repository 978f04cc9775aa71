"""What a `CollisionModel` holds at one moment. A change makes a new one, so a reader needs no lock."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from velocity_kinematics.errors import InputError
from velocity_kinematics.model.arrays import Array
from velocity_kinematics.world.arm_geometry import ArmGeometry
from velocity_kinematics.world.entry import Entry
from velocity_kinematics.world.pairs import Pair
from velocity_kinematics.world.shapes import Points
from velocity_kinematics.world.solids import Obstacle, Placement

# Each shape of a `Compound` counts. Attached ones are paired with every link, and so cost more.
MAX_SHAPES = 10_000
MAX_ATTACHED_SHAPES = 200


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
