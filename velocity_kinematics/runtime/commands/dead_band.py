"""The dead band of a hand-held device."""

import math

import numpy as np

from velocity_kinematics.model.arrays import Array


def without_dead_band(twist: Array, angular: float, linear: float) -> Array:
    """Each axis is zero inside its band and unchanged from twice the band on, with no step between."""
    axes = zip(twist.tolist(), 3 * [angular] + 3 * [linear], strict=True)
    return np.array([math.copysign(min(max(2.0 * (abs(x) - band), 0.0), abs(x)), x) for x, band in axes])
