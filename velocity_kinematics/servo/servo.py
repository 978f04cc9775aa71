"""The servo: one command and one measured posture in, the next joint command out."""

import math
from collections.abc import Mapping, Sequence
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from velocity_kinematics.collision.model import CollisionModel
from velocity_kinematics.collision.workcell import Workcell
from velocity_kinematics.errors import InputError, listing, suggestion
from velocity_kinematics.model.arrays import Array, as_array
from velocity_kinematics.model.chain import Chain
from velocity_kinematics.model.tree import Tree
from velocity_kinematics.servo.bounds import Bounds
from velocity_kinematics.servo.commands import (
    Commands,
    HoldCommand,
    JogCommand,
    JointCommand,
    PostureCommand,
    TipCommand,
    TwistCommand,
    capped,
)
from velocity_kinematics.servo.constraints.collisions import Collisions
from velocity_kinematics.servo.constraints.constraint import Constraint, Source, UserConstraint
from velocity_kinematics.servo.constraints.workcell import Walls
from velocity_kinematics.servo.following import PROBE_SPEED, FollowingMonitor, checked_age
from velocity_kinematics.servo.law import Law
from velocity_kinematics.servo.limb import Preview
from velocity_kinematics.servo.settings import ServoSettings
from velocity_kinematics.servo.smoothing import MovingAverage
from velocity_kinematics.servo.speed import SpeedLimit
from velocity_kinematics.servo.status import ServoStep, Status
from velocity_kinematics.servo.tail import Waypoint, clear_tail, smoothed_tail
from velocity_kinematics.servo.tasks.self_motion import has_objective
from velocity_kinematics.servo.tasks.task import Clock

# s. The second-order model of the path is meant for milliseconds; a step outside this range is a mistake.
_SHORTEST_DT, _LONGEST_DT = 1e-9, 10.0
# rad. Uneven steps let the law and the jerk-limited joints drift apart; by this much, the law is put right.
_DRIFT = 5e-5
_PROBE = SpeedLimit(PROBE_SPEED, Status.NOT_FOLLOWING)

_Checked = JointCommand | dict[str, TipCommand] | None


class Servo:
    """Resolved-rate control that stays on the commanded path and inside the limits, or says why not."""

    def __init__(
        self,
        chain: Chain | Tree,
        settings: ServoSettings | None = None,
        workcell: Workcell | None = None,
        *,
        collisions: CollisionModel | None = None,
        constraints: Sequence[Constraint] = (),
    ) -> None:
        self.arm, self._tips, self._shape = chain, chain.tips, (len(chain.joint_names),)
        self._walls = Walls(chain, workcell) if workcell else None
        self._fixed: list[Source] = [self._walls] if self._walls else []
        self._fixed += map(UserConstraint, constraints)
        self._time, settings = 0.0, settings or ServoSettings()
        self.collisions = collisions
        self._collisions = None if collisions is None else Collisions(chain, collisions, settings)
        self._law = Law(chain, settings, self._constraints(settings))
        self.reset()

    def reset(self, position: ArrayLike | None = None) -> None:
        """Forget the motion, without braking. The next step starts at rest, from the measured posture.

        If the controller's own setpoint is known, give it as `position`: the next step starts from there,
        and an arm that sags does not dip.
        """
        self._position = None if position is None else as_array(position, self._shape, "position").copy()
        self._law.stop()
        self._velocity, self._speed, self._dt = self._law.velocity, 0.0, 0.0
        # Under a jerk limit, while the arm moves: the average that the joints follow, and the law's posture.
        self._smoothing: tuple[MovingAverage, Array] | None = None
        if position is None:
            self.following = FollowingMonitor(self.arm)
        else:
            self.following.expect_settling()

    @property
    def settings(self) -> ServoSettings:
        """May be replaced between steps. Less acceleration, or another jerk limit, must wait for a rest."""
        return self._law.settings

    @settings.setter
    def settings(self, settings: ServoSettings) -> None:
        bounds = Bounds.of(self.arm, settings)
        if not self.at_rest and (bounds.acceleration < self.limits.acceleration).any():
            raise InputError("max_acceleration can be lowered only at rest: the braking under way needs it")
        if not self.at_rest and bounds.window != self.limits.window:
            raise InputError("max_jerk, and with it max_acceleration, can be changed only at rest")
        self._law.configure(settings, self._constraints(settings))

    @property
    def limits(self) -> Bounds:
        """Arrays `lower` and `upper` (less the margin), `velocity`, `acceleration` and `jerk`."""
        return self._law.bounds

    @property
    def time(self) -> float:
        """The sum of all `dt` so far. Streams and paths are timed on it."""
        return self._time

    @property
    def position(self) -> Array | None:
        """The posture last commanded; `None` before the first step."""
        return None if self._position is None else self._position.copy()

    @property
    def velocity(self) -> Array:
        """The joint rates last commanded."""
        return self._velocity.copy()

    @property
    def clearance(self) -> float:
        """The least distance as last commanded, in m: to the workcell, or of the model's pairs within 0.1."""
        if self._position is None:
            return math.inf
        watched = self._walls, self._collisions
        return min((each.clearance(self._position) for each in watched if each), default=math.inf)

    @property
    def at_rest(self) -> bool:
        """Whether the joint rates last commanded are all zero."""
        return not self._speed and self._smoothing is None

    def step(
        self,
        q_measured: ArrayLike,
        command: Commands,
        dt: float,
        self_motion: ArrayLike | None = None,
        *,
        measurement_age: float = 0.0,
    ) -> ServoStep:
        """Advance by `dt` seconds. `None` brakes along the path, then holds.

        A `Tree` takes `{tip: command}`, or one jog or posture for all joints. `self_motion` is the z of
        q̇ = J⁺ξ + (I − J⁺J) z. Bad input raises `InputError` and changes nothing.
        """
        measured, z = as_array(q_measured, self._shape, "q_measured"), None
        if self_motion is not None:
            z = capped(as_array(self_motion, self._shape, "self_motion").tolist())[0]
        checked, dt, measurement_age = self._checked(command), _checked_dt(dt), checked_age(measurement_age)

        law, following = self._law, self.following
        q = measured.copy() if self._position is None else self._position
        if self._speed or self._smoothing:
            following.while_moving(measured, q, self._speed, law.settings, dt, measurement_age)
        else:
            starting = checked is not None and (z is not None or self._asks_for_motion(checked))
            self._position = following.at_rest(
                measured, q, starting, law.settings, dt, measurement_age, law.allows
            )
            if self._position is not q or not starting:
                law.forget()
            q = self._position
            if not starting:
                self._time += dt
                return self._resting(q, command is not None)
        return self._move(q, None if following.must_brake else checked, z, dt)

    def check(self, command: Commands, dt: float) -> float:
        """Raise the `InputError` that `step` would raise for these, or return `dt` as a float."""
        self._checked(command)
        return _checked_dt(dt)

    def preview(self, q: Array, twist: Array, velocity: Array, dt: float) -> Preview:
        """`Law.preview`, with which `check_path` asks a servo of its own. Nothing is checked."""
        return self._law.preview(q, twist, velocity, dt)

    def braking_tail(self, coast: float = 0.0) -> list[Waypoint]:
        """From the last command, at time 0, to rest: what a controller is to play if no other comes.

        It keeps its speed for up to `coast` seconds first, as far as there is room for that.
        """
        assert self._position is not None
        law, start = self._law, Waypoint(0.0, self._position.tolist(), self._velocity.tolist())
        moved = law.velocity * self._dt
        if self._smoothing is None:
            return clear_tail(start, law.bounds, law.margins, moved, coast)
        average, q = self._smoothing
        tail = clear_tail(
            Waypoint(0.0, q.tolist(), law.velocity.tolist()), law.bounds, law.margins, moved, coast
        )
        return smoothed_tail(start, tail, average)

    def _constraints(self, settings: ServoSettings) -> list[Source]:
        if self._collisions is None:
            return self._fixed
        self._collisions = self._collisions.under(settings)
        return [*self._fixed, self._collisions]

    def _resting(self, q: Array, commanded: bool) -> ServoStep:
        if joint := self.following.lagging_joint:
            return ServoStep(q.copy(), np.zeros(self._shape), 0.0, Status.NOT_FOLLOWING, joint)
        return ServoStep(
            q.copy(), np.zeros(self._shape), float(commanded), Status.OK if commanded else Status.IDLE
        )

    def _move(self, q: Array, command: _Checked, z: Array | None, dt: float) -> ServoStep:
        law, lagging, window = self._law, self.following.lagging_joint, self._law.bounds.window
        ahead = q if self._smoothing is None else self._smoothing[1]
        _, scale, status, subject, progress = law.step(
            ahead, command, Clock(self._time, dt, 0.5 * window), z, _PROBE if lagging else None
        )
        velocity, speed = law.velocity, law.speed
        if window and (speed or self._smoothing):
            velocity = self._smooth(q, ahead, dt)
            speed = math.hypot(*velocity.tolist())
            if self._smoothing and status in (Status.IDLE, Status.POSE_REACHED, Status.PATH_DONE):
                status, subject = Status.BRAKING, ""
        self._position, self._velocity, self._speed = q + velocity * dt, velocity, speed
        self._time, self._dt = self._time + dt, dt
        if lagging and status is not Status.POSE_REACHED:
            status, subject = Status.NOT_FOLLOWING, lagging
        return ServoStep(self._position.copy(), velocity.copy(), scale, status, subject, progress)

    def _smooth(self, q: Array, ahead: Array, dt: float) -> Array:
        """The joints' velocity under the jerk limit, from the law's at its posture `ahead`."""
        law = self._law
        average = self._smoothing[0] if self._smoothing else MovingAverage(law.bounds.window, len(q))
        velocity, lag = average.step(law.velocity, dt)
        velocity = law.bounds.enforce(velocity, q, self._velocity, dt)
        ahead, due = ahead + law.velocity * dt, q + velocity * dt + lag
        if law.speed and math.dist(ahead.tolist(), due.tolist()) > _DRIFT:
            ahead = due
        self._smoothing = (
            (average, ahead) if law.speed or velocity.any() or lag.dot(lag) > _DRIFT**2 else None
        )
        return velocity

    def _checked(self, command: Commands) -> _Checked:
        """A command for the joints, a command for each tip that has one, or `None`."""
        tips = self._tips
        if command is None:
            return None
        if isinstance(command, TipCommand) and len(tips) == 1 and not isinstance(command, HoldCommand):
            return {tips[0]: command}
        if isinstance(command, JogCommand):
            as_array(command.velocity, self._shape, "a jog's velocity")
            return command
        if isinstance(command, PostureCommand):
            as_array(command.position, self._shape, "a posture's position")
            return command
        if isinstance(command, TipCommand):
            raise InputError(
                f"say which tip the {type(command).__name__} is for, as in {{{tips[0]!r}: command}}"
            )
        if not isinstance(command, Mapping):
            raise InputError(
                f"command must be a command such as TwistCommand, a dict of them or None, not {command!r}"
            )
        for tip, each in command.items():
            for name in (tip, each.relative_to) if isinstance(each, HoldCommand) else (tip,):
                if name not in tips:
                    raise InputError(f"no tip {name!r}{suggestion(str(name), tips)} Tips: {listing(tips)}")
            if each is not None and not isinstance(each, TipCommand):
                raise InputError(
                    f"the command for {tip!r} must be one for a tip, such as a TwistCommand, not {each!r}"
                )
            if isinstance(each, HoldCommand) and each.relative_to == tip:
                raise InputError(f"the tip {tip!r} cannot be held relative to itself")
        return {tip: each for tip, each in command.items() if each is not None} or None

    def _asks_for_motion(self, command: JointCommand | dict[str, TipCommand]) -> bool:
        if not isinstance(command, dict):
            return isinstance(command, PostureCommand) or bool(command.velocity.any())
        return has_objective(self.settings) or any(
            each.linear.any() or each.angular.any()
            if isinstance(each, TwistCommand)
            else not isinstance(each, HoldCommand)
            for each in command.values()
        )


def _checked_dt(dt: float) -> float:
    if not isinstance(dt, (float, Real)) or not _SHORTEST_DT <= dt <= _LONGEST_DT:
        raise InputError(f"dt must be a positive number of seconds, at most {_LONGEST_DT:g}, not {dt!r}")
    return float(dt)
