"""What ros2_control's three controllers make of their messages: a setpoint for each moment."""

import math
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, pairwise

import numpy as np

from velocity_kinematics.errors import InputError, listing
from velocity_kinematics.model.arrays import Array
from velocity_kinematics.servo.tail import Waypoint

# rad/s: the most that joint_trajectory_controller takes for a last velocity of zero.
_FLOAT_EPSILON = 2.0**-23
_CONTROLLER_PERIOD = 0.001  # s: the controller commands the trajectory's sample of one cycle ahead.


@dataclass(frozen=True, eq=False)
class Ramp:
    """The setpoint of a forward controller: at `position` at `start`, and moving on at `velocity`."""

    start: float
    position: Array
    velocity: Array

    def at(self, time: float) -> tuple[Array, Array]:
        return self.position + self.velocity * (time - self.start), self.velocity


def check_trajectory(
    joints: Sequence[str], names: Sequence[str], points: Sequence[Waypoint], stamp: float, now: float
) -> None:
    """Raise for what Jazzy's joint_trajectory_controller rejects, and for NaN, which it lets through."""
    if sorted(names) != sorted(joints):
        raise InputError(f"its joints are {listing(names) or 'none'}, not {listing(joints)}")
    if not points:
        raise InputError("it has no points")
    if any(abs(velocity) > _FLOAT_EPSILON for velocity in points[-1].velocities):
        raise InputError("the velocity of its last point is not zero")
    if stamp and stamp + points[-1].time < now:
        raise InputError("it ends in the past")
    if any(after.time <= before.time for before, after in pairwise(points)):
        raise InputError("its times do not increase")
    for point in points:
        if len(point.positions) != len(names) or {*map(len, point[2:4])} - {0, len(names)}:
            raise InputError("a point does not have one value for each joint")
        if len(point.effort):
            raise InputError("it has efforts")
        if not all(map(math.isfinite, chain(*point[1:4]))):
            raise InputError("it holds NaN or infinity")


class Spline:
    """A checked trajectory, from the state `origin` on.

    A segment is linear, cubic or quintic, by whether both of its ends have velocities and accelerations.
    """

    def __init__(self, origin: Waypoint, points: Sequence[Waypoint], start: float, order: list[int]) -> None:
        """`origin` has an absolute time and the arm's order of joints; `points` count from `start`."""
        self._origin, self._points, self._order = origin, points, order
        self._offset = start - origin.time  # Times are relative: seconds since 1970 have few digits left.
        self._times = [self._offset + point.time for point in points]

    def at(self, time: float) -> tuple[Array, Array]:
        time = time - self._origin.time + _CONTROLLER_PERIOD
        index = bisect_right(self._times, time)
        if index == len(self._times):
            position = self._state(index - 1)[0]
            return position, np.zeros_like(position)
        begin = self._times[index - 1] if index else 0.0
        before = self._state(index - 1) if index else [np.asarray(each) for each in self._origin[1:4]]
        return _hermite(before, self._state(index), self._times[index] - begin, time - begin)

    def _state(self, index: int) -> list[Array]:
        """The position, and as many of its derivatives as are given."""
        point = self._points[index]
        given = 1 if not len(point.velocities) else 3 if len(point.accelerations) else 2
        return [np.asarray(values)[self._order] for values in point[1 : 1 + given]]


# For each number of given derivatives: the polynomial's coefficients in t / span, from the two ends' values.
_BASES = {
    count: np.linalg.inv(
        [
            [math.perm(power, order) * end ** max(power - order, 0) for power in range(2 * count)]
            for end in (0, 1)
            for order in range(count)
        ]
    )
    for count in (1, 2, 3)
}


def _hermite(before: list[Array], after: list[Array], span: float, time: float) -> tuple[Array, Array]:
    count = min(len(before), len(after))
    ends = np.array([state[order] * span**order for state in (before, after) for order in range(count)])
    share = time / span
    powers = [
        [share**n for n in range(2 * count)],
        [n * share ** max(n - 1, 0) / span for n in range(2 * count)],
    ]
    position, velocity = np.dot(powers, _BASES[count]).dot(ends)
    return position, velocity
