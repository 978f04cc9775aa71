"""From the times at which cycles really run to the steps that the servo takes."""

import math

_EARLINESS = 0.25  # Of a period: how early a cycle may seem, because the first one was late.
_PAUSE_TIME = 0.25  # s of real time without a tick, after which a simulated clock counts as paused.


class CycleClock:
    """Steps of whole periods that add up to the time that has passed.

    A timer's jitter thus stays out of the joint commands, and a missed cycle costs no distance.
    """

    def __init__(self, period: float) -> None:
        self.period = period
        self.gap = period
        """The time between the last two cycles; negative if the clock jumped back."""
        self._last = math.nan
        self._owed = 0.0
        self._watched = math.nan
        self._ticked_at = math.nan

    def step(self, now: float, longest: float) -> float:
        """The dt for a cycle at `now`: 0 if none is due, and one period after a gap beyond `longest`."""
        self.gap = self.period if math.isnan(self._last) else now - self._last
        self._last = now
        if not 0.0 <= self.gap <= longest:
            self._owed = 0.0
            return self.period
        self._owed += self.gap
        if self._owed <= 0.0 or self.gap == 0.0:
            return 0.0
        dt = self.period * max(1, math.floor(self._owed / self.period + _EARLINESS))
        self._owed -= dt
        return dt

    def clock_paused(self, now: float, real_time: float) -> bool:
        """Whether the clock has read `now` for a while. Call it regularly, from a clock that never stops."""
        if now != self._watched:
            self._watched, self._ticked_at = now, real_time
        return real_time - self._ticked_at > _PAUSE_TIME
