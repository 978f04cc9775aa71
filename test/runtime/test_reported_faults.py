"""What people report of other servos, through the supervisor and the simulated controller."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from servo_rig import REAL_ARM, START, Rig, twist

from velocity_kinematics import Chain, Status, bundled_urdf


def turn_between(before, after):
    return Rotation.from_matrix(after[:3, :3] @ before[:3, :3].T).magnitude()


def test_at_full_stretch_only_the_lost_direction_slows():
    rig = Rig()
    outward = rig.tool[:3, 3] * (1, 1, 0)
    rig.run(2.5, twist(0.25 * outward / np.linalg.norm(outward)))
    assert rig.report.status is Status.SINGULARITY
    assert "elbow" in rig.report.subject
    assert rig.is_silent_and_still(twist(outward))
    stretched = rig.tool
    rig.run(0.5, twist(angular=(0, 0, 0.5), frame="tool0"))
    assert turn_between(stretched, rig.tool) > 0.2
    rig.run(1.0, twist(-0.1 * outward / np.linalg.norm(outward)))
    assert np.linalg.norm(rig.tool[:3, 3] - stretched[:3, 3]) > 0.06


def test_it_leaves_the_posture_of_all_zeros():
    rig = Rig(start=[0.0] * 6)
    before = rig.tool[:3, 3]
    rig.run(2.0, twist((-0.1, 0, 0)))
    moved = rig.tool[:3, 3] - before
    assert moved[0] < -0.1
    assert np.abs(moved[1:]).max() < 0.002


@pytest.mark.parametrize(("tip", "axes"), [("link4", ["x", "y", "z"]), ("link5", ["x", "y", "z", "rz"])])
def test_an_arm_of_four_or_five_joints_moves_along_the_selected_axes(tip, axes):
    chain = Chain.from_urdf_file(bundled_urdf("arm6r"), tip=tip)
    rig = Rig(chain, START[: len(chain.joint_names)], controlled_axes=axes)
    before = rig.tool[:3, 3]
    rig.run(1.0 + rig.supervisor.output.latency, twist((0, 0.05, 0)))
    np.testing.assert_allclose(rig.tool[:3, 3] - before, (0, 0.05, 0), atol=1e-3)
    assert rig.report.status is Status.OK


def test_the_arm_does_not_sink_while_the_command_is_zero():
    rig = Rig(output="position", **REAL_ARM)
    rig.run(2.0, twist())
    np.testing.assert_allclose(rig.arm.positions, START, atol=1e-9)


def test_a_pure_rotation_leaves_the_tool_point_in_place():
    rig = Rig()
    before = rig.tool
    rig.run(1.0, twist(angular=(0.3, -0.2, 0.3)))
    assert turn_between(before, rig.tool) > 0.4
    assert np.abs(rig.chain.pose(np.array(rig.path))[:, :3, 3] - before[:3, 3]).max() < 1e-4


@pytest.mark.parametrize("rate", [50, 250, 1000])
def test_the_speed_is_the_commanded_one_at_any_rate(rate):
    rig = Rig(rate=rate, **REAL_ARM)
    rig.run(0.3, twist((0, 0, 0.08)))
    before = rig.tool[2, 3]
    rig.run(0.5, twist((0, 0, 0.08)))
    assert (rig.tool[2, 3] - before) / 0.5 == pytest.approx(0.08, rel=0.02)


def test_at_a_joint_limit_the_whole_motion_stops_on_its_path_and_does_not_chatter():
    rig = Rig(start=(2.9, *START[1:]))
    before, along = rig.tool, np.array([-np.sin(2.9), np.cos(2.9), 0])
    rig.run(1.5, twist(0.2 * along))
    assert (rig.report.status, rig.report.subject) == (Status.JOINT_LIMIT, "joint1")
    assert turn_between(before, rig.tool) < 1e-3
    assert np.linalg.norm(np.cross(rig.tool[:3, 3] - before[:3, 3], along)) < 1e-3
    assert rig.is_silent_and_still(twist(0.2 * along))


def test_started_outside_a_limit_it_may_move_back_in_and_not_further_out():
    rig = Rig(start=(3.2, *START[1:]))
    assert rig.is_silent_and_still(rig.jog(joint1=0.3))
    assert rig.report.status is Status.JOINT_LIMIT
    rig.run(0.7, rig.jog(joint1=-0.3))
    assert rig.arm.positions[0] < 3.05


def test_on_resuming_it_starts_from_where_the_arm_is():
    rig = Rig(output="position")
    rig.run(0.2, twist((0, 0.1, 0)))
    rig.supervisor.pause(True)
    rig.run(0.2)
    elsewhere = np.add(START, 0.3)
    rig.arm.command_positions(elsewhere, rig.now)
    rig.run(0.02)
    rig.supervisor.pause(False)
    rig.forget()
    rig.run(0.1, twist((0, 0.1, 0)))
    np.testing.assert_allclose(rig.sent[0][1], elsewhere, atol=1e-3)


def test_a_continuous_joint_that_is_reported_wrapped_turns_on_past_half_a_turn():
    text = bundled_urdf("arm6r").read_text().replace('"joint6" type="revolute"', '"joint6" type="continuous"')
    rig = Rig(Chain.from_urdf(text), (*START[:5], 2.9))
    report = rig.report_state
    rig.report_state = lambda q: report((q + np.pi) % (2 * np.pi) - np.pi)
    for _ in range(2):
        rig.run(0.5, rig.jog(joint6=0.8))
        rig.run(0.7, rig.jog(joint6=0.0))
    assert rig.arm.positions[5] == pytest.approx(3.7, abs=0.01)
    assert max(rig.statuses) < Status.NOT_FOLLOWING
