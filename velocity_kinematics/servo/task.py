"""Which directions of the tool are servoed, and the inverse of the Jacobian on them."""

import math

import numpy as np
from scipy.linalg.lapack import dgesvd

from velocity_kinematics.analysis.scaling import NEVER_USABLE
from velocity_kinematics.model.arrays import Array
from velocity_kinematics.model.chain import Chain
from velocity_kinematics.model.posture import Posture
from velocity_kinematics.servo.settings import AXES, ServoSettings

# Singular values are those of the Jacobian with its linear rows divided by this share of the arm's size,
# so they have no unit, and every threshold on them means the same on any arm.
_LENGTH_SHARE = 0.5
# The singular values below which a singularity is near, a direction is weak, and it is lost.
NEAR = 0.15
WEAK = 0.05
LOST = 2e-4
# The share of a twist that may go unserved along a weak direction. Serving every last bit would turn the
# wrist by half a turn to get round a singularity that the path misses by a microradian.
_DEAD_BAND = 0.01
# rad. The dead band closes as the path error grows to this, so what is ignored cannot add up.
_DEAD_BAND_ERROR = 1e-3


class Task:
    """The servoed rows of a twist, free of units."""

    def __init__(self, chain: Chain, settings: ServoSettings) -> None:
        self.length = _LENGTH_SHARE * chain.size
        weights = np.diag(np.repeat([1.0, 1.0 / self.length], 3))
        chosen = [row for row, axis in enumerate(AXES) if axis in settings.controlled_axes]
        self.in_tool_axes = bool(chosen) and settings.controlled_axes_frame == "tool"
        postures = np.random.default_rng(0).uniform(-np.pi, np.pi, (32, len(chain.joint_names)))
        postures *= np.where(chain.prismatic, self.length / np.pi, 1.0)
        samples = weights @ (chain.body_jacobian if self.in_tool_axes else chain.hybrid_jacobian)(postures)

        def rank(rows: list[int]) -> int:
            return int((np.linalg.svd(samples[:, rows], compute_uv=False) > NEVER_USABLE).sum(axis=1).max())

        every, linear = [0, 1, 2, 3, 4, 5], [3, 4, 5]
        self.position_first = not chosen and rank(every) < 6 and rank(linear) > 0
        """Whether the rotation is left out of the rows, to be served by what freedom is left."""
        rows = chosen or (linear if self.position_first else every)
        self.rank = rank(rows)
        """The most directions among the rows that the arm ever has."""
        self.redundant = self.rank < len(chain.joint_names)
        self.size = len(rows)
        self._rows = weights[rows]

    def rows(self, rotation: Array) -> Array:
        """The matrix from a twist in base axes to the task's rows."""
        if not self.in_tool_axes:
            return self._rows
        return np.reshape(self._rows.reshape(-1, 3) @ rotation.T, (-1, 6))


class Inverse:
    """The task's Jacobian at one posture, as U diag(σ) Vᵀ."""

    __slots__ = ("_band", "gains", "left", "posture", "right", "rows", "sigma", "task")

    def __init__(self, task: Task, posture: Posture, rows: Array, path_error: float) -> None:
        self.task, self.posture, self.rows = task, posture, rows
        right, sigma, left, _ = dgesvd(rows.dot(posture.jacobian).T, 1, 0)
        if task.rank < len(sigma):
            right, sigma, left = right[:, : task.rank], sigma[: task.rank], left[: task.rank]
        self.left: Array = left
        """Uᵀ: the task's directions, as rows, strongest first."""
        self.right: Array = right
        """V: the joint motions that serve them, as columns."""
        self.sigma: list[float] = sigma.tolist()
        lost = self.sigma and self.sigma[-1] <= LOST
        self.gains: Array = np.reciprocal(np.maximum(sigma, LOST) if lost else sigma)
        self._band = _DEAD_BAND * max(1.0 - path_error / _DEAD_BAND_ERROR, 1e-3)

    def gains_for(self, wanted: Array, need: Array) -> Array:
        """1/σ, but 0 for a weak direction that the twist hardly needs. `need` is Uᵀ `wanted`."""
        if not self.sigma or self.sigma[-1] >= WEAK:
            return self.gains
        gains, band = self.gains.copy(), self._band * math.sqrt(wanted.dot(wanted))
        for index, (sigma, share) in enumerate(zip(self.sigma, need.tolist(), strict=True)):
            if sigma < WEAK and abs(share) < 2.0 * (width := band * (1.0 - sigma / WEAK)):
                gains[index] *= max(abs(share) / width - 1.0, 0.0)
        return gains

    def cannot_serve(self, wanted: Array, need: Array) -> bool:
        """Whether the twist has a part that the arm has too few joints for."""
        if self.task.rank == self.task.size:
            return False
        rest = wanted - need.dot(self.left)
        return bool(rest.dot(rest) > self._band**2 * wanted.dot(wanted))

    def damped(self, wanted: Array, below: float) -> Array:
        """J⁺ `wanted`: exact for singular values above `below`, and fading out under it."""
        gains = self.gains
        if self.sigma and self.sigma[-1] < below:
            gains = np.array([sigma / max(sigma, below) ** 2 for sigma in self.sigma])
        rates: Array = self.right.dot(self.left.dot(wanted) * gains)
        return rates

    def null(self, rates: Array) -> Array:
        """(I − J⁺J) z, for one z or for several as rows."""
        motion: Array = rates - rates.dot(self.right).dot(self.right.T)
        return motion
