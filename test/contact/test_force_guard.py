"""The force sensor: its frames, its tare, the tool's weight, and the guard that stops the arm."""

from dataclasses import replace

import numpy as np
import pytest
from job_rig import JobRig
from servo_rig import twist

from velocity_kinematics import InputError, Status, exp_twist, transform_wrench

SURFACE = {"surface_stiffness": 1e4, "surface_gap": 3e-4}
DOWN, UP, ASIDE = twist((0, 0, -0.01)), twist((0, 0, 0.01)), twist((0, 0.01, 0))
TOOL = {"tool_mass": 1.5, "tool_centre_of_mass": (0.02, -0.01, 0.08)}


def bumped(sign=1.0):
    rig = JobRig(sensor=SURFACE, max_force=20.0, droop=0.0)
    rig.feel = lambda wrench, time: rig.jobs.sensor.take(sign * wrench, "tool0", time)
    rig.run(0.8, DOWN)
    assert (rig.report.status, 20.0 < max(rig.forces) < 26.0) == (Status.FORCE_LIMIT, True)
    return rig


def overloaded(sign=1.0):
    """The surface has come up against the resting tool."""
    rig = JobRig(sensor=SURFACE, max_force=20.0, droop=0.0)
    rig.feel = lambda wrench, time: rig.jobs.sensor.take(sign * wrench, "tool0", time)
    rig.replace_sensor(surface_stiffness=1e4, surface_point=rig.point + np.array([0, 0, 0.0023]))
    rig.run(0.02)
    return rig


@pytest.mark.parametrize("sign", [1.0, -1.0])
def test_after_a_bump_the_arm_backs_off_and_refuses_to_go_on_until_the_user_lets_go(sign):
    rig = bumped(sign)
    rig.run(0.3, DOWN)
    assert (rig.force < 16.0, rig.report.status) == (True, Status.FORCE_LIMIT)
    assert rig.is_silent_and_still(DOWN)
    rig.run(0.2)
    assert not rig.is_silent_and_still(DOWN)


def test_a_slow_push_on_steel_is_a_bump_too():
    rig = JobRig(sensor={"surface_stiffness": 2e5, "surface_gap": 1e-5}, droop=0.0, noise=0.0)
    rig.run(1.1)
    rig.run(0.7, twist((0, 0, -0.003)))
    assert (rig.report.status, rig.force < 40.0) == (Status.FORCE_LIMIT, True)


def test_a_wrong_sign_does_not_let_an_overloaded_arm_push_on():
    rig = overloaded(sign=-1.0)
    rig.run(1.5, DOWN)
    assert (max(rig.forces) < 35.0, rig.force < 26.0) == (True, True)


def test_a_retreat_that_does_not_help_soon_ends():
    rig = JobRig(sensor={})
    rig.run(0.5, twist((0, 0.1, 0)))
    rig.run(0.1)
    push, start = rig.push((60, 0, 0)), rig.point
    rig.run(0.8, push)
    assert (rig.is_silent_and_still(push), np.linalg.norm(rig.point - start) < 0.01) == (True, True)


def test_a_pause_ends_the_retreat():
    rig = JobRig(sensor={})
    rig.run(0.3, twist((0, 0.05, 0)))
    rig.run(0.1, push := rig.push((0, -60, 0)))
    rig.supervisor.pause(True)
    rig.run(0.5, push)
    rig.supervisor.pause(False)
    assert rig.is_silent_and_still(push)


def test_too_much_force_stops_every_command_that_does_not_back_away():
    rig = overloaded()
    for request in (DOWN, ASIDE, rig.pose((0, 0, -0.01)), rig.jog(joint2=0.05), rig.press()):
        assert rig.is_silent_and_still(request)
        assert "max_force is 20" in rig.report.message
    with pytest.raises(InputError, match="too much force"):
        rig.guide()


@pytest.mark.parametrize("way", ["twist", "pose", "jog"])
def test_an_overloaded_arm_is_backed_away(way):
    rig = overloaded()
    rig.run(0.5, {"twist": UP, "pose": rig.pose((0, 0, 0.005)), "jog": rig.jog(joint2=-0.03)}[way])
    assert rig.force == 0.0


def test_a_press_that_met_too_much_force_waits_for_a_new_stream():
    rig = JobRig(sensor=SURFACE, droop=0.0)
    rig.settle()
    rig.replace_sensor(surface_stiffness=1e4, surface_point=rig.point + np.array([0, 0, 0.006]))
    rig.run(0.2, rig.press())
    rig.run(0.8, rig.press(), UP)
    rig.run(1.2, rig.press())
    assert (rig.force, rig.report.status) == (0.0, Status.FORCE_LIMIT)
    assert rig.is_silent_and_still(rig.press())
    rig.run(0.2)
    rig.run(0.1, rig.press())
    assert rig.report.status is Status.APPROACHING


def test_too_much_torque_stops_the_arm_which_can_turn_with_it():
    rig = JobRig(sensor={})
    push = rig.push(moment=(0, 0, 12))
    rig.run(0.02, push)
    assert rig.is_silent_and_still(push, UP)
    assert rig.is_silent_and_still(push, twist(angular=(0, 0, -0.1)))
    assert "12 N·m" in rig.report.message
    assert not rig.is_silent_and_still(push, twist(angular=(0, 0, 0.1)))


def test_a_silent_sensor_stops_a_wipe_and_the_arm_is_backed_away():
    rig = JobRig(sensor=SURFACE, droop=0.0)
    rig.settle()
    rig.sensor_on = False
    rig.run(0.5, rig.press(), ASIDE)
    assert rig.is_silent_and_still(rig.press(), ASIDE)
    assert rig.report.message == "no fresh reading of the force sensor: the sensor is silent"
    rig.run(0.3)
    assert rig.is_silent_and_still(DOWN)
    rig.run(0.7, UP)
    rig.run(0.4)
    assert rig.force == 0.0
    assert not rig.is_silent_and_still(ASIDE)


def test_a_silent_sensor_stops_a_free_motion_until_the_user_has_let_go():
    rig = JobRig(sensor={})
    rig.run(0.2, ASIDE)
    rig.sensor_on = False
    rig.run(0.5, ASIDE)
    assert rig.is_silent_and_still(ASIDE)
    rig.run(0.3)
    assert not rig.is_silent_and_still(ASIDE)


def test_a_press_goes_on_when_the_sensor_is_back():
    rig = JobRig(sensor=SURFACE, droop=0.0)
    rig.settle()
    rig.sensor_on = False
    rig.run(0.3, rig.press())
    rig.sensor_on = True
    rig.run(0.3, rig.press())
    assert (rig.report.status, rig.force) == (Status.PRESSING, pytest.approx(5.0, abs=0.25))


@pytest.mark.parametrize("frame", ["tool0", "camera_optical_frame", "link4", "base_link", "gauge"])
def test_the_sensor_may_report_in_any_frame(frame):
    rig = JobRig(sensor={"force_noise": 0.0}, noise=0.0)
    rig.surroundings.transforms["gauge"] = "tool0", lambda _: exp_twist([0.3, -1, 2, 0.01, 0, -0.04]), 0.0

    def feel(wrench, time):
        frame_T_tip = np.linalg.inv(rig.link(frame)) @ rig.tool
        rig.jobs.sensor.take(transform_wrench(frame_T_tip, wrench), frame, time)

    rig.feel = feel
    rig.run(0.02, rig.push((1, -2, 3), (0.1, 0.2, -0.3)))
    load = rig.jobs.sensor.load
    assert [*load.moment, *load.force] == pytest.approx([0.1, 0.2, -0.3, 1, -2, 3], abs=1e-9)


def test_a_sensor_in_an_unknown_frame_is_named_and_nothing_presses():
    rig = JobRig(sensor={})
    rig.feel = lambda wrench, time: rig.jobs.sensor.take(wrench, "gauge", time)
    rig.run(0.02)
    assert rig.is_silent_and_still(rig.press())
    assert rig.report.message == "unknown frame: 'gauge'"


def test_a_huge_reading_is_just_too_much():
    rig = JobRig()
    rig.run(0.02, lambda: rig.feel(np.full(6, 1e308), rig.now))
    assert rig.report.status is Status.FORCE_LIMIT


def test_the_simulated_tool_weighs_what_it_should():
    rig = JobRig(sensor=TOOL | {"force_noise": 0.0})
    moment, force = rig.sensor.read(rig.arm.positions).reshape(2, 3)
    assert rig.tool[:3, :3] @ force == pytest.approx([0, 0, -1.5 * 9.81])
    assert moment == pytest.approx(np.cross(TOOL["tool_centre_of_mass"], force))


@pytest.mark.parametrize(("settings", "least", "most"), [(TOOL, 0.0, 0.4), ({}, 10.0, 20.0)])
def test_a_tare_holds_in_another_orientation_only_with_the_tool_s_weight(settings, least, most):
    rig = JobRig(sensor=TOOL | {"force_bias": (2, 3, -4)}, **settings)
    rig.run(0.2)
    rig.tare()
    rig.run(1.0, twist(angular=(0.8, -0.4, 0)))
    load = rig.jobs.sensor.load
    assert least <= np.linalg.norm(load.force) < most
    assert 0.03 * least <= np.linalg.norm(load.moment) < 0.1 * most


def test_an_inverted_sensor_presses_once_that_is_set():
    rig = JobRig(sensor=SURFACE | TOOL, droop=0.0, **TOOL)
    rig.feel = lambda wrench, time: rig.jobs.sensor.take(-wrench, "tool0", time)
    rig.jobs.settings = replace(rig.jobs.settings, invert_wrench=True)
    rig.settle()


@pytest.mark.parametrize(
    ("act", "reason"),
    [
        (lambda rig: rig.run(0.1, ASIDE), "while the arm moves"),
        (lambda rig: rig.guide(), "is guided"),
        (lambda rig: rig.run(0.1, rig.push((0, 0, 3))), "has just changed"),
        (lambda rig: (setattr(rig, "sensor_on", False), rig.run(0.2)), "silent"),
    ],
)
def test_a_tare_that_would_be_wrong_is_refused(act, reason):
    rig = JobRig(sensor={})
    act(rig)
    with pytest.raises(InputError, match=reason):
        rig.tare()


def test_a_force_in_an_unknown_frame_sends_the_arm_back_the_way_it_came():
    rig = JobRig(max_force=20.0, droop=0.0)
    rig.replace_sensor(**SURFACE)
    rig.sensor_on, rig.feel = True, lambda wrench, time: rig.jobs.sensor.take(wrench, "ft_sensor", time)
    rig.run(1.0, DOWN)
    assert (rig.report.status, max(rig.forces) < 26.0, rig.force < 16.0) == (Status.FORCE_LIMIT, True, True)
    assert "unknown frame: 'ft_sensor'" in rig.report.message
    rig.run(0.5, UP)
    assert rig.force == 0.0
