"""Velocities for a forward controller, with feedback that keeps the arm at the servo's position."""

import math
from collections.abc import Sequence

import numpy as np

from velocity_kinematics.model.arrays import Array
from velocity_kinematics.runtime.outputs.senders import Sender, Setpoint
from velocity_kinematics.runtime.outputs.settings import OutputSettings

_TOLERATED_LAG = 0.06  # s behind its command that an arm may be without being pulled along.
_CORRECTION_SHARE = 0.1  # Of the fastest joint's speed: so an arm that is held back is not driven harder.
_CORRECTION_AT_REST = 0.02  # rad/s that the position loop may add on top of that.
_SETTLED = 5e-5  # rad: a few counts of an encoder.
_LONGEST_SETTLING = 0.5  # s after the servo's stop; then the output falls silent, settled or not.


class VelocitySender(Sender):
    """A joint anywhere between its command and its command of a moment ago counts as on time.

    Pulling a lagging arm along would make it overshoot each stop, a position limit included.
    """

    def __init__(self, columns: Sequence[int], settings: OutputSettings) -> None:
        super().__init__(columns, settings)
        self._sent = self._lagged = self._max_acceleration = np.zeros(len(columns))
        self._settling = 0.0

    def follow(self, setpoint: Setpoint, measured: Array | None, now: float, dt: float) -> Array | None:
        if not (setpoint.moving or self.active):
            return None
        position, wanted = setpoint.position.take(self.columns), setpoint.velocity.take(self.columns)
        if not (self.active and setpoint.following):
            self._lagged = position - wanted * dt
        self._lagged = self._lagged + (position - self._lagged) * -math.expm1(-dt / _TOLERATED_LAG)
        self._settling = _LONGEST_SETTLING if setpoint.moving else self._settling - dt
        if not setpoint.following:
            self._settling = 0.0
        elif measured is not None:
            measured = measured.take(self.columns)
            if not setpoint.moving and np.abs(position - measured).max() < _SETTLED:
                self._settling = 0.0
            elif self._settling > 0.0:
                wanted = wanted + self._correction(position, measured, max(map(abs, wanted.tolist())))
        self._max_acceleration = setpoint.max_acceleration.take(self.columns)
        fastest, change = setpoint.max_velocity.take(self.columns), self._max_acceleration * dt
        self._sent = _between(_between(wanted, -fastest, fastest), self._sent - change, self._sent + change)
        self.active = self._settling > 0.0 or bool(self._sent.any())
        return self._sent

    def abandon(self) -> tuple[None, float]:
        return None, 0.0

    def brake(self, dt: float) -> Array | None:
        if not self.active:
            return None
        stopping_time = float((np.abs(self._sent) / self._max_acceleration).max())
        self.active = stopping_time > dt
        self._sent = self._sent * (1.0 - dt / stopping_time) if self.active else np.zeros_like(self._sent)
        return self._sent

    def _correction(self, position: Array, measured: Array, fastest: float) -> Array:
        on_time = _between(measured, np.minimum(position, self._lagged), np.maximum(position, self._lagged))
        most = _CORRECTION_AT_REST + _CORRECTION_SHARE * fastest
        return _between(self.settings.velocity_gain * (on_time - measured), -most, most)


def _between(values: Array, low: Array | float, high: Array | float) -> Array:
    """np.clip, at a third of its cost."""
    return np.minimum(np.maximum(values, low), high)
