"""Tasks of a user's own."""

import copy

import numpy as np
import pytest
from arm_zoo import load
from numpy.testing import assert_allclose
from servo_trial import Trial

from velocity_kinematics import CollisionModel, InputError, LinkTask, Servo, Status, TwistCommand

ARM, Q, HOLD = load("arm7r"), np.array([0.3, -0.6, 0.9, 1.3, -0.4, 0.8, 0.2]), TwistCommand()


def elbow(q):
    return ARM.joint_origins(q)[3]


def swung():
    """Where the elbow is after a self-motion from Q."""
    trial = Trial(ARM, Q)
    trial.go(HOLD, 1.5, self_motion=[1, 0, -1, 0, 0, 0, 0])
    assert np.linalg.norm(elbow(trial.q) - elbow(Q)) > 0.1
    return elbow(trial.q)


class Rate:
    name = "rate"

    def __init__(self, rate, weight=1.0):
        self.result, self.weight = (np.eye(7)[[2]], [rate]), weight

    def velocity(self, q):
        return self.result


def test_the_elbow_goes_to_its_position_while_the_tool_stays_and_only_under_a_command():
    trial = Trial(ARM, Q, tasks=[LinkTask(ARM, "link4", wanted := swung())])
    assert not trial.go(None, 0.1).velocity.any()
    trial.go(HOLD, 4.0)
    assert_allclose(elbow(trial.q), wanted, atol=1e-4)
    assert trial.servo.at_rest and abs(trial.moved()).max() < 2e-5 and abs(trial.turned()).max() < 1e-4


@pytest.mark.parametrize("position", [(0, 0, 1.0), (0, -1e6, 0)])
def test_a_position_out_of_reach_ends_at_rest_nearest_to_it_and_holds_no_tool_up(position):
    trial, way = Trial(ARM, Q, tasks=[LinkTask(ARM, "link4", position)]), np.array([0.0, 0.03, 0.0])
    trial.go(TwistCommand(way), 2.0)
    assert trial.moved()[-1, 1] > 0.058 and trial.off_line(way) < 5e-5
    assert trial.go(HOLD, 4.0).status is Status.OK and trial.servo.at_rest
    for sign in (1, -1):
        aside = Trial(ARM, trial.q)
        aside.go(HOLD, 0.3, self_motion=sign * np.eye(7)[2])
        assert np.linalg.norm(elbow(trial.q) - position) <= np.linalg.norm(elbow(aside.q) - position)


def test_the_position_may_be_set_between_steps_and_none_is_no_wish():
    task = LinkTask(ARM, "link4", None)
    trial = Trial(ARM, Q, tasks=[task])
    assert (trial.go(HOLD, 0.1).position == Q).all()
    task.position = swung()
    assert trial.go(HOLD, 0.1).velocity.any()
    task.position = None
    assert not trial.go(HOLD, 0.3).velocity.any()


def test_wishes_that_conflict_count_by_their_weights():
    step = Trial(ARM, Q, tasks=[Rate(0.2, weight=3.0), Rate(-0.2)]).go(HOLD, 0.2)
    assert step.velocity[2] == pytest.approx((3 * 0.2 - 0.2) / 4, rel=1e-3)


def test_a_wish_keeps_clear_of_an_obstacle():
    pytest.importorskip("coal")
    from velocity_kinematics import Ball

    model = CollisionModel(ARM)
    model.add(Ball("ball", wanted := swung(), 0.02))
    servo, q = Servo(ARM, collisions=model, tasks=[LinkTask(ARM, "link4", wanted)]), Q
    for _ in range(400):
        q = servo.step(q, HOLD, 0.004).position
    assert servo.clearance == pytest.approx(0.0105, abs=5e-4) and servo.at_rest
    assert_allclose(ARM.pose(q), ARM.pose(Q), atol=1e-4)


@pytest.mark.parametrize(
    "result", [None, (np.zeros((1, 6)), [1.0]), (np.zeros((1, 7)), [1.0, 2.0]), (np.ones((1, 7)), [np.nan])]
)
def test_a_velocity_of_the_wrong_form_raises_and_changes_nothing(result):
    task, command = Rate(0.1), TwistCommand((0, 0.1, 0))
    trial = Trial(ARM, Q, tasks=[task])
    trial.go(command, 0.02)
    untouched, good, task.result = copy.deepcopy(trial.servo), task.result, result
    with pytest.raises(InputError, match="task 'rate'"):
        trial.servo.step(trial.q, command, 0.004)
    task.result = good
    assert (untouched.step(trial.q, command, 0.004).position == trial.go(command, 0.004).position).all()


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: LinkTask(ARM, "link44", None), "did you mean 'link4'"),
        (lambda: LinkTask(ARM, "base_link", None), "none of the arm's joints moves"),
        (lambda: LinkTask(ARM, "link4", (0, np.nan, 0)), "NaN"),
        (lambda: Servo(ARM, tasks=[lambda q: q]), "a name, a weight and a method"),
        (
            lambda: Servo(ARM, tasks=[Rate(0.1, -1.0)]).step(Q, HOLD, 0.004),
            "weight of task 'rate' is negative",
        ),
    ],
)
def test_a_bad_task_names_its_cause(make, cause):
    with pytest.raises(InputError, match=cause):
        make()
