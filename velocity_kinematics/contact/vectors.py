"""Arithmetic on single short vectors."""

import math

import numpy as np

from velocity_kinematics.model.arrays import Array, norm
from velocity_kinematics.model.se3 import pose_error

UNITS = np.array([0.15, 0.15, 0.15, 1.0, 1.0, 1.0])
"""A twist times this, and a wrench over it, are all in m/s or in N: turning counts at a lever of 0.15 m."""


def twist_between(start: Array, end: Array) -> Array:
    """The (ω, v) in base axes that goes from one pose to the other in a second."""
    return np.array(pose_error(start[:3, :3], start[:3, 3], end[:3, :3], end[:3, 3]))


def cross(a: Array, b: Array) -> Array:
    """NumPy's own is too slow in a cycle."""
    (ax, ay, az), (bx, by, bz) = a.tolist(), b.tolist()
    return np.array([ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx])


def capped(vector: Array, most: float) -> Array:
    """The same direction, at most this long."""
    size = norm(vector)
    return vector if size <= most else vector * (most / size)


def above(vector: Array, least: float) -> Array:
    """The vector, or zero if it is no longer than this."""
    return vector * float(norm(vector) > least)


def beyond(vector: Array, band: float) -> Array:
    """The same direction, shorter by `band`; exactly zero inside it."""
    size = norm(vector)
    return vector * (1.0 - band / size if size > band else 0.0)


def smoothing(dt: float, time_constant: float) -> float:
    """The share of the way to its input that a first-order filter covers in `dt`."""
    return -math.expm1(-dt / time_constant)
