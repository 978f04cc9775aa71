"""When each sample of a stream was taken, on the servo's clock, and whether the stream still lives."""

import math
from collections import deque

# s. A stamp that is further in the past than this, or in the future, is on another clock.
_LONGEST_DELAY = 0.25
# s/s. How fast another clock may fall behind ours and still keep time. A quartz drifts a twentieth of this.
_DRIFT = 0.002
# s. Samples that all come this much later than they once did, for this long or for half of their stream's
# life, have a slow clock.
_LATE, _LASTING = 0.025, 0.4
# A late sample was taken at least this share of the mean time between arrivals after the one before.
_CLOSEST = 0.75
# s. The period of the slowest stream that is followed as a motion. A slower one is a series of targets.
_LONGEST_PERIOD = 0.125
# A stream is dead after this many periods of silence, so that it outlives two lost samples...
_SILENT_PERIODS = 3.25
# s. ...and no sooner than this, because a busy computer holds messages up.
_SHORTEST_SILENCE = 0.08
# The weight of the newest interval in the mean period.
_PERIOD_GAIN = 0.125
# s between two samples that seem to have been taken at once. Their order still counts.
_INSTANT = 1e-5


class StreamClock:
    """Stamps on our clock are believed. Those on another are shifted by the least delay seen so far.

    Samples whose clock is slow, fast or stands still, as at a stamp of zero, are timed by their arrival.
    """

    def __init__(self, believes: bool = True) -> None:
        """Unless it `believes`, our own clock counts as another."""
        self._believes = believes
        self.period = _LONGEST_PERIOD
        """The mean time between samples, in s."""
        self._stamp = self._taken = self._arrival = self._began = -math.inf
        self._least_delay = math.inf
        self._recent: deque[tuple[float, float]] = deque()  # (arrival, delay)
        self._intervals, self._spacing = 0, 0.0  # Their number, and the mean time between arrivals

    def dead(self, now: float) -> bool:
        return now - self._arrival > max(_SILENT_PERIODS * self.period, _SHORTEST_SILENCE)

    def overdue(self, now: float) -> bool:
        """Whether the next sample should have come, although the stream may still live."""
        return now - self._arrival > self.period + _LATE

    def admit(self, stamp: float, now: float) -> float | None:
        """When a sample that has just arrived was taken; `None` if a newer one came before it."""
        if self.dead(now):
            self.period, self._intervals, self._least_delay, self._began = _LONGEST_PERIOD, 0, math.inf, now
            self._recent.clear()
            taken = self._by_stamp(stamp, now)
        elif stamp < self._stamp:
            return None
        else:
            self._intervals += 1
            gain = max(_PERIOD_GAIN, 1.0 / self._intervals)
            self._spacing += gain * (min(now - self._arrival, _LONGEST_PERIOD) - self._spacing)
            taken = self._by_stamp(stamp, now)
            # Until a slow clock is noticed, its stamps would make the target seem many times as fast.
            lateness = now - stamp - self._least_delay
            unhurried = min(self._taken + _CLOSEST * self._spacing, taken + lateness, now)
            taken = max(taken, unhurried, self._taken + _INSTANT)
            self.period += gain * (min(taken - self._taken, _LONGEST_PERIOD) - self.period)
        self._stamp, self._taken, self._arrival = stamp, taken, now
        return taken

    def _by_stamp(self, stamp: float, now: float) -> float:
        """The time that the stamp gives, as far as its clock has kept time with ours."""
        delay, recent = now - stamp, self._recent
        least = self._least_delay = min(self._least_delay + _DRIFT * (now - self._arrival), delay)
        recent.append((now, delay))
        while recent[0][0] < now - min(_LASTING, 0.5 * (now - self._began)):
            recent.popleft()
        lost = min(each for _, each in recent) - least
        age = delay if self._believes and 0.0 <= least <= _LONGEST_DELAY else delay - least
        if stamp == self._stamp or age > _LONGEST_DELAY:
            return now
        # The trust fades, because a sudden change of the age would look like a jump of the target.
        return now - age * min(max(2.0 - lost / _LATE, 0.0), 1.0)
