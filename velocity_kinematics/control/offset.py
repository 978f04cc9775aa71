"""The one estimate of how the arm stands to its command: it trails by a lag, and is off by an offset.

    measured = (the command, through a first-order lag τ) + offset

The offset is sag, friction and load: where the arm ends up once it has caught up. It is a low-pass of what
the lag does not explain. τ is the slope of the error against the measured velocity, both band-passed.
The command's velocity is the instrument of that fit, so that noise and loads do not bias it.
"""

from typing import NamedTuple

import numpy as np

from velocity_kinematics.model.arrays import Array

SMOOTHING = 0.06  # s: the time constant of the offset's low-pass, which keeps the encoders' noise out.
LONGEST_LAG = 0.15  # s by which a healthy arm, with its driver and its joint states, may trail its command.
LEAST_EVIDENCE, MOST_EVIDENCE = 1e-6, 0.05  # rad²/s in that fit: a start to 0.01 rad/s, and a dozen to 0.5.


class Deviation(NamedTuple):
    """What the law is told of the arm."""

    offset: Array
    lag: float
    trim: Array
    """The offset that the targets allow for."""


class OffsetEstimate:
    def __init__(self, joints: int, lag: float) -> None:
        """`lag` is the first guess."""
        self.lag, self._zero = lag, np.zeros(joints)
        self._sums = np.array([lag, 1.0]) * LEAST_EVIDENCE
        self.restart(self._zero)

    @property
    def rate(self) -> Array:
        """How fast the error changes."""
        return self._zero if self._once is None else np.asarray((self._once[0] - self._twice[0]) / SMOOTHING)

    def restart(self, offset: Array) -> None:
        """The arm rests, with this offset."""
        self.offset, self.behind = offset, self._zero
        """`behind` is the lagged command less the command."""
        self._error = offset
        self._once: Array | None = None

    def update(self, error: Array, moved: Array, dt: float) -> None:
        """`error` is the measured posture less the command, which has `moved` since the last call."""
        share = dt / (SMOOTHING + dt)
        if self._once is None:
            self._once = self._twice = np.array([self._error, self._zero, self._zero])
        signals = np.array([error, (moved + error - self._error) / dt, moved / dt])
        self._error, self._once = error, self._once + share * (signals - self._once)
        changes = self._once - self._twice
        self._twice = self._twice + share * changes
        self._sums = self._sums + changes[:2].dot(changes[2]) * (-dt, dt)
        self._sums *= MOST_EVIDENCE / max(self._sums.item(1), MOST_EVIDENCE)
        lag = min(max(self._sums.item(0) / max(self._sums.item(1), LEAST_EVIDENCE), 0.0), LONGEST_LAG)

        # What the new lag explains, the offset no longer has to.
        more = (lag - self.lag) * self._once[1]
        self.lag, self.behind = lag, (self.behind - more - moved) * (lag / (lag + dt))
        self.offset = self.offset + more + share * (error - self.behind - self.offset - more)
