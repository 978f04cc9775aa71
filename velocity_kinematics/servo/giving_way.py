"""The rows of the quadratic program, and how spare joints take over from those that are blocked or slow."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from velocity_kinematics.model.arrays import Array
from velocity_kinematics.servo.constraints.constraint import Margins
from velocity_kinematics.servo.solver import least_distance
from velocity_kinematics.servo.status import Status
from velocity_kinematics.servo.task_space import Inverse

# Slowing down costs this many times as much as self-motion of the same speed.
_SLOWING_PRICE = 1e5
# Self-motion that takes less than the first share of its own speed off a constraint is not worth making: it
# would race and gain nothing. From the second share on it is made in full.
_USELESS, _USEFUL = 0.01, 0.05
# Each bound is eased by this share of the speed, so that rounding errors contradict nothing.
_ROUNDING = 1e-9


class Rows(NamedTuple):
    """`gradients` · q̇ ≥ `least`, with gradients of length 1."""

    gradients: Array
    least: Array
    of_joints: NDArray[np.bool_]
    constraints: Sequence[Margins]
    owners: list[tuple[int, int]]
    """Each row's constraint, and its number there."""

    def missing(self, rates: Array) -> Array:
        return np.asarray(self.least - self.gradients.dot(rates))

    def cause(self, index: int) -> tuple[Status, str]:
        number, row = self.owners[index]
        return self.constraints[number].status, self.constraints[number].subject(row)

    def statuses(self) -> list[Status]:
        return [self.constraints[number].status for number, _ in self.owners]


class Result(NamedTuple):
    rates: Array
    steered: frozenset[int] = frozenset()
    """The constraints that the rates now move along."""
    projection: Array | None = None
    """Takes from a small correction what would push on the joint bounds among those."""
    cause: tuple[Status, str] = (Status.OK, "")
    """The constraint that pushes hardest."""


def broken_rows(
    constraints: Sequence[Margins], rates: Array, seconds: float, standoff: float, units: Array
) -> Rows | None:
    """The closing speeds that would use up no margin within `seconds`; `None` if `rates` keep them all."""
    speed, near, broken = math.hypot(*rates.tolist()), [], False
    least: list[float] = []
    for number, margins in enumerate(constraints):
        if margins.room < speed * seconds + standoff:
            near.append(number)
            for gap, norm, opening in zip(
                margins.distances, margins.norms(), margins.gradients.dot(rates).tolist(), strict=True
            ):
                allowed = gap if margins.of_speed else max(gap - standoff * norm, 0.0) / seconds
                least.append(-allowed - _ROUNDING * speed * norm)
                broken = broken or opening < least[-1]
    if not broken:
        return None
    gradients = np.concatenate([constraints[number].gradients for number in near])
    owners = [(number, row) for number in near for row in range(len(constraints[number].distances))]
    of_joints = np.array([constraints[number].of_joints for number, _ in owners])
    norms = np.sqrt((gradients * gradients).dot(units * units))
    norms[norms < 1e-100] = math.inf  # No joint that may move changes that margin.
    return Rows(gradients / norms[:, None], least / norms, of_joints, constraints, owners)


def hand_over(rates: Array, inverse: Inverse, rows: Rows) -> Result:
    """The same twists, with the least self-motion that keeps the rows at as much of the speed as it can.

    Only the direction is kept of the solution. What spare joints cannot do is left to the brakes.
    """
    speed = math.hypot(*rates.tolist())
    slowing = -1.0 / (speed * math.sqrt(_SLOWING_PRICE))
    motions = np.hstack([inverse.spare, rates[:, None] * slowing])
    x, multipliers = least_distance(rows.gradients.dot(motions), rows.missing(rates))
    share, motion = 1.0 + x[-1] * slowing, inverse.spare.dot(x[:-1])
    effort = math.sqrt((motion * motion).dot(inverse.space.metric / inverse.space.weights))
    if share < 1e-6 or effort < _ROUNDING * speed:
        return Result(rates)
    worth = min((rows.missing(share * rates).max() / effort - _USELESS) / (_USEFUL - _USELESS), 1.0)
    if worth <= 0.0:
        return Result(rates)
    return result_of(rates + motion * (worth / share), inverse.spare, rows, multipliers, worth=worth)


def result_of(
    rates: Array,
    motions: Array,
    rows: Rows,
    multipliers: Array,
    felt: Array | None = None,
    worth: float = 1.0,
) -> Result:
    """`motions` are the columns that the solution was free to use, at the cost |x|² + |`felt`·x|²."""
    if not (active := multipliers.nonzero()[0].tolist()):
        return Result(rates)
    projection = None
    if held := [index for index in active if rows.of_joints[index]]:
        gradients = rows.gradients[held]
        reach = motions.T.dot(gradients.T)
        if felt is not None:
            reach = np.linalg.solve(np.eye(len(reach)) + felt.T.dot(felt), reach)
        moves = motions.dot(reach)
        undo = np.linalg.solve(gradients.dot(moves) + 1e-6 * np.eye(len(held)), gradients)
        projection = np.eye(len(rates)) - worth * moves.dot(undo)
    cause = rows.cause(int(multipliers.argmax()))
    return Result(rates, frozenset(rows.owners[index][0] for index in active), projection, cause)
