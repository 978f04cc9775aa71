"""Where a mobile base drives. It is a self-motion: the arm keeps the tool on its path meanwhile.

The base rests until the arm has strayed far from its first posture, or cannot do without it. Then it carries
the tool, and makes for where the arm has its first reach again, until the tool rests or turns back.
"""

import math
from collections.abc import Callable

import numpy as np

from velocity_kinematics.analysis.scaling import default_length
from velocity_kinematics.control.bounds import Bounds
from velocity_kinematics.control.program import Motion
from velocity_kinematics.control.status import Status
from velocity_kinematics.model.arrays import Array, norm
from velocity_kinematics.model.group import JointGroup
from velocity_kinematics.model.mobile_base import BASE, JOINTS_ON_BASE, turned
from velocity_kinematics.model.posture import Posture
from velocity_kinematics.model.se3 import pose_error

COMFORT = 0.45  # The base sets off when a tool has strayed this far over the floor: 15 cm for an arm of 1 m.
SHORTEST = 0.15  # m: the least unit of length here, for an arm that is small or mostly slides.
CROWDED = 0.3  # Or when a joint has gone this much deeper into the share of its travel that is avoided.
PULL = 0.5  # Share of the tool's speed at which it makes for its place.
UNDER_WAY = 0.1  # A base that does this share of the tool's motion goes on driving.
STEER = 3.0  # A differential base's curvature for each rad that it is off its way.
SHARPEST = 3.0  # rad/m at most, so that a usual base turns no faster than it may at a usual speed.
FORWARD = 0.4  # rad beyond a right angle by which it turns, so as to lead with the end at which the tool is.
CENTRE = 0.1  # m from the base's centre within which a tool has no bearing to speak of.
BASE_LOAD = 0.8  # Share of its acceleration with which the base does all this.

Lane = Callable[[Array, Array], float]
"""For a place (x, y, yaw) and a direction of travel, the m to the left at which the way is clear."""


class Driving:
    """Has no state but the base's own velocity. Inside, lengths are scaled as in `analysis.scaling`."""

    def __init__(self, arm: JointGroup, lane: Lane | None) -> None:
        assert arm.mobile_base
        self._arm, self._steers, self._lane = arm, not arm.mobile_base.moves.all(), lane
        self._units = np.array([max(default_length(arm), SHORTEST)] * 2 + [1.0])
        self._turning = np.logical_not(arm.prismatic)
        self._first_turning = [
            (chain, next((i for i, axis in enumerate(chain.geometry.axes) if i > 2 and not axis.slides), 2))
            for chain in arm.chains.values()
        ]

    def add_to(
        self,
        motion: Motion,
        q: Array,
        first: Array,
        crowding: Array,
        velocity: Array,
        bounds: Bounds,
        dt: float,
    ) -> None:
        """`crowding` is how much deeper than at `first` each joint is in the travel that is avoided."""
        at_first, chains = np.append(q[BASE], first[JOINTS_ON_BASE]), self._arm.chains.values()
        crowded = min(crowding[self._turning].max() / CROWDED, 1.0)
        each = [_carrying(Posture(c, q), Posture(c, at_first), q, motion.rates, crowded) for c in chains]
        carry, home, strayed, tool = np.mean(each, axis=0) / self._units
        under_way = carry.dot(velocity[BASE] / self._units) > UNDER_WAY * carry.dot(carry)

        wish = pivot = np.zeros(3)
        if under_way or norm(strayed[:2]) > COMFORT or crowding.max() > CROWDED:
            home[:2] += self._into_lane(q, carry, home)
            wish = turned(carry + home * (PULL * norm(carry) / np.maximum(_sizes(home), COMFORT)), -q[2])
            if self._steers:
                pivot = self._pivot(q)
                turn = self._steering(wish, carry[2], math.atan2(tool[1], tool[0]) - q[2])
                wish = (wish + pivot * (turn - wish[2])) * (1.0, 0.0, 1.0)
        wish = wish * self._units

        # The further the base is off its place, the more the tool waits for it, or the arm would run out.
        loads = _sizes(wish) / bounds.velocity[BASE]
        if (load := loads.max()) > 1.0:
            kept = 1.0 / (1.0 + (load - 1.0) * min(norm(home[:2]) / COMFORT, 1.0))
            wish, motion.rates, motion.share = wish / load, motion.rates * kept, motion.share * kept
            motion.cause = Status.VELOCITY_LIMIT, self._arm.joint_names[loads.argmax()]
        # The arm does what the base cannot yet do, so the tool is as quick as on a fixed base.
        change = wish - (last := turned(velocity[BASE], -q[2]))
        twist = last + change / np.maximum(_sizes(change) / (BASE_LOAD * dt * bounds.acceleration[BASE]), 1.0)
        motion.rates = motion.rates + motion.task.inverse.driving.dot(turned(twist, q[2]))
        # Steering goes on while the tool is held up, since that may be what frees it.
        steering = turned(pivot * self._units * twist[2], q[2])
        motion.command = motion.rates - motion.task.inverse.driving.dot(steering)

    def _into_lane(self, q: Array, carry: Array, home: Array) -> Array:
        """The way aside from the base's place, into the lane with the most room."""
        if not (self._lane and (speed := norm(carry[:2]))):
            return np.zeros(2)
        place, ahead = q[BASE] + home * self._units * (1.0, 1.0, 0.0), carry[:2] / speed
        return np.asarray(np.array([-ahead[1], ahead[0]]) * self._lane(place, ahead) / self._units[0])

    def _steering(self, wish: Array, carried: float, bearing: float) -> float:
        """The turning that brings a differential base's front or back round to the wish's direction."""
        angle, speed = math.atan2(wish[1], wish[0]), norm(wish[:2])
        if abs(angle) > 0.5 * math.pi + FORWARD * math.cos(bearing):
            angle -= math.copysign(math.pi, angle)
        most = abs(carried) + SHARPEST * speed * self._units[0]
        return float(min(max(wish[2] + STEER * angle * speed, -most), most))

    def _pivot(self, q: Array) -> Array:
        """The twist that turns the base about the arm's first turning joint: a Stretch's is its wrist."""
        joint = np.mean([chain.joint_origins(q)[index] for chain, index in self._first_turning], axis=0)
        return np.array([turned(joint - q[BASE], -q[2])[1] / self._units[1], 0.0, 1.0])


def _carrying(now: Posture, first: Posture, q: Array, rates: Array, crowded: float) -> Array:
    """Rows of (x, y, yaw) for one tool: the base's rates that carry it, the base's way to its place, the
    tool's way from its first place, and where the tool is from the base.

    The base faces the tool about as it first did, and leaves the tool's own turning to the wrist. The more
    `crowded` the joints are, from 0 to 1, the more it turns with the tool, and so drives round it.
    """
    twist, (x, y, _) = now.jacobian.dot(rates), (tool := now.position - q[BASE])
    error = pose_error(first.rotation, first.position, now.rotation, now.position)
    before = tool - error[3:]
    bearing = math.atan2(before[0] * y - before[1] * x, before[0] * x + before[1] * y + CENTRE**2)
    turning, turn = crowded * twist[2], bearing + crowded * (error[2] - bearing)
    rows = np.array([twist[3:] - turning * now.jacobian[3:, 2], tool - turned(before, turn), error[3:], tool])
    rows[:2, 2] = turning, turn - (1.0 - crowded) * min(max(turn, -COMFORT), COMFORT)
    return rows


def _sizes(motion: Array) -> Array:
    """The length of the translation for x and for y, and the size of the turn."""
    return np.array([norm(motion[:2])] * 2 + [abs(motion[2])])
