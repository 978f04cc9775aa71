"""The resolved-rate laws of the textbooks, with no regard for any limit."""

import numpy as np
from numpy.typing import ArrayLike

from velocity_kinematics.errors import InputError
from velocity_kinematics.model.arrays import Array, as_array, as_floats, require_finite

# Share of the largest singular value below which another one is rounding error.
_RANK_TOLERANCE = 1e-12


def textbook_rates(jacobian: ArrayLike, twist: ArrayLike, damping: float = 0.0) -> Array:
    """q̇ = Jᵀ(JJᵀ + λ²I)⁻¹ ξ: damped least squares, which at λ = 0 is the pseudo-inverse J⁺ξ."""
    matrix = as_floats(jacobian, "jacobian")
    if matrix.ndim != 2 or not matrix.size:
        raise InputError(f"jacobian must be a matrix, not shape {matrix.shape}")
    require_finite(matrix, "jacobian")
    left, sigma, right = np.linalg.svd(matrix, full_matrices=False)
    kept = sigma > _RANK_TOLERANCE * sigma[0]
    gains = sigma[kept] / (sigma[kept] ** 2 + as_array(damping, (), "damping") ** 2)
    return np.asarray((as_array(twist, matrix.shape[:1], "twist") @ left[:, kept] * gains) @ right[kept])
