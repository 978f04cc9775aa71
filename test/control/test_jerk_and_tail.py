"""The jerk limit, and the braking tail that a controller plays if the servo dies."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from arm_zoo import load
from numpy.testing import assert_allclose
from scipy.interpolate import CubicHermiteSpline
from servo_trial import Trial

from scenarios import twists
from velocity_kinematics import (
    InputError,
    JogCommand,
    Plane,
    PoseCommand,
    ServoSettings,
    Status,
    TwistCommand,
    Workcell,
    good_posture,
)

FAST = {"max_linear_speed": 2.0, "max_angular_speed": 6.0}


def jerks(velocities, dt):
    return abs(np.diff([0 * velocities[0]] * 2 + list(velocities), 2, axis=0)).max(axis=0) / dt**2


@pytest.mark.parametrize("max_jerk", [200.0, 3750.0])
@pytest.mark.parametrize("name", ["line", "screw", "reach", "escape", "through", "thrash"])
def test_the_paths_hold_and_no_step_passes_the_jerk_limit(name, max_jerk):
    got = twists.with_jerk(getattr(twists, name), max_jerk, load("arm6r"), np.random.default_rng(1))
    assert 0.3 * max_jerk < got["jerk"] <= max_jerk * (1 + 1e-9) and not got.get("passed")
    assert got.get("share", 1.0) >= 0.9 and got.get("back", 1.0) >= 0.15 and got.get("turn", 0.0) <= 5e-3
    assert got.get("off", 0.0) <= (0.2e-3 if name == "screw" else 1e-3) and got.get("speed", 0.0) <= 0.01


def test_the_tighter_of_the_arms_and_the_settings_limits_holds_for_each_joint():
    chain = load("arm6r")
    chain = chain.with_limits(replace(chain.limits, jerk=[20, np.inf, 900, 900, 900, 900]))
    trial = Trial(chain, max_jerk=[500, 100, np.inf, 500, 500, 500], **FAST)
    for sign in (1, -1, 1):
        trial.go(JogCommand(sign * np.ones(6)), 0.3)
    assert (
        jerks([step.velocity for step in trial.steps], 0.004)
        <= np.array([20, 100, 900, 500, 500, 500]) + 1e-6
    ).all()


def test_a_pose_is_reached_exactly_with_uneven_steps_and_only_then_reported():
    trial, rng = Trial(max_jerk=100.0), np.random.default_rng(0)
    target = trial.shifted((0.05, 0.15, -0.1), (0.2, 0, 0.1))
    trial.go(PoseCommand(target), 3.0, lambda: 0.0005 * 40 ** rng.random())
    assert_allclose(trial.pose, target, atol=2e-4)
    assert trial.servo.at_rest and trial.steps[-1].status is Status.POSE_REACHED
    assert all(abs(step.velocity).max() < 0.02 for step in trial.steps if step.status is Status.POSE_REACHED)


def test_the_jerk_limit_changes_only_at_rest():
    trial = Trial(max_jerk=200.0)
    trial.go(TwistCommand((0, 0.1, 0)), 0.1)
    with pytest.raises(InputError, match="only at rest"):
        trial.servo.settings = ServoSettings()
    trial.go(None, 0.5)
    trial.servo.settings = ServoSettings()
    assert trial.go(TwistCommand((0, 0.1, 0)), 0.2).status is Status.OK


def played(servo, coast):
    """The tail as a controller fits it."""
    times, positions, velocities = (
        np.array(each) for each in zip(*(point[:3] for point in servo.braking_tail(coast)), strict=True)
    )
    assert (positions[0] == servo.position).all() and not velocities[-1].any()
    curve = CubicHermiteSpline(times, positions, velocities)
    return partial(curve, np.linspace(0.0, times[-1], 200))


@pytest.mark.parametrize("max_jerk", [None, 200.0])
@pytest.mark.parametrize("on_limit", ["stop", "slide"])
def test_the_tail_keeps_the_limits_and_stays_out_of_the_workcell(on_limit, max_jerk):
    chain, rng = load("arm6r"), np.random.default_rng(0)
    tool = chain.pose(good_posture(chain))[:3, 3]
    cell = Workcell(
        [Plane("table", tool - (0, 0, 0.02), (0, 0, 1)), Plane("back", tool - (-0.05, 0, 0), (-1, 0, 0))]
    )
    trial, nearest = Trial(workcell=cell, on_limit=on_limit, max_jerk=max_jerk, **FAST), []
    commands = [
        (0, 0, -0.3),
        (0, 0.5, 0),
        (0, -0.7, 0),
        (-0.4, 0.4, 0),
        (0.5, 0, 0),
        (0, -0.5, 0),
        (0, 0.6, 0),
    ]
    for linear in [*commands, *0.4 * rng.normal(size=(4, 3))]:
        for _ in range(25):
            trial.go(TwistCommand(linear), 0.02)
            if trial.servo.velocity.any():
                tail = played(trial.servo, 0.03)
                nearest.append(((chain.pose(tail())[:, :3, 3] - tool) * (-1, 0, 1) + (0.05, 1, 0.02)).min())
                assert abs(tail(2)).max() <= 5.0 * (1.1 if max_jerk else 1 + 1e-9)
                assert not max_jerk or abs(tail(3)).max() <= max_jerk * 1.001
    assert -1e-4 <= min(nearest) < 1e-3
