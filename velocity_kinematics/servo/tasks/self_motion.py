"""What a redundant arm does with the freedom that the task leaves: the z of q̇ = J⁺ξ + (I − J⁺J) z."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from velocity_kinematics.model.arrays import Array
from velocity_kinematics.servo.bounds import Bounds, shortest
from velocity_kinematics.servo.constraints.constraint import Margins
from velocity_kinematics.servo.settings import ServoSettings
from velocity_kinematics.servo.task_space import WEAK, Inverse

# rad. Avoidance begins no further from a limit where it costs an arm of few joints its orientation.
_COSTLY_ZONE = 0.2
# At the limit itself it retreats at this share of the joints' speed.
_RETREAT = 0.5
# Self-motion that has less hold than this on a joint, or on the orientation, fades out instead of racing.
_LEAST_HOLD = 0.2
# 1/s. An objective closes on a limit no faster than this times the gap, so it never blocks the tool.
_CLOSING_RATE = 2.0
# rad. Avoidance closes on another limit no faster than would use up the gap in this much joint motion.
_CLOSING_DISTANCE = 0.2
# rad of joint motion before each limit that self-motion leaves to the tool.
_KEPT_CLEAR = 0.01
# Avoidance is gone at half this singular value, and whole at one and a half times it.
_FADE = 0.02
# rad/s. An objective that asks for less has been met.
_MET = 1e-4
# An objective takes at most this share of a joint's velocity limit.
_MOST_LOAD = 0.5


def has_objective(settings: ServoSettings) -> bool:
    """Whether the arm moves even while its tool stands still."""
    return bool(settings.preferred_posture) or settings.manipulability_gain > 0.0


def orienting(inverse: Inverse) -> Array:
    """The matrix from twists to the self-motion that turns the tips of too few joints most nearly so."""
    rows = inverse.space.left_out
    left, hold, right = np.linalg.svd(
        rows.dot(inverse.tools.jacobian).dot(inverse.spare), full_matrices=False
    )
    gains = hold / np.maximum(hold, _LEAST_HOLD) ** 2
    return np.asarray(inverse.spare.dot(right.T * gains).dot(left.T.dot(rows)))


def orient(rates: Array, twist: Array, inverse: Inverse) -> Array:
    """`rates`, plus what `orienting` does for the part of `twist` that they leave."""
    return np.asarray(rates + orienting(inverse).dot(twist - inverse.tools.jacobian.dot(rates)))


def avoid(rates: Array, inverse: Inverse, constraints: Sequence[Margins], gain: float) -> Array:
    """`rates`, plus the self-motion that turns them away from the limits and walls that are near.

    It is in proportion to `rates`, so it is part of the path: it slows with the tool, and rests with it.
    """
    speed, widest = math.hypot(*rates.tolist()), _COSTLY_ZONE if inverse.space.position_first else math.inf
    shares: Array | None = None
    for margins in constraints:
        if margins.zones is None:
            continue
        holds, pushes = margins.gradients.dot(inverse.spare), []
        openings = margins.gradients.dot(rates).tolist()
        for row, hold in enumerate(holds.tolist()):
            depth = 1.0 - margins.distances[row] / min(margins.zones[row], widest)
            excess = _RETREAT * speed - openings[row]
            share = min(gain * depth * depth, gain, 1.0) if depth > 0.0 and excess > 0.0 else 0.0
            pushes.append(share and share * excess / (math.hypot(*hold) ** 2 + _LEAST_HOLD**2))
        if any(pushes):
            shares = holds.T.dot(pushes) if shares is None else shares + holds.T.dot(pushes)
    if shares is None or not inverse.sigma:
        return rates
    # It must not push into another limit or into a singularity, or the way back would be shut too.
    motion, fade = inverse.spare.dot(shares), max(inverse.sigma[-1] / _FADE - 0.5, 0.0)
    share = min(fade, _room_for(motion, speed / _CLOSING_DISTANCE, constraints))
    return np.asarray(rates + (motion if share == 1.0 else motion * share))


class Objectives:
    """The self-motions that the settings switch on, for some of the joints."""

    def __init__(
        self, settings: ServoSettings, bounds: Bounds, posture: Array | None, endless: NDArray[np.bool_]
    ) -> None:
        self._settings, self._bounds, self._posture, self._endless = settings, bounds, posture, endless

    def motion(
        self, q: Array, inverse: Inverse, given: Array | None, constraints: Sequence[Margins]
    ) -> Array:
        """Toward the objectives and along the caller's z, but never so fast that the tool has to slow."""
        z = np.zeros_like(q) if given is None else given
        if self._posture is not None:
            z = z + self._settings.posture_gain * shortest(self._posture - q, self._endless)
        if self._settings.manipulability_gain:
            z = z + self._settings.manipulability_gain * manipulability_gradient(inverse)
        motion = inverse.null(z)
        load = max(self._bounds.velocity_loads(motion)) / _MOST_LOAD
        motion = motion * min(_room_for(motion, _CLOSING_RATE, constraints), 1.0 / max(load, 1.0))
        return motion if motion.dot(motion) > _MET**2 else np.zeros_like(q)


def _room_for(motion: Array, rate: float, constraints: Sequence[Margins]) -> float:
    """The share of `motion` that closes on no limit faster than `rate` times the gap."""
    speed, share = math.hypot(*motion.tolist()), 1.0
    for margins in constraints:
        if speed > rate * (margins.room - _KEPT_CLEAR):
            for gap, opening, norm in zip(
                margins.distances, margins.gradients.dot(motion).tolist(), margins.norms(), strict=True
            ):
                if opening < -1e-9 * norm * speed:
                    share = min(share, max(rate * (gap - _KEPT_CLEAR * norm) / -opening, 0.0))
    return share


def manipulability_gradient(inverse: Inverse) -> Array:
    """∂ log w / ∂q[j] = tr(J⁺ ∂J/∂q[j]), where w is the product of the task's singular values."""
    gains = np.minimum(inverse.gains, 1.0 / WEAK)
    wrenches = (inverse.singular * gains).dot(inverse.left).dot(inverse.tools.rows).T
    gradient: Array = inverse.tools.hessian(wrenches, inverse.space.in_tool_axes).sum(axis=0)
    return gradient
