"""The pick demo as a user runs it, and with it examples/pick_and_place.py."""

import re
import sys

import numpy as np
import pytest
from PIL import Image

pytest.importorskip("rclpy", reason="needs ROS 2")
pytest.importorskip("coal")
pytest.importorskip("mujoco", reason="needs mujoco")
pytest.importorskip("ompl", reason="needs ompl")


def cube_column(frame):
    """Only the cube is red."""
    red, green, _ = np.asarray(frame.convert("RGB"), float).T
    return np.nonzero(red > 2.0 * green)[0].mean()


@pytest.mark.demos
def test_the_cube_goes_over_the_wall_and_the_animation_shows_it(graph, tmp_path):
    demo = graph.run([sys.executable, "-m", "velocity_kinematics.demo", "pick", "--no-rviz"])
    assert demo.wait(timeout=240) == 0, demo.output
    figures = {
        name: float(value) for name, value in re.findall(r"│ (.+?) \(m+\)\s*│\s*([\d.]+)", demo.output)
    }
    assert figures["the cube was lifted by"] > 0.2 and figures["it stands off its place by"] < 2.0
    assert figures["least gap to the cell"] > 2.0
    with Image.open(tmp_path / "demo.gif") as animation:
        first = cube_column(animation)
        animation.seek(animation.n_frames - 1)
        assert first - cube_column(animation) > 0.25 * animation.width
