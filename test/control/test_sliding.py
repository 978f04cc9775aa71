import numpy as np
import pytest
from arm_zoo import HEALTHY, changed, load
from numpy.testing import assert_allclose
from servo_trial import Trial

from velocity_kinematics import JogCommand, Plane, PoseCommand, Status, TwistCommand, Workcell, good_posture

SLIDE = {"on_limit": "slide", "max_linear_speed": 2.0, "max_angular_speed": 6.0, "max_acceleration": 10.0}


def roughness(trial, seconds):
    """The RMS joint acceleration of the last steps."""
    velocities = [step.velocity for step in trial.steps[-round(seconds / 0.004) :]]
    return np.sqrt(np.mean(np.diff(velocities, axis=0) ** 2)) / 0.004


def tool_of(arm):
    return load(arm).pose(good_posture(load(arm)))[:3, 3]


@pytest.mark.parametrize("arm", ["arm6r", "arm7r"])
def test_the_tool_slides_along_a_wall_and_rests_in_the_corner(arm):
    tool = tool_of(arm)
    cell = Workcell(
        [Plane("table", tool - (0, 0, 0.03), (0, 0, 1)), Plane("side", tool - (0, -0.2, 0), (0, -1, 0))]
    )
    trial, command = Trial(arm, workcell=cell, **SLIDE), TwistCommand((0, 0.08, -0.08))
    step = trial.go(command, 2.0)
    assert (step.status, step.subject) == (Status.WORKCELL, "table") and step.scale == pytest.approx(
        0.5, abs=0.01
    )
    assert_allclose(trial.moved()[-1], (0, 0.16, -0.03), atol=1.5e-3)
    assert roughness(trial, 0.8) < 0.1
    trial.go(command, 2.0)
    assert trial.servo.at_rest and trial.moved()[:, 1].max() <= 0.2 and trial.moved()[:, 2].min() >= -0.03
    assert abs(trial.turned()).max() < 1e-4


def test_a_pose_behind_a_wall_ends_at_the_nearest_place_with_its_orientation():
    trial = Trial(workcell=Workcell([Plane("table", tool_of("arm6r") - (0, 0, 0.03), (0, 0, 1))]), **SLIDE)
    step = trial.go(PoseCommand(trial.shifted((0, 0.15, -0.1), (0, 0, 0.3))), 3.0)
    assert step.status is Status.WORKCELL and trial.servo.at_rest
    assert_allclose(np.r_[trial.moved()[-1], trial.turned()[-1]], (0, 0.15, -0.03, 0, 0, 0.3), atol=1e-3)


def test_at_the_wrists_limit_the_position_is_kept_and_the_orientation_gives_way():
    q, way = changed(HEALTHY, q4=0.0, q5=load("arm6r").limits.upper[4] - 0.05), np.array([0.0, 0.0, 0.1])
    stopping, sliding = Trial(q=q), Trial(q=q, **SLIDE)
    assert stopping.go(TwistCommand(way), 1.0).subject == "joint5" and stopping.moved()[-1, 2] < 0.03
    assert sliding.go(TwistCommand(way), 1.0).subject == "joint5"
    assert sliding.moved()[-1, 2] > 0.097 and sliding.off_line(way) < 1e-3
    assert np.linalg.norm(sliding.turned()[-1]) > 0.05 and roughness(sliding, 0.3) < 0.3


@pytest.mark.parametrize("arm", ["arm6r", "arm7r"])
def test_the_tool_slides_along_the_edge_of_the_workspace_without_turning_or_shaking(arm):
    trial = Trial(arm, **SLIDE)
    trial.go(TwistCommand((0.3, 0, 0)), 2.5)
    before, elbow = trial.moved()[-1], 2 if arm == "arm6r" else 3
    step = trial.go(TwistCommand((0.1, 0.1, 0)), 2.0)
    assert (step.status, step.subject) == (Status.SINGULARITY, "elbow")
    assert trial.moved()[-1, 1] - before[1] > 0.14 and roughness(trial, 1.5) < 0.1
    assert (
        abs(trial.turned()).max() < 5e-3 and (np.array(trial.postures)[:, elbow] * trial.q[elbow] > 0).all()
    )
    assert trial.go(PoseCommand(trial.start), 3.0).status is Status.POSE_REACHED


def test_a_jog_goes_on_with_the_joints_that_can_and_moves_no_others():
    upper = load("arm6r").limits.upper[4]
    trial = Trial(q=changed(HEALTHY, q5=upper - 0.1), **SLIDE)
    step = trial.go(JogCommand([0.3, 0, 0, 0, 0.5, 0]), 2.0)
    assert (step.status, step.subject) == (Status.JOINT_LIMIT, "joint5")
    assert_allclose(step.velocity, [0.3, 0, 0, 0, 0, 0], atol=1e-4)
    assert (np.array(trial.postures)[:, [1, 2, 3, 5]] == trial.postures[0][[1, 2, 3, 5]]).all()


def test_where_nothing_is_in_the_way_it_changes_nothing():
    twist = TwistCommand((0.02, 0.1, -0.05), (0.1, 0, 0.2))
    stopping, sliding = Trial(), Trial(on_limit="slide")
    assert_allclose(sliding.go(twist, 1.0).position, stopping.go(twist, 1.0).position, atol=1e-12)
