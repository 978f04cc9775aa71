"""The demos among obstacles as a user runs them, and with them examples/pick_and_place.py."""

import re
import sys

import numpy as np
import pytest
from PIL import Image, ImageSequence

pytest.importorskip("rclpy", reason="needs ROS 2")
pytest.importorskip("coal")
pytestmark = pytest.mark.demos


def figures_of(graph, name):
    """The closing table, by each row's name without its unit."""
    demo = graph.run([sys.executable, "-m", "velocity_kinematics.demo", name, "--no-rviz"])
    assert demo.wait(timeout=240) == 0, demo.output
    return {row: float(value) for row, value in re.findall(r"│ (.+?) \(\w+\)\s*│\s*(\S+)", demo.output)}


def red_columns(frame):
    """Only the ball or the cube is red. The arm may hide it."""
    red, green, _ = np.asarray(frame.convert("RGB"), float).T
    return np.nonzero(red > 2.0 * green)[0]


def test_the_arm_passes_the_ball_and_stops_at_both_margins(graph, tmp_path):
    figures = figures_of(graph, "obstacles")
    assert figures["along the line"] > 0.55 and 8.0 < figures["least gap to the ball"] < 20.0
    assert 8.0 < figures["least gap to the table"] < 20.0 and 4.0 < figures["least gap to itself"] < 20.0
    assert (tmp_path / "demo.png").exists()


def test_the_elbow_and_then_the_tool_give_way_and_the_animation_shows_the_ball_pass(graph, tmp_path):
    figures = figures_of(graph, "evade")
    assert min(figures[f"{part}: least gap to the ball"] for part in ("elbow", "tool")) > 0.0
    assert figures["elbow: the tool gave way by"] < 0.5 * figures["tool: the tool gave way by"]
    assert figures["tool: the tool gave way by"] > 50.0 and figures["off its pose at the end"] < 2.0
    with Image.open(tmp_path / "demo.gif") as animation:
        columns = np.concatenate([red_columns(frame) for frame in ImageSequence.Iterator(animation)])
        assert np.ptp(columns) > 0.7 * animation.width


def test_the_cube_goes_over_the_wall_and_the_animation_shows_it(graph, tmp_path):
    pytest.importorskip("mujoco", reason="needs mujoco")
    pytest.importorskip("ompl", reason="needs ompl")
    figures = figures_of(graph, "pick")
    assert figures["the cube was lifted by"] > 0.2 and figures["it stands off its place by"] < 2.0
    assert figures["least gap to the cell"] > 2.0
    with Image.open(tmp_path / "demo.gif") as animation:
        first = red_columns(animation).mean()
        animation.seek(animation.n_frames - 1)
        assert first - red_columns(animation).mean() > 0.25 * animation.width


def test_the_cart_goes_through_the_doorway_with_the_hand_on_its_line(graph, tmp_path):
    figures = figures_of(graph, "mobile")
    assert figures["Through the doorway: the hand went"] > 2.0 and figures["least gap to the walls"] > 10.0
    assert figures["To the left: the hand went"] > 0.8 and figures["To the left: off its line"] < 30.0
    assert (tmp_path / "demo.gif").exists()


def test_the_door_begins_to_open_and_the_animation_shows_its_handle(graph, tmp_path):
    """A loaded machine delays the force loop without bound. test_contact_in_physics.py holds the figures."""
    pytest.importorskip("mujoco", reason="needs mujoco")
    assert figures_of(graph, "door")["the door has opened by"] > 0.05
    with Image.open(tmp_path / "demo.gif") as animation:
        assert red_columns(animation).size
