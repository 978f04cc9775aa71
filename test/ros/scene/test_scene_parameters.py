"""The shapes of `scene.KIND.NAME`."""

import numpy as np
import pytest

pytest.importorskip("rclpy", reason="needs ROS 2")
pytest.importorskip("coal", reason="needs coal")

from rclpy.parameter import Parameter

from velocity_kinematics import VelocityKinematicsError
from velocity_kinematics.ros.scene.parameters import declare_shapes
from velocity_kinematics.ros.startup import ConfiguredNode


@pytest.fixture
def shapes_of(module_graph):
    def read(given):
        overrides = [Parameter(f"scene.{name}", value=value) for name, value in given.items()]
        node = ConfiguredNode("scene", context=module_graph.context, parameter_overrides=overrides)
        try:
            return {shape.name: shape for shape in declare_shapes(node)}
        finally:
            node.destroy_node()

    return read


def test_each_kind_reads_its_numbers_in_the_documented_order(shapes_of, tmp_path):
    mesh = tmp_path / "a corner.obj"
    mesh.write_text("v 0 0 0\nv 100 0 0\nv 0 100 0\nv 0 0 100\nf 1 3 2\nf 1 2 4\nf 1 4 3\nf 2 3 4\n")
    shapes = shapes_of(
        {
            "planes.floor": [0, 0, -1, 0, 0, 2],
            "balls.lamp": [1.0, 2.0, 3.0, 0.1],
            "cylinders.pipe": [1.0, 2.0, 3.0, 0.1, 2.0, 0.0, np.pi / 2, 0.0],
            "meshes.corner": [str(mesh), "1", "2", "3", "0", "0", "0", "0.001"],
        }
    )
    floor, lamp, pipe, corner = (shapes[name] for name in ("floor", "lamp", "pipe", "corner"))
    assert (floor.point.tolist(), floor.normal.tolist()) == ([0, 0, -1], [0, 0, 1])
    assert (lamp.centre.tolist(), lamp.radius) == ([1, 2, 3], 0.1)
    assert (pipe.radius, pipe.length, *pipe.rotation[:, 2]) == pytest.approx((0.1, 2.0, 1, 0, 0))
    assert (*corner.centre, corner.triangles().max()) == pytest.approx((1, 2, 3, 0.1), abs=1e-3)


@pytest.mark.parametrize(
    ("given", "reason"),
    [
        ({"box.table": [0.0] * 6}, "did you mean 'boxes'"),
        ({"balls.lamp": [0.0] * 3}, "not 3 numbers"),
        ({"balls.a": [1.0] * 4, "boxes.a": [1.0] * 6}, "another shape named 'a'"),
        ({"meshes.shelf": "missing.stl"}, "missing.stl"),
        ({"meshes.shelf": ["shelf.stl", "0,5", "0", "0"]}, "not 0,5"),
    ],
)
def test_a_mistake_is_named(shapes_of, given, reason):
    with pytest.raises(VelocityKinematicsError, match=reason):
        shapes_of(given)
