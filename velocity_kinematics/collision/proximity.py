"""The near places of a moving arm, kept up to date with as few distance queries as is safe."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from velocity_kinematics.collision.distance import Gauge
from velocity_kinematics.collision.model import CollisionModel
from velocity_kinematics.collision.near_places import COLUMNS, OFFSET, PER_LEVER, NearPlaces, rows_of
from velocity_kinematics.collision.watchlist import ALWAYS_WITHIN, Watched, Watchlist
from velocity_kinematics.model.arrays import Array

# A query looks this many times as far as is needed, and this many m more, so that it lasts for some steps.
_FORESIGHT, _FORESIGHT_MORE = 1.3, 0.01
# m. The least distance is reported up to this.
_CLEARANCE_RANGE = 0.1


class Outlook(NamedTuple):
    """Where the driven joints may go."""

    velocity: list[float]
    spread: float
    """By how much each joint's velocity may change."""
    braking: float
    """s. Every place that the joints can reach in this time is found."""
    seconds: float
    """A known place is also reported if the present velocity reaches it in this longer time."""

    def change_from(self, other: Outlook) -> float:
        """At most how much further the joints may now get, in any direction."""
        seconds = abs(self.braking - other.braking) + abs(self.seconds - other.seconds)
        spread = abs(self.spread * self.braking - other.spread * other.braking) * math.sqrt(
            len(self.velocity)
        )
        return (
            math.dist(self.velocity, other.velocity) * self.seconds
            + math.hypot(*other.velocity) * seconds
            + spread
        )


class Proximity:
    """Follows one arm. Any sequence of postures gives right answers, and a smooth one gives them quickly."""

    def __init__(self, model: CollisionModel, margin: float, self_margin: float) -> None:
        self._model, self._margins, self._gauge = model, (margin, self_margin), Gauge()
        self._skeleton, self._driven = model.snapshot.arm.skeleton, len(model.group.joint_names)
        self._positions = model.positions(np.zeros(self._driven))
        self._odometer, self._ones = np.zeros(len(self._positions)), np.ones(self._driven)
        self._at_rest = Outlook([0.0] * self._driven, 0.0, 0.0, 0.0)
        self._quiet = self._positions.tolist(), self._at_rest, 0.0
        """Positions and an outlook, and by how much they can change before anything matters."""
        self._choose_pairs(self._odometer, None)

    def near(self, q: Array, outlook: Outlook) -> NearPlaces | None:
        """The places whose gap may be used up, if there are any. `q` is not checked."""
        joints, (before, then, room) = [*q.tolist(), *self._model.other_positions], self._quiet
        changed = self._model.snapshot is not self._list.scene
        if room and not changed and math.dist(joints, before) + outlook.change_from(then) < room:
            return None
        positions, velocity = np.array(joints), np.array(outlook.velocity)
        self._odometer += np.abs(positions - self._positions)
        self._positions, spread = positions, outlook.spread * outlook.braking
        travel = np.zeros(len(joints))
        travel[: self._driven] = np.abs(velocity) * outlook.braking + spread
        if changed:
            self._choose_pairs(travel, self._list)
        room = self._keep_budgets(travel)
        if len(self._rows):
            gaps = self._gradients.dot(positions) + self._offsets
            closing = np.minimum(self._driven_gradients.dot(velocity), 0.0)
            spare = gaps + closing * outlook.seconds - self._slopes * spread - ALWAYS_WITHIN
            if (kept := (spare < 0.0).nonzero()[0]).size:
                self._quiet, rows = (joints, outlook, 0.0), self._rows.take(kept, axis=0)
                bodies = self._skeleton.bodies
                return NearPlaces(
                    gaps[kept], rows[:, : self._driven], rows, self._owners, kept, bodies, positions
                )
            room = min(room, *(spare * self._rows[:, PER_LEVER]).tolist())
        self._quiet = joints, outlook, room
        return None

    def clearance(self, q: Array) -> float:
        """The least distance of any pair at `q`, in m; infinite beyond 0.1 m."""
        positions = self._model.positions(q)
        self._odometer += np.abs(positions - self._positions)
        self._positions, self._quiet = positions, (*self._quiet[:2], 0.0)
        changed = self._model.snapshot is not self._list.scene
        if changed or self._list.least_gaps(self._odometer)[-1] < _CLEARANCE_RANGE:
            self._choose_pairs(np.zeros(len(positions)), self._list)
        at, least = self._skeleton.place(positions), _CLEARANCE_RANGE
        bounds = self._list.least_gaps(self._odometer)[:-1]
        for index in bounds.argsort().tolist():
            if bounds[index] >= least:
                break
            pair = self._list.watched[index].pair
            if place := self._gauge.nearest(at, pair.first, pair.second, least):
                least = place.distance
        return least if least < _CLEARANCE_RANGE else math.inf

    def _choose_pairs(self, travel: Array, old: Watchlist | None) -> None:
        at = self._skeleton.place(self._positions)
        self._list = Watchlist(self._model.snapshot, at, self._odometer, travel, self._margins, old)
        self._with_rows = {each: each.rows for each in self._list.watched if each.rows is not None}
        self._gather_rows()

    def _keep_budgets(self, travel: Array) -> float:
        """Measure the pairs whose budget is used up. Returns how far the joints can go until the next is."""
        pairs = self._list
        needed, travelled = pairs.levers.dot(travel), pairs.levers.dot(self._odometer)
        slack = pairs.slack(travelled, needed)
        if slack[-1] < 0.0:
            self._choose_pairs(travel, pairs)
            return self._keep_budgets(travel)
        rooms = slack * pairs.per_lever
        if (room := float(rooms[rooms.argmin()])) < 0.0:
            self._measure((slack < pairs.early).nonzero()[0].tolist(), needed, travelled)
        return max(room, 0.0)

    def _measure(self, due: list[int], needed: Array, travelled: Array) -> None:
        at, pairs, had_rows = self._skeleton.place(self._positions), self._list, len(self._with_rows)
        found, counts = [], []
        for index in due:
            each = pairs.watched[index]
            within = _FORESIGHT * needed.item(index) + _FORESIGHT_MORE + each.margin
            places, rest = self._gauge.places(at, each.pair.first, each.pair.second, within, each.margin)
            each.covered, each.travelled = rest - each.margin, travelled.item(index)
            each.gap = places[0].distance - each.margin if places else each.covered
            pairs.renew(index)
            if places:
                found += [(each, pairs.per_lever.item(index), place) for place in places]
                counts.append((each, len(places)))
            elif each.rows is not None:
                each.rows = None
                del self._with_rows[each]
        if found:
            rows = rows_of(self._skeleton.bodies, at, self._positions, found)
            for each, count in counts:
                self._with_rows[each] = each.rows = rows[:count]
                rows = rows[count:]
        if found or len(self._with_rows) != had_rows:
            self._gather_rows()

    def _gather_rows(self) -> None:
        count, blocks = len(self._positions), self._with_rows
        self._rows = rows = np.concatenate([*blocks.values()]) if blocks else np.empty((0, count + COLUMNS))
        self._gradients, self._driven_gradients = rows[:, :count], rows[:, : self._driven]
        self._slopes = np.abs(self._driven_gradients).dot(self._ones)
        # A place that no joint moves, as between two links that turn about one axis, bounds nothing.
        self._offsets = np.where(self._slopes, rows[:, OFFSET], math.inf)
        self._owners: list[Watched] = [each for each, own in blocks.items() for _ in range(len(own))]
