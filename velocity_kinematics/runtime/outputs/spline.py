"""The curve that joint_trajectory_controller lays through a trajectory's points."""

import math
from bisect import bisect_right
from collections.abc import Sequence

import numpy as np

from velocity_kinematics.control.tail import Waypoint
from velocity_kinematics.model.arrays import Array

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


class Spline:
    """A segment is linear, cubic or quintic, by whether its ends have velocities and accelerations."""

    def __init__(self, points: Sequence[Waypoint]) -> None:
        self._points = points
        self._times = [point.time for point in points]
        self._segment = 0, np.zeros(0)  # The last one that was used: its end's index, and its coefficients.

    def at(self, time: float) -> tuple[Array, Array]:
        """The position and the velocity. Before the first point and after the last, that point at rest."""
        index = bisect_right(self._times, time)
        if index in (0, len(self._times)):
            position = np.array(self._points[-1 if index else 0].positions)
            return position, np.zeros_like(position)
        begin = self._times[index - 1]
        span = self._times[index] - begin
        if self._segment[0] != index:
            self._segment = index, _coefficients(self._points[index - 1], self._points[index], span)
        coefficients, share = self._segment[1], (time - begin) / span
        powers = [share**n for n in range(len(coefficients))]
        rates = [0.0, *(n * power / span for n, power in enumerate(powers[:-1], 1))]
        position, velocity = np.dot((powers, rates), coefficients)
        return position + self._points[index - 1].positions, velocity

    def point(self, time: float) -> Waypoint:
        position, velocity = self.at(time)
        return Waypoint(time, position.tolist(), velocity.tolist())


def _coefficients(before: Waypoint, after: Waypoint, span: float) -> Array:
    """Of the motion since `before`, so that a joint that stands still gets no rounding error."""
    count = min(_given(before), _given(after))
    ends = np.array([*before[1 : 1 + count], *after[1 : 1 + count]])
    ends[::count] -= before.positions
    return np.asarray((_BASES[count] * ([1.0, span, span**2][:count] * 2)) @ ends)


def _given(point: Waypoint) -> int:
    return 1 if not len(point.velocities) else 3 if len(point.accelerations) else 2
