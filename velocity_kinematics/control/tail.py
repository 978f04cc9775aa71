"""Joint trajectories, and the braking tail that ends each of the servo's."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from velocity_kinematics.control.bounds import Bounds
from velocity_kinematics.model.arrays import Array, largest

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
    shortest = np.abs(velocity) / bounds.acceleration
    if not (duration := largest(shortest)):
        return [Waypoint(0.0, q.tolist(), velocity.tolist())]
    gaps = np.maximum(np.where(velocity > 0.0, bounds.upper - q, q - bounds.lower), 0.0)
    to_limit = np.divide(gaps, np.abs(velocity), out=np.full(len(q), math.inf), where=velocity != 0.0)
    coast = _TICK * round(max(min(coast, to_limit.min() - 0.5 * duration - _TICK), 0.0) / _TICK)
    sooner = np.floor(np.maximum(shortest, 2.0 * to_limit) / _TICK)
    stops = _TICK * np.maximum(np.minimum(sooner, math.ceil(duration / _TICK)), 1.0)
    times = np.array(sorted({0.0, coast, *(coast + stops).tolist()}))[:, None]
    braked = np.where(times >= coast + stops, 1.0, np.maximum(times - coast, 0.0) / stops)
    positions = q + velocity * (np.minimum(times, coast) + stops * braked * (1.0 - 0.5 * braked))
    return [*map(Waypoint, times[:, 0].tolist(), positions.tolist(), (velocity * (1.0 - braked)).tolist())]
