"""Too much force, or a sensor that falls silent, stops the arm. It then only backs away."""

import math

import numpy as np

from velocity_kinematics.contact.context import JobContext
from velocity_kinematics.contact.force_sensor import ForceSensor, Load
from velocity_kinematics.contact.reports import Fault, Report
from velocity_kinematics.contact.retreat import Retreat
from velocity_kinematics.contact.vectors import UNITS, above, twist_between
from velocity_kinematics.control.status import Status
from velocity_kinematics.model.arrays import Array, norm
from velocity_kinematics.references.commands import (
    Command,
    JogCommand,
    PoseCommand,
    PostureCommand,
    TrackCommand,
    TwistCommand,
)

_RELEASE = 0.8  # Share of the limits below which an overload is over, so that noise does not toggle it.
_WORSE = 1.2  # Growth of an overload which shows that the arm pushes on, whatever the sensor's sign says.
_CONE = 0.5  # cos 60°: wide enough for straight back, though friction tilts the force by up to 45°.
_ONWARD = 0.1  # The cosine above which a command goes on the way of a bump.
_CLEARANCE = 0.005  # m that a tool which was in contact must back away while nothing is felt.
# A path may turn back at any time, so it cannot be trusted to back away.
_WITH_DIRECTION = (TwistCommand, JogCommand, PoseCommand, TrackCommand, PostureCommand)


class ForceGuard:
    """Watches every motion from the sensor's first reading on. A sensor that is `expected` is waited for."""

    def __init__(self, sensor: ForceSensor) -> None:
        self.report: Report | None = None
        """While there is one, the arm only backs away."""
        self._sensor, self._retreat = sensor, Retreat()
        self._load = 0.0  # As a share of the limits
        self._tolerated = 1.0  # The load above which a motion is a bump
        self._bumped = self._felt = False
        self._stopped_at = np.zeros(3)
        self._driven_at = -math.inf

    def watch(self, command: Command | None, driven: bool, context: JobContext) -> None:
        """Raises a `Fault` when the trouble begins. `driven` is whether a job asks for motion."""
        sensor, before = self._sensor, self.report
        felt, self._felt = self._felt, sensor.trouble is None
        if command is not None or (driven and sensor.trouble):
            self._driven_at = context.now
        let_go = not context.is_fresh(self._driven_at, context.cycle.command_timeout)
        if sensor.sizes and self._watch_load(command, let_go, context):
            return
        self._retreat.under_way, self._retreat.came, self._tolerated = False, None, 1.0
        if sensor.trouble is None or sensor.load is None:
            self.report = None
            if sensor.trouble and (driven or command) and sensor.expected and not sensor.sizes:
                raise Fault(sensor.trouble.status, sensor.trouble.subject)
        elif felt:
            self.report, self._stopped_at = sensor.trouble, context.commanded[:3, 3]
            raise Fault(sensor.trouble.status, sensor.trouble.subject)
        elif before and let_go:
            # Whoever drives may go on without the sensor, once clear of what it last felt.
            backed = norm(context.commanded[:3, 3] - self._stopped_at) >= _CLEARANCE
            self.report = None if backed or not _beyond_noise(sensor.load, context)[1].any() else before

    def cancel(self) -> None:
        """The bump's own fault starts the retreat. Any later fault or pause ends it."""
        self._retreat.under_way, self._bumped = self._bumped, False

    def allow(self, command: Command | None, context: JobContext) -> Command | None:
        """During a `report`: a command that backs away, or else the retreat. Raises a `Fault` otherwise."""
        assert self.report
        retreat = self._retreat
        if isinstance(command, _WITH_DIRECTION) and self._backs_away(motion(command, context), context):
            retreat.under_way = False
            return command
        if retreat.under_way and not context.cycle.locked:
            return retreat.command(self._load, context)
        if command is None and not context.cycle.locked:
            return None
        raise Fault(self.report.status, self.report.subject)

    def _watch_load(self, command: Command | None, let_go: bool, context: JobContext) -> bool:
        """Whether there is an overload; or the command that caused one goes on, and would bump again."""
        assert self._sensor.sizes
        (torque, force), settings, retreat = self._sensor.sizes, context.settings, self._retreat
        self._load = load = max(force / settings.max_force, torque / settings.max_torque)
        if not retreat.under_way:
            retreat.record(context)
        if load > self._tolerated:
            new, self._bumped = self._tolerated == 1.0, retreat.aim()
            self._tolerated = math.inf if self._bumped else _WORSE * load
            if force / settings.max_force >= load:
                subject = f"{force:.3g} N; max_force is {settings.max_force:g}"
            else:
                subject = f"{torque:.3g} N·m; max_torque is {settings.max_torque:g}"
            trouble = self._sensor.trouble
            self.report = Report(Status.FORCE_LIMIT, f"{subject}; {trouble.message}" if trouble else subject)
            if new or self._bumped:
                raise Fault(self.report.status, self.report.subject)
        if self._tolerated == 1.0 or load > _RELEASE:
            return self._tolerated > 1.0
        retreat.under_way = False
        if let_go or retreat.came is None:
            return False
        return not isinstance(command, _WITH_DIRECTION) or self._onward(motion(command, context)) > _ONWARD

    def _backs_away(self, twist: Array, context: JobContext) -> bool:
        """Whether it goes back the way of a bump; or the load does work on it, and it does not go on."""
        load, onward = self._sensor.load, self._onward(twist)
        if not twist.any():
            return not self._retreat.under_way
        frame_unknown = self._sensor.trouble and self._sensor.sizes  # The load has a size but no direction.
        if onward < -_CONE or onward > _ONWARD or load is None or frame_unknown:
            return onward < -_CONE
        moment, force = _beyond_noise(load, context)
        most = norm(moment) * norm(twist[:3]) + norm(force) * norm(twist[3:])
        return bool(moment @ twist[:3] + force @ twist[3:] > _CONE * most)

    def _onward(self, twist: Array) -> float:
        """The cosine between a twist and the way of the bump; 0 without either."""
        came, twist = self._retreat.came, twist * UNITS
        return 0.0 if came is None else float(came @ twist) / (norm(twist) or 1.0)


def motion(command: Command, context: JobContext) -> Array:
    """The tool's twist in base axes. For a pose or a posture, it is the way that is left."""
    if isinstance(command, JogCommand):
        return context.jacobian @ command.velocity
    if isinstance(command, PostureCommand):
        return context.jacobian @ (command.position - context.cycle.commanded)
    if isinstance(command, PoseCommand | TrackCommand):
        return twist_between(context.commanded, command.pose)
    assert isinstance(command, TwistCommand)
    twist = np.array([command.angular, command.linear])
    return np.ravel(twist @ context.commanded[:3, :3].T if command.frame == "tool" else twist)


def _beyond_noise(load: Load, context: JobContext) -> Array:
    """The rows moment and force, each zero if it is too small to have a direction."""
    settings = context.settings
    least_moment = min(settings.torque_dead_band, _CONE * settings.max_torque)
    least_force = min(settings.contact_force, _CONE * settings.max_force)
    return np.array([above(load.moment, least_moment), above(load.force, least_force)])
