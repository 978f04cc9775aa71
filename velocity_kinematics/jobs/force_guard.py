"""Too much force, or a sensor that falls silent, stops the arm. It can still be backed away."""

import math

import numpy as np

from velocity_kinematics.jobs.force_sensor import ForceSensor, Load
from velocity_kinematics.jobs.moment import Moment
from velocity_kinematics.jobs.reports import Fault, Report
from velocity_kinematics.jobs.vectors import above, length
from velocity_kinematics.model.arrays import Array
from velocity_kinematics.model.se3 import pose_error
from velocity_kinematics.servo.commands import Command, JogCommand, PoseCommand
from velocity_kinematics.servo.status import Status

_RELEASE = 0.8  # Share of the limits below which an overload is over, so that noise does not toggle it.
_CONE = 0.5  # cos 60°: wide enough for straight back, though friction tilts the force by up to 45°.
_CLEARANCE = 0.005  # m that a tool which was in contact must back away while nothing is felt.


class ForceGuard:
    """Watches every motion from the sensor's first reading on."""

    def __init__(self, sensor: ForceSensor) -> None:
        self.report: Report | None = None
        """While there is one, the arm only backs away."""
        self._sensor = sensor
        self._felt = False  # In the last cycle
        self._stopped_at = np.zeros(3)
        self._driven_at = -math.inf

    def watch(self, driven: bool, at: Moment) -> None:
        """Raises a `Fault` when the trouble begins. `driven` is whether anything asks for motion."""
        load, trouble, before = self._sensor.load, self._sensor.trouble, self.report
        felt, self._felt = self._felt, trouble is None
        if load is None:
            return
        if driven:
            self._driven_at = at.now
        if trouble is None:
            self.report = _overload(load, at, _RELEASE if before else 1.0)
            if self.report and not before:
                raise Fault(self.report.status, self.report.subject)
        elif felt:
            self.report, self._stopped_at = trouble, at.commanded[:3, 3]
            raise Fault(trouble.status, trouble.subject)
        elif before and not at.is_fresh(self._driven_at, at.cycle.command_timeout):
            # Whoever drives has let go, and may go on without the sensor, once clear of what it last felt.
            backed = length(at.commanded[:3, 3] - self._stopped_at) >= _CLEARANCE
            self.report = None if backed or not _beyond_noise(load, at)[1].any() else before

    def check(self, command: Command | None, at: Moment) -> None:
        """Raises a `Fault` unless the command yields to the load, that is, the load does work on it."""
        load = self._sensor.load
        if command is None or self.report is None or load is None:
            return
        angular, linear = motion(command, at)
        moment, force = _beyond_noise(load, at)
        power = moment.dot(angular) + force.dot(linear)
        most = length(moment) * length(angular) + length(force) * length(linear)
        if power <= _CONE * most and (angular.any() or linear.any()):
            raise Fault(self.report.status, self.report.subject)


def motion(command: Command, at: Moment) -> Array:
    """The rows ω and v of the tool in base axes. For a pose, they are the way that is left."""
    rotation, position = at.commanded[:3, :3], at.commanded[:3, 3]
    if isinstance(command, JogCommand):
        return np.reshape(at.chain.hybrid_jacobian(at.cycle.commanded) @ command.velocity, (2, 3))
    if isinstance(command, PoseCommand):
        return np.reshape(pose_error(rotation, position, command.pose[:3, :3], command.pose[:3, 3]), (2, 3))
    twist = np.array([command.angular, command.linear])
    return twist @ rotation.T if command.frame == "tool" else twist


def _beyond_noise(load: Load, at: Moment) -> Array:
    """The rows moment and force, each zero if it is too small to have a direction."""
    settings = at.settings
    least_moment = min(settings.torque_dead_band, _CONE * settings.max_torque)
    least_force = min(settings.contact_force, _CONE * settings.max_force)
    return np.array([above(load.moment, least_moment), above(load.force, least_force)])


def _overload(load: Load, at: Moment, share: float) -> Report | None:
    if (force := length(load.force)) > share * at.settings.max_force:
        return Report(Status.FORCE_LIMIT, f"{force:.3g} N; max_force is {at.settings.max_force:g}")
    if (torque := load.sensor_torque) > share * at.settings.max_torque:
        return Report(Status.FORCE_LIMIT, f"{torque:.3g} N·m; max_torque is {at.settings.max_torque:g}")
    return None
