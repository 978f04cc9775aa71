"""The figures by which a press and a look are judged."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from velocity_kinematics.model.arrays import Array

SETTLED = 0.25  # N from the setpoint
_RISEN = 0.8  # Share of the setpoint after which a fall of the force is a bounce.


class PressFigures(NamedTuple):
    settling: float
    """s from first contact until the force stays within `SETTLED`."""
    peak: float
    lowest: float
    """N, once the force has risen; 0 if the tool bounced off."""


def press_figures(times: ArrayLike, forces: ArrayLike, wanted: float) -> PressFigures:
    """For the true force on the surface, from before the contact on."""
    time, force = np.asarray(times), np.asarray(forces)
    contact, unsettled = np.argmax(force > 0.0), np.flatnonzero(np.abs(force - wanted) > SETTLED)
    settling = float(time[unsettled[-1]] - time[contact]) if len(unsettled) else 0.0
    return PressFigures(
        settling, float(force.max()), float(force[np.argmax(force > _RISEN * wanted) :].min())
    )


def aim_error(base_T_camera: Array, target: Array) -> float:
    """Degrees between the optical axis and the line to the target."""
    x, y, z = (target - base_T_camera[:3, 3]) @ base_T_camera[:3, :3]
    return math.degrees(math.atan2(math.hypot(x, y), z))
