"""The `<collision>` elements of a URDF."""

from collections.abc import Sequence
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np

from velocity_kinematics.errors import InputError, UrdfError
from velocity_kinematics.model.arrays import Array
from velocity_kinematics.model.robot import Robot
from velocity_kinematics.model.urdf_values import read_numbers, read_origin
from velocity_kinematics.world import convex
from velocity_kinematics.world.convex import Piece
from velocity_kinematics.world.mesh_files import find_mesh, read_mesh

# Every piece is paired with every other, so this is a tenth of the limit for a scene.
MAX_COLLISION_ELEMENTS = 1000
# m. A size of zero is common on a link that only marks a frame; it is checked as a speck of this size.
_SPECK = 1e-6


def read_link_geometry(
    robot: Robot, package_dirs: Sequence[Path]
) -> tuple[dict[str, list[tuple[Piece, Array]]], list[str]]:
    """For each link that has a `<collision>`, its pieces with link_T_piece; and why any did not load."""
    elements = [(name, each) for name, link in robot.links.items() for each in link.findall("collision")]
    if len(elements) > MAX_COLLISION_ELEMENTS:
        raise UrdfError(
            f"{robot.source} has {len(elements):,} <collision>s; the limit is {MAX_COLLISION_ELEMENTS:,}"
        )
    pieces: dict[str, list[tuple[Piece, Array]]] = {}
    faults = []
    for name, collision in elements:
        own = pieces.setdefault(name, [])
        try:
            shapes = collision.findall("geometry/*")
            if not shapes:
                raise UrdfError("a <collision> has no shape in its <geometry>")
            origin = read_origin(collision)
            own.extend((_piece(each, robot, package_dirs), origin) for each in shapes)
        except (UrdfError, InputError) as error:
            faults.append(f"link {name!r} in {robot.source}: {error}")
    return pieces, faults


def _piece(shape: Element, robot: Robot, package_dirs: Sequence[Path]) -> Piece:
    kind = shape.tag.rpartition(":")[2]  # Drake writes <drake:capsule>.
    if kind == "mesh":
        if not (name := shape.get("filename")):
            raise UrdfError("a <mesh> has no filename")
        scale = read_numbers(shape, "scale", (1.0, 1.0, 1.0))
        if not all(scale):
            raise UrdfError(f"the scale of the mesh {name!r} is zero")
        return read_mesh(find_mesh(name, robot.folder, package_dirs), scale)
    if kind == "box":
        return convex.box(np.array(_lengths(shape, "size", 3)))
    if kind == "sphere":
        return convex.ball(*_lengths(shape, "radius"))
    if kind in ("cylinder", "capsule"):
        make = convex.cylinder if kind == "cylinder" else convex.capsule
        return make(*_lengths(shape, "radius"), *_lengths(shape, "length"))
    raise UrdfError(f"<{shape.tag}> is not a box, a sphere, a cylinder, a capsule or a mesh")


def _lengths(shape: Element, attribute: str, count: int = 1) -> list[float]:
    if attribute not in shape.attrib:
        raise UrdfError(f"a <{shape.tag}> has no {attribute}")
    lengths = read_numbers(shape, attribute, (0.0,) * count)
    if min(lengths) < 0.0:
        raise UrdfError(f"the {attribute} of a <{shape.tag}> is negative")
    if max(lengths) > convex.MAX_LENGTH:
        raise UrdfError(f"the {attribute} of a <{shape.tag}> is over the limit of {convex.MAX_LENGTH:,.0f} m")
    return [max(length, _SPECK) for length in lengths]
