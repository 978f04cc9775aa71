import copy

import numpy as np
import pytest
from arm_zoo import HEALTHY, changed, load, planar
from numpy.testing import assert_allclose
from servo_trial import Trial

from velocity_kinematics import (
    InputError,
    JogCommand,
    PoseCommand,
    PostureCommand,
    Servo,
    ServoSettings,
    Status,
    TwistCommand,
    textbook_rates,
)

FAST = {"max_linear_speed": 2.0, "max_angular_speed": 6.0}


@pytest.mark.parametrize("arm", ["arm6r", "arm7r", "ur5e"])
@pytest.mark.parametrize("dt", [0.002, 0.02])
def test_a_pose_is_reached_on_a_straight_line_with_no_overshoot(arm, dt):
    trial, way, turn = Trial(arm), np.array([0.05, 0.15, -0.1]), np.array([0.2, -0.3, 0.1])
    step = trial.go(PoseCommand(trial.shifted(way, turn)), 2.0, dt)
    assert step.status is Status.POSE_REACHED and trial.servo.at_rest
    assert_allclose(np.r_[trial.moved()[-1], trial.turned()[-1]], np.r_[way, turn], atol=5e-5)
    assert trial.off_line(way) < 5e-5 and (trial.moved() @ way).max() <= way @ way + 1e-7


def test_half_a_turn_to_a_pose_is_made():
    trial = Trial(q=changed(HEALTHY, q6=-1.6))
    target = trial.start @ np.diag([-1, -1, 1, 1])
    assert trial.go(PoseCommand(target), 4.0, 0.01).status is Status.POSE_REACHED
    assert_allclose(trial.pose, target, atol=1e-4)


def test_an_unreachable_pose_stops_on_the_line_and_says_so():
    trial, way = Trial(), np.array([2.0, 0.1, 0.2])
    step = trial.go(PoseCommand(trial.shifted(way)), 4.0)
    assert (step.status, step.subject, step.scale) == (Status.UNREACHABLE, "elbow", 0.0)
    assert trial.servo.at_rest and trial.off_line(way) < 5e-5 and trial.moved()[-1, 0] > 0.1


def test_a_streamed_pose_is_followed():
    trial = Trial()
    for time in np.arange(0.02, 2.0, 0.02):
        target = trial.shifted([0.05 * np.sin(2 * time), 0.05 * (1 - np.cos(2 * time)), 0])
        trial.go(PoseCommand(target), 0.02)
        assert np.linalg.norm((target - trial.pose)[:3, 3]) < 0.01


def test_a_jog_moves_the_named_joints_in_proportion():
    trial, rates = Trial(q=np.zeros(6), **FAST), np.array([0.5, 0, -0.25, 0, 0, 0.1])
    step = trial.go(JogCommand(rates), 0.5)
    assert_allclose(step.velocity, rates, atol=1e-12)
    assert (step.status, step.scale) == (Status.OK, 1.0)
    trial.go(None, 0.2)
    assert trial.servo.at_rest
    assert_allclose(trial.postures, np.outer(np.array(trial.postures)[:, 0] / 0.5, rates), atol=1e-12)


def test_a_stop_brakes_along_the_path_and_then_holds():
    trial, way = Trial(max_acceleration=2.0, **FAST), np.array([-0.1, 0.4, 0.1])
    trial.go(TwistCommand(way), 0.4)
    assert trial.go(None, 0.1).status is Status.BRAKING
    assert trial.go(None, 0.5).status is Status.IDLE and trial.servo.at_rest
    assert trial.off_line(way) < 1e-5 and abs(trial.turned()).max() < 1e-5


def test_corners_are_rounded_with_the_orientation_held():
    trial, rng = Trial(), np.random.default_rng(0)
    for _ in range(12):
        trial.go(TwistCommand(np.r_[0.15 * rng.normal(size=2), 0] - trial.moved()[-1]), 0.2)
    assert abs(trial.turned()).max() < 2e-5 and abs(trial.moved()[:, 2]).max() < 2e-5


@pytest.mark.parametrize("law", ["path", "pseudo_inverse", "damped"])
@pytest.mark.parametrize("arm", ["arm6r", "arm7r", "so101"])
def test_any_mix_of_commands_and_uneven_steps_passes_no_limit(arm, law):
    rng, count = np.random.default_rng(1), len(load(arm).joint_names)
    trial = Trial(arm, law=law, max_acceleration=rng.uniform(2, 30, count), joint_limit_margin=0.0, **FAST)
    for _ in range(12):
        commands = [
            TwistCommand(rng.normal(size=3), 3 * rng.normal(size=3), "tool"),
            PoseCommand(trial.chain.pose(rng.normal(size=count))),
            JogCommand(5 * rng.normal(size=count)),
            None,
        ]
        for index in rng.permutation(4):
            trial.go(commands[index], rng.uniform(0.02, 0.6), lambda: 0.0005 * 100 ** rng.random())
    assert trial.go(None, 2.0).status is Status.IDLE and np.ptp(trial.postures, axis=0).max() > 1.0


@pytest.mark.parametrize("size", [1.0, 1e308])
def test_the_speed_limits_scale_the_twist_as_a_whole(size):
    trial, twist = Trial(max_linear_speed=0.1, speed_override=0.5), np.array([0, 0, 0.5, 0.6, 0.8, 0])
    step = trial.go(TwistCommand(size * twist[3:], size * twist[:3]), 0.3)
    assert_allclose(trial.twist, 0.05 * twist, atol=1e-4)
    assert step.status is Status.SPEED_OVERRIDE and step.scale == pytest.approx(0.05 / size)


@pytest.mark.parametrize(
    ("settings", "command", "seconds", "status", "subject"),
    [
        ({}, TwistCommand((0, 0.05, 0)), 0.3, Status.OK, ""),
        ({}, TwistCommand((0, 0.5, 0)), 0.3, Status.SPEED_LIMIT, "max_linear_speed"),
        ({}, TwistCommand(angular=(0, 0, 2), frame="tool"), 0.3, Status.SPEED_LIMIT, "max_angular_speed"),
        ({"speed_override": 0.0}, TwistCommand((0, 0.05, 0)), 0.1, Status.SPEED_OVERRIDE, ""),
        ({}, JogCommand([0, 0, 0, 0.5, 0.1, 0]), 0.02, Status.ACCELERATION_LIMIT, "joint4"),
        (
            {**FAST, "max_acceleration": 50},
            JogCommand([9, 0, 0, 0, 0, 0]),
            0.2,
            Status.VELOCITY_LIMIT,
            "joint1",
        ),
        (FAST, JogCommand([0, 0, 0, 0, 1, 0]), 3.0, Status.JOINT_LIMIT, "joint5"),
        ({}, TwistCommand((0.2, 0, 0)), 4.0, Status.SINGULARITY, "elbow"),
    ],
)
def test_every_slowdown_has_a_status_and_a_subject(settings, command, seconds, status, subject):
    trial = Trial(**settings)
    step = trial.go(command, seconds)
    assert (step.status, step.subject) == (status, subject)
    assert all(
        (step.scale > 0.999) == (step.status is Status.OK) for step in trial.steps if step.scale < 0.99
    )


@pytest.mark.parametrize("beyond", [-0.1, 0.0, 0.1])
def test_a_joint_rests_at_its_limit_and_from_beyond_it_only_goes_back(beyond):
    upper = load("arm6r").limits.upper[0]
    trial = Trial(q=changed(HEALTHY, q1=upper + beyond))
    sideways = 0.2 * trial.chain.hybrid_jacobian(trial.q)[3:, 0]
    trial.go(TwistCommand(sideways), 1.0)
    assert not any(step.velocity.any() for step in trial.steps[-50:])
    assert trial.q[0] == pytest.approx(upper + beyond if beyond >= 0 else upper - 0.02, abs=2e-3)
    assert trial.go(TwistCommand((0, 0, 0.05)), 0.3).status is Status.OK  # This leaves joint 1 alone.
    assert trial.go(TwistCommand(-sideways), 0.3).status is Status.OK


@pytest.mark.parametrize("noise", [0.0, 2e-5])
def test_at_full_stretch_only_the_lost_direction_is_refused(noise):
    q = np.random.default_rng(0).normal(0, noise, 6)
    outward = Trial(q=q).go(TwistCommand((0.1, 0, 0)), 0.3)
    assert outward.status is Status.SINGULARITY and abs(outward.position).max() < 1e-3
    for twist in ([0.5, 0, 0, 0, 0, 0], [0, 0, 0.2, 0, 0, 0], [0, 0.2, 0, 0, 0, 0]):
        trial = Trial(q=q)
        about_shoulder = np.cross(twist[:3], [0.9, 0, 0])
        step = trial.go(
            TwistCommand(*(v @ trial.start[:3, :3] for v in (about_shoulder, twist[:3])), "tool"), 0.5
        )
        assert step.status is Status.OK
    back = Trial(q=q)
    back.go(TwistCommand((-0.1, 0, 0)), 2.0)
    assert back.moved()[-1, 0] < -0.1 and back.off_line([1, 0, 0]) < 1e-4


@pytest.mark.parametrize("side", [1, -1])
def test_the_elbow_leaves_full_stretch_on_the_side_that_it_came_from(side):
    trial = Trial(q=np.zeros(6))
    trial.go(JogCommand([0, 0, -0.01 * side, 0, 0, 0]), 0.004)
    trial.go(None, 0.004)
    servo = trial.servo
    servo.step(np.ones(6), None, 0.004)  # Another controller moves it, and then to exactly zero.
    q = np.zeros(6)
    for _ in range(100):
        q = servo.step(q, TwistCommand((-0.1, 0, 0)), 0.004).position
    assert side * q[2] > 0.2


@pytest.mark.parametrize("noise", [0.0, 2e-5])
def test_a_singular_wrist_turns_until_the_wanted_direction_is_back(noise):
    trial = Trial(q=np.array([0, -0.7, 1.2, 0, 0, 0]) + np.random.default_rng(1).normal(0, noise, 6))
    assert trial.go(TwistCommand((0, 0.05, 0.01)), 3.0).status is Status.OK
    assert (
        trial.moved()[-1, 1] > 0.05 and trial.off_line([0, 5, 1]) < 2e-4 and abs(trial.turned()).max() < 2e-3
    )


@pytest.mark.parametrize(
    ("arm", "axes", "angular"),
    [
        ("so101", "x y z", 0),
        ("dobot_mg400", "x y z rz", 0.2),
        ("scara", "x y z", 0),
        ("arm6r", "y x z rz", 0.2),
    ],
)
def test_selected_axes_are_held_and_the_others_are_free(arm, axes, angular):
    trial, way = Trial(arm, controlled_axes=axes.split()), np.array([-0.01, 0.03, -0.01])
    assert trial.go(TwistCommand(way, (0, 0, angular)), 1.0).status is Status.OK
    assert trial.off_line(way) < 1e-5 and trial.moved()[-1] @ way > 0.95 * way @ way
    assert not angular or trial.twist[2] == pytest.approx(angular, abs=1e-3)


def test_a_symmetric_tool_keeps_its_axis_and_may_spin_about_it():
    trial = Trial(controlled_axes=["x", "y", "z", "rx", "ry"], controlled_axes_frame="tool")
    trial.go(TwistCommand((0, 0.15, 0)), 1.5)
    assert_allclose(trial.pose[:3, 2], trial.start[:3, 2], atol=1e-4)
    assert trial.off_line([0, 1, 0]) < 1e-5 and np.linalg.norm(trial.turned()[-1]) > 0.05


@pytest.mark.parametrize("arm", ["so101", "scara"])
def test_with_too_few_joints_position_comes_first_and_the_status_says_what_gave(arm):
    trial = Trial(arm)
    sideways = 0.1 * trial.chain.hybrid_jacobian(trial.q)[3:, 0]
    step = trial.go(TwistCommand(sideways), 1.0)
    assert (step.status, step.scale) == (Status.ORIENTATION_NOT_HELD, 1.0) and trial.off_line(sideways) < 1e-5
    down = Trial(arm)
    assert down.go(TwistCommand((0, 0, -0.03)), 1.0).status is Status.OK and abs(down.turned()).max() < 1e-3


def test_a_pose_that_too_few_joints_cannot_hold_still_gets_its_position():
    trial, way = Trial("so101"), [0.0, 0.05, 0.02]
    step = trial.go(PoseCommand(trial.shifted(way, (0.3, 0.1, 0.3))), 3.0)
    assert step.status is Status.POSE_REACHED and "orientation" in step.subject and trial.servo.at_rest
    assert_allclose(trial.moved()[-1], way, atol=1e-4)


def test_five_joints_reach_their_own_pose_moved_sideways():
    trial = Trial("so101", (0, -0.3, 0.5, 1.1, 0))
    assert trial.go(PoseCommand(trial.shifted((0, 0.05, 0))), 2.0).status is Status.POSE_REACHED


@pytest.mark.parametrize("size", [5e-324, 1e-170, 1e-158, 1e-100, 1e-13])
@pytest.mark.parametrize("q", [np.zeros(6), HEALTHY])
def test_a_vanishing_command_moves_nothing(size, q):
    for command in (TwistCommand((size, 0, 0)), TwistCommand(angular=(0, size, 0)), JogCommand([size] * 6)):
        assert (Trial(q=q).go(command, 0.02).position == q).all()


def test_a_posture_is_reached_on_a_straight_line_in_joint_space():
    trial, way = Trial(), np.array([0.4, -0.2, 0.1, 0.6, 0.0, -0.3])
    start = trial.q
    assert trial.go(PostureCommand(start + way), 3.0).status is Status.POSE_REACHED and trial.servo.at_rest
    assert_allclose(trial.q, start + way, atol=1e-4)
    assert_allclose(trial.postures - start, np.outer((trial.postures - start)[:, 0] / 0.4, way), atol=1e-12)


def test_a_direction_that_the_arm_never_has_is_refused_and_not_bent():
    trial = Trial(planar(0.4, 0.3), q=(0.2, 1.0))
    assert (
        trial.go(TwistCommand((0.05, 0, 0.05)), 0.2).status is Status.UNREACHABLE
        and (trial.q == (0.2, 1.0)).all()
    )


@pytest.mark.parametrize(("law", "damping"), [("pseudo_inverse", 0.0), ("damped", 0.2)])
def test_the_textbook_laws_give_the_textbook_rates_and_feedback_cuts_their_drift(law, damping):
    twist, off = np.array([0, 0, 0, 0.02, 0.05, 0]), []
    for gain in (20.0, 0.0):
        trial = Trial(law=law, damping=0.2, pose_gain=gain)
        step = trial.go(TwistCommand(twist[3:]), 0.6)
        off.append(trial.off_line(twist[3:]))
    jacobian = trial.chain.hybrid_jacobian(trial.postures[-2] + 0.002 * trial.steps[-2].velocity)  # Mid-step.
    expected = jacobian.T @ np.linalg.solve(jacobian @ jacobian.T + damping**2 * np.eye(6), twist)
    assert_allclose([step.velocity, textbook_rates(jacobian, twist, damping)], [expected] * 2, atol=1e-10)
    assert off[0] < 0.7 * off[1] if damping else max(off) < 1e-6


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((np.full(6, np.nan), None, 0.01), r"q_measured\[0\] is NaN"),
        ((np.zeros(7), None, 0.01), "6 values"),
        ((np.zeros(6), JogCommand(np.ones(5)), 0.01), "6 values"),
        ((np.zeros(6), (0, 0, 1), 0.01), "TwistCommand"),
        ((np.zeros(6), None, 0.01, np.full(6, np.inf)), "infinite"),
        *(((np.zeros(6), None, dt), "dt must be") for dt in (0.0, -1, np.nan, np.inf, None, "0.01")),
    ],
)
def test_bad_input_raises_and_leaves_the_state_as_it_was(arguments, cause):
    trial, command = Trial(), TwistCommand((0, 0.1, 0))
    trial.go(command, 0.02)
    untouched = copy.deepcopy(trial.servo)
    with pytest.raises(InputError, match=cause):
        trial.servo.step(*arguments)
    assert (untouched.step(trial.q, command, 0.004).position == trial.go(command, 0.004).position).all()


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: TwistCommand((0, np.nan, 0)), r"linear\[1\] is NaN"),
        (lambda: TwistCommand(angular=(0, 0)), "angular must have 3 values"),
        (lambda: TwistCommand(frame="world"), "'base' or 'tool'"),
        (lambda: PoseCommand(np.zeros((4, 4))), "not a pose"),
        (lambda: JogCommand([np.inf]), "infinite"),
        (lambda: ServoSettings(speed_override=1.5), "speed_override must be in the range 0 to 1"),
        (lambda: ServoSettings(max_acceleration=[1, np.nan]), "finite"),
        (lambda: ServoSettings(law="damp"), "did you mean 'damped'"),
        (lambda: ServoSettings(controlled_axes=["x", "x"]), "twice"),
        (lambda: Servo(load("arm6r"), ServoSettings(max_acceleration=[1, 2])), "2 values, for 6 joints"),
    ],
)
def test_a_bad_command_or_setting_names_its_cause(make, cause):
    with pytest.raises(InputError, match=cause):
        make()


def test_settings_change_in_motion_except_for_less_braking():
    trial = Trial()
    trial.go(TwistCommand((0, 0.1, 0)), 0.2)
    with pytest.raises(InputError, match="only at rest"):
        trial.servo.settings = ServoSettings(max_acceleration=1.0)
    trial.servo.settings = ServoSettings(speed_override=0.5, controlled_axes=["x", "y", "z"])
    assert trial.go(TwistCommand((0, 0.1, 0)), 0.2).scale == pytest.approx(0.5)
