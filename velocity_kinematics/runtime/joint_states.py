"""An arm's measured state, put together by name from messages as they really come."""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from velocity_kinematics.errors import InputError
from velocity_kinematics.model.arrays import Array
from velocity_kinematics.model.group import JointGroup

WRAP_BOUND = math.pi + 1e-3  # rad: what a driver that wraps to ±π can report, its rounding included.
_LARGEST = 1e7  # rad: a wheel at full speed takes months to count so far.
_BEYOND_LIMITS = math.tau  # rad or m. A reading further beyond a limit is garbage, not a poor calibration.


class JointStates:
    """The newest position and velocity of each joint, and when its position was received.

    Messages may list joints in any order, carry others, and each hold only some of ours. A position that
    is not finite counts as not sent. One that the joint cannot have makes it stale at once. A continuous
    joint that is reported wrapped, to ±π or from 0 to 2π, is unwrapped, so that it never jumps by a turn.
    """

    def __init__(self, names: Iterable[str], continuous: Iterable[bool] = ()) -> None:
        self.names = tuple(names)
        self._index = {name: index for index, name in enumerate(self.names)}
        self._continuous = {index for index, endless in enumerate(continuous) if endless}
        self._possible = [(-_LARGEST, _LARGEST)] * len(self.names)
        self._base = 0  # The number of joints, at the start, that come from odometry.
        self.forget()

    @classmethod
    def to_command(cls, joints: JointGroup) -> "JointStates":
        """For a node that moves the arm from these readings, and so believes none far beyond a limit."""
        lower, upper = joints.limits.lower, joints.limits.upper
        states = cls(joints.joint_names, joints.continuous)
        bounds = np.clip([lower - _BEYOND_LIMITS, upper + _BEYOND_LIMITS], -_LARGEST, _LARGEST)
        states._possible = list(zip(*bounds.tolist(), strict=True))
        states._base = len(joints.joint_names) - len(joints.arm_joint_names)
        return states

    def forget(self) -> None:
        """Drop every reading, as after a jump of the clock."""
        # Lists, because at this size they are faster than arrays, and a message may come every millisecond.
        self._positions = [math.nan] * len(self.names)
        self._reported = self._positions.copy()  # Before unwrapping.
        self._velocities = self._positions.copy()
        self._received = self._positions.copy()
        self._impossible_at: dict[str, float] = {}

    def renew(self, now: float) -> None:
        """The clock has been set, which makes no reading older or younger."""
        self._received = [time if math.isnan(time) else now for time in self._received]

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
            if not self._possible[index][0] <= position <= self._possible[index][1]:
                self._impossible_at[name] = now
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

    def age(self, now: float) -> float:
        """The time since the oldest of the arm's positions was received. The state must be complete."""
        return now - min(self._received[self._base :])

    def odometry_age(self, now: float) -> float:
        """The same for a mobile base."""
        return now - self._received[0]

    def stale(self, now: float, timeout: float) -> list[str]:
        """The joints that had no position in the last `timeout` seconds, or had an impossible one."""
        pairs = zip(self.names, self._received, strict=True)
        stale = [name for name, time in pairs if not 0 <= now - time <= timeout]
        wild = [name for name, time in self._impossible_at.items() if 0 <= now - time <= timeout]
        return list(dict.fromkeys(stale + wild)) if wild else stale

    def _unwrap(self, index: int, position: float) -> float:
        # Two reports that fit neither range show a driver that counts turns, and it is taken at its word.
        low, high = sorted((position, self._reported[index]))
        if any(abs(low - middle) <= WRAP_BOUND >= abs(high - middle) for middle in (0.0, math.pi)):
            return position + math.tau * round((self._positions[index] - position) / math.tau)
        return position
