"""The scenarios for two hands, with the default settings."""

import numpy as np
import pytest
from arm_zoo import load

from scenarios import hands, two_tips
from scenarios.contract import CONTRACT, misses
from velocity_kinematics import PathCommand, PoseCommand, Servo, ServoSettings, Status, TrackCommand


def run(name, robot, **options):
    if robot == "baxter":
        load(robot)  # Skips without the manufacturers' robots.
    return CONTRACT[name].trial(robot, np.random.default_rng(list(robot.encode())), **options)


def test_both():
    assert misses("both", run("both", "two_arms")) == []


def test_still():
    got = run("still", "two_arms")
    assert misses("still", got) == [] and got["turn"] <= 0.5e-3


@pytest.mark.parametrize("robot", ["no_waist", "baxter"])
def test_alone(robot):
    got = run("alone", robot)
    assert misses("alone", got) == [] and got["pushed_share"] <= 0.6


@pytest.mark.parametrize("robot", ["two_arms", "baxter"])
def test_tray(robot):
    assert misses("tray", run("tray", robot, twists=3)) == []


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
