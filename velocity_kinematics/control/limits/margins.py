"""The form in which every limit reaches the law."""

from collections.abc import Callable
from enum import IntEnum
from typing import NamedTuple, Protocol

from velocity_kinematics.control.status import Status
from velocity_kinematics.model.arrays import Array, largest, norm


class Kind(IntEnum):
    """What is in the way. Where several are, the highest decides what a tool that slides gives up first."""

    SPEED = 0
    FOLD = 1
    JOINTS = 2
    OBSTACLE = 3


class Margins(NamedTuple):
    """m distances d that must stay at or above zero. They change at ḋ = G q̇ + drift."""

    distances: Array
    gradients: Array
    """G, of m×n."""
    cause: Callable[[int], tuple[Status, str]]
    """The status and its subject, if a row holds the arm back."""
    kind: Kind
    after: Callable[[Array], Array] | None = None
    """The distances after a motion of the joints, where the gradients do not say it all."""
    straight: float = 0.0
    """rad of joint motion within which they do."""
    reserve: float = 0.0
    """The arm rests this far short of zero."""
    commanded: Array | None = None
    """The distances at the commanded posture, where the others are those of a measured one that differs."""
    drift: Array | None = None
    """How fast the distances change while the arm rests."""
    aside: Callable[[int], Array | None] | None = None
    """For a row that drifts, the gradient of the way out of its obstacle's path."""

    def also_at(self, way: Array) -> "Margins":
        """With the distances of the commanded posture, which lies this way."""
        curved = self.after and norm(way) > self.straight
        there = self.after(way) if self.after and curved else self.distances + self.gradients.dot(way)
        return self._replace(commanded=there)


class Horizon(NamedTuple):
    """How far ahead a limit must look. It may leave out a margin that cannot be used up so soon."""

    velocity: Array
    seconds: float
    spread: float
    """By how much each joint's rate may yet change."""
    reach: float
    """The length of the longest motion of the joints that this allows."""

    def widened(self, offset: Array) -> "Horizon":
        """So that it also covers an arm that is off by this much."""
        spread, reach = self.spread + largest(offset) / self.seconds, self.reach + norm(offset)
        return Horizon(self.velocity, self.seconds, spread, reach)


class Limit(Protocol):
    def margins(self, q: Array, horizon: Horizon) -> Margins | None:
        """`None` if nothing is within the horizon."""


class NoSolutionError(Exception):
    """No motion is known to keep all limits. The argument, if any, names the one at fault."""
