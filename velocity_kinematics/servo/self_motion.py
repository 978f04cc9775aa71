"""What a redundant arm does with the freedom that the task leaves: the z of q̇ = J⁺ξ + (I − J⁺J) z."""

import math
from itertools import compress
from operator import lt

import numpy as np

from velocity_kinematics.model.arrays import Array
from velocity_kinematics.model.chain import Chain
from velocity_kinematics.servo.bounds import Bounds, endless, per_joint, shortest
from velocity_kinematics.servo.settings import ServoSettings
from velocity_kinematics.servo.task import WEAK, Inverse
from velocity_kinematics.servo.walls import Clearance

# Avoidance begins this far from a limit: a share of the joint's travel, or of the arm's size.
_JOINT_ZONE = 0.25
_WALL_ZONE = 0.15
# rad. The most that this is, and the most where avoiding costs an arm of few joints its orientation.
_WIDEST_ZONE = 1.0
_COSTLY_ZONE = 0.2
# At the limit itself it retreats at this share of the joints' speed.
_RETREAT = 0.5
# Self-motion that has less hold than this on a joint, or on the orientation, fades out instead of racing.
_LEAST_HOLD = 0.2
# 1/s. An objective closes on a limit no faster than this times the gap, so it never blocks the tool.
_CLOSING_RATE = 2.0
# rad. Avoidance closes on another limit no faster than would use up the gap in this much joint motion.
_CLOSING_DISTANCE = 0.2
# rad or m of each gap that self-motion leaves to the tool.
_KEPT_CLEAR = 0.01
# Avoidance is gone at half this singular value, and whole at one and a half times it.
_FADE = 0.02
# rad/s. An objective that asks for less has been met.
_MET = 1e-4


class SelfMotion:
    """The objectives that the settings switch on."""

    def __init__(self, chain: Chain, settings: ServoSettings, bounds: Bounds, position_first: bool) -> None:
        self._settings, self._size = settings, chain.size
        self._speed = 0.5 * bounds.velocity
        posture = settings.preferred_posture
        self._posture = per_joint(posture, chain, "preferred_posture") if posture else None
        self._endless = endless(chain)
        widest = _COSTLY_ZONE if position_first else _WIDEST_ZONE
        zones = np.clip(_JOINT_ZONE * (bounds.upper - bounds.lower), 1e-6, widest)
        self._zones: list[float] = np.tile(zones, 2).tolist()
        self.has_objective = self._posture is not None or settings.manipulability_gain > 0.0

    def orient(self, rates: Array, omega: Array, inverse: Inverse) -> Array:
        """`rates`, plus the self-motion that brings the angular velocity nearest to `omega`."""
        angular = inverse.posture.jacobian[:3]
        left, hold, right = np.linalg.svd(inverse.null(angular), full_matrices=False)
        gains = hold / np.maximum(hold, _LEAST_HOLD) ** 2
        return np.asarray(rates + ((omega - angular.dot(rates)).dot(left) * gains).dot(right))

    def avoid(self, rates: Array, inverse: Inverse, gaps: list[float], clearances: list[Clearance]) -> Array:
        """`rates`, plus the self-motion that turns them away from the limits and walls that are near.

        It is in proportion to `rates`, so it is part of the path: it slows with the tool, and rests with it.
        """
        gain, values, count = self._settings.limit_avoidance, rates.tolist(), len(rates)
        speed = math.hypot(*values)

        def push(depth: float, approach: float, hold: float) -> float:
            """The z along a limit's normal. `hold` is the squared share of the normal that is self-motion."""
            excess = approach + _RETREAT * speed
            share = min(gain * depth * depth, gain, 1.0)
            return share * excess / (hold + _LEAST_HOLD**2) if excess > 0.0 else 0.0

        z, pushed = np.zeros(count), False
        for index in compress(range(2 * count), map(lt, gaps, self._zones)):
            sign, joint = (1.0, index) if index < count else (-1.0, index - count)
            depth = 1.0 - gaps[index] / self._zones[index]
            hold = 1.0 - math.hypot(*inverse.right[joint].tolist()) ** 2
            z[joint], pushed = -sign * push(depth, sign * values[joint], hold), True
        for wall in clearances:
            if (depth := 1.0 - wall.gap / (_WALL_ZONE * self._size)) > 0.0:
                inward = wall.row / inverse.task.length
                free = inverse.null(inward)
                z, pushed = z + inward * push(depth, -inward.dot(rates), free.dot(free)), True
        if not pushed or not inverse.sigma:
            return rates
        # It must not push into another limit or into a singularity, or the way back would be shut too.
        motion, fade = inverse.null(z), max(inverse.sigma[-1] / _FADE - 0.5, 0.0)
        share = min(fade, _room_for(motion, speed / _CLOSING_DISTANCE, gaps, clearances))
        return rates + (motion if share == 1.0 else motion * share)

    def pursue(self, q: Array, inverse: Inverse, given: Array | None) -> Array:
        """The self-motion toward the objectives and along the caller's z, in rad/s."""
        z = np.zeros_like(q) if given is None else given
        if self._posture is not None:
            z = z + self._settings.posture_gain * shortest(self._posture - q, self._endless)
        if self._settings.manipulability_gain:
            z = z + self._settings.manipulability_gain * manipulability_gradient(inverse)
        motion = inverse.null(z)
        return motion if motion.dot(motion) > _MET**2 else np.zeros_like(q)

    def give_way(self, motion: Array, gaps: list[float], clearances: list[Clearance]) -> Array:
        """`motion`, slowed so that it is never what the tool has to slow for."""
        share = _room_for(motion, _CLOSING_RATE, gaps, clearances)
        return motion * min(share, 1.0 / (float(np.max(np.abs(motion) / self._speed)) + 1e-300))


def _room_for(motion: Array, rate: float, gaps: list[float], clearances: list[Clearance]) -> float:
    """The share of `motion` that closes on no limit faster than `rate` times the gap."""
    values, share = motion.tolist(), 1.0
    if not clearances and math.hypot(*values) <= rate * (min(gaps) - _KEPT_CLEAR):
        return share  # No joint is faster than the whole motion.
    pairs = [
        (v, up) if v > 0.0 else (-v, down)
        for v, up, down in zip(values, gaps, gaps[len(values) :], strict=False)
    ]
    pairs += [(-float(wall.row.dot(motion)), wall.gap) for wall in clearances]
    for closing, gap in pairs:
        if closing > 1e-9 and share * closing > rate * (gap - _KEPT_CLEAR):
            share = max(rate * (gap - _KEPT_CLEAR) / closing, 0.0)
    return share


def manipulability_gradient(inverse: Inverse) -> Array:
    """∂ log w / ∂q[j] = tr(J⁺ ∂J/∂q[j]), where w is the product of the task's singular values."""
    gains = np.minimum(inverse.gains, 1.0 / WEAK)
    wrenches = (inverse.right * gains).dot(inverse.left).dot(inverse.rows).T
    gradient: Array = inverse.posture.hessian(wrenches, inverse.task.in_tool_axes).sum(axis=0)
    return gradient
