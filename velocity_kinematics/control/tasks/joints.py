"""The task of a jog or a posture: the rows are the joints themselves."""

import numpy as np

from velocity_kinematics.control.inverse import Inverse
from velocity_kinematics.control.settings import ServoSettings
from velocity_kinematics.control.status import Status
from velocity_kinematics.control.tasks.command import AT_TARGET, CommandTask, approach_rate
from velocity_kinematics.model.arrays import Array, largest, norm
from velocity_kinematics.model.group import JointGroup
from velocity_kinematics.model.posture import Posture
from velocity_kinematics.references.commands import JOINTS
from velocity_kinematics.references.in_force import InForce
from velocity_kinematics.references.reference import Clock, Pace


class JointTask:
    """A straight line in joint space. Only the joints that are asked to move may slide."""

    def __init__(self, arm: JointGroup, units: Array, acceleration: Array, settings: ServoSettings) -> None:
        """`units` has a scaled unit of each joint's motion, and zero for one that is locked."""
        self.tips, self._arm, self._acceleration, self._settings = arm.tips, arm, acceleration, settings
        self._free = units > 0.0
        self._jacobian = np.eye(len(units))[self._free] / units[self._free, None]
        self._inverse = Inverse(self._jacobian, np.diag(units)[:, self._free], len(self._jacobian))
        self._pace = Pace(acceleration, self._loads)

    def at(self, q: Array, velocity: Array, commands: InForce, clock: Clock) -> CommandTask:
        tools = np.concatenate([Posture(chain, q).jacobian for chain in self._arm.chains.values()])
        inverse, rest = self._inverse, np.zeros(len(q))
        task = CommandTask(
            self._jacobian, inverse, inverse.matrix, rest[self._free], rest, tools, Status.BRAKING
        )
        if not commands:
            return task
        (reference, command), slides = commands[JOINTS], self._settings.on_limit == "slide"
        reference.prepare(velocity, self._pace)
        target = reference.target(command, q, clock, slides)
        task.progress = target.progress
        task.rates, task.share, task.status = target.velocity * self._free, target.share, Status.OK
        if target.error is not None:
            way, task.targets = target.error * self._free, (target,)
            if target.final and norm(way) < AT_TARGET:
                task.status = Status.POSE_REACHED
            else:
                task.rates += way * approach_rate(way, tools, self._acceleration, self._settings, clock.dt)
        task.wanted = self._jacobian.dot(task.rates)
        if (slides or target.slides) and not target.stops:
            task.sliding, task.stops = task.wanted != 0.0, False
        locked = (target.velocity if target.error is None else target.error) * ~self._free
        if largest(locked) > AT_TARGET:
            task.status, task.subject = Status.JOINT_LIMIT, self._arm.joint_names[np.abs(locked).argmax()]
        return task

    def _loads(self, postures: Array, rates: Array) -> Array:
        limits = self._settings.max_angular_speed, self._settings.max_linear_speed
        loads = [np.abs(rates) / self._arm.limits.velocity]
        for chain in self._arm.chains.values():
            twists = chain.hybrid_jacobian(postures) @ rates[..., None]
            loads.append(np.linalg.norm(twists.reshape(-1, 2, 3), axis=2) / limits)
        return np.asarray(np.hstack(loads).max(axis=1))
