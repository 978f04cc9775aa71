"""A small quadratic program, solved by SciPy's non-negative least squares.

The reduction is Lawson and Hanson's least-distance programming. It needs no starting point, takes any
number of dependent rows, and tells an infeasible problem from a solved one.
"""

import numpy as np
from scipy.optimize import nnls

from velocity_kinematics.control.limits.margins import NoSolutionError
from velocity_kinematics.model.arrays import Array

_TINY = 1e-100  # Keeps a row of zeros from being divided by zero.
_FAR = 1e8  # Further than any solution lies.
_INFEASIBLE = 1e-10  # 1 / |x| of no solution.


def least_distance(matrix: Array, bounds: Array) -> tuple[Array, Array]:
    """The shortest x with `matrix` · x ≥ `bounds`, and the multiplier of each row."""
    dual = np.empty((matrix.shape[1] + 1, len(bounds)))
    dual[:-1], dual[-1] = matrix.T, bounds
    norms = np.sqrt(np.einsum("ij,ij->i", matrix, matrix)) + _TINY
    dual /= norms
    np.maximum(dual[-1], -_FAR, out=dual[-1])
    target = np.zeros(len(dual))
    target[-1] = 1.0
    try:
        pushes, residual = nnls(dual, target, maxiter=10 * sum(dual.shape))
    except (RuntimeError, ValueError, np.linalg.LinAlgError):  # Out of iterations, or not finite.
        raise NoSolutionError from None
    if not residual > _INFEASIBLE:
        raise NoSolutionError
    return dual[:-1].dot(pushes) / residual**2, pushes / (norms * residual**2)
