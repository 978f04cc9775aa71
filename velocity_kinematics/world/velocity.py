"""The velocity of something whose position keeps being reported."""

import math
from collections import deque

from velocity_kinematics.model.arrays import Array

LONGEST_COAST = 0.5  # s for which a velocity counts without a new report.
_WINDOW = 0.15  # s over which it is taken: long for a tracker's noise, and short for a hand's turns.
_LEAST_REPORTS = 3  # Two would take a single jump for a motion.
_PATIENCE = 2.5  # Of the usual time between reports, after which they have ended.


class VelocityEstimate:
    def __init__(self) -> None:
        self._reports: deque[tuple[float, Array]] = deque()
        self._velocity: Array | None = None
        self.until = -math.inf
        """The time at which the estimate runs out, unless another report comes."""

    def report(self, time: float, position: Array) -> None:
        reports = self._reports
        if reports and not 0.0 < time - reports[-1][0] <= LONGEST_COAST:
            reports.clear()
        reports.append((time, position))
        while len(reports) > _LEAST_REPORTS and time - reports[1][0] >= _WINDOW:
            reports.popleft()
        self._velocity, self.until = None, -math.inf
        if len(reports) >= _LEAST_REPORTS:
            span = time - reports[0][0]
            self._velocity = (position - reports[0][1]) / span
            self.until = time + min(_PATIENCE * span / (len(reports) - 1), LONGEST_COAST)

    def at(self, time: float) -> Array | None:
        """`None` while there is no estimate."""
        return self._velocity if time < self.until else None
