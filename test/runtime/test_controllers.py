"""Several controllers, a gripper in the arm's controller, and why a controller does not obey."""

import math

import numpy as np
import pytest
from arm_zoo import HEALTHY

from scenarios.output_rig import WITH_GRIPPER_URDF, OutputRig
from velocity_kinematics import Chain, InputError, Servo, Status
from velocity_kinematics.contact.reports import Report
from velocity_kinematics.runtime.outputs.controller_check import Loaded, refusal
from velocity_kinematics.runtime.outputs.output import Output
from velocity_kinematics.runtime.outputs.settings import OUTPUTS, Controller, OutputSettings

JOINTS = tuple(f"joint{number}" for number in range(1, 7))
WITH_GRIPPER = Chain.from_urdf(WITH_GRIPPER_URDF)
each_output = pytest.mark.parametrize("output", OUTPUTS)


def gripper_rig(**settings):
    return OutputRig(WITH_GRIPPER, (*HEALTHY, 0.3), output_joints=("grip", *JOINTS), **settings)


def split(first="trajectory", second="trajectory"):
    return [Controller("upper", "", JOINTS[2::-1], first), Controller("wrist", "", JOINTS[3:], second)]


@each_output
def test_a_gripper_stays_where_it_is_however_it_sags(output):
    rig = gripper_rig(output=output, droop=[0.0] * 6 + [0.01])
    heights = []
    for direction in (1, -1, 1):
        rig.run(0.05, rig.jog(joint1=0.2 * direction))
        rig.run(0.15)
        heights.append(rig.arm.positions[-1])
    assert abs(rig.arm.positions[0] - HEALTHY[0]) > 0.005
    assert heights == pytest.approx([heights[0]] * 3, abs=1e-9)
    assert heights[0] == pytest.approx(0.3, abs=0.0101)


@each_output
@pytest.mark.parametrize(("target", "end"), [(0.1, 0.1), (5.0, 0.8)])
def test_a_gripper_goes_to_its_target_within_its_limits_while_the_arm_goes_on(output, target, end):
    rig = gripper_rig(output=output, controller_rate=250)
    rig.output.others.set_targets({"grip": target})
    rig.run(0.2, rig.jog(joint1=0.2))
    assert rig.arm.velocities[0] == pytest.approx(0.2, rel=0.01)
    rig.run(0.7)
    assert not rig.output.active
    assert rig.arm.positions[-1] == pytest.approx(end, abs=1e-4)
    assert np.array(rig.path)[:, -1].max() < 0.8 + 1e-4
    assert np.abs(rig.rates()[:, -1]).max() < 1.5 + 1e-6
    assert np.abs(rig.rates(2)).max() < 5.0 * 1.02


@pytest.mark.parametrize("arm_speed", [0.0, 0.1, 1.0])
def test_a_moving_gripper_brakes_with_the_arm_when_the_servo_is_killed(arm_speed):
    rig = gripper_rig()
    rig.output.others.set_targets({"grip": 0.8})
    rig.run(0.16, rig.jog(joint1=arm_speed))
    rig.wait(0.5)
    assert not rig.arm.velocities.any()
    assert rig.arm.positions[-1] == pytest.approx(0.3 + 2 * 0.8**2 / (2 * 5.0), abs=0.005)
    assert np.abs(rig.rates(2)).max() < 5.0 * 1.02


def test_a_cancelled_target_is_not_reached():
    rig = gripper_rig()
    rig.output.others.set_targets({"grip": 0.8})
    rig.run(0.1)
    rig.output.others.cancel_targets()
    rig.run(0.2)
    assert not rig.output.active
    assert rig.arm.positions[-1] == pytest.approx(0.35, abs=0.005)


def test_a_gripper_that_something_else_has_moved_is_left_there():
    rig = gripper_rig()
    rig.run(0.05, rig.jog(joint1=0.2))
    rig.run(0.1)
    rig.arm.place([*rig.arm.positions[:6], 0.7])
    rig.run(0.1, rig.jog(joint1=0.2))
    assert rig.arm.positions[-1] == pytest.approx(0.7)


def test_a_grip_keeps_its_force_when_the_arm_moves_again():
    rig = gripper_rig()
    measure = rig.arm.measure
    rig.arm.measure = lambda: np.maximum(measure(), [-9] * 6 + [0.2])  # A part is between the fingers.
    rig.output.others.set_targets({"grip": 0.1})
    rig.run(0.6)
    assert not rig.output.active
    rig.run(0.1, rig.jog(joint1=0.2))
    assert rig.arm.setpoint().position[0] == pytest.approx(0.1)


def test_the_controller_s_own_setpoints_are_preferred_to_measurements():
    rig = gripper_rig()
    assert rig.output.setpoint is None
    rig.output.read_setpoints = lambda: {"grip": 0.25, **dict(zip(JOINTS, HEALTHY, strict=True))}
    assert rig.output.setpoint.tolist() == list(HEALTHY)
    rig.run(0.1, rig.jog(joint1=0.2))
    assert rig.arm.positions[-1] == pytest.approx(0.25)


@pytest.mark.parametrize("position", [math.nan, 1e12])
def test_nothing_is_sent_until_the_gripper_s_position_is_known(position):
    output = Output(Servo(WITH_GRIPPER), WITH_GRIPPER, OutputSettings(output_joints=(*JOINTS, "grip")))
    output.others.measure({"grip": position})
    assert output.blocker == Report(Status.NO_JOINT_STATES, "grip")
    output.others.measure({"grip": 0.4})
    assert output.blocker is None


@pytest.mark.parametrize(("targets", "cause"), [({"grap": 0.1}, "mean 'grip'"), ({"grip": math.inf}, "NaN")])
def test_a_bad_target_moves_nothing(targets, cause):
    rig = gripper_rig()
    with pytest.raises(InputError, match=cause):
        rig.output.others.set_targets({"grip": 0.5} | targets)
    rig.run(0.02)
    assert not rig.sent


@pytest.mark.parametrize(
    ("second", "seconds"), [("trajectory", 1e-9), ("position", 0.004), ("velocity", 0.004)]
)
def test_controllers_move_in_step(second, seconds):
    rig = OutputRig(controllers=split(second=second), jitter=0.004 if second == "trajectory" else 0.0)
    rig.run(0.2, rig.jog(joint1=0.3, joint6=0.3))
    rig.run(0.3)
    moved = np.array(rig.path) - HEALTHY
    assert moved[-1, 0] == pytest.approx(0.06, abs=0.002)
    assert np.abs(moved[:, 0] - moved[:, 5]).max() < 0.3 * seconds
    assert not rig.output.active


@each_output
def test_after_a_stall_every_controller_comes_to_rest(output):
    rig = OutputRig(controllers=split(second=output))
    rig.run(0.1, rig.jog(joint1=0.3, joint6=0.3))
    rest, _ = rig.output.abandon()
    for _ in range(50):
        rig.arm.obey(rig.output.brake(rig.period) or {}, rig.output.controllers, rig.now)
        rig.wait(rig.period)
    assert not rig.output.active
    assert not rig.arm.velocities.any()
    assert rest is None if output == "velocity" else rest == pytest.approx(rig.arm.positions)


def test_a_controller_s_topic_and_kind_have_defaults():
    output = OutputRig(controllers=split("", "trajectory"), output="position").output
    assert [each.topic for each in output.controllers] == ["upper/commands", "wrist/joint_trajectory"]


@pytest.mark.parametrize(
    ("controllers", "settings", "cause"),
    [
        ([], {"output_joints": ["jiont1", *JOINTS[1:]]}, "did you mean 'joint1'"),
        ([], {"output_joints": JOINTS[1:]}, "no controller has joint1: output_joints must name each"),
        ([], {"output_joints": [*JOINTS, "joint2"]}, "'joint2' once"),
        (split()[:1], {}, "no controller has joint4, joint5, joint6"),
        ([*split(), Controller("rail", "", ("joint1",))], {}, "'joint1' is in two controllers.*upper.*rail"),
        ([*split(), Controller("rail", "", ())], {}, "controllers.rail.joints must name"),
        (
            [*split(), Controller("hand", "upper/joint_trajectory", ("grip",))],
            {},
            "upper, hand have the same",
        ),
        (split(), {"output_topic": "arm/commands"}, "not both"),
    ],
)
def test_a_bad_assignment_of_joints_is_named(controllers, settings, cause):
    with pytest.raises(InputError, match=cause):
        Output(Servo(WITH_GRIPPER), WITH_GRIPPER, OutputSettings(**settings), controllers)


@pytest.mark.parametrize(
    ("kind", "loaded", "heard", "cause"),
    [
        ("trajectory", [Loaded("jtc", "active", ("b", "a"))], True, ""),
        ("trajectory", [Loaded("jtc", "active", ("a", "b", "grip"), takes_some=True)], True, ""),
        ("trajectory", [Loaded("other", "active", ("a", "b"))], True, ""),
        ("trajectory", [Loaded("jtc", "inactive", ())], True, "jtc is inactive"),
        ("trajectory", [Loaded("hand", "active", ("grip",))], False, "jtc is not loaded"),
        (
            "trajectory",
            [Loaded("jtc", "inactive", ()), Loaded("scaled", "active", ("a", "b"))],
            True,
            "jtc is inactive, and scaled is active; switch them, or set output_topic",
        ),
        (
            "trajectory",
            [Loaded("jtc", "active", ("a", "b", "grip"))],
            True,
            "jtc has the joints a, b, grip; give these as output_joints",
        ),
        (
            "position",
            [Loaded("jtc", "active", ("b", "a"))],
            True,
            "jtc has the joints b, a; give these as output_joints",
        ),
    ],
)
def test_the_manager_s_list_gives_the_cause(kind, loaded, heard, cause):
    assert refusal(Controller("", "jtc/in", ("a", "b"), kind), "jtc", loaded, heard) == cause


def test_the_status_names_the_slider_and_a_topic_that_nothing_hears():
    output = OutputRig().output
    assert output.explain(Report(Status.SPEED_OVERRIDE)).status is Status.SPEED_OVERRIDE
    output.speed_scale, output.unheard = 0.3, "/arm/commands"
    assert output.explain(Report(Status.SPEED_OVERRIDE, scale=0.3)) == Report(
        Status.SPEED_SCALING, "30%", 0.3
    )
    assert "nothing subscribes to /arm/commands" in output.explain(Report(Status.NOT_FOLLOWING, "a")).message
