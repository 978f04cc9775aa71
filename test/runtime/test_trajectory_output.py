"""The trajectory output, on the simulated controller: smooth, on time, and safe when the messages stop."""

import numpy as np
import pytest

from scenarios.output_rig import SIDEWAYS, OutputRig
from velocity_kinematics import Plane, Status, TwistCommand, Workcell
from velocity_kinematics.contact.reports import Report


def there_and_back(rig):
    """The first joint's speed in each of the controller's cycles, while it is to be 0.5 rad/s."""
    rig.run(0.2, rig.jog(joint1=0.5))
    first = len(rig.path)
    rig.run(0.1, rig.jog(joint1=0.5))
    speeds = rig.rates()[first:, 0]
    rig.run(0.06, TwistCommand(linear=(0.1, -0.2, 0)))
    rig.run(0.25)
    return speeds


@pytest.mark.parametrize(
    "settings",
    [
        *({"controller_rate": rate} for rate in (100, 500, 1000)),
        {"controller_rate": 100, "sample_ahead": False},
        {"rate": 1000},
        {"rate": 50, "controller_rate": 100},
        {"ahead": 0.04},
        {"ahead": -0.04},
        {"ahead": 0.3},
        {"ahead": -600.0},
    ],
    ids=str,
)
def test_jitter_reaches_neither_the_speed_nor_the_acceleration(settings):
    rig = OutputRig(jitter=0.004, **settings)
    np.testing.assert_allclose(there_and_back(rig), 0.5, rtol=1e-3)
    assert 0.9 < rig.hardest_acceleration() < 1.05
    np.testing.assert_allclose(rig.arm.positions, rig.servo.position, atol=1e-12)


def test_without_stamps_the_same_jitter_does():
    rig = OutputRig(jitter=0.004, trajectory_stamps="never")
    assert np.ptp(there_and_back(rig)) > 0.25
    np.testing.assert_allclose(rig.arm.positions, rig.servo.position, atol=1e-12)


@pytest.mark.parametrize(("settings", "delay"), [({}, 0.022), ({"trajectory_lead": 0.05}, 0.052)])
def test_the_setpoint_trails_the_servo_by_the_latency_and_half_a_step(settings, delay):
    rig = OutputRig(**settings)
    rig.run(0.3, rig.jog(joint1=0.5))
    assert (rig.servo.position[0] - rig.arm.positions[0]) / 0.5 == pytest.approx(delay)
    assert rig.output.latency == pytest.approx(delay - 0.002)


@pytest.mark.parametrize("rest", [0.004, 0.008, 0.02, 0.028])
def test_a_new_motion_keeps_what_is_left_of_the_last(rest):
    rig = OutputRig(jitter=0.004)
    rig.run(0.04, rig.jog(joint1=0.5))
    while not rig.servo.at_rest:
        rig.run(rig.period)
    rig.run(rest - rig.period)
    rig.run(0.08, rig.jog(joint1=-0.5))
    assert rig.hardest_acceleration() < 1.01


@pytest.mark.parametrize(
    "settings",
    [
        {"command_interface": "velocity", "p_gain": 20.0},
        {"command_interface": "velocity", "p_gain": 1.0, "ff_velocity_scale": 1.0},
        {"command_interface": "effort", "p_gain": 600.0, "d_gain": 30.0},
        {"command_interface": "velocity", "p_gain": 20.0, "sample_ahead": False, "ahead": 5.0},
    ],
    ids=str,
)
def test_it_drives_every_interface_with_a_message_in_each_cycle(settings):
    rig = OutputRig(controller_rate=250, **settings)
    rig.run(0.6, rig.jog(joint1=0.2))
    assert rig.arm.velocities[0] == pytest.approx(0.2, rel=0.02)


def drift(rig, seconds, command, gain):
    """Run while the controller's clock gains so many seconds in each of ours."""
    for _ in range(round(seconds / rig.period)):
        rig.ahead += gain * rig.period
        rig.run(rig.period, command)


@pytest.mark.parametrize("gain", [5e-4, -5e-4])
def test_a_long_motion_keeps_in_step_with_a_clock_that_drifts(gain):
    """In 40 s it drifts by more than the buffer."""
    rig = OutputRig(ahead=5.0, rate=50, controller_rate=100, jitter=0.004)
    for rate in (0.2, -0.2) * 5:
        drift(rig, 4.0, rig.jog(joint1=rate), gain)
    now, commands = rig.sent[-1]
    end = commands[""].stamp + commands[""].steps[-1].time
    assert end - (now + rig.ahead) == pytest.approx(rig.output.latency, abs=0.003)
    assert rig.hardest_acceleration() < 1.05
    assert not rig.output.clock_warning


@pytest.mark.parametrize(("ahead", "gain", "words"), [(5.0, 0.3, "ahead of"), (-600.0, -0.3, "behind")])
def test_a_clock_at_another_pace_is_named_and_the_arm_arrives_all_the_same(ahead, gain, words):
    """As a simulator's is, where `use_sim_time` was forgotten."""
    rig = OutputRig(ahead=ahead)
    drift(rig, 0.5, rig.jog(joint1=0.3), gain)
    assert f"s {words} ours, and does not keep pace" in rig.output.explain(Report(Status.OK)).message
    assert rig.arm.positions[0] == pytest.approx(rig.servo.position[0], abs=0.01)
    drift(rig, 0.3, None, gain)
    np.testing.assert_allclose(rig.arm.positions, rig.servo.position, atol=1e-12)


def test_a_backlog_of_old_joint_states_is_not_taken_for_another_clock():
    rig = OutputRig()
    for _ in range(10):
        rig.output.clock.observe(rig.now - 3.0, rig.now)
    assert not rig.output.clock_warning


@pytest.mark.parametrize("jump", [-2.0, -0.1, 0.05, 2.0])
def test_after_the_clock_is_set_the_stamps_follow_it(jump):
    rig = OutputRig()
    rig.run(0.1, SIDEWAYS)
    for cycle in (1, 2):
        now = rig.now + jump + cycle * rig.period
        step = rig.servo.step(rig.servo.position, SIDEWAYS, rig.period)
        trajectory = rig.output.follow(step, None, now, rig.period)[""]
    assert trajectory.stamp + trajectory.steps[-1].time - now == pytest.approx(0.02)
    assert trajectory.stamp + trajectory.steps[0].time < now


def test_at_a_high_rate_steps_of_one_acceleration_share_their_points():
    rig = OutputRig(rate=1000)
    rig.run(0.2, SIDEWAYS)
    assert len(rig.sent[-1][1][""].steps) <= 7


@pytest.mark.parametrize("killed_at", [0.3, 0.66, 0.8, 0.95])
def test_a_killed_servo_leaves_the_arm_at_rest_inside_its_limits(killed_at):
    start = (1.7, -0.6, 1.3, 0.3, 0.8, 0.1)
    rig = OutputRig(start=start, controller_rate=250)
    rig.run(killed_at, rig.jog(joint1=2.0, joint6=-4.0))
    assert rig.arm.velocities.any()
    rest, seconds = rig.output.abandon()
    rig.wait(seconds + 2 * rig.cycle)
    np.testing.assert_allclose(rig.path[-2:], [rest, rest], atol=1e-12)
    assert np.array(rig.path)[:, 0].max() <= rig.servo.limits.upper[0] + 1e-9
    assert rig.hardest_acceleration() < 1.01


@pytest.mark.parametrize("gap", [0.012, 0.008, 0.006, 0.004, 0.001])
def test_a_killed_servo_leaves_the_tool_outside_the_workcell(gap):
    arm = OutputRig().group
    floor = arm.pose(OutputRig().arm.positions)[2, 3] - 0.04
    rig = OutputRig(workcell=Workcell([Plane("table", (0, 0, floor), (0, 0, 1))]), controller_rate=250)
    while arm.pose(rig.servo.position)[2, 3] > floor + gap:
        rig.run(rig.period, TwistCommand(linear=(0, 0, -0.25)))
    rig.wait(0.5)
    assert arm.pose(rig.path)[:, 2, 3].min() > floor - 1e-5
