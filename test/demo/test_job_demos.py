"""The jobs' demos as a user runs them, all at once. test_jobs_over_dds.py holds the figures."""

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


def test_each_demo_ends_with_its_figures_and_a_picture(graph, tmp_path):
    command = [sys.executable, "-m", "velocity_kinematics.demo", "--no-rviz"]
    demos = {name: graph.run([*command, name, "--plot", f"{name}.png"]) for name in EXPECTED}
    for name, (row, least, most) in EXPECTED.items():
        assert demos[name].wait(timeout=120) == 0, demos[name].output
        figure = re.search(rf"│ {row}[^│]*│\s*([\d.]+)", demos[name].output)
        assert figure and least <= float(figure[1]) <= most, demos[name].output
        assert imread(tmp_path / f"{name}.png").std() > 0.05
