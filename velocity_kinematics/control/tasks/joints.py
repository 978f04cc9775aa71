"""The task of a jog or a posture: the rows are the joints themselves."""

import numpy as np

from velocity_kinematics.control.inverse import Inverse
from velocity_kinematics.control.settings import ServoSettings
from velocity_kinematics.control.status import Status
from velocity_kinematics.control.tasks.command import (
    AT_TARGET,
    BASE_AT_TARGET,
    CommandTask,
    approach_rate,
    precision,
)
from velocity_kinematics.model.arrays import Array, largest, norm
from velocity_kinematics.model.group import JointGroup
from velocity_kinematics.model.mobile_base import BASE, turned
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
        self._basis = np.diag(units)[:, self._free]
        self._jacobian = np.eye(len(units))[self._free] / units[self._free, None]
        self._inverse = Inverse(self._jacobian, self._basis, len(self._jacobian))
        self._pace = Pace(acceleration, self._loads)

    def at(self, q: Array, velocity: Array, commands: InForce, clock: Clock) -> CommandTask:
        tools = np.concatenate([Posture(chain, q).jacobian for chain in self._arm.chains.values()])
        jacobian, inverse, rest, base = self._jacobian, self._inverse, np.zeros(len(q)), self._arm.mobile_base
        if base:  # Its rows are in its own axes.
            jacobian = turned(jacobian.T, q[2]).T
            inverse = Inverse(jacobian, turned(self._basis, q[2]), len(jacobian))
        task = CommandTask(jacobian, inverse, inverse.matrix, rest[self._free], rest, tools, Status.BRAKING)
        if not commands:
            return task
        (reference, command), slides = commands[JOINTS], self._settings.on_limit == "slide"
        reference.prepare(velocity, self._pace)
        target = reference.target(command, q, clock, slides)
        task.progress = target.progress
        task.rates, locked = self._split(target.velocity, q)
        task.share, task.status = target.share, Status.OK
        if target.error is not None:
            (way, locked), task.targets = self._split(target.error, q, BASE_AT_TARGET), (target,)
            if target.final and norm(way) < AT_TARGET:
                task.status = Status.POSE_REACHED
            else:
                dt = precision(way, bool(base), clock.dt)[1]
                task.rates += way * approach_rate(way, tools, self._acceleration, self._settings, dt)
        task.wanted = jacobian.dot(task.rates)
        if (slides or target.slides) and not target.stops:
            task.sliding, task.stops = task.wanted != 0.0, False
        if largest(locked) > AT_TARGET:
            joint = int(np.abs(locked).argmax())
            task.status, task.subject = Status.JOINT_LIMIT, self._arm.joint_names[joint]
            if base and joint == 1 and not base.moves[1]:
                task.status, task.subject = Status.UNREACHABLE, "a differential base cannot move sideways"
        return task

    def _split(self, motion: Array, q: Array, slight: float = 0.0) -> tuple[Array, Array]:
        """The part that the joints can make, and the rest. A `slight` motion of a mobile base is none."""
        if not self._arm.mobile_base:
            return motion * self._free, motion * ~self._free
        own = turned(motion, -q[2])
        own[BASE] *= np.abs(own[BASE]) > slight
        return turned(own * self._free, q[2]), own * ~self._free

    def _loads(self, postures: Array, rates: Array) -> Array:
        limits = self._settings.max_angular_speed, self._settings.max_linear_speed
        loads = [np.abs(rates) / self._arm.limits.velocity]
        for chain in self._arm.chains.values():
            twists = chain.hybrid_jacobian(postures) @ rates[..., None]
            loads.append(np.linalg.norm(twists.reshape(-1, 2, 3), axis=2) / limits)
        return np.asarray(np.hstack(loads).max(axis=1))
