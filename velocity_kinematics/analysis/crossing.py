"""Finding a singular posture of a given family, and a way through it."""

from collections.abc import Iterator
from dataclasses import dataclass
from operator import itemgetter

import numpy as np

from velocity_kinematics.analysis.analysis import analyze
from velocity_kinematics.analysis.families import FAMILIES, Condition, conditions_of
from velocity_kinematics.analysis.good_posture import good_posture, search_box
from velocity_kinematics.analysis.lines import AxisLines
from velocity_kinematics.analysis.scaling import (
    AT_SINGULAR,
    default_length,
    joint_units,
    margins,
    scaled_jacobian,
    structural_rank,
)
from velocity_kinematics.errors import InputError, check_choice, listing
from velocity_kinematics.model.arrays import Array
from velocity_kinematics.model.chain import Chain

# rad, or default lengths for a slide: how far a crossing goes to each side, at most and at least.
_LONGEST, _SHORTEST = 0.6, 0.1
# Starts tried for each condition: the best of the moves of one joint, then random postures.
_ONE_JOINT_STARTS, _RANDOM_STARTS, _SCAN_POINTS = 4, 12, 17
# Newton's method: its most steps, the longest one in rad, and the step of its finite differences.
_STEPS, _LONGEST_STEP, _DIFFERENCE = 40, 0.3, 1e-6
# σ / length at which the search has arrived, and a condition's distance from which σ leads better.
_EXACT, _CLOSE = 1e-12, 1e-3


@dataclass(frozen=True, eq=False)
class Crossing:
    """`posture + s * direction`, for s from −1 to 1, stays inside the limits and is singular at s = 0."""

    posture: Array
    direction: Array
    """It moves one joint."""


def find_singularity(chain: Chain, family: str) -> Crossing:
    """A posture of this family alone: "shoulder", "elbow" or "wrist". It is the same at every call.

    Offsets can keep a redundant arm from losing rank exactly; the posture is then near the singularity.
    """
    check_choice("family", family, FAMILIES)
    conditions = [condition for condition in conditions_of(chain) if condition.families == (family,)]
    if not conditions:
        named = [name for name in FAMILIES if any(name in each.families for each in conditions_of(chain))]
        raise InputError(f"this arm's axes allow no {family} singularity; it has: {listing(named) or 'none'}")
    nearest: tuple[float, Array] | None = None
    for gap, random_starts in ((_LONGEST, 0), (_SHORTEST, _RANDOM_STARTS)):
        search = _Search(chain, gap)
        for posture in search.candidates(conditions, random_starts):
            report = analyze(chain, posture)
            if report.families != (family,) or report.rank < report.structural_rank - 1:
                continue
            if report.margin < AT_SINGULAR:
                return Crossing(posture, search.way_through(posture, family))
            if nearest is None or report.margin < nearest[0]:
                nearest = report.margin, posture
    if nearest is None:
        raise InputError(f"found no {family} singularity, apart from other families, inside the joint limits")
    return Crossing(nearest[1], search.way_through(nearest[1], family))


class _Search:
    """Among the postures that leave each joint this `gap` to its limits, or a quarter of its range."""

    def __init__(self, chain: Chain, gap: float) -> None:
        self._chain = chain
        self._units = joint_units(chain, default_length(chain))
        lower, upper = search_box(chain)
        kept = np.minimum(gap * self._units, (upper - lower) / 4.0)
        self._lower, self._upper = lower + kept, upper - kept

    def candidates(self, conditions: list[Condition], random_starts: int) -> Iterator[Array]:
        """From starts near the good posture first, so that the result looks like an arm at work."""
        good = good_posture(self._chain)
        scan = np.linspace(self._lower, self._upper, _SCAN_POINTS)
        moved = np.array(
            [np.where(joint, row, good) for joint in np.eye(len(good), dtype=bool) for row in scan]
        )
        below_base = np.maximum(-self._chain.pose(moved)[:, 2, 3] / self._chain.size, 0.0)
        effort = 0.1 * np.abs((moved - good) / self._units).sum(axis=1) + 2.0 * below_base
        anywhere = np.random.default_rng(0).uniform(self._lower, self._upper, (random_starts, len(good)))
        for condition in conditions:
            best = np.argsort(effort + [self._distance(condition, q) for q in moved], kind="stable")
            for start in (*moved[best[:_ONE_JOINT_STARTS]], *anywhere):
                near = self.approach(condition, start)
                yield from (self.settle(near), near)

    def approach(self, condition: Condition, q: Array) -> Array:
        """The nearest to meeting the condition that Newton's method gets."""
        visited = []
        for _ in range(_STEPS):
            distance = self._distance(condition, q)
            visited.append((distance, q))
            if distance < _CLOSE:
                break
            nearby = [self._distance(condition, q + step) for step in _DIFFERENCE * np.eye(len(q))]
            q = self._newton(q, distance, (np.array(nearby) - distance) / _DIFFERENCE)
        return min(visited, key=itemgetter(0))[1]

    def settle(self, q: Array) -> Array:
        """On to where the Jacobian itself loses rank: on a calibrated arm, a little way off."""
        last, steps = structural_rank(self._chain) - 1, _DIFFERENCE * np.eye(len(q))
        visited = []
        for _ in range(_STEPS):
            here, *nearby = scaled_jacobian(self._chain, np.vstack([q, q + steps]))
            left, sigma, right = np.linalg.svd(here)
            visited.append((sigma[last], q))
            if sigma[last] < _EXACT:
                break
            q = self._newton(q, sigma[last], left[:, last] @ (nearby - here) @ right[last] / _DIFFERENCE)
        return min(visited, key=itemgetter(0))[1]

    def way_through(self, q: Array, family: str) -> Array:
        """Along the joint that leaves the singularity fastest, short of any limit and any other family."""
        chain, steps = self._chain, np.diag(self._units)
        relief = np.minimum(margins(chain, q + _SHORTEST * steps), margins(chain, q - _SHORTEST * steps))
        joint = int(relief.round(6).argmax())
        gap = min(q[joint] - chain.limits.lower[joint], chain.limits.upper[joint] - q[joint])
        reach = min(_LONGEST, gap / self._units[joint])
        while reach > 1.5 * _SHORTEST and any(
            analyze(chain, q + s * steps[joint]).families not in ((), (family,))
            for s in np.linspace(-reach, reach, 2 * _SCAN_POINTS)
        ):
            reach /= 1.5
        return np.asarray(reach * steps[joint])

    def _distance(self, condition: Condition, q: Array) -> float:
        return condition.distance(AxisLines(self._chain, q))

    def _newton(self, q: Array, value: float, gradient: Array) -> Array:
        slope = (gradient * self._units).round(7)  # Rounding error must not move a joint that plays no part.
        slope[np.where(slope > 0.0, q <= self._lower, q >= self._upper)] = 0.0
        steepness = float(np.linalg.norm(slope))
        if not steepness:
            return q
        step = min(value / steepness, _LONGEST_STEP) * slope / steepness
        return np.asarray(np.clip(q - step * self._units, self._lower, self._upper))
