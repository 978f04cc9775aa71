"""Rigid motions: exp, log and the adjoint. Twists are (ω, v), angular first."""

import math
from collections.abc import Sequence
from operator import sub

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from velocity_kinematics.model.arrays import Array, as_array, as_pose

# rad. Below this, (θ − sin θ)/θ³ loses digits, and two terms of its series are exact.
_SMALL_ANGLE = 1e-3


def skew(vector: Array) -> Array:
    """The matrix of the cross product: skew(a) @ b = a × b."""
    x, y, z = vector
    return np.array([[0.0, -z, y], [z, 0.0, -x], [-y, x, 0.0]])


def make_pose(rotation: ArrayLike, position: ArrayLike) -> Array:
    """The 4×4 pose with this 3×3 rotation and this origin."""
    pose = np.eye(4)
    pose[:3, :3] = rotation
    pose[:3, 3] = position
    return pose


def inverse_pose(a_T_b: Array) -> Array:
    """b_T_a."""
    b_R_a = a_T_b[:3, :3].T
    return make_pose(b_R_a, -b_R_a @ a_T_b[:3, 3])


def transform_points(a_T_b: Array, points: Array) -> Array:
    """Points (..., 3) of frame b, in frame a."""
    return np.asarray(points @ a_T_b[:3, :3].T + a_T_b[:3, 3])


def adjoint(a_T_b: ArrayLike) -> Array:
    """The 6×6 matrix that takes a twist from frame b to frame a: Ad(T) = [[R, 0], [[p]R, R]]."""
    pose = as_pose(a_T_b, "pose")
    matrix = np.zeros((6, 6))
    matrix[:3, :3] = matrix[3:, 3:] = pose[:3, :3]
    matrix[3:, :3] = skew(pose[:3, 3]) @ pose[:3, :3]
    return matrix


def exp_twist(twist: ArrayLike) -> Array:
    """The 4×4 pose that a constant twist (ω, v) reaches from the identity in one second."""
    omega, v = np.array(as_array(twist, (6,), "twist")).reshape(2, 3)
    return make_pose(rotation_of(omega.tolist()), _sweep(omega) @ v)


def log_pose(pose: ArrayLike) -> Array:
    """The twist (ω, v) with |ω| ≤ π whose `exp_twist` is this pose."""
    checked = as_pose(pose, "pose")
    omega = Rotation.from_matrix(checked[:3, :3]).as_rotvec()
    return np.concatenate([omega, np.linalg.solve(_sweep(omega), checked[:3, 3])])


def rotation_vector(rotation: Array) -> list[float]:
    """The axis times the angle. SciPy's `Rotation` takes longer than a whole servo step."""
    (xx, xy, xz), (yx, yy, yz), (zx, zy, zz) = rotation.tolist()
    x, y, z = zy - yz, xz - zx, yx - xy
    sine, cosine = math.hypot(x, y, z), xx + yy + zz - 1.0  # Both doubled.
    angle = math.atan2(sine, cosine)
    if cosine < 0.0 and sine < 1e-6:  # Half a turn: R + I = 2 a aᵀ.
        x, y, z = max(([xx + 1, yx, zx], [xy, yy + 1, zy], [xz, yz, zz + 1]), key=lambda c: math.hypot(*c))
        sine = math.hypot(x, y, z)
    gain = angle / sine if sine > 0.0 else 0.0
    return [x * gain, y * gain, z * gain]


def rotation_of(vector: Sequence[float]) -> Array:
    """The 3×3 rotation about this axis times angle: the inverse of `rotation_vector`."""
    angle = math.hypot(*vector)
    gain = math.sin(0.5 * angle) / angle if angle > 0.0 else 0.0
    x, y, z, w = vector[0] * gain, vector[1] * gain, vector[2] * gain, math.cos(0.5 * angle)
    halves = [
        [0.5 - y * y - z * z, x * y - z * w, x * z + y * w],
        [x * y + z * w, 0.5 - x * x - z * z, y * z - x * w],
        [x * z - y * w, y * z + x * w, 0.5 - x * x - y * y],
    ]
    return np.multiply(halves, 2.0, dtype=np.float64)


def pose_error(rotation: Array, position: Array, to_rotation: Array, to_position: Array) -> list[float]:
    """The (ω, v), in base axes, that goes from one pose to another along a straight line in one second."""
    return [*rotation_vector(to_rotation.dot(rotation.T)), *map(sub, to_position.tolist(), position.tolist())]


def _sweep(omega: Array) -> Array:
    """∫₀¹ exp([ω]t) dt, which turns a twist's v into the displacement that it causes."""
    angle = float(np.linalg.norm(omega))
    first = 0.5 * np.sinc(angle / (2.0 * np.pi)) ** 2
    second = 1 / 6 - angle**2 / 120 if angle < _SMALL_ANGLE else (angle - np.sin(angle)) / angle**3
    cross = skew(omega)
    return np.asarray(np.eye(3) + first * cross + second * cross @ cross)
