"""A direction of motion in joint space, and the bend and the singularities that lie ahead along it."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from velocity_kinematics.model.arrays import Array
from velocity_kinematics.servo.constraints.constraint import Margins
from velocity_kinematics.servo.status import Status
from velocity_kinematics.servo.task_space import LOST, NEAR, WEAK, Inverse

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
# Looking ahead takes a fifth of a step's time. Away from singularities, the result is kept until the joints
# have gone this share of σ, or the direction has turned by this many rad. It changes by about that share.
_LIFE = 0.04
# rad/s per unit of σ at which a goal that keeps time may turn the joints along a weak direction.
_WEAK_RATE = 10.0


class Heading(NamedTuple):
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
    basis: tuple[list[float], Sequence[bool]] | None = None
    """The direction and the axes for which all that was worked out."""
    life: float = 0.0
    """For how much further it holds."""


def heading_of(rates: Array) -> Heading | None:
    """The heading of these joint rates, as yet straight; `None` if they are zero."""
    speed = math.hypot(*rates.tolist())
    return Heading(rates / speed, speed) if speed > STILL else None


def along_path(
    heading: Heading, inverse: Inverse, gains: Array, turning: Sequence[bool], projection: Array | None
) -> Heading:
    """The heading, with what lies ahead if each tool keeps its twist, in base axes or in `turning` ones.

    J q′ stays constant, so q″ = −J⁺ J′q′, and each singular value changes at σ′ = uᵀJ′v. A direction whose
    gain is zero is not needed by this motion, and neither bends it nor lies in its way. `projection` keeps
    the bend off the joint limits along which the arm moves.
    """
    direction, tools, basis = heading.direction, inverse.tools, (heading.direction.tolist(), turning)
    if True in inverse.space.in_tool_axes:
        turning = [a or b for a, b in zip(turning, inverse.space.in_tool_axes, strict=True)]
    change = inverse.left.dot(tools.rows.dot(tools.jacobian_rate(direction, turning)))
    slowing = inverse.right.dot(change.dot(direction) * gains)
    if projection is not None:
        slowing = projection.dot(slowing)

    nearest = math.inf, math.inf, False
    for index in reversed(range(len(inverse.sigma))):
        if gains.item(index):
            slope = float(change[index].dot(inverse.singular[:, index]))
            nearest = min(nearest, (_distance(inverse, index, slope), inverse.sigma[index], slope > 0.0))
            if inverse.sigma[index - 1] >= NEAR:
                break
    bend, sigma = direction * slowing.dot(direction) - slowing, min(inverse.sigma, default=0.0)
    life = _LIFE * sigma if sigma > NEAR and projection is None else 0.0
    return Heading(direction, heading.speed, bend, slowing, *nearest, basis, life)


def still_valid(heading: Heading, last: Heading | None, turning: Sequence[bool], dt: float) -> Heading | None:
    """The heading, with what lay ahead in the last step, if that can hardly have changed."""
    if last is None or last.basis is None or (life := last.life - max(heading.speed, last.speed) * dt) <= 0.0:
        return None
    if turning != last.basis[1] or math.dist(heading.direction.tolist(), last.basis[0]) > _LIFE:
        return None
    return Heading(heading.direction, heading.speed, *last[2:-1], life)


def singular_margins(inverse: Inverse, keeps_time: bool) -> list[Margins]:
    """The folds that are near, as margins to slide along. They keep twice the brakes' distance.

    For a goal that keeps time, other weak directions get a speed limit, so the wrist does not swing round.
    """
    distances, edges, speeds, weak = [], [], [], []
    for index, sigma in enumerate(inverse.sigma):
        if LOST < sigma < 2.0 * NEAR and (sharpness := _fold_sharpness(inverse, index)) > sigma:
            wrenches = np.outer(inverse.left[index].dot(inverse.tools.rows), inverse.singular[:, index])
            edges.append(inverse.tools.hessian(wrenches, inverse.space.in_tool_axes).sum(axis=0))
            distances.append(sigma - 2.0 * _FOLD_MARGIN * sharpness)
        elif keeps_time and sigma < NEAR:
            row = inverse.singular[:, index] * (inverse.space.metric / inverse.space.weights)
            weak += [row, -row]
            speeds += [_WEAK_RATE * sigma / (1.0 - sigma / NEAR)] * 2
    found, status = [], Status.SINGULARITY
    if edges:
        found.append(Margins(distances, np.array(edges), 0.0, status, lambda row: "", None, of_joints=True))
    if weak:
        found.append(Margins.of_speeds(speeds, np.array(weak), status, lambda row: ""))
    return found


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
    motion, tools = np.ascontiguousarray(inverse.singular[:, index]), inverse.tools
    rate = tools.jacobian_rate(motion, inverse.space.in_tool_axes)
    return abs(float(inverse.left[index].dot(tools.rows).dot(rate).dot(motion)))
