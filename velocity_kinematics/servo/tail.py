"""Joint trajectories, and the braking tail that ends each of the servo's."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from velocity_kinematics.model.arrays import Array
from velocity_kinematics.servo.bounds import Bounds
from velocity_kinematics.servo.constraints.constraint import Margins
from velocity_kinematics.servo.smoothing import MovingAverage, averaged
from velocity_kinematics.servo.solver import NoSolutionError, least_distance

_SHORTEST_SEGMENT = 1e-6  # s: keeps a trajectory's times increasing when they are rounded to nanoseconds.
# A straight line leaves a curved boundary soonest at its start, and a swerve takes hold latest there. Twice
# the swerve that the end needs covers all of the way.
_SWERVE = 2.0
# A swerve takes time, which lengthens the way. Each round allows this much more time than the last needed.
_SWERVE_ROUNDS, _SPARE_TIME = 4, 1.15
# Under a jerk limit: the points within the first window, and the least share of it between any two points.
_POINTS_PER_WINDOW, _LEAST_SPACING = 4, 0.1


class Waypoint(NamedTuple):
    """A point of a trajectory. Lists, because at this size they are faster than arrays."""

    time: float
    positions: Sequence[float]
    velocities: Sequence[float] = ()
    accelerations: Sequence[float] = ()
    effort: Sequence[float] = ()


def braking_tail(
    start: Waypoint,
    lower: Sequence[float],
    upper: Sequence[float],
    acceleration: Sequence[float],
    coast: float,
) -> list[Waypoint]:
    """From `start` to rest: on at the same speed for up to `coast` seconds, then at constant deceleration.

    The joints stop together, on a line in joint space. One that would pass a position limit that way stops
    sooner, at a point of its own, so a cubic between the points is exactly this motion.
    """
    time, positions, velocities = start[:3]
    shortest = [abs(v) / a for v, a in zip(velocities, acceleration, strict=True)]
    if not any(shortest):
        return [start]
    duration = max(*shortest, _SHORTEST_SEGMENT)
    to_limit = [
        ((high if v > 0.0 else low) - q) / v if v else math.inf
        for q, v, low, high in zip(positions, velocities, lower, upper, strict=True)
    ]
    points = [start]
    coast = min(coast, min(to_limit) - duration / 2)
    if coast >= _SHORTEST_SEGMENT:
        time, positions = time + coast, [q + v * coast for q, v in zip(positions, velocities, strict=True)]
        points.append(Waypoint(time, positions, velocities))
    if coast >= 0.0:
        rest = [q + v * duration / 2 for q, v in zip(positions, velocities, strict=True)]
        return [*points, Waypoint(time + duration, rest, [0.0] * len(rest))]

    stops = [
        _SHORTEST_SEGMENT * max(1, math.floor(min(duration, max(least, 2 * left)) / _SHORTEST_SEGMENT))
        for least, left in zip(shortest, to_limit, strict=True)
    ]
    for knot in sorted(set(stops)):
        joints = [
            (q, v, min(knot, stop), stop) for q, v, stop in zip(positions, velocities, stops, strict=True)
        ]
        reached = [q + v * t * (1 - t / stop / 2) for q, v, t, stop in joints]
        points.append(Waypoint(time + knot, reached, [v * (1 - t / stop) for _, v, t, stop in joints]))
    return points


def clear_tail(
    start: Waypoint, bounds: Bounds, constraints: Sequence[Margins], moved: Array, coast: float
) -> list[Waypoint]:
    """A `braking_tail` that also uses up no margin. The constraints were seen `moved` before `start`.

    The law keeps room to brake along the tool's path, which a straight line in joint space leaves. Where
    that line would end past a margin, the tail does not coast, and swerves as little as keeps it inside.
    """
    limits = bounds.lower.tolist(), bounds.upper.tolist(), bounds.acceleration.tolist()
    tail = braking_tail(start, *limits, coast)
    reach = math.dist(tail[-1].positions, start.positions) + math.hypot(*moved.tolist())
    near = [each for each in constraints if not each.of_joints and each.room < reach]
    if not near or len(tail) == 1:
        return tail
    position, velocity = np.array(start.positions), np.array(start.velocities)
    floors = np.minimum(np.concatenate([each.distances for each in near]), 0.0)

    def missing(way: Array) -> Array:
        return np.asarray(floors - np.concatenate([each.after(moved + way) for each in near]))

    for candidate in (tail, braking_tail(start, *limits, 0.0)) if coast else (tail,):
        if missing(candidate[-1].positions - position).max() <= 0.0:
            return candidate
    rows = np.concatenate([*(each.gradients for each in near), -np.eye(len(position)), np.eye(len(position))])
    rows *= velocity != 0.0  # A joint that stands still may be locked.
    tail, duration = candidate, candidate[-1].time - start.time
    try:
        for _ in range(_SWERVE_ROUNDS):
            way = velocity * (0.5 * duration)
            room = np.maximum(bounds.gaps(position), 0.0) + rows[len(floors) :].dot(way)
            short = missing(way)
            swerve = least_distance(
                rows, np.concatenate([np.where(short > 0.0, _SWERVE, 1.0) * short, -room])
            ).x
            # Each half of the tail has a constant acceleration: −v/T ± 4·swerve/T².
            speeds, a = np.abs(velocity), bounds.acceleration
            needed = float(
                ((speeds + np.sqrt(speeds * speeds + 16.0 * a * np.abs(swerve))) / (2.0 * a)).max()
            )
            if needed <= duration:
                middle = 0.5 * velocity + swerve * (2.0 / duration)
                halfway = position + (velocity + middle) * (0.25 * duration)
                return [
                    start,
                    Waypoint(start.time + 0.5 * duration, halfway.tolist(), middle.tolist()),
                    Waypoint(start.time + duration, (position + way + swerve).tolist(), [0.0] * len(way)),
                ]
            duration = _SPARE_TIME * needed
    except NoSolutionError:
        pass
    return tail  # Nothing keeps the margins, as when an obstacle has just appeared: stop soonest.


def smoothed_tail(start: Waypoint, tail: Sequence[Waypoint], average: MovingAverage) -> list[Waypoint]:
    """What the jerk limit makes of the law's `tail`, from the joints' own position and velocity `start`."""
    window, (times, velocities) = average.window, average.history()
    knots, rest = [point.time for point in tail], tail[-1].time + window
    wanted = sorted({*np.linspace(0.0, window, _POINTS_PER_WINDOW + 1), *knots, *(t + window for t in knots)})
    at = [rest]
    for time in reversed(wanted):
        if _LEAST_SPACING * window <= time <= at[-1] - _LEAST_SPACING * window:
            at.append(time)
    at.reverse()
    every = [*velocities, *(point.velocities for point in tail[1:]), tail[-1].velocities]
    speeds, ways = averaged(np.array([*times, *knots[1:], rest]), np.array(every), window, np.array(at))
    speeds[-1] = 0.0
    return [start, *map(Waypoint, at, (ways + start.positions).tolist(), speeds.tolist())]
