"""Planes and boxes that the tool point, and spheres on the arm's links, stay out of."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from velocity_kinematics.errors import InputError
from velocity_kinematics.kinematics.arrays import Array, as_array, frozen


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


class Sphere:
    """A ball that is fixed to a link of the chain, with its centre in that link's frame."""

    def __init__(self, link: str, radius: float, centre: ArrayLike = (0.0, 0.0, 0.0)) -> None:
        self.link = link
        self.radius = float(as_array(radius, (), f"the radius of the sphere on {link!r}"))
        if self.radius < 0.0:
            raise InputError(f"the radius of the sphere on {link!r} is negative")
        self.centre = frozen(as_array(centre, (3,), f"the centre of the sphere on {link!r}"))


@dataclass(frozen=True)
class Workcell:
    """The tool point and each of `spheres` stay out of each of `obstacles`."""

    obstacles: Sequence[Plane | Box] = ()
    spheres: Sequence[Sphere] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "obstacles", tuple(self.obstacles))
        object.__setattr__(self, "spheres", tuple(self.spheres))
        if not all(isinstance(obstacle, Plane | Box) for obstacle in self.obstacles):
            raise InputError("a workcell's obstacles must each be a Plane or a Box")
        if not all(isinstance(sphere, Sphere) for sphere in self.spheres):
            raise InputError("a workcell's spheres must each be a Sphere")
