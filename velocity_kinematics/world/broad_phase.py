"""Which pairs need measuring now.

A pair's distance changes by at most its levers times the way that the joints go. So a pair that has distance
to spare is left alone until the arm, or the motion ahead of it, has changed enough to use that up.
"""

from __future__ import annotations

import math

import numpy as np

from velocity_kinematics.model.arrays import Array
from velocity_kinematics.world.arm_geometry import ArmGeometry
from velocity_kinematics.world.narrow_phase import ALWAYS_WITHIN, Tracker, tracker
from velocity_kinematics.world.pairs import Pair
from velocity_kinematics.world.scene import Scene
from velocity_kinematics.world.solids import Linkage, Obstacle, Placement, Solid

# m. Obstacles are listed this much further out than is needed, and listed again when that is used up.
SKIN = 0.05
# rad of all joints together between two postures of a sweep, and the most such steps.
_SWEEP_STEP, _MOST_SWEEP_STEPS = 0.5, 8
_ALL_ROWS = np.ones(3)

DuePair = tuple[int, Pair, float, float]
"""A pair's number, itself, its travel, and how much nearer it can come."""


class BroadPhase:
    """Lists the arm's own pairs, and those with obstacles along its sweep.

    A sweep has three rows: the joints' positions, their straight motion from there, and how far each may
    stray from that way. A pair matters if it can come near to its margin during the sweep.
    """

    def __init__(self, linkage: Linkage, margin: float) -> None:
        """`margin` is the widest of the pairs that have none of their own."""
        self._linkage, self._margin, joints = linkage, margin, len(linkage.joints)
        self.sweep = np.zeros((3, joints))
        self._odometer = np.zeros((3, joints))
        """The sum of all changes of the sweep."""
        self._scenes: list[Scene] | None = None
        self._pairs: list[Pair] = []
        self._trackers: dict[tuple[Solid, Obstacle], Tracker] = {}
        # These have a row for each pair, and a last one for all obstacles that are not listed.
        self._levers = np.zeros((1, joints))
        self._used, self._due_at = np.zeros((2, 1))
        """In m: the levers times the whole odometer, and the value of that at which the pair is due."""

    def move(self, sweep: Array) -> None:
        self._odometer += np.abs(sweep - self.sweep)
        self.sweep = sweep

    def due(self, scenes: list[Scene]) -> list[DuePair]:
        """The pairs that may matter."""
        self._used = self.used(self._levers)
        if scenes != self._scenes or self._used[-1] >= self._due_at[-1]:
            self._list(scenes)
        if not (due := (self._used >= self._due_at).nonzero()[0].tolist()):
            return []
        travels, reaches = self._levers.dot(self._odometer[0]), self._reaches()
        return [(number, self._pairs[number], travels.item(number), reaches.item(number)) for number in due]

    def postpone(self, number: int, spare: float) -> None:
        """The pair cannot matter before the sweep has moved by `spare` m."""
        self._due_at[number] = self._used.item(number) + spare

    def travel(self, pair: Pair) -> float:
        """The pair's levers times the way that each joint has gone, in m."""
        return float(pair.levers.dot(self._odometer[0]))

    def tracker(self, pair: Pair) -> Tracker:
        """The same one for as long as the pair is listed."""
        if (found := self._trackers.get(pair.solids)) is None:
            found = self._trackers[pair.solids] = tracker(*pair.solids, own=pair.own)
        return found

    def reach(self, pair: Pair) -> float:
        """How much nearer the pair can come along the sweep, in m."""
        return float(pair.levers.dot(np.abs(self.sweep[1]) + self.sweep[2]))

    def used(self, levers: Array) -> Array:
        """These levers, or rows of them, times all changes of the sweep, in m."""
        return np.asarray(levers.dot(_ALL_ROWS.dot(self._odometer)))

    def surroundings(self, arm: ArmGeometry) -> tuple[list[Placement], Array]:
        """Postures along the sweep, and for each moving solid the distance from them within which to list."""
        start, motion, stray = self.sweep
        steps = min(math.floor(np.abs(motion).sum() / _SWEEP_STEP) + 1, _MOST_SWEEP_STEPS)
        way = [self._linkage.place(start + motion * (number / steps)) for number in range(steps + 1)]
        # Between two postures, a point leaves its chord by less than a quarter of its way times the turn.
        step = np.abs(motion) / steps
        aside = stray + 0.25 * step.sum() * step
        return way, arm.levers.dot(aside) + max(self._margin, arm.widest_margin) + ALWAYS_WITHIN + SKIN

    def _list(self, scenes: list[Scene]) -> None:
        """A pair that was listed before keeps what is known of it, so replacing a shape costs little."""
        known = dict(zip([pair.solids for pair in self._pairs], self._due_at[:-1].tolist(), strict=True))
        if [each.arm.margins for each in scenes] != [each.arm.margins for each in self._scenes or ()]:
            known, self._trackers = {}, {}
        within = max([self._margin, *(scene.arm.widest_margin for scene in scenes)]) + ALWAYS_WITHIN
        found = self._along_sweep(scenes)
        self._scenes, self._pairs = scenes, [pair for _, pair in found]
        against_obstacles = [scene.arm.longest_levers for scene in scenes if scene.count]
        longest = np.vstack([np.zeros(self.sweep.shape[1]), *against_obstacles]).max(axis=0)
        self._levers = np.array([*(pair.levers for pair in self._pairs), longest])
        self._used = self.used(self._levers)
        spare = np.array([bound for bound, _ in found]) - within - self._reaches()[:-1]
        keys = [pair.solids for pair in self._pairs]
        due_at = np.maximum(self._used[:-1] + spare, [known.get(key, -math.inf) for key in keys])
        self._due_at = np.append(due_at, self._used[-1] + SKIN)
        self._trackers = {key: self._trackers[key] for key in keys if key in self._trackers}

    def _along_sweep(self, scenes: list[Scene]) -> list[tuple[float, Pair]]:
        """The pairs to list, each after a lower bound on its distance at the sweep's start."""
        found: list[tuple[float, Pair]] = []
        for scene in scenes:
            way, within = self.surroundings(scene.arm)
            found += zip(scene.arm.bounds(way[0]).tolist(), scene.arm.pairs, strict=True)
            found += scene.obstacles_near(way, within)
        return found

    def _reaches(self) -> Array:
        return np.asarray(self._levers.dot(np.abs(self.sweep[1]) + self.sweep[2]))
