"""The jerk limit: the joints move at the average of the law's velocity over the last 2a/j seconds.

The average of a motion keeps its velocity and acceleration limits. Its acceleration is the difference of two
velocities, divided by the window, so its jerk is at most 2a over the window. Each of its postures is an
average of the law's postures, so it keeps the position limits too, and it ends where the law does.
"""

from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.interpolate import PPoly

from velocity_kinematics.control.bounds import Bounds
from velocity_kinematics.control.tail import Waypoint
from velocity_kinematics.model.arrays import Array, norm

DRIFT = 5e-5  # rad. Uneven steps let the law and the joints drift apart; by this much, the law is put right.
_POINTS, _LEAST_SPACING = 4, 0.1  # A tail's points in its first window, and the least share between two.


class _Sample(NamedTuple):
    """The law's velocity, which changes linearly between samples, and its first two integrals."""

    time: float
    velocity: Array
    way: Array
    area: Array

    def toward(self, velocity: Array, span: float, time: float) -> "_Sample":
        """The sample `time` later, on the way to this velocity in `span`."""
        change = (velocity - self.velocity) * (time / span)
        area = self.area + time * (self.way + time * (0.5 * self.velocity + change / 6.0))
        way = self.way + time * (self.velocity + 0.5 * change)
        return _Sample(self.time + time, velocity if time == span else self.velocity + change, way, area)


class JerkLimit:
    """One motion, from rest at `q` to rest."""

    def __init__(self, q: Array, window: float) -> None:
        self._window, zero = window, np.zeros(len(q))
        self._samples = deque([_Sample(-window, zero, zero, zero), _Sample(0.0, zero, zero, zero)])
        self.ahead = q
        """The law's own posture."""
        self.done = False

    def step(self, wanted: Array, q: Array, last: Array, bounds: Bounds, dt: float) -> Array:
        """The joints' next velocity, when the law's is `wanted`. They are at `q`, and moved at `last`."""
        samples, window = self._samples, self._window
        samples.append(now := samples[-1].toward(wanted, dt, dt))
        while samples[1].time <= now.time - window:
            samples.popleft()
        first, second = samples[0], samples[1]
        then = first.toward(second.velocity, second.time - first.time, now.time - window - first.time)
        average = (now.way - then.way) / window
        lag = now.way - (now.area - then.area) / window + (wanted - average) * (0.5 * dt)
        velocity = bounds.enforce(average, q, last, dt)
        self.ahead, due = self.ahead + wanted * dt, q + velocity * dt + lag
        if norm(wanted) and norm(self.ahead - due) > DRIFT:
            self.ahead = due
        self.done = not (norm(wanted) or norm(velocity) or norm(lag) > DRIFT)
        return velocity

    def smoothed(self, tail: Sequence[Waypoint], q: Array, velocity: Array) -> list[Waypoint]:
        """What becomes of the law's braking tail, from the joints' own posture and velocity."""
        window, knots = self._window, [point.time for point in tail]
        at = [knots[-1] + window]
        early = (window * point / _POINTS for point in range(_POINTS + 1))
        for time in sorted({*early, *knots, *(knot + window for knot in knots)}, reverse=True):
            if _LEAST_SPACING * window <= time <= at[-1] - _LEAST_SPACING * window:
                at.append(time)
        times = np.array([*(each.time - self._samples[-1].time for each in self._samples), *knots[1:], at[0]])
        rates = np.array(
            [*(each.velocity for each in self._samples), *(each.velocities for each in tail[1:]), 0.0 * q]
        )
        slopes = (rates[1:] - rates[:-1]) / (times[1:] - times[:-1])[:, None]
        area = PPoly.construct_fast(np.array([slopes, rates[:-1]]), times).antiderivative(2)
        ends = np.array([0.0, *reversed(at)])
        windows = np.array([ends, ends - window])
        ways, speeds = (np.subtract(*area(windows, order)) / window for order in (0, 1))
        speeds[0], speeds[-1] = velocity, 0.0
        return [*map(Waypoint, ends.tolist(), (q + (ways - ways[0])).tolist(), speeds.tolist())]
