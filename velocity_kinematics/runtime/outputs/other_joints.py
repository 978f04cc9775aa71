"""A controller's joints that the servo does not drive, such as a gripper's: held, or moved to a target."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.interpolate import CubicHermiteSpline

from velocity_kinematics.control.tail import Waypoint
from velocity_kinematics.model.limits import default_velocity
from velocity_kinematics.model.urdf_joint import Joint

_MOVED = 0.02  # Of a joint's travel: more than a gripper's play, and less than any move that is meant.
_FARTHEST = 1e6  # rad: a joint without limits that reports more is taken to report nonsense.
_ARRIVED = 1e-12  # rad
_TIME_DIGITS = 6  # Points closer than a microsecond are one.


class OtherJoint:
    """It is held at its last command and not where it is measured: a grip keeps its force, and sag does not
    add up. If it has moved away from that command while nothing was sent, someone else has commanded it.
    """

    def __init__(self, joint: Joint) -> None:
        self.name = joint.name
        self.position = self.measured = math.nan
        self.velocity = 0.0
        self.target: float | None = None
        self.max_velocity = (
            joint.velocity if math.isfinite(joint.velocity) else default_velocity(joint.kind == "prismatic")
        )
        self._joint = joint
        self._travel = min(joint.upper - joint.lower, math.tau)
        self._gap = math.inf  # The nearest that it has come to its command.

    def measure(self, position: float) -> None:
        """A value that the joint cannot have counts as not sent."""
        joint = self._joint
        if abs(position) < _FARTHEST and joint.lower - self._travel <= position <= joint.upper + self._travel:
            self.measured = position
            self._gap = min(self._gap, abs(position - self.position))

    def resume(self, setpoint: float | None) -> None:
        """Call before the first command after a silence, with the controller's setpoint if that is known."""
        if setpoint is not None and not math.isnan(self.measured):
            self.position, self._gap = setpoint, abs(self.measured - setpoint)
        elif not abs(self.measured - self.position) <= self._gap + _MOVED * self._travel:
            self.position, self._gap = self.measured, 0.0

    def abandon(self) -> None:
        """No step came in time. If it was moving, it next starts from where it is measured."""
        if self.velocity:
            self.position = math.nan
        self.velocity, self.target = 0.0, None

    def max_acceleration(self, default: float) -> float:
        return self._joint.acceleration if math.isfinite(self._joint.acceleration) else default

    def step(self, acceleration: float, speed_share: float, dt: float) -> None:
        """Go toward the target as fast as it can and still stop there. Without a target, brake."""
        if self.target is not None and abs(self._way) <= _ARRIVED and abs(self.velocity) <= acceleration * dt:
            self.target = None
        self.velocity = self._next_velocity(acceleration, speed_share, dt)
        if self.velocity:
            self.position += self.velocity * dt
            self._gap = math.inf

    def next_stop(self, acceleration: float, speed_share: float, dt: float) -> float | None:
        """Where it could stop after its next step, if the target takes it to where it is not yet."""
        velocity = self._next_velocity(acceleration, speed_share, dt)
        stop = self.position + velocity * (dt + abs(velocity) / (2 * acceleration))
        # A grip's command lies inside the part, and the finger moves only once that has come back to it.
        return stop if velocity * self._way > 0.0 and velocity * (stop - self.measured) > 0.0 else None

    def braking_tail(self, acceleration: float) -> list[Waypoint]:
        start = Waypoint(0.0, [self.position], [self.velocity])
        duration = abs(self.velocity) / acceleration
        rest = Waypoint(duration, [self.position + self.velocity * duration / 2], [0.0])
        return [start, rest] if duration else [start]

    @property
    def _way(self) -> float:
        """To the target, or as near as the limits allow."""
        if self.target is None:
            return 0.0
        return min(max(self.target, self._joint.lower), self._joint.upper) - self.position

    def _next_velocity(self, acceleration: float, speed_share: float, dt: float) -> float:
        change, way, wanted = acceleration * dt, self._way, 0.0
        if abs(way) > _ARRIVED:
            # The speed after whose step the braking distance is still left.
            stoppable = math.sqrt(change**2 + 2 * acceleration * abs(way)) - change
            speed = abs(way) / dt if abs(way) < change * dt / 2 else stoppable
            wanted = math.copysign(min(speed, speed_share * self.max_velocity), way)
        return min(max(wanted, self.velocity - change), self.velocity + change)


def side_by_side(tails: Sequence[Sequence[Waypoint]]) -> list[Waypoint]:
    """One tail for the joints of several. Its curve is theirs, since it has the points of them all."""
    first, *others = tails
    if all(len(tail) == 1 for tail in others):
        held = [position for tail in others for position in tail[0].positions]
        return [Waypoint(at, [*q, *held], [*v, *[0.0] * len(held)]) for at, q, v, *_ in first]
    every = sorted(each.time for tail in tails for each in tail)
    times = list({round(time, _TIME_DIGITS): time for time in every}.values())
    curves = [_curve(tail, every[-1] + 1.0) for tail in tails]
    positions, velocities = (
        np.hstack([curve(times, order) for curve in curves]).tolist() for order in (0, 1)
    )
    return [*map(Waypoint, times, positions, velocities)]


def _curve(tail: Sequence[Waypoint], until: float) -> CubicHermiteSpline:
    """The cubics through a tail's points, and then its rest."""
    times, positions, velocities, *_ = zip(*tail, tail[-1]._replace(time=until), strict=True)
    return CubicHermiteSpline(times, positions, velocities)
