"""Readings that a relay has made up, and a planner on the same controller: the setpoint never steps."""

import numpy as np
import pytest
from servo_rig import START, Rig, twist

from scenarios.output_rig import WITH_GRIPPER_URDF
from velocity_kinematics import Chain, Status
from velocity_kinematics.control.tail import Waypoint

SIDEWAYS = twist((0, 0.1, 0))
ACTION = "/arm/follow_joint_trajectory"
with_setpoints = pytest.mark.parametrize("output", ["trajectory", "position"])


def reporting_rig(**settings):
    """Its controller reports its setpoint, as the trajectory controller does."""
    rig = Rig(controller_rate=250, **settings)
    rig.supervisor.output.read_setpoints = lambda: dict(
        zip(rig.arm.joints, rig.arm.setpoint()[0], strict=True)
    )
    return rig


def relay(rig, reading):
    """From now on, this reading is repeated under new stamps. Returns what ends that."""
    report = rig.report_state
    rig.report_state = lambda _: report(np.array(reading))
    return lambda: setattr(rig, "report_state", report)


def hardest_acceleration(rig):
    """Of the arm itself, as a share of the limit."""
    return np.abs(np.diff(rig.path, 2, axis=0)).max() / rig.period**2 / rig.servo.limits.acceleration.max()


def plan(rig, to, seconds):
    points = [Waypoint(seconds, list(to), [0.0] * len(to))]
    rig.arm.command_trajectory(list(rig.arm.joints), points, 0.0, rig.now)
    rig.supervisor.output.running_goal = ACTION


@pytest.mark.parametrize("error", [-np.array(START), [0, 0, 0.13, 0, 0, 0]], ids=["zeros", "old"])
def test_nothing_starts_from_a_reading_that_is_far_from_the_setpoint(error):
    rig = reporting_rig()
    mend = relay(rig, np.add(START, error))
    rig.run(0.5, SIDEWAYS)
    assert not rig.sent
    assert rig.report.status is Status.NOT_FOLLOWING
    assert rig.report.subject == f"joint3 is reported {abs(error[2]):g} rad from its controller's setpoint"
    mend()
    rig.run(0.3, SIDEWAYS)
    assert rig.report.status is Status.OK
    assert hardest_acceleration(rig) < 1.05


@with_setpoints
def test_the_setpoint_does_not_step_back_to_a_reading_that_has_stuck(output):
    rig = Rig(output=output, controller_rate=250)
    rig.run(0.2, rig.jog(joint1=0.4))
    relay(rig, stuck := rig.arm.positions)
    for _ in range(250):
        rig.run(rig.period, None if Status.NOT_FOLLOWING in rig.statuses else rig.jog(joint1=0.4))
    rig.run(0.5)
    assert Status.NOT_FOLLOWING in rig.statuses and rig.supervisor.finished
    assert hardest_acceleration(rig) < 1.05
    np.testing.assert_allclose(rig.arm.positions, stuck, atol=1e-6)


@with_setpoints
@pytest.mark.parametrize("make", [Rig, reporting_rig])
def test_a_reading_that_leaps_to_zeros_during_a_motion_is_never_gone_to(make, output):
    rig = make(output=output, **({"controller_rate": 250} if make is Rig else {}))
    rig.run(0.3, SIDEWAYS)
    before, mend = rig.arm.positions, relay(rig, np.zeros(6))
    rig.run(1.0, SIDEWAYS)
    assert rig.report.status is Status.NOT_FOLLOWING
    assert np.abs(rig.arm.positions - before).max() < 0.02
    mend()
    rig.run(0.8, SIDEWAYS)
    assert rig.report.status is Status.OK
    assert hardest_acceleration(rig) < 1.05


@pytest.mark.parametrize("after", [0.0, 0.05, 0.2])
def test_nor_is_one_that_leaps_just_after_a_motion(after):
    rig = reporting_rig()
    rig.run(0.2, SIDEWAYS)
    rig.run(0.06 + after, twist())
    relay(rig, np.zeros(6))
    rig.run(0.02)
    rig.run(0.6, SIDEWAYS)
    assert hardest_acceleration(rig) < 1.05


@pytest.mark.parametrize("gripper_moves", [False, True])
def test_a_gripper_s_target_does_not_send_the_arm_to_a_false_reading(gripper_moves):
    arm = Chain.from_urdf(WITH_GRIPPER_URDF)
    rig = reporting_rig(chain=arm, output_joints=(*arm.joint_names, "grip"))
    rig.supervisor.output.others.measure({"grip": 0.0})
    rig.run(0.02)
    if gripper_moves:
        rig.supervisor.submit_joint_targets({"grip": 0.8}, "targets", rig.now)
        rig.run(0.2)
    relay(rig, np.zeros(6))
    rig.run(0.02)
    rig.supervisor.submit_joint_targets({"grip": 0.7}, "targets", rig.now)
    rig.run(0.5)
    np.testing.assert_allclose(np.array(rig.path)[:, :6] - START, 0.0, atol=1e-9)


def test_a_twist_waits_until_a_planner_s_goal_has_ended():
    rig, goal = reporting_rig(), np.add(START, [0.8, 0, 0, 0, 0, 0])
    plan(rig, goal, 1.0)
    rig.run(0.2)
    rig.run(0.85, SIDEWAYS)
    assert (rig.report.status, rig.report.subject) == (Status.CONTROLLER_BUSY, ACTION)
    np.testing.assert_allclose(rig.arm.positions, goal, atol=1e-9)
    rig.supervisor.output.running_goal = ""
    rig.run(0.2, SIDEWAYS)
    assert rig.report.status is Status.OK
    assert hardest_acceleration(rig) < 1.05


@pytest.mark.parametrize(("timeout", "status"), [(3.0, Status.POSE_REACHED), (0.3, Status.GOAL_BLOCKED)])
def test_a_pose_waits_for_a_planner_but_not_for_ever(timeout, status):
    rig = reporting_rig(blocked_timeout=timeout)
    rig.submit(rig.pose((0, 0.01, 0)))
    plan(rig, np.add(START, 0.05), 0.5)
    rig.run(0.55)
    assert not rig.sent
    rig.supervisor.output.running_goal = ""
    rig.run(1.0)
    assert rig.report.status is status
    assert bool(rig.sent) == (status is Status.POSE_REACHED)


def test_a_goal_that_begins_during_a_motion_ends_that_motion():
    rig = reporting_rig()
    rig.submit(rig.pose((0, 0.2, 0)))
    rig.run(0.2)
    rig.supervisor.output.running_goal = ACTION
    rig.run(0.3, SIDEWAYS)
    assert rig.report.status is Status.CONTROLLER_BUSY and rig.is_silent_and_still(SIDEWAYS)
    rig.run(0.2)
    rig.supervisor.output.running_goal = ""
    assert rig.is_silent_and_still()
    assert hardest_acceleration(rig) < 1.05
