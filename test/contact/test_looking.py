"""Look-at, with a camera of 30 Hz and 66 ms of latency on an arm with delay, lag and droop."""

from dataclasses import replace

import numpy as np
import pytest
from job_rig import CAMERA, JobRig
from servo_rig import twist

from velocity_kinematics import InputError, Status
from velocity_kinematics.demo.figures import aim_error
from velocity_kinematics.model.se3 import make_pose

SECOND = 250  # Cycles


def watching(chain="arm6r", camera=CAMERA, ahead=(0, 0, 0.5), **settings):
    """The rig, and a point in front of its camera."""
    rig = JobRig(chain, camera_frame=camera, **settings)
    return rig, (rig.link(camera) @ [*ahead, 1])[:3]


def there_and_back(start, direction, turn=1.6):
    return lambda time: start + 0.1 * np.asarray(direction) * (turn - abs(time - turn))


def fixed(rig, point):
    return lambda: rig.jobs.look_at(np.asarray(point), "base_link", 0.0, rig.now)


def worst_aim(rig):
    """From 1 s after each change of the target's velocity."""
    return max(rig.aims[SECOND : round(1.6 * SECOND)] + rig.aims[round(2.6 * SECOND) :])


@pytest.mark.parametrize(
    ("chain", "camera", "axis", "noise", "most"),
    [
        ("arm6r", CAMERA, 0, 0.0, 0.1),
        ("arm6r", CAMERA, 1, 0.002, 0.7),
        ("arm7r", CAMERA, 1, 0.0, 0.1),
        ("ur5e", "tool0", 0, 0.0, 0.1),
    ],
)
def test_the_camera_stays_on_a_moving_target(chain, camera, axis, noise, most):
    rig, start = watching(chain, camera)
    before = rig.link(camera)
    rig.run(3.2, rig.camera(there_and_back(start, before[:3, axis]), noise=noise))
    assert worst_aim(rig) < most
    assert rig.link(camera)[:3, 3] == pytest.approx(before[:3, 3], abs=3e-3)
    assert rig.report.status is Status.LOOKING


def test_a_twist_moves_and_rolls_the_camera_while_it_stays_on_target():
    rig, target = watching(droop=0.0)
    before = rig.link(CAMERA)
    request = twist((0.05, 0.1, 0), 0.2 * before[:3, 2] + 0.3 * before[:3, 0])
    rig.run(0.1, fixed(rig, target))
    rig.run(1.2, rig.camera(lambda _: target), request)
    assert max(rig.aims) < 0.6
    after = rig.link(CAMERA)
    assert after[:3, 3] - before[:3, 3] == pytest.approx([0.056, 0.112, 0], abs=4e-3)
    assert after[:3, 0] @ before[:3, 1] == pytest.approx(0.22, abs=0.05)


def test_at_a_set_distance_a_sideways_twist_orbits_the_target():
    rig, target = watching(look_at_distance=0.45)
    rig.run(1.8, rig.camera(lambda _: target), twist((0.05, 0, 0.1), frame=CAMERA))
    assert np.linalg.norm(target - rig.link(CAMERA)[:3, 3]) == pytest.approx(0.45, abs=1e-3)
    assert rig.aims[-1] < 0.1


def test_on_a_resting_target_the_output_falls_silent():
    rig, target = watching(ahead=(0.05, 0, 0.5))
    rig.run(2.5, fixed(rig, target))
    assert aim_error(rig.link(CAMERA), target) < 0.05
    assert rig.is_silent_and_still(fixed(rig, target))


@pytest.mark.parametrize("stamp", [lambda _: 0.0, lambda time: time + 1e6])
def test_sightings_without_a_usable_stamp_are_followed_slowly_and_stably(stamp):
    rig, target = watching(ahead=(0.1, 0, 0.5))
    rig.run(2.0, rig.camera(lambda _: target, latency=0.15, stamp=stamp))
    assert max(rig.aims[-100:]) < 0.2
    assert "stamps are not of this clock" in rig.report.message


def test_a_new_target_is_not_taken_for_a_fast_one():
    rig, target = watching()
    other = target + 0.2 * rig.link(CAMERA)[:3, 0]
    rig.run(2.2, rig.camera(lambda time: target if time < 0.5 else other))
    assert np.diff(rig.aims[SECOND // 2 + 5 :]).max() < 0.03  # It never swings past.
    assert rig.aims[-1] < 0.1


def test_a_lost_target_stops_the_tracking_and_says_so_while_the_twist_goes_on():
    rig, start = watching()
    aside = twist((0, 0.02, 0))
    rig.run(0.6, rig.camera(there_and_back(start, (1, 0, 0))), aside)
    rig.run(0.7, aside)
    before = rig.tool
    rig.run(0.2, aside)
    assert rig.report.message == "the camera's target is lost: its points have stopped"
    assert rig.tool == pytest.approx(make_pose(before[:3, :3], before[:3, 3] + (0, 0.004, 0)), abs=1e-4)


def test_a_tf_frame_that_hangs_on_the_camera_is_placed_by_its_stamp_and_missed_when_it_stops():
    rig, start = watching(look_at_frame="marker")
    assert rig.report.message == "the camera's target is lost: unknown frame: 'marker'"

    def broadcast(point, stamp):
        rig.surroundings.transforms["marker"] = CAMERA, lambda _: make_pose(np.eye(3), point), stamp

    rig.run(3.2, rig.camera(there_and_back(start, (0, 1, 0)), report=broadcast))
    assert worst_aim(rig) < 0.1
    rig.run(0.8)
    assert (rig.report.status, rig.is_silent_and_still()) == (Status.TARGET_LOST, True)
    with pytest.raises(InputError, match="empty it to look at points"):
        fixed(rig, start)()
    rig.jobs.settings = replace(rig.jobs.settings, look_at_frame="")
    rig.run(0.02)
    assert rig.report.status is Status.IDLE


def test_a_static_frame_is_looked_at():
    rig, target = watching(ahead=(0.1, 0.1, 0.5), look_at_frame="bin")
    rig.surroundings.transforms["bin"] = "base_link", lambda _: make_pose(np.eye(3), target), 0.0
    rig.run(1.5)
    assert aim_error(rig.link(CAMERA), target) < 0.1


def test_the_camera_turns_gently_toward_a_target_straight_behind_it():
    rig, target = watching(ahead=(0, 0, -0.5), droop=0.0, noise=0.0)
    rig.run(1.0, fixed(rig, target))
    assert 180 - aim_error(rig.link(CAMERA), target) == pytest.approx(np.degrees(0.45), abs=3.0)


def test_a_target_on_the_camera_moves_nothing():
    rig, target = watching(ahead=(0.001, 0, 0))
    assert rig.is_silent_and_still(fixed(rig, target))
    assert rig.report.message == "the camera's target is lost: it is on the camera"


def test_a_twist_cannot_drive_the_camera_through_its_target():
    rig, target = watching(ahead=(0, 0, 0.1), droop=0.0)
    rig.run(1.5, fixed(rig, target), twist((0, 0, 0.1), frame=CAMERA))
    assert np.linalg.norm(target - rig.link(CAMERA)[:3, 3]) == pytest.approx(0.05, abs=2e-3)


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"camera_frame": "link3", "look_at_frame": "base_link"}, "'link3' does not move with the tool"),
        ({"camera_frame": "webcam", "look_at_frame": "base_link"}, "unknown frame: 'webcam'"),
        ({"camera_frame": CAMERA, "look_at_frame": "tool0"}, "'tool0' moves with the camera"),
    ],
)
def test_frames_that_cannot_work_are_named_and_move_nothing(settings, reason):
    rig = JobRig(**settings)
    assert rig.is_silent_and_still()
    assert reason in rig.report.message


@pytest.mark.parametrize("interruption", ["pause", "emergency stop"])
def test_after_a_pause_or_a_fault_a_frame_is_looked_at_only_when_it_is_set_again(interruption):
    rig, target = watching(ahead=(0.4, 0, 0.4), look_at_frame="bin")
    rig.surroundings.transforms["bin"] = "base_link", lambda _: make_pose(np.eye(3), target), 0.0
    rig.connected = interruption == "pause"
    rig.run(0.1)
    rig.supervisor.pause(interruption == "pause")
    rig.run(0.9)
    rig.supervisor.pause(False)
    rig.connected = True
    rig.run(3.0)
    assert rig.is_silent_and_still() and "set look_at_frame again" in rig.report.message
    before = aim_error(rig.link(CAMERA), target)
    rig.jobs.watch_frame()
    rig.run(1.2)
    assert aim_error(rig.link(CAMERA), target) < before - 10.0
