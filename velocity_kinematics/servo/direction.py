"""From the goals to a direction in joint space: the inverse of the Jacobian, then the constraints' say."""

import math
from collections.abc import Sequence
from operator import attrgetter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from velocity_kinematics.model.arrays import Array
from velocity_kinematics.servo.bounds import Bounds
from velocity_kinematics.servo.constraints.constraint import Margins
from velocity_kinematics.servo.constraints.joint_limits import velocity_margins
from velocity_kinematics.servo.constraints.tool_speed import tool_load
from velocity_kinematics.servo.escape import escape_motion
from velocity_kinematics.servo.giving_way import Rows, broken_rows, hand_over
from velocity_kinematics.servo.look_ahead import (
    STILL,
    Heading,
    along_path,
    heading_of,
    singular_margins,
    still_valid,
)
from velocity_kinematics.servo.settings import ServoSettings
from velocity_kinematics.servo.situation import Situation
from velocity_kinematics.servo.sliding import (
    Denied,
    after_friction,
    served_share,
    slide_joints,
    slide_tools,
    sliding_rows,
)
from velocity_kinematics.servo.status import Status
from velocity_kinematics.servo.task_space import LOST, NEAR
from velocity_kinematics.servo.tasks import self_motion
from velocity_kinematics.servo.tasks.approach import AT_TARGET, Approach, about
from velocity_kinematics.servo.tasks.task import Goal
from velocity_kinematics.servo.textbook import textbook_rates

# rad/s at which the joints leave an exact singularity, for the few milliradians until the rank is back.
_ESCAPE_SPEED = 0.2
# Share of the commanded motion by which the orientation may miss without a word.
_ORIENTATION_SLIP = 0.02
# s. Giving way begins when a margin would be used up within this time, by how long the joints take to brake.
# It is a little longer than the brakes' own, so that they have nothing left to do.
_SOONEST, _LATEST = 0.14, 0.3
# rad/s. A slide that is left with less than this has come to rest.
_SLID_TO_REST = 1e-4
# A tool that is denied less than this share of its twist is on its path.
_ON_PATH = 1e-3
# Times √(aσ): about the joint speed at which the bend of a path takes all of the acceleration a.
_BEND_SPEED = 1.5
# σ per rad/s. The faster the joints, the sooner a slide looks for the edge of the workspace.
_FOLD_SIGHT = 0.05
_ROOM = attrgetter("room")


class Reference(NamedTuple):
    """The motion to make, if speed and acceleration were free. Without a heading, that is to rest."""

    heading: Heading | None
    status: Status = Status.OK
    subject: str = ""
    share: float = 1.0
    """The share of the command that the heading's own speed is."""
    twist: Array | None = None
    """What the tools are meant to do at the heading's own speed; `None` where they have no path to keep."""
    turning: Sequence[bool] = ()
    """For each tool, whether its twist turns with it."""
    steered: frozenset[int] = frozenset()
    projection: Array | None = None
    """These two are those of `giving_way.Result`."""
    sliding: NDArray[np.bool_] | None = None
    """Marks the rows of the task that have left their path."""
    denied: Denied = Denied()
    overridden: bool = False
    """Whether the speed override is already in the heading's speed."""
    self_correcting: bool = False
    """Whether the goals close their own errors, so that no path error has to be summed up."""


class Director:
    """Holds what follows from the settings. It has no state."""

    def __init__(
        self,
        names: Sequence[str],
        settings: ServoSettings,
        bounds: Bounds,
        objectives: self_motion.Objectives,
        standoff: float,
    ) -> None:
        self._names, self._settings, self._bounds, self._objectives = names, settings, bounds, objectives
        self._approach = Approach(settings, bounds)
        self._standoff, self._has_objective = 2.0 * standoff, self_motion.has_objective(settings)

    def of_joints(self, goal: Goal, at: Situation) -> Reference:
        """A straight line in joint space. Sliding moves only the joints that are asked to move."""
        units = at.inverse.space.units
        asked = goal.velocity if goal.error is None else goal.error
        status, subject, rates = goal.status, "", goal.velocity * (units > 0.0)
        if goal.error is not None:
            way = goal.error * (units > 0.0)
            if goal.arrived is None or way.dot(way) > AT_TARGET**2:
                rates = rates + way * self._approach.rate(way, at)
            else:
                status = goal.arrived
        if not units.all() and (locked := np.abs(asked) * (units == 0.0)).max() > AT_TARGET:
            status, subject = Status.JOINT_LIMIT, self._names[int(locked.argmax())]
        if goal.slides and rates.any():
            scale = 1.0 / max(self._load(rates, at), *self._bounds.velocity_loads(rates))
            if rows := self._rows(rates * scale, at.constraints, at):
                result = slide_joints(rates * scale, units, rows)
                share = max(float(result.rates.dot(rates) / rates.dot(rates)), 0.0) * goal.share
                return Reference(
                    _slid(result.rates), *result.cause, share, steered=result.steered, overridden=True
                )
        return Reference(heading_of(rates), status, subject, goal.share)

    def of_tools(
        self,
        goals: Sequence[Goal],
        at: Situation,
        z: Array | None,
        last: Heading | None,
    ) -> Reference:
        """The rates that give each tool its twist."""
        inverse, space, settings = at.inverse, at.inverse.space, self._settings
        twist, status, subject = self._approach.twists(goals, at)
        turning, share, slides = [], 1.0, False
        for goal in goals:
            turning.append(goal.turning)
            share, slides = goal.share if goal.share < share else share, slides or goal.slides
        if settings.law != "path":
            return self._textbook(twist, goals, at)._replace(status=status, share=share, turning=turning)
        wanted = inverse.tools.rows.dot(twist)
        need = inverse.left.dot(wanted)
        gains = inverse.gains_for(wanted, need)
        if inverse.cannot_serve(wanted, need):
            status, subject = Status.UNREACHABLE, "the arm has no joint for part of it"
            if not slides:
                return Reference(None, status, subject)
        if (
            inverse.sigma
            and inverse.sigma[-1] < LOST
            and (need * gains)[lost := np.less(inverse.sigma, LOST)].any()
        ):
            motion = escape_motion(
                inverse, need, self._bounds.gaps(at.q), last.direction if last else 0.0 * at.q
            )
            if motion is not None and motion.any():
                return Reference(
                    Heading(motion, _ESCAPE_SPEED, sigma=0.0, leaving=True), Status.ESCAPING, share=0.0
                )
            if motion is not None:
                status, gains = Status.SINGULARITY, gains * ~lost
                if not slides:
                    return Reference(None, status, share=0.0)
        rates = inverse.right.dot(need * gains)

        if space.redundant:
            if space.position_first:
                rates = self_motion.orient(rates, twist, inverse)
            if at.constraints and settings.limit_avoidance:
                rates = self_motion.avoid(rates, inverse, at.constraints, settings.limit_avoidance)
        if space.position_first and status is Status.OK:
            missed = space.left_out.dot(twist - inverse.tools.jacobian.dot(rates))
            asked = space.left_out.dot(twist)
            if missed.dot(missed) > _ORIENTATION_SLIP**2 * (wanted.dot(wanted) + asked.dot(asked)):
                status, subject = Status.ORIENTATION_NOT_HELD, about(missed)
        if space.redundant and (z is not None or self._has_objective):
            rates = rates + self._objectives.motion(at.q, inverse, z, at.constraints)
            gains = inverse.gains if status is not Status.SINGULARITY else gains

        reference = Reference(heading := heading_of(rates), status, subject, share, twist, turning)
        if heading is not None and slides:
            heading = (reference := self._slide(reference, rates, gains, goals, at)).heading
        if heading is not None and space.redundant:
            heading = (reference := self._hand_over(reference, heading, at)).heading
        if heading is None:
            return reference
        if slides and all(goal.keeps_time for goal in goals):
            # It does not slow down for a singularity: the margins of the slide see to that.
            if inverse.sigma[-1] < NEAR:
                gains = gains * np.greater_equal(inverse.sigma, NEAR)
            kept = reference.twist if reference.sliding is None else None
            reference = reference._replace(twist=kept, self_correcting=True)
        if reference.projection is None and (known := still_valid(heading, last, turning, at.dt)):
            return Reference(known, *reference[1:])
        return Reference(along_path(heading, inverse, gains, turning, reference.projection), *reference[1:])

    def _slide(
        self,
        free: Reference,
        rates: Array,
        gains: Array,
        goals: Sequence[Goal],
        at: Situation,
    ) -> Reference:
        inverse, constraints, twist = at.inverse, [*at.constraints], free.twist
        assert twist is not None and free.heading is not None
        speed = free.heading.speed
        if inverse.sigma[-1] < min(NEAR + _FOLD_SIGHT * speed, 2.0 * NEAR):
            constraints += singular_margins(inverse, any(goal.keeps_time for goal in goals))
        if min(map(_ROOM, constraints), default=math.inf) > speed * (_LATEST + at.dt) + self._standoff:
            return free
        has_target = any(goal.slides and goal.error is not None for goal in goals)
        scale = 1.0 / self._load(rates * served_share(twist, inverse, at.denied) if has_target else rates, at)
        if not (rows := self._rows(rates * scale, constraints, at)):
            return free
        rates, wanted = rates * scale, inverse.tools.rows.dot(twist) * scale
        result = slide_tools(rates, wanted, inverse, gains, goals, rows, at.denied)
        served, turns = inverse.tools.jacobian.dot(result.rates), inverse.space.turns
        short = inverse.tools.rows.dot(inverse.tools.jacobian.dot(rates) - served)
        denied = Denied(math.hypot(*short[~turns].tolist()), math.hypot(*short[turns].tolist()))
        if has_target and result.cause[0] in (Status.SINGULARITY, Status.JOINT_LIMIT):
            left = after_friction(result.rates, denied)
            result, served = result._replace(rates=result.rates * left), served * left
        size = math.hypot(*wanted.tolist())
        kept = free._replace(steered=result.steered, projection=result.projection, denied=denied)
        if math.hypot(*denied) <= _ON_PATH * size:
            return kept._replace(heading=heading_of(result.rates / scale))
        share = (
            min(max(1.0 - float(short.dot(wanted)) / size**2, 0.0), 1.0) * free.share * scale if size else 0.0
        )
        status, subject = result.cause
        return kept._replace(
            heading=_slid(result.rates),
            status=status,
            subject=subject,
            share=share,
            twist=served,
            sliding=sliding_rows(goals, inverse),
            overridden=True,
        )

    def _hand_over(self, reference: Reference, heading: Heading, at: Situation) -> Reference:
        # Beside a singularity the bend allows only so much speed, and self-motion could not buy more.
        constraints, sigma = at.constraints, at.inverse.sigma[-1] if at.inverse.sigma else 0.0
        speed = min(heading.speed, _BEND_SPEED * math.sqrt(self._bounds.least_acceleration * sigma))
        bounds, reach = self._bounds, speed * _LATEST + self._standoff
        too_fast = (
            speed > bounds.least_velocity and max(bounds.velocity_loads(heading.direction)) * speed > 1.0
        )
        if not too_fast and (reference.steered or min(map(_ROOM, constraints), default=math.inf) > reach):
            return reference
        rates = heading.direction * heading.speed
        scale = min(1.0 / self._load(rates, at), speed / heading.speed)
        if too_fast:
            constraints = [
                *constraints,
                velocity_margins(self._names, self._bounds, self._settings.speed_override),
            ]
        if not (rows := self._rows(rates * scale, constraints, at)):
            return reference
        result = hand_over(rates * scale, at.inverse, rows)
        if not result.steered:
            return reference
        projection = reference.projection if result.projection is None else result.projection
        return reference._replace(
            heading=heading_of(result.rates / scale),
            steered=result.steered | reference.steered,
            projection=projection,
        )

    def _load(self, rates: Array, at: Situation) -> float:
        """By what the tools' speed limits and the override will divide these rates."""
        load = max(tool_load(at.tool_jacobian, rates, self._settings)[0], 1.0)
        return load / max(self._settings.speed_override, STILL)

    def _rows(self, rates: Array, constraints: Sequence[Margins], at: Situation) -> Rows | None:
        seconds = min(max(_SOONEST, 0.7 * self._bounds.braking_time(rates)), _LATEST) + at.dt
        return broken_rows(constraints, rates, seconds, self._standoff, at.inverse.space.units)

    def _textbook(self, twist: Array, goals: Sequence[Goal], at: Situation) -> Reference:
        """The pseudo-inverse or damped least squares, on the rows in their own units."""
        settings, rows, path_error = self._settings, at.inverse.tools.rows, at.path_error
        if at.inverse.space.position_first:
            rows, path_error = np.eye(len(twist)), None
        weights = np.linalg.norm(rows, axis=1)
        jacobian = rows.dot(at.inverse.tools.jacobian) * (at.inverse.space.units > 0.0) / weights[:, None]
        wanted, has_path = rows.dot(twist) / weights, all(goal.error is None for goal in goals)
        if has_path and path_error is not None and wanted.any():
            wanted = wanted + min(settings.pose_gain, 1.0 / at.dt) * path_error / weights
        rates = textbook_rates(jacobian, wanted, settings.damping if settings.law == "damped" else 0.0)
        return Reference(heading_of(rates), twist=twist if has_path else None)


def _slid(rates: Array) -> Heading | None:
    return heading_of(rates) if rates.dot(rates) > _SLID_TO_REST**2 else None
