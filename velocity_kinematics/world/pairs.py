"""Which pairs of the arm's own links count, and why the others do not."""

from __future__ import annotations

import itertools
import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from velocity_kinematics.model.arrays import Array
from velocity_kinematics.model.robot import Robot
from velocity_kinematics.model.srdf import Srdf
from velocity_kinematics.world.narrow_phase import tracker
from velocity_kinematics.world.solids import Linkage, Obstacle, Solid, Wall

RIGID = "no driven joint between them"
# A pair that overlaps in 40% of all postures is taken for more than half once in fifty robots.
_POSTURES = 101
# m. A pair that is usually further apart than this keeps the whole of any margin.
_CLOSE_FIT = 0.04
# Links that are built close together keep this share of their usual gap, where the margin is more.
_SHARE_OF_USUAL_GAP = 0.5


class Pair(NamedTuple):
    """Two solids that are checked. The first is on the arm."""

    first: Solid
    second: Obstacle
    levers: Array
    """For each joint, the most that the distance changes per rad or per m."""
    largest_margin: float | None = None
    """For two of the arm's own solids, in m; `None` against the scene."""
    given_margin: float | None = None
    """In m, if the pair has one that replaces the servo's."""

    @property
    def names(self) -> tuple[str, str]:
        return self.first.name, self.second.name

    @property
    def solids(self) -> tuple[Solid, Obstacle]:
        return self.first, self.second

    @property
    def own(self) -> bool:
        """Whether both are on the arm."""
        return self.largest_margin is not None

    def margin(self, scene: float, own: float) -> float:
        """Its given margin, or the one of these two that holds for it. The workcell has none."""
        if self.given_margin is not None:
            return self.given_margin
        if self.largest_margin is not None:
            return min(own, self.largest_margin)
        return 0.0 if isinstance(self.second, Wall) else scene


def own_pair(linkage: Linkage, first: Solid, second: Solid, largest_margin: float = math.inf) -> Pair:
    """An axis that carries both solids does not change their distance."""
    between = linkage.bodies.carried[first.body] != linkage.bodies.carried[second.body]
    return Pair(first, second, linkage.joint_levers((first.levers + second.levers) * between), largest_margin)


def link_pairs(
    robot: Robot, linkage: Linkage, links: Mapping[str, Sequence[Solid]], srdf: Srdf | None, postures: Array
) -> tuple[list[Pair], dict[tuple[str, str], str]]:
    """The pairs to check, and the reason for each pair of links that is skipped.

    A link without solids is one whose geometry did not load. Its neighbours are not adjacent.
    """
    survey = _Survey(linkage, postures, [solid for solids in links.values() for solid in solids])
    parents = {link: _nearest_above(link, robot, links) for link in links}
    pairs, skipped = [], {}
    for a, b in itertools.combinations(filter(links.__getitem__, links), 2):
        if a == parents[b] or b == parents[a]:
            skipped[a, b] = "adjacent"
        elif not linkage.driven_between(links[a][0].body, links[b][0].body):
            skipped[a, b] = RIGID
        elif srdf and (reason := srdf.reason_to_skip(a, b)) is not None:
            skipped[a, b] = f"SRDF: {reason}" if reason else "SRDF"
        elif (usual := survey.usual_gap(links[a], links[b])) <= 0.0:
            skipped[a, b] = "overlap in most postures"
        else:
            both = itertools.product(links[a], links[b])
            pairs += [own_pair(linkage, *each, _SHARE_OF_USUAL_GAP * usual) for each in both]
    return pairs, skipped


def sample_postures(lower: Array, upper: Array, others: Sequence[float]) -> Array:
    """Postures that are spread over the limits, or over one turn; the same ones each time."""
    low = np.where(np.isfinite(lower), lower, np.minimum(upper - 2.0 * math.pi, -math.pi))
    high = np.where(np.isfinite(upper), upper, low + 2.0 * math.pi)
    random = np.random.default_rng(0)
    shares = (np.array([random.permutation(_POSTURES) for _ in low]).T + 0.5) / _POSTURES
    return np.hstack([low + shares * (high - low), np.tile(others, (_POSTURES, 1))])


def _nearest_above(link: str, robot: Robot, among: Mapping[str, object]) -> str | None:
    """Links without geometry, such as a flange or the middle of a ball joint, do not part two others."""
    while above := robot.above(link):
        if (link := above[1]) in among:
            return link
    return None


class _Survey:
    """The arm at many postures."""

    def __init__(self, linkage: Linkage, postures: Array, solids: Sequence[Solid]) -> None:
        self._placements = [linkage.place(posture) for posture in postures]
        frames = np.array([at.frames for at in self._placements])
        self._centres = {solid: solid.centre @ frames[:, solid.body] for solid in solids}

    def usual_gap(self, first: Sequence[Solid], second: Sequence[Solid]) -> float:
        """The median distance of two links, or infinity where it is above `_CLOSE_FIT`."""
        both = list(itertools.product(first, second))
        apart = np.array([self._centres[a] - self._centres[b] for a, b in both])
        bounds = np.linalg.norm(apart, axis=2).T - [a.piece.radius + b.piece.radius for a, b in both]
        if np.median(bounds.min(axis=1)) >= _CLOSE_FIT:
            return math.inf
        gaps = []
        for at, row in zip(self._placements, bounds, strict=True):
            gap = _CLOSE_FIT
            for index in row.argsort().tolist():
                if gap <= 0.0 or row[index] >= gap:
                    break
                if place := tracker(*both[index]).nearest(at, gap):
                    gap = place.distance
            gaps.append(gap)
        return usual if (usual := float(np.median(gaps))) < _CLOSE_FIT else math.inf
