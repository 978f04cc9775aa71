"""The servo: one command and one measured posture in, the next joint command out."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Real
from typing import cast

import numpy as np
from numpy.typing import ArrayLike

from velocity_kinematics.control.bounds import Bounds
from velocity_kinematics.control.following import PROBE_SPEED, FollowingMonitor, checked_age
from velocity_kinematics.control.jerk import JerkLimit
from velocity_kinematics.control.law import Law
from velocity_kinematics.control.limits.constraint import Constraint, ConstraintLimit
from velocity_kinematics.control.limits.margins import Limit
from velocity_kinematics.control.limits.scene import SceneLimit
from velocity_kinematics.control.mobile_law import MobileLaw
from velocity_kinematics.control.settings import ServoSettings
from velocity_kinematics.control.status import ARRIVALS, ServoStep, Status
from velocity_kinematics.control.tail import Waypoint, braking_tail
from velocity_kinematics.control.tasks.task import Task
from velocity_kinematics.control.trim import Trim
from velocity_kinematics.errors import InputError
from velocity_kinematics.model.arrays import Array, as_array, norm
from velocity_kinematics.model.chain import Chain
from velocity_kinematics.model.tree import Tree
from velocity_kinematics.references.commands import Command, Commands, asks_for_motion, by_tip, capped
from velocity_kinematics.references.reference import Clock
from velocity_kinematics.world.lane import Lanes
from velocity_kinematics.world.model import CollisionModel
from velocity_kinematics.world.moving import ShapeMotion
from velocity_kinematics.world.proximity import Proximity
from velocity_kinematics.world.workcell import Workcell

# s. The law's model of a path is meant for milliseconds; a step outside this range is a mistake.
_SHORTEST_DT, _LONGEST_DT = 1e-9, 10.0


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
        tasks: Sequence[Task] = (),
    ) -> None:
        if wrong := [task for task in tasks if not isinstance(task, Task)]:
            raise InputError(f"a task needs a name, a weight and a method velocity(q), unlike {wrong[0]!r}")
        self.arm, self.collisions, self.workcell = chain, collisions, workcell
        self._constraints, self._tasks = [*map(ConstraintLimit, constraints)], tuple(tasks)
        self._shape, self._time, settings = (len(chain.joint_names),), 0.0, settings or ServoSettings()
        self._scene = self._scene_for(settings)
        given = chain, settings, self._limits(self._scene), self._tasks
        lane = Lanes(collisions).shift if collisions and chain.mobile_base else None
        self.law = MobileLaw(*given, lane) if chain.mobile_base else Law(*given)
        self.odometry = self.law.odometry if isinstance(self.law, MobileLaw) else None
        self.following, self._position = FollowingMonitor(chain, settings.arm_delay), cast(Array | None, None)
        self.reset()

    def reset(self, position: ArrayLike | None = None) -> None:
        """Forget the motion, without braking. The next step starts at rest, from the measured posture.

        The sag that the arm has shown is taken off that. If the controller's own setpoint is known, give it
        as `position`: the next step starts from there, and an arm that sags never dips.
        """
        old = self._position
        self._position = None if position is None else as_array(position, self._shape, "position").copy()
        self.law.rest()
        self._velocity, self._asked = self.law.velocity, False
        self._jerk: JerkLimit | None = None
        """Under a jerk limit, while the arm moves."""
        self.following.reset(None if old is None or self._position is None else self._position - old)
        self._trim = Trim(self.following.estimate.offset)
        if self.odometry:
            self.odometry.reset()

    @property
    def settings(self) -> ServoSettings:
        """May be replaced between steps. Less acceleration, or another jerk limit, must wait for a rest."""
        return self.law.settings

    @settings.setter
    def settings(self, settings: ServoSettings) -> None:
        bounds, old = Bounds.of(self.arm, settings), self.settings
        if not self.at_rest and (bounds.acceleration < self.limits.acceleration).any():
            raise InputError("max_acceleration can be lowered only at rest: the braking under way needs it")
        if not self.at_rest and bounds.window != self.limits.window:
            raise InputError("max_jerk, and with it max_acceleration, can be changed only at rest")
        same = all(
            getattr(settings, name) == getattr(old, name)
            for name in ("collision_margin", "self_collision_margin")
        )
        scene = self._scene if same else self._scene_for(settings)
        self.law.configure(settings, self._limits(scene))
        self._scene = scene

    @property
    def limits(self) -> Bounds:
        """Arrays `lower` and `upper` (less the margin), `velocity`, `acceleration` and `jerk`."""
        return self.law.bounds

    @property
    def time(self) -> float:
        """The sum of all `dt` so far. Streams and paths are timed on it."""
        return self._time

    @property
    def position(self) -> Array | None:
        """The posture last commanded; `None` before the first step."""
        return None if self._position is None else self._position.copy()

    @property
    def trim(self) -> Array:
        """The arm's offset from its command that the targets allow for: they are for `position` plus this."""
        return self._trim.value.copy()

    @property
    def velocity(self) -> Array:
        """The joint rates last commanded."""
        return self._velocity.copy()

    @property
    def clearance(self) -> float:
        """Of the arm once it has caught up, in m: from the workcell, or of the model's pairs within 0.1."""
        if self._position is None or self._scene is None:
            return math.inf
        return self._scene.proximity.clearance(self._position + self.following.estimate.offset)

    @property
    def moving_shapes(self) -> dict[str, ShapeMotion]:
        """By name, for each shape that moves or has moved: its `shift` and `velocity` in the last step."""
        return self._scene.proximity.motions() if self._scene else {}

    @property
    def at_rest(self) -> bool:
        """Whether the joint rates last commanded are all zero."""
        return self._jerk is None and not norm(self._velocity)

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
        commands, dt, age = by_tip(command, self.arm), _checked_dt(dt), checked_age(measurement_age)

        if self._scene:
            self._scene.proximity.advance(self._time)
        q = measured - self.following.sag if self._position is None else self._position
        if not isinstance(law := self.law, MobileLaw):
            return self._step(q, measured, commands, command is not None, z, dt, age)

        odometry, late = law.odometry, max(age, self.following.estimate.lag)
        q, before = odometry.corrected(q, self._velocity, measured, dt, late), q
        if self._jerk:
            self._jerk.ahead = self._jerk.ahead + (q - before)
        step = self._step(q, measured, {} if odometry.trouble else commands, command is not None, z, dt, age)
        if odometry.trouble:
            subject = "the base" if odometry.trouble is Status.NOT_FOLLOWING else ""
            step = replace(step, scale=0.0, status=odometry.trouble, subject=subject)
        return replace(step, base_twist=law.base_twist(step.velocity))

    def _step(
        self,
        q: Array,
        measured: Array,
        commands: Mapping[str, Command],
        commanded: bool,
        z: Array | None,
        dt: float,
        age: float,
    ) -> ServoStep:
        law, following = self.law, self.following
        if not self.at_rest:
            following.while_moving(measured, q, norm(self._velocity), law.settings, dt, age)
            return self._move(q, {} if following.must_brake else commands, z, dt)

        wished = z is not None or self._has_wish
        starting = bool(commands) and (wished or any(map(asks_for_motion, commands.values())))
        self._position = following.at_rest(measured, q, starting, law.settings, dt, age)
        was_asked, self._asked = self._asked, starting
        if self._position is not q or not starting:
            law.rest()
            self._trim.rest(following.estimate, law.settings)
        if not starting:
            self._time += dt
            return self._resting(self._position, commanded)
        # A command that was in force before the arm was moved was meant for an arm that is somewhere else.
        outdated = following.must_brake or (following.correction and was_asked)
        return self._move(self._position, {} if outdated else commands, z, dt)

    def check(self, command: Commands, dt: float) -> float:
        """Raise the `InputError` that `step` would raise for these, or return `dt` as a float."""
        by_tip(command, self.arm)
        return _checked_dt(dt)

    def braking_tail(self, coast: float = 0.0) -> list[Waypoint]:
        """From the last command, at time 0, to rest: what a controller is to play if no other comes.

        It keeps its speed for up to `coast` seconds first, if there is room for that.
        """
        assert self._position is not None
        law, jerk = self.law, self._jerk
        coast = coast if coast and law.may_coast(coast) else 0.0
        tail = braking_tail(jerk.ahead if jerk else self._position, law.velocity, law.bounds, coast)
        return jerk.smoothed(tail, self._position, self._velocity) if jerk else tail

    @property
    def _has_wish(self) -> bool:
        """Whether the arm may move even while its tool stands still."""
        settings = self.settings
        return bool(
            self._tasks or settings.preferred_posture or settings.manipulability_gain or settings.evade
        )

    def _scene_for(self, settings: ServoSettings) -> SceneLimit | None:
        if self.collisions is None and self.workcell is None:
            return None
        margins = settings.collision_margin, settings.self_collision_margin
        return SceneLimit(Proximity(self.arm, self.collisions, self.workcell, *margins))

    def _limits(self, scene: SceneLimit | None) -> list[Limit]:
        return [*self._constraints, *([scene] if scene else [])]

    def _resting(self, q: Array, commanded: bool) -> ServoStep:
        if joint := self.following.lagging_joint:
            return ServoStep(q.copy(), np.zeros(self._shape), 0.0, Status.NOT_FOLLOWING, joint)
        status, subject = Status.OK if commanded else Status.IDLE, ""
        if self._scene and (intruder := self._scene.proximity.intruder(q)):
            status, subject = Status.INTRUSION, intruder
        return ServoStep(q.copy(), np.zeros(self._shape), float(commanded), status, subject)

    def _move(self, q: Array, commands: Mapping[str, Command], z: Array | None, dt: float) -> ServoStep:
        law, jerk, lagging, window = self.law, self._jerk, self.following.lagging_joint, self.limits.window
        clock = Clock(self._time, dt, 0.5 * window + law.settings.arm_delay, law.settings.speed_override)
        estimate, fastest = self.following.estimate, PROBE_SPEED if lagging else math.inf
        deviation = self._trim.deviation(estimate, law.tasks)
        scale, status, subject, progress = law.step(
            jerk.ahead if jerk else q, commands, clock, z, fastest, deviation
        )
        if deviation:
            trim, settings = self._trim, law.settings
            trim.follow(law.tasks, estimate, self.following.strained(settings), settings, dt)
            if status in ARRIVALS:
                status, subject = trim.verdict(law.tasks, estimate, settings) or (status, subject)
        velocity = law.velocity
        if window and (jerk or norm(velocity)):
            jerk = jerk or JerkLimit(q, window)
            velocity = jerk.step(velocity, q, self._velocity, law.bounds, dt)
            self._jerk = None if jerk.done else jerk
            if self._jerk and status in (Status.IDLE, Status.OFF_TARGET, *ARRIVALS):
                status, subject = Status.BRAKING, ""
        self._position, self._velocity, self._time = q + velocity * dt, velocity, self._time + dt
        if self._scene and (intruder := self._scene.intruder()):
            status, subject = Status.INTRUSION, intruder
        if lagging and status is not Status.POSE_REACHED:
            status, subject = Status.NOT_FOLLOWING, lagging
        return ServoStep(self._position.copy(), velocity.copy(), scale, status, subject, progress)


def _checked_dt(dt: float) -> float:
    if not isinstance(dt, (float, Real)) or not _SHORTEST_DT <= dt <= _LONGEST_DT:
        raise InputError(f"dt must be a positive number of seconds, at most {_LONGEST_DT:g}, not {dt!r}")
    return float(dt)
