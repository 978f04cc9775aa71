import math

import numpy as np
import pytest
from arm_zoo import HEALTHY, X, Y, Z, changed, load, planar
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from velocity_kinematics import (
    InputError,
    Screw,
    exp_twist,
    joint_torques,
    transform_twist,
    transform_wrench,
    velocity_at,
    velocity_shares,
    wrench_from_torques,
)

ARM = load("arm6r")
SIX = st.lists(st.floats(-3, 3), min_size=6, max_size=6).map(np.array)
SEEDED = settings(derandomize=True, deadline=None, max_examples=60, database=None)


def test_a_screws_parts():
    # 2 rad/s about the vertical through (1, 0, 0), rising at 0.5 m/s.
    screw = Screw.from_twist((0, 0, 2, 0, -2, 0.5))
    assert_allclose(
        [*screw.direction, *screw.point, screw.pitch, screw.magnitude], [0, 0, 1, 1, 0, 0, 0.25, 2]
    )
    assert_allclose(Screw((0, 0, 7), (1, 0, 9), 0.25, 2).twist, (0, 0, 2, 0, -2, 0.5))


def test_a_translation_has_an_infinite_pitch_and_rest_has_no_magnitude():
    screw = Screw.from_twist((0, 0, 0, 0, 3, 4))
    assert (screw.pitch, screw.magnitude, screw.direction.tolist()) == (math.inf, 5, [0, 0.6, 0.8])
    assert Screw.from_twist([0] * 6).magnitude == 0


@SEEDED
@given(SIX)
def test_a_twist_survives_the_way_to_a_screw_and_back(twist):
    assert_allclose(Screw.from_twist(twist).twist, twist, atol=1e-11)


@SEEDED
@given(SIX, SIX)
def test_the_velocity_at_a_point_is_the_rate_of_its_path(twist, points):
    points, step = points.reshape(2, 3), 1e-6
    rate = (exp_twist(twist * step) - exp_twist(-twist * step)) / (2 * step)
    assert_allclose(velocity_at(twist, points), points @ rate[:3, :3].T + rate[:3, 3], atol=1e-7)


@SEEDED
@given(SIX, SIX, SIX)
def test_another_frame_sees_the_same_motion_and_the_same_power(placement, twist, wrench):
    a_T_b = exp_twist(placement)
    in_a = transform_twist(a_T_b, twist)
    assert_allclose(exp_twist(in_a) @ a_T_b, a_T_b @ exp_twist(twist), atol=1e-9)
    assert transform_wrench(a_T_b, wrench) @ in_a == pytest.approx(wrench @ twist, abs=1e-9)


def test_a_force_at_a_distance_has_a_moment():
    assert_allclose(transform_wrench(exp_twist((0, 0, 0, 2, 0, 0)), (0, 0, 0, 0, 5, 0)), (0, 0, 10, 0, 5, 0))


def test_each_share_is_a_lever_arm_turned_by_a_right_angle():
    shares = velocity_shares(planar(0.4, 0.3), (0, np.pi / 2), (2, -1))
    assert_allclose(shares, [[*2 * Z, *2 * (0.4 * Y - 0.3 * X)], [*-Z, *0.3 * X]], atol=1e-12)


def test_pressing_down_loads_each_joint_by_its_lever():
    assert_allclose(joint_torques(ARM, [0] * 6, (0, 0, 0, 0, 0, -5)), (0, 4.5, 2.5, 0, 0.5, 0), atol=1e-12)
    # At q = 0 the tool's y is the base's z.
    in_tool = joint_torques(ARM, [0] * 6, (0, 0, 0, 0, -5, 0), frame="tool")
    assert_allclose(in_tool, (0, 4.5, 2.5, 0, 0.5, 0), atol=1e-12)


@pytest.mark.parametrize("frame", ["base", "tool"])
@pytest.mark.parametrize(("name", "q"), [("arm6r", HEALTHY), ("arm7r", (*HEALTHY, 0.1))])
def test_the_torques_give_the_wrench_back(name, q, frame):
    wrench = (0.1, -0.2, 0.3, 4, 5, -6)
    assert_allclose(
        wrench_from_torques(load(name), q, joint_torques(load(name), q, wrench, frame), frame), wrench
    )


def test_a_push_along_a_stretched_arm_cannot_be_seen_in_the_torques():
    torques = joint_torques(ARM, changed([0] * 6, q3=1e-12), (0, 0, 0, 100, 0, -5))
    assert_allclose(
        wrench_from_torques(ARM, changed([0] * 6, q3=1e-12), torques), (0, 0, 0, 0, 0, -5), atol=1e-8
    )


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: Screw((0, 0, 0)), "must not be zero"),
        (lambda: Screw(Z, pitch=math.nan), "pitch"),
        (lambda: Screw.from_twist((1, 2, 3)), "6 values"),
        (lambda: velocity_at([0] * 6, (1, 2)), "3 values"),
        (lambda: transform_wrench(np.zeros((4, 4)), [0] * 6), "not a pose"),
        (lambda: velocity_shares(ARM, HEALTHY, [1]), "rates must have 6"),
        (lambda: joint_torques(ARM, HEALTHY, [0] * 6, "world"), "'base' or 'tool'"),
        (lambda: wrench_from_torques(ARM, HEALTHY, [math.nan] * 6), "torques must be finite"),
    ],
)
def test_bad_input_names_its_cause(call, words):
    with pytest.raises(InputError, match=words):
        call()
