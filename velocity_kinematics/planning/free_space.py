"""Which postures, and which straight lines between them, keep the servo's margins with some to spare.

A pair's distance changes by at most its levers times the way that the joints go. A line is halved until that
proves each part of it, so it cannot pass through a wall, however thin.
"""

import math
from collections import deque
from collections.abc import Iterator, Sequence

import numpy as np

from velocity_kinematics.control.limits.constraint import ConstraintLimit
from velocity_kinematics.control.limits.margins import Horizon, NoSolutionError
from velocity_kinematics.control.limits.stack import STANDOFF
from velocity_kinematics.control.settings import ServoSettings
from velocity_kinematics.model.arrays import Array, norm
from velocity_kinematics.model.group import JointGroup
from velocity_kinematics.references.route_curve import ROUNDING
from velocity_kinematics.world.distance import piece_place
from velocity_kinematics.world.model import CollisionModel
from velocity_kinematics.world.narrow_phase import tracker
from velocity_kinematics.world.pairs import Pair
from velocity_kinematics.world.solids import Linkage, Obstacle, Placement, Solid, Wall
from velocity_kinematics.world.workcell import Workcell, workcell_scene

# rad of joint motion that are kept from each margin: along a line, which the servo follows exactly, and
# where a corner may be near, which it cuts.
ON_A_LINE = 2.0 * STANDOFF
AT_A_CORNER = ON_A_LINE + ROUNDING
# m. Distances that differ by less are the same.
_SAME = 1e-6
# m. A part of a line in which a pair moves less than this is not halved again.
_FINEST = 1e-4
# m of motion for which the near pairs are listed at once.
_STRETCH = 0.4
# rad. A constraint says nothing about its curvature, so it is asked at least this often along a line.
_CONSTRAINT_STEP = 0.05
# A pair that has the same distance at this many random postures has it at all.
_PROBES = 8

Key = tuple[Solid, Obstacle] | ConstraintLimit
Gaps = dict[Key, float]
"""What is left of some margins: in m for a pair, and in rad of joint motion for a constraint."""


class FreeSpace:
    """The scene as it is when this is made. It shares nothing that changes with the model or a servo."""

    def __init__(
        self,
        arm: JointGroup,
        settings: ServoSettings,
        collisions: CollisionModel | None,
        workcell: Workcell | None,
        constraints: Sequence[ConstraintLimit],
        start: Array,
    ) -> None:
        self._scenes = [] if collisions is None else [collisions.snapshot]
        self._others = () if collisions is None else collisions.other_positions
        self._linkage = self._scenes[0].arm.linkage if self._scenes else Linkage(arm)
        self._scenes += [workcell_scene(workcell, arm, self._linkage)] if workcell else []
        self._margins = settings.collision_margin, settings.self_collision_margin
        self._constraints, count = constraints, len(start)
        self._own_levers = [
            np.array([pair.levers[:count] for pair in scene.arm.pairs]).reshape(-1, count)
            for scene in self._scenes
        ]
        self._levers = np.vstack([np.zeros(count), *(each.arm.levers[:, :count] for each in self._scenes)])
        self._tight: dict[bytes, Gaps] = {}
        self._constant: set[Key] = set()
        self._constant = self._constant_pairs(start)

    def tight(self, q: Array) -> Gaps:
        """The margins that have too little to spare for a corner at `q`."""
        if (gaps := self._tight.get(q.tobytes())) is None:
            gaps = self._tight[q.tobytes()] = dict(self._tight_at(q))
        return gaps

    def allows_corner(self, q: Array) -> bool:
        """Whether a route may have a corner at `q`."""
        if q.tobytes() not in self._tight and next(self._tight_at(q), None) is None:
            self._tight[q.tobytes()] = {}
        return self._tight.get(q.tobytes()) == {}

    def violation(self, q: Array, tolerance: float = _SAME) -> str:
        """The margin that `q` is deepest inside, in words. Empty if there is none."""
        gaps = self.tight(q)
        if min(gaps.values(), default=0.0) >= -tolerance:
            return ""
        key = min(gaps, key=gaps.__getitem__)
        if isinstance(key, ConstraintLimit):
            return f"the constraint {self._name(key, q)}"
        first, second = key
        if isinstance(second, Wall):
            return f"{first.name or 'the tool'} and the workcell's {second.name}"
        return f"{first.name} and {second.name}, {-1000.0 * gaps[key]:.1f} mm inside their margin"

    def line_is_free(self, a: Array, b: Array, spare: float = AT_A_CORNER) -> bool:
        """Whether the line keeps `spare` rad from each margin.

        A margin that is tight at an end need keep only `ON_A_LINE` in that half, or what it has at the end.
        """
        ends = self.tight(a), self.tight(b)
        return self._pairs_allow(a, b - a, spare, ends) and all(
            self._constraint_allows(each, a, b - a, spare, ends) for each in self._constraints
        )

    def _pairs_allow(self, a: Array, way: Array, spare: float, ends: tuple[Gaps, Gaps]) -> bool:
        sizes = np.abs(way)
        count = max(math.ceil(self._levers.dot(sizes).max() / _STRETCH), 1)
        # Each part is its middle, half of its width, and the pairs that are not proven for it.
        middles = sorted(((np.arange(count) + 0.5) / count).tolist(), key=lambda middle: abs(middle - 0.5))
        parts = deque[tuple[float, float, list[Pair] | None]]((each, 0.5 / count, None) for each in middles)
        while parts:
            middle, half, pairs = parts.popleft()
            at, unproven = self._place(a + way * middle), []
            for pair in self._near(at, sizes * half) if pairs is None else pairs:
                levers, margin = pair.levers[: len(a)], pair.margin(*self._margins)
                needed = _needed(pair.solids, norm(levers), spare, ends, middle)
                reach = float(levers.dot(sizes)) * half
                distance = _distance(pair, at, margin + needed, margin + max(needed, reach))
                if distance < margin + needed:
                    return False
                # Beside a tight end, too little is left to prove the margin. It still proves no contact.
                if reach > max(distance - margin, min(distance, ON_A_LINE * norm(levers)), _FINEST):
                    unproven.append(pair)
            if unproven:
                parts += [(middle + side * half, 0.5 * half, unproven) for side in (-0.5, 0.5)]
        return True

    def _constraint_allows(
        self, constraint: ConstraintLimit, a: Array, way: Array, spare: float, ends: tuple[Gaps, Gaps]
    ) -> bool:
        share, length = 0.0, norm(way) or 1.0
        while share < 1.0:
            gap = _constraint_gap(constraint, a + way * share)
            if gap < _needed(constraint, 1.0, spare, ends, share) or gap == -math.inf:
                return False
            share += min(max(gap, ON_A_LINE), _CONSTRAINT_STEP) / length
        return True

    def _tight_at(self, q: Array) -> Iterator[tuple[Key, float]]:
        for constraint in self._constraints:
            if (gap := _constraint_gap(constraint, q)) < AT_A_CORNER:
                yield constraint, gap
        at = self._place(q)
        for pair in self._near(at, np.zeros(len(q))):
            margin = pair.margin(*self._margins)
            enough = margin + AT_A_CORNER * norm(pair.levers[: len(q)])
            if (distance := _distance(pair, at, enough, enough)) < enough:
                yield pair.solids, distance - margin

    def _near(self, at: Placement, stray: Array) -> list[Pair]:
        """The pairs that may be tight while each joint is within `stray` of this posture, nearest first."""
        found, stray = list[tuple[float, Pair]](), stray + AT_A_CORNER
        for scene, levers in zip(self._scenes, self._own_levers, strict=True):
            widest, bounds = max(*self._margins, scene.arm.widest_margin), scene.arm.bounds(at)
            near = np.flatnonzero(bounds < widest + levers.dot(stray)).tolist()
            found += [(bounds.item(number), scene.arm.pairs[number]) for number in near]
            found += scene.obstacles_near([at], widest + scene.arm.levers[:, : len(stray)].dot(stray))
        found.sort(key=lambda each: each[0])
        return [pair for _, pair in found if pair.solids not in self._constant]

    def _constant_pairs(self, start: Array) -> set[Key]:
        """The tight pairs that no joint parts, such as a table and the link that turns just above it."""
        probes = np.random.default_rng(0).uniform(-math.pi, math.pi, (_PROBES, len(start)))
        at, tight, constant = self._place(start), dict(self._tight_at(start)), set[Key]()
        for pair in self._near(at, np.zeros(len(start))):
            if pair.solids in tight:
                distance = tight[pair.solids] + pair.margin(*self._margins)
                beyond = max(distance, 0.0) + _FINEST
                others = (_distance(pair, self._place(start + each), beyond, beyond) for each in probes)
                if all(abs(other - distance) < 0.5 * _FINEST for other in others):
                    constant.add(pair.solids)
        return constant

    def _place(self, q: Array) -> Placement:
        return self._linkage.place(np.concatenate((q, self._others)))

    @staticmethod
    def _name(constraint: ConstraintLimit, q: Array) -> str:
        try:
            margins = constraint.margins(q, _at_rest(q))
        except NoSolutionError as error:
            return str(error)
        return margins.cause(0)[1] if margins else ""


def _needed(key: Key, lever: float, spare: float, ends: tuple[Gaps, Gaps], share: float) -> float:
    """The gap that a margin must have at this share of a line."""
    gaps = [
        end[key] for end, near in zip(ends, (share <= 0.5, share >= 0.5), strict=True) if near and key in end
    ]
    return min(ON_A_LINE * lever, min(gaps) - _SAME) if gaps else spare * lever


def _distance(pair: Pair, at: Placement, exact: float, within: float) -> float:
    """A lower bound on the distance. It is exact below `exact`, and need be no higher than `within`."""
    first, second = pair.solids
    if isinstance(second, Solid):
        pose = at.transform(second.body, first.body) * first.transform
        hulls = piece_place(first.piece, pose, second.piece, second.transform).distance
        if hulls >= exact or not (first.piece.parts or second.piece.parts):
            return hulls
        within = min(within, exact + _STRETCH / 40.0)
    place = tracker(first, second).nearest(at, within)
    return place.distance if place else within


def _constraint_gap(constraint: ConstraintLimit, q: Array) -> float:
    """The joint motion, in rad, that takes the nearest of its margins to zero, to first order."""
    try:
        margins = constraint.margins(q, _at_rest(q))
    except NoSolutionError:
        return -math.inf
    if margins is None:
        return math.inf
    slopes = np.linalg.norm(margins.gradients, axis=1)
    flat = np.where(margins.distances < 0.0, -np.inf, np.inf)
    return float(np.divide(margins.distances, slopes, out=flat, where=slopes > 0.0).min())


def _at_rest(q: Array) -> Horizon:
    return Horizon(np.zeros(len(q)), 0.0, 0.0, 0.0)
