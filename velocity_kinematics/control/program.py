"""The one program: how the joints give way where the motion that is wanted would break a bound.

    q̇ = q̇₀ + N y + J⁺ e − (t / |ξ|) u        minimise  ½ |y|² + ½ Σ wᵢ eᵢ² + ρ t + ½ t²

q̇₀ is the motion that is wanted, and u is the command's part of it. Each limb has three ways to give way: a
self-motion y, a miss e of its task's rows, and giving up the speed t along its command. Stopping and sliding
differ only in the weights w, and in whether there is a t.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, reduce
from itertools import accumulate
from operator import add

import numpy as np

from velocity_kinematics.control.least_distance import least_distance
from velocity_kinematics.control.limits.margins import Kind
from velocity_kinematics.control.status import Status
from velocity_kinematics.control.tasks.command import CommandTask
from velocity_kinematics.model.arrays import Array, joined, norm

REWARD = 20.0  # ρ, in 1/s. Self-motion that gains h of the command for each rad is made at up to ρ h rad/s.
FUTILE = 0.03  # Self-motion that gains less than this h, while the tool is blocked, is not made.
ON_PATH = 1e8  # w of a row that keeps its path. A command within a milliradian of a wall's own runs along it.
SLACK = 1e4  # w of the speed, in m/s, by which an evasion falls short.
LEAST_MISS = 1e-5  # A row that slides has w = ρ / |e|, by the last step's |e| but at least this.
# Times that for a rotation, by what is in the way. To a twist, which would never turn back, a fold is
# an obstacle.
TURNING = {Kind.SPEED: 0.03, Kind.FOLD: 1.5, Kind.JOINTS: 0.03, Kind.OBSTACLE: 300.0}


@dataclass(slots=True)
class Motion:
    """What one limb is to do. Each stage of a step may take some of it away, and then says why."""

    task: CommandTask
    command: Array
    """u."""
    rates: Array
    """q̇₀ at first."""
    share: float
    """Of the task's ξ."""
    cause: tuple[Status, str] | None
    miss: float
    """The weighted |e| of the rows that slide."""


def total_rates(motions: Sequence[Motion]) -> Array:
    return reduce(add, [each.rates for each in motions])


def solve(motions: Sequence[Motion], gradients: Array, allowed: Array, kind: Kind, soft: int = 0) -> Array:
    """Change the motions so that G q̇ ≥ −`allowed`, and return each row's multiplier.

    Each of the last `soft` rows has a slack s, for when nothing else keeps it.
    In the variables x = (y, √w e, t + ρ, √w s) the cost is ½ |x|², and q̇ is linear in them.
    """
    blocks = [_Levers(motion, kind) for motion in motions]
    levers = joined([each.matrix for each in blocks], axis=1)
    ends = list(accumulate(each.matrix.shape[1] for each in blocks))
    at_zero = reduce(add, [each.motion.rates - REWARD * each.matrix[:, -1] for each in blocks])
    ranges = [bound for each in blocks for bound in (REWARD, -REWARD - each.size)]  # 0 ≤ t ≤ |ξ|
    matrix = np.concatenate([gradients.dot(levers), _both_ways(*ends)])
    if soft:
        matrix = np.hstack([matrix, np.eye(len(matrix), soft, soft - len(allowed)) * SLACK**-0.5])
    x, multipliers = least_distance(matrix, np.concatenate([-allowed - gradients.dot(at_zero), ranges]))
    for each, end in zip(blocks, ends, strict=True):
        each.apply(x[end - each.matrix.shape[1] : end])
    return multipliers[: len(allowed)]


@cache
def _both_ways(*ends: int) -> Array:
    """Two rows for the variable before each end: itself, and its negative."""
    return np.kron(np.eye(ends[-1])[np.subtract(ends, 1)], [[1.0], [-1.0]]).astype(float)


class _Levers:
    """One limb's columns of the matrix from x to q̇."""

    def __init__(self, motion: Motion, kind: Kind) -> None:
        task, self.motion = motion.task, motion
        self.size = motion.share * norm(task.wanted) or norm(motion.command)
        self._sliding = REWARD / max(motion.miss, LEAST_MISS)  # The cost is then ρ |e|, linear as t's is.
        weights: Array | float = ON_PATH
        if task.sliding is not None:
            turn = TURNING[Kind.OBSTACLE if kind is Kind.FOLD and not task.targets else kind]
            weights = self._sliding if task.turns is None else np.where(task.turns, turn, 1.0) * self._sliding
            weights = np.where(task.sliding, np.minimum(weights, ON_PATH), ON_PATH)
        slowing = motion.command * (-1.0 / self.size if task.stops and self.size else 0.0)
        self.matrix = np.concatenate(
            [task.inverse.null, task.gains * weights**-0.5, slowing[:, None]], axis=1
        )

    def apply(self, x: Array) -> None:
        motion, task, spare = self.motion, self.motion.task, self.motion.task.inverse.null.shape[1]
        x[-1] -= REWARD
        given_up = min(max(x.item(-1) / self.size, 0.0), 1.0) if self.size else 0.0
        motion.rates, motion.share = motion.rates + self.matrix.dot(x), motion.share * (1.0 - given_up)
        if task.sliding is not None:
            motion.miss = norm(x[spare:-1] * task.sliding) * self._sliding**-0.5
        blocked = max(given_up * self.size, motion.miss) > 0.5 * self.size
        blocked = blocked and task.status is not Status.EVADING
        if blocked and norm(task.jacobian.dot(motion.rates)) < FUTILE * norm(x[:spare]):
            motion.rates, motion.share = 0.0 * motion.rates, 0.0
