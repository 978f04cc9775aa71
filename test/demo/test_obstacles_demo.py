"""The obstacles demo as a user runs it."""

import re
import sys

import pytest

pytest.importorskip("rclpy", reason="needs ROS 2")
pytest.importorskip("coal")


@pytest.mark.demos
def test_the_arm_passes_the_ball_and_stops_at_both_margins(graph, tmp_path):
    demo = graph.run([sys.executable, "-m", "velocity_kinematics.demo", "obstacles", "--no-rviz"])
    assert demo.wait(timeout=120) == 0, demo.output
    figures = {
        name: float(value) for name, value in re.findall(r"│ (.+?) \(m+\)\s*│\s*([\d.]+)", demo.output)
    }
    assert figures["along the line"] > 0.55 and 8.0 < figures["least gap to the ball"] < 20.0
    assert 8.0 < figures["least gap to the table"] < 20.0 and 4.0 < figures["least gap to itself"] < 20.0
    assert (tmp_path / "demo.png").exists()
