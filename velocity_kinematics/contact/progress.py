"""Whether the measured tool gets anywhere, and whether a press that does not is jammed."""

import math

import numpy as np

from velocity_kinematics.contact.context import JobContext
from velocity_kinematics.contact.force_sensor import Load
from velocity_kinematics.contact.vectors import UNITS, smoothing, twist_between
from velocity_kinematics.model.arrays import Array, norm

_STILL, _PATIENCE = 5e-4, 1.0  # A tool that stays within so many m for so many s stands still.
_WEDGED = 0.4  # Of the dead bands. A peg wedges with little, and one that complies is left with less.
_SMOOTHING = 0.2  # s, so that a part that rattles in its hole is no jam.
_ENTERED = 0.003  # m that a press must have gone on after its first touch to be inside something.


class Progress:
    """Lives for as long as the tool is asked to move without a break."""

    def __init__(self) -> None:
        self.stalled = False
        self._place: Array | None = None
        self._since = math.inf
        self._touched: Array | None = None
        self._aside = np.zeros(6)

    def update(self, context: JobContext) -> None:
        moved = self._place is None or norm(twist_between(self._place, context.measured) * UNITS) > _STILL
        if moved or context.now - self._since > _PATIENCE:
            self.stalled, self._place, self._since = not moved, context.measured, context.now

    def is_wedged(self, axis: Array, touching: bool, wiping: bool, load: Load, context: JobContext) -> bool:
        """Whether a press has entered something, and stands there with a load from the side.

        A part that has reached the bottom of its hole bears none.
        """
        position, aside = context.measured[:3, 3], load.wrench - axis * (axis @ load.wrench)
        self._aside += (aside - self._aside) * smoothing(context.dt, _SMOOTHING)
        if wiping or (touching and self._touched is None):
            self._touched = position if touching else None
        if not self.stalled or self._touched is None or axis[3:] @ (position - self._touched) < _ENTERED:
            return False
        settings, aside = context.settings, self._aside
        bands = norm(aside[:3]) / settings.torque_dead_band, norm(aside[3:]) / settings.force_dead_band
        return max(bands) > _WEDGED
