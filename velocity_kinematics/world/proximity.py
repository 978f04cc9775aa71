"""The near places of a moving arm: against itself, the scene and the workcell."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from velocity_kinematics.errors import InputError
from velocity_kinematics.model.arrays import Array
from velocity_kinematics.model.group import JointGroup
from velocity_kinematics.world.broad_phase import BroadPhase
from velocity_kinematics.world.model import CollisionModel
from velocity_kinematics.world.narrow_phase import ALWAYS_WITHIN, Tracker
from velocity_kinematics.world.near_places import Anchors, NearPlaces
from velocity_kinematics.world.pairs import Pair
from velocity_kinematics.world.scene import Scene
from velocity_kinematics.world.solids import Linkage
from velocity_kinematics.world.workcell import Workcell, workcell_scene

# This share of what a place has to spare is relied on. The rest is for nearby points, which move otherwise.
_RELIED_ON = 0.5
# m. The least distance of a model's pairs is reported up to this.
_CLEARANCE_RANGE = 0.1


class _Measured(NamedTuple):
    """A pair that has places in this step."""

    number: int
    pair: Pair
    tracker: Tracker
    rows: slice
    beyond: float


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

    def near(self, q: Array, velocity: Array, seconds: float, spread: float) -> NearPlaces | None:
        """The places whose gap the joints can use up within `seconds`, if there are any.

        Each joint's rate may be off `velocity` by up to `spread`. Nothing is checked.
        """
        motion, stray, broad_phase = velocity * seconds, spread * seconds, self._broad_phase
        sweep = self._move(q, motion, stray)
        if not (due := broad_phase.due(self._scenes())):
            return None

        pairs: list[Pair] = []
        at, anchors, measured, margins, bounds = self._linkage.place(sweep[0]), [], [], [], []
        for number, pair, travel, reach in due:
            margin, tracker = pair.margin(*self._margins), broad_phase.tracker(pair)
            found, least, beyond = tracker.near(at, travel, margin, reach + ALWAYS_WITHIN)
            broad_phase.postpone(number, beyond)
            if count := len(found):
                measured.append(
                    _Measured(number, pair, tracker, slice(len(pairs), len(pairs) + count), beyond)
                )
                anchors += found
                pairs += [pair] * count
                margins += [margin] * count
                bounds += [least] * count
        if not anchors:
            return None

        places, turn = Anchors(self._linkage, anchors, at), sum(map(abs, motion.tolist()))
        # A tangent plane from some steps ago can make a place seem nearer than any of its pair is.
        distances = np.maximum(places.distances, bounds)
        gaps, change = self._above_floors(distances - margins, measured), places.gradients.dot(motion)
        # A point leaves its tangent by up to half of its way times the turn. A gap that curves up is least
        # along the tangent, and one that curves down, at the end.
        if 0.5 * turn * max([reach for _, _, _, reach in due]) > ALWAYS_WITHIN:
            change = np.minimum(change, places.change(motion))
        slopes = np.abs(places.gradients).sum(axis=1)
        spare = gaps + np.minimum(change, 0.0) - (slopes * stray + ALWAYS_WITHIN)

        spares, refined = spare.tolist(), False
        for number, _, tracker, own, beyond in measured:
            if tracker.refine(spares[own], turn):
                refined, beyond = True, 0.0
            broad_phase.postpone(number, min(beyond, _RELIED_ON * min(spares[own])))
        if refined:
            return self.near(q, velocity, seconds, spread)
        # A place that no joint moves, as between two links that turn about one axis, bounds nothing.
        if not (rows := np.logical_and(spare < 0.0, slopes).nonzero()[0]).size:
            return None
        return NearPlaces(gaps[rows], places.gradients.take(rows, axis=0), rows, places, distances, pairs)

    def clearance(self, q: Array) -> float:
        """The least distance at `q`, in m: to the workcell, or of the model's pairs within 0.1 m."""
        broad_phase, least = self._broad_phase, math.inf
        at = self._linkage.place(self._move(q, *broad_phase.sweep[1:, : len(q)])[0])
        for scene in self._scenes():
            within = min(least, math.inf if scene in self._workcell else _CLEARANCE_RANGE)
            for bound, pair in scene.pairs_near(at, within):
                if bound >= within:
                    break
                if place := broad_phase.tracker(pair).nearest(at, within, broad_phase.travel(pair)):
                    least = within = place.distance
        return least

    def _move(self, q: Array, motion: Array, stray: float | Array) -> Array:
        sweep, driven = np.zeros(self._broad_phase.sweep.shape), len(q)
        sweep[0, :driven], sweep[1, :driven], sweep[2, :driven] = q, motion, stray
        if self._model is not None and (others := self._model.other_positions):
            sweep[0, driven:] = others
        self._broad_phase.move(sweep)
        return sweep

    def _scenes(self) -> list[Scene]:
        return self._workcell if self._model is None else [self._model.snapshot, *self._workcell]

    def _above_floors(self, gaps: Array, measured: list[_Measured]) -> Array:
        """Links that start within their margin may get no deeper, but any of their places may get as deep.

        Each convex piece has its own shortest way out, and those ways contradict each other. For the same
        reason the least gap wavers as the links part, so the floor follows it up at a little distance.
        """
        least: dict[tuple[str, str], float] = {}
        for each in measured:
            if each.pair.own and (gap := min(gaps[each.rows].tolist())) < 0.0:
                least[each.pair.names] = min(least.get(each.pair.names, 0.0), gap)
        self._floors = {
            names: max(self._floors.get(names, gap), gap - ALWAYS_WITHIN) for names, gap in least.items()
        }
        for each in measured if least else ():
            if (names := each.pair.names) in least:
                gaps[each.rows] -= min(self._floors[names], least[names])
        return gaps
