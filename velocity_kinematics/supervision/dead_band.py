"""The dead band of a hand-held device."""

import numpy as np

from velocity_kinematics.model.arrays import Array


def without_dead_band(twist: Array, angular: float, linear: float) -> Array:
    """Each axis is zero inside its band and unchanged from twice the band on, with no step between."""
    size = np.abs(twist)
    kept = 2.0 * np.clip(size - np.repeat([angular, linear], 3), 0.0, 0.5 * size)
    return np.asarray(np.copysign(kept, twist))
