"""Pose streams with their clutch, paths and joint targets, through the supervisor."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from servo_rig import START, Rig

from velocity_kinematics import Chain, InputError, Status, bundled_urdf
from velocity_kinematics.model.se3 import make_pose
from velocity_kinematics.supervision.gamepad import Button, Gamepad, GamepadSettings
from velocity_kinematics.supervision.path_request import PathRequest

GRIPPER = """<link name="jaw"/><joint name="grip" type="revolute"><parent link="tool0"/><child link="jaw"/>
<axis xyz="0 0 1"/><limit lower="0" upper="0.3" velocity="2"/></joint></robot>"""


def shifted(pose, offset, turn=(0, 0, 0)):
    return make_pose(Rotation.from_rotvec(turn).as_matrix() @ pose[:3, :3], pose[:3, 3] + offset)


def hand(rig, pose_at, period=0.02, stamp=lambda time: time, swap=False):
    """For `Rig.run`: samples of `pose_at(seconds from now)`. With `swap`, some overtake the one before."""
    begin, count = rig.now, [0]

    def send():
        if rig.now - begin < count[0] * period:
            return None
        count[0] += 1
        taken = rig.now - 2 * period * (swap and count[0] % 10 == 0)
        stream, settings = rig.supervisor.streams["tool0"], rig.supervisor.settings
        return stream.receive(pose_at(taken - begin), "", stamp(taken), rig.now, settings)

    return send


def with_gripper(**settings):
    chain = Chain.from_urdf(bundled_urdf("arm6r").read_text().replace("</robot>", GRIPPER))
    rig = Rig(chain, [*START, 0.1], output="position", output_joints=[*chain.joint_names, "grip"], **settings)
    rig.supervisor.output.measure_others(["grip"], [0.1])
    rig.run(0.02)
    return rig


@pytest.mark.parametrize(
    "options",
    [{}, {"swap": True}, {"stamp": lambda t: 0.0}, {"stamp": lambda t: t - 900}, {"stamp": lambda t: t + 77}],
    ids=["ours", "reordered", "zero", "behind", "ahead"],
)
def test_a_stream_is_followed_whatever_its_stamps_and_the_arm_s_delay_is_covered(options):
    rig = Rig(delay=0.04, arm_delay=0.04)
    start, begin = rig.tool, rig.now
    rig.run(1.2, hand(rig, lambda t: shifted(start, (0, 0.08 * t, 0)), **options))
    assert rig.tool[1, 3] - start[1, 3] == pytest.approx(0.08 * (rig.now - begin), abs=1e-3)


@pytest.mark.parametrize(("period", "lifetime"), [(0.01, 0.1), (0.1, 0.3), (0.4, 1.2)])
def test_a_stream_ends_after_the_timeout_or_three_of_its_periods(period, lifetime):
    rig = Rig(max_linear_speed=0.02)
    far = shifted(rig.tool, (0, 0.3, 0))
    rig.run(4 * period + rig.period, hand(rig, lambda t: far, period))
    rig.forget()
    rig.run(lifetime - 0.02)
    assert Status.COMMAND_TIMEOUT not in rig.statuses
    rig.run(0.04)
    assert rig.report.status is Status.COMMAND_TIMEOUT


def test_with_the_clutch_the_tool_moves_as_the_hand_does_and_never_jumps():
    rig = Rig(stream_scale=0.5, require_clutch=True)
    start, stream = rig.tool, rig.supervisor.streams["tool0"]
    elsewhere = shifted(np.eye(4), (2.0, -1.0, 1.5), (1.0, 0.5, 0.0))

    def share(time):
        return np.clip(2.0 * (time - 0.05), 0.0, 1.0)

    def stroke(at):
        return hand(rig, lambda t: shifted(at, (0, 0.04 * share(t), 0), (0, 0, 0.1 * share(t))))

    for count in (1, 2):
        rig.run(0.2, stroke(shifted(elsewhere, (0.3, 0, 0))))
        assert rig.is_silent_and_still()
        stream.set_clutch(True)
        rig.run(1.3, stroke(elsewhere))
        stream.set_clutch(False)
        rig.run(0.3)
        np.testing.assert_allclose(
            rig.tool, shifted(start, (0, 0.02 * count, 0), (0, 0, 0.1 * count)), atol=1e-3
        )


def test_after_a_pause_an_engaged_clutch_does_not_make_up_for_what_the_hand_did():
    rig = Rig()
    rig.supervisor.streams["tool0"].set_clutch(True)
    rig.run(0.1, hand(rig, lambda t: np.eye(4)))
    rig.supervisor.pause(True)
    rig.run(0.05, moved := hand(rig, lambda t: shifted(np.eye(4), (0.2, 0, 0))))
    rig.supervisor.pause(False)
    assert rig.is_silent_and_still(moved)


@pytest.mark.parametrize(("offset", "followed"), [(0.005, True), (0.1, False)])
def test_after_the_clutch_s_release_only_a_new_stream_at_the_tool_is_followed(offset, followed):
    rig = Rig()
    target, stream = shifted(rig.tool, (0, offset, 0)), rig.supervisor.streams["tool0"]
    stream.set_clutch(True)
    rig.run(0.1, hand(rig, lambda t: target))
    stream.set_clutch(False)
    assert rig.is_silent_and_still(hand(rig, lambda t: target))
    rig.run(1.1)
    rig.run(0.6, hand(rig, lambda t: target))
    assert np.allclose(rig.tool, target, atol=1e-4) == followed


def seam(start, count=13, lead=(0, 0, 0)):
    return np.array([shifted(start, np.add(lead, (0, 0.005 * index, 0))) for index in range(count)])


@pytest.mark.parametrize(("first", "sent"), [(1000.0, 0.0), (0.0, 0.0), (5e8, 5e8), (5e8, 0.0)])
def test_a_path_is_timed_by_its_stamps_on_any_clock(first, sent):
    rig = Rig()
    poses, stamps = seam(rig.tool), first + 0.1 * np.arange(13)
    begin = first if first == 1000.0 else rig.now
    rig.submit(PathRequest(stamps, poses, [""] * 13, sent))
    rig.run(0.7)
    assert rig.tool[1, 3] - poses[0, 1, 3] == pytest.approx(0.05 * (rig.now - begin), abs=1.5e-3)
    rig.run(2.0)
    assert rig.report.status is Status.PATH_DONE
    np.testing.assert_allclose(rig.tool, poses[-1], atol=1e-4)


def test_a_path_without_stamps_is_run_at_path_speed_from_its_first_pose():
    rig = Rig(path_speed=0.03)
    poses = seam(rig.tool, lead=(0, 0, -0.03))
    rig.submit(PathRequest([0.0] * 14, poses[[0, *range(13)]], [""] * 14))
    rig.run(3.0)
    points = rig.chain.pose(np.array(rig.path))[:, :3, 3] - poses[0, :3, 3]
    along = points[(points[:, 1] > 0.003) & (points[:, 1] < 0.055)]
    np.testing.assert_allclose(np.diff(along[:, 1]) / rig.period, 0.03, rtol=0.02)
    assert np.abs(along[:, [0, 2]]).max() < 1e-4
    assert rig.report.status is Status.PATH_DONE


@pytest.mark.parametrize(
    ("stamps", "cause"),
    [([], "empty"), ([1.0, 1.0], "pose 1 does not"), ([0.0, 2.0, 0.0], "pose 2 does not")],
)
def test_a_path_whose_stamps_make_no_sense_is_refused(stamps, cause):
    with pytest.raises(InputError, match=cause):
        PathRequest(stamps, seam(np.eye(4), len(stamps)), [""] * len(stamps))


def test_a_path_that_is_long_over_is_refused():
    rig = Rig()
    rig.submit(PathRequest([rig.now - 3.0, rig.now - 2.0], seam(rig.tool, 2), ["", ""]))
    assert rig.is_silent_and_still()
    assert "ended 2.00 s ago" in rig.report.message


def test_a_joint_target_is_reached_and_a_gripper_s_leaves_the_arm_s_command_in_force():
    rig = with_gripper()
    rig.supervisor.submit_joint_targets({"joint2": -0.5, "joint1": 0.4}, "targets", rig.now)
    rig.run(0.1)
    rig.supervisor.submit_joint_targets({"grip": 0.2}, "targets", rig.now)
    rig.run(1.3)
    assert rig.report.status is Status.POSE_REACHED
    np.testing.assert_allclose(rig.sent[-1][1], [0.4, -0.5, *START[2:], 0.2], atol=1e-4)


@pytest.mark.parametrize(
    ("targets", "cause"),
    [({"joint_1": 0.0}, "did you mean 'joint1'"), ({}, "empty"), ({"joint1": 1e9}, "away")],
)
def test_a_bad_joint_target_names_its_cause(targets, cause):
    with pytest.raises(InputError, match=cause):
        Rig().supervisor.submit_joint_targets(targets, "targets", 0.0)


def test_the_gamepad_jogs_goes_home_and_grips_only_with_a_shoulder_button():
    rig = with_gripper()
    gamepad = Gamepad(rig.supervisor, GamepadSettings())

    def hold(seconds, *buttons):
        state = [int(number in buttons) for number in range(15)]
        presses = gamepad.take(state, rig.now)
        rig.run(seconds, lambda: gamepad.take(state, rig.now) and None)
        return presses

    assert hold(0.05, Button.UP, Button.B, Button.LEFT).selected_joint == "joint6"
    assert hold(0.05, Button.Y).switch_axes and not rig.sent
    hold(0.5, Button.LEFT_SHOULDER, Button.UP)
    hold(0.5, Button.LEFT_SHOULDER, Button.B)
    np.testing.assert_allclose(rig.sent[-1][1], [*START[:5], START[5] + 0.15, 0.3], atol=3e-3)
    hold(0.05, Button.RIGHT_SHOULDER, Button.START)
    hold(0.3, Button.START)
    assert rig.servo.at_rest and rig.servo.position[5] > START[5] + 0.1
    hold(1.0, Button.RIGHT_SHOULDER, Button.START)
    np.testing.assert_allclose(rig.servo.position, START, atol=1e-4)
