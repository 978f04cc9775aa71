"""The evade demo as a user runs it."""

import re
import sys

import numpy as np
import pytest
from PIL import Image, ImageSequence

pytest.importorskip("rclpy", reason="needs ROS 2")
pytest.importorskip("coal")


def ball_column(frame):
    """Only the ball is red. The arm may hide it."""
    red, green, _ = np.asarray(frame.convert("RGB"), float).T
    return np.nonzero(red > 2.0 * green)[0]


@pytest.mark.demos
def test_the_elbow_and_then_the_tool_give_way_and_the_animation_shows_the_ball_pass(graph, tmp_path):
    demo = graph.run([sys.executable, "-m", "velocity_kinematics.demo", "evade", "--no-rviz"])
    assert demo.wait(timeout=240) == 0, demo.output
    figures = {name: float(value) for name, value in re.findall(r"│ (.+?) \(mm\)\s*│\s*(\S+)", demo.output)}
    assert min(figures[f"{part}: least gap to the ball"] for part in ("elbow", "tool")) > 0.0
    assert figures["elbow: the tool gave way by"] < 0.5 * figures["tool: the tool gave way by"]
    assert figures["tool: the tool gave way by"] > 50.0 and figures["off its pose at the end"] < 2.0
    with Image.open(tmp_path / "demo.gif") as animation:
        columns = np.concatenate([ball_column(frame) for frame in ImageSequence.Iterator(animation)])
        assert np.ptp(columns) > 0.7 * animation.width
