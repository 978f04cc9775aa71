"""The near places of a moving arm: against itself, the scene and the workcell."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple, cast

import numpy as np

from velocity_kinematics.errors import InputError
from velocity_kinematics.model.arrays import Array
from velocity_kinematics.model.group import JointGroup
from velocity_kinematics.world.broad_phase import BroadPhase, DuePair
from velocity_kinematics.world.model import CollisionModel
from velocity_kinematics.world.moving import STILL, Meeting, MovingShapes, ShapeMotion
from velocity_kinematics.world.narrow_phase import ALWAYS_WITHIN, Anchor, Found, Tracker
from velocity_kinematics.world.near_places import Anchors, NearPlaces
from velocity_kinematics.world.pairs import Pair
from velocity_kinematics.world.scene import Scene
from velocity_kinematics.world.solids import Linkage, Placement, Solid
from velocity_kinematics.world.velocity import VelocityEstimate
from velocity_kinematics.world.workcell import Workcell, workcell_scene

# This share of what a place has to spare is relied on. The rest is for nearby points, which move otherwise.
_RELIED_ON = 0.5
# m. The least distance of a model's pairs is reported up to this.
_CLEARANCE_RANGE = 0.1
# s for which a moving obstacle is followed ahead, beyond the time that the arm takes to stop.
FORESEEN = 0.6


class _Measured(NamedTuple):
    """A pair that was due in this step, and what was found of it."""

    pair: Pair
    margin: float
    tracker: Tracker
    found: Found
    reach: float
    """How much nearer the arm's sweep can bring it, in m."""
    velocity: Array
    """Of the obstacle."""
    postpone: Callable[[float], None]


class Proximity:
    """Follows one arm. Any sequence of postures gives right answers, and a smooth one gives them quickly."""

    def __init__(
        self,
        arm: JointGroup,
        collisions: CollisionModel | None,
        workcell: Workcell | None,
        margin: float,
        self_margin: float,
    ) -> None:
        if collisions is not None:
            if not isinstance(collisions, CollisionModel):
                raise InputError(f"collisions must be a CollisionModel, not {collisions!r}")
            if (collisions.group.base, collisions.group.joint_names) != (arm.base, arm.joint_names):
                raise InputError(
                    f"the CollisionModel was made for other joints: {collisions.group!r}, not {arm!r}"
                )
        if not isinstance(workcell, Workcell | None):
            raise InputError(f"workcell must be a Workcell, not {workcell!r}")
        self._model, self._margins = collisions, (margin, self_margin)
        self._linkage = Linkage(arm) if collisions is None else collisions.snapshot.arm.linkage
        self._workcell = [workcell_scene(workcell, arm, self._linkage)] if workcell else []
        self._broad_phase = BroadPhase(self._linkage, max(margin, self_margin))
        self._floors: dict[tuple[str, str], float] = {}
        """For two links that are within their margin, the negative gap below which they may not go."""
        self._time, self._moving, self._others = 0.0, MovingShapes(), VelocityEstimate()
        foreign = self._linkage.foreign_joints()
        self._foreign, self._reported = foreign if foreign.any() else None, cast(object, None)
        self._settled = collisions.world.still if collisions else None
        """The scene when nothing had last come inside a margin."""
        self._looked_at: tuple[object, str] = None, ""

    def advance(self, time: float) -> None:
        """Call in each step, with the servo's time. Without that, nothing moves by itself."""
        self._time = time
        self._look()
        if self._model and self._foreign is not None:
            if (others := self._model.other_positions) is not self._reported:
                self._others.report(time, self._foreign * others)
            self._reported = others

    def motions(self) -> dict[str, ShapeMotion]:
        return {
            name: ShapeMotion(each.entry.shape, each.shift(self._time), each.velocity.copy())
            for name, each in self._moving.shapes.items()
        }

    def near(self, q: Array, velocity: Array, seconds: float, spread: float) -> NearPlaces | None:
        """The places whose gap the joints can use up within `seconds`, if there are any.

        Each joint's rate may be off `velocity` by up to `spread`. Nothing is checked.
        """
        motion, stray, broad_phase = velocity * seconds, spread * seconds, self._broad_phase
        ahead, rates = 2.0 * seconds + FORESEEN, self._others.at(self._time)
        rates = rates if rates is not None and rates.any() else None
        sweep = self._move(q, motion, stray, None if rates is None else rates * ahead)
        due, listed = broad_phase.due(self._look()), self._moving.meetings(broad_phase, ahead)
        meetings = self._moving.due(broad_phase, self._time, ahead)
        if not (due or meetings):
            return None

        at, measured, farthest = self._linkage.place(sweep[0]), list[tuple[_Measured, slice]](), 0.0
        anchors: list[Anchor] = []
        for each in self._measure(at, due, meetings, ahead):
            each.postpone(each.found.beyond)
            farthest = max(farthest, each.reach)
            if each.found.anchors:
                measured.append((each, slice(len(anchors), len(anchors) + len(each.found.anchors))))
                anchors += each.found.anchors
        if not anchors:
            return None

        of_rows = [each for each, _ in measured for _ in each.found.anchors]
        places, turn = Anchors(self._linkage, anchors, at), sum(map(abs, motion.tolist()))
        # A tangent plane from some steps ago can make a place seem nearer than any of its pair is.
        distances = np.maximum(places.distances, [each.found.least for each in of_rows])
        margins = [each.margin for each in of_rows]
        gaps, change = self._above_floors(distances - margins, measured), places.gradients.dot(motion)
        # A point leaves its tangent by up to half of its way times the turn. A gap that curves up is least
        # along the tangent, and one that curves down, at the end.
        if 0.5 * turn * farthest > ALWAYS_WITHIN:
            change = np.minimum(change, places.change(motion))
        slopes = np.abs(places.gradients).sum(axis=1)
        spare = gaps + np.minimum(change, 0.0) - (slopes * stray + ALWAYS_WITHIN)
        drift = velocities = None
        if listed or rates is not None:
            velocities = np.array([each.velocity for each in of_rows])
            drift = places.drift(velocities, rates)
            spare += np.minimum(drift, 0.0) * ahead

        spares, refined = spare.tolist(), False
        for each, own in measured:
            beyond = 0.0 if (coarse := each.tracker.refine(spares[own], turn)) else each.found.beyond
            refined |= coarse
            each.postpone(min(beyond, _RELIED_ON * min(spares[own])))
        if refined:
            return self.near(q, velocity, seconds, spread)
        # A place that no joint moves, as between two links that turn about one axis, bounds nothing.
        changes = slopes if drift is None else slopes + np.abs(drift)
        if not (rows := np.logical_and(spare < 0.0, changes).nonzero()[0]).size:
            return None
        gradients, drift = places.gradients.take(rows, axis=0), None if drift is None else drift[rows]
        pairs = [each.pair for each in of_rows]
        return NearPlaces(gaps[rows], gradients, drift, rows, places, distances, margins, pairs, velocities)

    def intruder(self, q: Array) -> str:
        """The subject of a status, for what has come inside a margin of the resting arm; or else ""."""
        if (model := self._model) is None:
            return ""
        state, shapes = (model.world, model.other_positions, q.tobytes()), self._moving.shapes.values()
        if state != self._looked_at[0] or any(each.speed for each in shapes):
            places = self.near(q, 0.0 * q, 0.0, 0.0)
            self._looked_at = state, places.intruder(self._has_come) if places else ""
            self._settled = self._settled if self._looked_at[1] else state[0].still
        return self._looked_at[1]

    def _has_come(self, pair: Pair, drift: float) -> bool:
        """Whether the obstacle has come to the arm, and did not stand there before.

        A cloud has not: its noise would pass for that. Nor has a part that the fingers have closed on.
        """
        if pair.own or not isinstance(pair.second, Solid):
            return bool(drift)
        name, before = pair.second.name, self._settled
        assert before is not None
        return name in self._moving.shapes or not (name in before.obstacles or name in before.arm.carried)

    def clearance(self, q: Array) -> float:
        """The least distance at `q`, in m: to the workcell, or of the model's pairs within 0.1 m."""
        broad_phase, least = self._broad_phase, math.inf
        at = self._linkage.place(self._move(q, *broad_phase.sweep[1:, : len(q)])[0])
        for scene in self._look():
            within = min(least, math.inf if scene in self._workcell else _CLEARANCE_RANGE)
            for bound, pair in scene.pairs_near(at, within):
                if bound >= within:
                    break
                if place := broad_phase.tracker(pair).nearest(at, within, broad_phase.travel(pair)):
                    least = within = place.distance
        for meeting in self._moving.meetings(broad_phase, FORESEEN):
            pair, shape = meeting.pair, meeting.shape
            shifted, travel = at.shifted(-shape.shift(self._time)), shape.way(self._time)
            within = min(least, _CLEARANCE_RANGE)
            if place := shape.tracker(pair).nearest(shifted, within, broad_phase.travel(pair) + travel):
                least = place.distance
        return least

    def _move(self, q: Array, motion: Array, stray: float | Array, of_others: Array | None = None) -> Array:
        sweep, driven = np.zeros(self._broad_phase.sweep.shape), len(q)
        sweep[0, :driven], sweep[1, :driven], sweep[2, :driven] = q, motion, stray
        if self._model is not None and (others := self._model.other_positions):
            sweep[0, driven:], sweep[1, driven:] = others, 0.0 if of_others is None else of_others
        self._broad_phase.move(sweep)
        return sweep

    def _look(self) -> list[Scene]:
        """The scenes that stand still. The moving shapes are taken from the same moment of the model."""
        if self._model is None:
            return self._workcell
        self._moving.update(world := self._model.world, self._time)
        return [world.still, *self._workcell]

    def _measure(
        self, at: Placement, due: list[DuePair], meetings: list[Meeting], ahead: float
    ) -> Iterator[_Measured]:
        """The pairs that stand still, and then those whose shape moves on for `ahead` seconds."""
        broad_phase = self._broad_phase
        for number, pair, travel, reach in due:
            tracker, margin = broad_phase.tracker(pair), pair.margin(*self._margins)
            found = tracker.near(at, travel, margin, reach + ALWAYS_WITHIN)
            yield _Measured(pair, margin, tracker, found, reach, STILL, partial(broad_phase.postpone, number))
        for meeting in meetings:
            pair, shape = meeting.pair, meeting.shape
            reach, margin = broad_phase.reach(pair), pair.margin(*self._margins)
            both = reach + (shape.speed * ahead + ALWAYS_WITHIN)
            found = meeting.near(at, self._time, broad_phase.travel(pair), margin, both)
            yield _Measured(pair, margin, shape.tracker(pair), found, reach, shape.velocity, meeting.postpone)

    def _above_floors(self, gaps: Array, measured: list[tuple[_Measured, slice]]) -> Array:
        """Links that start within their margin may get no deeper, but any of their places may get as deep.

        Each convex piece has its own shortest way out, and those ways contradict each other. For the same
        reason the least gap wavers as the links part, so the floor follows it up at a little distance.
        """
        least: dict[tuple[str, str], float] = {}
        for each, rows in measured:
            if each.pair.own and (gap := min(gaps[rows].tolist())) < 0.0:
                least[each.pair.names] = min(least.get(each.pair.names, 0.0), gap)
        self._floors = {
            names: max(self._floors.get(names, gap), gap - ALWAYS_WITHIN) for names, gap in least.items()
        }
        for each, rows in measured if least else ():
            if (names := each.pair.names) in least:
                gaps[rows] -= min(self._floors[names], least[names])
        return gaps
