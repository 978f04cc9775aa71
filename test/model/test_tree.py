"""Trees, chains between two branches, and the bodies of any links."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from velocity_kinematics import (
    Chain,
    InputError,
    Tree,
    VelocityKinematicsError,
    bundled_urdf,
    exp_twist,
    log_pose,
)
from velocity_kinematics.model.bodies import Bodies

URDF = bundled_urdf("two_arms")
TREE = Tree.from_urdf_file(URDF, tips=["right_hand", "left_hand"])
Q = np.random.default_rng(0).uniform(-1, 1, len(TREE.joint_names))
AT = dict(zip(TREE.joint_names, Q, strict=True))


def body_jacobian_by_differences(pose, q):
    steps = 1e-6 * np.eye(len(q))
    return np.array([log_pose(np.linalg.solve(pose(q - d), pose(q + d))) / 2e-6 for d in steps]).T


def test_the_joints_come_once_each_in_the_order_of_the_tips():
    right, left = (Chain.from_urdf_file(URDF, tip=tip).joint_names for tip in TREE.tips)
    assert right[0] == left[0] and TREE.joint_names == right + left[1:]


@pytest.mark.parametrize("tip", TREE.tips)
def test_each_tip_is_where_its_own_chain_puts_it(tip):
    chain = Chain.from_urdf_file(URDF, tip=tip)
    q, columns = (
        [AT[name] for name in chain.joint_names],
        [TREE.joint_names.index(name) for name in chain.joint_names],
    )
    assert_allclose(TREE.pose(Q, tip), chain.pose(q), atol=1e-12)
    for reading in ("space_jacobian", "body_jacobian", "hybrid_jacobian"):
        jacobian = getattr(TREE, reading)(Q, tip)
        assert_allclose(jacobian[:, columns], getattr(chain, reading)(q), atol=1e-12)
        assert not np.delete(jacobian, columns, 1).any()


def test_a_chain_between_two_branches_gives_one_hand_relative_to_the_other():
    chain = Chain.from_urdf_file(URDF, "left_hand", "right_hand")
    q = np.array([AT[name] for name in chain.joint_names])
    assert len(q) == len(Q) - 1
    assert_allclose(
        chain.pose(q), np.linalg.solve(TREE.pose(Q, "left_hand"), TREE.pose(Q, "right_hand")), atol=1e-12
    )
    assert_allclose(chain.body_jacobian(q), body_jacobian_by_differences(chain.pose, q), atol=1e-8)


def test_between_counts_both_tools():
    tree = TREE.with_tool(exp_twist([0.1, 0.2, 0, 0, 0, 0.1]), "left_hand").with_tool(
        exp_twist([0, 0, 1, 0.2, 0, 0]), "right_hand"
    )
    chain = tree.between("left_hand", "right_hand")
    assert_allclose(
        chain.pose(Q), np.linalg.solve(tree.pose(Q, "left_hand"), tree.pose(Q, "right_hand")), atol=1e-12
    )
    assert_allclose(chain.body_jacobian(Q), body_jacobian_by_differences(chain.pose, Q), atol=1e-8)


@pytest.mark.parametrize("tip", TREE.tips)
def test_the_bodies_move_as_the_tips_do(tip):
    bodies = Bodies(TREE, [])
    frames, (body, body_T_tool) = bodies.frames(Q), bodies.tools[tip]
    point = body_T_tool[:, 3] @ frames[4 * body : 4 * body + 4]
    assert_allclose(point, TREE.pose(Q, tip)[:3, 3], atol=1e-12)
    gradients = bodies.gradients(frames, bodies.carried[[body] * 3], np.tile(point, (3, 1)), np.eye(3))
    assert_allclose(gradients, TREE.hybrid_jacobian(Q, tip)[3:], atol=1e-12)


@pytest.mark.parametrize(
    ("tips", "cause"),
    [
        (["left_hand", "left_hand"], "named twice"),
        (["left_hnd"], "did you mean 'left_hand'"),
        ("left_hand", "a list"),
        ([], "one or more"),
    ],
)
def test_bad_tips_are_named(tips, cause):
    with pytest.raises(VelocityKinematicsError, match=cause):
        Tree.from_urdf_file(URDF, tips=tips)


def test_an_unknown_tip_lists_the_known_ones():
    with pytest.raises(InputError, match="right_hand, left_hand"):
        TREE.pose(Q, "head")
