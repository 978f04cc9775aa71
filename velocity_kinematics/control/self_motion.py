"""What a redundant arm does with the freedom that the task leaves: the z of q̇ = J⁺ξ + (I − J⁺J) z."""

import math

import numpy as np

from velocity_kinematics.control.bounds import Bounds, per_joint
from velocity_kinematics.control.settings import ServoSettings
from velocity_kinematics.control.task import WEAK, Inverse
from velocity_kinematics.control.walls import Clearance
from velocity_kinematics.kinematics.arrays import Array
from velocity_kinematics.kinematics.chain import Chain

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
        self._endless = np.isinf(bounds.lower) & np.isinf(bounds.upper) & ~np.array(chain.prismatic)
        widest = _COSTLY_ZONE if position_first else _WIDEST_ZONE
        zones = np.clip(_JOINT_ZONE * (bounds.upper - bounds.lower), 1e-6, widest)
        self._zones: list[float] = np.tile(zones, 2).tolist()
        self._outward = np.concatenate((np.eye(len(self._speed)), -np.eye(len(self._speed))))
        self.has_objective = self._posture is not None or settings.manipulability_gain > 0.0

    def orient(self, rates: Array, omega: Array, inverse: Inverse) -> Array:
        """`rates`, plus the self-motion that brings the angular velocity nearest to `omega`."""
        angular = inverse.posture.jacobian[:3]
        left, hold, right = np.linalg.svd(inverse.null(angular), full_matrices=False)
        gains = hold / np.maximum(hold, _LEAST_HOLD) ** 2
        return np.asarray(rates + ((omega - angular.dot(rates)).dot(left) * gains).dot(right))

    def avoid(self, rates: Array, inverse: Inverse, gaps: Array, clearances: list[Clearance]) -> Array:
        """`rates`, plus the self-motion that turns them away from the limits and walls that are near.

        It is in proportion to `rates`, so it is part of the path: it slows with the tool, and rests with it.
        """
        gain = self._settings.limit_avoidance
        near = [
            (1.0 - gap / zone, self._outward[index])
            for index, (gap, zone) in enumerate(zip(gaps.tolist(), self._zones, strict=True))
            if gap < zone
        ]
        zone = _WALL_ZONE * self._size
        near += [
            (1.0 - wall.gap / zone, wall.row / -inverse.task.length) for wall in clearances if wall.gap < zone
        ]
        if not near or not gain:
            return rates
        speed, motion = math.sqrt(rates.dot(rates)), np.zeros_like(rates)
        for depth, outward in near:
            if (excess := outward.dot(rates) + _RETREAT * speed) > 0.0:
                hold = inverse.null(outward)
                share = min(gain * min(depth, 1.0) ** 2, 1.0)
                motion -= hold * (share * excess / (hold.dot(hold) + _LEAST_HOLD**2))
        # It must not push into another limit or into a singularity, or the way back would be shut too.
        fade = min(max(inverse.sigma[-1] / _FADE - 0.5, 0.0), 1.0)
        return rates + motion * min(fade, self._room_for(motion, speed / _CLOSING_DISTANCE, gaps, clearances))

    def pursue(self, q: Array, inverse: Inverse, given: Array | None) -> Array:
        """The self-motion toward the objectives and along the caller's z, in rad/s."""
        z = np.zeros_like(q) if given is None else given
        if self._posture is not None:
            offset = self._posture - q
            offset = np.where(self._endless, (offset + np.pi) % (2.0 * np.pi) - np.pi, offset)
            z = z + self._settings.posture_gain * offset
        if self._settings.manipulability_gain:
            z = z + self._settings.manipulability_gain * manipulability_gradient(inverse)
        motion = inverse.null(z)
        return motion if motion.dot(motion) > _MET**2 else np.zeros_like(q)

    def give_way(self, motion: Array, gaps: Array, clearances: list[Clearance]) -> Array:
        """`motion`, slowed so that it is never what the tool has to slow for."""
        share = self._room_for(motion, _CLOSING_RATE, gaps, clearances)
        return motion * min(share, 1.0 / (float(np.max(np.abs(motion) / self._speed)) + 1e-300))

    def _room_for(self, motion: Array, rate: float, gaps: Array, clearances: list[Clearance]) -> float:
        """The share of `motion` that closes on no limit faster than `rate` times the gap."""
        closing = np.concatenate((motion, -motion, [-wall.row.dot(motion) for wall in clearances]))
        room = np.concatenate((gaps, [wall.gap for wall in clearances]))
        return 1.0 / max(1.0, float((closing / (rate * np.maximum(room - _KEPT_CLEAR, 0.0) + 1e-9)).max()))


def manipulability_gradient(inverse: Inverse) -> Array:
    """∂ log w / ∂q[j] = tr(J⁺ ∂J/∂q[j]), where w is the product of the task's singular values."""
    gains = np.minimum(inverse.gains, 1.0 / WEAK)
    wrenches = (inverse.right * gains).dot(inverse.left).dot(inverse.rows).T
    gradient: Array = inverse.posture.hessian(wrenches, inverse.task.in_tool_axes).sum(axis=0)
    return gradient
