import numpy as np
import pytest
from arm_zoo import load
from numpy.testing import assert_allclose
from servo_trial import Trial

from scenarios import spare_joints
from scenarios.run import our_law
from velocity_kinematics import (
    InputError,
    JogCommand,
    PostureCommand,
    Servo,
    ServoSettings,
    Status,
    TwistCommand,
    bundled_urdf,
)

Q = np.array([0.3, -0.6, 0.9, 1.3, -0.4, 0.8, 0.2])
WAY = np.array([0.0, 0.1, 0.03])


@pytest.mark.parametrize("scenario", [spare_joints.rail, spare_joints.slow_torso, spare_joints.long_rail])
@pytest.mark.parametrize("name", ["arm6r", "arm7r"])
def test_the_others_take_over_from_a_slide(scenario, name):
    got = scenario(our_law, bundled_urdf(name), load(name), np.random.default_rng(0))
    assert got["share"] >= 0.97 and got["off"] <= 1e-3 and got["turn"] <= 1e-3


@pytest.mark.parametrize("on_limit", ["stop", "slide"])
def test_a_joint_that_meets_its_limit_hands_over_without_a_jolt_or_a_slower_tool(on_limit):
    chain = spare_joints.on_slide(bundled_urdf("arm6r"), "tool0", (0, 1, 0), 1.0, 0.5)
    trial = Trial(chain, np.r_[-0.02, 0, -0.7, 1.2, 0, 0.8, 0], limit_avoidance=0.0, on_limit=on_limit)
    trial.go(TwistCommand((0, 0.1, 0)), 1.8)
    steps = trial.steps[25:]
    assert all(step.status is Status.OK for step in steps) and trial.off_line([0, 1, 0]) < 1e-5
    assert steps[0].velocity[0] > 0.02 and abs(steps[-1].velocity[0]) < 1e-3
    assert abs(np.diff([step.velocity for step in steps], axis=0)).max() / 0.004 < 2.5


def test_weights_give_the_weighted_pseudo_inverse():
    weights = np.array([1, 1, 30, 1, 0.2, 1, 4])
    trial = Trial("arm7r", Q, joint_weights=weights, limit_avoidance=0.0)
    step = trial.go(TwistCommand(WAY), 0.3)
    jacobian = trial.chain.hybrid_jacobian(trial.postures[-2])
    expected = (jacobian / weights).T @ np.linalg.solve(jacobian / weights @ jacobian.T, np.r_[0, 0, 0, WAY])
    assert_allclose(step.velocity, expected, atol=1e-3)


@pytest.mark.parametrize("on_limit", ["stop", "slide"])
def test_a_locked_joint_never_moves_even_beside_its_limit(on_limit):
    q = np.r_[Q[:2], load("arm7r").limits.upper[2] - 0.021, Q[3:]]
    trial = Trial("arm7r", q, joint_weights=[1, 1, np.inf, 1, 1, 1, 1], on_limit=on_limit)
    assert trial.go(TwistCommand(WAY), 0.8).status is Status.OK and trial.off_line(WAY) < 1e-5
    assert trial.go(TwistCommand(-3 * WAY), 4.0).status is not Status.NO_SOLUTION
    step = trial.go(JogCommand([0.1, 0, 0.5, 0, 0, 0, 0]), 0.5)
    assert (step.status, step.subject) == (Status.JOINT_LIMIT, "joint3")
    trial.go(PostureCommand(Q), 0.5)
    assert (np.array(trial.postures)[:, 2] == q[2]).all()


def test_a_joint_that_is_locked_in_motion_brakes_while_the_tool_keeps_its_line():
    trial = Trial("arm7r", Q)
    assert abs(trial.go(TwistCommand(WAY), 0.3).velocity[2]) > 0.02
    trial.servo.settings = ServoSettings(joint_weights=[1, 1, np.inf, 1, 1, 1, 1])
    assert trial.go(TwistCommand(WAY), 0.3).velocity[2] == 0.0 and trial.off_line(WAY) < 1e-4


def test_with_every_joint_locked_nothing_moves():
    step = Trial(joint_weights=[np.inf] * 6).go(TwistCommand(WAY), 0.1)
    assert step.status is Status.UNREACHABLE and not step.velocity.any()


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"joint_weights": [1, 1]}, "2 values, for 6 joints"),
        ({"joint_weights": [0] * 6}, "joint_weights must be in the range"),
        ({"joint_weights": [np.nan] * 6}, "joint_weights must be a finite number"),
        ({"max_jerk": -1}, "max_jerk must be in the range"),
        ({"max_jerk": [100, 0, 1, 1, 1, 1]}, "max_jerk must be positive"),
        ({"on_limit": "slid"}, "did you mean 'slide'"),
    ],
)
def test_a_bad_setting_names_its_cause(settings, cause):
    with pytest.raises(InputError, match=cause):
        Servo(load("arm6r"), ServoSettings(**settings))
