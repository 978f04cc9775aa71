"""Which singularity a posture is near, from how the arm's axes lie.

An arm's build (which axes are parallel, which meet) gives it a list of conditions. Each is a distance,
about an angle in radians, whose zero is by itself enough to make the Jacobian lose rank. That is why a name
cannot be wrong: axes that line up without costing a direction, as a 7R's may, meet no condition.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from itertools import pairwise

import numpy as np

from velocity_kinematics.analysis.lines import AxisLines, moving_joints
from velocity_kinematics.analysis.scaling import default_length, structural_rank
from velocity_kinematics.model.chain import Chain

FAMILIES = ("shoulder", "elbow", "wrist")

# A condition this close is met: 2.3°, which leaves room for calibration.
_MET = 0.04
# Further out, the nearest condition is named, and those within this factor of it.
_AS_NEAR = 1.5
# Two conditions at a distance d bring σ / length down to about (d / this)². One further off explains nothing.
_JOINT_EFFECT = 2.5
# rad from a straight wrist or elbow, for each unit of σ / length.
_ANGLE_PER_SIGMA = 2.0
# A 7R on a mobile base. A chain with more joints to spare is a snake, which has no one shoulder or elbow.
_MOST_SPARE = 4


@dataclass(frozen=True)
class Condition:
    """One way for the arm to be singular."""

    families: tuple[str, ...]
    distance: Callable[[AxisLines], float]
    straightness: Callable[[AxisLines], float] | None = None
    """For an elbow: 1 when stretched, −1 when folded."""


def conditions_met(chain: Chain, lines: AxisLines, margin: float) -> list[Condition]:
    """The conditions that account for a posture whose σ / length is as low as `margin`."""
    distances = [(condition, condition.distance(lines)) for condition in conditions_of(chain)]
    nearest = min((distance for _, distance in distances), default=math.inf)
    reach = max(_MET, min(_AS_NEAR * nearest, _JOINT_EFFECT * math.sqrt(margin)))
    return [condition for condition, distance in distances if distance <= reach]


def names_of(conditions: Sequence[Condition]) -> tuple[str, ...]:
    """From the base outward; "other" where no condition is met."""
    named = {family for condition in conditions for family in condition.families}
    return tuple(family for family in FAMILIES if family in named) or ("other",)


@lru_cache(maxsize=64)
def conditions_of(chain: Chain) -> tuple[Condition, ...]:
    """All that this arm's build allows."""
    home = AxisLines(chain, np.zeros(len(chain.joint_names)))
    rank = structural_rank(chain)
    joints = len(moving_joints(chain))
    spare = joints - rank
    found = list(_planar_elbows(chain, home, spare))
    if rank < 6 and not spare and home.turn(0, len(home) - 1) and not home.parallel(0, min(1, len(home) - 1)):
        found += _tool_on_first_axis(chain, home)
    if len(home) == joints:  # With mimic joints, an axis is not a column of the Jacobian.
        if not spare:
            found += _dependent_axes(chain, home)
        if rank == 6 and spare <= _MOST_SPARE:
            for wrist in _wrists(home):
                found += _stuck_wrist_point(home, wrist, spare)
    return tuple(found)


def _planar_elbows(chain: Chain, home: AxisLines, spare: int) -> Iterator[Condition]:
    """Three parallel axes in one plane (a UR, a SCARA, a palletiser); with spare joints, as many more."""
    starts = [axis for axis in range(1, len(home)) if not home.parallel(axis - 1, axis)]
    for start, stop in pairwise([0, *starts, len(home)]):
        run = [axis for axis in range(start, stop) if home.turn(axis)]
        hinges = run[:1] + [b for a, b in pairwise(run) if not home.passes(a, home.origins[b])]
        if len(hinges) >= 3 + spare and _bends_freely(chain, home, run):
            yield _straight(hinges)


def _bends_freely(chain: Chain, home: AxisLines, run: list[int]) -> bool:
    """Whether each of these parallel axes has a joint to itself, or two joints drive a parallelogram."""
    if chain.coupling is None:
        return True
    turns = (home.directions[run] @ home.directions[run[0]])[:, None] * chain.coupling[run]
    drivers = turns.any(axis=0)
    if np.delete(chain.coupling, run, axis=0)[:, drivers].any():
        return False
    return bool(
        drivers.sum() == len(run) or (drivers.sum() == 2 and np.allclose(turns.sum(axis=0), 0, atol=1e-3))
    )


def _straight(hinges: list[int]) -> Condition:
    def bends(lines: AxisLines) -> list[tuple[float, float]]:
        triples = zip(hinges, hinges[1:], hinges[2:], strict=False)
        return [lines.bend(lines.origins[a], b, lines.origins[c]) for a, b, c in triples]

    return Condition(
        ("elbow",),
        lambda lines: math.hypot(*(sine for sine, _ in bends(lines))),
        lambda lines: min(cosine for _, cosine in bends(lines)),
    )


def _tool_on_first_axis(chain: Chain, home: AxisLines) -> Iterator[Condition]:
    """The shoulder of a 4R or 5R: its last axis lies on its first."""
    drivers = [axis.driver for axis in chain.geometry.axes]
    last, length = len(home) - 1, default_length(chain)
    if last >= 3 and drivers.count(drivers[0]) == drivers.count(drivers[-1]) == 1:
        yield Condition(
            ("shoulder",),
            lambda lines: math.hypot(lines.sine(0, last), lines.distance(0, lines.origins[last]) / length),
        )


def _dependent_axes(chain: Chain, home: AxisLines) -> Iterator[Condition]:
    """With no joint to spare, any few axes that depend on each other cost a direction."""
    count, length = len(home), default_length(chain)
    wrist = range(count - 3, count)
    if home.meet(wrist):
        yield Condition(("wrist",), lambda lines: lines.volume(wrist))
        if count > 3 and home.turn(0) and not home.parallel(0, 1) and not home.passes(0, home.centre(wrist)):
            yield Condition(("shoulder",), lambda lines: lines.distance(0, lines.centre(wrist)) / length)
    elif count == 6 and home.turn(1, 2, 3, 4, 5) and home.parallel(1, 2) and home.parallel(2, 3):
        # A UR. A fourth parallel axis is one too many, and two axes that meet can stand in for it.
        crossed = home.meet(range(4, 6))
        yield Condition(("wrist",), lambda lines: lines.volume(wrist) if crossed else lines.sine(3, 5))
    elif count == structural_rank(chain) == 6 and home.turn(*wrist) and (pairs := _wrists(home)):
        yield from _offset_wrist(home, pairs[-1], length)
    if count > 3 and home.meet(range(3)):
        yield Condition(("shoulder",), lambda lines: lines.volume(range(3)))


def _offset_wrist(home: AxisLines, pair: range, length: float) -> Iterator[Condition]:
    """An xArm, of whose last three axes only a `pair` meet.

    The offset moves the three singularities of a spherical wrist a little, and blends them into one surface.
    A posture on that surface is named for the one that it is nearest to.
    """
    shoulder = _upper_arm_start(home, 2)
    if not shoulder or any(home.passes(2, home.centre(end)) for end in (shoulder, pair)):
        return

    def bend(lines: AxisLines) -> tuple[float, float]:
        return lines.bend(lines.centre(shoulder), 2, lines.centre(pair))

    spherical = [
        Condition(("wrist",), lambda lines: lines.volume(range(3, 6))),
        Condition(("elbow",), lambda lines: bend(lines)[0], lambda lines: bend(lines)[1]),
    ]
    if home.turn(0):
        spherical.append(
            Condition(("shoulder",), lambda lines: lines.distance(0, lines.centre(pair)) / length)
        )

    def distance(own: Condition, lines: AxisLines) -> float:
        lead = own.distance(lines) - min(other.distance(lines) for other in spherical)
        return max(_ANGLE_PER_SIGMA * lines.freedom(lines.centre(pair)), lead)

    for condition in spherical:
        yield replace(condition, distance=partial(distance, condition))


def _wrists(home: AxisLines) -> list[range]:
    """Among the last three axes, those that meet: all three, or else any two neighbours."""
    end = len(home)
    if home.meet(range(end - 3, end)):
        return [range(end - 3, end)]
    return [pair for pair in (range(end - 2, end), range(end - 3, end - 1)) if home.meet(pair)]


def _stuck_wrist_point(home: AxisLines, wrist: range, spare: int) -> Iterator[Condition]:
    """The ways in which the point where the `wrist` axes meet can lose a direction."""
    if not spare and home.turn(0, 1) and not home.parallel(0, 1):
        # It lies in the plane that holds the first axis and is parallel to the second.
        yield Condition(
            ("shoulder",),
            lambda lines: float(np.linalg.norm(lines.directions[1] @ lines.velocities(lines.centre(wrist)))),
        )
    elbow = wrist[0] - 1
    if wrist == range(3, 6) and home.turn(0, 1) and home.parallel(0, 1):  # A SCARA that carries a wrist.
        elbow = 1
    shoulder = _upper_arm_start(home, elbow)
    if not shoulder or any(home.passes(elbow, home.centre(end)) for end in (shoulder, wrist)):
        return

    def bend(lines: AxisLines) -> tuple[float, float]:
        return lines.bend(lines.centre(shoulder), elbow, lines.centre(wrist))

    yield Condition(
        ("elbow",),
        lambda lines: max(bend(lines)[0], lines.mobility(lines.centre(wrist))),
        lambda lines: bend(lines)[1],
    )
    if spare == 1 and elbow == 3:
        yield from _ball_joints(home, shoulder, wrist)


def _upper_arm_start(home: AxisLines, elbow: int) -> range | None:
    """The axis before the elbow if it is parallel to it, or else the two before it if they meet."""
    if not home.turn(elbow - 1, elbow):
        return None
    if home.parallel(elbow - 1, elbow):
        third = home.turn(elbow - 2) and home.parallel(elbow - 2, elbow)
        return None if third else range(elbow - 1, elbow)
    return range(elbow - 2, elbow) if home.meet(range(elbow - 2, elbow)) else None


def _ball_joints(home: AxisLines, shoulder: range, wrist: range) -> Iterator[Condition]:
    """A 7R: three axes, an elbow and three more. One set of three may flatten at no cost.

    It costs a direction if it flattens square to the elbow's axis, or if both sets flatten.
    """
    first, last = range(3), range(4, 7)

    def square_to_elbow(axes: range, far_end: range) -> Callable[[AxisLines], float]:
        return lambda lines: max(
            float(np.linalg.norm(lines.directions[list(axes)] @ lines.directions[3])),
            lines.mobility(lines.centre(far_end)),
        )

    if home.turn(*first):
        yield Condition(("shoulder",), square_to_elbow(first, wrist))
    if home.turn(*last):
        yield Condition(("wrist",), square_to_elbow(last, shoulder))
    if home.meet(first) and home.meet(last):
        yield Condition(("shoulder", "wrist"), lambda lines: max(lines.volume(first), lines.volume(last)))
