"""A direction of motion in joint space, and what lies ahead along it."""

import math
from dataclasses import dataclass

import numpy as np

from velocity_kinematics.model.arrays import Array
from velocity_kinematics.servo.task import LOST, NEAR, WEAK, Inverse

# rad/s. Slower than this is no motion, and has no direction.
STILL = 1e-12
# rad of joint motion by which the arm stops short of a fold, such as the stretched elbow. That costs about
# 0.05 mm of reach on a 1 m arm, and leaves no doubt about which side the elbow is on.
_FOLD_MARGIN = 0.03
# A singular value that changes by less than this per radian is constant, and this sharpness is no fold.
_NO_SLOPE = 1e-9
_NO_FOLD = 1e-5
# rad. How far ahead the path's model is trusted. Beside one singularity a second is easily overlooked.
_LEAST_SIGHT = 0.3
_SIGHT_PER_SIGMA = 8.0


@dataclass(eq=False, slots=True)
class Heading:
    """The joints follow q(x) = q + direction·x + bend·x²/2, where x is the distance in joint space."""

    direction: Array
    speed: float
    """What the command asks for, in rad/s along `direction`."""
    bend: Array | None = None
    """`None` for a straight line in joint space, such as a jog."""
    slowing: Array | None = None
    """How the rates of a constant twist fall, per unit x: the bend with its change of speed, negated."""
    to_singularity: float = math.inf
    """The distance to the nearest singularity that the motion needs, ahead or behind."""
    sigma: float = math.inf
    """The singular value that vanishes there."""
    leaving: bool = False


def heading_of(rates: Array) -> Heading | None:
    """The heading of these joint rates, as yet straight; `None` if they are zero."""
    speed = math.hypot(*rates.tolist())
    return Heading(rates / speed, speed) if speed > STILL else None


def bend_along_path(heading: Heading, inverse: Inverse, gains: Array, turning: bool) -> None:
    """Fill in what lies ahead if the tool keeps its twist, in base axes or in `turning` tool axes.

    J q′ stays constant, so q″ = −J⁺ J′q′, and each singular value changes at σ′ = uᵀJ′v. A direction whose
    gain is zero is not needed by this motion, and neither bends it nor lies in its way.
    """
    direction = heading.direction
    change = inverse.left.dot(inverse.rows.dot(inverse.posture.jacobian_rate(direction, turning)))
    slowing = heading.slowing = inverse.right.dot(change.dot(direction) * gains)
    heading.bend = direction * slowing.dot(direction) - slowing

    for index in reversed(range(len(inverse.sigma))):
        sigma = inverse.sigma[index]
        if gains.item(index):
            slope = float(change[index].dot(inverse.right[:, index]))
            if (distance := _distance(inverse, index, slope)) < heading.to_singularity:
                heading.to_singularity, heading.sigma, heading.leaving = distance, sigma, slope > 0.0
            if inverse.sigma[index - 1] >= NEAR:
                break


def _distance(inverse: Inverse, index: int, slope: float) -> float:
    """How far the joints can go before a singular value, which changes at `slope`, makes them stop or turn.

    That is σ/|σ′| where it is small. Round a near miss, on the way in and on the way out, σ/|σ′| is the
    tangent of the angle that the joints still have to swing.
    """
    sigma = inverse.sigma[index]
    sight = _LEAST_SIGHT + _SIGHT_PER_SIGMA * sigma
    if sigma < WEAK and abs(slope) > _NO_SLOPE:
        sharpness = _fold_sharpness(inverse, index)
        if sharpness > max(sigma, _NO_FOLD):
            if slope < 0.0:
                return min(max(sigma - _FOLD_MARGIN * sharpness, 0.0) / -slope, sight)
            if sharpness > 0.5 * slope:
                return sight  # Out of a fold there is nothing to swing round.
    return min(math.atan2(max(sigma, LOST), abs(slope)), sight)


def _fold_sharpness(inverse: Inverse, index: int) -> float:
    """How fast σ changes along its own joint motion v: |uᵀ J′(v) v|.

    This tells a boundary from a near miss. At a fold, v leads into the singularity, and the tool's path ends
    there. Beside a wrist or a shoulder singularity v leads round it, this is about as small as σ itself, and
    the margin is never used up: the arm slows and passes.
    """
    motion = np.ascontiguousarray(inverse.right[:, index])
    return abs(
        float(inverse.left[index].dot(inverse.rows).dot(inverse.posture.jacobian_rate(motion)).dot(motion))
    )
