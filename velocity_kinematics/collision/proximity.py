"""The near pairs of a moving arm, kept up to date with as few distance queries as is safe.

A pair's distance changes by at most its levers times the way that the joints have gone. So each pair has a
budget: it is measured again only when the joints may have used that up.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from velocity_kinematics.collision.distance import Gauge, Place
from velocity_kinematics.collision.model import CollisionModel
from velocity_kinematics.collision.pairs import Pair
from velocity_kinematics.collision.scene import Scene
from velocity_kinematics.collision.solids import CloudSolid, Placement, Skeleton, Solid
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
# m. The least distance is reported up to this.
_CLEARANCE_RANGE = 0.1
# m per rad. A smaller slope is rounding error, and would lock a joint that turns a link just above a table.
_FLAT = 1e-5
# A row has the gradient for all joints, and then these columns. Its gap is offset + gradient · positions.
_POINT, _NORMAL, _OFFSET, _FIRST, _SECOND, _PER_LEVER, _COLUMNS = (
    slice(-10, -7),
    slice(-7, -4),
    -4,
    -3,
    -2,
    -1,
    10,
)
_ONES = np.ones(3)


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
    facts: tuple[float, ...] = field(init=False)
    """The columns of its rows that never change."""

    def __post_init__(self) -> None:
        pair = self.pair
        self.facts = pair.first.body, pair.second.body, 1.0 / (math.hypot(*pair.levers.tolist()) + _FLAT)


class NearPlaces:
    """The places that matter at one posture. Gaps are in m beyond the margin."""

    def __init__(
        self,
        skeleton: Skeleton,
        positions: Array,
        driven: int,
        gaps: Array,
        rows: Array,
        owners: list[tuple[_Watched, Array]],
        numbers: NDArray[np.intp],
    ) -> None:
        self.gaps, self.gradients = gaps, rows[:, :driven]
        self._skeleton, self._positions, self._rows = skeleton, positions, rows
        self._owners, self._numbers = owners, numbers

    @property
    def room(self) -> float:
        """The joints can go this far together, in any direction, before a gap is used up."""
        return float(min((self.gaps * self._rows[:, _PER_LEVER]).tolist()))

    def describe(self, row: int) -> tuple[str, str, float]:
        """The two names, and their distance."""
        number = int(self._numbers[row])
        for each, rows in self._owners:
            if (number := number - len(rows)) < 0:
                return *each.pair.names, float(self.gaps[row]) + each.margin
        raise IndexError(row)

    def after(self, motion: Array) -> Array:
        """The gaps after the driven joints' `motion`, from each point to the other solid's tangent plane."""
        moved = self._positions.copy()
        moved[: len(motion)] += motion
        first, second, local, planes, correction = self._frozen
        frames = self._skeleton.bodies.frames(moved).reshape(-1, 4, 3)
        on_first, on_second = local @ frames.take(first, axis=0), planes @ frames.take(second, axis=0)
        gained = ((on_second[:, 0] - on_first[:, 0]) * on_second[:, 1]).dot(_ONES)
        return np.asarray(self.gaps + gained + correction.dot(motion))

    @cached_property
    def _frozen(self) -> tuple[NDArray[np.intp], NDArray[np.intp], Array, Array, Array]:
        """Each point in both bodies' frames, with the normal in the second's."""
        bodies, rows = self._skeleton.bodies, self._rows
        first, second = rows[:, _FIRST].astype(np.intp), rows[:, _SECOND].astype(np.intp)
        table, points, normals = bodies.frames(self._positions), rows[:, _POINT], rows[:, _NORMAL]
        frames = table.reshape(-1, 4, 3).take((first, second), axis=0)
        vectors = np.empty((2, len(rows), 2, 3))
        vectors[:, :, 0], vectors[:, :, 1] = points - frames[:, :, 3], normals
        local = np.zeros((2, len(rows), 2, 4))
        local[..., :3], local[:, :, 0, 3] = vectors @ frames[:, :, :3].swapaxes(2, 3), 1.0
        # A row may be some steps old. The prediction must still have that row's gradient.
        carried = bodies.carried.take(second, axis=0) - bodies.carried.take(first, axis=0)
        now = bodies.gradients(table, carried, points, normals)[:, : self.gradients.shape[1]]
        return first, second, local[0, :, :1], local[1], self.gradients - now


class Proximity:
    """Follows one arm. Any sequence of postures gives right answers, and a smooth one gives them quickly."""

    def __init__(self, model: CollisionModel, margin: float, self_margin: float) -> None:
        self._model, self._margins, self._gauge = model, (margin, self_margin), Gauge()
        self._skeleton = model.snapshot.arm.skeleton
        self._driven = len(model.group.joint_names)
        self._positions = model.positions(np.zeros(self._driven))
        self._odometer = np.zeros(len(self._positions))
        self._ones = np.ones(self._driven)
        self._scene: Scene | None = None
        self._own: list[_Watched] = []
        self._near: dict[tuple[Solid, Solid | CloudSolid], _Watched] = {}
        self._watched: list[_Watched] = []
        self._with_rows: dict[_Watched, Array] = {}

    def near(self, q: Array, ahead: Array, spread: float) -> NearPlaces | None:
        """The places whose gap may be used up if the joints move by `ahead`, each give or take `spread`."""
        travel = np.abs(ahead) + spread
        positions = self._model.positions(q)
        self._odometer += np.abs(positions - self._positions)
        self._positions = positions
        if self._model.snapshot is not self._scene:
            self._choose_pairs(travel)
        needed, travelled = self._driven_levers.dot(travel), self._levers.dot(self._odometer)
        reached = travelled + needed
        due = (
            (reached > self._uncovered_at) | ((reached > self._near_at) & (travelled > self._stale_at))
        ).nonzero()[0]
        if due.size:
            if due[-1] == len(self._watched):
                self._choose_pairs(travel)
                return self.near(q, ahead, spread)
            self._measure(due.tolist(), needed, travelled)
        rows = self._rows
        if not len(rows):
            return None
        gaps = self._gradients.dot(positions) + self._offsets
        kept = (
            gaps + np.minimum(self._driven_gradients.dot(ahead), 0.0) - spread * self._slopes < _ALWAYS_WITHIN
        ).nonzero()[0]
        if not kept.size:
            return None
        return NearPlaces(
            self._skeleton,
            positions,
            self._driven,
            gaps[kept],
            rows.take(kept, axis=0),
            self._row_owners,
            kept,
        )

    def clearance(self, q: Array) -> float:
        """The least distance of any pair at `q`, in m; infinite beyond 0.1 m."""
        still = np.zeros(self._driven)
        self.near(q, still, 0.0)
        if self._uncovered_at[-1] - self._levers[-1].dot(self._odometer) < _CLEARANCE_RANGE:
            self._choose_pairs(still)
        at, least = self._skeleton.place(self._positions), _CLEARANCE_RANGE
        bounds = (self._near_at - self._levers.dot(self._odometer))[:-1]
        for index in bounds.argsort().tolist():
            if bounds[index] >= least:
                break
            pair = self._watched[index].pair
            if place := self._gauge.nearest(at, pair.first, pair.second, least):
                least = place.distance
        return least if least < _CLEARANCE_RANGE else math.inf

    def _choose_pairs(self, travel: Array) -> None:
        """The arm's own pairs, and those with obstacles that may soon be near. Known ones keep budgets."""
        scene = self._model.snapshot
        if self._scene is None or scene.arm is not self._scene.arm:
            known = {each.pair: each for each in self._own}
            self._own = [
                known.get(pair) or _Watched(pair, pair.margin(*self._margins)) for pair in scene.arm.pairs
            ]
            self._own_levers = np.array([pair.levers for pair in scene.arm.pairs]).reshape(
                -1, len(self._odometer)
            )
        margin, longest = self._margins[0], scene.arm.levers.max(axis=0, initial=0.0)
        horizon = float(longest[: self._driven].dot(travel)) + _SKIN
        found = scene.pairs_near(self._skeleton.place(self._positions), margin + horizon)
        travelled, near = scene.arm.levers.dot(self._odometer).tolist(), {}
        for index, obstacle, bound in found:
            key, gap = (scene.arm.moving[index], obstacle), bound - margin
            near[key] = self._near.get(key) or _Watched(
                scene.pair(index, obstacle), margin, gap, gap, travelled[index]
            )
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
        points, normals = (
            np.array([place.point for _, place in every]),
            np.array([place.normal for _, place in every]),
        )
        gradients = bodies.gradients(at.frames, carried, points, normals)
        gradients[np.abs(gradients) < _FLAT] = 0.0
        facts = np.array([(place.distance - each.margin, *each.facts) for each, place in every])
        facts[:, 0] -= gradients.dot(self._positions)
        rows = np.concatenate((gradients, points, normals, facts), axis=1)
        start = 0
        for each, places in measured:
            self._with_rows[each] = each.rows = rows[start : start + len(places)]
            start += len(places)

    def _gather_rows(self) -> None:
        count = len(self._positions)
        self._rows = rows = np.concatenate([np.empty((0, count + _COLUMNS)), *self._with_rows.values()])
        self._gradients, self._offsets = rows[:, :count], rows[:, _OFFSET]
        self._driven_gradients = rows[:, : self._driven]
        self._slopes = np.abs(self._driven_gradients).dot(self._ones)
        self._row_owners = list(self._with_rows.items())


def _budget(each: _Watched) -> tuple[float, float, float]:
    """The travel at which an unknown place may matter, a known one may, and the rows are stale."""
    stale = max(_STALE_SHARE * each.gap, _STALE_FLOOR)
    start = each.travelled - _ALWAYS_WITHIN
    return start + each.covered, start + each.gap, each.travelled + stale
