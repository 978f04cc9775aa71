"""Twists for a mobile base's controller, which keeps the last one until it times out."""

from collections.abc import Sequence

import numpy as np

from velocity_kinematics.model.arrays import Array
from velocity_kinematics.model.mobile_base import BASE, MobileBase, turned
from velocity_kinematics.runtime.outputs.senders import Setpoint
from velocity_kinematics.runtime.outputs.settings import OutputSettings
from velocity_kinematics.runtime.outputs.velocity_sender import VelocitySender

_ZEROS = 5  # Messages that end each motion, since a controller may listen with best effort.


class BaseSender(VelocitySender):
    """(vx, vy, yaw rate) in the base's axes. It is silent while the base rests, so others can drive."""

    def __init__(self, columns: Sequence[int], settings: OutputSettings, base: MobileBase) -> None:
        super().__init__(columns, settings)
        self._moves, self._zeros_left = base.moves, 0

    def follow(self, setpoint: Setpoint, measured: Array | None, now: float, dt: float) -> Array | None:
        rates, self._max_acceleration = setpoint.velocity[BASE], setpoint.max_acceleration[BASE]
        if self.active and not rates.any():  # A step that is given up in mid-motion must not jolt the base.
            return self.brake(dt)
        return self._sending(turned(rates, 0.5 * dt * rates[2] - setpoint.position[2]) * self._moves)

    def brake(self, dt: float) -> Array | None:
        stopping_time = float((np.abs(self._sent) / self._max_acceleration).max()) if self.active else 0.0
        return self._sending(self._sent * (1.0 - dt / stopping_time if stopping_time > dt else 0.0))

    def _sending(self, twist: Array) -> Array | None:
        if not (twist.any() or self.active):
            return None
        self._sent, self._zeros_left = twist, _ZEROS if twist.any() else self._zeros_left - 1
        self.active = self._zeros_left > 0
        return twist
