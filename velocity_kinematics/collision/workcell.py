"""Planes and boxes that the tool point, and spheres on the arm's links, stay out of."""

from collections.abc import Sequence
from dataclasses import dataclass

from numpy.typing import ArrayLike

from velocity_kinematics.collision.shapes import Box, Plane
from velocity_kinematics.errors import InputError
from velocity_kinematics.model.arrays import as_array, frozen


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
