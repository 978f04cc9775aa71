from types import SimpleNamespace

import numpy as np
import pytest
from arm_zoo import HEALTHY, changed, load, planar
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

from scenarios import two_tips
from scenarios.generated import joint_xml, random_urdf, resized, robot_xml
from velocity_kinematics import Chain, InputError, JointLimits, inverse_kinematics

ARMS = {
    "tiny": lambda: resized("arm6r", 0.02),
    "huge": lambda: resized("arm6r", 40),
    "random": lambda: Chain.from_urdf(
        random_urdf(np.random.default_rng(1), ["prismatic", "continuous", *["revolute"] * 4])
    ),
}


def without_turns(offset):
    return np.abs((offset + np.pi) % (2 * np.pi) - np.pi)


@pytest.mark.parametrize(
    "name", ["arm6r", "arm7r", *ARMS, "ur5e", "xarm6", "franka_panda", "so101", "dobot_mg400", "stretch_se3"]
)
def test_every_solution_is_exact_distinct_and_inside_the_limits(name):
    arm = ARMS[name]() if name in ARMS else load(name)
    lower, upper = arm.limits.lower, arm.limits.upper
    for q in np.random.default_rng(0).uniform(lower.clip(-3), upper.clip(max=3), (6, len(lower))):
        found = np.array(inverse_kinematics(arm, arm.pose(q)))
        assert np.abs(arm.pose(found) - arm.pose(q)).max() < 1e-6
        assert (lower <= found).all() and (found <= upper).all()
        assert (without_turns(found[:, None] - found).max(axis=2) < 1e-4).sum() == len(found)
        assert len(q) > 6 or without_turns(found - q).max(axis=1).min() < 1e-5


def test_two_links_have_the_two_elbows_of_the_law_of_cosines():
    pose = np.eye(4)
    pose[:2, 3] = 0.3, 0.4
    found = inverse_kinematics(planar(0.4, 0.3), pose, controlled_axes=["x", "y"])
    assert sorted(q[1] for q in found) == pytest.approx([-np.pi / 2, np.pi / 2])


def test_an_unbounded_6r_has_eight_and_the_seed_chooses_the_first_and_its_turn():
    arm = load("arm6r").with_limits(JointLimits([-np.inf] * 6, [np.inf] * 6, [1] * 6))
    pose = arm.pose(HEALTHY)
    found = inverse_kinematics(arm, pose)
    assert len(found) == 8 and np.array_equal(found, inverse_kinematics(arm, pose))
    for q in np.array(found) + 4 * np.pi:
        assert_allclose(inverse_kinematics(arm, pose, q + 0.1)[0], q, atol=1e-6)


@pytest.mark.parametrize("q", [np.zeros(6), changed(HEALTHY, q5=0), changed(HEALTHY, q3=2.7)])
def test_a_pose_at_a_singularity_or_a_limit_is_solved(q):
    arm = load("arm6r")
    assert_allclose(arm.pose(inverse_kinematics(arm, arm.pose(q))[0]), arm.pose(q), atol=1e-6)


@pytest.mark.parametrize("beyond", [1e-4, 1.0, 1e300])
def test_a_pose_out_of_reach_has_none(beyond):
    pose = load("arm6r").pose(np.zeros(6))
    pose[0, 3] += beyond
    assert inverse_kinematics(load("arm6r"), pose) == []


@pytest.mark.parametrize("frame", ["base", "tool"])
def test_a_free_spin_lets_five_joints_reach_a_pose_at_any_spin(frame):
    arm = Chain.from_screws(load("arm6r").space_jacobian(np.zeros(6)).T[:5], load("arm6r").pose(np.zeros(6)))
    pose = arm.pose(HEALTHY[:5])
    spin = Rotation.from_rotvec([0, 0, 3.0]).as_matrix()
    pose[:3, :3] = spin @ pose[:3, :3] if frame == "base" else pose[:3, :3] @ spin
    assert inverse_kinematics(arm, pose) == []
    found = inverse_kinematics(
        arm, pose, controlled_axes=["x", "y", "z", "rx", "ry"], controlled_axes_frame=frame
    )
    assert without_turns(np.array(found) - HEALTHY[:5]).max(axis=1).min() < 1e-6


def test_a_whole_turn_of_a_geared_joint_is_another_posture():
    geared = joint_xml(2, extra='<mimic joint="j1" multiplier="0.5"/>')
    arm = Chain.from_urdf(robot_xml(joint_xml(1), geared).replace('"-3"', '"-6"').replace('"3"', '"6"'))
    assert_allclose(inverse_kinematics(arm, arm.pose([5.0]), seed=[-1.0]), [[5.0]], atol=1e-6)


def test_postures_in_contact_are_left_out():
    arm = load("arm6r")
    elbow_down = SimpleNamespace(contacts=lambda q, within: ["floor"] if q[2] < 0 else [])
    every, free = (inverse_kinematics(arm, arm.pose(HEALTHY), collisions=each) for each in (None, elbow_down))
    assert 0 < len(free) < len(every) and np.array_equal(free, [q for q in every if q[2] > 0])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"pose": np.zeros((4, 4))}, "not a pose"),
        ({"seed": [0, 0]}, "seed must have 6 values"),
        ({"seed": [1e300] * 6}, "seed must be within"),
        ({"controlled_axes": "xyz"}, "must be a list"),
        ({"controlled_axes": ["x", "yaw"]}, "cannot be 'yaw'"),
        ({"controlled_axes_frame": "world"}, "base, tool"),
    ],
)
def test_bad_input_is_named(arguments, cause):
    with pytest.raises(InputError, match=cause):
        inverse_kinematics(load("arm6r"), **{"pose": np.eye(4)} | arguments)


@pytest.mark.parametrize("base", ["base_link", "torso"])
@pytest.mark.parametrize("seed", range(5))
def test_a_tree_reaches_a_pose_for_each_tip(base, seed):
    tree, _ = two_tips.two_arms(base)
    lower, upper = np.maximum(tree.limits.lower, -np.pi), np.minimum(tree.limits.upper, np.pi)
    q = np.random.default_rng(seed).uniform(lower, upper)
    poses = {tip: tree.pose(q, tip) for tip in reversed(tree.tips)}
    found = np.array(inverse_kinematics(tree, poses))
    assert len(found) and (tree.limits.lower <= found).all() and (found <= tree.limits.upper).all()
    for tip, pose in poses.items():
        assert np.abs(tree.pose(found, tip) - pose).max() <= 1e-6
    assert_allclose(inverse_kinematics(tree, poses, q)[0], q, atol=1e-6)


def test_the_joints_of_a_tip_without_a_pose_stay_at_the_seed():
    tree, q = two_tips.two_arms("torso")
    left, right = tree.tips
    found = np.array(inverse_kinematics(tree, {left: tree.pose(np.add(q, 0.2), left)}, q))
    assert np.abs(tree.pose(found, right) - tree.pose(q, right)).max() <= 1e-12


@pytest.mark.parametrize(
    ("pose", "cause"),
    [(np.eye(4), "which tip"), ({}, "which tip"), ({"left_hnd": np.eye(4)}, "did you mean 'left_hand'")],
)
def test_a_tree_needs_the_names_of_its_tips(pose, cause):
    with pytest.raises(InputError, match=cause):
        inverse_kinematics(two_tips.two_arms()[0], pose)
