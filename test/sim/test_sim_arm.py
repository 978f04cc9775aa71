"""The simulated arm, against closed forms and SciPy's splines."""

import math

import numpy as np
import pytest
from scipy.interpolate import BPoly
from servo_rig import START, arm6r

from velocity_kinematics import Chain, InputError, Tree, bundled_urdf
from velocity_kinematics.control.tail import Waypoint
from velocity_kinematics.model.se3 import make_pose
from velocity_kinematics.runtime.outputs.settings import Controller
from velocity_kinematics.sim.arm import SimArm
from velocity_kinematics.sim.sensor import SimSensor, SimSensorSettings
from velocity_kinematics.sim.settings import SimArmSettings
from velocity_kinematics.sim.start import start_posture

JOINTS = ["a", "b"]
END = Waypoint(1.0, [1.0, 2.0], [0.0, 0.0])
CYCLE = 0.001  # s: a message that is sent at one cycle is taken in the next.
# A turntable without limits, and on it a level boom of 1 m that is hinged about y.
TWO_JOINTS = Chain.from_urdf(
    """<robot name="r"><link name="base"/><link name="table"/><link name="boom"/><link name="tool0"/>
    <joint name="a" type="continuous"><parent link="base"/><child link="table"/><axis xyz="0 0 1"/></joint>
    <joint name="b" type="revolute"><parent link="table"/><child link="boom"/><axis xyz="0 1 0"/>
      <limit lower="-3" upper="3" velocity="1" effort="1"/></joint>
    <joint name="end" type="fixed"><parent link="boom"/><child link="tool0"/><origin xyz="1 0 0"/></joint>
    </robot>"""
)


def make(**settings):
    arm = SimArm(TWO_JOINTS, np.zeros(2), SimArmSettings(**settings))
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
    assert after(arm, 0.038 + CYCLE) == pytest.approx([share, -0.01 * share], rel=0.01)
    assert after(arm, 1e6) == pytest.approx([1.0, -0.01], abs=1e-6)


def test_a_velocity_stays_in_force_and_trails_by_the_lag():
    arm = make(lag=0.03, output_joints=["b", "a"])
    arm.command_velocities([0.5, 0.0], 10.0)
    assert after(arm, 2.0) == pytest.approx([0.0, 0.5 * (1.97 - CYCLE)])
    after(arm, 2.1)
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
    assert after(arm, -4.0) == pytest.approx([0.5 - CYCLE, 0.0])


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
        assert after(arm, time + CYCLE) == pytest.approx(expected(time))
        assert arm.setpoint().velocity == pytest.approx(expected(time + CYCLE, 1))
    assert after(arm, 2.0) == pytest.approx(states[2, 0])


@pytest.mark.parametrize(("desired", "start"), [(False, -0.1), (True, 0.0)])
def test_a_trajectory_starts_from_the_measured_state_unless_told_otherwise(desired, start):
    arm = make(droop=0.1, interpolate_from_desired_state=desired)
    arm.command_trajectory(JOINTS, [END._replace(time=1000.0)], 0.0, 10.0)
    assert after(arm, 2 * CYCLE) == pytest.approx([start, start], abs=1e-6)


def test_a_stamp_says_when_the_trajectory_s_time_starts():
    arm = make()
    arm.command_trajectory(JOINTS, [Waypoint(1.0, [2.0, 0.0])], 11.0, 10.0)
    assert after(arm, 1.0)[0] == pytest.approx(1.0, abs=CYCLE)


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


def restart_in_each_cycle(arm, points, seconds):
    """Send one trajectory again and again, each time without a stamp."""
    for cycle in range(round(seconds / CYCLE)):
        arm.command_trajectory(JOINTS, points, 0.0, 10.0 + cycle * CYCLE)
        after(arm, (cycle + 1) * CYCLE)
    return arm.positions


@pytest.mark.parametrize(
    "settings",
    [{"command_interface": "velocity"}, {"command_interface": "effort"}, {"sample_ahead": False}],
    ids=["velocity", "effort", "humble"],
)
def test_a_stream_whose_first_point_always_lies_ahead_does_not_move_it(settings):
    assert not restart_in_each_cycle(make(**settings), [END._replace(time=1e-4)], 0.05).any()
    assert restart_in_each_cycle(make(**settings), [END._replace(time=0.0)], 0.05).all()


def test_the_velocity_interface_closes_the_gap_at_its_gain():
    arm = make(command_interface="velocity", p_gain=[5.0, 10.0])
    arm.command_trajectory(JOINTS, [END._replace(time=0.0)], 0.0, 10.0)
    assert after(arm, 0.2) == pytest.approx([1 - math.exp(-1), 2 * (1 - math.exp(-2))], rel=0.01)


def test_the_effort_interface_is_a_damped_spring():
    arm = make(command_interface="effort", p_gain=200.0, d_gain=40.0, inertia=2.0)  # Critical, at 10 rad/s.
    arm.command_trajectory(JOINTS, [END._replace(time=0.0)], 0.0, 10.0)
    assert after(arm, 0.2)[0] == pytest.approx(1 - 3 * math.exp(-2), rel=0.01)


def test_speed_scaling_slows_a_trajectory_s_time():
    arm = make(speed_scaling=0.25)
    arm.command_trajectory(JOINTS, [Waypoint(1.0, [1.0, 0.0])], 0.0, 10.0)
    assert after(arm, 1.0)[0] == pytest.approx(0.25, abs=2 * CYCLE)


def test_jitter_delays_each_message_by_up_to_its_value():
    arm, cycles = make(jitter=0.004), set()
    for trial in range(1, 60):
        after(arm, trial * 0.01)
        arm.command_positions([0.0, trial], 10.0 + trial * 0.01)
        cycles.add(next(n for n in range(9) if after(arm, trial * 0.01 + n * CYCLE)[1] == trial))
    assert cycles == {2, 3, 4, 5}  # The last of them is the one in which the drive gets there.


@pytest.mark.parametrize("angle", [0.0, 1.0, -math.pi / 2])
def test_sag_follows_the_lever_of_the_weight(angle):
    arm = make(sag=0.01)
    arm.command_positions([0.0, angle], 10.0)
    for step in range(1, 5):
        position = after(arm, 0.01 * step)
    assert position == pytest.approx([0.0, angle + 0.01 * math.cos(position[1])], abs=1e-6)


@pytest.mark.parametrize(("wrap", "reported"), [("none", -4.0), ("signed", 2.283), ("positive", 2.283)])
def test_only_a_continuous_joint_is_reported_wrapped(wrap, reported):
    arm = make(wrap=wrap)
    arm.command_velocities([-2.0, -1.0], 10.0)
    after(arm, 2.0 + CYCLE)
    assert arm.measure() == pytest.approx([reported, -2.0], abs=1e-3)


def test_each_named_controller_has_its_own_joints():
    controllers = [Controller("table", "", ("a",)), Controller("boom", "", ("b",))]
    arm = SimArm(TWO_JOINTS, np.zeros(2), SimArmSettings(), controllers)
    arm.advance(10.0)
    arm.command_velocities([1.0], 10.0, "table")
    arm.command_trajectory(["b"], [Waypoint(0.1, [0.3], [0.0])], 0.0, 10.0, "boom")
    with pytest.raises(InputError, match="its joints are a, b, not b"):
        arm.command_trajectory(JOINTS, [END], 0.0, 10.0, "boom")
    assert after(arm, 1.0 + CYCLE) == pytest.approx([1.0, 0.3])


def test_a_tree_starts_with_its_waist_straight_and_each_arm_far_from_singular():
    tree = Tree.from_urdf_file(bundled_urdf("two_arms"), tips=["left_hand", "right_hand"])
    start = start_posture(tree)
    assert start[0] == 0.0
    assert min(np.linalg.svd(tree.hybrid_jacobian(start, tip))[1][-1] for tip in tree.tips) > 0.05


def test_bad_settings_are_named():
    with pytest.raises(InputError, match="initial_positions must have 2 values"):
        SimArm(TWO_JOINTS, np.zeros(3), SimArmSettings())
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
