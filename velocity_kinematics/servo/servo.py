"""The servo: one command and one measured posture in, the next joint command out."""

from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from velocity_kinematics.collision.workcell import Workcell
from velocity_kinematics.errors import InputError
from velocity_kinematics.model.arrays import Array, as_array
from velocity_kinematics.model.chain import Chain
from velocity_kinematics.model.posture import Posture
from velocity_kinematics.servo.bounds import Bounds
from velocity_kinematics.servo.commands import Command, JogCommand, PoseCommand, tamed
from velocity_kinematics.servo.drive import Drive
from velocity_kinematics.servo.following import PROBE_SPEED, FollowingMonitor
from velocity_kinematics.servo.pace import Pace
from velocity_kinematics.servo.planner import Plan, Planner, Situation
from velocity_kinematics.servo.reasons import Reasons
from velocity_kinematics.servo.settings import ServoSettings
from velocity_kinematics.servo.status import ServoStep, Status
from velocity_kinematics.servo.tail import Waypoint, braking_tail
from velocity_kinematics.servo.task import Inverse
from velocity_kinematics.servo.walls import Walls

# s. The second-order model of the path is meant for milliseconds; a step outside this range is a mistake.
_SHORTEST_DT, _LONGEST_DT = 1e-9, 10.0


class Servo:
    """Resolved-rate control that stays on the commanded path and inside the limits, or says why not."""

    def __init__(
        self, chain: Chain, settings: ServoSettings | None = None, workcell: Workcell | None = None
    ) -> None:
        self._chain, self._shape = chain, (len(chain.joint_names),)
        self._planner = Planner(chain, settings or ServoSettings())
        self._walls = Walls(chain, workcell or Workcell())
        self._reasons = Reasons(chain)
        self.reset()

    def reset(self, position: ArrayLike | None = None) -> None:
        """Forget the motion, without braking. The next step starts at rest, from the measured posture.

        If the controller's own setpoint is known, give it as `position`: the next step starts from there,
        and an arm that sags does not dip.
        """
        self._position = None if position is None else as_array(position, self._shape, "position").copy()
        self._drive = Drive(self._chain.joint_names)
        if position is None:
            self.following = FollowingMonitor(self._chain)
        else:
            self.following.expect_settling()

    @property
    def settings(self) -> ServoSettings:
        """May be replaced between steps. Only lowering `max_acceleration` must wait for a rest."""
        return self._planner.settings

    @settings.setter
    def settings(self, settings: ServoSettings) -> None:
        planner = Planner(self._chain, settings)
        if not self.at_rest and (planner.bounds.acceleration < self.limits.acceleration).any():
            raise InputError("max_acceleration can be lowered only at rest: the braking under way needs it")
        if (settings.controlled_axes, settings.controlled_axes_frame, settings.law) != (
            self.settings.controlled_axes,
            self.settings.controlled_axes_frame,
            self.settings.law,
        ):
            self._drive.path_error.clear()
        self._planner = planner

    @property
    def limits(self) -> Bounds:
        """What is kept: arrays `lower` and `upper` (less the margin), `velocity` and `acceleration`."""
        return self._planner.bounds

    @property
    def position(self) -> Array | None:
        """The posture last commanded; `None` before the first step."""
        return None if self._position is None else self._position.copy()

    @property
    def velocity(self) -> Array:
        """The joint rates last commanded."""
        return self._drive.velocity.copy()

    @property
    def at_rest(self) -> bool:
        """Whether the joint rates last commanded are all zero."""
        return not self._drive.speed

    def step(
        self,
        q_measured: ArrayLike,
        command: Command | None,
        dt: float,
        self_motion: ArrayLike | None = None,
        *,
        measurement_age: float = 0.0,
    ) -> ServoStep:
        """Advance by `dt` seconds. `None` brakes along the path, then holds.

        `self_motion` is the z of q̇ = J⁺ξ + (I − J⁺J) z, for a twist or a pose. Bad input raises
        `InputError` and changes nothing.
        """
        measured = as_array(q_measured, self._shape, "q_measured")
        z = None
        if self_motion is not None:
            z, _ = tamed(as_array(self_motion, self._shape, "self_motion").tolist())
        dt = self._checked(command, dt)

        drive, following, settings = self._drive, self.following, self._planner.settings
        q = measured.copy() if self._position is None else self._position
        if drive.speed:
            following.while_moving(measured, q, drive.speed, settings, dt, measurement_age)
        else:
            starting = command is not None and (z is not None or self._asks_for_motion(command))
            self._position = following.at_rest(
                measured, q, starting, settings, dt, measurement_age, self._is_allowed
            )
            if self._position is not q or not starting:
                drive.path_error.clear()
            q = self._position
            if not starting and following.lagging_joint:
                return ServoStep(
                    q.copy(), np.zeros(self._shape), 0.0, Status.NOT_FOLLOWING, following.lagging_joint
                )
            if not starting:
                status, scale = (Status.IDLE, 0.0) if command is None else (Status.OK, 1.0)
                return ServoStep(q.copy(), np.zeros(self._shape), scale, status)
        return self._move(q, None if following.must_brake else command, z, dt)

    def _is_allowed(self, old: Array, new: Array) -> bool:
        before, after = (
            [*self._planner.guard.gaps(q), *(each.gap for each in self._walls.clearances(q))]
            for q in (old, new)
        )
        return all(b >= min(a, 0.0) for a, b in zip(before, after, strict=True))

    def braking_tail(self, coast: float = 0.0) -> list[Waypoint]:
        """From the last command, at time 0, to rest: what a controller is to play if no other comes.

        It keeps its speed for up to `coast` seconds first, as far as there is room for that.
        """
        assert self._position is not None
        start, limits = Waypoint(0.0, self._position.tolist(), self.velocity.tolist()), self.limits
        return braking_tail(
            start, limits.lower.tolist(), limits.upper.tolist(), limits.acceleration.tolist(), coast
        )

    def _move(self, q: Array, command: Command | None, z: Array | None, dt: float) -> ServoStep:
        planner, drive = self._planner, self._drive
        posture = Posture(self._chain, q)
        rows = planner.task.rows(posture.rotation)
        drive.path_error.observe(posture, rows)
        inverse = Inverse(planner.task, posture, rows, drive.path_error.size)
        at = Situation(q, inverse, planner.guard.gaps(q), self._walls.clearances(q, posture), dt)

        if command is None:
            plan = Plan(None, Pace(0.0, Status.BRAKING), share=0.0)
        else:
            plan = planner.plan(command, at, z, drive.last_direction, drive.path_error.value)
        laggard = self.following.lagging_joint
        if laggard is not None:
            plan.pace.limit(PROBE_SPEED, Status.NOT_FOLLOWING)

        velocity = wanted = drive.toward(plan, planner, at)
        if at.clearances and wanted.any():
            velocity = self._walls.keep_out(velocity, q, at.clearances, dt)
        velocity = planner.guard.enforce(velocity, at.gaps, drive.velocity, dt)
        drive.commit(velocity, wanted)
        self._position = q + velocity * dt

        status, subject = self._reasons.explain(plan, command, at, drive.speed)
        if laggard is not None and status is not Status.POSE_REACHED:
            status, subject = Status.NOT_FOLLOWING, laggard
        return ServoStep(self._position.copy(), velocity.copy(), _scale(plan, drive.rates), status, subject)

    def _checked(self, command: Command | None, dt: float) -> float:
        if not isinstance(dt, (float, Real)) or not _SHORTEST_DT <= dt <= _LONGEST_DT:
            raise InputError(f"dt must be a positive number of seconds, at most {_LONGEST_DT:g}, not {dt!r}")
        if isinstance(command, JogCommand):
            as_array(command.velocity, self._shape, "a jog's velocity")
        elif command is not None and not isinstance(command, Command):
            raise InputError(
                f"command must be a TwistCommand, PoseCommand, JogCommand or None, not {command!r}"
            )
        return float(dt)

    def _asks_for_motion(self, command: Command) -> bool:
        if isinstance(command, JogCommand):
            return bool(command.velocity.any())
        if isinstance(command, PoseCommand) or self._planner.self_motion.has_objective:
            return True
        return bool(command.linear.any() or command.angular.any())


def _scale(plan: Plan, rates: Array) -> float:
    if plan.heading is None:
        return plan.share if plan.pace.status in (Status.OK, Status.POSE_REACHED) else 0.0
    along = float(rates.dot(plan.heading.direction)) / plan.heading.speed
    return plan.share * (1.0 if along > 1.0 - 1e-9 else max(along, 0.0))
