"""The parameters of collision checking, and the shapes of `scene.KIND.NAME`."""

from collections.abc import Sequence

from velocity_kinematics.collision.shapes import Ball, Box, Cylinder, Mesh, Plane, Shape
from velocity_kinematics.declare import Declaration
from velocity_kinematics.errors import InputError, listing, suggestion
from velocity_kinematics.ros.parameters import DeclaredParameter, Parameter, Parameters
from velocity_kinematics.ros.startup import ConfiguredNode
from velocity_kinematics.ros.workcell_parameters import LAYOUTS as WORKCELL_LAYOUTS


class _Switch(DeclaredParameter):
    """ROS reads a bare true or false as a flag, and auto as text."""

    def checked(self, value: object) -> object:
        return super().checked(str(value).lower() if isinstance(value, bool) else value)


_CHECK = (
    "`true`: the node does not start unless all geometry loads. "
    "`auto`: the same with a scene, a camera or `package_dirs`; else the links that load are checked"
)
COLLISION_PARAMETERS = (
    _Switch("check_collisions", Declaration("auto", "name", _CHECK, choices=("auto", "true", "false"))),
    DeclaredParameter(
        "package_dirs", Declaration((), "name_or_names", "Where `package://` is looked for first")
    ),
    Parameter("srdf_file", "", "An SRDF, for the pairs of links that need no check and the passive joints"),
    Parameter("robot_description_semantic", "", "The SRDF as text, if there is no `srdf_file`"),
    Parameter(
        "cloud_timeout",
        1.0,
        "The arm brakes when a cloud is this much later than usual; 0 lets a cloud last for ever",
        "s",
        (0.0, 3600.0),
    ),
    Parameter(
        "cloud_padding",
        0.005,
        "Points this near to the arm are dropped. Keep it below `collision_margin`",
        "m",
        (0.0, 1.0),
    ),
)

# What each kind holds, and how many numbers that may be.
LAYOUTS = {
    "planes": (WORKCELL_LAYOUTS["planes"], (6,)),
    "boxes": (WORKCELL_LAYOUTS["boxes"], (6, 9)),
    "balls": ("the centre x, y, z, and the radius", (4,)),
    "cylinders": ("the centre x, y, z, the radius, the length, and optionally roll, pitch, yaw", (5, 8)),
    "meshes": (
        "a file, and optionally x, y, z, then roll, pitch, yaw, then a scale, all as text",
        (0, 3, 6, 7),
    ),
}


def declare_shapes(node: ConfiguredNode) -> list[Shape]:
    """Declare each `scene.KIND.NAME` that the node was started with."""
    shapes: dict[str, Shape] = {}
    for member in node.family("scene"):
        parameter, (kind, _, name) = f"scene.{member}", member.partition(".")
        if kind not in LAYOUTS or not name:
            hint = suggestion(kind, LAYOUTS.keys() - {kind})
            raise InputError(f"parameter {parameter} must be scene.KIND.NAME{hint} Kinds: {listing(LAYOUTS)}")
        if name in shapes:
            raise InputError(f"parameter {parameter}: the scene has another shape named {name!r}")
        layout, counts = LAYOUTS[kind]
        declaration = Declaration(
            (), "name_or_names" if kind == "meshes" else "numbers", f"Of the scene: {layout}"
        )
        value = Parameters(node, [DeclaredParameter(parameter, declaration)])[parameter]
        words = [value] if isinstance(value, str) else list(value)
        file = words.pop(0) if kind == "meshes" and words else ""
        try:
            numbers = [float(word) for word in words]
        except ValueError:
            raise InputError(f"parameter {parameter} must be {layout}, not {listing(words)}") from None
        if len(numbers) not in counts:
            raise InputError(f"parameter {parameter} must be {layout}, not {len(numbers)} numbers")
        shapes[name] = _shape(kind, name, file, numbers)
    return list(shapes.values())


def _shape(kind: str, name: str, file: str, numbers: Sequence[float]) -> Shape:
    zero = (0.0, 0.0, 0.0)
    centre, rest = numbers[:3] or zero, numbers[3:]
    match kind:
        case "planes":
            return Plane(name, centre, rest)
        case "boxes":
            return Box(name, centre, rest[:3], rest[3:] or zero)
        case "balls":
            return Ball(name, centre, rest[0])
        case "cylinders":
            return Cylinder(name, centre, rest[0], rest[1], rest[2:] or zero)
    return Mesh(name, file, centre, rest[:3] or zero, *rest[3:])
