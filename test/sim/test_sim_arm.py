"""The simulated arm, against closed forms and SciPy's splines."""

import math

import numpy as np
import pytest
from scipy.interpolate import BPoly
from servo_rig import START, arm6r

from velocity_kinematics import InputError
from velocity_kinematics.model.se3 import make_pose
from velocity_kinematics.servo.tail import Waypoint
from velocity_kinematics.sim.arm import SimArm, SimArmSettings
from velocity_kinematics.sim.sensor import SimSensor, SimSensorSettings

JOINTS = ["a", "b"]
END = Waypoint(1.0, [1.0, 2.0], [0.0, 0.0])
AHEAD = 0.001  # s: the controller commands its next cycle's sample.


def make(**settings):
    arm = SimArm(JOINTS, np.zeros(2), SimArmSettings(**settings))
    arm.advance(10.0)
    return arm


def after(arm, seconds):
    arm.advance(10.0 + seconds)
    return arm.positions


def test_a_step_is_delayed_lags_and_droops():
    arm = make(delay=0.008, lag=0.03, droop=[0.0, 0.01])
    arm.command_positions([1.0, 0.0], 10.0)
    assert after(arm, 0.007) == pytest.approx([0, 0])
    share = 1 - math.exp(-1)
    assert after(arm, 0.038) == pytest.approx([share, -0.01 * share])
    assert after(arm, 1e6) == pytest.approx([1.0, -0.01], abs=1e-6)


def test_a_velocity_stays_in_force_and_trails_by_the_lag():
    arm = make(lag=0.03, output_joints=["b", "a"])
    arm.command_velocities([0.5, 0.0], 10.0)
    assert after(arm, 2.0) == pytest.approx([0.0, 0.5 * 1.97])
    assert arm.velocities == pytest.approx([0.0, 0.5])


def test_noise_is_in_the_report_and_not_in_the_arm():
    arm = make(noise=1e-3)
    assert np.std([arm.measure() for _ in range(2000)]) == pytest.approx(1e-3, rel=0.05)
    assert not arm.positions.any()


def test_the_arm_stands_when_the_clock_jumps_back():
    arm = make()
    arm.command_velocities([1.0, 0.0], 10.0)
    after(arm, 0.5)
    after(arm, -5.0)
    assert after(arm, -4.0) == pytest.approx([0.5, 0.0])


@pytest.mark.parametrize("given", [1, 2, 3], ids=["linear", "cubic", "quintic"])
def test_a_trajectory_is_interpolated_by_what_its_points_give(given):
    states = np.random.default_rng(given).uniform(-1, 1, (3, 3, 2))
    states[0], states[2, 1] = 0.0, 0.0
    times = [0.0, 0.4, 1.0]
    arm = make()
    points = [Waypoint(times[at], *states[at, :given, ::-1].tolist()) for at in (1, 2)]
    arm.command_trajectory(["b", "a"], points, 0.0, 10.0)
    expected = BPoly.from_derivatives(times, states[:, :given])
    for time in (0.1, 0.3, 0.5, 0.9):
        assert after(arm, time) == pytest.approx(expected(time + AHEAD))
        assert arm.velocities == pytest.approx(expected(time + AHEAD, 1))
    assert after(arm, 2.0) == pytest.approx(states[2, 0])


@pytest.mark.parametrize(("desired", "start"), [(False, -0.1), (True, 0.0)])
def test_a_trajectory_starts_from_the_measured_state_unless_told_otherwise(desired, start):
    arm = make(droop=0.1, interpolate_from_desired_state=desired)
    arm.command_trajectory(JOINTS, [END._replace(time=1000.0)], 0.0, 10.0)
    assert after(arm, 0.001) == pytest.approx([start, start], abs=1e-6)


def test_a_stamp_says_when_the_trajectory_s_time_starts():
    arm = make()
    arm.command_trajectory(JOINTS, [Waypoint(1.0, [2.0, 0.0])], 11.0, 10.0)
    assert after(arm, 1.0)[0] == pytest.approx(1.0 + AHEAD)


@pytest.mark.parametrize(
    ("names", "points", "stamp", "cause"),
    [
        (["a"], [Waypoint(1.0, [1.0])], 0.0, "its joints are a, not a, b"),
        (["a", "c"], [END], 0.0, "its joints are a, c"),
        (JOINTS, [], 0.0, "no points"),
        (JOINTS, [END, END], 0.0, "do not increase"),
        (JOINTS, [END._replace(positions=[1.0])], 0.0, "one value for each"),
        (JOINTS, [END._replace(velocities=[0.0])], 0.0, "one value for each"),
        (JOINTS, [END._replace(accelerations=[0.0])], 0.0, "one value for each"),
        (JOINTS, [END._replace(effort=[0.0, 0.0])], 0.0, "efforts"),
        (JOINTS, [END._replace(velocities=[0.0, 1e-6])], 0.0, "not zero"),
        (JOINTS, [END], 8.9, "in the past"),
        (JOINTS, [END._replace(positions=[1.0, math.nan])], 0.0, "NaN"),
    ],
)
def test_it_rejects_what_the_trajectory_controller_rejects(names, points, stamp, cause):
    arm = make()
    with pytest.raises(InputError, match=cause):
        arm.command_trajectory(names, points, stamp, 10.0)
    assert not after(arm, 2.0).any()


@pytest.mark.parametrize("values", [[1.0], [1.0, math.inf]])
@pytest.mark.parametrize("command", [SimArm.command_positions, SimArm.command_velocities])
def test_it_rejects_a_bad_array(command, values):
    with pytest.raises(InputError, match="the array must"):
        command(make(), values, 10.0)


def test_bad_settings_are_named():
    with pytest.raises(InputError, match="initial_positions must have 2 values"):
        SimArm(JOINTS, np.zeros(3), SimArmSettings())
    with pytest.raises(InputError, match="droop must be one number"):
        make(droop=[0.1])


@pytest.mark.parametrize(("depth", "force"), [(0.0005, 5.0), (-0.001, 0.0)])
def test_the_sensor_reads_the_surface_s_push_on_the_tool(depth, force):
    chain = arm6r().with_tool(make_pose(np.eye(3), (0.1, 0, 0.2)))
    flange, tool = arm6r().pose(START), chain.pose(START)
    settings = SimSensorSettings(surface_stiffness=1e4, surface_point=tool[:3, 3] + (0.3, 0, depth))
    moment, felt = SimSensor(chain, settings).read(np.array(START)).reshape(2, 3)
    assert flange[:3, :3] @ felt == pytest.approx([0, 0, force], abs=1e-9)
    assert moment == pytest.approx(np.cross((0.1, 0, 0.2), felt))
