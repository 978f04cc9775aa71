"""How far a measured motion strays from the path of a constant twist."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from velocity_kinematics.model.arrays import Array
from velocity_kinematics.model.se3 import exp_twist, inverse_pose

SAMPLES = 500  # Of the ideal path. Between them it is taken as straight: under 1 µm off on the tour's helix.


@dataclass(frozen=True)
class PathError:
    """How far along its path the tool came, in m, and the worst that it was off it, in m and rad."""

    travel: float
    distance: float
    angle: float


def path_error(poses: Array, body_twist: Array, seconds: float) -> PathError:
    """Compare poses with poses[0] exp(V t), 0 ≤ t ≤ `seconds`, whatever their timing. V must move the tip."""
    relative = inverse_pose(poses[0]) @ poses
    times = np.linspace(0.0, seconds, SAMPLES)
    ideal = np.array([exp_twist(body_twist * time) for time in times])
    nearest = KDTree(ideal[:, :3, 3]).query(relative[:, :3, 3])[1]
    offset = relative[:, :3, 3] - ideal[nearest, :3, 3]
    velocity, speed = ideal[nearest, :3, :3] @ body_twist[3:], float(np.linalg.norm(body_twist[3:]))
    lead = (offset * velocity).sum(axis=1) / speed**2
    reached = times[nearest] + lead
    turn = Rotation.from_rotvec(np.outer(reached, body_twist[:3])).inv() * Rotation.from_matrix(
        relative[:, :3, :3]
    )
    aside = np.linalg.norm(offset - lead[:, None] * velocity, axis=1)
    return PathError(float(reached.max()) * speed, float(aside.max()), float(turn.magnitude().max()))
