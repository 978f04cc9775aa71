"""The servo's curve through some poses, measured by the distance along it."""

import numpy as np
from numpy.typing import ArrayLike

from velocity_kinematics.analysis.directions import vector_text
from velocity_kinematics.analysis.inverse_kinematics import FARTHEST
from velocity_kinematics.errors import InputError
from velocity_kinematics.model.arrays import Array, as_floats, as_pose
from velocity_kinematics.references.commands import MOST_POSES, SAME_POSE
from velocity_kinematics.references.path_curve import PathCurve


class Curve:
    """Its time is the distance, so its twists are those of 1 m/s.

    A repeated pose adds no distance. Where the tool turns on the spot, a radian counts as `length` m.
    """

    def __init__(self, poses: ArrayLike, length: float) -> None:
        given = as_floats(poses, "poses")
        if given.ndim != 3 or not 0 < len(given) <= MOST_POSES:
            raise InputError(f"poses must be 1 to {MOST_POSES:,} arrays of 4×4, not shape {given.shape}")
        self.poses = as_pose(given, "poses", given.shape[:1])
        if np.abs(self.poses).max() > FARTHEST:
            raise InputError(f"poses must be within ±{FARTHEST:g} m")
        moves = np.linalg.norm(np.diff(self.poses[:, :3, 3], axis=0), axis=1)
        chords = np.linalg.norm(np.diff(self.poses[:, :3, :3], axis=0), axis=(1, 2))  # √8 sin(angle / 2)
        turns = 2.0 * np.arcsin(np.minimum(chords / np.sqrt(8.0), 1.0))
        steps = np.where(moves > SAME_POSE, moves, length * turns * (turns > SAME_POSE))
        self.distances = np.concatenate([[0.0], np.cumsum(steps)])
        self.end = float(self.distances[-1])
        distinct, first = np.unique(self.distances, return_index=True)
        self._curve = PathCurve(distinct, self.poses[first])
        self.knots = self._curve.knots

    def at(self, distances: ArrayLike) -> tuple[Array, Array]:
        """The poses (m, 4, 4) and the twists (m, 6) at these distances."""
        samples = [self._curve.at(distance) for distance in np.ravel(distances).tolist()]
        poses = np.zeros((len(samples), 4, 4))
        poses[:, :3, :3], poses[:, :3, 3], twists = zip(*samples, strict=True)
        poses[:, 3, 3] = 1.0
        return poses, np.array(twists)

    def place(self, distance: float) -> str:
        """Such as "at pose 12, 0.106 m along the path, at (0.5, 0.1, 0.2) m"."""
        index = int(np.searchsorted(self.distances, distance))
        word = "at" if self.distances[index] == distance else "before"
        position = vector_text(self._curve.at(distance)[1], 3)
        return f"{word} pose {index}, {distance:.3f} m along the path, at {position} m"
