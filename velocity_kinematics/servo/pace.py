"""How fast the joints may go along a heading, so that they can brake on the path for whatever lies ahead."""

import math
from dataclasses import dataclass
from operator import truediv

from velocity_kinematics.model.arrays import Array
from velocity_kinematics.model.chain import Chain
from velocity_kinematics.servo.bounds import Bounds
from velocity_kinematics.servo.heading import Heading
from velocity_kinematics.servo.status import Status
from velocity_kinematics.servo.task import NEAR
from velocity_kinematics.servo.walls import Clearance

# Shares of the joints' acceleration for planned braking and for following the path's bend. What is left
# makes up for a path that turns out otherwise than its second-order model.
_BRAKING = 0.55
_BENDING = 0.5
# A head-on approach stops this far (rad, m) before a limit and a wall. A grazing one stops closer, so that
# what has stopped can always slide along.
_JOINT_STANDOFF = 1e-3
_WALL_STANDOFF = 2e-4
# An approach of less than this per radian of joint motion is rounding error.
_PARALLEL = 1e-6
# rad. Nearer than this is arrived, so that the arm comes to an exact rest.
_ARRIVED = 1e-6


@dataclass(eq=False, slots=True)
class Pace:
    """A speed along a heading, and the tightest reason why it is not more."""

    speed: float
    status: Status = Status.OK
    subject: str = ""

    def limit(self, speed: float, status: Status, subject: str = "") -> None:
        """Lower the speed to this, if it is above."""
        if speed < self.speed:
            self.speed, self.status, self.subject = speed, status, subject


def braking_speed(distance: float, deceleration: float, dt: float) -> float:
    """The v with v·dt + v²/2a = distance."""
    if distance < _ARRIVED:
        return 0.0
    change = deceleration * dt
    return math.sqrt(change * change + 2.0 * deceleration * distance) - change


def distance_to_contact(gap: float, approach: float, bend: float) -> float:
    """The x > 0 at which approach·x + bend·x²/2 uses up `gap`. A bend away from it is not counted on."""
    gap, approach, bend = max(gap, 0.0), approach - _PARALLEL, max(bend, 0.0)
    root = math.sqrt(approach * approach + 2.0 * bend * gap)
    if approach > 0.0:
        return 2.0 * gap / (approach + root)
    return (root - approach) / bend if bend > 0.0 else math.inf


class Pacer:
    """The speed limits that come from the joints and the workcell."""

    def __init__(self, chain: Chain, bounds: Bounds) -> None:
        self._names = chain.joint_names
        # m/rad: more than any point of the arm moves for a unit motion of the joints.
        self._lever = (chain.size + 1.0) * math.sqrt(len(self._names))
        self._acceleration, self._velocity = bounds.acceleration.tolist(), bounds.velocity.tolist()

    def deceleration(self, direction: Array) -> float:
        """The planned braking along a unit direction, in rad/s²."""
        return _BRAKING / math.hypot(*map(truediv, direction.tolist(), self._acceleration))

    def keep_velocity(self, pace: Pace, heading: Heading) -> None:
        """Lower `pace` so that no joint passes its velocity limit."""
        load, joint = self._busiest(heading.direction, self._velocity)
        pace.limit(1.0 / load, Status.VELOCITY_LIMIT, joint)

    def look_ahead(
        self, pace: Pace, heading: Heading, gaps: list[float], clearances: list[Clearance], dt: float
    ) -> None:
        """Lower `pace` so that the joints can follow the bend, and brake before every limit."""
        deceleration = self.deceleration(heading.direction)
        if heading.bend is not None:
            load, joint = self._busiest(heading.bend, self._acceleration)
            if load * pace.speed * pace.speed > _BENDING:
                pace.limit(math.sqrt(_BENDING / load), Status.ACCELERATION_LIMIT, joint)
            if (speed := braking_speed(heading.to_singularity, deceleration, dt)) < pace.speed:
                if heading.sigma < NEAR:
                    pace.limit(speed, Status.ESCAPING if heading.leaving else Status.SINGULARITY)
                else:
                    pace.limit(speed, Status.ACCELERATION_LIMIT, joint)

        # No joint goes further than the whole arm does, so only limits within the stopping distance count.
        horizon = pace.speed * (dt + 0.5 * pace.speed / deceleration)
        for index, gap in enumerate(gaps if min(gaps) < horizon + _JOINT_STANDOFF else ()):
            if gap < horizon + _JOINT_STANDOFF:
                side, column = divmod(index, len(self._names))
                sign = -1.0 if side else 1.0
                approach = sign * heading.direction.item(column)
                bend = 0.0 if heading.bend is None else sign * heading.bend.item(column)
                distance = distance_to_contact(gap - _JOINT_STANDOFF * max(approach, 0.0), approach, bend)
                pace.limit(braking_speed(distance, deceleration, dt), Status.JOINT_LIMIT, self._names[column])
        for clearance in clearances:
            if clearance.gap < horizon * self._lever + _WALL_STANDOFF:
                distance = _distance_to_wall(clearance, heading)
                pace.limit(braking_speed(distance, deceleration, dt), Status.WORKCELL, clearance.name)

    def _busiest(self, values: Array, limits: list[float]) -> tuple[float, str]:
        """The largest ratio of a joint's value to its limit, and that joint."""
        loads: list[float] = list(map(abs, map(truediv, values.tolist(), limits)))
        load = max(loads)
        return load, self._names[loads.index(load)]


def _distance_to_wall(clearance: Clearance, heading: Heading) -> float:
    jacobian = clearance.point.jacobian[3:]
    velocity = jacobian.dot(heading.direction)
    acceleration = clearance.point.jacobian_rate(heading.direction)[3:].dot(heading.direction)
    if heading.bend is not None:
        acceleration += jacobian.dot(heading.bend)
    approach = -float(clearance.normal.dot(velocity))
    head_on = max(approach, 0.0) / (math.sqrt(velocity.dot(velocity)) + 1e-4)
    gap = clearance.gap - _WALL_STANDOFF * head_on
    return distance_to_contact(gap, approach, -float(clearance.normal.dot(acceleration)))
