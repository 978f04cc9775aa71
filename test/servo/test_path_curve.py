"""The curve through a path's poses, without an arm."""

import hands
import numpy as np
import pytest

from velocity_kinematics.model.se3 import make_pose, pose_error
from velocity_kinematics.servo.tasks.path_curve import PathCurve


def sampled(curve, times):
    return np.array([make_pose(*curve.at(time)[:2]) for time in times])


def at_positions(positions):
    return np.array([make_pose(np.eye(3), each) for each in positions])


def test_poses_a_tenth_of_a_second_apart_give_back_the_hand():
    motion, knots = hands.sines(np.random.default_rng(0)), np.linspace(2.0, 3.0, 11)
    curve, times = PathCurve(knots, hands.displaced(np.eye(4), motion(knots))), np.linspace(2.0, 3.0, 200)
    distance, angle = hands.distances(sampled(curve, times), hands.displaced(np.eye(4), motion(times)))
    assert hands.rms(distance) <= 0.1e-3 and hands.rms(angle) <= 0.3e-3


@pytest.mark.parametrize("count", [2, 3, 9])
def test_it_passes_each_pose_with_a_continuous_twist_that_is_its_rate(count):
    rng = np.random.default_rng(count)
    knots, poses = (
        np.cumsum(rng.uniform(0.2, 1.0, count)),
        hands.displaced(np.eye(4), rng.normal(size=(count, 6))),
    )
    curve = PathCurve(knots, poses)
    np.testing.assert_allclose(sampled(curve, knots), poses, atol=1e-12)
    for time in [*knots[1:-1], *rng.uniform(curve.start, curve.end, 10)]:
        before, after = curve.at(time - 1e-7), curve.at(time + 1e-7)
        np.testing.assert_allclose(before[2], after[2], atol=1e-4)
        np.testing.assert_allclose(np.array(pose_error(*before[:2], *after[:2])) / 2e-7, after[2], atol=1e-4)


def test_it_rests_outside_its_times():
    poses = at_positions([(0, 0, 0), (1, 0, 0)])
    for curve, time, x in [(PathCurve([1, 2], poses), 0, 0), (PathCurve([1, 2], poses), 3, 1)]:
        assert curve.at(time)[1][0] == x and not curve.at(time)[2].any()
    assert PathCurve([1], poses[1:]).at(1)[1][0] == 1


def test_a_descent_that_ends_in_a_pause_goes_no_lower():
    curve = PathCurve(np.arange(7.0), at_positions([(0, 0, z) for z in (3, 2, 1, 0, 0, 0, 0)]))
    heights = sampled(curve, np.linspace(0, 6, 200))[:, 2, 3]
    assert heights.min() == pytest.approx(0, abs=1e-12) and np.all(np.diff(heights) <= 1e-12)


def test_two_poses_that_are_close_in_time_do_not_throw_it_wide():
    curve = PathCurve([0, 1, 1.001, 2], at_positions([(0, 0, 0), (0.1, 0, 0), (0.1, 0.01, 0), (0.2, 0, 0)]))
    assert np.abs(sampled(curve, np.linspace(0, 2, 200))[:, 1, 3]).max() <= 0.1
