"""Planes and boxes that the tool point, and spheres on the arm's links, stay out of."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from velocity_kinematics.errors import InputError
from velocity_kinematics.model.arrays import Array, as_array, frozen
from velocity_kinematics.model.bodies import Bodies
from velocity_kinematics.model.group import JointGroup
from velocity_kinematics.model.links import Links
from velocity_kinematics.model.se3 import make_pose
from velocity_kinematics.world.arm_geometry import ArmGeometry
from velocity_kinematics.world.convex import Piece
from velocity_kinematics.world.entry import Entry
from velocity_kinematics.world.scene import Scene
from velocity_kinematics.world.shapes import Box, Plane
from velocity_kinematics.world.solids import Linkage, Solid, Wall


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


def workcell_scene(workcell: Workcell, arm: JointGroup, linkage: Linkage) -> Scene:
    """The workcell as a scene whose arm is spheres. A tool point is one of no radius."""
    for sphere in workcell.spheres:
        mounts = [Links(chain).mount(sphere.link) for chain in arm.chains.values()]
        if not any(mount and mount.frame for mount in mounts):
            raise InputError(f"a sphere needs a link that only the chain's joints move, not {sphere.link!r}")
    # The linkage may be a model's, whose tips and tool offsets need not be the arm's.
    own = Bodies(arm, [sphere.link for sphere in workcell.spheres])
    body_of = {(axis.joint, axis.driver): body for body, axis in enumerate(linkage.bodies.axes, 1)}

    def solid(name: str, mount: tuple[int, Array], centre: Array, radius: float) -> Solid:
        axis = own.axes[mount[0] - 1]
        if (body := body_of.get((axis.joint, axis.driver))) is None:
            raise InputError(f"the CollisionModel was not read from the same URDF as {arm!r}")
        ball = Piece(None, np.zeros((1, 3)), radius)
        return linkage.solid_on(name, ball, body, mount[1] @ make_pose(np.eye(3), centre))

    tools = [solid(tip if len(arm.tips) > 1 else "", own.tools[tip], np.zeros(3), 0.0) for tip in arm.tips]
    spheres = [solid(each.link, own.mounts[each.link], each.centre, each.radius) for each in workcell.spheres]
    # By number, because two walls may have one name.
    walls = {str(number): _entry(shape) for number, shape in enumerate(workcell.obstacles)}
    return Scene(ArmGeometry(linkage, (*tools, *spheres), ()), walls, len(walls))


def _entry(shape: Plane | Box) -> Entry:
    if isinstance(shape, Box):
        centre, half = shape.centre, 0.5 * np.abs(shape.rotation).dot(shape.size)
    else:
        centre, half = shape.point, np.full(3, np.inf)
    return Entry(
        shape, None, (Wall(shape.name, shape),), np.concatenate((centre - half, centre + half))[None]
    )
