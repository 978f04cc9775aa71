"""Pressing and wiping, on an arm with 8 ms of delay, 30 ms of lag, and 0.1 N of noise in its sensor."""

import numpy as np
import pytest
from arm_zoo import load
from job_rig import TILTED, JobRig
from servo_rig import twist

from velocity_kinematics import InputError, Plane, Status, Workcell, good_posture
from velocity_kinematics.model.se3 import make_pose

GAP = 3e-4  # m: long enough to reach the approach speed.


def rig_over(stiffness=1e4, chain="arm6r", rate=125.0, gap=GAP, normal=(0, 0, 1), **settings):
    surface = {"surface_stiffness": stiffness, "surface_gap": gap, "surface_normal": normal}
    return JobRig(chain, surface | {"wrench_rate": rate}, **{"droop": 0.0} | settings)


PRESSES = [
    ("arm6r", 5e3, 125, "trajectory"),
    ("arm6r", 10e3, 1000, "position"),
    ("arm6r", 20e3, 125, "velocity"),
    ("arm6r", 50e3, 250, "trajectory"),
    ("arm6r", 100e3, 125, "trajectory"),
    ("arm6r", 100e3, 500, "position"),
    ("arm7r", 5e3, 500, "position"),
    ("arm7r", 100e3, 125, "trajectory"),
    ("ur5e", 100e3, 125, "position"),
    ("franka_panda", 30e3, 1000, "trajectory"),
    ("kuka_kr16_2", 70e3, 125, "trajectory"),
    ("scara", 100e3, 250, "position"),
]


@pytest.mark.parametrize(("seed", "case"), list(enumerate(PRESSES)), ids=str)
def test_a_press_settles_in_place_without_bouncing(seed, case):
    chain, stiffness, rate, output = case
    rig = rig_over(stiffness, chain, rate, GAP + 7e-6 * seed, seed=seed, output=output)
    start = rig.point
    rig.run(2.2, rig.press())
    settling, peak, lowest = rig.press_figures()
    print(f"{case}: settled in {settling:.2f} s, peak {peak:.1f} N, lowest {lowest:.1f} N")
    assert (settling < 1.0, peak < 11.0, lowest > 2.5) == (True, True, True), (settling, peak, lowest)
    assert np.abs(rig.chain.pose(rig.path)[:, :2, 3] - start[:2]).max() < 2e-4
    assert rig.statuses == {Status.APPROACHING, Status.PRESSING}


def test_it_approaches_at_three_millimetres_a_second():
    rig = rig_over(gap=0.05)
    rig.run(0.3, rig.press())
    before = rig.point
    rig.run(0.5, rig.press())
    assert (rig.point - before) / 0.5 == pytest.approx([0, 0, -0.003], abs=3e-5)
    assert rig.report.status is Status.APPROACHING


def test_pressing_down_the_sensor_reads_plus_five_in_z():
    rig = rig_over()
    rig.settle()
    assert rig.tool[:3, :3] @ rig.sensor.read(rig.arm.positions)[3:] == pytest.approx([0, 0, 5], abs=0.5)


@pytest.mark.parametrize(("chain", "way"), [("arm6r", 1), ("arm7r", -1), ("ur5e", 1)])
def test_the_force_holds_while_a_wipe_starts_turns_round_and_stops(chain, way):
    rig = rig_over(chain=chain, normal=TILTED)
    rig.settle(seconds=1.0)
    for speed, most in ((0.05 * way, 1.0), (-0.05 * way, 0.4), (0.0, 0.4)):
        start = rig.point
        rig.forget()
        rig.run(0.8, rig.press(), twist((0, speed, 0.02)))  # The press takes z from the twist.
        assert np.abs(np.subtract(rig.forces, 5.0)).max() < most
        assert (rig.point - start)[1] == pytest.approx(0.8 * speed, abs=0.008)


@pytest.mark.parametrize(("stiffness", "speed"), [(5e3, -0.05), (1e5, 0.05)])
def test_it_lands_while_it_wipes(stiffness, speed):
    rig = rig_over(stiffness, normal=TILTED)
    rig.run(2.0, rig.press(), twist((0, speed, 0)))
    settling, _, lowest = rig.press_figures()
    assert (settling < 1.5, lowest > 2.5) == (True, True)


def test_a_twist_that_is_too_fast_does_not_weaken_the_press():
    rig = rig_over(normal=TILTED, max_linear_speed=0.05)
    rig.settle(seconds=1.0)
    rig.run(0.6, rig.press(), twist((0, 1.0, 0)))
    assert np.abs(np.subtract(rig.forces, 5.0)).max() < 1.0
    assert (rig.report.status, rig.report.scale) == (Status.SPEED_LIMIT, pytest.approx(0.05, rel=0.02))


def test_a_press_in_the_tool_s_frame_meets_a_wall_through_a_tool_offset():
    chain = load("arm6r").with_tool(make_pose(np.eye(3), (0.02, 0, 0.1)))
    normal = -chain.pose(good_posture(chain))[:3, 0]
    rig = rig_over(chain=chain, normal=normal)
    rig.run(1.5, rig.press((8, 0, 0), "tool0"))
    assert rig.force == pytest.approx(8.0, abs=0.25)


@pytest.mark.parametrize("wanted", [5.0, 20.0])
def test_a_surface_that_turns_twenty_times_stiffer_is_learned_anew(wanted):
    rig = rig_over(5e3)
    rig.run(2.2, rig.press((0, 0, -wanted)))
    rig.replace_sensor(surface_stiffness=1e5, surface_point=rig.point + np.array([0, 0, wanted / 1e5]))
    rig.forget()
    rig.run(2.0, rig.press((0, 0, -wanted)))
    assert rig.press_figures(wanted)[0] < 1.5


def test_after_a_step_down_it_approaches_and_settles_again():
    rig = rig_over()
    rig.settle()
    rig.replace_sensor(surface_stiffness=1e5, surface_gap=0.001)
    rig.run(1.5, rig.press())
    assert Status.APPROACHING in rig.statuses
    assert (rig.press_figures()[1] < 11.0, rig.force) == (True, pytest.approx(5.0, abs=0.25))


def test_when_the_stream_stops_in_contact_the_arm_holds_and_can_go_on():
    rig = rig_over()
    rig.settle()
    rig.run(0.5)
    assert rig.report.message == "the commands have stopped: wrench_cmds"
    assert rig.is_silent_and_still()
    rig.run(0.5, rig.press())
    assert np.abs(np.subtract(rig.forces, 5.0)).max() < 0.25
    assert rig.report.status is Status.PRESSING


def test_a_zero_force_ends_the_press_without_a_fault():
    rig = rig_over(gap=0.05)
    rig.run(0.2, rig.press())
    rig.run(0.4, rig.press((0, 0, 0)))
    assert rig.report.status is Status.IDLE
    assert rig.is_silent_and_still(rig.press((0, 0, 0)))


def test_a_pause_ends_a_press_until_its_next_message():
    rig = rig_over(gap=0.05, command_timeout=5.0)
    rig.run(0.2, rig.press())
    rig.supervisor.pause(True)
    rig.run(0.3, rig.press())
    assert rig.is_silent_and_still(rig.press())
    rig.supervisor.pause(False)
    assert rig.is_silent_and_still()


def test_nothing_winds_up_while_a_wall_holds_the_press_short_of_its_force():
    floor = load("arm6r").pose(good_posture(load("arm6r")))[:3, 3] - (0, 0, GAP + 4e-4)
    rig = rig_over(workcell=Workcell([Plane("floor", floor, (0, 0, 1))]))
    rig.run(2.5, rig.press())
    assert (rig.report.message, 1.0 < rig.force < 4.0) == ("braking for the workcell: floor", True)
    rig.forget()
    rig.run(0.2, rig.press((0, 0, -1)))
    assert rig.force < 1.3


@pytest.mark.parametrize(
    ("sensor", "settings", "reason"),
    [
        ({}, {"approach_distance": 0.002}, "5 N not found within approach_distance"),
        ({"surface_stiffness": 1e4, "surface_gap": GAP}, {"invert_wrench": True}, "check its sign"),
    ],
)
def test_a_press_that_cannot_find_its_force_is_given_up_until_its_stream_ends(sensor, settings, reason):
    rig = JobRig(sensor=sensor, droop=0.0, **settings)
    rig.run(2.2, rig.press())
    assert (rig.report.status, reason in rig.report.message) == (Status.PRESS_FAILED, True)
    assert rig.is_silent_and_still(rig.press())
    assert rig.force < 8.0
    rig.run(0.4, twist((0, 0, 0.01)))
    assert not rig.is_silent_and_still(rig.press())


def test_a_sensor_that_may_be_all_bias_is_refused_until_it_is_tared():
    rig = JobRig(sensor={"surface_stiffness": 1e4, "surface_gap": GAP, "force_bias": (3, -4, 12)}, droop=0.0)
    assert rig.is_silent_and_still(rig.press())
    assert rig.report.status is Status.NOT_TARED
    rig.run(0.2)
    assert rig.tare()[1] == pytest.approx([3, -4, 12], abs=0.1)
    rig.settle()


def test_without_a_sensor_nothing_presses():
    rig = JobRig()
    assert rig.is_silent_and_still(rig.press(), twist((0, 0.05, 0)))
    assert rig.report.message == "no fresh reading of the force sensor: none has arrived"


def test_a_press_at_the_force_limit_is_refused():
    with pytest.raises(InputError, match="not below max_force, 50 N"):
        rig_over().press((0, 30, 40))()


def test_a_pose_is_refused_during_a_press_and_not_kept_for_later():
    rig = rig_over(gap=0.05)
    rig.submit(rig.pose((0, 0.05, 0)))
    start = rig.point
    rig.run(0.2, rig.press())
    assert rig.report.status is Status.INVALID_COMMAND
    rig.run(0.5)
    assert rig.point[1] == pytest.approx(start[1], abs=2e-4)
