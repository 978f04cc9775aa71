"""Slows the user's motion to what the contact allows."""

import math

import numpy as np

from velocity_kinematics.contact.vectors import UNITS, smoothing
from velocity_kinematics.model.arrays import Array, norm

_MEMORY = 0.3  # s over which the recent speed is taken. With the whole margin, the speed doubles in 0.14 s.
_RECOVERY = 0.5  # s in which the margin may grow back. A quicker one would be a force loop of its own.


class Governor:
    """speed ≤ margin × (2 × the recent speed along that line + a first step).

    The force shows a slope only after the arm's delay, so the speed must wait for it to be learned.
    """

    def __init__(self) -> None:
        self._recent, self._margin = np.zeros((6, 6)), 1.0  # `_recent` is ⟨u uᵀ⟩.

    def share(self, twist: Array, margin: float, step: float, least: float, dt: float) -> float:
        """`margin` falls from 1 to 0 as the force goes wrong. The speeds `step` and `least` are in m/s."""
        twist, share = twist * UNITS, 1.0
        self._margin = min(max(margin, 0.0), self._margin + dt / _RECOVERY)
        if speed := norm(twist):
            recent = math.sqrt(abs(twist @ self._recent @ twist)) / speed
            share = min(max(self._margin * (2.0 * recent + step), least) / speed, 1.0)
        self._recent += (np.outer(twist, twist) * share**2 - self._recent) * smoothing(dt, _MEMORY)
        return share
