"""Which command is in force, and what its frame means."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from servo_rig import START, Rig, arm6r, twist

from velocity_kinematics import Chain, InputError, Status, bundled_urdf
from velocity_kinematics.contact.frames import off_chain_joints
from velocity_kinematics.model.se3 import make_pose
from velocity_kinematics.runtime.commands.requests import JogRequest, PoseRequest

FINGER = """<link name="finger"/><joint name="grip" type="revolute"><parent link="base_link"/>
<child link="finger"/><axis xyz="0 0 1"/><limit lower="0.1" upper="2" velocity="1"/></joint></robot>"""


def turned(yaw, position=(0, 0, 0)):
    return make_pose(Rotation.from_euler("z", yaw).as_matrix(), position)


def tool_velocity(rig):
    """(ω, v) in base axes, from the arm's last two postures."""
    before, after = rig.chain.pose(np.array(rig.path[-2:]))
    turn = Rotation.from_matrix(after[:3, :3] @ before[:3, :3].T).as_rotvec()
    return np.concatenate([turn, after[:3, 3] - before[:3, 3]]) / rig.period


def assert_moves_at(rig, linear, angular=(0, 0, 0)):
    np.testing.assert_allclose(tool_velocity(rig), [*angular, *linear], atol=1e-3)


def test_the_newest_request_wins():
    rig = Rig()
    rig.submit(rig.pose((0, 0.3, 0)))
    rig.run(0.2)
    rig.run(0.4, twist((0, 0, 0.05)))
    assert_moves_at(rig, (0, 0, 0.05))
    rig.run(0.3, rig.jog(joint4=0.3))
    np.testing.assert_allclose(rig.servo.velocity, (0, 0, 0, 0.3, 0, 0), atol=1e-9)
    assert rig.hardest_acceleration() <= 1 + 1e-6
    rig.run(0.3)
    assert rig.is_silent_and_still()  # The pose has not come back.


def test_one_pose_is_enough_and_zeros_do_not_displace_it():
    rig = Rig()
    target = rig.pose((0.02, 0.05, -0.03))
    rig.submit(target)
    rig.run(1.2, twist(), rig.jog(joint1=0.0))
    np.testing.assert_allclose(rig.tool, target.pose, atol=1e-4)
    assert rig.is_silent_and_still(twist())
    rig.run(1.5)
    assert rig.report.status is Status.POSE_REACHED


def test_an_idle_device_does_not_interrupt_a_twist_from_elsewhere():
    rig = Rig()
    rig.run(0.3, twist((0, 0.1, 0)), lambda: rig.submit(twist(), "spacemouse"))
    assert_moves_at(rig, (0, 0.1, 0))


def test_a_zero_stops_its_own_stream_at_once_and_is_no_fault():
    rig = Rig(command_timeout=10.0)
    rig.run(0.2, twist((0, 0.1, 0)))
    rig.forget()
    rig.run(0.3, twist(frame="nowhere"))
    assert rig.statuses == {Status.BRAKING, Status.IDLE}


@pytest.mark.parametrize("size", [5.0, 1e9, 1.7e308])
@pytest.mark.parametrize("frame", ["", "link3"])
def test_a_huge_twist_is_just_scaled(size, frame):
    rig = Rig()
    rig.run(0.3, twist((size, size, 0), frame=frame))
    assert np.linalg.norm(tool_velocity(rig)[3:]) == pytest.approx(0.25, rel=0.01)
    assert rig.report.status is Status.SPEED_LIMIT


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: twist((np.nan, 0, 0)), "NaN"),
        (lambda: PoseRequest(turned(0, (1e300, 0, 0))), "m away"),
        (lambda: JogRequest(["elbow"], ["elbow"], [np.inf]), "infinite"),
        (lambda: JogRequest(["elbow"], ["elbo"], [0.1]), "did you mean 'elbow'"),
        (lambda: JogRequest(["elbow"], ["elbow", "elbow"], [0.1, 0.2]), "twice"),
        (lambda: JogRequest(["elbow"], [], [0.1]), "0 joint_names but 1 velocities"),
    ],
)
def test_a_bad_request_names_its_cause(make, cause):
    with pytest.raises(InputError, match=cause):
        make()


def test_a_jog_is_mapped_by_name_and_may_carry_other_joints_at_rest():
    assert JogRequest(["a", "b", "c"], ["c", "finger", "a"], [3.0, 0.0, 1.0]).rates.tolist() == [1, 0, 3]


@pytest.mark.parametrize("frame", ["base_link", "link1", "/link3", "tool0", "camera_optical_frame"])
def test_a_twist_is_in_the_axes_of_any_link(frame):
    rig = Rig()
    rig.run(0.4, twist((0.02, 0.05, 0.03), (0.1, 0, -0.1), frame))
    link = frame.lstrip("/")
    if link == "base_link":
        axes = np.eye(3)
    else:
        part = Chain.from_urdf_file(bundled_urdf("arm6r"), tip=link)
        axes = part.pose(rig.arm.positions[: len(part.joint_names)])[:3, :3]
    assert_moves_at(rig, axes @ (0.02, 0.05, 0.03), axes @ (0.1, 0, -0.1))


def test_an_empty_frame_is_the_command_frame():
    rig = Rig(command_frame="tool0")
    rig.run(0.3, twist((0, 0, 0.05)))
    assert_moves_at(rig, rig.tool[:3, 2] * 0.05)


def test_a_link_off_the_chain_needs_its_joint():
    chain = Chain.from_urdf(bundled_urdf("arm6r").read_text().replace("</robot>", FINGER))
    assert off_chain_joints(chain) == {"grip": 0.1}
    rig = Rig(chain)
    rig.run(0.1, twist((0.05, 0, 0), frame="finger"))
    assert rig.report.status is Status.UNKNOWN_FRAME
    assert "'grip'" in rig.report.subject
    rig.surroundings.joints["grip"] = np.pi / 2
    rig.run(0.3, twist((0.05, 0, 0), frame="finger"))
    assert_moves_at(rig, (0, 0.05, 0))


@pytest.mark.parametrize("reference", ["tool", "frame"])
def test_a_rotation_turns_about_the_tool_or_about_the_frame(reference):
    rig = Rig(twist_reference=reference)
    before = rig.tool
    hinge = before[:3, 3] + (0.2, 0, 0)
    rig.surroundings.transforms["door"] = "base_link", lambda _: turned(0.7, hinge), 0.0
    rig.run(1.0 + rig.supervisor.output.latency, twist(angular=(0, 0, 0.5), frame="door"))
    turn = Rotation.from_matrix(rig.tool[:3, :3] @ before[:3, :3].T)
    np.testing.assert_allclose(turn.as_rotvec(), (0, 0, 0.48), atol=0.02)
    centre = hinge if reference == "frame" else before[:3, 3]
    np.testing.assert_allclose(rig.tool[:3, 3], centre + turn.apply(before[:3, 3] - centre), atol=1e-4)


@pytest.mark.parametrize("clock_offset", [0.0, -900.0, 3600.0])
def test_a_twist_follows_a_moving_frame_on_any_clock(clock_offset):
    rig = Rig()
    begin = rig.now

    def broadcast():
        stamp = rig.now + clock_offset
        rig.surroundings.transforms["table"] = "base_link", lambda _: turned(rig.now - begin), stamp

    rig.run(1.0, broadcast, twist((0.05, 0, 0), frame="table"))
    assert_moves_at(rig, 0.05 * np.array([np.cos(1.0), np.sin(1.0), 0]))
    rig.run(0.6, twist((0.05, 0, 0), frame="table"))
    assert rig.report.status is Status.STALE_TRANSFORM


def test_a_transform_that_died_long_ago_never_moves_the_arm():
    rig = Rig()
    for age in (100.0, 50.0):  # The second has changed since the last look, but that was long ago too.
        rig.surroundings.transforms["table"] = "base_link", lambda _: np.eye(4), rig.now - age
        rig.run(0.1, twist((0.05, 0, 0), frame="table"))
        assert rig.report.status is Status.STALE_TRANSFORM
        rig.run(0.6)
    assert not rig.sent


def test_a_frame_above_the_base_is_found_through_the_base():
    rig = Rig()
    rig.surroundings.transforms["base_link"] = "map", lambda _: turned(np.pi / 2), 0.0
    rig.surroundings.transforms["shelf"] = "map", lambda _: turned(np.pi), 0.0
    rig.run(0.3, twist((0.05, 0, 0), frame="shelf"))
    assert_moves_at(rig, (0, 0.05, 0))


def test_a_tf_frame_on_the_tool_moves_with_our_kinematics_and_not_with_slow_tf():
    rig = Rig()
    rig.surroundings.transforms["tool0"] = "base_link", lambda _: np.eye(4), 0.0
    rig.surroundings.transforms["probe"] = "tool0", lambda _: turned(np.pi / 2), 0.0
    rig.run(0.3, twist((0.05, 0, 0), frame="probe"))
    assert_moves_at(rig, rig.tool[:3, 1] * 0.05)


def test_a_pose_in_the_tool_s_frame_is_one_relative_move():
    rig = Rig()
    expected = rig.tool @ turned(0.1, (0, 0, 0.03))
    rig.submit(PoseRequest(turned(0.1, (0, 0, 0.03)), "tool0"))
    rig.run(1.2)
    np.testing.assert_allclose(rig.tool, expected, atol=1e-4)


@pytest.mark.parametrize("stamp", ["recent", 0.0, 5.0, 1e9])
def test_a_recent_stamp_places_a_pose_where_the_camera_was_and_any_other_is_ignored(stamp):
    rig = Rig()
    rig.run(0.2, twist((0, 0.1, 0)))
    seen_from, seen_at = rig.tool, rig.now
    rig.run(0.2, twist((0, 0.1, 0)))
    rig.run(0.3, twist())
    expected = (seen_from if stamp == "recent" else rig.tool) @ turned(0, (0, 0, 0.03))
    rig.submit(PoseRequest(turned(0, (0, 0, 0.03)), "tool0", seen_at if stamp == "recent" else stamp))
    rig.run(1.2)
    np.testing.assert_allclose(rig.tool, expected, atol=1e-4)


@pytest.mark.parametrize(("delay", "status"), [(0.1, Status.POSE_REACHED), (0.3, Status.UNKNOWN_FRAME)])
def test_a_pose_waits_a_moment_for_its_frame_and_no_longer(delay, status):
    rig = Rig()
    rig.submit(PoseRequest(turned(0, (0.01, 0, 0)), "part"))
    rig.run(delay)
    rig.surroundings.transforms["part"] = "base_link", lambda _: arm6r().pose(START), 0.0
    rig.run(0.8)
    assert rig.report.status is status
    assert bool(rig.sent) == (status is Status.POSE_REACHED)
