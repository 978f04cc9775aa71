"""The law for the whole arm: a task for each command, the constraints, each limb, and the last check."""

import math
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from velocity_kinematics.model.arrays import Array
from velocity_kinematics.model.chain import Chain
from velocity_kinematics.model.tree import Tree
from velocity_kinematics.servo.bounds import Bounds, per_joint
from velocity_kinematics.servo.commands import (
    HoldCommand,
    JointCommand,
    PathCommand,
    PoseCommand,
    TipCommand,
    TrackCommand,
    TwistCommand,
)
from velocity_kinematics.servo.constraints.constraint import Horizon, Margins, Source
from velocity_kinematics.servo.constraints.joint_limits import JointRange
from velocity_kinematics.servo.last_check import last_check
from velocity_kinematics.servo.limb import Limb, Outcome, Preview, Request, Shape
from velocity_kinematics.servo.look_ahead import heading_of
from velocity_kinematics.servo.ramp import Motion
from velocity_kinematics.servo.settings import ServoSettings
from velocity_kinematics.servo.solver import NoSolutionError
from velocity_kinematics.servo.speed import SpeedLimit
from velocity_kinematics.servo.status import Status, rank_of
from velocity_kinematics.servo.tasks.joints import JointTask
from velocity_kinematics.servo.tasks.path import PathTask
from velocity_kinematics.servo.tasks.pose import HoldTask, PoseTask
from velocity_kinematics.servo.tasks.stream import StreamTask
from velocity_kinematics.servo.tasks.task import AnyTask, Clock
from velocity_kinematics.servo.tasks.twist import TwistTask

TASKS: Mapping[type, Callable[[], AnyTask]] = {
    TwistCommand: TwistTask,
    PoseCommand: PoseTask,
    TrackCommand: StreamTask,
    PathCommand: PathTask,
    HoldCommand: HoldTask,
}
# s. The horizon is never shorter than giving way may look ahead, nor than this share of the time to brake.
_LEAST_HORIZON, _HORIZON_SHARE = 0.32, 0.7
# rad/s that a joint may gain unseen, beside what two steps of acceleration give.
_LEAST_GAIN = 0.05

Holds = tuple[tuple[str, str], ...]


class Law:
    """The state of the motion, before the jerk limit."""

    def __init__(self, arm: Chain | Tree, settings: ServoSettings, constraints: Sequence[Source]) -> None:
        self._arm, self._tips = arm, arm.tips
        self.velocity, self.speed = np.zeros(len(arm.joint_names)), 0.0
        self.margins: list[Margins] = []
        """What was near in the last step."""
        self._limbs: list[Limb] = []
        self._motions: list[Motion] = []
        self._layout: Holds | None = ()
        self._tasks: dict[str | None, tuple[object, AnyTask | JointTask]] = {}
        self.configure(settings, constraints)

    def configure(self, settings: ServoSettings, constraints: Sequence[Source]) -> None:
        """Go on under other settings. If they do not fit the arm, nothing changes."""
        bounds = Bounds.of(self._arm, settings)
        limbs = self._limbs_for(self._layout, settings, bounds)
        keeps_paths = [limb.shape for limb in limbs] == [limb.shape for limb in self._limbs] and all(
            getattr(settings, name) == getattr(self.settings, name)
            for name in ("controlled_axes", "controlled_axes_frame", "law", "joint_weights")
        )
        self.settings: ServoSettings = settings
        self.bounds, self._layouts = bounds, {self._layout: limbs}
        self._constraints = [JointRange(self._arm.joint_names, bounds), *constraints]
        self._locked = [joint for joint, weight in enumerate(settings.joint_weights) if weight == math.inf]
        self._most_acceleration = float(bounds.acceleration.max())
        self._most_speed = math.hypot(*bounds.velocity.tolist())
        self._use(limbs, keeps_paths)

    def stop(self) -> None:
        """Be at rest, without braking."""
        self.velocity, self.speed = np.zeros(len(self.velocity)), 0.0
        self._use(self._limbs, False)
        self.forget()

    def forget(self) -> None:
        """At rest: take the paths and the held poses to be wherever the tools are."""
        if self._tasks or any(motion.tools for motion in self._motions):
            self._tasks = {}
            self._motions = [Motion.without_path(each.velocity, each.heading) for each in self._motions]
        self.margins = []

    def allows(self, old: Array, new: Array) -> bool:
        """Whether a small jump of the posture takes no margin below zero, or further below."""
        jump = new - old
        try:
            found = self._near(old, Horizon(jump, math.hypot(*jump.tolist()), 0.0, 1.0, False, 1.0))
        except NoSolutionError:
            return False
        return all(
            b >= min(a, 0.0) for each in found for a, b in zip(each.distances, each.after(jump), strict=True)
        )

    def step(
        self,
        q: Array,
        command: JointCommand | Mapping[str, TipCommand] | None,
        clock: Clock,
        z: Array | None,
        limit: SpeedLimit | None,
    ) -> Outcome:
        """Sets the next `velocity`. An `InputError` from a user's constraint changes nothing."""
        dt, trouble = clock.dt, None
        try:
            self.margins = self._near(q, self._horizon(self.velocity, dt))
        except NoSolutionError as error:
            command, trouble, self.margins = None, str(error), []
        request = self._request(command, clock, z, limit)

        if len(self._limbs) == 1:
            outcome = self._limbs[0].step(self._motions[0], q, request, self.margins)
            self._motions[0], wanted = outcome.motion, outcome.motion.velocity
        else:
            outcome, wanted = self._step_limbs(q, request)
        if self._locked:  # Rounding must not move them. One that was locked in motion is still braking.
            wanted = wanted.copy()
            wanted[self._locked] *= self.velocity[self._locked] != 0.0
        speed = math.hypot(*wanted.tolist())
        velocity = last_check(wanted, speed, self.velocity, q, self.bounds, self.margins, dt)
        if velocity is not wanted:
            speed = math.hypot(*velocity.tolist())
            pairs = zip(self._limbs, self._motions, strict=True)
            self._motions = [motion.sent_as(velocity[limb.joints]) for limb, motion in pairs]
        self.velocity, self.speed = velocity, speed
        if trouble is not None:
            return Outcome(outcome.motion, 0.0, Status.NO_SOLUTION, trouble)
        return outcome

    def preview(self, q: Array, twist: Array, velocity: Array, dt: float) -> Preview:
        """What a step with this twist would aim for, if the joints had about this velocity."""
        return self._limbs[0].preview(q, twist, self._near(q, self._horizon(velocity, dt)), dt)

    def _horizon(self, velocity: Array, dt: float) -> Horizon:
        gain = min(_LEAST_GAIN + 2.0 * self._most_acceleration * dt, self._most_speed)
        braking = _HORIZON_SHARE * self.bounds.braking_time(velocity) + dt
        seconds = max(_LEAST_HORIZON + dt, braking)
        return Horizon(velocity, math.hypot(*velocity.tolist()), gain, seconds, self._avoiding, braking)

    def _near(self, q: Array, horizon: Horizon) -> list[Margins]:
        return [margins for constraint in self._constraints if (margins := constraint.near(q, horizon))]

    def _request(
        self,
        command: JointCommand | Mapping[str, TipCommand] | None,
        clock: Clock,
        z: Array | None,
        limit: SpeedLimit | None,
    ) -> Request:
        """Pair each command with its task, and arrange the limbs. Braking keeps them as they are."""
        old, self._tasks = self._tasks, {}
        if command is None:
            return Request(clock, {}, None, None, limit)
        if isinstance(command, JointCommand):
            kind, task = old.get(None, (None, None))
            task = task if kind is type(command) and isinstance(task, JointTask) else JointTask()
            self._tasks[None] = type(command), task
            self._arrange(None)
            return Request(clock, {}, (task, command), None, limit)
        tips, holds = {}, []
        for tip, each in command.items():
            wanted: object = type(each)
            if isinstance(each, HoldCommand):
                wanted = each
                holds.append((tip, each.relative_to))
            kind, found = old.get(tip, (None, None))
            tip_task = (
                found
                if kind == wanted and found and not isinstance(found, JointTask)
                else TASKS[type(each)]()
            )
            self._tasks[tip], tips[tip] = (wanted, tip_task), (tip_task, each)
        self._arrange(tuple(holds))
        return Request(clock, tips, None, z, limit)

    def _arrange(self, layout: Holds | None) -> None:
        if layout != self._layout and len(self._tips) > 1:
            if layout not in self._layouts:
                self._layouts[layout] = self._limbs_for(layout, self.settings, self.bounds)
            self._layout = layout
            self._use(self._layouts[layout], False)

    def _use(self, limbs: list[Limb], keeps_paths: bool) -> None:
        if not keeps_paths:
            parts = [self.velocity[limb.joints] for limb in limbs]
            self._motions = [Motion.without_path(part, heading_of(part)) for part in parts]
        self._limbs = limbs
        self._avoiding = self.settings.limit_avoidance > 0.0 and any(limb.space.redundant for limb in limbs)

    def _limbs_for(self, holds: Holds | None, settings: ServoSettings, bounds: Bounds) -> list[Limb]:
        """Tips that share a joint that is not locked, or are held together, form a limb. `None`: all do."""
        arm, held_to = self._arm, dict(holds or ())
        moving = set(
            np.flatnonzero(np.isfinite(per_joint(settings.joint_weights or 1.0, arm, "joint_weights")))
        )
        groups: list[tuple[set[str], set[int]]] = []
        for tip, chain in arm.chains.items():
            tips, joints = {tip, held_to.get(tip, tip)}, {axis.driver for axis in chain.geometry.axes}
            for other in [*groups]:
                if holds is None or other[0] & tips or other[1] & joints & moving:
                    groups.remove(other)
                    tips, joints = tips | other[0], joints | other[1]
            groups.append((tips, joints if len(self._tips) > 1 else set(range(len(arm.joint_names)))))
        limbs = []
        for tips, joints in groups:
            names = tuple(tip for tip in self._tips if tip in tips)
            limbs.append(
                Limb(
                    arm, Shape(names, tuple(map(held_to.get, names)), tuple(sorted(joints))), settings, bounds
                )
            )
        return limbs

    def _step_limbs(self, q: Array, request: Request) -> tuple[Outcome, Array]:
        """What the limb that is most held up reports, and the velocity of all."""
        outcomes, velocity = [], np.zeros(len(q))
        for limb, motion in zip(self._limbs, self._motions, strict=True):
            outcomes.append(outcome := limb.step(motion, q, request, self.margins))
            velocity[limb.joints] = outcome.motion.velocity
        self._motions = [outcome.motion for outcome in outcomes]
        progress = min((each.progress for each in outcomes if each.progress is not None), default=None)
        worst = min(outcomes, key=lambda outcome: (rank_of(outcome.status), outcome.scale))
        return worst._replace(progress=progress), velocity
