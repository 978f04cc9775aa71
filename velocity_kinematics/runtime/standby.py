"""While nothing changes, a step of the resting servo changes nothing either, so most can be left out."""

import numpy as np

from velocity_kinematics.control.servo import Servo
from velocity_kinematics.model.arrays import Array

STANDBY_PERIOD = 0.02
"""Seconds between cycles on standby."""

_SETTLING = 1.0  # s without a change, by when the servo's estimates of the arm and the obstacles are final.
_STILL = 0.1  # Of rest_tolerance. A reading that stays within this has not changed.


class Standby:
    def __init__(self, servo: Servo) -> None:
        self._servo = servo
        self._unchanged_for = 0.0
        self._reading = np.zeros(len(servo.arm.joint_names))
        self._world: object = None

    @property
    def reached(self) -> bool:
        return self._unchanged_for >= _SETTLING

    def has_moved(self, reading: Array) -> bool:
        """A joint that had no reading before, and so NaN, counts as moved."""
        return not np.abs(reading - self._reading).max() <= _STILL * self._servo.settings.rest_tolerance

    def update(self, busy: bool, reading: Array, dt: float) -> None:
        """Call after each cycle."""
        world = self._servo.collisions and self._servo.collisions.world
        if busy or world is not self._world or self.has_moved(reading):
            self._unchanged_for, self._reading, self._world = 0.0, reading, world
        else:
            self._unchanged_for += dt
