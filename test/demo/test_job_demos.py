"""The demos as a user runs them. test_jobs_over_dds.py holds the figures."""

import re
import sys

import pytest
from matplotlib.image import imread

pytest.importorskip("rclpy", reason="needs ROS 2")

# A row of each closing table, and a range that only a demo that has done its job can meet.
EXPECTED = {
    "press": ("peak force at first contact", 4.5, 15.0),
    "guide": ("speed along the push", 0.02, 0.15),
    "look": ("worst error from 1 s after it turned", 0.0, 8.0),
    "hand": ("RMS distance from the hand", 0.0, 15.0),
    "tray": ("the locked hand travelled", 0.3, 1.0),
}


@pytest.mark.demos
@pytest.mark.parametrize("name", EXPECTED)
def test_each_demo_ends_with_its_figures_and_a_picture(graph, tmp_path, name):
    row, least, most = EXPECTED[name]
    demo = graph.run([sys.executable, "-m", "velocity_kinematics.demo", "--no-rviz", name])
    assert demo.wait(timeout=120) == 0, demo.output
    figure = re.search(rf"│ {row}[^│]*│\s*([\d.]+)", demo.output)
    assert figure and least <= float(figure[1]) <= most, demo.output
    assert imread(tmp_path / "demo.png").std() > 0.05
