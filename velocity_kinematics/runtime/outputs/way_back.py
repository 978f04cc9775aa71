"""The setpoint's way back to an arm that did not follow it, which would otherwise leap when it is freed."""

import math

import numpy as np

from velocity_kinematics.control.servo import Servo
from velocity_kinematics.control.tail import Waypoint
from velocity_kinematics.model.arrays import Array

_SPEED_SHARE = 0.2  # Of the velocity limits. If it was the reading that stuck, the arm really goes this way.


class WayBack:
    """One cubic from rest to rest. Its peak speed is 1.5 d/T, and its peak acceleration 6 d/T²."""

    def __init__(self, servo: Servo, start: Array, end: Array, dt: float) -> None:
        self._start, self._way, self._time = start, end - start, 0.0
        limits, distance = servo.limits, np.abs(self._way)
        acceleration = np.minimum(limits.acceleration, limits.jerk * dt)  # It begins in full.
        times = 1.5 * distance / (_SPEED_SHARE * limits.velocity), np.sqrt(6.0 * distance / acceleration)
        self._duration = max(math.ceil(np.max(times) / dt), 1) * dt
        self._position = start

    def step(self, dt: float) -> tuple[Array, Array, list[Waypoint]]:
        """The next position, the velocity that leads there, and the rest of the way as a tail."""
        self._time += dt
        share, before = min(self._time / self._duration, 1.0), self._position
        self._position = self._start + self._way * (share**2 * (3.0 - 2.0 * share))
        rate = self._way * (6.0 * share * (1.0 - share) / self._duration)
        left = max(self._duration - self._time, dt)
        tail = [
            Waypoint(0.0, self._position.tolist(), rate.tolist()),
            Waypoint(left, (self._start + self._way).tolist(), [0.0] * len(rate)),
        ]
        return self._position, (self._position - before) / dt, tail
