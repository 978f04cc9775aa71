"""A direction of motion in joint space, and what lies ahead along it."""

import math
from dataclasses import dataclass

import numpy as np

from velocity_kinematics.control.task import LOST, WEAK, Inverse
from velocity_kinematics.kinematics.arrays import Array

# rad/s. Slower than this is no motion, and has no direction.
STILL = 1e-12
# rad of joint motion by which the arm stops short of a fold, such as the stretched elbow. That costs about
# 0.05 mm of reach on a 1 m arm, and leaves no doubt about which side the elbow is on.
_FOLD_MARGIN = 0.03


@dataclass(eq=False, slots=True)
class Heading:
    """The joints follow q(x) = q + direction·x + bend·x²/2, where x is the distance in joint space."""

    direction: Array
    speed: float
    """What the command asks for, in rad/s along `direction`."""
    bend: Array | None = None
    """`None` for a straight line in joint space, such as a jog."""
    to_singularity: float = math.inf
    """The distance to the nearest singularity that the motion needs, ahead or behind."""
    sigma: float = math.inf
    """The singular value that vanishes there."""
    leaving: bool = False


def straight_heading(rates: Array) -> Heading | None:
    """The heading of constant joint rates; `None` if they are zero."""
    speed = math.sqrt(rates.dot(rates))
    return Heading(rates / speed, speed) if speed > STILL else None


def path_heading(rates: Array, inverse: Inverse, gains: Array, turning: bool) -> Heading | None:
    """The heading that starts with `rates` and keeps the tool's twist, in base or in `turning` tool axes.

    J q′ stays constant, so q″ = −J⁺ J′q′, and each singular value changes at σ′ = uᵀJ′v. A direction whose
    gain is zero is not needed by this motion, and neither bends it nor lies in its way.
    """
    heading = straight_heading(rates)
    if heading is None:
        return None
    direction = heading.direction
    change = inverse.left.dot(inverse.rows).dot(inverse.posture.jacobian_rate(direction, turning))
    bend = inverse.right.dot(change.dot(direction) * gains)
    heading.bend = direction * bend.dot(direction) - bend

    slopes = change.dot(inverse.right).diagonal().tolist()
    for index, (sigma, slope, gain) in enumerate(zip(inverse.sigma, slopes, gains.tolist(), strict=True)):
        if gain == 0.0 or abs(slope) < 1e-9 or (slope > 0.0 and sigma > WEAK):
            continue
        gap = max(sigma, LOST)
        if slope < 0.0 and sigma < WEAK:
            gap = max(gap - _FOLD_MARGIN * _fold_sharpness(inverse, index), 0.0)
        if gap < heading.to_singularity * abs(slope):
            heading.to_singularity, heading.sigma, heading.leaving = gap / abs(slope), sigma, slope > 0.0
    return heading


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
