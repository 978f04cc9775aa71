"""The joints' limits as the servo keeps them, and the last check on every command."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from velocity_kinematics.control.settings import ServoSettings
from velocity_kinematics.errors import InputError, listing
from velocity_kinematics.kinematics.arrays import Array, frozen
from velocity_kinematics.kinematics.chain import Chain

# m/rad: what a prismatic joint takes of a margin or a tolerance that is given in radians.
_PRISMATIC_SHARE = 0.1
# A margin leaves at least half of a short joint's travel.
_LARGEST_MARGIN = 0.25
# rad. Stands in for a missing limit, so that the braking bound is a number.
_FAR = 1e12


def tolerance_units(chain: Chain) -> Array:
    """Multiplies a small angle to give each joint's own tolerance."""
    return np.where(chain.prismatic, _PRISMATIC_SHARE, 1.0)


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
        return cls(lower, upper, limits.velocity, per_joint(each, chain, "max_acceleration"))

    def gaps(self, q: Array) -> Array:
        """The distances to the n upper limits, then to the n lower ones; negative beyond a limit."""
        return np.concatenate((self.upper - q, q - self.lower))

    def reachable(self, velocity: Array, dt: float) -> tuple[Array, Array]:
        """The least and the greatest next velocity that the velocity and acceleration limits allow."""
        change = self.acceleration * dt
        return np.maximum(velocity - change, -self.velocity), np.minimum(velocity + change, self.velocity)

    def enforce(self, wanted: Array, gaps: Array, velocity: Array, dt: float) -> Array:
        """The velocity nearest to `wanted` that passes no limit now, and can brake before one later.

        Each joint keeps v·dt + v²/2a ≤ gap. One that does can always do so again, whatever the next dt.
        A joint that is beyond a limit has a gap of zero: it may only go back.
        """
        room = 2.0 * np.clip(gaps, 0.0, _FAR).reshape(2, -1) * self.acceleration
        change = self.acceleration * dt
        up, down = room / (change + np.sqrt(change * change + room))
        least, greatest = self.reachable(velocity, dt)
        return np.asarray(np.minimum(np.maximum(np.minimum(np.maximum(wanted, -down), up), least), greatest))
