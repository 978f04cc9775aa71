"""A workcell from parameters whose names the user chooses."""

from rclpy.node import Node

from velocity_kinematics.collision.shapes import Box, Plane
from velocity_kinematics.collision.workcell import Sphere, Workcell
from velocity_kinematics.errors import InputError, listing
from velocity_kinematics.ros.parameters import Parameter, Parameters

LAYOUTS = {
    "planes": "a point x, y, z, then the normal x, y, z toward the free side",
    "boxes": "the centre x, y, z, the size x, y, z, and optionally roll, pitch, yaw",
    "spheres": "x, y, z and radius for each sphere on the link of this name",
}


def declare_workcell(node: Node) -> Workcell | None:
    """Declare each `workcell.<kind>.<name>` that the node was started with."""
    obstacles: list[Plane | Box] = []
    spheres: list[Sphere] = []
    # rclpy has no public list of what a node was started with, short of declaring all of it unchecked.
    for parameter in [name for name in node._parameter_overrides if name.split(".")[0] == "workcell"]:
        kind, _, name = parameter.removeprefix("workcell.").partition(".")
        if kind not in LAYOUTS or not name:
            raise InputError(f"parameter {parameter} must be workcell.KIND.NAME. Kinds: {listing(LAYOUTS)}")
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
