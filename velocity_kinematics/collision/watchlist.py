"""The pairs that a moving arm has to watch, and when each must be measured again.

A pair's distance changes by at most its levers times the way that the joints have gone. So each pair has a
budget, and needs no query until the joints may have used that up.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from velocity_kinematics.collision.pairs import Pair
from velocity_kinematics.collision.scene import Scene
from velocity_kinematics.collision.solids import CloudSolid, Placement, Solid
from velocity_kinematics.model.arrays import Array

# m. Places this near to their margin matter even to an arm at rest.
ALWAYS_WITHIN = 0.003
# A near place is carried on along its gradient until the joints may have used up this share of its gap, or
# at the margin this many m, which is a resting joint's encoder noise.
_STALE_SHARE, _STALE_FLOOR = 0.25, 1e-5
# Queries are cheaper together, so a pair with less than this share of its gap left is measured with others.
_EARLY_SHARE = 0.1
# m. The broad phase looks this much further than is needed, and is repeated when that is used up.
_SKIN = 0.25


@dataclass(eq=False, slots=True)
class Watched:
    """A pair, and what was known when it was last measured. Gaps are in m beyond the margin."""

    pair: Pair
    margin: float
    gap: float = -math.inf
    covered: float = -math.inf
    """Any place with a smaller gap is in `rows`."""
    travelled: float = 0.0
    """The levers times the odometer."""
    rows: Array | None = None

    def budget(self) -> tuple[float, float, float, float]:
        """The travel at which an unknown place may matter, a known one may, and the rows are stale; and how
        much sooner the pair may be measured."""
        start, stale = self.travelled - ALWAYS_WITHIN, max(_STALE_SHARE * self.gap, _STALE_FLOOR)
        return (
            start + self.covered,
            start + self.gap,
            self.travelled + stale,
            max(_EARLY_SHARE * self.gap, 0.0),
        )


class Watchlist:
    """The arm's own pairs, and those with obstacles that may soon be near.

    Its arrays have one more entry than `watched`, which stands for all obstacles that are left out.
    """

    def __init__(
        self,
        scene: Scene,
        at: Placement,
        odometer: Array,
        travel: Array,
        margins: tuple[float, float],
        old: Watchlist | None,
    ) -> None:
        """Pairs of the `old` list keep their budgets. `travel` is each joint's way to rest."""
        self.scene, arm = scene, scene.arm
        self._own: list[Watched]
        if old is not None and old.scene.arm is arm:
            self._own = old._own
        else:
            known = {each.pair: each for each in old._own} if old else {}
            self._own = [known.get(pair) or Watched(pair, pair.margin(*margins)) for pair in arm.pairs]
        longest, margin = arm.levers.max(axis=0, initial=0.0), margins[0]
        horizon = float(longest.dot(travel)) + _SKIN
        found, travelled = scene.pairs_near(at, margin + horizon), arm.levers.dot(odometer).tolist()
        self._near: dict[tuple[Solid, Solid | CloudSolid], Watched] = {}
        for index, obstacle, bound in found:
            key, gap = (arm.moving[index], obstacle), bound - margin
            self._near[key] = (old._near.get(key) if old else None) or Watched(
                scene.pair(index, obstacle), margin, gap, gap, travelled[index]
            )
        self.watched = [*self._own, *self._near.values()]
        self.levers = np.vstack([arm.pair_levers, arm.levers[[each[0] for each in found]], longest])
        self.per_lever = 1.0 / (np.linalg.norm(self.levers, axis=1) + 1e-12)
        """From m to the length of a motion of the joints that cannot use them up."""
        rest = float(longest.dot(odometer)) + horizon - ALWAYS_WITHIN if scene.obstacles else math.inf
        self._budgets = np.array([*map(Watched.budget, self.watched), (rest, rest, rest, 0.0)], order="F")
        self._uncovered_at, self._near_at, self._stale_at, self.early = self._budgets.T

    def slack(self, travelled: Array, needed: Array) -> Array:
        """The m that are left of each budget. Below zero, the pair must be measured."""
        known = np.maximum(self._near_at - needed, self._stale_at)
        return np.asarray(np.minimum(self._uncovered_at - needed, known) - travelled)

    def least_gaps(self, odometer: Array) -> Array:
        """No pair is nearer than this."""
        return np.asarray(self._near_at - self.levers.dot(odometer))

    def renew(self, index: int) -> None:
        """Take up what a measurement has written into this pair."""
        self._budgets[index] = self.watched[index].budget()
