"""What ros2_control's three controllers do with their messages, one cycle at a time."""

import math
from abc import ABC, abstractmethod
from bisect import bisect_right
from collections.abc import Sequence
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np
from scipy.interpolate import BPoly

from velocity_kinematics.control.tail import Waypoint
from velocity_kinematics.errors import InputError, listing
from velocity_kinematics.model.arrays import Array
from velocity_kinematics.sim.settings import SimArmSettings

# rad/s: the most that joint_trajectory_controller takes for a last velocity of zero.
_FLOAT_EPSILON = 2.0**-23


class JointMotion(NamedTuple):
    position: Array
    velocity: Array


class SimController(ABC):
    """A controller's handling of one message, which lasts until the next."""

    setpoint: JointMotion
    """Where the joints are to be, as of the last cycle."""

    def start(self, time: float, measured: JointMotion, before: "SimController") -> None:
        """Called in the first cycle after the message has arrived, with the one in force until then."""
        self.setpoint = before.setpoint

    @abstractmethod
    def update(self, time: float, period: float, measured: JointMotion, target: Array) -> Array:
        """One cycle, with the hardware's interface: the drives' next target, from their present one."""


class ForwardPosition(SimController):
    def __init__(self, positions: Array) -> None:
        self._command = JointMotion(positions, np.zeros_like(positions))

    def update(self, time: float, period: float, measured: JointMotion, target: Array) -> Array:
        self.setpoint = self._command
        return self._command.position


class ForwardVelocity(SimController):
    """It has no timeout."""

    def __init__(self, velocities: Array) -> None:
        self._velocities = velocities

    def update(self, time: float, period: float, measured: JointMotion, target: Array) -> Array:
        self.setpoint = JointMotion(target + self._velocities * period, self._velocities)
        return self.setpoint.position


class TrajectoryController(SimController):
    """joint_trajectory_controller. Its time starts at the clock's with each message, and then runs scaled."""

    def __init__(
        self, points: Sequence[Waypoint], stamp: float, order: list[int], settings: SimArmSettings
    ) -> None:
        """`order` has the place in the message of each of the controller's joints."""
        self._points, self._stamp, self._order, self._settings = points, stamp, np.array(order), settings

    def start(self, time: float, measured: JointMotion, before: SimController) -> None:
        self.setpoint = setpoint = before.setpoint
        self._time = self._sampled = time - self._stamp if self._stamp else 0.0
        if self._settings.allow_trajectory_replacement and isinstance(before, TrajectoryController):
            self._blend(before)
        points = self._points
        if self._time < points[0].time:
            origin = setpoint if self._settings.interpolate_from_desired_state else measured
            position, velocity = (values[np.argsort(self._order)].tolist() for values in origin)
            points = [Waypoint(self._time, position, velocity, [0.0] * len(position)), *points]
        self._knots, self._times = points, [each.time for each in points]
        self._segments: dict[int, BPoly] = {}

    def update(self, time: float, period: float, measured: JointMotion, target: Array) -> Array:
        settings, now = self._settings, self._time
        self._sampled = now
        self._time += period * settings.speed_scaling
        self.setpoint = self._sample(now + period if settings.sample_ahead else now)
        if settings.command_interface == "position":
            return self.setpoint.position
        desired = self._sample(now)
        command = (
            np.multiply(settings.ff_velocity_scale, self.setpoint.velocity)
            + np.multiply(settings.p_gain, desired.position - measured.position)
            + np.multiply(settings.d_gain, desired.velocity - measured.velocity)
        )
        if settings.command_interface == "effort":
            command = measured.velocity + command / settings.inertia * period
        return np.asarray(target + command * period)

    def _blend(self, old: "TrajectoryController") -> None:
        """The old message goes on from its last sample until the stamp. A past stamp counts as now."""
        if len(old._points) == 1:
            return
        wait = max(-self._time, 0.0) * self._settings.speed_scaling
        times = [each.time for each in old._points if 0.0 < each.time - old._sampled < wait]
        if self._points[0].time > 0.0:
            times.append(old._sampled + wait)
        columns = np.argsort(self._order)
        self._points = [
            *(
                Waypoint(t - old._sampled, *(each[columns].tolist() for each in old._sample(t)))
                for t in times
            ),
            *(each._replace(time=each.time + wait) for each in self._points),
        ]
        self._time = 0.0

    def _sample(self, time: float) -> JointMotion:
        """Before the first point and after the last, it is that point at rest."""
        index, order = bisect_right(self._times, time), self._order
        start = np.take(self._knots[max(index - 1, 0)].positions, order)
        if index in (0, len(self._times)):
            return JointMotion(start, np.zeros(len(order)))
        if index not in self._segments:
            self._segments[index] = _segment(*self._knots[index - 1 : index + 1])
        segment = self._segments[index]
        return JointMotion(start + segment(time)[order], segment(time, 1)[order])


def _segment(before: Waypoint, after: Waypoint) -> BPoly:
    """The motion since `before`: linear, cubic or quintic, by the derivatives that both ends have."""
    given = min(
        1 if not len(each.velocities) else 3 if len(each.accelerations) else 2 for each in (before, after)
    )
    ends = np.array([before[1 : 1 + given], after[1 : 1 + given]], dtype=float)
    ends[:, 0] -= before.positions  # So that a joint that stands still gets no rounding error.
    return BPoly.from_derivatives([before.time, after.time], ends)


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
        if not math.isfinite(sum(chain(*point[1:4]))):
            raise InputError("it holds NaN or infinity")
