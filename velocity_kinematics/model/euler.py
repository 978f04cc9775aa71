"""ZYX Euler angles (yaw ψ, pitch θ, roll φ), with R = Rz(ψ) Ry(θ) Rx(φ), and their rates."""

import numpy as np
from numpy.typing import ArrayLike

from velocity_kinematics.errors import GimbalLockError
from velocity_kinematics.model.arrays import Array, as_array

# cos θ below which the yaw is rounding error, and Euler rates would pass 1e8 times the true ones.
_GIMBAL_LOCK = 1e-8


def euler_rate_matrix(angles: ArrayLike) -> Array:
    """E, with ω = E (ψ̇, θ̇, φ̇) in base axes, at `angles` = (ψ, θ, φ). det E = −cos θ."""
    yaw, pitch, _ = as_array(angles, (3,), "angles")
    return np.array(
        [
            [0.0, -np.sin(yaw), np.cos(yaw) * np.cos(pitch)],
            [0.0, np.cos(yaw), np.sin(yaw) * np.cos(pitch)],
            [1.0, 0.0, -np.sin(pitch)],
        ]
    )


def euler_rates(rotation: Array, omega: Array) -> Array:
    """E⁻¹ω for rotations (..., 3, 3) and angular velocities in columns, (..., 3, n)."""
    x, y, z = (rotation[..., row, 0, None] for row in range(3))  # cos θ cos ψ, cos θ sin ψ, −sin θ
    cos_pitch = np.hypot(x, y)
    if (cos_pitch < _GIMBAL_LOCK).any():
        raise GimbalLockError(
            "gimbal lock: the tip's pitch is ±90°, where ZYX Euler rates do not exist. This is not a "
            "singularity of the arm; the space, body and hybrid Jacobians are still valid"
        )
    omega_x, omega_y, omega_z = (omega[..., row, :] for row in range(3))
    roll = (x * omega_x + y * omega_y) / cos_pitch**2
    pitch = (x * omega_y - y * omega_x) / cos_pitch
    return np.stack([omega_z - z * roll, pitch, roll], axis=-2)
