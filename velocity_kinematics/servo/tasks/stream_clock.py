"""When each sample of a stream was taken, on the servo's clock, and whether the stream still lives."""

import math

# s. A stamp that is further in the past than this, or in the future, is on another clock.
_LONGEST_DELAY = 0.25
# s/s. How fast another clock may fall behind ours. A quartz drifts a hundredth of this.
_DRIFT = 0.005
# s. The period of the slowest stream that is followed as a motion. A slower one is a series of targets.
_LONGEST_PERIOD = 0.125
# A stream is dead after this many periods of silence, so that it outlives two lost samples...
_SILENT_PERIODS = 3.25
# s. ...and no sooner than this, because a busy computer holds messages up.
_SHORTEST_SILENCE = 0.08
# The weight of the newest interval in the mean period.
_PERIOD_GAIN = 0.125


class StreamClock:
    """Stamps on our clock are believed. Those on another are shifted by the least delay seen so far.

    Samples that all carry the same stamp, such as zero, are timed by their arrival.
    """

    def __init__(self) -> None:
        self.period = _LONGEST_PERIOD
        """The mean time between samples, in s."""
        self._stamp = self._taken = self._arrival = -math.inf
        self._offset = 0.0
        self._intervals = 0

    def dead(self, now: float) -> bool:
        return now - self._arrival > max(_SILENT_PERIODS * self.period, _SHORTEST_SILENCE)

    def admit(self, stamp: float, now: float) -> float | None:
        """When a sample that has just arrived was taken; `None` if a newer one came before it."""
        dead = self.dead(now)
        if stamp < self._stamp and not dead:
            return None
        delay = now - stamp
        if dead and stamp != self._stamp:
            self._offset = 0.0
        if stamp == self._stamp or delay - self._offset > _LONGEST_DELAY:
            self._offset = delay
        elif self._offset:
            self._offset += _DRIFT * (now - self._arrival)
        self._offset = min(self._offset, delay)
        taken = stamp + self._offset
        if taken <= self._taken and not dead:
            return None
        if dead:
            self.period, self._intervals = _LONGEST_PERIOD, 0
        else:
            self._intervals += 1
            interval = min(taken - self._taken, _LONGEST_PERIOD)
            self.period += max(_PERIOD_GAIN, 1.0 / self._intervals) * (interval - self.period)
        self._stamp, self._taken, self._arrival = stamp, taken, now
        return taken
