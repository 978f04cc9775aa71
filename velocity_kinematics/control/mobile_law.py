"""The law for an arm on a mobile base.

The velocity has the rates of x and y in the odometry frame. But a base keeps its twist in its own axes, so
that velocity turns with it, at no cost in acceleration, and a straight stop is an arc.

Each step is planned for a base that does as it is told. The arm's rates that make up for slip come on top.
"""

import math
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from velocity_kinematics.control.braking import Braking
from velocity_kinematics.control.inverse import WEAK, Inverse
from velocity_kinematics.control.law import Law
from velocity_kinematics.control.limbs import Limb
from velocity_kinematics.control.limits.margins import Horizon, Kind, Limit, Margins
from velocity_kinematics.control.limits.singularity import arm_folds
from velocity_kinematics.control.limits.stack import Stack
from velocity_kinematics.control.odometry import Odometry
from velocity_kinematics.control.offset import LONGEST_LAG, Deviation
from velocity_kinematics.control.program import Motion
from velocity_kinematics.control.report import Outcome
from velocity_kinematics.control.settings import ServoSettings
from velocity_kinematics.control.status import Status
from velocity_kinematics.control.tasks.command import CommandTask
from velocity_kinematics.control.tasks.driving import Driving, Lane
from velocity_kinematics.control.tasks.task import Task
from velocity_kinematics.errors import InputError
from velocity_kinematics.model.arrays import Array, largest, norm
from velocity_kinematics.model.chain import Chain
from velocity_kinematics.model.mobile_base import BASE, JOINTS_ON_BASE, along_arc, turned
from velocity_kinematics.model.tree import Tree
from velocity_kinematics.references.commands import Command
from velocity_kinematics.references.reference import Clock

OWED, REPAID = 0.1, 10.0  # rad that the arm's limits may keep it from making up, and the 1/s of catching up.
_SIDES = 32  # Of the polygon that stands for the circle of the base's speed limit.


class MobileLaw(Law):
    def __init__(
        self,
        arm: Chain | Tree,
        settings: ServoSettings,
        limits: Sequence[Limit],
        tasks: Sequence[Task],
        lane: Lane | None,
    ) -> None:
        assert arm.mobile_base
        self.odometry = Odometry()
        self._base, self._driving, self._heading = arm.mobile_base, Driving(arm, lane), 0.0
        zero = np.zeros(len(arm.joint_names))
        self._unplanned = zero  # The base's slip, and the arm's rates that would make up for it.
        self._making_up = zero  # The rates that the last step really added to its plan.
        self._owed = zero  # The way by which those have fallen short so far.
        self._arm_inverse: Inverse | None = None
        """Of the arm alone, in a step in which the base may drive."""
        super().__init__(arm, settings, limits, tasks)

    def configure(self, settings: ServoSettings, limits: Sequence[Limit]) -> None:
        super().configure(settings, limits)
        sides = [turned(np.eye(len(self.velocity))[0], math.tau * side / _SIDES) for side in range(_SIDES)]
        speed = self._speeds[0] * math.cos(math.pi / _SIDES)
        self._speed_rows = np.vstack([self._speed_rows, sides])
        self._speeds = np.append(self._speeds, [speed] * _SIDES)
        self._speed_names += self._speed_names[:1] * _SIDES

    def rest(self) -> None:
        super().rest()
        self._making_up = self._owed = self.velocity

    def step(
        self,
        q: Array,
        commands: Mapping[str, Command],
        clock: Clock,
        z: Array | None,
        fastest: float,
        arm: Deviation | None,
    ) -> Outcome:
        before, self._heading = self._heading, q.item(2) + 0.5 * clock.dt * self.velocity.item(2)
        last, zero = turned(self.velocity, self._heading - before), np.zeros(len(q))
        self.velocity, self._unplanned, self._arm_inverse = last - self._making_up, zero, None
        if self.odometry.coasting:
            offset, _, trim = arm or (zero, 0.0, zero)
            arm = Deviation(offset + np.pad(self.odometry.unseen, (0, len(q) - BASE.stop)), LONGEST_LAG, trim)
        for limb in self._limbs if self.odometry.trouble else ():
            limb.ramp = None  # The frame may have jumped, so the tools' last twists mean nothing.
        try:
            outcome = super().step(q, commands, clock, z, fastest, arm)
        except InputError:
            self.velocity = last
            raise

        planned, wanted = self.velocity.copy(), self._unplanned.copy()
        planned[BASE], wanted[BASE] = turned(self.base_twist(planned), self._heading), 0.0
        # Making up gets the acceleration that the plan has left, and keeps its direction.
        change, same = wanted * self._is_safe(planned, wanted) - self._making_up, planned + self._making_up
        left = self.bounds.acceleration * clock.dt - np.sign(change) * (same - last)
        part = np.divide(left, np.abs(change), out=np.ones(len(q)), where=change != 0.0).min()
        self.velocity = self.bounds.enforce(same + change * min(max(part, 0.0), 1.0), q, last, clock.dt)
        self._making_up = self.velocity - planned
        owed = self._owed + (wanted - REPAID * self._owed - self._making_up) * clock.dt
        self._owed = owed / max(largest(owed) / OWED, 1.0) if norm(self._unplanned) else zero
        return outcome

    def base_twist(self, velocity: Array) -> Array:
        """The base's part of this step's velocity, in its own axes. At rest it is exactly zero."""
        twist = turned(velocity[BASE], -self._heading) * self._base.moves
        twist[:2] /= max(norm(twist[:2]) / self._base.max_speed, 1.0)
        return np.where(np.abs(twist) > 1e-9, twist, 0.0)

    def margins(self, q: Array, horizon: Horizon) -> list[Margins]:
        motion = horizon.velocity * horizon.seconds
        return [*map(_on_arcs, super().margins(q, horizon.widened(along_arc(motion) - motion)))]

    def _singular_margins(self, task: CommandTask, reach: float) -> Iterable[Margins]:
        folds = arm_folds(task, self._arm_inverse, reach) if self._arm_inverse else ()
        return [*super()._singular_margins(task, reach), *folds]

    def _movable(self) -> Array:
        units = super()._movable()
        units[BASE] *= self._base.moves
        return units

    def _wanted(self, limb: Limb, q: Array, velocity: Array, clock: Clock, fastest: float) -> Motion:
        motion = super()._wanted(limb, q, velocity, clock, fastest)
        if not (task := motion.task).inverse.driving.any():  # A command for the joints, or a locked base.
            return motion
        basis = np.diag(self._movable())[:, JOINTS_ON_BASE]
        self._arm_inverse = Inverse(task.jacobian, basis, min(len(task.jacobian), basis.shape[1]))
        if (slip := self.odometry.slip) is not None:
            drift = task.jacobian[:, BASE].dot(slip)
            self._unplanned = REPAID * self._owed - self._arm_inverse.damped(WEAK).dot(drift)
            self._unplanned[BASE] = slip
        if task.status is not Status.BRAKING:
            crowding = self._self_motion.crowding(q, self.first)
            self._driving.add_to(motion, q, self.first, crowding, velocity, self.bounds, clock.dt)
        return motion

    def _bounds(self, margins: Stack | None, braking: Braking, wanted: Array) -> tuple[Array, Array]:
        """The plan leaves room for what comes on top of it."""
        rows, allowed = super()._bounds(margins, braking, wanted)
        return rows, allowed + np.minimum(rows.dot(self._unplanned), 0.0)

    def _give_way(self, motions: Sequence[Motion], margins: Stack | None, braking: Braking) -> Array | None:
        """An arm that has run out of reach names the obstacle that keeps the base from following."""
        multipliers = super()._give_way(motions, margins, braking)
        if margins and multipliers is not None and (motions[0].cause or (None,))[0] is Status.SINGULARITY:
            obstacles = (
                row for row in multipliers.nonzero()[0].tolist() if margins.kind([row]) is Kind.OBSTACLE
            )
            motions[0].cause = next(map(margins.cause, obstacles), motions[0].cause)
        return multipliers

    def _is_safe(self, planned: Array, making_up: Array) -> bool:
        """Making up for slip is not worth a margin that would otherwise hold."""
        if self._checked is None or not norm(making_up):
            return True
        (margins, braking), whole = self._checked, planned + self._unplanned
        holds = margins.passed_by(braking.stop(whole)) is None
        return holds or margins.passed_by(braking.stop(whole - making_up)) is not None


def _on_arcs(margins: Margins) -> Margins:
    after = margins.after
    return margins._replace(after=lambda motion: after(along_arc(motion))) if after else margins
