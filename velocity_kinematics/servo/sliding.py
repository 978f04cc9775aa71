"""Sliding: the part of a command that is possible, as the cheapest mix of the ways to give way.

Each way is a joint motion with a price: a self-motion, a part of a tool's twist, or a slower tool. Standing
still is always among the mixes, so the problem has a solution unless the numbers break down.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from velocity_kinematics.model.arrays import Array
from velocity_kinematics.servo.giving_way import Result, Rows, result_of
from velocity_kinematics.servo.solver import cheapest
from velocity_kinematics.servo.status import Status
from velocity_kinematics.servo.task_space import NEAR, Inverse
from velocity_kinematics.servo.tasks.self_motion import orienting
from velocity_kinematics.servo.tasks.task import Goal

# The prices of self-motion and of the orientation, beside 1 for the position.
_SPARE_PRICE, _TURNING_PRICE = 1e-8, 1e-3
# 1/s. A tool that is denied a part of its twist drifts toward the posture that is denied least. What is cheap
# would race there, overshoot and shake, so it is damped in proportion to what is denied, to about this rate.
_SETTLING_RATE = 5.0
# Directions with a larger singular value need no damping.
_STRONG = 2.0 * NEAR
# rad/s of dry friction, for a tool that is denied this much or more on the way to a far target. Without it,
# the joints would creep for many seconds to come a millimetre nearer.
_FRICTION, _PRESSED = 0.35, 6.0
_NOTHING = 1e-18


class Denied(NamedTuple):
    """By how much the tools' twists fall short, in the task's units."""

    position: float = 0.0
    orientation: float = 0.0


class _Way(NamedTuple):
    motions: Array
    """Joint motions, as columns, that may be added to the one that is wanted."""
    price: float
    turns: bool = False
    """Whether it turns a tool in a way that nobody asked for. That may serve only some of the rows."""
    takes_back: bool = False
    """Whether it takes back a part of the command, so that it may be added 0 to 1 times."""


def slide_joints(rates: Array, units: Array, rows: Rows) -> Result:
    """The possible rates that are nearest to these. A joint that is not asked to move stays still."""
    ways = [_Way(np.diag(units)[:, rates != 0.0], 1.0)]
    return _cheapest_mix(rates, ways, rows, rows.of_joints, np.zeros((0, len(rates))))


def slide_tools(
    rates: Array,
    wanted: Array,
    inverse: Inverse,
    gains: Array,
    goals: Sequence[Goal],
    rows: Rows,
    denied: Denied,
) -> Result:
    """Self-motion gives way first, then the orientation, then the position. Other tools can only slow down.

    `rates` serve `wanted` through the inverse with these `gains`. `denied` is that of the last step.
    """
    space, columns = inverse.space, (inverse.right * gains).dot(inverse.left)
    if space.position_first and space.redundant:
        columns = columns - orienting(inverse).dot(inverse.tools.jacobian.dot(columns))
    sliding = sliding_rows(goals, inverse)
    turning, turning_price = sliding & space.turns, _TURNING_PRICE + denied.position / _SETTLING_RATE
    ways = [_Way(columns[:, sliding & ~turning], 1.0), _Way(columns[:, turning], turning_price, turns=True)]
    parts = [(wanted * turning, turning_price), (wanted * ~sliding, 1.0)]
    ways += [_taking_back(columns.dot(part), price * part.dot(part)) for part, price in parts]
    if space.redundant and space.position_first:
        rest = rates - columns.dot(wanted)
        ways += [
            _Way(inverse.spare, turning_price, turns=True),
            _taking_back(rest, turning_price * rest.dot(rest)),
        ]
    elif space.redundant:
        ways.append(_Way(inverse.spare, _SPARE_PRICE))

    # A tool turns to get a joint past its limit. It does not tilt to get nearer to an obstacle, nor for the
    # last centimetres of reach, unless it has a target whose orientation it will come back to.
    may_turn = rows.of_joints
    has_target = any(goal.error is not None for goal in goals if goal.slides)
    if not has_target:
        may_turn = may_turn & [status is not Status.SINGULARITY for status in rows.statuses()]
    damped = inverse.spare.T * space.metric
    # A bound on a speed has no curvature to shake on.
    boundaries = rows.of_joints & [not rows.constraints[number].of_speed for number, _ in rows.owners]
    if (rows.missing(rates) > 0.0)[boundaries].any():
        weak = np.sqrt(np.maximum(1.0 - np.square(inverse.sigma) / _STRONG**2, 0.0))
        damped = np.vstack([damped, (inverse.singular * weak).T * (space.metric / space.weights)])
    force = denied.position + turning_price * denied.orientation
    return _cheapest_mix(rates, ways, rows, may_turn, damped * math.sqrt(force / _SETTLING_RATE), has_target)


def served_share(twist: Array, inverse: Inverse, denied: Denied) -> float:
    """About the share of the tools' speed that is left after a slide like the last. Only it is limited."""
    if not denied.position:
        return 1.0
    wanted = inverse.tools.rows.dot(twist)[~inverse.space.turns]
    return math.sqrt(max(1.0 - denied.position**2 / (wanted.dot(wanted) + _NOTHING), 0.0))


def after_friction(rates: Array, denied: Denied) -> float:
    """The share of a slide's rates that is worth making."""
    friction = _FRICTION * min(denied.position / _PRESSED, 1.0) ** 2
    return max(1.0 - friction / (math.hypot(*rates.tolist()) + _NOTHING), 0.0)


def sliding_rows(goals: Sequence[Goal], inverse: Inverse) -> NDArray[np.bool_]:
    """Marks the task's rows whose tools slide."""
    return np.array([goals[row // 6].slides for row in inverse.space.owners.tolist()])


def _taking_back(motion: Array, price: float) -> _Way:
    return _Way(-motion[:, None], float(price), takes_back=True)


def _cheapest_mix(
    rates: Array,
    ways: Sequence[_Way],
    rows: Rows,
    may_turn: NDArray[np.bool_],
    damped: Array,
    has_target: bool = False,
) -> Result:
    """Least Σ price·x² + |`damped`·q̇|², for q̇ = `rates` + Σ x·motion within the rows."""
    turning = True in may_turn.tolist()
    ways = [way for way in ways if way.price > _NOTHING and (turning or not way.turns)]
    columns = [way for way in ways for _ in range(way.motions.shape[1])]
    motions = np.concatenate([way.motions for way in ways], axis=1) / np.sqrt([way.price for way in columns])
    matrix, bounds, count = rows.gradients.dot(motions), rows.missing(rates), len(rows.least)
    felt, wanted = damped.dot(motions), -damped.dot(rates)
    if turning:
        # The other rows must be kept both with the turning and without it.
        turns = np.array([way.turns for way in columns], bool)
        matrix = np.concatenate([matrix, matrix[~may_turn] * ~turns])
        bounds = np.concatenate([bounds, bounds[~may_turn]])
        if not has_target:  # Damped together with the rest, the tool would turn merely to spare the joints.
            felt, wanted = np.concatenate([felt * ~turns, felt * turns]), np.append(wanted, 0.0 * wanted)
    if once := [index for index, way in enumerate(columns) if way.takes_back]:
        taken, most = np.eye(len(columns))[once], [-math.sqrt(columns[index].price) for index in once]
        matrix, bounds = (
            np.concatenate([matrix, taken, -taken]),
            np.concatenate([bounds, [0.0] * len(once), most]),
        )
    x, pushes = cheapest(matrix, bounds, felt, wanted)
    multipliers = pushes[:count]
    if turning:
        multipliers[~may_turn] += pushes[count : len(pushes) - 2 * len(once)]
        turning = bool(multipliers[may_turn].any())
    free = [index for index, way in enumerate(columns) if not way.takes_back and (turning or not way.turns)]
    result = result_of(rates + motions.dot(x), motions.take(free, 1), rows, multipliers, felt.take(free, 1))
    # If no row pushes, the damping alone has kept them.
    return result if result.steered else result._replace(cause=rows.cause(int(bounds[:count].argmax())))
