"""The scenarios for two hands, with the default settings."""

import numpy as np
import pytest
from arm_zoo import ROBOTS, load

from scenarios import hands, two_tips
from scenarios.run import our_law
from velocity_kinematics import PathCommand, PoseCommand, Servo, ServoSettings, Status, TrackCommand, Tree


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


def shifted(pose, shifts):
    return hands.displaced(pose, np.hstack([np.zeros((len(shifts), 3)), shifts]))


def test_paths_on_one_waist_fall_behind_together_and_the_status_names_the_tip():
    tree, q = two_tips.two_arms()
    servo, times = Servo(tree, ServoSettings(max_linear_speed=0.1)), np.linspace(0.0, 0.5, 6)
    homes = {tip: tree.pose(q, tip) for tip in tree.tips}
    command = {
        tip: PathCommand(times, shifted(homes[tip], np.outer(times, (0, 0, speed))))
        for tip, speed in zip(tree.tips, (0.05, 0.2), strict=True)
    }
    for _ in range(150):
        q = (step := servo.step(q, command, 0.004)).position
    left, right = (tree.pose(q, tip)[2, 3] - homes[tip][2, 3] for tip in tree.tips)
    assert right == pytest.approx(0.058, abs=0.003) and left == pytest.approx(right / 4, abs=0.5e-3)
    assert step.status is Status.SPEED_LIMIT and step.subject.startswith("right_hand")


def test_one_hand_tracks_while_the_other_goes_to_a_pose():
    tree, q = two_tips.two_arms()
    servo, (left, right) = Servo(tree), (tree.pose(q, tip) for tip in tree.tips)
    place = PoseCommand(shifted(right, [(0.02, 0.0, -0.03)])[0])
    for now in 0.004 * np.arange(250):
        stamp = now // 0.04 * 0.04
        sample = TrackCommand(shifted(left, [(0.0, 0.05 * stamp, 0.0)])[0], stamp)
        q = servo.step(q, {"left_hand": sample, "right_hand": place}, 0.004).position
    np.testing.assert_allclose(tree.pose(q, "left_hand"), shifted(left, [(0.0, 0.05, 0.0)])[0], atol=1e-4)
    np.testing.assert_allclose(tree.pose(q, "right_hand"), place.pose, atol=1e-4)
