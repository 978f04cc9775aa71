"""Joint trajectories, and the braking tail that ends each of the servo's."""

import math
from collections.abc import Sequence
from typing import NamedTuple

_SHORTEST_SEGMENT = 1e-6  # s: keeps a trajectory's times increasing when they are rounded to nanoseconds.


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
