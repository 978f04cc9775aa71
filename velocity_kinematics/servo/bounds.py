"""The joints' limits as the servo keeps them, and the last check on every command."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from operator import sub, truediv

import numpy as np
from numpy.typing import NDArray

from velocity_kinematics.errors import InputError, listing
from velocity_kinematics.model.arrays import Array, frozen
from velocity_kinematics.model.chain import Chain
from velocity_kinematics.servo.settings import ServoSettings

# m/rad: what a prismatic joint takes of a margin or a tolerance that is given in radians.
_PRISMATIC_SHARE = 0.1
# A margin leaves at least half of a short joint's travel.
_LARGEST_MARGIN = 0.25


def tolerance_units(chain: Chain) -> Array:
    """Multiplies a small angle to give each joint's own tolerance."""
    return np.where(chain.prismatic, _PRISMATIC_SHARE, 1.0)


def endless(chain: Chain) -> NDArray[np.bool_]:
    """Which joints turn without limits, so that a whole turn makes no difference."""
    return np.asarray(
        np.isinf(chain.limits.lower) & np.isinf(chain.limits.upper) & ~np.array(chain.prismatic)
    )


def shortest(offset: Array, turning: NDArray[np.bool_]) -> Array:
    """A difference of two postures, without the whole turns of the `endless` joints."""
    return np.where(turning, (offset + np.pi) % (2.0 * np.pi) - np.pi, offset)


def per_joint(values: Sequence[float], chain: Chain, name: str) -> Array:
    """A setting that has a value for each joint."""
    if len(values) != len(chain.joint_names):
        names = listing(chain.joint_names)
        raise InputError(f"{name} has {len(values)} values, for {len(chain.joint_names)} joints: {names}")
    return frozen(values)


@dataclass(frozen=True, eq=False)
class Bounds:
    """Arrays of n. `lower` and `upper` have the margin taken off."""

    lower: Array
    upper: Array
    velocity: Array
    acceleration: Array

    @classmethod
    def of(cls, chain: Chain, settings: ServoSettings) -> Bounds:
        """The chain's limits, under these settings."""
        limits, given = chain.limits, settings.max_acceleration
        each = given if isinstance(given, Sequence) else [given] * len(chain.joint_names)
        margin = settings.joint_limit_margin * tolerance_units(chain)
        margin = np.minimum(margin, _LARGEST_MARGIN * (limits.upper - limits.lower))
        lower, upper = frozen(limits.lower + margin), frozen(limits.upper - margin)
        acceleration = np.minimum(per_joint(each, chain, "max_acceleration"), limits.acceleration)
        return cls(lower, upper, limits.velocity, frozen(acceleration))


class Guard:
    """The limits at work in one step.

    It loops over floats: for the joints of an arm, that takes a third of the time of NumPy's calls.
    """

    def __init__(self, bounds: Bounds) -> None:
        self._bounds = bounds
        self._lower, self._upper = bounds.lower.tolist(), bounds.upper.tolist()
        self._velocity, self._acceleration = bounds.velocity.tolist(), bounds.acceleration.tolist()

    def gaps(self, q: Array) -> list[float]:
        """The distances to the n upper limits, then to the n lower ones; negative beyond a limit."""
        angles = q.tolist()
        return [*map(sub, self._upper, angles), *map(sub, angles, self._lower)]

    def velocity_load(self, velocity: Array) -> float:
        """The largest share of its velocity limit that a joint uses."""
        return float(max(map(abs, map(truediv, velocity.tolist(), self._velocity))))

    def can_change(self, old: Array, new: Array, dt: float) -> bool:
        """Whether one step from the one velocity to the other keeps the acceleration limits."""
        return bool(
            max(map(abs, map(truediv, map(sub, new.tolist(), old.tolist()), self._acceleration))) <= dt
        )

    def reachable(self, velocity: Array, dt: float) -> tuple[Array, Array]:
        """The least and the greatest next velocity that the velocity and acceleration limits allow."""
        change, most = self._bounds.acceleration * dt, self._bounds.velocity
        return np.maximum(velocity - change, -most), np.minimum(velocity + change, most)

    def enforce(self, wanted: Array, gaps: list[float], velocity: Array, dt: float) -> Array:
        """The velocity nearest to `wanted` that passes no limit now, and can brake before one later.

        Each joint keeps v·dt + v²/2a ≤ gap. One that does can always do so again, whatever the next dt.
        A joint that is beyond a limit has a gap of zero: it may only go back. If nothing needs changing,
        the result is `wanted` itself.
        """
        rates, count = wanted.tolist(), len(wanted)
        allowed = []
        joints = zip(
            rates, velocity.tolist(), self._velocity, self._acceleration, gaps, gaps[count:], strict=False
        )
        for rate, old, most, acceleration, above, below in joints:
            speed, gap = (rate, above) if rate > 0.0 else (-rate, below)
            change = acceleration * dt
            if speed * (dt + 0.5 * speed / acceleration) > gap:
                room = 2.0 * acceleration * max(gap, 0.0)
                rate = math.copysign(room / (change + math.sqrt(change * change + room)), rate)
            if not (speed <= most and -change <= rate - old <= change):
                rate = min(max(rate, old - change, -most), old + change, most)
            allowed.append(rate)
        return wanted if allowed == rates else np.array(allowed)
