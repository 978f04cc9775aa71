"""Arithmetic on single 3-vectors, for which NumPy's own `cross` and `norm` are too slow in a cycle."""

import math

import numpy as np

from velocity_kinematics.model.arrays import Array


def length(vector: Array) -> float:
    return math.hypot(*vector.tolist())


def cross(a: Array, b: Array) -> Array:
    (ax, ay, az), (bx, by, bz) = a.tolist(), b.tolist()
    return np.array([ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx])


def across(vector: Array, unit: Array) -> Array:
    """The part of the vector that is perpendicular to a unit direction."""
    return vector - unit * float(unit.dot(vector))


def capped(vector: Array, most: float) -> Array:
    """The same direction, at most this long."""
    size = length(vector)
    return vector if size <= most else vector * (most / size)


def above(vector: Array, least: float) -> Array:
    """The vector, or zero if it is no longer than this."""
    return vector * float(length(vector) > least)


def beyond(vector: Array, band: float) -> Array:
    """The same direction, shorter by `band`; exactly zero inside it."""
    size = length(vector)
    return vector * (1.0 - band / size if size > band else 0.0)


def smoothing(dt: float, time_constant: float) -> float:
    """The share of the way to its input that a first-order filter covers in `dt`."""
    return -math.expm1(-dt / time_constant)
