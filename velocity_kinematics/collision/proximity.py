"""The near pairs of a moving arm, kept up to date with as few distance queries as is safe.

A pair's distance changes by at most its levers times the way that the joints have gone. So each pair has a
budget: it is measured again only when the joints may have used that up.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from velocity_kinematics.collision.distance import Gauge, Place
from velocity_kinematics.collision.model import CollisionModel
from velocity_kinematics.collision.pairs import Pair
from velocity_kinematics.collision.scene import Scene
from velocity_kinematics.collision.solids import CloudSolid, Placement, Solid
from velocity_kinematics.model.arrays import Array

# m. Places this near to their margin are reported even to an arm at rest.
_ALWAYS_WITHIN = 0.003
# A row is carried on along its gradient until the joints may have used up this share of its gap, or at the
# margin this many m, which is a resting joint's encoder noise.
_STALE_SHARE, _STALE_FLOOR = 0.25, 1e-5
# A query looks this many times as far as is needed, and this many m more, so that it lasts for some steps.
_FORESIGHT, _FORESIGHT_MORE = 1.3, 0.01
# m. The broad phase looks this much further than is needed, and is repeated when that is used up.
_SKIN = 0.25
# m per rad. A smaller slope is rounding error, and would lock a joint that turns a link just above a table.
_FLAT = 1e-5


@dataclass(eq=False, slots=True)
class _Watched:
    """A pair, and what was known when it was last measured. Gaps are beyond the margin."""

    pair: Pair
    margin: float
    gap: float = -math.inf
    covered: float = -math.inf
    """Any place with a smaller gap is in `rows`."""
    travelled: float = 0.0
    """The levers times the odometer."""
    rows: Array | None = None
    """The gradient, and then the offset, of each place."""


class Proximity:
    """Follows one arm. Any sequence of postures gives right answers, and a smooth one gives them quickly."""

    def __init__(self, model: CollisionModel, margin: float, self_margin: float) -> None:
        self._model, self._margins, self._gauge = model, (margin, self_margin), Gauge()
        self._skeleton = model.snapshot.arm.skeleton
        self._driven = len(model.group.joint_names)
        self._positions = model.positions(np.zeros(self._driven))
        self._odometer = np.zeros(len(self._positions))
        self._scene: Scene | None = None
        self._own: list[_Watched] = []
        self._near: dict[tuple[Solid, Solid | CloudSolid], _Watched] = {}
        self._watched: list[_Watched] = []
        self._with_rows: dict[_Watched, Array] = {}

    def near(self, q: Array, travel: Array) -> tuple[Array, Array, list[Pair]]:
        """The gaps that `travel` of each driven joint could use up, their gradients, and their pairs."""
        positions = self._model.positions(q)
        self._odometer += np.abs(positions - self._positions)
        self._positions = positions
        if self._model.snapshot is not self._scene:
            self._choose_pairs(travel)
        needed, travelled = self._driven_levers.dot(travel), self._levers.dot(self._odometer)
        reached = travelled + needed
        due = ((reached > self._uncovered_at) | ((reached > self._near_at) & (travelled > self._stale_at))).nonzero()[0]
        if due.size:
            if due[-1] == len(self._watched):
                self._choose_pairs(travel)
                return self.near(q, travel)
            self._measure(due.tolist(), needed, travelled)
        if not self._row_pairs:
            return self._offsets, self._driven_gradients, []
        gaps = self._gradients.dot(positions) + self._offsets
        kept = (gaps - self._slopes.dot(travel) < _ALWAYS_WITHIN).nonzero()[0]
        pairs = self._row_pairs
        return gaps[kept], self._driven_gradients.take(kept, axis=0), [pairs[row] for row in kept.tolist()]

    def _choose_pairs(self, travel: Array) -> None:
        """The arm's own pairs, and those with obstacles that could soon be near. Known ones keep their budgets."""
        scene = self._model.snapshot
        if self._scene is None or scene.arm is not self._scene.arm:
            known = {each.pair: each for each in self._own}
            self._own = [known.get(pair) or _Watched(pair, pair.margin(*self._margins)) for pair in scene.arm.pairs]
            self._own_levers = np.array([pair.levers for pair in scene.arm.pairs]).reshape(-1, len(self._odometer))
        margin, longest = self._margins[0], scene.arm.levers.max(axis=0, initial=0.0)
        horizon = float(longest[: self._driven].dot(travel)) + _SKIN
        found = scene.pairs_near(self._skeleton.place(self._positions), margin + horizon)
        travelled, near = scene.arm.levers.dot(self._odometer).tolist(), {}
        for index, obstacle, bound in found:
            key, gap = (scene.arm.moving[index], obstacle), bound - margin
            near[key] = self._near.get(key) or _Watched(scene.pair(index, obstacle), margin, gap, gap, travelled[index])
        self._scene, self._near, self._watched = scene, near, [*self._own, *near.values()]
        # The last entry stands for all obstacles that were left out.
        self._levers = np.vstack([self._own_levers, scene.arm.levers[[each[0] for each in found]], longest])
        self._driven_levers = self._levers[:, : self._driven].copy()
        rest = float(longest.dot(self._odometer)) + horizon - _ALWAYS_WITHIN if scene.obstacles else math.inf
        budgets = np.array([*map(_budget, self._watched), (rest, math.inf, math.inf)])
        self._uncovered_at, self._near_at, self._stale_at = budgets.T.copy()
        self._with_rows = {each: each.rows for each in self._watched if each.rows is not None}
        self._gather_rows()

    def _measure(self, due: list[int], needed: Array, travelled: Array) -> None:
        at, changed = self._skeleton.place(self._positions), False
        measured = []
        for index in due:
            each = self._watched[index]
            within = _FORESIGHT * float(needed[index]) + _FORESIGHT_MORE + each.margin
            places, rest = self._gauge.places(at, each.pair.first, each.pair.second, within, each.margin)
            each.covered, each.travelled = rest - each.margin, float(travelled[index])
            each.gap = places[0].distance - each.margin if places else each.covered
            self._uncovered_at[index], self._near_at[index], self._stale_at[index] = _budget(each)
            if places:
                measured.append((each, places))
            elif each.rows is not None:
                each.rows, changed = None, True
                del self._with_rows[each]
        if measured:
            self._linearise(at, measured)
        if measured or changed:
            self._gather_rows()

    def _linearise(self, at: Placement, measured: list[tuple[_Watched, list[Place]]]) -> None:
        """One call gives the gradients of all new places."""
        every = [(each, place) for each, places in measured for place in places]
        bodies = self._skeleton.bodies
        carried = bodies.carried.take([each.pair.second.body for each, _ in every], axis=0)
        carried -= bodies.carried.take([each.pair.first.body for each, _ in every], axis=0)
        points, normals = np.array([place.point for _, place in every]), np.array([place.normal for _, place in every])
        gradients = bodies.gradients(at.frames, carried, points, normals)
        gradients[np.abs(gradients) < _FLAT] = 0.0
        rows = np.empty((len(every), len(self._positions) + 1))
        rows[:, :-1] = gradients
        rows[:, -1] = [place.distance - each.margin for each, place in every] - gradients.dot(self._positions)
        start = 0
        for each, places in measured:
            self._with_rows[each] = each.rows = rows[start : start + len(places)]
            start += len(places)

    def _gather_rows(self) -> None:
        rows = np.concatenate([np.empty((0, len(self._positions) + 1)), *self._with_rows.values()])
        self._gradients, self._offsets = rows[:, :-1], rows[:, -1]
        self._driven_gradients = rows[:, : self._driven]
        self._slopes = np.abs(self._driven_gradients)
        self._row_pairs = [each.pair for each, own in self._with_rows.items() for _ in range(len(own))]


def _budget(each: _Watched) -> tuple[float, float, float]:
    """The travel at which an unknown place may matter, at which a known one may, and at which rows are stale."""
    stale = max(_STALE_SHARE * each.gap, _STALE_FLOOR)
    start = each.travelled - _ALWAYS_WITHIN
    return start + each.covered, start + each.gap, each.travelled + stale
