import numpy as np
import pytest
from arm_zoo import HEALTHY, load, planar
from numpy.testing import assert_allclose
from servo_trial import Trial

from velocity_kinematics import JogCommand, Servo, Status, TwistCommand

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
    assert max(ahead) < 0.21 and max(ahead[300:]) < 0.03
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
