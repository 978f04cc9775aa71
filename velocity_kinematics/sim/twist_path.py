"""The path that a constant twist describes, and how far a motion is off it."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from velocity_kinematics.model.arrays import Array
from velocity_kinematics.model.se3 import exp_twist
from velocity_kinematics.references.commands import TwistCommand


class PathErrors(NamedTuple):
    """For each pose of a motion, from the nearest pose of the path."""

    times: Array
    """s: when the twist itself would be at that nearest pose."""
    angles: Array
    distances: Array


def path_errors(poses: Array, command: TwistCommand, times: Array, length: float) -> PathErrors:
    """The path begins at the first pose, and is sampled at these even `times`. 1 rad counts as `length` m."""
    reached = _nearest_steps(poses, commanded_poses(poses[0], command, times), length) * times[1]
    errors = pose_errors(poses, commanded_poses(poses[0], command, reached))
    return PathErrors(reached, *np.linalg.norm(errors.reshape(-1, 2, 3), axis=2).T)


def commanded_poses(first: Array, command: TwistCommand, times: Array) -> Array:
    """A constant twist in the tool's axes is a helix; in the base's, a straight line with a steady turn."""
    if command.frame == "tool":
        twist = np.concatenate([command.angular, command.linear])
        return np.array([first @ exp_twist(twist * time) for time in times])
    poses = np.tile(first, (len(times), 1, 1))
    poses[:, :3, :3] = Rotation.from_rotvec(np.outer(times, command.angular)).as_matrix() @ first[:3, :3]
    poses[:, :3, 3] += np.outer(times, command.linear)
    return poses


def pose_errors(pose: Array, target: Array) -> Array:
    """The turn and the move, in base axes, that lead to the target."""
    turn = Rotation.from_matrix(target[..., :3, :3] @ pose[..., :3, :3].swapaxes(-1, -2)).as_rotvec()
    return np.concatenate([turn, target[..., :3, 3] - pose[..., :3, 3]], axis=-1)


def _nearest_steps(poses: Array, path: Array, length: float) -> Array:
    """In steps, with a fraction: where the path comes nearest to each pose, 1 rad counting as `length`."""
    weights = np.array([length / np.sqrt(2.0)] * 3 + [1.0])
    points, corners = ((each[:, :3] * weights).reshape(-1, 12) for each in (poses, path))
    if not np.ptp(corners, axis=0).any():
        return np.zeros(len(points))
    index = KDTree(corners).query(points)[1]
    tangent = np.gradient(corners, axis=0)[index]
    fraction = ((points - corners[index]) * tangent).sum(axis=1) / (tangent**2).sum(axis=1).clip(1e-300)
    return np.asarray((index + fraction.clip(-1.0, 1.0)).clip(0.0))
