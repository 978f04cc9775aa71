"""The joints' limits as the servo keeps them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from velocity_kinematics.control.settings import ServoSettings
from velocity_kinematics.errors import InputError, listing
from velocity_kinematics.model.arrays import Array, frozen
from velocity_kinematics.model.group import JointGroup
from velocity_kinematics.model.mobile_base import BASE

PRISMATIC_SHARE = 0.1  # m/rad: what a prismatic joint takes of a setting that is given in radians.
LARGEST_MARGIN = 0.25  # Of a joint's travel, so that the margins leave a short joint half of it.
LONGEST_WINDOW = 0.2  # s. The acceleration is lowered to keep the jerk limit's 2a/j within this.


def per_joint(values: float | Sequence[float], group: JointGroup, name: str, base: float = 1.0) -> Array:
    """A setting that has a value for each joint, or one for all. A mobile base that it omits has `base`."""
    count, padding = len(group.joint_names), [base] * (BASE.stop if group.mobile_base else 0)
    if not isinstance(values, Sequence):
        values = [values] * (count - len(padding))
    if len(values) + len(padding) == count:
        return frozen([*padding, *values])
    if len(values) != count:
        raise InputError(f"{name} has {len(values)} values, for {count} joints: {listing(group.joint_names)}")
    return frozen(values)


def arm_mask(group: JointGroup) -> Array:
    """1 for each joint, but 0 for those of a mobile base."""
    return per_joint(1.0, group, "", base=0.0)


@dataclass(frozen=True, eq=False)
class Bounds:
    """Arrays of n. `lower` and `upper` have the margin taken off."""

    lower: Array
    upper: Array
    velocity: Array
    acceleration: Array
    jerk: Array

    @classmethod
    def of(cls, group: JointGroup, settings: ServoSettings) -> Bounds:
        """The group's limits, under these settings."""
        limits = group.limits
        margin = settings.joint_limit_margin * np.where(group.prismatic, PRISMATIC_SHARE, 1.0)
        margin = np.minimum(margin, LARGEST_MARGIN * (limits.upper - limits.lower))
        jerk = np.minimum(per_joint(settings.max_jerk or math.inf, group, "max_jerk", math.inf), limits.jerk)
        acceleration = per_joint(settings.max_acceleration, group, "max_acceleration", math.inf)
        acceleration = np.min([acceleration, limits.acceleration, 0.5 * LONGEST_WINDOW * jerk], axis=0)
        if group.mobile_base:  # x and y together then keep the limit, in any direction.
            acceleration[:2] = acceleration[:2].min() * math.sqrt(0.5)
        return cls(
            *map(frozen, (limits.lower + margin, limits.upper - margin, limits.velocity, acceleration, jerk))
        )

    @cached_property
    def window(self) -> float:
        """The seconds in which every joint can go from its one acceleration limit to the other."""
        return float((2.0 * self.acceleration / self.jerk).max())

    def gaps(self, q: Array) -> Array:
        """The distances to the n upper limits, then to the n lower ones; negative beyond a limit."""
        return np.concatenate((self.upper - q, q - self.lower))

    def enforce(self, wanted: Array, q: Array, velocity: Array, dt: float) -> Array:
        """The velocity nearest to `wanted` that passes no limit now, and can brake before one later.

        Each joint keeps v·dt + v²/2a ≤ gap. One that does can always do so again, whatever the next dt.
        A joint that is beyond a limit has a gap of zero: it may only go back. This runs in every step, and
        the loop takes a quarter of the time of the same in array expressions.
        """
        allowed = []
        for rate, old, angle, (lower, upper, most, a) in zip(
            wanted.tolist(), velocity.tolist(), q.tolist(), self._joints, strict=True
        ):
            speed, gap, change = abs(rate), upper - angle if rate > 0.0 else angle - lower, a * dt
            if speed * (dt + 0.5 * speed / a) > gap:
                square = 2.0 * a * max(gap, 0.0)
                rate = math.copysign(square / (change + math.sqrt(change * change + square)), rate)
            if not (speed <= most and -change <= rate - old <= change):
                rate = min(max(rate, old - change, -most), old + change, most)
            allowed.append(rate)
        return np.array(allowed)

    @cached_property
    def _joints(self) -> list[list[float]]:
        return list(np.column_stack((self.lower, self.upper, self.velocity, self.acceleration)).tolist())
