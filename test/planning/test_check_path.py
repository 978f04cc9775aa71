from dataclasses import replace

import numpy as np
import pytest
from arm_zoo import HEALTHY, X, Y, Z, changed, from_axes, load, scara
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

from scenarios.seams import SETTINGS, follow, random_seam, seam
from velocity_kinematics import (
    Ball,
    CollisionModel,
    InputError,
    JointLimits,
    ServoSettings,
    Status,
    check_path,
    exp_twist,
    inverse_kinematics,
)

ARM = load("arm6r")
DOWN = np.array([0.0, -0.9, 1.6, 0.0, np.pi / 2 - 0.7, 0.0])  # The tool points straight down.
SPIN_FREE = {"controlled_axes": ["x", "y", "z", "rx", "ry"], "controlled_axes_frame": "tool"}


def line(q, along, arm=ARM, count=50):
    return seam(arm.pose(q), "line", np.array(along, dtype=float), (1, 2, 3), count=count)


def gantry(velocity):
    arm = from_axes([(X, None), (Y, None), (Z, None)], 0 * X)
    return arm.with_limits(JointLimits([-9] * 3, [9] * 3, velocity))


def test_a_gantry_is_as_fast_as_its_slowest_slide_allows_and_on_a_circle_as_its_acceleration():
    check = check_path(gantry([0.3, 0.1, 1]), line(np.zeros(3), (0.3, 0.4, 0), gantry([1] * 3)))
    assert check.max_speed == pytest.approx(0.1 / 0.8) and "velocity limit of joint2" in check.limited_by
    arc = seam(np.eye(4), "arc", 0.15 * X, Z)  # Its radius is 0.05 m.
    check = check_path(gantry([9] * 3), arc, start=np.zeros(3))
    assert 0.7 < check.max_speed / np.sqrt(5.0 * 0.05) < 1.01 and "acceleration" in check.limited_by


def test_the_tools_speed_limit_counts_only_where_settings_are_given():
    poses = line(DOWN, (0, 0.2, 0))
    assert check_path(ARM, poses, start=DOWN).max_speed > 0.5
    assert check_path(ARM, poses, ServoSettings(), start=DOWN).max_speed == pytest.approx(0.25)


def test_there_is_a_posture_for_each_pose_also_a_repeated_one():
    poses = seam(ARM.pose(HEALTHY), "arc", 0.2 * Y, -Z, (0, 0, 0.4), 30)[[0, *range(30), 29]]
    check = check_path(ARM, poses, start=np.add(HEALTHY, 0.05))
    assert (check.feasible, check.reason) == (True, "")
    assert_allclose(check.positions[0], HEALTHY, atol=1e-6)
    assert_allclose(ARM.pose(check.positions), poses, atol=1e-6)
    assert check.distances[-1] == pytest.approx(0.2, rel=1e-3)
    assert follow(ARM, poses, check.positions[0], check.distances / (0.9 * check.max_speed)).done


def test_one_pose_and_a_turn_on_the_spot_are_paths_too():
    assert check_path(ARM, [ARM.pose(DOWN)]).max_speed == np.inf
    check = check_path(ARM, ARM.pose([DOWN, changed(DOWN, q6=2.0)]), start=DOWN)
    assert check.positions[-1, 5] == pytest.approx(2.0) and 0 < check.max_speed < np.inf


@pytest.mark.parametrize("count", [2, 50])
def test_full_stretch_ends_a_path_where_the_arms_length_puts_it(count):
    wrist = ARM.pose(DOWN)[:3, 3] + (0, 0, 0.1 - 0.3)
    room = np.sqrt(0.8**2 - wrist[2] ** 2) - wrist[0]
    check = check_path(ARM, line(DOWN, (0.5, 0, 0), count=count), start=DOWN)
    assert (check.feasible, check.max_speed) == (False, 0.0)
    assert check.profile.distances[-1] == pytest.approx(room, abs=1e-3)
    assert len(check.positions) == (check.distances < room).sum()
    assert "elbow singularity" in check.reason and f"before pose {len(check.positions)}" in check.reason


def test_a_path_through_a_straight_wrist_changes_its_branch():
    postures = np.linspace(changed(HEALTHY, q5=0.31), changed(HEALTHY, q5=-0.3), 40)
    check = check_path(ARM, ARM.pose(postures), start=postures[0])
    assert "wrist singularity, before pose 20" in check.reason


def test_a_torch_that_may_spin_passes_a_wrist_singularity_quickly():
    torch = ARM.with_tool(exp_twist([0.8, 0, 0, 0, 0, 0]))
    middle = changed(HEALTHY, q5=0.02, q4=0.0, q6=0.0)
    poses = line(middle, (0.05, 0, 0.1), torch)
    poses[:, :3, 3] -= (0.025, 0, 0.05)
    start = inverse_kinematics(torch, poses[0], middle)[0]
    held, free = (
        check_path(torch, poses, replace(SETTINGS, **axes), start=start) for axes in ({}, SPIN_FREE)
    )
    assert (
        free.max_speed > 5 * held.max_speed and free.profile.margins.min() > 0.1 > held.profile.margins.min()
    )


def test_a_joints_limit_is_named_and_the_best_start_is_on_a_turn_that_avoids_it():
    poses = ARM.pose(np.linspace(changed(DOWN, q6=5.0), changed(DOWN, q1=0.5, q6=8.0), 31))
    blocked = check_path(ARM, poses, start=changed(DOWN, q6=5.0))
    assert "position limit of joint6, before pose 13" in blocked.reason  # 6.28 less the margin.
    assert check_path(ARM, poses).feasible


def test_the_best_start_is_as_fast_as_any():
    poses = line(changed(HEALTHY, q5=0.3), (-0.1, 0.2, 0.1))
    speeds = [check_path(ARM, poses, start=q).max_speed for q in inverse_kinematics(ARM, poses[0])]
    assert min(speeds) < 0.9 * max(speeds) < check_path(ARM, poses).max_speed


@pytest.mark.parametrize(
    ("arm", "pose", "cause"),
    [
        (ARM, exp_twist([0, 0, 0, 2, 0, 0]), "a pose that is out of reach"),
        (ARM, ARM.pose(changed(DOWN, q3=3.0)), "position limit of joint3"),
        (scara(), exp_twist([0.3, 0, 0, 0.5, 0, 0]), "an orientation that is out of reach"),
    ],
)
def test_a_first_pose_that_cannot_be_had_says_why(arm, pose, cause):
    check = check_path(arm, [pose, pose])
    assert cause in check.reason and "at pose 0" in check.reason and check.positions.shape[0] == 0


def test_an_arm_of_few_joints_follows_what_it_can_and_names_what_it_cannot():
    q = np.array([0.0, 1.5, 0.1, 0.0])
    poses = line(q, (0.1, -0.1, 0.1), scara())
    assert check_path(scara(), poses, start=q).feasible
    poses[:, :3, :3] = Rotation.from_rotvec(np.linspace(0 * X, 0.2 * X, 50)).as_matrix() @ poses[0, :3, :3]
    assert "no joint" in check_path(scara(), poses, start=q).reason


@pytest.mark.parametrize(
    ("poses", "start", "cause"),
    [
        ([], None, "poses must be 1 to"),
        (np.eye(4), None, "poses must be 1 to"),
        ([np.eye(4), np.zeros((4, 4))], None, r"poses\[1\] is not a pose"),
        ([np.full((4, 4), np.nan)], None, "must be finite"),
        ([np.eye(4)], [0, 0], "start must have 6 values"),
    ],
)
def test_bad_input_is_named(poses, start, cause):
    with pytest.raises(InputError, match=cause):
        check_path(ARM, poses, start=start)


def test_an_obstacle_is_named_with_the_link_where_the_servo_stops_for_it():
    pytest.importorskip("coal", reason="needs coal")
    model, poses = CollisionModel(ARM), line(DOWN, (0, 0.3, 0))
    model.add(Ball("clamp", poses[35, :3, 3] + (0, 0, 0.02), 0.005))
    check = check_path(ARM, poses, SETTINGS, start=DOWN, collisions=model)
    assert not check.feasible and "collision" in check.reason and "clamp" in check.reason
    followed = follow(ARM, poses, DOWN, check.distances / 0.3, patience=0.5, collisions=model)
    assert followed.status is Status.COLLISION
    assert followed.travelled == pytest.approx(check.profile.distances[-1], abs=0.002)
    touching = check_path(ARM, poses[35:], SETTINGS, collisions=model)
    assert "clamp" in touching.reason and "at pose 0" in touching.reason and not len(touching.positions)
    assert inverse_kinematics(ARM, poses[35], collisions=model) == []


@pytest.mark.parametrize(
    ("name", "kind", "seed", "changes"),
    [
        ("arm6r", "weave", 29, {}),
        ("arm6r", "line", 9, {}),  # It ends beside the wrist singularity.
        ("arm6r", "arc", 10, {}),  # It ends beside a joint's limit.
        ("arm6r", "arc", 4, SPIN_FREE),
        ("arm7r", "arc", 22, {}),
        ("arm7r", "arc", 22, {"max_jerk": 200.0}),
        ("franka_panda", "arc", 13, {}),
    ],
)
def test_the_servo_keeps_the_path_and_the_speed_that_are_promised(name, kind, seed, changes):
    arm, settings = load(name), replace(SETTINGS, **changes)
    start, poses = random_seam(arm, np.random.default_rng(seed), kind)
    check = check_path(arm, poses, settings, start=start)
    followed = follow(arm, poses, start, check.distances / (0.9 * check.max_speed), settings)
    assert followed.done and followed.error < 1e-3 and followed.held_up < 0.005


def test_the_servo_is_held_up_well_above_that_speed():
    start, poses = random_seam(ARM, np.random.default_rng(29), "weave")
    check = check_path(ARM, poses, SETTINGS, start=start)
    assert follow(ARM, poses, start, check.distances / (1.5 * check.max_speed)).held_up > 0.005


def test_a_seam_between_two_corners_is_checked_along_its_legs():
    poses = np.tile(ARM.pose(DOWN), (4, 1, 1))
    poses[:, :3, 3] += [0 * Z, -0.02 * Z, 0.2 * Y - 0.02 * Z, 0.2 * Y]
    check = check_path(ARM, poses, SETTINGS, start=DOWN)
    assert check.feasible and "acceleration" in check.limited_by
    assert ARM.pose(check.profile.postures)[:, 2, 3].min() >= poses[1, 2, 3] - 1e-3
    got = follow(ARM, poses, check.positions[0], check.distances / (0.9 * check.max_speed))
    assert got.done and got.error <= 1.5e-3 and got.held_up <= 0.01  # Its polygon has a point each 2 mm.
