"""The node's decisions in front of an arm in MuJoCo that sags by a centimetre."""

import numpy as np
import pytest
from servo_rig import REAL_ARM, START, Rig, twist

pytest.importorskip("mujoco", reason="needs the extra [physics]")

from velocity_kinematics import Status
from velocity_kinematics.contact.reports import Report
from velocity_kinematics.sim.physics_rig import PhysicsSimArm
from velocity_kinematics.sim.settings import PhysicsSettings

SIDEWAYS = twist((0, 0.05, 0))


def sagging(output):
    rig = Rig(output=output)
    rig.arm = PhysicsSimArm(
        rig.chain, np.array(START), rig.arm.settings, PhysicsSettings(drives="soft", payload=4.0)
    )
    rig.wait(1.0)
    rig.servo.reset()  # As a node that starts now, and is not told the controller's setpoint.
    rig.run(0.3)
    rig.run(0.1, SIDEWAYS)  # It dips once.
    rig.run(1.0)
    return rig


def pause(rig):
    rig.supervisor.pause(True)
    rig.run(0.3)
    rig.supervisor.pause(False)


def stall(rig):
    rig.wait(0.6)


def lose_joint_states(rig):
    report, rig.report_state = rig.report_state, lambda q: None
    rig.run(0.6, SIDEWAYS)
    rig.report_state = report


def refuse_a_command(rig):
    rig.supervisor.fail(Report(Status.INVALID_COMMAND, "NaN"))


def hold_the_arm(rig):
    rig.arm.command_positions(rig.arm.setpoint()[0], rig.now)
    rig.connected = False
    rig.run(1.2, SIDEWAYS)
    assert rig.report.status is Status.NOT_FOLLOWING
    rig.run(0.5)
    rig.connected = True


@pytest.mark.parametrize("output", ["trajectory", "position"])
@pytest.mark.parametrize("trouble", [pause, stall, lose_joint_states, refuse_a_command, hold_the_arm])
def test_sag_does_not_add_up_by_any_way_of_recovery(trouble, output):
    rig, heights = sagging(output), []
    for _ in range(3):
        rig.run(0.3, SIDEWAYS)
        trouble(rig)
        rig.run(0.8)
        heights.append(rig.tool[2, 3])
    assert np.ptp(heights) < 0.003


@pytest.mark.parametrize("output", ["trajectory", "position", "velocity"])
def test_a_pose_ends_with_the_measured_tool_there(output):
    rig = sagging(output)
    rig.submit(target := rig.pose((0.1, 0.1, 0.1)))
    rig.run(5.0)
    assert rig.report.status is Status.POSE_REACHED
    assert rig.is_silent_and_still()
    assert np.linalg.norm(rig.tool[:3, 3] - target.pose[:3, 3]) < 0.002


def test_a_reached_pose_that_is_sent_again_and_again_moves_nothing():
    rig = Rig(**REAL_ARM | {"noise": 1e-4})
    target = rig.pose((0.05, 0.0, 0.05))
    rig.run(3.0, target)
    assert rig.report.status is Status.POSE_REACHED
    assert all(rig.is_silent_and_still(target) for _ in range(10))


@pytest.mark.parametrize("pause", [0.0, 0.05, 0.2])
@pytest.mark.parametrize("arm", [{}, {"delay": 0.04}, {"delay": 0.008, "lag": 0.03}])
def test_an_arm_that_only_lags_ends_exactly_at_its_pose(arm, pause):
    rig = Rig(**arm)
    target = rig.pose((0.03, 0.0, 0.05))
    rig.run(0.4, twist((0, 0.2, 0)))
    rig.run(pause, twist())
    rig.submit(target)
    rig.run(2.0)
    np.testing.assert_allclose(rig.tool, target.pose, atol=1e-4)
