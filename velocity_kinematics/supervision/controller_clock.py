"""Whether the controller's clock agrees with ours, judged by the stamps of its joint states."""

from collections import deque
from statistics import median

_SAMPLES = 25  # More than twice a subscription's queue, so that a backlog of old states is outvoted.
_TOLERANCE = 0.1  # s that a trajectory can make up for by starting later, or by reaching further back.


class ControllerClock:
    """A state's time under way cannot be told from a clock that is behind, and counts as that."""

    def __init__(self) -> None:
        self._offsets: deque[float] = deque(maxlen=_SAMPLES)

    def observe(self, stamp: float, received: float) -> None:
        """Take one joint state. A time of zero says nothing: it is unset, or /clock has not started."""
        if stamp and received:
            self._offsets.append(stamp - received)

    @property
    def offset(self) -> float:
        """The seconds by which the controller's clock is ahead."""
        return median(self._offsets) if self._offsets else 0.0

    @property
    def agrees(self) -> bool:
        return abs(self.offset) <= _TOLERANCE

    def describe(self) -> str:
        offset = self.offset
        return f"the joint states' clock is {abs(offset):.1f} s {'ahead of' if offset > 0 else 'behind'} ours"
