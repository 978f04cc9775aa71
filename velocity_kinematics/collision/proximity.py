"""The near places of a moving arm: against itself, the scene and the workcell.

A pair's distance changes by at most its levers times the way that the joints go. So a pair that has distance
to spare is not looked at again until the arm, or the motion ahead of it, has changed enough to use that up.
"""

from __future__ import annotations

import math

import numpy as np

from velocity_kinematics.collision.broad_phase import pairs_along
from velocity_kinematics.collision.model import CollisionModel
from velocity_kinematics.collision.narrow_phase import Anchor, Tracker, tracker
from velocity_kinematics.collision.near_places import Anchors, NearPlaces
from velocity_kinematics.collision.pairs import Pair
from velocity_kinematics.collision.scene import Scene
from velocity_kinematics.collision.solids import Linkage, Obstacle, Solid
from velocity_kinematics.collision.workcell import Workcell, workcell_scene
from velocity_kinematics.errors import InputError
from velocity_kinematics.model.arrays import Array
from velocity_kinematics.model.group import JointGroup

# m. Places this near to their margin matter even to an arm at rest.
_ALWAYS_WITHIN = 0.002
# This share of what a place has to spare is relied on. The rest is for nearby points, which move otherwise.
_RELIED_ON = 0.5
# m. The broad phase looks this much further than is needed, and is repeated when that is used up.
_SKIN = 0.05
# m. The least distance of a model's pairs is reported up to this.
_CLEARANCE_RANGE = 0.1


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
        self._trackers: dict[tuple[Solid, Obstacle], Tracker] = {}
        self._sweep, self._odometer = np.zeros((2, 3, len(self._linkage.joints)))
        """For each joint: its position, its motion ahead, and how far it may stray; and how much each of
        those has changed in all."""
        self._listed: list[Scene] | None = None
        """The scenes of the last broad phase, which found `_pairs`."""
        self._pairs: list[Pair] = []
        self._levers, self._due_at = np.zeros((1, len(self._linkage.joints))), np.zeros(1)
        """A pair is looked at when its levers times the whole odometer reach its `_due_at`. A last row stands
        for the obstacles that the broad phase left out."""

    def near(self, q: Array, velocity: Array, seconds: float, spread: float) -> NearPlaces | None:
        """The places whose gap the joints can use up within `seconds`, if there are any.

        Each joint's rate may be off `velocity` by up to `spread`. Nothing is checked.
        """
        motion, stray = velocity * seconds, spread * seconds
        sweep, scenes = self._move(q, motion, stray), self._scenes()
        changes = self._odometer[0] + self._odometer[1] + self._odometer[2]
        clocks = self._levers.dot(changes)
        if scenes != self._listed or clocks[-1] >= self._due_at[-1]:
            self._broad_phase(scenes, changes)
            clocks = self._levers.dot(changes)
        if not (due := (clocks >= self._due_at).nonzero()[0].tolist()):
            return None

        at, travels, reaches = (
            self._linkage.place(sweep[0]),
            self._levers.dot(self._odometer[0]),
            self._reaches(),
        )
        anchors, pairs, margins, owners = list[Anchor](), list[Pair](), list[float](), list[int]()
        for index in due:
            margin = (pair := self._pairs[index]).margin(*self._margins)
            reach = reaches.item(index) + _ALWAYS_WITHIN
            found, beyond = self._tracker(pair).anchors(at, travels.item(index), margin, reach)
            self._due_at[index] = clocks.item(index) + beyond
            anchors += found
            pairs += [pair] * len(found)
            margins += [margin] * len(found)
            owners += [index] * len(found)
        if not anchors:
            return None

        places = Anchors(self._linkage, anchors)
        distances, gradients = places.linearized(at)
        gaps, change = _with_present_depth(distances - margins, pairs), np.minimum(gradients.dot(motion), 0.0)
        # A point leaves its tangent by up to half of its way times the turn. A gap that curves up is least
        # along the tangent, and one that curves down, at the end.
        if 0.5 * max(map(reaches.item, due)) * sum(map(abs, motion.tolist())) > _ALWAYS_WITHIN:
            change = np.minimum(
                change, places.distances(self._linkage.place(sweep[0] + sweep[1])) - distances
            )
        rows = []
        slopes = np.abs(gradients).sum(axis=1).tolist()
        for row, (index, least, slope) in enumerate(
            zip(owners, (gaps + change).tolist(), slopes, strict=True)
        ):
            spare = least - slope * stray - _ALWAYS_WITHIN
            self._due_at[index] = min(self._due_at.item(index), clocks.item(index) + _RELIED_ON * spare)
            # A place that no joint moves, as between two links that turn about one axis, bounds nothing.
            if spare < 0.0 and slope:
                rows.append(row)
        if not rows:
            return None
        kept = np.array(rows)
        return NearPlaces(gaps[kept], gradients.take(kept, axis=0), kept, places, distances, pairs, sweep[0])

    def clearance(self, q: Array) -> float:
        """The least distance at `q`, in m: to the workcell, or of the model's pairs within 0.1 m."""
        at, least = self._linkage.place(self._move(q, *self._sweep[1:, : len(q)])[0]), math.inf
        for scene in self._scenes():
            within = min(least, math.inf if scene in self._workcell else _CLEARANCE_RANGE)
            for bound, pair in scene.pairs_near(at, within):
                if bound >= within:
                    break
                if place := self._tracker(pair).nearest(at, within, pair.levers.dot(self._odometer[0])):
                    least = within = place.distance
        return least

    def _move(self, q: Array, motion: Array, stray: float | Array) -> Array:
        sweep, driven = np.zeros(self._sweep.shape), len(q)
        sweep[0, :driven], sweep[1, :driven], sweep[2, :driven] = q, motion, stray
        if self._model is not None and (others := self._model.other_positions):
            sweep[0, driven:] = others
        self._odometer += np.abs(sweep - self._sweep)
        self._sweep = sweep
        return sweep

    def _broad_phase(self, scenes: list[Scene], changes: Array) -> None:
        """A pair that was listed before keeps what is known of it."""
        known = dict(zip([pair.solids for pair in self._pairs], self._due_at[:-1].tolist(), strict=True))
        found = pairs_along(self._linkage, scenes, self._sweep, self._margins[0] + _ALWAYS_WITHIN + _SKIN)
        self._listed, self._pairs = scenes, [pair for _, pair in found]
        longest = np.vstack([0.0 * changes, *(each.arm.levers for each in scenes if each.count)]).max(axis=0)
        self._levers = np.array([*(pair.levers for pair in self._pairs), longest])
        gaps = np.array([bound for bound, _ in found]) - max(self._margins) - _ALWAYS_WITHIN
        self._due_at = self._levers.dot(changes) + np.append(gaps - self._reaches()[:-1], _SKIN)
        keys = [pair.solids for pair in self._pairs]
        self._due_at[:-1] = np.maximum(self._due_at[:-1], [known.get(key, -math.inf) for key in keys])
        self._trackers = {key: self._trackers[key] for key in keys if key in self._trackers}

    def _reaches(self) -> Array:
        """The most of each pair's gap that the sweep can use up."""
        return np.asarray(self._levers.dot(np.abs(self._sweep[1]) + self._sweep[2]))

    def _scenes(self) -> list[Scene]:
        return self._workcell if self._model is None else [self._model.snapshot, *self._workcell]

    def _tracker(self, pair: Pair) -> Tracker:
        if (found := self._trackers.get(pair.solids)) is None:
            found = self._trackers[pair.solids] = tracker(*pair.solids, own=pair.own)
        return found


def _with_present_depth(gaps: Array, pairs: list[Pair]) -> Array:
    """Two links that are within their margin may get no deeper, but any place of theirs may get as deep.

    Each convex piece has its own shortest way out, and those ways contradict each other.
    """
    deepest: dict[tuple[str, str], float] = {}
    for gap, pair in zip(gaps.tolist(), pairs, strict=True):
        if gap < 0.0 and pair.own:
            deepest[pair.names] = min(deepest.get(pair.names, 0.0), gap)
    if not deepest:
        return gaps
    depths = np.array([deepest.get(pair.names, 0.0) for pair in pairs])
    return np.where(gaps > depths, gaps - depths, gaps)
