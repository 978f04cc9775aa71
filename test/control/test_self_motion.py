import numpy as np
from arm_zoo import load
from numpy.testing import assert_allclose
from servo_trial import Trial

from velocity_kinematics import Status, TwistCommand

Q = np.array([0.3, -0.6, 0.9, 1.3, -0.4, 0.8, 0.2])
HOLD = TwistCommand()


def manipulability(chain, q):
    return np.prod(np.linalg.svd(chain.hybrid_jacobian(q), compute_uv=False))


def assert_tool_held(trial):
    assert np.linalg.norm(trial.moved(), axis=1).max() < 0.05e-3 and abs(trial.turned()).max() < 1e-4
    assert np.linalg.norm(trial.q - trial.postures[0]) > 0.1


def test_the_callers_z_is_projected_into_the_null_space():
    trial, z = Trial("arm7r", Q), np.array([1.0, 0, -1, 0, 0.5, 0, 0])
    step = trial.go(HOLD, 0.5, self_motion=z)
    jacobian = trial.chain.hybrid_jacobian(trial.postures[-2])
    assert_allclose(step.velocity, z - np.linalg.pinv(jacobian) @ jacobian @ z, atol=5e-3)
    assert trial.go(None, 0.5, self_motion=z).status is Status.IDLE
    assert_tool_held(trial)


def test_a_violent_z_ends_at_a_limit_with_the_tool_in_place():
    trial = Trial("arm7r", Q)
    step = trial.go(HOLD, 5.0, self_motion=[0, 0, 1e9, 0, 0, 0, 0])
    assert abs(step.velocity).max() < 0.01 and step.status in (Status.JOINT_LIMIT, Status.OK)
    assert_tool_held(trial)


def test_an_objective_never_holds_the_tool_up():
    trial = Trial("arm7r", Q)
    trial.go(TwistCommand((0, 0.01, 0)), 5.0, self_motion=[0, 0, 5, 0, 0, 0, 0])
    assert trial.moved()[-1, 1] > 0.04 and trial.off_line([0, 1, 0]) < 0.05e-3


def test_it_comes_as_near_to_a_preferred_posture_as_the_task_allows():
    there = Trial("arm7r", Q)
    there.go(HOLD, 1.0, self_motion=[1, 0, -1, 0, 0, 0, 0])
    back = Trial("arm7r", there.q, preferred_posture=Q, posture_gain=4.0)
    assert not back.go(None, 0.1).velocity.any()
    back.go(HOLD, 4.0)
    assert_allclose(back.q, Q, atol=1e-3)
    assert back.servo.at_rest
    assert_tool_held(back)


def test_it_climbs_manipulability():
    trial = Trial("arm7r", Q, manipulability_gain=3.0)
    trial.go(HOLD, 1.5)
    values = [manipulability(trial.chain, q) for q in trial.postures[::20]]
    assert (np.diff(values) > -1e-6).all() and values[-1] > 1.01 * values[0]
    assert_tool_held(trial)


def test_by_default_a_zero_twist_moves_nothing_even_beside_a_limit():
    q = np.r_[Q[:2], load("arm7r").limits.upper[2] - 0.05, Q[3:]]
    assert (Trial("arm7r", q).go(HOLD, 0.2).position == q).all()


def test_limit_avoidance_keeps_a_joint_further_from_its_limit():
    upper = load("arm7r").limits.upper[4]
    plain, avoiding = (Trial("arm7r", np.r_[Q[:4], upper - 0.15, Q[5:]], limit_avoidance=g) for g in (0, 1))
    for trial in (plain, avoiding):
        assert trial.go(TwistCommand((0, 0.05, 0)), 2.0).status is Status.OK
    assert avoiding.q[4] < plain.q[4] - 0.02
