"""Shapes from parameters whose names the user chooses: `scene.KIND.NAME` and `workcell.KIND.NAME`."""

from collections.abc import Iterator, Sequence

from velocity_kinematics.declare import Declaration
from velocity_kinematics.errors import InputError, listing, suggestion
from velocity_kinematics.ros.parameters import DeclaredParameter, Parameters
from velocity_kinematics.ros.startup import ConfiguredNode
from velocity_kinematics.world.shapes import Ball, Box, Cylinder, Mesh, Plane, Shape
from velocity_kinematics.world.workcell import Sphere, Workcell

# What each kind holds.
_LAYOUTS = {
    "planes": "a point x, y, z, then the normal x, y, z toward the free side",
    "boxes": "the centre x, y, z, the size x, y, z, and optionally roll, pitch, yaw",
    "balls": "the centre x, y, z, and the radius",
    "cylinders": "the centre x, y, z, the radius, the length, and optionally roll, pitch, yaw",
    "meshes": "a file, and optionally x, y, z, then roll, pitch, yaw, then a scale, all as text",
    "spheres": "x, y, z and radius for each sphere on the link of this name",
}


def declare_workcell(node: ConfiguredNode) -> Workcell | None:
    """Declare each `workcell.KIND.NAME` that the node was started with."""
    shapes = [shape for _, shape in declare_family(node, "workcell", ("planes", "boxes", "spheres"))]
    obstacles = [shape for shape in shapes if isinstance(shape, Plane | Box)]
    return Workcell(obstacles, [shape for shape in shapes if isinstance(shape, Sphere)]) if shapes else None


def declare_family(
    node: ConfiguredNode, family: str, kinds: Sequence[str]
) -> Iterator[tuple[str, Shape | Sphere]]:
    """Each shape, after the name of its parameter."""
    for member in node.family(family):
        parameter, (kind, _, name) = f"{family}.{member}", member.partition(".")
        if kind not in kinds or not name:
            hint = suggestion(kind, set(kinds) - {kind})
            raise InputError(
                f"parameter {parameter} must be {family}.KIND.NAME{hint} Kinds: {listing(kinds)}"
            )
        layout = _LAYOUTS[kind]
        declaration = Declaration(
            (), "name_or_names" if kind == "meshes" else "numbers", f"Of the {family}: {layout}"
        )
        value = Parameters(node, [DeclaredParameter(parameter, declaration)])[parameter]
        words = [value] if isinstance(value, str) else list(value)
        file = words.pop(0) if kind == "meshes" and words else ""
        try:
            numbers = [float(word) for word in words]
        except ValueError:
            raise InputError(f"parameter {parameter} must be {layout}, not {listing(words)}") from None
        if not (shapes := _shapes(kind, name, file, numbers)):
            raise InputError(f"parameter {parameter} must be {layout}, not {len(numbers)} numbers")
        yield from ((parameter, shape) for shape in shapes)


def _shapes(kind: str, name: str, file: str, numbers: list[float]) -> Sequence[Shape | Sphere]:
    """Empty if the kind does not take that many numbers."""
    zero = (0.0, 0.0, 0.0)
    centre, rest = numbers[:3] or zero, numbers[3:]
    match kind, len(numbers):
        case "planes", 6:
            return [Plane(name, centre, rest)]
        case "boxes", 6 | 9:
            return [Box(name, centre, rest[:3], rest[3:] or zero)]
        case "balls", 4:
            return [Ball(name, centre, rest[0])]
        case "cylinders", 5 | 8:
            return [Cylinder(name, centre, rest[0], rest[1], rest[2:] or zero)]
        case "meshes", 0 | 3 | 6 | 7:
            return [Mesh(name, file, centre, rest[:3] or zero, *rest[3:])]
        case "spheres", count if count % 4 == 0:
            return [Sphere(name, numbers[at + 3], numbers[at : at + 3]) for at in range(0, count, 4)]
    return []
