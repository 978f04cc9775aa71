"""The pairs that one motion of the arm may bring near: its own, and those with obstacles along its way."""

from __future__ import annotations

import math

import numpy as np

from velocity_kinematics.collision.pairs import Pair
from velocity_kinematics.collision.scene import Scene
from velocity_kinematics.collision.solids import Linkage
from velocity_kinematics.model.arrays import Array

# rad of all joints together between two postures of a sweep, and the most such steps.
_SWEEP_STEP, _MOST_SWEEP_STEPS = 0.3, 8


def pairs_along(
    linkage: Linkage, scenes: list[Scene], sweep: Array, within: float
) -> list[tuple[float, Pair]]:
    """The arms' own pairs, and those with obstacles that may come `within` m in the sweep.

    The sweep's rows are the joints' positions, their straight motion from there, and how far each may stray
    from that way. Each pair comes after a lower bound on its distance at the start.
    """
    start, motion, stray = sweep
    steps = min(math.floor(np.abs(motion).sum() / _SWEEP_STEP) + 1, _MOST_SWEEP_STEPS)
    way = [linkage.place(start + motion * (number / steps)) for number in range(steps + 1)]
    # Between two postures, a point leaves its chord by less than a quarter of its way times the turn.
    step = np.abs(motion) / steps
    aside, found = stray + 0.25 * step.sum() * step, list[tuple[float, Pair]]()
    for scene in scenes:
        found += zip(scene.arm.bounds(way[0]).tolist(), scene.arm.pairs, strict=True)
        found += scene.obstacles_near(way, scene.arm.levers.dot(aside) + within)
    return found
