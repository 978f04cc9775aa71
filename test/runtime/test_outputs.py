"""The three outputs, each on the simulated controller that it is meant for."""

import numpy as np
import pytest
from scipy.interpolate import CubicHermiteSpline
from servo_rig import REAL_ARM, Rig, twist

from velocity_kinematics.control.bounds import Bounds
from velocity_kinematics.control.tail import braking_tail
from velocity_kinematics.runtime.cycle_clock import CycleClock
from velocity_kinematics.runtime.outputs.settings import OUTPUTS
from velocity_kinematics.sim.controllers import check_trajectory

each_output = pytest.mark.parametrize("output", OUTPUTS)


def bounds(room, acceleration):
    return Bounds(-room, room, np.inf, acceleration, np.inf)


@pytest.mark.parametrize("seed", range(40))
def test_a_tail_ends_at_rest_and_its_spline_passes_no_limit(seed):
    random = np.random.default_rng(seed)
    acceleration = random.uniform(1, 20, 5)
    velocity = random.uniform(-2, 2, 5) * (random.random(5) < 0.8) * 10.0 ** -random.integers(0, 3)
    velocity[0] = velocity[0] or 0.1
    # The servo leaves at least the braking distance.
    room = velocity**2 / (2 * acceleration) * random.choice([1.0, 1.3, 10.0, 1e6], 5)
    points = braking_tail(np.zeros(5), velocity, bounds(room, acceleration), coast=0.02)

    check_trajectory(
        "abcde", "abcde", [each._replace(time=round(1e-4 + each.time, 9)) for each in points], 0.0, 0.0
    )
    assert not any(points[-1].velocities)
    times, positions, velocities = zip(*(point[:3] for point in points), strict=True)
    spline = CubicHermiteSpline(times, positions, velocities)
    samples = np.linspace(times[0], times[-1], 500)
    assert (np.abs(spline(samples)) <= room + 1e-12).all()
    assert (np.abs(spline(samples, 1)) <= np.abs(velocity) + 1e-9).all()
    rounding = 2e-6 * acceleration / np.maximum(np.abs(velocity), 1e-9)  # Stops are whole microseconds.
    assert (np.abs(spline(samples, 2)) <= acceleration * (1 + rounding)).all()


def test_a_tail_with_room_stays_on_its_line_in_joint_space():
    points = braking_tail(
        np.array([0.0, 1.0]), np.array([1.0, -0.5]), bounds(np.full(2, 9.0), np.full(2, 5.0)), coast=0.02
    )
    assert [point.time for point in points] == pytest.approx([0.0, 0.02, 0.22], abs=2e-6)
    assert points[-1].positions == pytest.approx([0.12, 0.94], abs=1e-6)


@pytest.mark.parametrize(
    "settings",
    [{"output": output} for output in OUTPUTS]
    + [{"trajectory_lead": 0.012, "interpolate_from_desired_state": True}],
    ids=[*OUTPUTS, "blended"],
)
def test_on_an_imperfect_arm_the_speed_is_right_and_nothing_creeps(settings):
    rig = Rig(**settings, **REAL_ARM)
    rig.run(0.4, twist((0, 0.1, 0)))
    before = rig.tool[:3, 3]
    rig.run(1.0, twist((0, 0.1, 0)))
    np.testing.assert_allclose(rig.tool[:3, 3] - before, (0, 0.1, 0), atol=1e-3)
    rig.run(0.8, twist())
    settled = rig.tool[:3, 3]
    rig.forget()
    rig.run(2.0, twist())
    assert np.linalg.norm(rig.tool[:3, 3] - settled) < 1e-6
    assert not rig.sent


@each_output
def test_starting_and_stopping_does_not_add_up_the_droop(output):
    rig = Rig(output=output, **REAL_ARM)
    heights = []
    for direction in (1, -1, 1, -1):
        rig.run(0.1, twist((0, 0.05 * direction, 0)))
        rig.run(0.7, twist())
        heights.append(rig.tool[2, 3])
    assert np.ptp(heights) < 1e-4


def test_the_velocity_output_closes_its_position_loop():
    errors = []
    for gain in (0.0, 10.0):
        rig = Rig(output="velocity", velocity_gain=gain, pose_tolerance=(0.1, 1.0), **REAL_ARM)  # No trim.
        obey = rig.arm.command_velocities
        rig.arm.command_velocities = lambda values, *more, obey=obey: obey(0.96 * values, *more)  # Too slow.
        target = rig.pose((0, 0.1, 0))
        rig.submit(target)
        rig.run(1.6)
        errors.append(np.linalg.norm(rig.tool[:3, 3] - target.pose[:3, 3]))
        assert rig.is_silent_and_still()
    assert errors[0] > 3e-3
    assert errors[1] < 1e-4


def test_a_twist_on_the_velocity_output_does_not_take_back_the_trim_of_the_goal_before_it():
    rig = Rig(output="velocity", lag=0.02)
    obey = rig.arm.command_velocities
    rig.arm.command_velocities = lambda values, *more: obey(0.85 * values, *more)
    rig.submit(rig.pose((0.1, 0.1, -0.1)))
    rig.run(2.5)
    start = rig.tool[:3, 3]
    rig.run(1.0, twist((0, -0.05, 0)))
    rig.run(0.7)
    assert (rig.tool[:3, 3] - start)[[0, 2]] == pytest.approx(0.0, abs=5e-4)


def test_the_velocity_output_does_not_carry_a_lagging_arm_past_a_limit():
    rig = Rig(output="velocity", max_linear_speed=5.0, max_angular_speed=10.0, **REAL_ARM)
    rig.run(2.0, rig.jog(joint5=3.0))
    assert np.array(rig.path)[:, 4].max() == pytest.approx(rig.servo.limits.upper[4], abs=1e-3)
    assert rig.hardest_acceleration() <= 1 + 1e-6


@each_output
def test_commands_are_in_the_controller_s_order(output):
    order = ["joint3", "joint1", "joint6", "joint2", "joint5", "joint4"]
    rig = Rig(output=output, output_joints=order)
    rig.run(0.2, rig.jog(joint1=0.2))
    np.testing.assert_allclose(rig.sent_velocities()[-2], (0, 0.2, 0, 0, 0, 0), atol=1e-9)
    np.testing.assert_allclose(rig.arm.velocities, (0.2, 0, 0, 0, 0, 0), atol=1e-6)


def test_a_timer_s_jitter_stays_out_of_the_steps():
    clock, late = CycleClock(0.004, False), np.random.default_rng(0).uniform(0, 0.002, 1000)
    times = 0.004 * np.arange(1000) + late
    assert {clock.advance(1.8e9 + time, time, 0.05)[:3] for time in times} == {(1, 0.004, None)}


@pytest.mark.parametrize(
    ("period", "gap", "steps"), [(0.001, 0.003, 1), (0.001, 0.008, 2), (0.004, 0.012, 3), (0.004, 0.04, 4)]
)
def test_a_late_cycle_catches_up_in_few_steps(period, gap, steps):
    clock = CycleClock(period, False)
    clock.advance(0.0, 0.0, 0.05)
    assert clock.advance(gap, gap, 0.05)[:2] == (steps, pytest.approx(gap / steps))


def test_the_steps_add_up_to_the_time_on_a_coarse_clock():
    clock = CycleClock(0.004, True)
    times = np.repeat(np.arange(101) * 0.01, 3)
    ticks = [clock.advance(time, time, 0.05) for time in times]
    assert sum(tick.steps * tick.dt for tick in ticks) == pytest.approx(1.0, abs=0.0081)
