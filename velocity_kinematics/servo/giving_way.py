"""The quadratic program: how a motion gives way to the constraints that it closes on too fast.

Each way to give way is a joint motion with a price: a self-motion, slowing down, or a part of a tool's twist.
The cheapest mix of them that keeps every closing speed within its bound is added to the motion. Standing
still is always among the mixes, so the problem has a solution unless the numbers break down.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from velocity_kinematics.model.arrays import Array
from velocity_kinematics.servo.constraints.constraint import Margins
from velocity_kinematics.servo.solver import least_distance
from velocity_kinematics.servo.status import Status
from velocity_kinematics.servo.task_space import Inverse

# Slowing down costs this many times as much as self-motion of the same speed.
_SLOWING_PRICE = 1e5
# Self-motion that takes less than the first share of its own speed off a constraint is not worth making: it
# would race and gain nothing. From the second share on it is made in full.
_USELESS, _USEFUL = 0.05, 0.15
# While sliding, the prices of self-motion and of the orientation, beside 1 for the position.
_SPARE_PRICE, _TURNING_PRICE = 1e-8, 1e-3
# 1/s. Those prices rise with what the tool is denied, so that it makes neither race toward its best posture
# faster than this. It would overshoot, and shake.
_SETTLING_RATE = 4.0
# A bound that is missed by less than this share of the speed is kept.
_ROUNDING = 1e-9


class Rows(NamedTuple):
    """`gradients` · q̇ ≥ `least`, with gradients of length 1."""

    gradients: Array
    least: Array
    of_joints: Array
    """1 for a bound on the joints themselves, else 0."""
    owners: list[tuple[int, int]]
    """Each row's constraint, and its number there."""


class Concession(NamedTuple):
    """Joint motions, as columns, that may be added to the one that is wanted."""

    motions: Array
    price: float
    joints_only: bool = False
    """Whether it may serve only bounds on the joints. A tool that tilted to get past an obstacle would be
    making a motion that nobody asked for."""
    at_most_once: bool = False
    """Whether it takes back a part of the command, so that it may be added 0 to 1 times."""


class Result(NamedTuple):
    rates: Array
    steered: frozenset[int] = frozenset()
    """The constraints that the rates now move along."""
    projection: Array | None = None
    """Takes from a small correction what would push on the joint bounds among those."""
    cause: tuple[Status, str] = (Status.OK, "")
    """The constraint that pushes hardest."""


def rows_for(
    constraints: Sequence[Margins], speed: float, seconds: float, standoff: float, units: Array
) -> Rows | None:
    """Closing speeds that would use up no margin within `seconds`; `None` if `speed` cannot pass any."""
    gradients, least, of_joints, owners = [], [], [], []
    for number, margins in enumerate(constraints):
        if margins.room < speed * seconds + standoff:
            rows = zip(margins.distances, margins.norms(), strict=True)
            least += [
                -gap if margins.of_speed else min(standoff * norm - gap, 0.0) / seconds for gap, norm in rows
            ]
            gradients.append(margins.gradients)
            of_joints += [margins.of_joints] * len(margins.distances)
            owners += [(number, row) for row in range(len(margins.distances))]
    if not gradients:
        return None
    stacked = np.concatenate(gradients)
    norms = np.sqrt((stacked * stacked).dot(units * units)) + 1e-300
    return Rows(stacked / norms[:, None], least / norms, np.array(of_joints, float), owners)


def hand_over(rates: Array, inverse: Inverse, rows: Rows, constraints: Sequence[Margins]) -> Result:
    """The same twists, with spare joints taking over from those that are blocked or too slow.

    Only the direction is kept of the solution. What spare joints cannot do is left to the brakes.
    """
    closing, speed = -rows.gradients.dot(rates), math.hypot(*rates.tolist())
    if (closing + rows.least).max() <= _ROUNDING * speed:
        return Result(rates)
    slowing = rates[:, None] / (-speed * math.sqrt(_SLOWING_PRICE))
    x, multipliers = least_distance(
        rows.gradients.dot(np.hstack([inverse.spare, slowing])), rows.least + closing
    )
    share, motion = 1.0 - x[-1] / (speed * math.sqrt(_SLOWING_PRICE)), inverse.spare.dot(x[:-1])
    effort = math.sqrt((motion * motion).dot(inverse.space.metric / inverse.space.weights))
    if share < 1e-6 or effort < _ROUNDING * speed:
        return Result(rates)
    worth = min(((share * closing + rows.least).max() / effort - _USELESS) / (_USEFUL - _USELESS), 1.0)
    if worth <= 0.0:
        return Result(rates)
    return _result(rates + motion * (worth / share), inverse.spare, rows, multipliers, constraints, worth)


def slide(
    rates: Array, concessions: Sequence[Concession], rows: Rows, constraints: Sequence[Margins]
) -> Result:
    """The possible motion that is nearest to `rates`."""
    missing, speed = rows.least - rows.gradients.dot(rates), math.hypot(*rates.tolist())
    if missing.max() <= _ROUNDING * speed:
        return Result(rates)
    usable = [each for each in concessions if not each.joints_only or rows.of_joints.any()]
    motions = np.hstack([each.motions / math.sqrt(each.price) for each in usable])
    columns = [each for each in usable for _ in range(each.motions.shape[1])]
    matrix, bounds = [rows.gradients.dot(motions)], [missing]
    # An obstacle must be kept both with the motions that may not serve it, and without them.
    twice = np.flatnonzero((rows.of_joints == 0.0) & any(each.joints_only for each in usable))
    matrix.append(matrix[0][twice] * [not each.joints_only for each in columns])
    bounds.append(missing[twice])
    for column, each in enumerate(columns):
        if each.at_most_once:
            matrix.append(np.outer([1.0, -1.0], np.arange(len(columns)) == column))
            bounds.append(np.array([0.0, -math.sqrt(each.price)]))
    x, pushes = least_distance(np.concatenate(matrix), np.concatenate(bounds))
    multipliers = pushes[: len(missing)].copy()
    multipliers[twice] += pushes[len(missing) : len(missing) + len(twice)]
    free = motions[:, [not each.at_most_once for each in columns]]
    return _result(rates + motions.dot(x), free, rows, multipliers, constraints)


def concessions_for(
    rates: Array, wanted: Array, inverse: Inverse, gains: Array, sliding: Array, denied: tuple[float, float]
) -> list[Concession]:
    """What tools that slide may give up: the orientation before the position, and self-motion before both.

    `sliding` marks their rows of the task. `denied` is by how much their positions and their orientations
    fell short in the last step. The other tools can only slow down.
    """
    space, columns = inverse.space, (inverse.right * gains).dot(inverse.left)
    turning = sliding & (space.owners % 6 < 3)
    turning_price = _TURNING_PRICE + denied[0] / _SETTLING_RATE
    spare_price = _SPARE_PRICE + (denied[0] + turning_price * denied[1]) / _SETTLING_RATE
    found = [
        Concession(columns[:, sliding & ~turning], 1.0),
        Concession(columns[:, turning], turning_price, joints_only=True),
    ]
    parts = [
        (columns.dot(wanted * rows), wanted * rows, price)
        for rows, price in ((turning, turning_price), (~sliding, 1.0))
    ]
    if space.redundant:
        found.append(Concession(inverse.spare, spare_price, joints_only=space.position_first))
        if space.position_first:
            parts.append((inverse.null(rates), inverse.null(rates), turning_price))
    for motion, part, price in parts:
        if (size := float(part.dot(part))) > _ROUNDING**2:
            found.append(Concession(-motion[:, None], price * size, at_most_once=True))
    return found


def _result(
    rates: Array,
    motions: Array,
    rows: Rows,
    multipliers: Array,
    constraints: Sequence[Margins],
    worth: float = 1.0,
) -> Result:
    active = multipliers.nonzero()[0].tolist()
    number, row = rows.owners[int(multipliers.argmax())]
    projection = None
    if held := [index for index in active if rows.of_joints[index]]:
        gradients = rows.gradients[held]
        holds = gradients.dot(motions)
        undo = np.linalg.solve(holds.dot(holds.T) + 1e-6 * np.eye(len(held)), gradients)
        projection = np.eye(len(rates)) - worth * motions.dot(holds.T).dot(undo)
    cause = constraints[number].status, constraints[number].subject(row)
    return Result(rates, frozenset(rows.owners[index][0] for index in active), projection, cause)
