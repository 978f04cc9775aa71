"""Constraints of a user's own."""

import copy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from arm_zoo import load
from servo_trial import Trial

from velocity_kinematics import InputError, JogCommand, Servo, Status, TwistCommand, good_posture
from velocity_kinematics.control import least_distance


class Cone:
    """The tool's x stays within `angle` of where it began. Margins are in units of `1 / scale`."""

    name = "cone"

    def __init__(self, arm, angle=0.2, scale=1.0):
        self.chain, self.angle, self.scale = load(arm), angle, scale
        self.axis = self.chain.pose(good_posture(self.chain))[:3, 0]

    def margins(self, q):
        x = self.chain.pose(q)[:3, 0]
        gradient = np.cross(x, self.axis) @ self.chain.hybrid_jacobian(q)[:3]
        return self.scale * np.array([x @ self.axis - np.cos(self.angle)]), self.scale * gradient[None]

    def tilts(self, postures):
        return np.arccos(np.minimum(self.chain.pose(postures)[:, :3, 0] @ self.axis, 1.0))


class Given:
    name = "given"

    def __init__(self, margins):
        self.margins = margins


def test_the_example_keeps_its_cup_upright_in_under_30_lines():
    example = Path(__file__).parents[2] / "examples" / "upright_cup.py"
    printed = subprocess.run([sys.executable, example], capture_output=True, text=True, check=True).stdout
    assert printed == "tilt 10.0°, braking for a constraint: cup upright\n"
    assert len(example.read_bytes().splitlines()) < 30


@pytest.mark.parametrize("scale", [1e-6, 1.0, 1e6])
def test_the_arm_stops_at_a_bound_in_any_unit_and_can_leave_it(scale):
    cone = Cone("arm6r", scale=scale)
    trial = Trial(constraints=[cone])
    step = trial.go(TwistCommand(angular=(0, 0.8, 0), frame="tool"), 0.8)
    assert (step.status, step.subject) == (Status.CONSTRAINT, "cone") and trial.servo.at_rest
    assert 0.199 < cone.tilts(trial.postures).max() <= 0.2 and abs(trial.moved()).max() < 1e-5
    assert trial.go(TwistCommand((0, 0.1, 0)), 0.3).status is Status.OK
    assert trial.go(TwistCommand(angular=(0, -0.3, 0), frame="tool"), 0.3).status is Status.OK


@pytest.mark.parametrize("max_jerk", [None, 200])
@pytest.mark.parametrize("on_limit", ["stop", "slide"])
@pytest.mark.parametrize("arm", ["arm6r", "arm7r"])
def test_no_command_gets_past_it(arm, on_limit, max_jerk):
    cone, rng = Cone(arm), np.random.default_rng(0)
    settings = {"max_linear_speed": 1.0, "max_angular_speed": 3.0, "on_limit": on_limit, "max_jerk": max_jerk}
    trial = Trial(arm, constraints=[cone], **settings)
    for _ in range(4):
        trial.go(TwistCommand(0.3 * rng.normal(size=3), 2 * rng.normal(size=3)), 0.5)
        trial.go(JogCommand(rng.normal(size=len(trial.q))), 0.4)
    assert 0.19 < cone.tilts(trial.postures).max() <= 0.2 + 1e-4


def test_a_margin_that_starts_below_zero_may_only_rise():
    start = good_posture(load("arm6r"))[0]
    trial = Trial(constraints=[Given(lambda q: (q[0] - start - 0.3, np.eye(6)[0]))])
    assert trial.go(JogCommand([-1, 0, 0, 0, 0, 0]), 0.2).status is Status.CONSTRAINT
    assert (trial.q == trial.postures[0]).all()
    assert trial.go(JogCommand([0.2, 0, 0, 0, 0, 0]), 0.3).status is Status.OK


def test_no_margins_and_a_margin_that_nothing_changes_hold_nothing_up():
    nothing = [Given(lambda q: ([], [])), Given(lambda q: ([-1.0, 0.0], np.zeros((2, 7))))]
    assert Trial("arm7r", constraints=nothing).go(TwistCommand((0, 0.1, 0)), 0.3).status is Status.OK


def test_a_margin_that_turns_to_nan_brakes_the_arm_on_its_path():
    margin, way = [1.0], np.array([0.0, 0.2, 0.1])
    trial = Trial(constraints=[Given(lambda q: (margin, np.zeros((1, 6))))], max_acceleration=2.0)
    trial.go(TwistCommand(way), 0.4)
    margin[0] = np.nan
    step = trial.go(TwistCommand(way), 0.6)
    assert (step.status, step.subject) == (Status.NO_SOLUTION, "given is not finite")
    assert trial.servo.at_rest and trial.off_line(way) < 1e-5


def test_when_the_solver_fails_the_arm_brakes_on_its_path_and_says_so(monkeypatch):
    def fail(*arguments, **options):
        raise RuntimeError("Maximum number of iterations reached.")

    start, way = good_posture(load("arm7r")), np.array([0.0, 0.2, 0.0])
    monkeypatch.setattr(least_distance, "nnls", fail)
    trial = Trial("arm7r", constraints=[Given(lambda q: (start[0] + 0.1 - q[0], -np.eye(7)[0]))])
    assert trial.go(TwistCommand(way), 1.5).status is Status.NO_SOLUTION
    assert trial.servo.at_rest and trial.moved()[-1, 1] > 0.01 and trial.off_line(way) < 1e-5


@pytest.mark.parametrize(
    "result", [None, ([1.0], np.zeros((1, 5))), ([1.0, 2.0], np.zeros(6)), ("near", np.zeros(6)), np.zeros(6)]
)
def test_margins_of_the_wrong_form_raise_and_change_nothing(result):
    answer = [([1.0], np.zeros((1, 6)))]
    trial, command = Trial(constraints=[Given(lambda q: answer[0])]), TwistCommand((0, 0.1, 0))
    trial.go(command, 0.02)
    untouched, good, answer[0] = copy.deepcopy(trial.servo), answer[0], result
    with pytest.raises(InputError, match="constraint 'given'"):
        trial.servo.step(trial.q, command, 0.004)
    answer[0] = good
    assert (untouched.step(trial.q, command, 0.004).position == trial.go(command, 0.004).position).all()


def test_what_is_no_constraint_is_refused_at_once():
    with pytest.raises(InputError, match="a name and a method margins"):
        Servo(load("arm6r"), constraints=[lambda q: q])
