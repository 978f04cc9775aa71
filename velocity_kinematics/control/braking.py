"""The one rule for braking: a distance d is closed no faster than 2 d / T.

T is the time in which the joints plan to brake together, plus a least time that smooths the last stretch.
The speed falls to zero over T, so half of it times T is the way that is still covered.
"""

import math

import numpy as np

from velocity_kinematics.control.limits.margins import Horizon
from velocity_kinematics.model.arrays import Array, largest, norm

LEAST_TIME = 0.1  # s. The last stretch to a margin or a target is covered at 2 / this = 20/s.
PLANNED = 0.55  # Share of the acceleration for planned braking. The rest follows the path's bend.
SPREAD = 0.05  # rad/s by which a joint may speed up before a limit looks again, beside what two steps give.


def closing_rate(effort: float, dt: float) -> float:
    """The share of a straight way that may be covered each second, so as to stop at its end.

    `effort` is the largest |Δq| / a of the joints over that way. This is the rule, solved for the speed.
    """
    least = max(LEAST_TIME, 4.0 * dt)
    return 4.0 / (least + math.sqrt(least * least + 8.0 * effort / PLANNED))


class Braking:
    """How the joints can brake from `velocity`, in a step of `dt` seconds.

    An arm that trails by `lag` shows only so much later where it will end, so the last stretch takes longer.
    """

    def __init__(self, velocity: Array, acceleration: Array, dt: float, lag: float = 0.0) -> None:
        self.velocity, self.dt, self._acceleration, self._lag = velocity, dt, acceleration, lag
        self._shortest, self._least = largest(velocity / acceleration), max(LEAST_TIME, 4.0 * dt) + lag
        self._planned = self._least + self._shortest / PLANNED
        seconds, spread = 0.5 * self._planned + dt, SPREAD + 2.0 * dt * largest(acceleration)
        self.horizon = Horizon(velocity, seconds, spread, (norm(velocity) + spread) * seconds)

    def allowed(self, distances: Array, closing: Array) -> Array:
        """The speeds at which these distances may shrink, which now shrink at the speeds `closing`.

        T grows with the speed, so 2 d / T by itself would chatter. This is one Newton step toward it.
        """
        last = np.minimum(np.maximum(closing, 0.0), distances * (2.0 / self._least))
        return np.asarray(distances / self._planned + 0.5 * last)

    def share_to_stop(self, rates: Array, seconds: float) -> float:
        """The share of these rates from which a planned stop takes this long, with the arm's lag."""
        needed = largest(rates / self._acceleration) / PLANNED
        return max(seconds - 3.0 * self._lag, 0.0) / needed if needed else 1.0

    def stop(self, velocity: Array, coast: float = 0.0) -> Array:
        """The joints' motion in a step at this velocity, and in the shortest straight stop after it."""
        return velocity * (self.dt + coast + 0.5 * largest(velocity / self._acceleration))

    @property
    def slowed(self) -> float:
        """The share of the velocity that is left after one step of that stop."""
        return max(1.0 - self.dt / self._shortest, 0.0) if self._shortest else 0.0
