"""Too much force, or a sensor that falls silent, stops the arm. It can still be backed away."""

import math

import numpy as np

from velocity_kinematics.contact.context import JobContext
from velocity_kinematics.contact.force_sensor import ForceSensor, Load
from velocity_kinematics.contact.reports import Fault, Report
from velocity_kinematics.contact.vectors import above, length
from velocity_kinematics.control.status import Status
from velocity_kinematics.model.arrays import Array
from velocity_kinematics.model.se3 import pose_error
from velocity_kinematics.references.commands import (
    Command,
    JogCommand,
    PoseCommand,
    PostureCommand,
    TrackCommand,
    TwistCommand,
)

_RELEASE = 0.8  # Share of the limits below which an overload is over, so that noise does not toggle it.
_CONE = 0.5  # cos 60°: wide enough for straight back, though friction tilts the force by up to 45°.
_CLEARANCE = 0.005  # m that a tool which was in contact must back away while nothing is felt.
# A path may turn back at any time, so it cannot be trusted to back away.
_WITH_DIRECTION = (TwistCommand, JogCommand, PoseCommand, TrackCommand, PostureCommand)


class ForceGuard:
    """Watches every motion from the sensor's first reading on. A sensor that is `expected` is waited for."""

    def __init__(self, sensor: ForceSensor) -> None:
        self.report: Report | None = None
        """While there is one, the arm only backs away."""
        self._sensor = sensor
        self._felt = False  # In the last cycle
        self._stopped_at = np.zeros(3)
        self._driven_at = -math.inf
        self._advance = np.zeros((2, 3))  # How the tool last moved before an overload of unknown direction.

    def watch(self, command: Command | None, driven: bool, context: JobContext) -> None:
        """Raises a `Fault` when the trouble begins. `driven` is whether anything asks for motion."""
        load, trouble, before = self._sensor.load, self._sensor.trouble, self.report
        felt, self._felt = self._felt, trouble is None
        if driven:
            self._driven_at = context.now
        if trouble and self._sensor.unplaced and self._watch_sizes(command, trouble, context):
            return
        if load is None:
            if trouble and driven and self._sensor.expected and not self._sensor.unplaced:
                raise Fault(trouble.status, trouble.subject)
            return
        if trouble is None:
            self.report = _overload(
                load.sensor_torque, length(load.force), context, _RELEASE if before else 1.0
            )
            if self.report and not before:
                raise Fault(self.report.status, self.report.subject)
        elif felt:
            self.report, self._stopped_at = trouble, context.commanded[:3, 3]
            raise Fault(trouble.status, trouble.subject)
        elif before and not context.is_fresh(self._driven_at, context.cycle.command_timeout):
            # Whoever drives has let go, and may go on without the sensor, once clear of what it last felt.
            backed = length(context.commanded[:3, 3] - self._stopped_at) >= _CLEARANCE
            self.report = None if backed or not _beyond_noise(load, context)[1].any() else before

    def check(self, command: Command | None, context: JobContext) -> None:
        """Raises a `Fault` unless the command yields to the load, that is, the load does work on it."""
        load = self._sensor.load
        if self.report is None or (command is None and not context.cycle.locked):
            return
        if isinstance(command, _WITH_DIRECTION):
            angular, linear = motion(command, context)
            moment, force = (
                -self._advance if load is None or self._sensor.unplaced else _beyond_noise(load, context)
            )
            power = moment.dot(angular) + force.dot(linear)
            most = length(moment) * length(angular) + length(force) * length(linear)
            if power > _CONE * most or not (angular.any() or linear.any()):
                return
        raise Fault(self.report.status, self.report.subject)

    def _watch_sizes(self, command: Command | None, trouble: Report, context: JobContext) -> bool:
        """Whether readings in an unknown frame show an overload. The way back is the way that it came."""
        assert self._sensor.unplaced
        before = self.report if self.report and self.report.status is Status.FORCE_LIMIT else None
        overload = _overload(*self._sensor.unplaced, context, _RELEASE if before else 1.0)
        if overload is None:
            self.report = None if before else self.report
            if isinstance(command, _WITH_DIRECTION):
                self._advance = motion(command, context)
            return False
        self.report = Report(Status.FORCE_LIMIT, f"{overload.subject}; {trouble.message}")
        if not before:
            raise Fault(self.report.status, self.report.subject)
        return True


def motion(command: Command, context: JobContext) -> Array:
    """The rows ω and v of the tool in base axes. For a pose or a posture, they are the way that is left."""
    rotation, position, q = context.commanded[:3, :3], context.commanded[:3, 3], context.cycle.commanded
    if isinstance(command, JogCommand | PostureCommand):
        rates = command.velocity if isinstance(command, JogCommand) else command.position - q
        return np.reshape(context.chain.hybrid_jacobian(q) @ rates, (2, 3))
    if isinstance(command, PoseCommand | TrackCommand):
        return np.reshape(pose_error(rotation, position, command.pose[:3, :3], command.pose[:3, 3]), (2, 3))
    assert isinstance(command, TwistCommand)
    twist = np.array([command.angular, command.linear])
    return twist @ rotation.T if command.frame == "tool" else twist


def _beyond_noise(load: Load, context: JobContext) -> Array:
    """The rows moment and force, each zero if it is too small to have a direction."""
    settings = context.settings
    least_moment = min(settings.torque_dead_band, _CONE * settings.max_torque)
    least_force = min(settings.contact_force, _CONE * settings.max_force)
    return np.array([above(load.moment, least_moment), above(load.force, least_force)])


def _overload(torque: float, force: float, context: JobContext, share: float) -> Report | None:
    if force > share * context.settings.max_force:
        return Report(Status.FORCE_LIMIT, f"{force:.3g} N; max_force is {context.settings.max_force:g}")
    if torque > share * context.settings.max_torque:
        return Report(Status.FORCE_LIMIT, f"{torque:.3g} N·m; max_torque is {context.settings.max_torque:g}")
    return None
