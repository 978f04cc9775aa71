"""From the times at which cycles really run to the steps that the servo takes."""

import math
from enum import Enum, auto
from typing import NamedTuple

_EARLINESS = 0.25  # Of a period: how early a cycle may seem, because the first one was late.
# Each step that a late cycle takes makes the next cycle later. So it takes steps of up to this many seconds,
# or of one period, and longer ones still where that would be more than this number.
_LONG_STEP, _MOST_STEPS = 0.004, 4
_PAUSE_TIME = 0.25  # s of real time without a tick, after which a simulated clock counts as paused...
_PAUSE_TICKS = 2.5  # ...if that is also this many of its last intervals.
_COARSEST_TICK = 1.0  # s. A simulated clock that advances by more at once has been set.
_CLOCK_STEP = 0.02  # s by which the system clock must part from the steady one to count as having been set.


class Jump(Enum):
    STALL = auto()  # The cycle was held up.
    RESET = auto()  # Simulated time went back, and the simulated arm may be anywhere.
    SET = auto()  # The system clock was set. The arm knows nothing of that.


class Tick(NamedTuple):
    """What a cycle has to do."""

    steps: int
    dt: float
    jump: Jump | None = None
    gap: float = 0.0
    """The time since the cycle before."""


class CycleClock:
    """Steps of whole periods that add up to the time that has passed.

    A timer's jitter thus stays out of the joint commands, and a missed cycle costs no distance. Each method
    takes the node's time and a steady, real time. Steps follow the first only if it is `simulated`.
    """

    def __init__(self, period: float, simulated: bool) -> None:
        self.period = period
        self.owed = 0.0
        """The time that has passed and has not been stepped yet."""
        self.resolution = 0.0
        """The tick of a simulated clock, if it is longer than a period. Every age is that uncertain."""
        self.simulated = simulated
        self._now = self._real_time = math.nan  # Of the last cycle
        self._watched = self._ticked_at = math.nan
        self._watched_at = -math.inf
        self._tick_interval = self._unwatched = 0.0

    def advance(self, now: float, real_time: float, stall_timeout: float, left_out: float = 0.0) -> Tick:
        """Call once in each cycle. Up to `left_out` seconds were passed over on purpose, and are not owed."""
        own, real = now - self._now, real_time - self._real_time
        self._now, self._real_time = now, real_time
        if math.isnan(own):
            return Tick(1, self.period)
        gap, longest = own if self.simulated else real, self.period + left_out + stall_timeout
        unwatched, self._unwatched = max(self._unwatched, real_time - self._watched_at), 0.0
        # If the node was awake all along and saw no time in between, the gap is one tick of a coarse clock.
        coarse = self.simulated and gap <= _COARSEST_TICK and min(unwatched, real) <= longest
        if gap < 0.0 or (gap > longest and not coarse):
            self.owed = 0.0
            return Tick(1, self.period, Jump.RESET if gap < 0.0 else Jump.STALL, gap)
        if self.simulated and gap > 0.0:
            self.resolution = max(gap - self.period, 0.0)
        jump = Jump.SET if abs(own - gap) > _CLOCK_STEP else None
        self.owed = self.period if left_out else self.owed + gap
        if self.owed <= 0.0 or gap == 0.0:
            return Tick(0, self.period, jump, gap)
        periods = max(1, math.floor(self.owed / self.period + _EARLINESS))
        self.owed -= periods * self.period
        steps = min(math.ceil(periods / max(_LONG_STEP // self.period, 1)), _MOST_STEPS)
        return Tick(steps, self.period * (periods / steps), jump, gap)

    def stands_still(self, now: float, real_time: float) -> bool:
        """Whether simulated time has read `now` for a while. Call it often, from a clock that never stops."""
        if math.isfinite(self._watched_at):
            self._unwatched = max(self._unwatched, real_time - self._watched_at)
        self._watched_at = real_time
        if now != self._watched:
            interval = real_time - self._ticked_at
            self._tick_interval = interval if interval <= _COARSEST_TICK else 0.0
            self._watched, self._ticked_at = now, real_time
        return real_time - self._ticked_at > max(_PAUSE_TIME, _PAUSE_TICKS * self._tick_interval)
