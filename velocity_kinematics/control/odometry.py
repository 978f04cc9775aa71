"""Where a mobile base is, and its slip: all motion that differs from its command, lag included.

The servo moves its estimate of the base by the command. What a reading says beyond that is spread over the
time until the next, and filtered. So the slip is a smooth velocity, which the arm can make up for.
"""

import math

import numpy as np

from velocity_kinematics.control.offset import LONGEST_LAG
from velocity_kinematics.control.status import Status
from velocity_kinematics.model.arrays import Array, norm
from velocity_kinematics.model.mobile_base import BASE

SLIP_TIME = 0.01  # s: the filter's time constant. A reading is spread over at least twice this.
COASTING = 0.5  # s after its last command for which the base may still be catching up.
LEVER = 0.3  # m. A turn counts as the way of a point this far from the base's centre.
JITTER = 5e-4  # m by which the odometry of a resting base may waver.
JUMP = 0.02  # m in one reading, beyond what the base's speed explains.
# The base does not follow if it has slipped by half of its way plus this many m, within about so many s.
STUCK, STUCK_TIME = 0.04, 2.0
_TO_METRES = np.array([1.0, 1.0, LEVER])


class Odometry:
    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        """The base rests, and is where the next reading says."""
        self.trouble: Status | None = None
        """Why the servo must brake, until it rests."""
        self.age = 0.0
        """Set this to the reading's own age, if that is known. An old one is not used."""
        self._pending = np.zeros((2, 3))  # What the readings said: still to be spread, and in the filter.
        self._slip = np.zeros(3)
        self._reading: list[float] = []
        self._dt = self._excess = self._spread = 0.0
        self._unchanged, self._idle = 0.0, math.inf  # s since the reading changed, and since the last command

    @property
    def coasting(self) -> bool:
        """Whether the base may move by the servo's commands."""
        return self._idle < COASTING

    @property
    def slip(self) -> Array | None:
        """The rates of x, y and yaw in this step beyond those commanded, if the arm must make up for them."""
        return self._slip if self.coasting and not self.trouble and norm(self._slip) else None

    @property
    def unseen(self) -> Array:
        """The slip that the estimate lacks: it is being filtered, or comes with the next reading."""
        return np.asarray(self._pending.sum(axis=0) + self._slip * min(self._unchanged, LONGEST_LAG))

    def corrected(self, q: Array, velocity: Array, measured: Array, dt: float, late: float) -> Array:
        """The posture `q`, to which the last step's `velocity` led, with the base where it is estimated.

        An arm that is `late` by some seconds works with the base as that will be so much later.
        """
        q, rates, reading, age = q.copy(), velocity[BASE], measured[BASE], self.age + late
        q[BASE] += self._slip * self._dt
        self._unchanged += self._dt
        self._idle = 0.0 if norm(rates) else self._idle + self._dt
        if not norm(velocity):
            self.trouble = None

        if not self._reading:
            q[BASE] = reading
        # Odometry is slower than the servo, so a reading that has not changed is old, for a while.
        changed = reading.tolist() != self._reading
        if (changed or self._unchanged > LONGEST_LAG) and self.age <= LONGEST_LAG:
            miss = reading + rates * age - q[BASE] - self._pending.sum(axis=0)
            miss[2] = math.remainder(miss[2], math.tau)
            period = min(self._unchanged, LONGEST_LAG)
            if _size(miss) > JUMP + (_size(rates) + _size(self._slip)) * (period + age):
                q[BASE] += miss + self._pending.sum(axis=0)
                self._pending[:], self.trouble = 0.0, Status.ODOMETRY_JUMPED
            elif self.coasting or _size(miss) > JITTER:
                self._pending[0] += miss
            self._spread = max(period if changed else 0.0, 2.0 * SLIP_TIME)
            if changed:
                self._reading, self._unchanged = reading.tolist(), 0.0

        share, pending = dt / (SLIP_TIME + dt), self._pending
        pending += np.outer((-1.0, 1.0), pending[0] * (dt / max(self._spread, dt)))
        self._slip, self._dt, self._spread = pending[1] * (share / dt), dt, self._spread - dt
        pending[1] *= 1.0 - share

        excess = (_size(self._slip) - 0.5 * _size(rates)) * self.coasting
        self._excess = max(self._excess * math.exp(-dt / STUCK_TIME) + excess * dt, 0.0)
        if self._excess > STUCK:
            self._excess, self.trouble = 0.0, self.trouble or Status.NOT_FOLLOWING
        return q


def _size(motion: Array) -> float:
    return norm(motion * _TO_METRES)
