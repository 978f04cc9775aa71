"""The joints' limits as the servo keeps them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import sub, truediv

import numpy as np
from numpy.typing import NDArray

from velocity_kinematics.errors import InputError, listing
from velocity_kinematics.model.arrays import Array, frozen
from velocity_kinematics.model.group import JointGroup
from velocity_kinematics.servo.settings import ServoSettings

# m/rad: what a prismatic joint takes of a margin that is given in radians.
_PRISMATIC_SHARE = 0.1
# A margin leaves at least half of a short joint's travel.
_LARGEST_MARGIN = 0.25
# s. A jerk limit delays the motion by half of 2a/j. The acceleration is lowered to keep 2a/j within this.
_LONGEST_WINDOW = 0.2
# Share of the joints' acceleration for planned braking. What is left follows the path's bend, and makes up
# for a path that turns out otherwise than its second-order model.
BRAKING = 0.55


def shortest(offset: Array, turning: NDArray[np.bool_]) -> Array:
    """A difference of two postures, without the whole turns of the continuous joints."""
    return np.where(turning, (offset + np.pi) % (2.0 * np.pi) - np.pi, offset)


def per_joint(values: float | Sequence[float], group: JointGroup, name: str) -> Array:
    """A setting that has a value for each joint, or one for all."""
    count = len(group.joint_names)
    if not isinstance(values, Sequence):
        return frozen([values] * count)
    if len(values) != count:
        raise InputError(f"{name} has {len(values)} values, for {count} joints: {listing(group.joint_names)}")
    return frozen(values)


@dataclass(frozen=True, eq=False)
class Bounds:
    """Arrays of n. `lower` and `upper` have the margin taken off.

    The methods loop over floats: for the joints of an arm, that takes a third of the time of NumPy's calls.
    """

    lower: Array
    upper: Array
    velocity: Array
    acceleration: Array
    jerk: Array

    @classmethod
    def of(cls, group: JointGroup, settings: ServoSettings) -> Bounds:
        """The group's limits, under these settings."""
        limits = group.limits
        margin = settings.joint_limit_margin * np.where(group.prismatic, _PRISMATIC_SHARE, 1.0)
        margin = np.minimum(margin, _LARGEST_MARGIN * (limits.upper - limits.lower))
        jerk = np.minimum(per_joint(settings.max_jerk or math.inf, group, "max_jerk"), limits.jerk)
        acceleration = per_joint(settings.max_acceleration, group, "max_acceleration")
        acceleration = np.min([acceleration, limits.acceleration, 0.5 * _LONGEST_WINDOW * jerk], axis=0)
        return cls(
            *map(frozen, (limits.lower + margin, limits.upper - margin, limits.velocity, acceleration, jerk))
        )

    def take(self, joints: Sequence[int]) -> Bounds:
        """The limits of some of the joints."""
        return Bounds(*(frozen(each.take(joints)) for each in self._arrays))

    @property
    def _arrays(self) -> tuple[Array, ...]:
        return self.lower, self.upper, self.velocity, self.acceleration, self.jerk

    @cached_property
    def _floats(self) -> list[list[float]]:
        return [each.tolist() for each in self._arrays]

    @cached_property
    def window(self) -> float:
        """The seconds in which every joint can go from its one acceleration limit to the other."""
        return float((2.0 * self.acceleration / self.jerk).max())

    @cached_property
    def least_acceleration(self) -> float:
        return float(self.acceleration.min())

    @cached_property
    def least_velocity(self) -> float:
        return float(self.velocity.min())

    def gaps(self, q: Array) -> list[float]:
        """The distances to the n upper limits, then to the n lower ones; negative beyond a limit."""
        angles, floats = q.tolist(), self._floats
        return [*map(sub, floats[1], angles), *map(sub, angles, floats[0])]

    def velocity_loads(self, velocity: Array) -> list[float]:
        """The share of its velocity limit that each joint uses."""
        return [*map(abs, map(truediv, velocity.tolist(), self._floats[2]))]

    def acceleration_loads(self, acceleration: Array) -> list[float]:
        return [*map(abs, map(truediv, acceleration.tolist(), self._floats[3]))]

    def can_change(self, old: Array, new: Array, dt: float) -> bool:
        """Whether one step from the one velocity to the other keeps the acceleration limits."""
        if math.dist(new.tolist(), old.tolist()) <= self.least_acceleration * dt:
            return True
        return max(self.acceleration_loads(new - old)) <= dt

    def braking_time(self, velocity: Array) -> float:
        """The seconds in which the joints plan to brake together from this velocity."""
        return math.hypot(*map(truediv, velocity.tolist(), self._floats[3])) / BRAKING

    def reachable(self, velocity: Array, dt: float) -> tuple[Array, Array]:
        """The least and the greatest next velocity that the velocity and acceleration limits allow."""
        change = self.acceleration * dt
        return np.maximum(velocity - change, -self.velocity), np.minimum(velocity + change, self.velocity)

    def enforce(self, wanted: Array, q: Array, velocity: Array, dt: float) -> Array:
        """The velocity nearest to `wanted` that passes no limit now, and can brake before one later.

        Each joint keeps v·dt + v²/2a ≤ gap. One that does can always do so again, whatever the next dt.
        A joint that is beyond a limit has a gap of zero: it may only go back. If nothing needs changing,
        the result is `wanted` itself.
        """
        rates, allowed = wanted.tolist(), []
        joints = zip(rates, velocity.tolist(), q.tolist(), *self._floats[:4], strict=True)
        for rate, old, angle, lower, upper, most, acceleration in joints:
            speed, gap = (rate, upper - angle) if rate > 0.0 else (-rate, angle - lower)
            change = acceleration * dt
            if speed * (dt + 0.5 * speed / acceleration) > gap:
                room = 2.0 * acceleration * max(gap, 0.0)
                rate = math.copysign(room / (change + math.sqrt(change * change + room)), rate)
            if not (speed <= most and -change <= rate - old <= change):
                rate = min(max(rate, old - change, -most), old + change, most)
            allowed.append(rate)
        return wanted if allowed == rates else np.array(allowed)
