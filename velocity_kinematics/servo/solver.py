"""The servo's one solver: small quadratic programs, through SciPy's non-negative least squares.

The reduction is Lawson and Hanson's least-distance programming. It needs no starting point, takes any
number of dependent rows, and tells an infeasible problem from a solved one.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtri
from scipy.optimize import nnls

from velocity_kinematics.model.arrays import Array

# A row this much shorter than the longest has no direction.
_NO_ROW = 1e-12
# With the largest bound scaled to 1: the miss that is rounding error, and the |x|⁻² of no solution.
_TOLERANCE = 1e-6
_INFEASIBLE = 1e-15
_FAR = 1e8  # Further than any solution lies.


class NoSolutionError(Exception):
    """No motion keeps all constraints. The argument, if any, names the one at fault."""


class Solution(NamedTuple):
    x: Array
    multipliers: Array
    """For each row, how hard it pushes; zero where it is not active."""


def least_distance(matrix: Array, bounds: Array) -> Solution:
    """The shortest x with `matrix` · x ≥ `bounds`."""
    count = matrix.shape[1]
    norms = np.sqrt(np.square(matrix).dot(np.ones(count)))
    norms = np.maximum(norms, _NO_ROW * max([1e-100, *norms.tolist()]))
    distances = bounds / norms
    if (scale := max([0.0, *distances.tolist()])) == 0.0 and not math.isnan(sum(distances.tolist())):
        return Solution(np.zeros(count), np.zeros(len(bounds)))
    dual, target = np.empty((count + 1, len(bounds))), np.zeros(count + 1)
    dual[:-1], dual[-1], target[-1] = matrix.T / norms, np.maximum(distances / (scale or 1.0), -_FAR), 1.0
    try:
        weights = nnls(dual, target, maxiter=10 * (count + len(bounds)))[0]
    except (RuntimeError, ValueError, np.linalg.LinAlgError):  # Out of iterations, or not finite.
        raise NoSolutionError from None
    pushed = dual.dot(weights)
    slack = 1.0 - pushed[-1]
    if not slack > _INFEASIBLE:
        raise NoSolutionError
    x = pushed[:-1] / slack
    if max((dual[-1] - x.dot(dual[:-1])).tolist()) > _TOLERANCE * (1.0 + math.hypot(*x.tolist())):
        raise NoSolutionError
    return Solution(x * scale, weights * (scale / slack) / norms)


def cheapest(matrix: Array, bounds: Array, model: Array, wanted: Array) -> Solution:
    """The x with the least |x|² + |`model` · x − `wanted`|², and `matrix` · x ≥ `bounds`."""
    hessian = model.T.dot(model)
    hessian.flat[:: len(hessian) + 1] += 1.0
    factor, failed = dpotrf(hessian)
    if failed:
        raise NoSolutionError
    inverse = dtrtri(factor)[0]
    free = inverse.dot(wanted.dot(model).dot(inverse))
    shortest, multipliers = least_distance(matrix.dot(inverse), bounds - matrix.dot(free))
    return Solution(free + inverse.dot(shortest), multipliers)
