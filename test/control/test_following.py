import numpy as np
import pytest
from arm_zoo import HEALTHY, load, planar
from numpy.testing import assert_allclose
from servo_trial import Trial

from velocity_kinematics import (
    InputError,
    JobServo,
    JogCommand,
    Plane,
    Servo,
    ServoSettings,
    Status,
    TwistCommand,
    Workcell,
)

DT, SIDEWAYS = 0.004, TwistCommand((0, 0.1, 0))


@pytest.mark.parametrize(("rest", "shift"), [(0.0, 0.3), (0.0, 0.02), (1.0, 0.3), (1.0, 0.002)])
def test_it_starts_from_where_someone_else_has_put_the_arm(rest, shift):
    trial = Trial()
    trial.go(SIDEWAYS, 0.2)
    while not trial.servo.at_rest:
        trial.go(None, DT)
    if rest:
        trial.go(None, rest)
    moved = trial.q + shift
    assert_allclose(trial.servo.step(moved, SIDEWAYS, DT).position, moved, atol=1e-4)


@pytest.mark.parametrize("kind", [Servo, JobServo])
@pytest.mark.parametrize("age", [np.nan, np.inf, -0.001, None, "0.1", [0.1]])
def test_a_bad_measurement_age_is_refused_and_changes_nothing(kind, age):
    servo = kind(load("arm6r"))
    q = servo.step(HEALTHY, SIDEWAYS, DT).position
    with pytest.raises(InputError, match="measurement_age"):
        servo.step(q, SIDEWAYS, DT, measurement_age=age)
    assert (servo.time, servo.position.tolist()) == (DT, q.tolist())
    assert servo.step(q, None, DT, measurement_age=np.float32(0.01)).status < Status.NOT_FOLLOWING


def test_droop_does_not_add_up_over_many_starts():
    servo, q, droop = Servo(load("arm6r")), np.array(HEALTHY), -0.003
    for command, count in [(JogCommand([0.1, 0, 0, 0, 0, 0]), 10), (None, 200)] * 5:
        for _ in range(count):
            q = q + 0.12 * (servo.step(q, command, DT).position + droop - q)
    assert_allclose(q[1:], np.array(HEALTHY[1:]) + droop, atol=1e-6)


def test_an_arm_that_does_not_follow_is_not_left_behind_and_is_taken_up_again():
    servo, q = Servo(load("arm6r")), np.array(HEALTHY)
    steps = [servo.step(q, JogCommand([0, 0, 0, 0.5, 0, 0]), DT) for _ in range(1000)]
    ahead = [step.position[3] - q[3] for step in steps]
    assert max(ahead) < 0.21 and max(ahead[300:]) < 0.04
    assert {(step.status, step.subject) for step in steps[150:]} == {(Status.NOT_FOLLOWING, "joint4")}
    for _ in range(300):
        q = (step := servo.step(q, JogCommand([0, 0, 0, 0.5, 0, 0]), DT)).position
    assert (step.status, step.scale) == (Status.OK, 1.0)


def test_a_continuous_joint_may_be_reported_wrapped():
    servo, q = Servo(planar(0.1)), np.array([3.0])
    for _ in range(200):
        step = servo.step((q + np.pi) % (2 * np.pi) - np.pi, JogCommand([0.5]), DT)
        q = step.position
    assert step.status is Status.OK and q[0] > 3.3


class Loop:
    """A program that sends every step's position to an arm that lags, sags, and measures with noise."""

    def __init__(self, sag=0.0, lag=0.0, delay=0, noise=0.0, workcell=None):
        self.servo, self.q = Servo(load("arm6r"), workcell=workcell), np.array(HEALTHY)
        self.sag, self.noise = sag * np.array([0, 1, 1, 0, 0, 0]), noise
        self.share = -np.expm1(-DT / lag) if lag else 1.0
        self.sent, self.rng = [self.q - self.sag] * delay, np.random.default_rng(1)
        self.held, self.path, self.corrections = np.zeros(6, bool), [], set()

    def go(self, command, seconds):
        for _ in range(round(seconds / DT)):
            step = self.servo.step(self.q + self.rng.normal(0.0, self.noise, 6), command, DT)
            self.sent.append(step.position)
            self.q = self.q + ~self.held * self.share * (self.sent.pop(0) + self.sag - self.q)
            self.path.append(self.q)
            self.corrections.add(self.servo.following.correction)
        return step


def jog(joint, rate):
    return JogCommand(np.eye(6)[joint] * rate)


@pytest.mark.parametrize("dt", [0.1, 0.6, 1.0, 10.0])
@pytest.mark.parametrize("lag", [0.0, 0.03])
def test_after_one_long_step_it_starts_from_where_it_is(dt, lag):
    loop = Loop(lag=lag)
    loop.go(None, 1.0), loop.go(jog(0, 0.5), 1.0)
    while not loop.servo.at_rest:
        rest = loop.go(None, DT).position
    loop.servo.step(rest, None, dt)
    assert_allclose(loop.servo.step(rest, jog(0, 0.5), DT).position, rest, atol=1e-4)


@pytest.mark.parametrize("noise", [1e-4, 1e-3])
def test_noise_does_not_walk_the_arm_through_a_wall(noise):
    chain = load("arm6r")
    height = chain.pose(HEALTHY)[2, 3] - 0.02
    loop = Loop(noise=noise, workcell=Workcell([Plane("table", (0, 0, height), (0, 0, 1))]))
    for command, seconds in [(TwistCommand((0, 0, -0.05)), 0.6), (None, 0.3)] * 5:
        loop.go(command, seconds)
    assert -1e-6 < chain.pose(loop.path)[:, 2, 3].min() - height < 1e-3
    assert loop.servo.clearance == pytest.approx(chain.pose(loop.q)[2, 3] - height, abs=0.3 * noise)


@pytest.mark.parametrize("shift", [0.0005, 0.008, 0.02, 0.025, 0.17])
@pytest.mark.parametrize(
    ("before", "during", "after"), [(50, 1, 0), (50, 1, 200), (50, 100, 0), (300, 100, 50)]
)
def test_it_starts_from_where_a_planner_has_left_the_arm(shift, before, during, after):
    servo = Servo(load("arm6r"))
    for share in [0.0] * before + list(np.linspace(0, 1, during + 1)[1:]) + [1.0] * after:
        servo.step(q := np.add(HEALTHY, share * shift), None, DT)
    step = servo.step(q, SIDEWAYS, DT)
    assert_allclose(step.position - step.velocity * DT, q, atol=1.1e-4)


ARMS = [{}, {"lag": 0.03, "delay": 2, "noise": 2e-5}, {"lag": 0.1, "delay": 10}]


@pytest.mark.parametrize("sag", [0.0017, 0.0157, -0.04])
@pytest.mark.parametrize("arm", ARMS)
def test_sag_never_adds_up_and_a_real_move_is_still_noticed(sag, arm):
    loop = Loop(sag, **arm)
    loop.go(None, 2.5)
    rested = loop.q
    for rate in (0.3, -0.3) * 2:
        loop.go(jog(1, rate), 0.2), loop.go(None, 0.9)
    assert abs(np.array(loop.path)[:, 2] - HEALTHY[2]).max() < 2.7 * abs(sag)
    assert_allclose(loop.q, rested, atol=3e-4)
    before = loop.servo.position
    assert_allclose(loop.servo.step(loop.q + 0.02, None, DT).position, before + 0.02, atol=3e-4)


@pytest.mark.parametrize("rate", [0.03, 0.1, 0.3])
def test_a_first_move_that_only_makes_up_for_the_sag_is_not_taken_for_a_held_joint(rate):
    loop = Loop(-0.03, lag=0.05, delay=5)
    loop.servo.settings = ServoSettings(rest_tolerance=0.04)
    loop.go(jog(2, rate), 0.03 / rate), loop.go(None, 1.0)
    assert loop.corrections == {None}


def test_an_arm_that_sags_does_not_dip_when_the_controller_s_setpoint_is_known():
    loop = Loop(0.0157, lag=0.03)
    loop.servo.reset(loop.q - loop.sag)
    loop.go(jog(0, 0.3), 0.3), loop.go(None, 1.0)
    assert_allclose(np.array(loop.path)[:, 1:] - HEALTHY[1:], 0.0, atol=1e-9)


@pytest.mark.parametrize(("rate", "seconds"), [(0.5, 0.176), (0.3, 0.08), (0.02, 2.0)])
@pytest.mark.parametrize("free_for", [0.0, 0.3])
def test_a_held_arm_is_reported_and_its_target_comes_back(rate, seconds, free_for):
    loop = Loop()
    loop.go(None, DT), loop.go(JogCommand([0.01, 0, rate, 0, 0, 0]), free_for + DT)
    loop.held[2] = True
    loop.go(JogCommand([0.01, 0, rate, 0, 0, 0]), seconds)
    step = loop.go(jog(2, 0.0), 1.0)
    assert (step.status, step.subject) == (Status.NOT_FOLLOWING, "joint3")
    assert_allclose(step.position, loop.q, atol=0.01)


@pytest.mark.parametrize("arm", ARMS[1:])
def test_stops_and_starts_on_an_arm_that_lags_are_no_fault(arm):
    loop, rng = Loop(0.0017, **arm), np.random.default_rng(2)
    for _ in range(30):
        for _ in range(2):
            loop.go(JogCommand(rng.uniform(-0.6, 0.6, 6)), rng.uniform(DT, 0.12))
        loop.go(None, rng.uniform(0.05, 0.4))
    assert loop.corrections == {None}


def test_an_age_that_drifts_does_not_hide_a_held_arm():
    servo = Servo(load("arm6r"))
    steps = [servo.step(HEALTHY, SIDEWAYS, DT, measurement_age=0.01 + 1e-6 * k) for k in range(250)]
    assert steps[-1].status is Status.NOT_FOLLOWING


def test_the_other_joints_do_not_sink_each_time_that_a_held_joint_is_tried():
    loop = Loop(0.015, lag=0.03)
    loop.held[0] = True
    assert loop.go(jog(0, 0.3), 4.0).status is Status.NOT_FOLLOWING
    assert_allclose(loop.q[1:3], np.add(HEALTHY[1:3], 0.015), atol=1e-4)
