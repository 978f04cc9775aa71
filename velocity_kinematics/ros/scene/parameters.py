"""The parameters of collision checking, and the shapes of `scene.KIND.NAME`."""

from velocity_kinematics.declare import Declaration
from velocity_kinematics.errors import InputError
from velocity_kinematics.ros.parameters import DeclaredParameter, Parameter
from velocity_kinematics.ros.startup import ConfiguredNode
from velocity_kinematics.ros.workcell_parameters import declare_family
from velocity_kinematics.world.shapes import Shape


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
    DeclaredParameter(
        "cloud_topics",
        Declaration((), "name_or_names", "The cameras' topics, besides `~/points`. The arm waits for each"),
    ),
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
        "Points this near to the arm's image are dropped. Keep it below `collision_margin`",
        "m",
        (0.0, 1.0),
    ),
)


def declare_shapes(node: ConfiguredNode) -> list[Shape]:
    """Declare each `scene.KIND.NAME` that the node was started with."""
    shapes: dict[str, Shape] = {}
    for parameter, shape in declare_family(
        node, "scene", ("planes", "boxes", "balls", "cylinders", "meshes")
    ):
        assert isinstance(shape, Shape)
        if shapes.setdefault(shape.name, shape) is not shape:
            raise InputError(f"parameter {parameter}: the scene has another shape named {shape.name!r}")
    return list(shapes.values())
