"""How the controller's clock stands to ours, judged by the stamps of its joint states."""

import math
from collections import deque
from statistics import median

MAX_DRIFT = 0.01
"""Seconds by which another clock may part from where it was taken to be; less than a trajectory's buffer."""

_SAMPLES = 25  # More than twice a subscription's queue, so that a backlog of old states is outvoted.
_LONGEST_DELAY = 0.1  # s that a state may be under way, so that a smaller offset may be none at all.
_MARKS, _MARK_PERIOD = 3, 0.5  # So many earlier offsets, so many seconds apart, show whether it drifts.


class ControllerClock:
    """A state's time under way cannot be told from a clock that is behind, and counts as that."""

    def __init__(self) -> None:
        self._offsets: deque[float] = deque(maxlen=_SAMPLES)
        self._marks: deque[float] = deque(maxlen=_MARKS)
        self._marked_at = -math.inf

    def observe(self, stamp: float, received: float) -> None:
        """Take one joint state. A time of zero says nothing: it is unset, or /clock has not started."""
        if stamp and received:
            self._offsets.append(stamp - received)
            if len(self._offsets) == _SAMPLES and abs(received - self._marked_at) >= _MARK_PERIOD:
                self._marks.append(self.offset)
                self._marked_at = received

    @property
    def offset(self) -> float:
        """The seconds by which the controller's clock is ahead."""
        return median(self._offsets) if self._offsets else 0.0

    @property
    def is_ours(self) -> bool:
        """Whether it may be the same clock, or a synchronised one."""
        return abs(self.offset) <= _LONGEST_DELAY

    @property
    def agrees(self) -> bool:
        """Whether it runs at our pace, so that a time of ours can be given in its terms."""
        return self.is_ours or all(abs(self.offset - mark) <= MAX_DRIFT for mark in self._marks)

    def describe(self) -> str:
        offset = self.offset
        side = "ahead of" if offset > 0 else "behind"
        return f"the joint states' clock is {abs(offset):.1f} s {side} ours, and does not keep pace with it"
