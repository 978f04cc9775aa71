"""A workcell from parameters whose names the user chooses."""

from velocity_kinematics.collision.shapes import Box, Plane
from velocity_kinematics.collision.workcell import Sphere, Workcell
from velocity_kinematics.errors import InputError, listing, suggestion
from velocity_kinematics.ros.parameters import Parameter, Parameters
from velocity_kinematics.ros.startup import ConfiguredNode

LAYOUTS = {
    "planes": "a point x, y, z, then the normal x, y, z toward the free side",
    "boxes": "the centre x, y, z, the size x, y, z, and optionally roll, pitch, yaw",
    "spheres": "x, y, z and radius for each sphere on the link of this name",
}


def declare_workcell(node: ConfiguredNode) -> Workcell | None:
    """Declare each `workcell.<kind>.<name>` that the node was started with."""
    obstacles: list[Plane | Box] = []
    spheres: list[Sphere] = []
    for member in node.family("workcell"):
        parameter, (kind, _, name) = f"workcell.{member}", member.partition(".")
        if kind not in LAYOUTS or not name:
            hint = suggestion(kind, LAYOUTS.keys() - {kind})
            raise InputError(
                f"parameter {parameter} must be workcell.KIND.NAME{hint} Kinds: {listing(LAYOUTS)}"
            )
        values = Parameters(node, [Parameter(parameter, (), f"Of the workcell: {LAYOUTS[kind]}", "m")])[
            parameter
        ]
        triples = [values[start : start + 3] for start in range(0, len(values), 3)]
        if kind == "planes" and len(values) == 6:
            obstacles.append(Plane(name, *triples))
        elif kind == "boxes" and len(values) in (6, 9):
            obstacles.append(Box(name, *triples))
        elif kind == "spheres" and values and len(values) % 4 == 0:
            spheres += [Sphere(name, values[at + 3], values[at : at + 3]) for at in range(0, len(values), 4)]
        else:
            raise InputError(f"parameter {parameter} must be {LAYOUTS[kind]}, not {len(values)} numbers")
    return Workcell(obstacles, spheres) if obstacles or spheres else None
