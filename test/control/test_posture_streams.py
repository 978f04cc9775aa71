"""`PostureCommand`s that follow each other, as a script's or a leader arm's do."""

import numpy as np
import pytest
from arm_zoo import HEALTHY, load

from velocity_kinematics import PostureCommand, Servo, Status

ARM = load("arm6r")
DT = 0.004
FIRST = np.eye(6)[0]


def follow(targets, period, start=HEALTHY, then=1.0):
    """The postures, and the last status. The last target stays for `then` seconds."""
    servo, postures = Servo(ARM), [np.array(start)]
    for count in range(round((len(targets) * period + then) / DT)):
        target = targets[min(int(count * DT / period), len(targets) - 1)]
        step = servo.step(postures[-1], PostureCommand(target), DT)
        postures.append(step.position)
    return np.array(postures), step.status


@pytest.mark.parametrize(
    ("count", "stride", "period"), [(4, 0.04, 0.1), (3, 0.1, 0.2), (40, 0.008, 0.02), (100, 0.001, 0.004)]
)
def test_the_newest_target_is_never_passed(count, stride, period):
    postures, status = follow([HEALTHY + FIRST * stride * (k + 1) for k in range(count)], period, then=2.0)
    newest = stride * np.minimum(np.arange(len(postures)) * DT // period + 1, count)
    assert (postures[:, 0] - HEALTHY[0] <= newest + 1e-4).all()
    assert status is Status.POSE_REACHED and postures[-1, 0] == pytest.approx(
        HEALTHY[0] + newest[-1], abs=1e-4
    )


def test_a_far_target_that_is_taken_back_is_not_pursued():
    postures, _ = follow([HEALTHY + FIRST, HEALTHY + 0.1 * FIRST], 0.1)
    assert postures[:, 0].max() <= HEALTHY[0] + 0.1 + 1e-4


def near_a_limit():
    start = np.array(HEALTHY)
    start[4] = ARM.limits.upper[4] - 0.03
    return start, start + 0.05 * np.eye(6)[4]


@pytest.mark.parametrize("period", [0.01, 0.1])
def test_a_leader_s_joint_past_a_limit_does_not_hold_up_the_others(period):
    start, past = near_a_limit()
    targets = [past + FIRST * turn for turn in np.linspace(0.0, 0.4, round(1.5 / period))]
    postures, status = follow(targets, period, start)
    assert postures[-1, 0] - start[0] == pytest.approx(0.4, abs=1e-3) and status is Status.JOINT_LIMIT
    assert postures[:, 4].max() <= ARM.limits.upper[4]


def test_a_single_target_past_a_limit_stops_on_its_line():
    start, past = near_a_limit()
    postures, status = follow([past + 0.4 * FIRST], 1.0, start)
    moved = postures[-1] - start
    assert moved[0] == pytest.approx(8.0 * moved[4], abs=1e-5) and status is Status.JOINT_LIMIT
