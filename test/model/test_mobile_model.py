"""A base on wheels, as three joints before the arm's."""

import numpy as np
import pytest
from arm_zoo import HEALTHY, load, planar
from numpy.testing import assert_allclose

from velocity_kinematics import (
    Chain,
    CollisionModel,
    InputError,
    MobileBase,
    UrdfError,
    adjoint,
    analyze,
    bundled_urdf,
    exp_twist,
    inverse_kinematics,
)

PLACE = (1.5, -2.0, 0.7)
Q = np.array([*PLACE, *HEALTHY])
ODOM_T_BASE = exp_twist((0, 0, 0, 1.5, -2.0, 0)) @ exp_twist((0, 0, 0.7, 0, 0, 0))


def with_planar_joint(axis=""):
    joint = f"""<link name="odom"/><joint name="wheels" type="planar">
        <parent link="odom"/><child link="base_link"/>{axis}</joint></robot>"""
    return bundled_urdf("arm6r").read_text().replace("</robot>", joint)


def test_the_arm_rides_on_the_base_with_its_tool():
    arm = load("arm6r").with_tool(exp_twist((0.1, 0, 0, 0, 0.1, 0)))
    robot = arm.on_base(MobileBase("differential", 0.3, 0.4))
    assert (robot.base, robot.joint_names[:4]) == ("odom", ("base_x", "base_y", "base_yaw", "joint1"))
    assert robot.size == arm.size
    assert_allclose(robot.limits.velocity[:3], (0.3, 0.3, 0.4))
    assert_allclose(robot.pose(Q), ODOM_T_BASE @ arm.pose(HEALTHY), atol=1e-12)
    jacobian = robot.space_jacobian(Q)
    assert_allclose(jacobian[:, 3:], adjoint(ODOM_T_BASE) @ arm.space_jacobian(HEALTHY), atol=1e-12)
    assert_allclose(
        jacobian[:, :3].T, [(0, 0, 0, 1, 0, 0), (0, 0, 0, 0, 1, 0), (0, 0, 1, -2, -1.5, 0)], atol=1e-12
    )


def test_a_chain_of_screws_can_have_a_base():
    assert_allclose(planar(0.5).on_base(MobileBase("omni")).pose([1, 0, np.pi / 2, 0])[:2, 3], (1, 0.5))


def test_links_that_are_fixed_above_the_base_link_ride_along():
    arm = Chain.from_urdf_file(bundled_urdf("mobile_arm"), "cart", "tool0")
    model = CollisionModel(arm.on_base(MobileBase("differential")))
    assert_allclose(model.link_pose("left_wheel", np.eye(10)[0])[:3, 3], (1.0, 0.2, 0.1 - 0.19))
    assert not model.warnings


@pytest.mark.parametrize("axis", ["", '<axis xyz="0 0 1"/>'])
def test_a_planar_joint_is_an_omni_base(axis):
    robot = Chain.from_urdf(with_planar_joint(axis))
    assert (robot.mobile_base, robot.joint_names[2]) == (MobileBase("omni"), "wheels_yaw")
    assert_allclose(robot.pose(Q), ODOM_T_BASE @ load("arm6r").pose(HEALTHY), atol=1e-12)
    slower = robot.on_base(MobileBase("differential", max_speed=0.2))
    assert (slower.joint_names, slower.limits.velocity[0]) == (robot.joint_names, 0.2)
    below = Chain.from_urdf(with_planar_joint(axis), "base_link")
    assert below.mobile_base is None
    assert_allclose(
        CollisionModel(below.on_base(MobileBase())).link_pose("base_link", Q), ODOM_T_BASE, atol=1e-12
    )


def test_bad_bases_are_refused():
    with pytest.raises(UrdfError, match=r"'wheels'.*axis must be z"):
        Chain.from_urdf(with_planar_joint('<axis xyz="1 0 0"/>'))
    with pytest.raises(InputError, match=r"kind cannot be 'diferential'.*differential"):
        MobileBase("diferential")
    with pytest.raises(InputError, match="max_speed must be in the range"):
        MobileBase("omni", max_speed=0.0)
    with pytest.raises(InputError, match="must be a MobileBase"):
        load("arm6r").on_base("omni")


def test_inverse_kinematics_places_the_base():
    robot = load("arm6r").on_base(MobileBase("omni"))
    assert_allclose(robot.pose(inverse_kinematics(robot, robot.pose(Q))[0]), robot.pose(Q), atol=1e-5)


def test_only_an_omni_base_gives_back_what_an_arm_stretched_to_the_side_has_lost():
    arm, q = load("arm6r"), (*PLACE, np.pi / 2, 0.0, 0.0, 0.0, 0.5, 0.0)
    assert analyze(arm.on_base(MobileBase("omni")), q).rank == 6
    analysis = analyze(arm.on_base(MobileBase("differential")), q)
    assert analysis.rank == 5
    assert analysis.describe().startswith("elbow: cannot move along")
    assert_allclose(np.abs(analysis.lost_twists[0, 3:]), np.abs(ODOM_T_BASE[:3, 1]), atol=1e-9)


@pytest.mark.parametrize("taken", ["base_yaw", "base_mount"])
def test_the_base_leaves_the_arm_its_own_names(taken):
    arm = Chain.from_urdf(bundled_urdf("arm6r").read_text().replace('"joint1"', f'"{taken}"'))
    robot = arm.on_base(MobileBase())
    assert robot.joint_names[2:4] == ("mobile_base_yaw", taken)
    assert_allclose(CollisionModel(robot).link_pose("tool0", Q), ODOM_T_BASE @ arm.pose(HEALTHY), atol=1e-12)
