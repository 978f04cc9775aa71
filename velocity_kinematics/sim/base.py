"""A simulated base on wheels, behind a drive controller that takes twists."""

import math

import numpy as np
from numpy.typing import ArrayLike

from velocity_kinematics.model.arrays import Array, as_array
from velocity_kinematics.model.mobile_base import MobileBase, turned

TIMEOUT = 0.5  # s for which a twist lasts, as in diff_drive_controller.


class SimBase:
    """Its twist follows the command through a first-order `lag` in s, and falls short by the share `slip`."""

    def __init__(
        self, base: MobileBase, place: ArrayLike = (0.0, 0.0, 0.0), lag: float = 0.0, slip: float = 0.0
    ) -> None:
        self.place = as_array(place, (3,), "place").copy()
        """x, y and yaw."""
        self.twist = self._command = np.zeros(3)
        """(vx, vy, yaw rate) in its own axes."""
        self._gains, self._lag, self._left = base.moves * (1.0 - slip), lag, 0.0

    def command(self, twist: ArrayLike) -> None:
        self._command, self._left = as_array(twist, (3,), "the base's twist") * self._gains, TIMEOUT

    def advance(self, dt: float) -> Array:
        """The place after `dt` seconds."""
        wanted, self._left = self._command * (self._left > 0.0), self._left - dt
        self.twist = wanted + (self.twist - wanted) * (math.exp(-dt / self._lag) if self._lag else 0.0)
        self.place = self.place + turned(self.twist, self.place[2] + 0.5 * dt * self.twist[2]) * dt
        return self.place
