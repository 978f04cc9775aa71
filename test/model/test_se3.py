import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.linalg import expm

from velocity_kinematics import InputError, adjoint, exp_twist, log_pose

twists = st.lists(st.floats(-1.8, 1.8), min_size=6, max_size=6).map(np.array)
seeded = settings(derandomize=True, database=None, max_examples=50, deadline=None)
AXES = [*np.eye(3), np.array([2.0, -1.0, 2.0]) / 3.0]
ANGLES = [0.0, 1e-12, 1e-7, 0.999e-3, 1.001e-3, 1.0, np.pi - 1e-9, np.pi]


def hat(twist):
    a, b, c, x, y, z = twist
    return np.array([[0, -c, b, x], [c, 0, -a, y], [-b, a, 0, z], [0, 0, 0, 0]])


@pytest.mark.parametrize("angle", ANGLES)
def test_exp_and_log_are_exact_from_zero_to_half_a_turn(angle):
    for axis in AXES:
        twist = np.r_[angle * axis, 0.3, -0.2, 0.5]
        pose = expm(hat(twist))
        np.testing.assert_allclose(exp_twist(twist), pose, rtol=0, atol=1e-14)
        np.testing.assert_allclose(expm(hat(log_pose(pose))), pose, rtol=0, atol=1e-14)
        assert np.linalg.norm(log_pose(pose)[:3]) == pytest.approx(angle, abs=1e-14)


@seeded
@given(twists)
def test_log_undoes_exp(twist):
    np.testing.assert_allclose(log_pose(exp_twist(twist)), twist, rtol=0, atol=1e-12)


@seeded
@given(twists, twists)
def test_the_adjoint_is_conjugation(first, second):
    pose = expm(hat(first))
    expected = pose @ hat(second) @ np.linalg.inv(pose)
    np.testing.assert_allclose(hat(adjoint(pose) @ second), expected, rtol=0, atol=1e-12)


@pytest.mark.parametrize(
    ("pose", "cause"),
    [
        (np.eye(3), "shape"),
        (np.diag([2.0, 1, 1, 1]), "not a rotation"),
        (np.diag([-1.0, 1, 1, 1]), "not a rotation"),
        (np.eye(4)[::-1] * np.nan, "NaN"),
        (exp_twist([0, 0, 0, 1, 2, 3]).T, "last row"),
    ],
)
def test_what_is_no_pose_is_refused(pose, cause):
    with pytest.raises(InputError, match=cause):
        log_pose(pose)
