"""A controller's joint that the servo does not drive, such as a gripper's: held, or moved to a target."""

import math

from velocity_kinematics.control.tail import Waypoint
from velocity_kinematics.model.limits import default_velocity
from velocity_kinematics.model.urdf_joint import Joint

_MOVED = 0.02  # Of a joint's travel: more than a gripper's play, and less than any move that is meant.
_FARTHEST = 1e6  # rad: a joint without limits that reports more is taken to report nonsense.
_ARRIVED = 1e-12  # rad


class OtherJoint:
    """It is held at its last command and not where it is measured: a grip keeps its force, and sag does not
    add up. If it has moved away from that command while nothing was sent, someone else has commanded it.
    """

    def __init__(self, joint: Joint) -> None:
        self.position = self.measured = math.nan
        self.velocity = 0.0
        self.target: float | None = None
        self.max_velocity = (
            joint.velocity if math.isfinite(joint.velocity) else default_velocity(joint.kind == "prismatic")
        )
        self._joint = joint
        self._travel = min(joint.upper - joint.lower, math.tau)
        self._gap = math.inf  # The nearest that it has come to its command.

    @property
    def commanded(self) -> float:
        """Before its first command, where it is measured."""
        return self.measured if math.isnan(self.position) else self.position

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
