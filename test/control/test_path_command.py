"""What a PathCommand promises beyond the tracking scenarios."""

from dataclasses import replace

import numpy as np
import pytest
from arm_zoo import HEALTHY, load
from scipy.spatial import cKDTree

from scenarios import hands
from scenarios.run import DT, SETTINGS
from velocity_kinematics import PathCommand, Plane, Servo, Status, TwistCommand, Workcell
from velocity_kinematics.references.path_curve import PathCurve

ARM = load("arm6r")
HOME = ARM.pose(HEALTHY)
X, Y, Z = np.eye(3)


def path(times, shifts):
    return PathCommand(times, hands.displaced(HOME, np.hstack([np.zeros((len(times), 3)), shifts])))


def circle(seconds, radius=0.04):
    angles = np.linspace(0.0, 2 * np.pi, 25)
    return path(
        angles / angles[-1] * seconds,
        radius * (np.outer(np.sin(angles), Y) + np.outer(np.cos(angles) - 1, Z)),
    )


def line(start, end, velocity, offset=(0, 0, 0)):
    times = np.linspace(start, end, 11)
    return path(times, np.outer(times, velocity) + offset)


class Trial:
    def __init__(self, workcell=None, **settings):
        self.servo, self.q, self.steps = Servo(ARM, replace(SETTINGS, **settings), workcell), HEALTHY, []

    def go(self, command, seconds):
        """For this long, or until the path is done."""
        for _ in range(round(seconds / DT)):
            self.steps.append(step := self.servo.step(self.q, command, DT))
            self.q = step.position
            if step.status is Status.PATH_DONE:
                break
        return self

    @property
    def shifts(self):
        return (ARM.pose([step.position for step in self.steps]) - HOME)[:, :3, 3]

    def off(self, command):
        """At each step, the distance to the nearest place on the path's curve."""
        curve = PathCurve(command.times, command.poses)
        places = [curve.at(time)[1] for time in np.linspace(curve.start, curve.end, 4000)]
        return cKDTree(places - HOME[:3, 3]).query(self.shifts)[0]

    def peak_acceleration(self, start):
        return np.abs(np.diff([step.velocity for step in self.steps[round(start / DT) :]], axis=0)).max() / DT


@pytest.mark.parametrize(
    ("seconds", "settings", "reason"),
    [
        (0.6, {"max_linear_speed": 0.2}, Status.SPEED_LIMIT),
        (1.0, {"speed_override": 0.5}, Status.SPEED_OVERRIDE),
        (0.3, {}, Status.ACCELERATION_LIMIT),
        (0.001, {}, Status.ACCELERATION_LIMIT),
        (0.3, {"max_jerk": 500.0}, Status.ACCELERATION_LIMIT),
    ],
)
def test_stop_keeps_the_curve_and_falls_behind(seconds, settings, reason):
    trial = Trial(**settings).go(circle(seconds), 4.0)
    assert trial.off(circle(seconds)).max() <= 0.3e-3 and trial.shifts[:, 2].min() <= -0.079
    assert trial.servo.time > 1.5 * seconds and trial.steps[len(trial.steps) // 2].status is reason
    assert trial.steps[-1].status is Status.PATH_DONE


def test_stop_takes_a_corner_and_a_pause_at_speed():
    shifts = [*np.outer(np.arange(20), -0.005 * X), *(np.outer(np.arange(20), 0.005 * Y) - 0.1 * X)]
    command = path(np.arange(50) * 0.0125, shifts + shifts[-1:] * 10)
    trial = Trial().go(command, 2.0)
    assert trial.off(command).max() <= 0.3e-3 and trial.steps[-1].status is Status.PATH_DONE


def test_slide_keeps_the_time():
    trial = Trial(on_limit="slide", max_linear_speed=0.2).go(circle(0.6), 0.6)
    assert trial.steps[-1].progress == pytest.approx(1.0, abs=0.01) and trial.shifts[:, 2].min() > -0.075
    assert trial.go(circle(0.6), 1.0).steps[-1].status is Status.PATH_DONE


@pytest.mark.parametrize("on_limit", ["stop", "slide"])
def test_a_wall_across_the_path(on_limit):
    wall = Workcell([Plane("floor", HOME[:3, 3] - 0.04 * Z, Z)])
    trial = Trial(wall, on_limit=on_limit).go(circle(1.5), 2.2)
    assert trial.shifts[:, 2].min() >= -0.04
    if on_limit == "stop":
        assert trial.off(circle(1.5)).max() <= 0.3e-3 and trial.steps[-1].status is Status.WORKCELL
        assert trial.steps[-1].progress == pytest.approx(0.25, abs=0.01) and trial.servo.at_rest
    else:
        assert trial.steps[-1].status is Status.PATH_DONE and trial.shifts[:, 1].min() <= -0.035


@pytest.mark.parametrize("on_limit", ["stop", "slide"])
def test_progress_rises_to_an_end_that_is_not_overshot(on_limit):
    trial = Trial(on_limit=on_limit).go(line(0.0, 0.6, 0.25 * Y), 1.5)
    progress = [step.progress for step in trial.steps]
    assert progress[0] == 0.0 and progress[-1] == 1.0 and np.diff(progress).min() >= 0.0
    assert progress[round(0.3 / DT)] == pytest.approx(0.5, abs=0.06)
    assert trial.shifts[:, 1].max() <= 0.1503 and trial.shifts[-1] == pytest.approx(0.15 * Y, abs=3e-5)
    assert trial.steps[-1].status is Status.PATH_DONE


@pytest.mark.parametrize("on_limit", ["stop", "slide"])
def test_a_newer_path_takes_over_without_a_jolt(on_limit):
    trial = Trial(on_limit=on_limit).go(line(0.0, 1.0, 0.1 * Y), 0.5)
    newer = line(0.5, 1.5, 0.1 * Y, 0.01 * Z)
    trial.go(newer, 0.6)
    assert trial.peak_acceleration(0.4) <= 4.0 and trial.off(newer)[-1] <= 0.1e-3


def test_a_path_takes_over_from_a_twist_at_its_speed():
    trial = Trial().go(TwistCommand(0.1 * Y), 0.3)
    trial.go(line(0.3, 1.3, 0.1 * Y, trial.shifts[-1] - 0.03 * Y), 0.3)
    assert trial.peak_acceleration(0.2) <= 0.5


@pytest.mark.parametrize("start", [-0.3, 0.0, 1.0])
def test_a_path_that_begins_elsewhere_is_reached_on_a_line_and_followed_whole(start):
    command = line(start, start + 1.0, 0.05 * Y, -0.05 * (Z + start * Y))
    trial = Trial().go(command, 3.0)
    on_the_way = trial.off(command) > 0.1e-3
    assert np.abs(trial.shifts[on_the_way, :2]).max() <= 0.1e-3 and trial.steps[-1].status is Status.PATH_DONE


def test_a_longer_version_of_a_path_goes_on_where_the_tool_has_got_to():
    whole = circle(0.5)
    trial = (
        Trial(max_linear_speed=0.1).go(PathCommand(whole.times[:20], whole.poses[:20]), 0.3).go(whole, 3.0)
    )
    assert trial.off(whole).max() <= 0.3e-3 and trial.shifts[:, 2].min() <= -0.079


def test_a_path_of_one_pose_arrives_on_time():
    trial = Trial().go(path([0.8], [0.05 * Z]), 2.0)
    assert trial.shifts[round(0.4 / DT) - 1, 2] == pytest.approx(0.025, abs=1e-4)
    assert trial.servo.time == pytest.approx(0.8, abs=0.02)


@pytest.mark.parametrize(("on_limit", "speed"), [("stop", 0.05), ("stop", 0.25), ("slide", 0.05)])
def test_a_seam_between_two_corners_is_not_dived_under(on_limit, speed):
    corners = np.array([0 * Z, -0.02 * Z, 0.2 * Y - 0.02 * Z, 0.2 * Y])
    trial = Trial(on_limit=on_limit).go(path(np.array([0.0, 0.02, 0.22, 0.24]) / speed, corners), 6.0)
    legs = cKDTree(np.linspace(corners[:-1], corners[1:], 2000).reshape(-1, 3))
    assert legs.query(trial.shifts)[0].max() <= 1e-3 and trial.steps[-1].status is Status.PATH_DONE
