"""Poses on `~/pose_target_cmds`: a steady stream is followed closely, and anything else is not overshot."""

import numpy as np
import pytest
from servo_rig import REAL_ARM, Rig, every

from velocity_kinematics import InputError, Status
from velocity_kinematics.model.se3 import make_pose
from velocity_kinematics.runtime.commands.pose_series import PoseSeries

# What MoveIt's published parameters for the Panda become.
DROP_IN = {"rate": 100.0, "max_jerk": 300.0, "max_acceleration": 10.0, "max_linear_speed": 0.2}


def send(rig, seconds, offset_at, rate=90, frame="", stamped=True, rest=0.0):
    """Poses at offsets from the tool's first. Returns the times since then, and the tool's offsets."""
    series, start, began = PoseSeries(), rig.tool, rig.now

    def pose():
        target = make_pose(np.eye(3) if frame else start[:3, :3], offset_at(rig.now - began))
        target[:3, 3] += 0.0 if frame else start[:3, 3]
        return series.receive(target, frame, rig.now * stamped, rig.now)

    rig.forget()
    rig.run(seconds, every(rig, 1 / rate, pose))
    rig.run(rest)
    way = rig.chain.pose(np.array(rig.path))[:, :3, 3] - start[:3, 3]
    return rig.period * np.arange(1, len(way) + 1), way


def circle(time):
    return 0.05 * np.stack([0.0 * time, np.sin(np.pi * time), np.cos(np.pi * time) - 1.0], axis=-1)


@pytest.mark.parametrize(
    ("settings", "stamped", "changes", "most"),
    [
        ({}, True, 1e6, 0.004),
        ({}, False, 1e6, 0.004),
        ({}, True, 30, 0.0045),
        ({"output": "position"}, True, 1e6, 0.002),
        (DROP_IN | {"pose_timeout": 0.1}, True, 1e6, 0.0055),
    ],
)
def test_a_circle_is_followed_more_closely_than_moveit_servo_does(settings, stamped, changes, most):
    """At its best, MoveIt is 6 mm off with trajectories, and 2.4 mm with arrays."""
    rig = Rig(**settings)
    times, way = send(rig, 1.2, lambda time: circle(np.floor(time * changes) / changes), stamped=stamped)
    errors = np.linalg.norm(way - circle(times), axis=1)[times > 0.6]
    assert np.sqrt(np.mean(errors**2)) < most
    assert rig.hardest_acceleration() < 1.001


@pytest.mark.parametrize(
    ("rate", "seconds", "offset_at"),
    [
        (1, 0.1, lambda _: 0.03),
        (50, 0.8, lambda time: 0.03 * (time > 0.2)),
        (5, 1.3, lambda time: 0.03 * time),
        (20, 0.19, lambda time: 0.2 * time),
    ],
    ids=["one", "repeated", "seldom", "few"],
)
def test_separate_poses_are_not_overshot(rate, seconds, offset_at):
    rig = Rig()
    _, way = send(rig, seconds, lambda time: (0, -offset_at(time), 0), rate, rest=0.6)
    assert rig.report.status is Status.POSE_REACHED
    assert -0.04 < way[-1, 1] < -0.025
    assert way[-1, 1] - way[:, 1].min() < 3e-5


@pytest.mark.parametrize("seconds", [0.61, 1.0], ids=["falls silent", "repeats its last"])
def test_the_tool_comes_back_to_where_a_stream_stops_dead(seconds):
    rig = Rig()
    _, way = send(rig, seconds, lambda time: (0, -0.15 * min(time, 0.6), 0), rest=0.6)
    assert way[:, 1].min() > -0.09 - 0.012
    assert way[-1] == pytest.approx([0, -0.09, 0], abs=1e-4)
    assert rig.report.status is Status.POSE_REACHED


def test_a_stream_that_is_too_fast_is_followed_at_the_speed_limit():
    rig = Rig(max_linear_speed=0.05)
    _, way = send(rig, 0.5, lambda time: (0, -0.2 * time, 0))
    assert np.linalg.norm(np.diff(way, axis=0), axis=1).max() / rig.period == pytest.approx(0.05, rel=0.01)


@pytest.mark.parametrize("settings", [{}, {"output": "position"}, DROP_IN, REAL_ARM])
def test_a_client_that_adds_steps_to_the_measured_pose_can_stop_the_arm(settings):
    rig = Rig(**settings)
    start = rig.tool[:3, 3]

    def ahead(time):
        return rig.chain.pose(rig.states.positions)[:3, 3] - start - (0, 0.002 * (time < 0.4), 0)

    times, way = send(rig, 1.2, ahead)
    assert way[-1, 1] < -0.01
    assert np.ptp(way[times > 0.4, 1]) < 0.02
    assert np.ptp(way[times > 1.0, 1]) < 0.001


def test_steps_in_the_tools_frame_are_no_motion_to_predict():
    rig = Rig()
    _, way = send(rig, 0.5, lambda _: (0, 0, 0.002), frame="tool0")
    assert 0.005 < np.linalg.norm(way[-1]) < 0.015


def test_a_pose_from_a_recording_is_refused_and_one_from_another_clock_is_not():
    now = 1.8e9
    with pytest.raises(InputError, match="86400 s old"):
        PoseSeries().receive(np.eye(4), "", now - 86400.0, now)
    assert all(PoseSeries().receive(np.eye(4), "", stamp, now) for stamp in (0.0, 5000.0, now - 30.0))


@pytest.mark.parametrize("output", ["trajectory", "position"])
def test_the_tool_keeps_close_after_a_late_cycle_and_to_poses_that_are_old_on_arrival(output):
    rig = Rig(output=output)
    series, start, began = PoseSeries(), rig.tool, rig.now

    def pose():
        target = make_pose(start[:3, :3], start[:3, 3] - (0, 0.1 * (rig.now - began), 0))
        return series.receive(target, "", rig.now - 0.05, rig.now)

    rig.run(0.4, every(rig, 0.012, pose))
    rig.wait(0.016)
    poses = every(rig, 0.012, pose)
    for _ in range(12):
        rig.run(0.04, poses)
        assert 0.0 < 0.1 * (rig.now - began) - (start[1, 3] - rig.tool[1, 3]) < 0.003
