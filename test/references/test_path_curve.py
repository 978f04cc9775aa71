"""The curve through a path's poses, without an arm."""

import numpy as np
import pytest

from scenarios import hands
from velocity_kinematics import exp_twist
from velocity_kinematics.model.se3 import make_pose, pose_error
from velocity_kinematics.references.path_curve import PathCurve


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
        before, after = curve.at(time - 1e-9), curve.at(time + 1e-9)
        np.testing.assert_allclose(before[2], after[2], atol=1e-3)
        np.testing.assert_allclose(np.array(pose_error(*before[:2], *after[:2])) / 2e-9, after[2], atol=1e-3)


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


def off_the_legs(curve, corners):
    """The curve's greatest distance from the polygon."""
    times = np.linspace(curve.knots[:-1], curve.knots[1:], 12).ravel()
    offsets, legs = sampled(curve, times)[:, None, :3, 3] - corners[:-1], np.diff(corners, axis=0)
    along = np.clip((offsets * legs).sum(axis=2) / (legs * legs).sum(axis=1), 0.0, 1.0)
    return np.linalg.norm(offsets - along[..., None] * legs, axis=2).min(axis=1).max()


def at_speed(points, speed):
    distances = np.append(0.0, np.cumsum(np.linalg.norm(np.diff(points, axis=0), axis=1)))
    return PathCurve(distances / speed, at_positions(points))


POLYGONS = {
    "seam": [(0, 0, 0.02), (0, 0, 0), (0, 0.2, 0), (0, 0.2, 0.02)],
    "ramps": [(0, -0.06, 0.02), (0, 0, 0), (0, 0.2, 0), (0, 0.26, 0.02)],
    "one bend": [(0, 0, 0), (0.2, 0, 0), (0.4, 0.05, 0)],
    "square": [(0, 0, 0), (0.1, 0, 0), (0.1, 0.1, 0), (0, 0.1, 0), (0, 0, 0), (0.1, 0, 0)],
    "zigzag": [(0.03 * k, 0.02 * (k % 2), 0) for k in range(9)],
    "there and back": [(0, 0, 0.1), (0, 0, 0), (0, 0, 0.05)],
}


@pytest.mark.parametrize("name", POLYGONS)
@pytest.mark.parametrize("poses_a_leg", [1, 2, 3, 20])
def test_a_corner_stays_a_corner(name, poses_a_leg):
    corners = np.array(POLYGONS[name], dtype=float)
    points = np.linspace(corners[:-1], corners[1:], poses_a_leg, endpoint=False, axis=1).reshape(-1, 3)
    assert off_the_legs(at_speed(np.vstack([points, corners[-1:]]), 0.05), corners) <= 1e-3


@pytest.mark.parametrize("seed", range(20))
def test_waypoints_at_any_times_are_joined_by_straight_legs(seed):
    rng = np.random.default_rng(seed)
    corners = rng.uniform(-0.2, 0.2, (rng.integers(3, 9), 3))
    curve = PathCurve(np.cumsum(rng.uniform(0.1, 3.0, len(corners))), at_positions(corners))
    assert off_the_legs(curve, corners) <= 1e-3


def test_an_arc_between_two_corners_stays_round():
    angles = np.linspace(0.0, np.pi, 9)
    arc = 0.1 * np.column_stack([np.cos(angles), np.sin(angles), 0.0 * angles])
    curve = at_speed(np.vstack([arc[0] + (0, 0, 0.1), arc, arc[-1] + (0, 0, 0.1)]), 0.05)
    points = sampled(curve, np.linspace(curve.start, curve.end, 500))[:, :3, 3]
    assert np.abs(np.hypot(*points[:, :2].T) - 0.1).max() <= 0.5e-3  # The chords are 1.9 mm off.
    assert points[:, 2].min() >= -0.5e-3


def test_a_turn_on_one_leg_does_not_spread_to_the_others():
    turns = np.outer([0.0, 0.0, 1.5, 1.5, 1.0], [0, 0, 1, 0, 0, 0])
    curve = PathCurve([0.0, 1.0, 1.5, 4.0, 8.0], hands.displaced(np.eye(4), turns))
    times = np.linspace(0.0, 8.0, 400)
    straight = np.outer(np.interp(times, [0.0, 1.0, 1.5, 4.0, 8.0], turns[:, 2]), [0, 0, 1, 0, 0, 0])
    assert hands.distances(sampled(curve, times), hands.displaced(np.eye(4), straight))[1].max() <= 5e-3


@pytest.mark.parametrize("count", [1, 2, 12])
def test_a_curve_that_is_placed_elsewhere_is_the_curve_through_its_placed_poses(count):
    random = np.random.default_rng(count)
    poses = np.array([exp_twist(twist) for twist in random.normal(0.0, 0.3, (count + 1, 6))])
    new_T_old, poses, times = poses[0], poses[1:], np.arange(count, dtype=float)
    placed, fitted = PathCurve(times, poses).placed(new_T_old, 7.0), PathCurve(times + 7.0, new_T_old @ poses)
    samples = np.linspace(6.5, 7.5 + count, 50)
    assert placed.twists(samples) == pytest.approx(fitted.twists(samples), abs=1e-9)
    for time in samples:
        for part, expected in zip(placed.at(time), fitted.at(time), strict=True):
            assert part == pytest.approx(expected, abs=1e-9)
