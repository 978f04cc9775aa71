"""The shapes of a scene."""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from velocity_kinematics.errors import InputError
from velocity_kinematics.model.arrays import Array, as_array, frozen


class Plane:
    """A wall through `point`, in the base frame. `normal` points to the side on which the arm may be."""

    def __init__(self, name: str, point: ArrayLike, normal: ArrayLike) -> None:
        self.name = name
        self.point = frozen(as_array(point, (3,), f"the point of plane {name!r}"))
        direction = as_array(normal, (3,), f"the normal of plane {name!r}")
        if not direction.any():
            raise InputError(f"the normal of plane {name!r} is zero")
        self.normal = frozen(direction / math.hypot(*direction))

    def clearance(self, point: Array) -> tuple[float, Array]:
        """The signed distance of a point, and the unit direction in which it grows."""
        return float(self.normal.dot(point - self.point)), self.normal


class Box:
    """A solid box in the base frame: its centre, its edge lengths, and roll, pitch, yaw as in a URDF."""

    def __init__(
        self, name: str, centre: ArrayLike, size: ArrayLike, rpy: ArrayLike = (0.0, 0.0, 0.0)
    ) -> None:
        self.name = name
        self.centre = frozen(as_array(centre, (3,), f"the centre of box {name!r}"))
        self.size = frozen(as_array(size, (3,), f"the size of box {name!r}"))
        if not (self.size > 0.0).all():
            raise InputError(f"the size of box {name!r} must be positive, not {self.size.tolist()}")
        angles = as_array(rpy, (3,), f"the rpy of box {name!r}").tolist()
        self.rotation = frozen(Rotation.from_euler("xyz", angles).as_matrix())

    def clearance(self, point: Array) -> tuple[float, Array]:
        """The signed distance of a point, and the unit direction in which it grows."""
        local = (point - self.centre).dot(self.rotation)
        beyond = np.abs(local) - 0.5 * self.size
        outside = np.maximum(beyond, 0.0)
        if distance := math.hypot(*outside.tolist()):
            return distance, self.rotation.dot(np.copysign(outside, local)) / distance
        face = int(beyond.argmax())
        return float(beyond[face]), self.rotation[:, face] * math.copysign(1.0, local[face])
