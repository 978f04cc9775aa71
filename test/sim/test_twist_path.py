import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from velocity_kinematics import TwistCommand
from velocity_kinematics.model.se3 import make_pose
from velocity_kinematics.sim.twist_path import path_errors

START = make_pose(Rotation.from_rotvec([0.3, -1.0, 0.5]).as_matrix(), [0.4, 0.1, 0.2])
# A helix of radius 0.1 about an axis through (0, 0.1, 0).
TWIST, TIMES = TwistCommand((0.05, 0.0, 0.01), (0.0, 0.0, 0.5), "tool"), np.linspace(0.0, 5.0, 500)


def on_helix(time, radius=0.1, tilt=0.0):
    angle = 0.5 * time
    position = [radius * np.sin(angle), 0.1 - radius * np.cos(angle), 0.01 * time]
    return START @ make_pose(Rotation.from_euler("ZX", [angle, tilt]).as_matrix(), position)


def test_a_motion_on_the_helix_has_no_error_whatever_its_timing():
    times = np.linspace(0, 2, 37) ** 2
    errors = path_errors(np.array([on_helix(time) for time in times]), TWIST, TIMES, 0.3)
    assert errors.times == pytest.approx(times, abs=1e-5)
    assert max(errors.distances.max(), errors.angles.max()) < 1e-6


def test_one_pose_off_the_helix_gives_its_distance_and_tilt():
    errors = path_errors(np.array([on_helix(0), on_helix(1.3, 0.102, 0.004), on_helix(3)]), TWIST, TIMES, 0.3)
    assert (errors.distances[1], errors.angles[1]) == pytest.approx((0.002, 0.004), rel=1e-3)
