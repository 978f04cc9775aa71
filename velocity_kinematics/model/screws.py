"""A twist as a screw motion, as a field of velocities, and seen from another frame."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from velocity_kinematics.errors import InputError
from velocity_kinematics.model.arrays import Array, as_array, as_floats, as_pose, frozen, require_finite
from velocity_kinematics.model.se3 import adjoint, inverse_pose

# rad/m. A twist that turns less than this for each metre does so only by rounding error.
_STRAIGHT = 1e-12


@dataclass(frozen=True, eq=False, init=False)
class Screw:
    """Turning about a line at `magnitude` rad/s, while advancing `pitch` m along it for each radian.

    A pure translation has an infinite pitch and a magnitude in m/s, and its `point` means nothing.
    """

    direction: Array
    """A unit vector."""
    point: Array
    """On the line. `from_twist` gives the one nearest to the origin."""
    pitch: float
    magnitude: float

    def __init__(
        self,
        direction: ArrayLike,
        point: ArrayLike = (0.0, 0.0, 0.0),
        pitch: float = 0.0,
        magnitude: float = 1.0,
    ) -> None:
        along = as_array(direction, (3,), "direction")
        if not along.any():
            raise InputError("a screw's direction must not be zero")
        lead = math.inf if np.array_equal(pitch, math.inf) else float(as_array(pitch, (), "pitch"))
        object.__setattr__(self, "direction", frozen(along / math.hypot(*along)))
        object.__setattr__(self, "point", frozen(as_array(point, (3,), "point")))
        object.__setattr__(self, "pitch", lead)
        object.__setattr__(self, "magnitude", float(as_array(magnitude, (), "magnitude")))

    @classmethod
    def from_twist(cls, twist: ArrayLike) -> Screw:
        """The line passes through ω × v / |ω|², and the pitch is ω · v / |ω|².

        A zero twist gives a magnitude of 0 about the z axis.
        """
        omega, v = as_array(twist, (6,), "twist").reshape(2, 3)
        spin, speed = math.hypot(*omega), math.hypot(*v)
        if spin > _STRAIGHT * speed:
            along = omega / spin
            return cls(along, np.cross(along, v) / spin, float(along @ v) / spin, spin)
        return cls(v, pitch=math.inf, magnitude=speed) if speed else cls((0.0, 0.0, 1.0), magnitude=0.0)

    @property
    def twist(self) -> Array:
        """(ω, v), about the origin."""
        along = self.magnitude * self.direction
        if math.isinf(self.pitch):
            return np.concatenate([np.zeros(3), along])
        return np.concatenate([along, np.cross(self.point, along) + self.pitch * along])


def velocity_at(twist: ArrayLike, point: ArrayLike) -> Array:
    """v + ω × p: the velocity of the body at `point`, (3,) or (..., 3), in the twist's own frame."""
    omega, v = as_array(twist, (6,), "twist").reshape(2, 3)
    points = as_floats(point, "point")
    if points.shape[-1:] != (3,):
        raise InputError(f"point must have 3 values, not shape {points.shape}")
    require_finite(points, "point")
    return np.asarray(v + np.cross(omega, points))


def transform_twist(a_T_b: ArrayLike, twist: ArrayLike) -> Array:
    """A twist (ω, v) in frame b, as frame a reads it: Ad(T) ξ."""
    return adjoint(a_T_b) @ as_array(twist, (6,), "twist")


def transform_wrench(a_T_b: ArrayLike, wrench: ArrayLike) -> Array:
    """A wrench (moment, force) in frame b, as frame a reads it: Ad(T⁻¹)ᵀ F, which keeps the power F · ξ."""
    return adjoint(inverse_pose(as_pose(a_T_b, "pose"))).T @ as_array(wrench, (6,), "wrench")
