"""How fast the joints may go along a heading, so that they can brake on the path for whatever lies ahead."""

import math
from collections.abc import Container, Sequence
from typing import NamedTuple

from velocity_kinematics.servo.bounds import BRAKING, Bounds
from velocity_kinematics.servo.constraints.constraint import Margins
from velocity_kinematics.servo.look_ahead import Heading
from velocity_kinematics.servo.status import Status
from velocity_kinematics.servo.task_space import NEAR

# Share of the joints' acceleration for following the path's bend.
_BENDING = 0.5
# rad of joint motion by which the arm stops before a margin is used up. A grazing approach thus ends closer
# than a head-on one, so that what has stopped can always go on along the boundary.
STANDOFF = 5e-4
# An approach of less than this per radian of joint motion is rounding error.
_PARALLEL = 1e-6
# rad. Nearer than this is arrived, so that the arm comes to an exact rest.
_ARRIVED = 1e-6
# A margin's curvature is measured over this many rad, which leaves an error below the second number.
_PROBE = 1e-3
_FLAT = 5e-3
# rad. Over a shorter way, the curvature is left to the standoff and the last check.
_STRAIGHT = 0.01
# A speed that can be braked within this share of a curve's radius leaves the acceleration to follow it.
_SWERVE = 0.25


class SpeedLimit(NamedTuple):
    """A speed along a heading, and the reason why it is not more."""

    speed: float
    status: Status = Status.OK
    subject: str = ""


def braking_speed(distance: float, deceleration: float, dt: float) -> float:
    """The v with v·dt + v²/2a = distance."""
    if distance < _ARRIVED:
        return 0.0
    change = deceleration * dt
    return math.sqrt(change * change + 2.0 * deceleration * distance) - change


def distance_to_contact(gap: float, approach: float, bend: float) -> float:
    """The x > 0 at which approach·x + bend·x²/2 uses up `gap`. A bend away from it is not counted on."""
    gap, bend = max(gap, 0.0), max(bend, 0.0)
    root = math.sqrt(approach * approach + 2.0 * bend * gap)
    if approach > 0.0:
        return 2.0 * gap / (approach + root)
    return (root - approach) / bend if bend > 0.0 else math.inf


class Brakes:
    """The speed limits that come from the joints and the constraints."""

    def __init__(self, names: Sequence[str], bounds: Bounds) -> None:
        self._names, self._bounds = names, bounds
        # A jerk limit averages the motion, which cuts a bend by this much at about 1.5 rad/s.
        self.standoff = STANDOFF + 0.1 * bounds.window**2

    def within_velocity(self, limit: SpeedLimit, heading: Heading) -> SpeedLimit:
        """`limit`, lowered so that no joint passes its velocity limit."""
        if limit.speed <= self._bounds.least_velocity:
            return limit
        loads = self._bounds.velocity_loads(heading.direction)
        if (load := max(loads)) * limit.speed <= 1.0:
            return limit
        return SpeedLimit(1.0 / load, Status.VELOCITY_LIMIT, self._names[loads.index(load)])

    def in_time(
        self,
        limit: SpeedLimit,
        heading: Heading,
        constraints: Sequence[Margins],
        steered: Container[int],
        dt: float,
        parallel: float = _PARALLEL,
    ) -> SpeedLimit:
        """`limit`, lowered so that the joints can follow the bend, and brake before every margin is used up.

        The constraints whose numbers are in `steered` are steered along in every step, so their curvature
        only slows the arm. An approach of less than `parallel` per radian is none.
        """
        if self._is_gentle(limit.speed, heading, constraints, dt):
            return limit
        deceleration = 1.0 / self._bounds.braking_time(heading.direction)
        if heading.bend is not None:
            loads = self._bounds.acceleration_loads(heading.bend)
            load = max(loads)
            joint = self._names[loads.index(load)]
            if load * limit.speed * limit.speed > _BENDING:
                limit = SpeedLimit(math.sqrt(_BENDING / load), Status.ACCELERATION_LIMIT, joint)
            if (speed := braking_speed(heading.to_singularity, deceleration, dt)) < limit.speed:
                if heading.sigma < NEAR:
                    limit = SpeedLimit(speed, Status.ESCAPING if heading.leaving else Status.SINGULARITY)
                else:
                    limit = SpeedLimit(speed, Status.ACCELERATION_LIMIT, joint)

        for number, margins in enumerate(constraints):
            braking = dt + 0.5 * limit.speed / deceleration
            seconds = max(braking, 1.0 / margins.closing_rate)
            if limit.speed and margins.room < limit.speed * seconds + self.standoff:
                distance, row = self._nearest(
                    margins, heading, limit.speed * braking, number in steered, parallel
                )
                if distance < math.inf:
                    speed = braking_speed(distance, deceleration, dt)
                    if (speed := speed and min(speed, margins.closing_rate * distance)) < limit.speed:
                        limit = SpeedLimit(speed, margins.status, margins.subject(row))
        return limit

    def _is_gentle(self, speed: float, heading: Heading, constraints: Sequence[Margins], dt: float) -> bool:
        """Whether even the weakest joint could follow the bend, and stop before anything."""
        acceleration = self._bounds.least_acceleration
        seconds = dt + 0.5 * speed / (BRAKING * acceleration)
        for margins in constraints:
            if margins.room < speed * max(seconds, 1.0 / margins.closing_rate) + self.standoff:
                return False
        bend = 0.0 if heading.bend is None else math.hypot(*heading.bend.tolist())
        return speed * seconds < heading.to_singularity and bend * speed * speed < _BENDING * acceleration

    def _nearest(
        self, margins: Margins, heading: Heading, reach: float, steered: bool, parallel: float
    ) -> tuple[float, int]:
        """How far the joints can go, and the row that ends it. They can stop within `reach`."""
        gaps, slopes = margins.distances, margins.gradients.dot(heading.direction).tolist()
        bends, nearest = [0.0] * len(gaps), (math.inf, 0)
        if reach > _STRAIGHT:
            probe = (
                heading.direction if heading.bend is None else heading.direction + 0.5 * _PROBE * heading.bend
            )
            ends = zip(gaps, slopes, margins.after(probe * _PROBE), strict=True)
            bends = [2.0 * (gap + slope * _PROBE - ahead) / _PROBE**2 for gap, slope, ahead in ends]
        rows = zip(gaps, slopes, bends, margins.norms(), strict=True)
        for row, (gap, slope, bend, norm) in enumerate(rows):
            approach, bend = -slope - parallel * norm, bend - _FLAT * norm
            if approach > 0.0 or bend > 0.0:
                gap -= self.standoff * max(approach, 0.0)
                distance = distance_to_contact(gap, approach, bend)
                if steered and bend > 0.0:
                    distance = max(
                        distance, min(distance_to_contact(gap, approach, 0.0), _SWERVE * norm / bend)
                    )
                nearest = min(nearest, (distance, row))
        return nearest
