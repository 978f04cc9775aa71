"""The inverse of a task's Jacobian, and the self-motions that the task leaves free."""

import math

import numpy as np
from scipy.linalg.lapack import dgesvd

from velocity_kinematics.model.arrays import Array
from velocity_kinematics.model.mobile_base import BASE

LOST = 3e-4  # σ below which a direction is lost. No gain is higher than its inverse.
WEAK = 0.1  # σ below which a tool that slides does not insist on a direction.
NEEDED = 0.01  # A command needs a direction that has more than this share of it.
LEAST_HOLD = 0.2  # Self-motion that has less hold on a wish than this fades out, instead of racing.
BASE_HOLD = 0.15  # The same for holding a mobile base still: it takes over before the arm is singular.
_NO_BASE = np.empty((0, BASE.stop))


class Inverse:
    """J = U diag(σ) Vᵀ, with J scaled as in `analysis.scaling`. Motions are in the joints' own units."""

    def __init__(
        self, jacobian: Array, basis: Array, rank: int, costs: Array | None = None, base: Array | None = None
    ) -> None:
        """`basis` has a column for each joint that may move, of one scaled unit. `costs` are their weights.

        `rank` is the most that the Jacobian has at any posture. `base` has the scaled units of a mobile base.
        """
        if rank:
            right, sigma, left, _ = dgesvd(jacobian.dot(basis).T)  # NumPy's own call takes twice as long.
        else:
            right, sigma, left = np.eye(basis.shape[1]), np.empty(0), np.eye(len(jacobian))
        motions = basis.dot(right)
        self.left: Array = left[:rank].T
        self.sigma: Array = sigma[:rank]
        self.weakest: float = sigma.item(rank - 1) if rank else math.inf
        self.right: Array = motions[:, :rank]
        self.null: Array = motions[:, rank:]
        """The self-motions, as columns that each cost 1."""
        self._cheapest = self.right
        if costs is not None and self.null.size:
            null = right[:, rank:]
            null = np.linalg.solve(np.linalg.cholesky((null.T * costs) @ null), null.T).T
            self.null = basis @ null
            self._cheapest = self.right - self.null @ ((null.T * costs) @ right[:, :rank])
        self.driving: Array = _NO_BASE
        """The matrix from a mobile base's rates to the self-motion that gives them, as far as one does.

        Near a singularity of the arm none does, and so the base takes over.
        """
        if base is not None:
            rows = np.eye(BASE.stop, len(basis)) / base[:, None]
            self.driving = _serving(self.null, rows, BASE_HOLD) / base
            self._cheapest = self.base_held(self._cheapest)
        self.matrix: Array = (self._cheapest / np.maximum(self.sigma, LOST)).dot(self.left.T)
        """The weighted pseudo-inverse J⁺, with a mobile base held still."""

    def base_held(self, motion: Array) -> Array:
        """The same motion of the tools, by the arm alone if it can."""
        return motion - self.driving.dot(motion[BASE]) if self.driving.size else motion

    def damped(self, below: float) -> Array:
        """J⁺, with the gain of each direction that is weaker than `below` falling off as σ / below²."""
        if self.weakest >= below:
            return self.matrix
        gains = np.maximum(self.sigma, LOST) / np.maximum(self.sigma, below) ** 2
        return np.asarray((self._cheapest * gains).dot(self.left.T))

    def serving(self, rows: Array) -> Array:
        """The matrix from a velocity of these rows to the self-motion that gives it most nearly."""
        return _serving(self.base_held(self.null), rows, LEAST_HOLD)


def _serving(motions: Array, rows: Array, least_hold: float) -> Array:
    left, hold, right = np.linalg.svd(rows.dot(motions), full_matrices=False)
    return np.asarray(motions.dot(right.T * (hold / np.maximum(hold, least_hold) ** 2)).dot(left.T))
