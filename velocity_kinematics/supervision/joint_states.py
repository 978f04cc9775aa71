"""An arm's measured state, put together by name from messages as they really come."""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from velocity_kinematics.errors import InputError
from velocity_kinematics.model.arrays import Array

WRAP_BOUND = math.pi + 1e-3  # rad: what a driver that wraps to ±π can report, its rounding included.


class JointStates:
    """The newest position and velocity of each joint, and when its position was received.

    Messages may list joints in any order, carry others, and each hold only some of ours. A position that
    is not finite counts as not sent, so its joint goes stale. A continuous joint that is reported
    wrapped to ±π is unwrapped, so that its position never jumps by a turn.
    """

    def __init__(self, names: Iterable[str], continuous: Iterable[bool] = ()) -> None:
        self.names = tuple(names)
        self._index = {name: index for index, name in enumerate(self.names)}
        self._continuous = {index for index, endless in enumerate(continuous) if endless}
        # Lists, because at this size they are faster than arrays, and a message may come every millisecond.
        self._positions = [math.nan] * len(self.names)
        self._reported = self._positions.copy()  # Before unwrapping.
        self._velocities = self._positions.copy()
        self._received = self._positions.copy()

    def update(
        self, names: Sequence[str], positions: Sequence[float], velocities: Sequence[float], now: float
    ) -> bool:
        """Take one message, received at `now` seconds. True if it held a position of one of our joints."""
        if len(positions) == 0 or self._index.keys().isdisjoint(names):
            return False
        if len(positions) != len(names):
            raise InputError(f"a joint state has {len(names)} names but {len(positions)} positions")
        if len(velocities) != len(names):
            velocities = [math.nan] * len(names)
        updated = False
        for name, position, velocity in zip(names, positions, velocities, strict=True):
            index = self._index.get(name)
            if index is None or not math.isfinite(position):
                continue
            self._positions[index] = self._unwrap(index, position) if index in self._continuous else position
            self._reported[index] = position
            self._velocities[index] = velocity if math.isfinite(velocity) else math.nan
            self._received[index] = now
            updated = True
        return updated

    @property
    def positions(self) -> Array:
        """A new array in the order of `names`; NaN for a joint that is missing."""
        return np.array(self._positions)

    @property
    def velocities(self) -> Array:
        """A new array in the order of `names`; NaN where the newest message gave none."""
        return np.array(self._velocities)

    @property
    def complete(self) -> bool:
        return not any(map(math.isnan, self._received))

    def missing(self) -> list[str]:
        """The joints that have never had a position."""
        return [name for name, time in zip(self.names, self._received, strict=True) if math.isnan(time)]

    def stale(self, now: float, timeout: float) -> list[str]:
        """The joints with no position from the last `timeout` seconds, or since the clock jumped back."""
        pairs = zip(self.names, self._received, strict=True)
        return [name for name, time in pairs if not 0 <= now - time <= timeout]

    def _unwrap(self, index: int, position: float) -> float:
        # A report beyond ±π shows a driver that counts turns itself, and is taken at its word.
        if abs(position) <= WRAP_BOUND and abs(self._reported[index]) <= WRAP_BOUND:
            return position + math.tau * round((self._positions[index] - position) / math.tau)
        return position
