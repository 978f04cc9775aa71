"""The scenarios for two hands, with the default settings."""

import numpy as np
import pytest
import two_tips
from arm_zoo import ROBOTS, load
from tracking import our_law

from velocity_kinematics import Tree


def baxter():
    load("baxter")  # Skips without the manufacturers' robots.
    tree = Tree.from_urdf_file(ROBOTS / "baxter.urdf", "base", ["left_gripper", "right_gripper"])
    return tree, np.array([-0.6, -0.7, 0.0, 1.6, 0.0, 0.6, 0.0, 0.6, -0.7, 0.0, 1.6, 0.0, 0.6, 0.0])


ROBOT = {"waist": two_tips.two_arms, "no waist": lambda: two_tips.two_arms("torso"), "baxter": baxter}


def run(scenario, name, **options):
    got = scenario(our_law, *ROBOT[name](), np.random.default_rng(list(name.encode())), **options)
    assert got["passed"] == 0
    return got


def test_both():
    got = run(two_tips.both, "waist")
    assert got["share"] >= 0.95 and got["off"] <= 0.1e-3


def test_still():
    got = run(two_tips.still, "waist")
    assert got["share"] >= 0.95 and got["off"] <= 0.1e-3 and got["turn"] <= 0.5e-3


@pytest.mark.parametrize("name", ["no waist", "baxter"])
def test_alone(name):
    got = run(two_tips.alone, name)
    assert got["pushed_share"] <= 0.6 and got["share"] >= 0.95 and got["off"] <= 0.1e-3


@pytest.mark.parametrize("name", ["waist", "baxter"])
def test_tray(name):
    got = run(two_tips.tray, name, twists=3)
    assert got["off"] <= 0.5e-3 and got["turn"] <= 2e-3 and got["travel"] >= 0.2
