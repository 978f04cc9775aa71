"""Joint trajectories, and the braking tail that ends each of the servo's."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from velocity_kinematics.control.bounds import Bounds
from velocity_kinematics.model.arrays import Array

_TICK = 1e-6  # s between two points at least, so that their times still increase when rounded to nanoseconds.


class Waypoint(NamedTuple):
    """A point of a trajectory. Lists, because a message needs them."""

    time: float
    positions: Sequence[float]
    velocities: Sequence[float] = ()
    accelerations: Sequence[float] = ()
    effort: Sequence[float] = ()


def braking_tail(q: Array, velocity: Array, bounds: Bounds, coast: float) -> list[Waypoint]:
    """The straight stop that the law has checked, after up to `coast` seconds at the same speed.

    A joint that would pass its position limit that way stops sooner, at a point of its own, so a cubic
    between the points is exactly this motion.
    """
    positions, rates = q.tolist(), velocity.tolist()  # Arrays would take as long as a tenth of the cycle.
    shortest = [abs(v) / a for v, a in zip(rates, bounds.acceleration.tolist(), strict=True)]
    if not (duration := max(shortest)):
        return [Waypoint(0.0, positions, rates)]
    joints = zip(positions, rates, bounds.lower.tolist(), bounds.upper.tolist(), strict=True)
    to_limit = [
        max(((high if v > 0.0 else low) - p) / v, 0.0) if v else math.inf for p, v, low, high in joints
    ]
    coast = _TICK * round(max(min(coast, min(to_limit) - 0.5 * duration - _TICK), 0.0) / _TICK)
    latest = math.ceil(duration / _TICK)
    stops = [
        _TICK * max(math.floor(min(max(least, 2.0 * most) / _TICK, latest)), 1)
        for least, most in zip(shortest, to_limit, strict=True)
    ]

    def at(time: float) -> Waypoint:
        braked = [1.0 if time >= coast + stop else max(time - coast, 0.0) / stop for stop in stops]
        coasted, each = min(time, coast), zip(positions, rates, stops, braked, strict=True)
        return Waypoint(
            time,
            [p + v * (coasted + stop * b * (1.0 - 0.5 * b)) for p, v, stop, b in each],
            [v * (1.0 - b) for v, b in zip(rates, braked, strict=True)],
        )

    return [*map(at, sorted({0.0, coast, *(coast + stop for stop in stops)}))]
