import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from velocity_kinematics.demo.paths import path_error
from velocity_kinematics.model.se3 import make_pose

START = make_pose(Rotation.from_rotvec([0.3, -1.0, 0.5]).as_matrix(), [0.4, 0.1, 0.2])
TWIST = np.array([0.0, 0.0, 0.5, 0.05, 0.0, 0.01])  # A helix of radius 0.1 about an axis through (0, 0.1, 0).


def on_helix(time, radius=0.1, tilt=0.0):
    angle = 0.5 * time
    position = [radius * np.sin(angle), 0.1 - radius * np.cos(angle), 0.01 * time]
    return START @ make_pose(Rotation.from_euler("ZX", [angle, tilt]).as_matrix(), position)


def test_a_motion_on_the_helix_has_no_error_whatever_its_timing():
    error = path_error(np.array([on_helix(time**2) for time in np.linspace(0, 2, 37)]), TWIST, 5.0)
    assert error.travel == pytest.approx(4 * np.hypot(0.05, 0.01))
    assert (error.distance, error.angle) == pytest.approx((0, 0), abs=1e-6)


def test_one_pose_off_the_helix_gives_its_distance_and_tilt():
    error = path_error(np.array([on_helix(0), on_helix(1.3, 0.102, 0.004), on_helix(3)]), TWIST, 5.0)
    assert (error.distance, error.angle) == pytest.approx((0.002, 0.004), rel=1e-3)
