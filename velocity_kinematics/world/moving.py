"""The shapes that move: where each is on the servo's time, and which links it may meet.

They are kept apart from the scene that stands still, so that moving one leaves all that is known of the rest.
A shape is measured where it was added, against an arm that is shifted the other way.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from velocity_kinematics.model.arrays import Array, norm
from velocity_kinematics.world.broad_phase import SKIN, BroadPhase
from velocity_kinematics.world.narrow_phase import Found, Tracker, shifted, tracker
from velocity_kinematics.world.pairs import Pair
from velocity_kinematics.world.scene import ArmGeometry, Entry
from velocity_kinematics.world.shapes import Shape
from velocity_kinematics.world.solids import Placement
from velocity_kinematics.world.velocity import LONGEST_COAST, VelocityEstimate

STILL = np.zeros(3)
_FURTHER = 1.25  # Pairs are listed for this many times the seconds ahead that are needed.


class ShapeMotion(NamedTuple):
    """What a servo takes a moving shape to do now, in the base frame."""

    shape: Shape
    shift: Array
    """In m, from where it was added."""
    velocity: Array
    """In m/s."""


class MovingShape:
    """One name of the scene, through all the shapes that replace each other under it."""

    def __init__(self, entry: Entry, time: float) -> None:
        self._estimate = VelocityEstimate()
        self.listed = np.empty((0, 6))
        """The boxes with which its pairs were listed."""
        self.replace(entry, time)

    def replace(self, entry: Entry, time: float) -> None:
        self._estimate.report(time, entry.centre)
        self.entry, self._since, self._trackers = entry, time, dict[object, Tracker]()
        given, estimated = entry.velocity, self._estimate.at(time)
        self._velocity = given if given is not None else STILL if estimated is None else estimated
        self._until = self._estimate.until if given is None else time + LONGEST_COAST

    def velocity(self, time: float) -> Array:
        return self._velocity if time < self._until else STILL

    def shift(self, time: float) -> Array:
        """From where it was added. A shape whose estimate has run out is back there."""
        if self.entry.velocity is None:
            return self.velocity(time) * (time - self._since)
        return self._velocity * (min(time, self._until) - self._since)

    def swept(self, seconds: float) -> Array:
        """For each solid, a box around all that it can reach before it is replaced, and `seconds` after."""
        way = self._velocity * (max(self._until - self._since, 0.0) + seconds)
        return np.asarray(self.entry.boxes + np.concatenate((np.minimum(way, 0.0), np.maximum(way, 0.0))))

    def tracker(self, pair: Pair) -> Tracker:
        if (found := self._trackers.get(pair.solids)) is None:
            found = self._trackers[pair.solids] = tracker(*pair.solids)
        return found

    def travel(self, time: float) -> float:
        """At least the length of its way since it was added."""
        return 2.0 * norm(self._velocity) * (time - self._since)


class Meeting(NamedTuple):
    """A link and a moving solid that may come near."""

    pair: Pair
    shape: MovingShape

    def near(self, at: Placement, time: float, travel: float, margin: float, reach: float) -> Found:
        """As `Tracker.near`, with the places where they are at this time."""
        shift, own = self.shape.shift(time), self.shape.tracker(self.pair)
        found = own.near(at.shifted(-shift), travel + self.shape.travel(time), margin, reach)
        return found._replace(anchors=[shifted(each, shift) for each in found.anchors])


class MovingShapes:
    """All of them, as one servo has seen them."""

    def __init__(self) -> None:
        self.shapes: dict[str, MovingShape] = {}
        self._entries: Mapping[str, Entry] = {}
        self._arm: ArmGeometry | None = None
        self._listed: list[tuple[Pair, MovingShape, int]] = []
        self._seconds, self._list_at = 0.0, -math.inf
        """How far ahead the list looks, and the arm's travel at which it must be made anew."""

    def update(self, entries: Mapping[str, Entry], time: float) -> None:
        if entries is self._entries:
            return
        if entries.keys() != self.shapes.keys():
            self.shapes = {
                name: self.shapes.get(name) or MovingShape(entries[name], time) for name in entries
            }
            self._list_at = -math.inf
        for name, shape in self.shapes.items():
            if shape.entry is not entries[name]:
                shape.replace(entries[name], time)
                if not _inside(shape.swept(self._seconds), shape.listed):
                    self._list_at = -math.inf
        self._entries = entries

    def meetings(self, arm: ArmGeometry, broad_phase: BroadPhase, seconds: float) -> list[Meeting]:
        """Those that may happen along the arm's sweep, while the shapes move on for `seconds`."""
        if not self.shapes:
            return []
        used = broad_phase.used(arm.longest_levers)
        if used >= self._list_at or seconds > self._seconds or arm is not self._arm:
            self._arm, self._seconds, self._list_at = arm, _FURTHER * seconds, used + SKIN
            self._list(arm, broad_phase)
        return [
            Meeting(pair._replace(second=shape.entry.solids[number]), shape)
            for pair, shape, number in self._listed
        ]

    def _list(self, arm: ArmGeometry, broad_phase: BroadPhase) -> None:
        shapes = self.shapes.values()
        for shape in shapes:
            shape.listed = shape.swept(self._seconds) + np.repeat((-SKIN, SKIN), 3)
        owners = {
            solid: (shape, number) for shape in shapes for number, solid in enumerate(shape.entry.solids)
        }
        boxes = np.concatenate([shape.listed for shape in shapes]).T
        found = arm.pairs_with([*owners], boxes, *broad_phase.surroundings(arm))
        self._listed = [(pair, *owners[pair.second]) for _, pair in found]


def _inside(inner: Array, outer: Array) -> bool:
    if inner.shape != outer.shape:
        return False
    return bool((inner[:, :3] >= outer[:, :3]).all() and (inner[:, 3:] <= outer[:, 3:]).all())
