"""The good posture, the singular ones, and those of a grid."""

import numpy as np
import pytest
from arm_zoo import X, Y, Z, from_axes, load, planar, scara
from numpy.testing import assert_allclose

from velocity_kinematics import (
    InputError,
    JointLimits,
    analyze,
    find_singularity,
    good_posture,
    inverse_kinematics,
)
from velocity_kinematics.analysis.scaling import ALL_AXES, ControlledAxes, margins
from velocity_kinematics.analysis.workspace import postures_on_grid

POSITION = ControlledAxes.named(["x", "y", "z"])
SIX_JOINTS = ["arm6r", "ur5e", "abb_irb120", "kuka_kr16_2"]
SEVEN_JOINTS = ["arm7r", "kuka_iiwa14"]


@pytest.mark.parametrize(
    "name", [*SIX_JOINTS, *SEVEN_JOINTS, "franka_panda", "xarm6", "so101", "dobot_mg400"]
)
def test_a_good_posture_is_healthy_roomy_ahead_and_elbow_up(name):
    arm = load(name)
    q = good_posture(arm)
    assert analyze(arm, q).margin > 0.3
    assert np.minimum(q - arm.limits.lower, arm.limits.upper - q).min() > 0.5
    tool, heights = arm.pose(q)[:3, 3] / arm.size, arm.joint_origins(q)[:, 2] / arm.size
    assert tool[0] > 0.4 and abs(tool[1]) < 0.1 and tool[2] > 0.2
    assert heights.max() > max(heights[1], tool[2]) + 0.1


def test_a_good_posture_is_the_same_for_an_equal_arm_and_the_callers_to_change():
    arm = load("arm6r")
    good_posture(arm)[:] = 9.0
    assert good_posture(arm).tolist() == good_posture(arm.with_limits(arm.limits)).tolist()


@pytest.mark.parametrize(
    "arm",
    [
        planar(0.5),
        from_axes([(X, None), (Y, None), (Z, None)], 0 * X),
        planar(0.4, 0.3, 0.2).with_limits(JointLimits([0.5, 7.0, -np.inf], [0.5, 7.01, -9.0], [1, 1, 1])),
    ],
)
def test_odd_arms_have_a_posture_inside_their_limits(arm):
    q = good_posture(arm)
    assert (arm.limits.lower <= q).all() and (q <= arm.limits.upper).all()


@pytest.mark.parametrize("family", ["shoulder", "elbow", "wrist"])
@pytest.mark.parametrize("name", [*SIX_JOINTS, *SEVEN_JOINTS])
def test_a_crossing_is_singular_in_its_middle_only_and_stays_inside_the_limits(name, family):
    arm = load(name)
    crossing = find_singularity(arm, family)
    before, at, after = path = crossing.posture + np.outer([-1, 0, 1], crossing.direction)
    assert [np.linalg.matrix_rank(each, 1e-9) for each in arm.space_jacobian(path)] == [6, 5, 6]
    assert [analyze(arm, q).families for q in path] == [(), (family,), ()]
    assert (arm.limits.lower - 1e-12 <= path).all() and (path <= arm.limits.upper + 1e-12).all()
    if len(at) == 6:
        assert np.linalg.det(arm.space_jacobian(before)) * np.linalg.det(arm.space_jacobian(after)) < 0


def test_the_elbow_of_an_arm_with_an_offset_is_found_where_its_dimensions_put_it():
    assert find_singularity(load("kuka_kr16_2"), "elbow").posture[2] == pytest.approx(
        -np.arctan2(0.035, 0.67)
    )


def test_a_family_that_cannot_be_had_says_why():
    with pytest.raises(InputError, match="shoulder, elbow, wrist"):
        find_singularity(scara(), "knee")
    with pytest.raises(InputError, match="no wrist singularity; it has: elbow"):
        find_singularity(scara(), "wrist")
    bent = planar(0.4, 0.3, 0.1).with_limits(JointLimits([-3, 1, -3], [3, 2, 3], [1, 1, 1]))
    with pytest.raises(InputError, match="inside the joint limits"):
        find_singularity(bent, "elbow")


def grid_at(height, half_side, count):
    x, y = np.meshgrid(*[np.linspace(-half_side, half_side, count)] * 2)
    return np.stack([x, y, np.full_like(x, height)], axis=-1)


def test_a_two_link_arm_reaches_exactly_its_ring():
    grid = grid_at(0.0, 0.8, 20)
    postures = postures_on_grid(planar(0.45, 0.25), np.array([0.0, 1.0]), grid, POSITION, lambda _: None)
    radius = np.linalg.norm(grid, axis=-1)
    assert (~np.isnan(postures[..., 0]) == ((radius > 0.2) & (radius < 0.7))).all()


def test_on_a_grid_the_tool_keeps_its_orientation_and_each_point_has_its_healthiest_branch():
    arm, grid = load("arm6r"), grid_at(0.2, 0.9, 16)
    q = np.array([0.0, -0.9, 1.6, 0.0, np.pi / 2 - 0.7, 0.0])  # Straight down, so the wrist is 0.1 m above.
    postures = postures_on_grid(arm, q, grid, ALL_AXES, lambda _: None)
    reached, radius = ~np.isnan(postures[..., 0]), np.linalg.norm(grid[..., :2], axis=-1)
    assert (reached == ((radius < 0.8) & (radius > 0.8 * np.cos(2.7 / 2)))).all()
    poses = arm.pose(postures[reached])
    assert_allclose(poses[:, :3, 3], grid[reached], atol=1e-4)
    assert np.abs(poses[:, :3, :3] - arm.pose(q)[:3, :3]).max() < 1e-3
    for posture, pose in zip(postures[reached][::5], poses[::5], strict=True):
        best = margins(arm, inverse_kinematics(arm, pose)).max()
        assert analyze(arm, posture).margin == pytest.approx(best, abs=2e-3)
