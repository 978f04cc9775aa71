"""Pose streams with their clutch, paths and joint targets, through the supervisor."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from servo_rig import REAL_ARM, START, Rig, arm6r

from velocity_kinematics import Chain, InputError, Status, bundled_urdf
from velocity_kinematics.model.se3 import make_pose
from velocity_kinematics.runtime.commands.gamepad import Button, Gamepad, GamepadSettings
from velocity_kinematics.runtime.commands.path_request import PathRequest
from velocity_kinematics.runtime.commands.requests import PoseRequest

GRIPPER = """<link name="jaw"/><joint name="grip" type="revolute"><parent link="tool0"/><child link="jaw"/>
<axis xyz="0 0 1"/><limit lower="0" upper="0.3" velocity="2"/></joint></robot>"""


def shifted(pose, offset, turn=(0, 0, 0)):
    return make_pose(Rotation.from_rotvec(turn).as_matrix() @ pose[:3, :3], pose[:3, 3] + offset)


def hand(rig, pose_at, period=0.02, stamp=lambda time: time, swap=False, frame=""):
    """For `Rig.run`: samples of `pose_at(seconds from now)`. With `swap`, some overtake the one before."""
    begin, count = rig.now, [0]

    def send():
        if rig.now - begin < count[0] * period:
            return None
        count[0] += 1
        taken = rig.now - 2 * period * (swap and count[0] % 10 == 0)
        stream, settings = rig.supervisor.streams["tool0"], rig.supervisor.settings
        return stream.receive(pose_at(taken - begin), frame, stamp(taken), rig.now, settings)

    return send


def with_gripper(**settings):
    chain = Chain.from_urdf(bundled_urdf("arm6r").read_text().replace("</robot>", GRIPPER))
    rig = Rig(chain, [*START, 0.1], output="position", output_joints=[*chain.joint_names, "grip"], **settings)
    rig.supervisor.output.others.measure({"grip": 0.1})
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
    rig = Rig(max_linear_speed=0.02, stream_start_distance=0.5)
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


@pytest.mark.parametrize("frame", ["tool0", "link3", "camera"])
def test_under_the_clutch_a_frame_that_the_arm_moves_gives_only_its_axes(frame):
    rig = Rig()
    rig.surroundings.transforms["camera"] = (
        "tool0",
        lambda time: shifted(np.eye(4), (0.1, 0, 0), (0, 1, 0)),
        0.0,
    )
    start, axes = rig.tool, rig.frames.base_T_frame(frame, rig.arm.positions, rig.now)[:3, :3]
    rig.supervisor.streams["tool0"].set_clutch(True)

    def stroke(time):
        share = np.clip(4.0 * (time - 0.1), 0.0, 1.0)
        return shifted(np.eye(4), (0.3 + 0.005 * share, 0.1, 0), (0, 0, 0.1 * share))

    rig.run(1.5, hand(rig, stroke, frame=frame))
    np.testing.assert_allclose(rig.tool, shifted(start, 0.005 * axes[:, 0], 0.1 * axes[:, 2]), atol=2e-4)


@pytest.mark.parametrize(
    ("hold", "lost", "arm"), [(0.25, False, {}), (0.4, True, {}), (0.25, False, REAL_ARM)]
)
def test_under_the_clutch_gaps_and_bursts_lose_no_travel(hold, lost, arm):
    rig = Rig(**arm)
    rig.run(0.2)
    start, begin, stream = rig.tool, rig.now, rig.supervisor.streams["tool0"]
    stream.set_clutch(True)
    stamps = list(np.arange(0.0, 4.0, 1 / 90))

    def send():
        time = rig.now - begin
        held_up = time < 2.5 and time % 0.5 > 0.5 - hold
        while stamps and stamps[0] <= time and (lost or not held_up):
            pose = shifted(np.eye(4), (0, 0.1 * np.clip(stamps[0] - 0.1, 0.0, 2.0), 0))
            taken = begin + stamps.pop(0)
            if not held_up and (sample := stream.receive(pose, "", taken, rig.now, rig.supervisor.settings)):
                rig.submit(sample)

    rig.run(3.8, send)
    travel = rig.chain.pose(np.array(rig.path))[:, 1, 3] - start[1, 3]
    assert travel[-1] == pytest.approx(0.2, abs=1.5e-3) and travel.max() <= 0.21
    assert Status.COMMAND_TIMEOUT in rig.statuses


@pytest.mark.parametrize("pace", [0.05, 0.2, 5.0])
@pytest.mark.parametrize("epoch", [1000.0, 3.0])
def test_a_stream_on_a_slow_or_fast_clock_goes_as_far_as_its_samples(pace, epoch):
    rig = Rig()
    start, begin = rig.tool, rig.now

    def stamp(time):
        return epoch + pace * (time - begin)

    rig.run(1.8, hand(rig, lambda t: shifted(start, (0, 0.02 * min(t, 1.0), 0)), stamp=stamp))
    travel = rig.chain.pose(np.array(rig.path))[:, 1, 3] - start[1, 3]
    assert travel.max() <= 0.0215 and travel[-1] == pytest.approx(0.02, abs=1e-4)


@pytest.mark.parametrize(("offset", "turn"), [((0, 0.3, 0), (0, 0, 0)), ((0, 0, 0), (0, 0, 1.0))])
def test_a_stream_that_starts_far_from_the_tool_is_refused_until_it_starts_anew(offset, turn):
    rig = Rig()
    far, near = shifted(rig.tool, offset, turn), shifted(rig.tool, (0, 0.02, 0))
    assert rig.is_silent_and_still(hand(rig, lambda t: far))
    assert rig.report.status is Status.STREAM_TOO_FAR and "stream_start_distance" in rig.report.message
    assert rig.is_silent_and_still(hand(rig, lambda t: near))
    rig.run(1.1)
    rig.run(0.8, hand(rig, lambda t: near))
    np.testing.assert_allclose(rig.tool, near, atol=1e-4)


def test_a_refused_stream_disturbs_no_other_command_and_the_clutch_takes_it():
    rig = Rig()
    start, samples = rig.tool, hand(rig, lambda t: shifted(np.eye(4), (0, 0.01 * (t > 1.0), 0)))
    rig.run(0.1, samples)
    rig.submit(rig.pose((0, 0, 0.02)))
    rig.run(0.8, samples)
    rig.supervisor.streams["tool0"].set_clutch(True)
    rig.run(0.8, samples)
    np.testing.assert_allclose(rig.tool, shifted(start, (0, 0.01, 0.02)), atol=1e-4)


def test_a_stream_that_has_gone_far_during_a_pause_is_not_run_after():
    rig = Rig()
    start = rig.tool
    samples = hand(rig, lambda t: shifted(start, (0, 0.3 * (t > 0.15), 0)))
    rig.run(0.1, samples)
    rig.supervisor.pause(True)
    rig.run(0.2, samples)
    rig.supervisor.pause(False)
    assert rig.is_silent_and_still(samples) and rig.report.status is Status.STREAM_TOO_FAR


@pytest.mark.parametrize(
    ("frame", "moved", "refused"), [("tool0", 1, True), ("tool0", 0, False), ("", 1, False)]
)
def test_an_old_pose_is_refused_if_the_arm_has_moved_its_frame_since(frame, moved, refused):
    rig = Rig()
    seen, target = rig.now, shifted(rig.tool, (0, 0.02, 0))
    pose = np.linalg.solve(rig.tool, target) if frame else target
    rig.submit(rig.pose((0, 0, 0.03 * moved)))
    rig.run(1.5)
    rig.submit(PoseRequest(pose, frame, seen))
    if refused:
        assert rig.is_silent_and_still() and "1.5 s old" in rig.report.message
    else:
        rig.run(1.0)
        np.testing.assert_allclose(rig.tool, target, atol=1e-4)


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


@pytest.mark.parametrize("age", [2.0, 30.0, 900.0])
@pytest.mark.parametrize("header", ["none", "then", "now"])
def test_a_path_that_is_long_over_is_refused(age, header):
    rig = Rig()
    first = rig.now - age - 1.0
    sent = {"none": 0.0, "then": first, "now": rig.now}[header]
    rig.submit(PathRequest([first, first + 1.0], seam(rig.tool, 2), ["", ""], sent))
    assert rig.is_silent_and_still()
    assert f"ended {age:.2f} s ago" in rig.report.message


@pytest.mark.parametrize(("ahead", "sent"), [(12.0, 1000.0), (3600.0, 1000.0), (12.0, 5e8)])
def test_a_path_that_is_stamped_far_ahead_waits(ahead, sent):
    rig = Rig(rate=50)
    start = rig.tool
    rig.submit(PathRequest(sent + ahead + np.array([0.0, 0.5]), seam(start, 2), ["", ""], sent))
    rig.run(11.8)
    np.testing.assert_allclose(rig.tool, start, atol=1e-6)
    rig.run(1.5)
    assert (rig.report.status is Status.PATH_DONE) == (ahead == 12.0)


def test_small_stamps_count_from_the_path_s_arrival_and_a_repeated_pose_counts_once():
    rig = Rig()
    poses = seam(rig.tool, 3)
    rig.submit(PathRequest([0.1, 0.3, 0.3, 0.5], poses[[0, 1, 1, 2]], [""] * 4, rig.now))
    rig.run(0.8)
    np.testing.assert_allclose(rig.tool, poses[-1], atol=1e-4)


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


def test_a_leader_arm_with_a_joint_past_its_limit_is_followed_for_longer_than_a_blocked_goal():
    start = np.array(START)
    start[4] = arm6r().limits.upper[4] - 0.03
    rig = Rig(start=start, rate=100, blocked_timeout=0.5)
    begin = rig.now

    def send():
        targets = {"joint1": start[0] + 0.4 * min(rig.now - begin, 1.0), "joint5": start[4] + 0.05}
        rig.supervisor.submit_joint_targets(targets, "targets", rig.now)

    rig.run(1.5, send)
    assert rig.arm.positions[0] - start[0] == pytest.approx(0.4, abs=1e-3)
