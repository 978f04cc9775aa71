"""One step of the law: tasks and limits, one program, the ramp, and the stop check."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from velocity_kinematics.analysis.scaling import default_length, joint_units
from velocity_kinematics.control.bounds import Bounds, per_joint
from velocity_kinematics.control.braking import Braking
from velocity_kinematics.control.limbs import Holds, Limb, limbs_of
from velocity_kinematics.control.limits.joints import JointRange
from velocity_kinematics.control.limits.margins import Horizon, Kind, Limit, Margins, NoSolutionError
from velocity_kinematics.control.limits.singularity import singular_margins
from velocity_kinematics.control.limits.stack import Stack
from velocity_kinematics.control.moving import Evasion, rest_in_time
from velocity_kinematics.control.offset import Deviation
from velocity_kinematics.control.program import Motion, solve, total_rates
from velocity_kinematics.control.ramp import Ramp
from velocity_kinematics.control.report import WHOLE, Outcome, Reporter, most_held_up
from velocity_kinematics.control.settings import ServoSettings
from velocity_kinematics.control.status import Status
from velocity_kinematics.control.tasks.command import CommandTask, tool_load
from velocity_kinematics.control.tasks.escape import escape
from velocity_kinematics.control.tasks.self_motion import SelfMotion
from velocity_kinematics.control.tasks.task import Task
from velocity_kinematics.model.arrays import Array, norm
from velocity_kinematics.model.chain import Chain
from velocity_kinematics.model.tree import Tree
from velocity_kinematics.references.commands import JOINTS, Command, HoldCommand
from velocity_kinematics.references.in_force import InForce, in_force
from velocity_kinematics.references.reference import Clock

RESTING, BLOCKED = 1e-3, 0.01  # A motion that is left with less than these, in rad/s and as a share, rests.
MOVED = 0.05  # rad. An arm that starts further than this from where it stopped begins a new motion.
FORESIGHT = 0.01  # s. The margins are taken in mid-step, but no further ahead of the joints than this.


class Aim(NamedTuple):
    """What the limbs are to do in a step, if their acceleration were free."""

    motions: list[Motion]
    margins: Stack | None
    multipliers: Array | None
    """Of the margins, if the program had to be solved."""


class Law:
    """The state of the motion, before the jerk limit."""

    def __init__(
        self, arm: Chain | Tree, settings: ServoSettings, limits: Sequence[Limit], tasks: Sequence[Task] = ()
    ) -> None:
        count = len(arm.joint_names)
        self._arm, self._tasks, self._reporter = arm, tasks, Reporter(arm)
        self._units = joint_units(arm, default_length(arm))
        self.velocity = self._came_from = np.zeros(count)
        self.first = np.full(count, math.inf)
        """The posture that spare joints tend back to. `step` keeps it; who only calls `aim` must set it."""
        self._last = self.first  # The posture from which the last step started.
        self.tasks: list[CommandTask] = []
        """Those of the last step."""
        self._commands: InForce = {}
        self._holds: Holds | None = ()
        self._checked: tuple[Stack, Braking] | None = None
        self._evasion = Evasion()
        self.configure(settings, limits)

    def configure(self, settings: ServoSettings, limits: Sequence[Limit]) -> None:
        """Go on under other settings. If they do not fit the arm, nothing changes."""
        bounds = Bounds.of(self._arm, settings)
        weights = per_joint(settings.joint_weights or 1.0, self._arm, "joint_weights")
        free = np.isfinite(weights)
        costs = np.where(free, weights / weights.min(initial=1.0 / np.finfo(float).eps), 1.0)
        self._self_motion = SelfMotion(self._arm, settings, bounds, self._units, costs)
        self.settings, self.bounds, self._free, self._costs = settings, bounds, free, costs
        self._limits = [JointRange(self._arm.joint_names, bounds), *limits]
        self._speed_rows = np.vstack([-np.eye(len(free)), np.eye(len(free))])
        self._speeds = np.tile(bounds.velocity * settings.speed_override, 2)
        self._speed_names = self._arm.joint_names * 2
        self._limbs = self._arranged()

    def rest(self) -> None:
        """Be at rest, without braking. Paths and held poses begin anew wherever the tools are."""
        self.velocity, self._commands, self._checked, self.tasks = np.zeros(len(self.velocity)), {}, None, []
        self._evasion = Evasion()
        for limb in self._limbs:
            limb.ramp = None

    def may_coast(self, seconds: float) -> bool:
        """Whether the last step's stop keeps every margin also if it comes so much later."""
        if self._checked is None:
            return True
        margins, braking = self._checked
        return margins.passed_by(braking.stop(self.velocity, seconds)) is None

    def step(
        self,
        q: Array,
        commands: Mapping[str, Command],
        clock: Clock,
        z: Array | None,
        fastest: float,
        arm: Deviation | None,
    ) -> Outcome:
        """Sets the next `velocity`, whose length is at most `fastest`. An `InputError` changes nothing."""
        velocity, dt, slowed = self.velocity, clock.dt, None
        if not norm(velocity) and norm(q - self._last) > MOVED:
            self.first = q + arm.trim if arm else q
        braking = Braking(velocity, self.bounds.acceleration, dt, arm.lag if arm else 0.0)
        motions, margins, _ = self.aim(q, commands, clock, braking, z, fastest, arm)
        self.tasks = [each.task for each in motions]

        new = self._ramped(self._limbs[0], motions[0], dt)
        for limb, motion in zip(self._limbs[1:], motions[1:], strict=True):
            new = new + self._ramped(limb, motion, dt)

        # The guarantee: if a straight stop after this step would pass a margin, make the last step's stop.
        if margins and (row := margins.passed_by(braking.stop(new))) is not None:
            new = velocity * (slowed := braking.slowed)
            for motion in motions:
                motion.cause = margins.cause(row)
        self.velocity = new = self.bounds.enforce(new, q, velocity, dt)
        self._checked, self._last = (margins, braking) if margins else None, q
        if norm(new):  # An escape goes on to the side on which it began.
            self._came_from = new if any(each.task.status is Status.ESCAPING for each in motions) else -new

        outcomes = []
        for limb, motion in zip(self._limbs, motions, strict=True):
            assert limb.ramp is not None
            limb.ramp.record(motion.task, new, dt, slowed)
            outcomes.append(self._reporter.outcome(motion, limb.task.tips, q, new * limb.joints))
            for tip in filter(self._commands.__contains__, (*limb.task.tips, JOINTS)):
                self._commands[tip][0].advance(outcomes[-1].scale, dt)
        return most_held_up(outcomes)

    def aim(
        self,
        q: Array,
        commands: Mapping[str, Command],
        clock: Clock,
        braking: Braking,
        z: Array | None = None,
        fastest: float = math.inf,
        arm: Deviation | None = None,
    ) -> Aim:
        """The tasks, the limits, and the program if the one breaks the other."""
        velocity, trouble = braking.velocity, None
        middle = q + velocity * (0.5 * clock.dt)  # A Jacobian taken here leaves no first-order drift.
        middle, moved = middle + arm.trim if arm else middle, velocity * min(0.5 * clock.dt, FORESIGHT)
        wishes = self._self_motion.wishes(middle, z, self._tasks)
        try:
            if arm:  # The margins hold for the arm as it will be measured, and as it is commanded.
                measured = self.margins(q + moved + arm.offset, braking.horizon.widened(arm.offset))
                margins = [each.also_at(-arm.offset) for each in measured]
            else:
                margins = self.margins(q + moved, braking.horizon)
        except NoSolutionError as error:
            commands, margins, trouble = {}, [], str(error)
        self._take(commands)
        if wishes or self._holds is None:
            self.first = middle

        motions = [self._wanted(limb, middle, velocity, clock, fastest) for limb in self._limbs]
        commanded = [each for each in motions if each.task.status is not Status.BRAKING]
        for motion in commanded:
            if wishes and motion.task.inverse.null.size:
                motion.rates = motion.rates + self._self_motion.wished(
                    motion.task, wishes, motion.rates, velocity, clock.dt
                )
            margins += self._singular_margins(motion.task, braking.horizon.reach)
        stack, multipliers = Stack(margins, self._units, moved) if margins else None, None
        try:
            multipliers = self._give_way(commanded, stack, braking) if commanded else None
        except NoSolutionError:
            trouble = ""
        if stack and commanded and not self.settings.evade:
            rest_in_time(commanded, stack, braking)
        for motion in motions if trouble is not None else ():
            motion.rates, motion.share, motion.task.share = 0.0 * velocity, 0.0, 0.0
            motion.task.status, motion.task.subject = Status.NO_SOLUTION, trouble or ""
        return Aim(motions, stack, multipliers)

    def jacobian(self, q: Array) -> Array:
        """The rows of the first limb's task."""
        return self._limbs[0].task.at(q, self.velocity, {}, Clock(0.0, 0.0)).jacobian

    def margins(self, q: Array, horizon: Horizon) -> list[Margins]:
        return [found for limit in self._limits if (found := limit.margins(q, horizon))]

    def _singular_margins(self, task: CommandTask, reach: float) -> Iterable[Margins]:
        return singular_margins(task, reach, self._units)

    def _movable(self) -> Array:
        """A scaled unit of each joint's motion, and zero for one that is locked."""
        return np.asarray(self._units * self._free)

    def _take(self, commands: Mapping[str, Command]) -> None:
        """Pair each command with its reference, and arrange the limbs. Braking keeps them as they are."""
        self._commands = in_force(commands, self._commands)
        holds = tuple(
            (tip, each.relative_to) for tip, each in commands.items() if isinstance(each, HoldCommand)
        )
        if commands and (wanted := None if JOINTS in commands else holds) != self._holds:
            self._holds = wanted
            self._limbs = self._arranged()

    def _arranged(self) -> list[Limb]:
        units, acceleration = self._movable(), self.bounds.acceleration
        return limbs_of(self._arm, self._holds, units, self._costs, acceleration, self.settings)

    def _wanted(self, limb: Limb, q: Array, velocity: Array, clock: Clock, fastest: float) -> Motion:
        """The motion that a limb's command asks for, within the tools' speed limits."""
        task, settings = limb.task.at(q, velocity, self._commands, clock), self.settings
        if limb.ramp is None or limb.ramp.in_tool_axes != task.in_tool_axes:
            limb.ramp, limb.miss = Ramp(task, velocity, self.bounds.acceleration), 0.0
        escape(task, q, self.bounds, self._came_from)
        rates, share, cause = task.rates, 1.0, None
        if task.inverse.null.size:
            rates = rates + self._self_motion.along(task, q, self.first)
        load, name = tool_load(task.tools.dot(rates), settings)
        if load > 1.0:
            share, cause = 1.0 / load, (Status.SPEED_LIMIT, name)
        if settings.speed_override < 1.0:
            share, cause = share * settings.speed_override, (Status.SPEED_OVERRIDE, "")
        share = min(share, fastest / (norm(rates) or 1.0))
        rates = (rates + limb.ramp.feedback(task, min(settings.pose_gain, 1.0 / clock.dt))) * share
        return Motion(task, rates, rates, share, cause, limb.miss)

    def _bounds(self, margins: Stack | None, braking: Braking, wanted: Array) -> tuple[Array, Array]:
        """G and c, so that G q̇ ≥ −c keeps the margins, and in its last rows the joints' velocity limits."""
        if not margins:
            return self._speed_rows, self._speeds
        gradients, closing = margins.bounds(braking, wanted)
        return np.concatenate([gradients, self._speed_rows]), np.concatenate([closing, self._speeds])

    def _give_way(self, motions: Sequence[Motion], margins: Stack | None, braking: Braking) -> Array | None:
        """Solve the program, unless the motions keep every bound as they are."""
        wanted = total_rates(motions)
        rows, allowed = self._bounds(margins, braking, wanted)
        count, soft = len(rows) - len(self._speeds), 0
        if self.settings.evade and (evasion := self._evasion.rows(motions, margins)):
            rows, allowed = np.vstack([rows, evasion[0]]), np.append(allowed, evasion[1])
            soft = len(evasion[1])
        broken = (rows.dot(wanted) < -allowed).nonzero()[0].tolist()
        if not broken:
            for motion in motions:
                motion.miss = 0.0
            return None
        before = [(each.share, norm(each.rates)) for each in motions]
        kind = Kind.OBSTACLE if soft else margins.kind(broken) if margins else Kind.SPEED
        multipliers = solve(motions, rows, allowed, kind, soft)
        for motion, (share, speed) in zip(motions, before, strict=True):
            missed = motion.miss > (1.0 - WHOLE) * share * norm(motion.task.wanted)
            if (missed or motion.share < share * WHOLE) and not soft:
                row = int((multipliers * rows.dot(motion.command)).argmin())  # It works hardest against it.
                motion.cause = (
                    margins.cause(row)
                    if margins and row < count
                    else (Status.VELOCITY_LIMIT, self._speed_names[row - count])
                )
            # Giving way may have sped a tool up.
            load = tool_load(motion.task.tools.dot(motion.rates), self.settings)[0] / (
                self.settings.speed_override or 1.0
            )
            kept = 0.0 if norm(motion.rates) < min(RESTING, BLOCKED * speed) else 1.0 / max(load, 1.0)
            motion.rates, motion.share = motion.rates * kept, motion.share * kept
        return multipliers[:count]

    def _ramped(self, limb: Limb, motion: Motion, dt: float) -> Array:
        assert limb.ramp is not None
        rates, joint = limb.ramp.toward(motion, self.velocity * limb.joints, dt)
        if joint is not None:
            motion.cause = Status.ACCELERATION_LIMIT, self._arm.joint_names[joint]
        limb.miss = motion.miss
        return rates
