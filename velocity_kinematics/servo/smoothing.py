"""The jerk limit: the joints move at the average of the law's velocity over the last 2a/j seconds.

The average of a motion keeps its velocity and acceleration limits. Its acceleration is the difference of two
velocities, divided by the window, so its jerk is at most 2a over the window. Each of its postures is an
average of the law's postures, so it keeps the position limits too, and it ends where the law does.
"""

from collections import deque
from typing import NamedTuple

import numpy as np

from velocity_kinematics.model.arrays import Array


class _Sample(NamedTuple):
    """The law's velocity, which changes linearly between samples, and its first two integrals."""

    time: float
    velocity: Array
    way: Array
    area: Array


class MovingAverage:
    """One motion, from rest to rest."""

    def __init__(self, window: float, joints: int) -> None:
        self.window, zero = window, np.zeros(joints)
        self._samples = deque([_Sample(-window, zero, zero, zero), _Sample(0.0, zero, zero, zero)])

    def step(self, velocity: Array, dt: float) -> tuple[Array, Array]:
        """The joints' velocity when the law's is `velocity`, and how far they then are behind the law."""
        samples = self._samples
        samples.append(now := _between(samples[-1], velocity, dt, dt))
        start = now.time - self.window
        while samples[1].time <= start:
            samples.popleft()
        then = _between(
            samples[0], samples[1].velocity, samples[1].time - samples[0].time, start - samples[0].time
        )
        average = (now.way - then.way) / self.window
        return average, now.way - (now.area - then.area) / self.window + (velocity - average) * (0.5 * dt)

    def history(self) -> tuple[list[float], list[Array]]:
        """The law's velocities within the window, with their times before now."""
        end = self._samples[-1].time
        return [each.time - end for each in self._samples], [each.velocity for each in self._samples]


def averaged(times: Array, velocities: Array, window: float, at: Array) -> tuple[Array, Array]:
    """The velocities at the times `at`, and the ways covered since time 0, of the averaged motion.

    The law's velocity changes linearly between `times`, which reach from before −`window` to beyond `at`.
    """
    spans = np.diff(times)[:, None]
    slopes = np.diff(velocities, axis=0) / spans
    ways = np.cumsum(
        np.vstack([0.0 * velocities[0], spans * (velocities[:-1] + 0.5 * spans * slopes)]), axis=0
    )
    gained = spans * (ways[:-1] + spans * (0.5 * velocities[:-1] + spans * slopes / 6.0))
    areas = np.cumsum(np.vstack([0.0 * velocities[0], gained]), axis=0)
    ends = np.append(0.0, at) - [[0.0], [window]]
    piece = np.clip(np.searchsorted(times, ends, "right") - 1, 0, len(spans) - 1)
    t, velocity, slope = (ends - times[piece])[..., None], velocities[piece], slopes[piece]
    way = ways[piece] + t * (velocity + 0.5 * t * slope)
    area = areas[piece] + t * (ways[piece] + t * (0.5 * velocity + t * slope / 6.0))
    position = (area[0] - area[1]) / window
    return (way[0, 1:] - way[1, 1:]) / window, position[1:] - position[0]


def _between(start: _Sample, to_velocity: Array, span: float, time: float) -> _Sample:
    """The sample `time` after `start`, on the way to `to_velocity` in `span`."""
    change = (to_velocity - start.velocity) * (time / span)
    mean = start.velocity + 0.5 * change
    area = start.area + time * (start.way + time * (0.5 * start.velocity + change / 6.0))
    return _Sample(
        start.time + time,
        to_velocity if time == span else start.velocity + change,
        start.way + time * mean,
        area,
    )
