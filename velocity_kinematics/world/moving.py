"""The shapes that move: where each is on the servo's time, and which links it may meet.

They are kept apart from the scene that stands still, so that moving one leaves all that is known of the rest.
A shape is measured where it was added, against an arm that is shifted the other way.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from velocity_kinematics.model.arrays import Array, norm
from velocity_kinematics.world.arm_geometry import ArmGeometry
from velocity_kinematics.world.broad_phase import SKIN, BroadPhase
from velocity_kinematics.world.entry import Entry
from velocity_kinematics.world.narrow_phase import Found, Tracker, shifted, tracker
from velocity_kinematics.world.pairs import Pair
from velocity_kinematics.world.scene import World
from velocity_kinematics.world.shapes import Shape
from velocity_kinematics.world.solids import Placement, Solid
from velocity_kinematics.world.velocity import LONGEST_COAST, VelocityEstimate

STILL = np.zeros(3)
_SKINS = np.repeat((-SKIN, SKIN), 3)
_OUTWARD = np.sign(_SKINS)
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
        self.entry, self._shift, self._way = entry, STILL, 0.0
        self._set_off(time, STILL, math.inf)
        self.replace(entry, time, 0.0)

    def replace(self, entry: Entry, time: float, seconds: float) -> None:
        """It is followed ahead for up to `seconds`."""
        self._estimate.report(time, entry.centre)
        velocity, until = entry.velocity, time + LONGEST_COAST
        if velocity is None:
            velocity, until = self._estimate.at(time), self._estimate.until
        if velocity is None:
            velocity, until = STILL, math.inf
        if (jump := _jump(self.entry, self.shift(time), entry)) is None:
            self.listed = np.empty((0, 6))
        self._way = self.way(time) + (jump or 0.0) + norm(velocity - self.velocity) * seconds
        self.entry, self._shift = entry, STILL
        self._set_off(time, velocity, until)

    def stop(self) -> None:
        """Its velocity has run out. If that was an estimate, it is back where it was added."""
        self._shift = STILL if self.entry.velocity is None else self.shift(self.until)
        self._set_off(self.until, STILL, math.inf)

    def _set_off(self, time: float, velocity: Array, until: float) -> None:
        self._since, self._trackers = time, dict[object, Tracker]()
        self.velocity, self.speed, self.until = velocity, norm(velocity), until

    def shift(self, time: float) -> Array:
        """From where it was added."""
        return self._shift + self.velocity * (time - self._since)

    def way(self, time: float) -> float:
        """An odometer in m. No point of the shape, or of its foreseen way, has moved more than this grew."""
        return self._way + self.speed * (time - self._since)

    def swept(self, seconds: float) -> Array:
        """For each solid, a box around all that it can reach before it is replaced, and `seconds` after."""
        end = self.shift(self.until + seconds) if self.speed else self._shift
        return np.asarray(self.entry.boxes + np.concatenate((np.minimum(end, 0.0), np.maximum(end, 0.0))))

    def tracker(self, pair: Pair) -> Tracker:
        if (found := self._trackers.get(pair.solids)) is None:
            found = self._trackers[pair.solids] = tracker(*pair.solids)
        return found


class Meeting:
    """A link and a moving solid that may come near. Like a pair that stands still, it can be postponed."""

    def __init__(self, pair: Pair, shape: MovingShape, number: int) -> None:
        self._pair, self.shape, self._number = pair, shape, number
        self._due_at, self._seconds, self._now = -math.inf, 0.0, (0.0, 0.0)

    @property
    def pair(self) -> Pair:
        if self._pair.second is not (solid := self.shape.entry.solids[self._number]):
            self._pair = self._pair._replace(second=solid)
        return self._pair

    def is_due(self, used: float, time: float, seconds: float) -> bool:
        """`used` is its levers times all changes of the arm's sweep."""
        self._now = used, _ = used + self.shape.way(time), seconds
        return used + self.shape.speed * abs(seconds - self._seconds) >= self._due_at

    def postpone(self, spare: float) -> None:
        """It cannot matter before the arm's sweep and the shape's have together moved by `spare` m."""
        used, self._seconds = self._now
        self._due_at = used + spare

    def near(self, at: Placement, time: float, travel: float, margin: float, reach: float) -> Found:
        """As `Tracker.near`, with the places where they are at this time."""
        shift, own = self.shape.shift(time), self.shape.tracker(self.pair)
        found = own.near(at.shifted(-shift), travel + self.shape.way(time), margin, reach)
        return Found([shifted(each, shift) for each in found.anchors], found.least, found.beyond)


class MovingShapes:
    """All of them, as one servo has seen them."""

    def __init__(self) -> None:
        self.shapes: dict[str, MovingShape] = {}
        self._world: World | None = None
        self._first_stop = math.inf
        self._listed: list[Meeting] = []
        self._levers = np.empty((0, 0))
        self._seconds, self._list_at = 0.0, -math.inf
        """How far ahead the list looks, and the arm's travel at which it must be made anew."""

    def update(self, world: World, time: float) -> None:
        if world is self._world and time < self._first_stop:
            return
        if self._world is None or world.still.arm is not self._world.still.arm:
            self._list_at = -math.inf
        self._world, entries = world, world.moving
        if entries.keys() != self.shapes.keys():
            self.shapes = {
                name: self.shapes.get(name) or MovingShape(entries[name], time) for name in entries
            }
            self._list_at = -math.inf
        for name, shape in self.shapes.items():
            if shape.entry is not entries[name]:
                shape.replace(entries[name], time, self._seconds)
                if not _inside(shape.swept(self._seconds), shape.listed):
                    self._list_at = -math.inf
            elif time >= shape.until:
                shape.stop()
                self._list_at = -math.inf
        self._first_stop = min([shape.until for shape in self.shapes.values()], default=math.inf)

    def meetings(self, broad_phase: BroadPhase, seconds: float) -> list[Meeting]:
        """Those that may happen along the arm's sweep, while the shapes move on for `seconds`."""
        if not (self._world and self.shapes):
            self._listed = []
            return []
        arm = self._world.still.arm
        used = float(broad_phase.used(arm.longest_levers))
        if used >= self._list_at or seconds > self._seconds:
            self._seconds, self._list_at = _FURTHER * seconds, used + SKIN
            self._list(arm, broad_phase)
        return self._listed

    def due(self, broad_phase: BroadPhase, time: float, seconds: float) -> list[Meeting]:
        """Those of the last `meetings` that need measuring now."""
        if not self._listed:
            return []
        both = zip(self._listed, broad_phase.used(self._levers).tolist(), strict=True)
        return [meeting for meeting, used in both if meeting.is_due(used, time, seconds)]

    def _list(self, arm: ArmGeometry, broad_phase: BroadPhase) -> None:
        shapes = self.shapes.values()
        for shape in shapes:
            shape.listed = shape.swept(self._seconds) + _SKINS
        owners = {
            solid: (shape, number) for shape in shapes for number, solid in enumerate(shape.entry.solids)
        }
        boxes = np.concatenate([shape.listed for shape in shapes]).T
        found = arm.pairs_with([*owners], boxes, *broad_phase.surroundings(arm))
        self._listed = [Meeting(pair, *owners[pair.second]) for _, pair in found]
        self._levers = np.array([pair.levers for _, pair in found])


def _jump(old: Entry, shift: Array, new: Entry) -> float | None:
    """The most that a point moves from the shifted old shape to the new; `None` if they are not alike."""
    if len(old.solids) != len(new.solids):
        return None
    most = 0.0
    for a, b in zip(old.solids, new.solids, strict=True):
        if not (isinstance(a, Solid) and isinstance(b, Solid) and a.piece is b.piece and a.piece.bounded):
            return None
        turn = norm((b.body_T_piece - a.body_T_piece)[:3, :3].ravel())
        most = max(most, norm((b.centre - a.centre)[:3] - shift) + turn * a.piece.radius)
    return most


def _inside(inner: Array, outer: Array) -> bool:
    return inner.shape == outer.shape and bool((inner * _OUTWARD <= outer * _OUTWARD).all())
