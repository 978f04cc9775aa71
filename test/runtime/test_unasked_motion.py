"""Clocks, sag and bad readings: the arm moves as it was asked to, and in no other way."""

from dataclasses import replace

import numpy as np
import pytest
from servo_rig import REAL_ARM, START, Rig, every, twist

from velocity_kinematics import Status
from velocity_kinematics.model.se3 import make_pose
from velocity_kinematics.runtime.commands.requests import PoseRequest
from velocity_kinematics.runtime.outputs.settings import OUTPUTS
from velocity_kinematics.sim.arm import SimArm

SIDEWAYS = twist((0, 0.1, 0))
each_output = pytest.mark.parametrize("output", OUTPUTS)


@each_output
@pytest.mark.parametrize("wild", [1e12, -1e300, 40.0])
@pytest.mark.parametrize("before", [SIDEWAYS, None], ids=["moving", "resting"])
def test_one_impossible_joint_state_is_named_and_never_sent(output, wild, before):
    rig = Rig(output=output)
    rig.run(0.2, before)
    rig.report_state(np.where(np.arange(6) == 2, wild, rig.arm.positions))
    rig.run(0.05, SIDEWAYS)
    assert (rig.report.status, rig.report.subject) == (Status.NO_JOINT_STATES, "joint3")
    rig.run(0.6, SIDEWAYS)
    assert rig.report.status is Status.OK
    assert np.abs(np.diff(rig.path, axis=0)).max() < 0.5 * rig.period


@each_output
def test_a_result_that_is_not_finite_is_not_sent(output, monkeypatch):
    rig = Rig(output=output)
    rig.run(0.2, SIDEWAYS)
    step = rig.servo.step
    with monkeypatch.context() as patch:
        patch.setattr(rig.servo, "step", lambda *a, **k: replace(step(*a, **k), velocity=np.full(6, np.nan)))
        rig.run(rig.period, SIDEWAYS)
    rig.run(0.6)
    assert "not finite" in rig.report.message
    assert np.isfinite(rig.sent_velocities()).all() and rig.is_silent_and_still()
    rig.run(0.3, SIDEWAYS)
    assert rig.report.status is Status.OK


@each_output
def test_after_a_simulator_s_reset_it_starts_from_the_measured_posture(output):
    rig = Rig(output=output, simulated_time=True)
    rig.run(0.7, rig.jog(joint1=0.5))
    rig.now, rig.arm = 0.0, SimArm(rig.chain, np.array(START), rig.arm.settings)
    rig.forget()
    rig.run(0.6)
    assert rig.report.status is Status.CLOCK
    np.testing.assert_allclose(np.array(rig.path) - START, 0.0, atol=1e-9)
    rig.run(0.3, rig.jog(joint4=0.3))
    assert (rig.report.status, rig.arm.positions[0]) == (Status.OK, pytest.approx(START[0]))


@each_output
@pytest.mark.parametrize("tick", [0.02, 0.1, 0.2])
def test_a_coarse_simulated_clock_is_no_stall(output, tick):
    rig = Rig(output=output, simulated_time=True)
    start, looks = rig.tool[1, 3], round(tick / 0.01)
    for count in range(round(3.0 / tick)):
        rig.submit(twist((0, 0.05 * (count < round(2.0 / tick)), 0)))
        for _ in range(looks):
            rig.real_time += 0.01
            rig.deliver(rig.supervisor.watch_clock(rig.now, rig.real_time, 0.01))
        rig.report_state(rig.arm.measure())
        rig.now += tick
        rig.arm.advance(rig.now)
        rig.deliver(rig.supervisor.cycle(rig.now, rig.real_time))
        assert rig.report.status < Status.NOT_FOLLOWING
    assert rig.tool[1, 3] - start == pytest.approx(0.1, abs=0.002)


@pytest.mark.parametrize("step", [-3600.0, -0.3, 5.0])
def test_the_servo_runs_on_when_the_system_clock_is_set(step):
    rig = Rig(output="position")
    rig.run(0.3, SIDEWAYS)
    rig.forget()
    rig.connected, rig.now = False, rig.now + step
    rig.report_state = lambda _: rig.states.update(rig.names, rig.servo.position, (), rig.now)
    rig.run(0.3, every(rig, 0.05, lambda: SIDEWAYS))
    assert rig.statuses == {Status.OK}
    assert len(rig.sent) == len(rig.reports)


@pytest.mark.parametrize("droop", [0.1, 0.9])
@pytest.mark.parametrize("moved_before", [False, True])
def test_the_tool_s_own_pose_does_not_make_a_sagging_arm_sink(droop, moved_before):
    rig = Rig(**REAL_ARM | {"droop": np.radians(droop).item()})
    if moved_before:
        rig.run(0.2, SIDEWAYS)
        rig.run(0.4, twist())
    start = rig.tool[:3, 3]
    rig.run(2.0, every(rig, 1 / 30, lambda: PoseRequest(np.eye(4), "tool0", rig.now - 0.005)))
    assert np.linalg.norm(rig.tool[:3, 3] - start) < 1e-3


@pytest.mark.parametrize("first", ["jog", "pose"])
def test_the_first_move_starts_from_the_controller_s_setpoint_and_does_not_dip(first):
    rig = Rig(**REAL_ARM | {"droop": 0.0157})
    rig.supervisor.output.read_setpoints = lambda: dict(zip(rig.names, np.add(START, 0.0157), strict=True))
    rig.run(0.05)
    rig.submit(rig.jog(joint6=0.1) if first == "jog" else PoseRequest(np.eye(4), "tool0", rig.now - 0.01))
    rig.run(0.5)
    np.testing.assert_allclose(rig.arm.positions[:5], START[:5], atol=1e-6)


def test_sag_does_not_add_up_over_many_moves():
    rig = Rig(**REAL_ARM | {"droop": [0.0, 0.0157, 0.0157, 0.0, 0.0, 0.0]})
    for _ in range(4):
        rig.run(0.1, rig.jog(joint1=0.3))
        rig.run(0.7, rig.jog(joint1=0.0))
    assert np.abs(rig.arm.positions - START)[1:].max() < 1.1 * 0.0157
    assert max(rig.statuses) < Status.NOT_FOLLOWING


@pytest.mark.parametrize("output", ["trajectory", "position"])
def test_the_target_of_a_held_arm_comes_back_to_it(output):
    rig = Rig(output=output)
    rig.connected = False
    rig.run(0.176, rig.jog(joint1=0.5))
    rig.run(0.8, rig.jog(joint1=0.0))
    assert (rig.report.status, rig.report.subject) == (Status.NOT_FOLLOWING, "joint1")
    last = rig.sent[-1][1]
    np.testing.assert_allclose(last if output == "position" else last.tail[-1].positions, START)


def test_a_relative_pose_starts_from_where_a_planner_s_small_move_has_left_the_tool():
    rig = Rig(output="position")
    rig.run(0.3)
    rig.arm.command_positions(np.add(START, 0.004), rig.now)
    rig.run(0.1)
    expected = rig.tool @ (forward := make_pose(np.eye(3), (0, 0, 0.01)))
    rig.submit(PoseRequest(forward, "tool0"))
    rig.run(0.8)
    np.testing.assert_allclose(rig.tool, expected, atol=1e-4)


@pytest.mark.parametrize(("timeout", "status"), [(0.0, Status.POSE_REACHED), (0.2, Status.COMMAND_TIMEOUT)])
def test_a_pose_ends_after_pose_timeout_if_there_is_one(timeout, status):
    rig = Rig(pose_timeout=timeout)
    target = rig.pose((0, 0.15, 0))
    rig.submit(target)
    rig.run(1.2)
    assert rig.report.status is status
    assert (target.pose[1, 3] - rig.tool[1, 3] > 0.08) == bool(timeout)


def test_relative_poses_can_each_start_from_the_last_target():
    rig = Rig(accumulate_poses=True)
    start, back = rig.tool, make_pose(np.eye(3), (0, 0, -0.01))
    for _ in range(20):
        rig.submit(PoseRequest(back, "tool0", rig.now))
        rig.run(0.1)
    rig.run(0.8)
    np.testing.assert_allclose(rig.tool[:3, 3], start[:3, 3] - 0.2 * start[:3, 2], atol=1e-4)
