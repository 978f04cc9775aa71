"""A resting supervisor whose cycles are left out, as the node leaves them out."""

import numpy as np
import pytest
from servo_rig import Rig, arm6r, twist

from velocity_kinematics import Ball, CollisionModel, Status
from velocity_kinematics.runtime.standby import STANDBY_PERIOD
from velocity_kinematics.runtime.supervisor import Supervisor


def on_standby(**settings):
    rig = Rig(**settings)
    assert not rig.supervisor.on_standby
    rig.run(1.1)
    assert rig.supervisor.on_standby
    return rig


def one_long_cycle(rig, shifts=(0.0,) * 5):
    """Each of these shifts of the first joint is reported, a period apart, and then one cycle runs."""
    for shift in shifts:
        rig.wait(rig.period)
        rig.report_state(rig.arm.measure() + shift * np.eye(6)[0])
        rig.supervisor.keep_up()
    rig.deliver(rig.supervisor.cycle(rig.now, rig.real_time))


def test_a_command_ends_it_and_sets_off_as_it_would_without_it():
    rig, awake = on_standby(stall_timeout=0.005), Rig()
    rig.wait(STANDBY_PERIOD - rig.period)
    rig.submit(twist((0, 0, 0.1)))
    assert not rig.supervisor.on_standby
    for each in (rig, awake):
        each.run(0.1, twist((0, 0, 0.1)))
    assert rig.sent_velocities() == pytest.approx(awake.sent_velocities(), abs=1e-9)
    assert not rig.supervisor.on_standby


@pytest.mark.parametrize(
    ("shifts", "status"),
    [((0.004, 0.008, 0.012, 0.016, 0.02), Status.IDLE), ((0.0, 0.0, 0.02, 0.02, 0.02), Status.ARM_MOVED)],
)
def test_a_load_is_still_told_from_a_jump(shifts, status):
    rig = on_standby()
    one_long_cycle(rig, shifts)
    assert rig.report.status is status
    assert not rig.supervisor.on_standby


def test_a_load_is_no_jump_although_the_first_cycle_had_no_joint_states():
    rig = Rig()
    rig.states.forget()
    rig.supervisor = Supervisor(rig.servo, rig.states, rig.surroundings, rig.supervisor.settings)
    rig.supervisor.cycle(rig.now, rig.real_time)
    rig.run(1.1)
    assert rig.supervisor.on_standby
    one_long_cycle(rig, (0.004, 0.008, 0.012, 0.016, 0.02))
    assert (rig.report.status, rig.supervisor.on_standby) == (Status.IDLE, False)


def test_it_lasts_until_the_scene_changes():
    pytest.importorskip("coal")
    rig = on_standby(collisions=CollisionModel(arm6r()))
    one_long_cycle(rig)
    assert rig.supervisor.on_standby
    rig.servo.collisions.add(Ball("ball", (2.0, 0.0, 0.0), 0.1))
    one_long_cycle(rig)
    assert not rig.supervisor.on_standby


def test_lost_joint_states_are_noticed():
    rig = on_standby()
    for _ in range(15):
        rig.wait(STANDBY_PERIOD)
        rig.supervisor.cycle(rig.now, rig.real_time)
    assert rig.report.status is Status.NO_JOINT_STATES
