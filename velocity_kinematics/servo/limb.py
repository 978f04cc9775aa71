"""One step of the law, for tips that slow down together: direction, speed, ramp."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from velocity_kinematics.analysis.scaling import ControlledAxes, default_length
from velocity_kinematics.model.arrays import Array
from velocity_kinematics.model.chain import Chain
from velocity_kinematics.model.posture import Posture
from velocity_kinematics.model.tree import Tree
from velocity_kinematics.servo.bounds import Bounds, per_joint
from velocity_kinematics.servo.commands import JointCommand, TipCommand
from velocity_kinematics.servo.constraints.constraint import Margins
from velocity_kinematics.servo.constraints.tool_speed import tool_load
from velocity_kinematics.servo.direction import Director, Reference
from velocity_kinematics.servo.look_ahead import Heading
from velocity_kinematics.servo.ramp import Motion, Ramp
from velocity_kinematics.servo.reasons import Reasons
from velocity_kinematics.servo.settings import ServoSettings
from velocity_kinematics.servo.situation import Situation
from velocity_kinematics.servo.solver import NoSolutionError
from velocity_kinematics.servo.speed import Brakes, SpeedLimit
from velocity_kinematics.servo.status import Status
from velocity_kinematics.servo.task_space import Inverse, TaskSpace, Tools
from velocity_kinematics.servo.tasks.joints import JointTask
from velocity_kinematics.servo.tasks.self_motion import Objectives
from velocity_kinematics.servo.tasks.task import AnyTask, Clock, Goal, Tip

# A command that is at a speed limit, but for rounding, is not over it.
_AT_LIMIT = 1.0 + 1e-9
_STAY = Goal(status=Status.IDLE)
_BRAKE = Reference(None, Status.BRAKING, share=0.0)


class Request(NamedTuple):
    """What is asked in one step. With no task at all, it is to brake."""

    clock: Clock
    tips: Mapping[str, tuple[AnyTask, TipCommand]]
    joints: tuple[JointTask, JointCommand] | None = None
    self_motion: Array | None = None
    limit: SpeedLimit | None = None
    """A speed limit from outside the law."""


class Outcome(NamedTuple):
    motion: Motion
    scale: float
    status: Status
    subject: str
    progress: float | None = None


class Preview(NamedTuple):
    """What a limb that is already under way would do with a twist."""

    heading: Heading | None
    limit: SpeedLimit
    """The most that the heading's speed could be."""
    inverse: Inverse


class Shape(NamedTuple):
    """Which tips and joints of the arm a limb has."""

    tips: tuple[str, ...]
    held_to: tuple[str | None, ...]
    """For each tip, the one that it is held to."""
    joints: tuple[int, ...]


class Limb:
    """Tips that share a moving joint, or are held together, with the joints that move them."""

    def __init__(self, arm: Chain | Tree, shape: Shape, settings: ServoSettings, bounds: Bounds) -> None:
        self.shape, self.joints, self._settings = shape, np.array(shape.joints), settings
        self.whole = len(shape.joints) == len(arm.joint_names)
        weights = per_joint(settings.joint_weights or 1.0, arm, "joint_weights")
        self._others = np.isfinite(weights) & ~np.isin(range(len(weights)), shape.joints)
        chains, chosen = _chains(arm, shape), None
        if settings.controlled_axes:
            chosen = ControlledAxes.named(settings.controlled_axes, settings.controlled_axes_frame)
        self.space = TaskSpace(
            [task for _, task in chains],
            [None if held else chosen for held in shape.held_to],
            weights[self.joints],
            default_length(arm),
        )
        self._held = [own for own, task in chains if own is not task]
        names, bounds, posture = chains[0][0].joint_names, bounds.take(shape.joints), None
        if settings.preferred_posture:
            posture = per_joint(settings.preferred_posture, arm, "preferred_posture")[self.joints]
        self._brakes, self._acceleration = Brakes(names, bounds), bounds.acceleration
        objectives = Objectives(settings, bounds, posture, np.take(arm.continuous, self.joints))
        self._director = Director(names, settings, bounds, objectives, self._brakes.standoff)
        self._ramp = Ramp(names, settings, bounds, self._brakes)
        self._reasons = Reasons([own for own, _ in chains], len(arm.tips) > 1)

    def step(self, last: Motion, q: Array, request: Request, constraints: Sequence[Margins]) -> Outcome:
        """`q`, the request and the constraints are those of the whole arm."""
        z, clock = request.self_motion, request.clock
        tasks = [*map(request.tips.get, self.shape.tips)]
        if not (last.speed or request.joints or any(tasks)):
            return Outcome(Motion.without_path(last.velocity, last.heading), 0.0, Status.IDLE, "")
        if not self.whole:
            q, z = q[self.joints], None if z is None else z[self.joints]
            constraints = [each.share_of(self.joints, self._others) for each in constraints]
        tools = Tools(self.space, q)
        error, jacobian = last.error_at(tools), tools.jacobian
        if self._held:
            jacobian = np.concatenate([jacobian, *(Posture(chain, q).jacobian for chain in self._held)])
        inverse = Inverse(self.space, tools, 0.0 if error is None else math.hypot(*error.tolist()))
        at = Situation(q, inverse, jacobian, constraints, error, clock.dt, last.denied)

        goals: list[Goal] = []
        try:
            if request.joints:
                goals = [request.joints[0].goal(request.joints[1], q, clock, self._settings)]
                reference = self._director.of_joints(goals[0], at)
            elif any(tasks):
                for number, task in enumerate(tasks):
                    tip = Tip(tools.postures[number], number, inverse, last.velocity, self._acceleration)
                    goals.append(task[0].goal(task[1], tip, clock, self._settings) if task else _STAY)
                reference = self._director.of_tools(goals, at, z, last.heading)
            else:
                reference = _BRAKE
        except NoSolutionError:
            reference = Reference(None, Status.NO_SOLUTION, share=0.0)
        motion, limit = self._ramp.toward(last, reference, self._speed(reference, request.limit, at), at)

        scale, progress, has_target = _scale(reference, motion.rates), None, False
        for goal in goals:
            has_target = has_target or (goal.error is not None and goal.status is not Status.IDLE)
            if goal.progress is not None:
                progress = goal.progress if progress is None else min(progress, goal.progress)
        for task in tasks:
            if task:
                task[0].advance(scale, clock.dt)
        return Outcome(
            motion, scale, *self._reasons.explain(reference, limit, at, motion.speed, has_target), progress
        )

    def preview(self, q: Array, twist: Array, constraints: Sequence[Margins], dt: float) -> Preview:
        """For a limb that is the whole arm and has one tip."""
        inverse = Inverse(self.space, Tools(self.space, q))
        at = Situation(q, inverse, inverse.tools.jacobian, constraints, None, dt)
        try:
            reference = self._director.of_tools([Goal(twist)], at, None, None)
        except NoSolutionError:
            reference = Reference(None, Status.NO_SOLUTION)
        if (heading := reference.heading) is not None:
            reference = reference._replace(heading=heading._replace(speed=math.inf))
        return Preview(heading, self._speed(reference, None, at), inverse)

    def _speed(self, reference: Reference, outside: SpeedLimit | None, at: Situation) -> SpeedLimit:
        heading, override = reference.heading, self._settings.speed_override
        if heading is None:
            return SpeedLimit(0.0, reference.status, reference.subject)
        limit = SpeedLimit(heading.speed, reference.status, reference.subject)
        load, name = tool_load(at.tool_jacobian, heading.direction, self._settings)
        if load * limit.speed > _AT_LIMIT:
            limit = SpeedLimit(1.0 / load, Status.SPEED_LIMIT, name)
        limit = self._brakes.within_velocity(limit, heading)
        if override < 1.0 and not reference.overridden:
            limit = SpeedLimit(limit.speed * override, Status.SPEED_OVERRIDE)
        if outside is not None and outside.speed < limit.speed:
            limit = outside
        return self._brakes.in_time(limit, heading, at.constraints, reference.steered, at.dt)


def _chains(arm: Chain | Tree, shape: Shape) -> list[tuple[Chain, Chain]]:
    """Each tip's chain from the base, and that of its task: for a held tip, from the other tip."""
    chains = []
    for tip, other in zip(shape.tips, shape.held_to, strict=True):
        own = arm.chains[tip].over(shape.joints)
        chains.append(
            (own, arm.between(other, tip).over(shape.joints) if other and isinstance(arm, Tree) else own)
        )
    return chains


def _scale(reference: Reference, rates: Array) -> float:
    if reference.heading is None:
        return (
            reference.share if reference.status in (Status.OK, Status.POSE_REACHED, Status.PATH_DONE) else 0.0
        )
    along = float(rates.dot(reference.heading.direction)) / reference.heading.speed
    return reference.share * (1.0 if along > 1.0 - 1e-9 else max(along, 0.0))
