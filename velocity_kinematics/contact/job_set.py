"""How pressing, guiding and looking share the tool with each other and with the user's twist."""

import math

import numpy as np

from velocity_kinematics.contact.context import JobContext
from velocity_kinematics.contact.force_guard import ForceGuard, motion
from velocity_kinematics.contact.force_sensor import ForceSensor, Load
from velocity_kinematics.contact.guiding import Guiding
from velocity_kinematics.contact.job import Cycle
from velocity_kinematics.contact.looking import look
from velocity_kinematics.contact.pressing import Pressing
from velocity_kinematics.contact.reports import NOTICE_TIME, Fault, Report
from velocity_kinematics.contact.settings import JobSettings
from velocity_kinematics.contact.target import TargetTrack
from velocity_kinematics.contact.vectors import length
from velocity_kinematics.control.servo import Servo
from velocity_kinematics.control.status import Status
from velocity_kinematics.errors import InputError
from velocity_kinematics.model.arrays import Array
from velocity_kinematics.model.chain import Chain
from velocity_kinematics.references.commands import Command, TwistCommand


class JobSet:
    """A `Job`. Where directions overlap, pressing wins over looking, and looking over guiding."""

    def __init__(self, chain: Chain, servo: Servo, settings: JobSettings) -> None:
        self.settings = settings
        self.sensor = ForceSensor()
        self._chain, self._servo = chain, servo
        self._guard = ForceGuard(self.sensor)
        self._pressing, self._guiding, self._target = Pressing(), Guiding(), TargetTrack()
        self._notice: Report | None = None
        self._noticed_at = -math.inf

    def press(self, force: Array, frame: str, now: float) -> None:
        """One message of a stream: the force that the tool should exert, in the frame's axes."""
        self._pressing.ask(force, frame, self.settings.max_force, now)
        self._withdraw(Status.COMMAND_TIMEOUT)

    def look_at(self, point: Array, frame: str, stamp: float, now: float) -> None:
        """One message of a stream: where the target was at `stamp`."""
        if self.settings.look_at_frame:
            raise InputError(f"look_at_frame is {self.settings.look_at_frame!r}; empty it to look at points")
        self._target.take(point, frame, stamp, now)
        self._withdraw(Status.TARGET_LOST)

    def watch_frame(self) -> None:
        """`look_at_frame` has been set. After a pause or a fault, only this makes the camera turn again."""
        self._target.watch()

    def start_guiding(self, cycle: Cycle) -> None:
        """Raises an error that says why, if the sensor cannot be relied on."""
        self.sensor.update(JobContext(self._chain, cycle, self.settings))
        if reason := self._guard.report or self._sensor_trouble():
            raise InputError(f"cannot guide: {reason.message}")
        self._notice = None
        self._guiding.switch(True)

    def stop_guiding(self) -> None:
        self._guiding.switch(False)

    def tare(self, cycle: Cycle) -> Array:
        """Zero the sensor. Returns the rows moment and force that this took out of its readings."""
        if self._pressing.asked or self._guiding.on or not self._servo.at_rest:
            raise InputError("cannot tare while the arm moves, presses or is guided")
        return self.sensor.tare(JobContext(self._chain, cycle, self.settings))

    def cancel(self) -> None:
        self._pressing.cancel()
        self._guiding.switch(False)
        self._target.cancel()

    def shape(self, command: Command | None, cycle: Cycle) -> Command | None:
        context = JobContext(self._chain, cycle, self.settings)
        try:
            command = self._shape(command, context)
        except Fault as fault:
            self._notify(fault.report, context)
            raise
        # The supervisor's own notice would end with the next twist, which may be streaming all along.
        if self._notice and context.is_fresh(self._noticed_at, NOTICE_TIME):
            cycle.report = self._guard.report or self._notice
        return command

    def _shape(self, command: Command | None, context: JobContext) -> Command | None:
        pressing, target, guard, cycle = self._pressing, self._target, self._guard, context.cycle
        self.sensor.update(context)
        if pressing.expire(context):
            self._notify(Report(Status.COMMAND_TIMEOUT, "wrench_cmds"), context)
        if target.update(context) and not target.lost:
            self._notify(Report(Status.TARGET_LOST, "its points have stopped"), context)
        guard.watch(command, command is not None or pressing.asked or target.known, context)
        if guard.report:
            if guard.report.status is Status.FORCE_LIMIT:
                pressing.fail(guard.report)
            guard.check(command, context)
            cycle.report = guard.report
            return command
        if self._notice and not (self.sensor.trouble or pressing.failure):
            self._withdraw(Status.NO_WRENCH)

        presses = pressing.asked and not pressing.failure
        if presses or self._guiding.on or target.known:
            if cycle.locked:
                raise Fault(Status.INVALID_COMMAND, "a locked tip cannot press, be guided or look")
            command = self._combine(command, presses, context)
        if pressing.failure or target.lost:
            cycle.report = pressing.failure or Report(Status.TARGET_LOST, target.lost)
        return command

    def _combine(self, command: Command | None, presses: bool, context: JobContext) -> TwistCommand:
        twist, report = self._users_twist(command, context), None
        normal = self._pressing.direction(context) if presses else None
        if self._guiding.on:
            twist, report = self._guiding.steer(twist, self._load(), normal, context), Report(Status.GUIDING)
        twist = self._within_speed_limits(twist, context.cycle)
        if self._target.known:
            twist, report = look(twist, self._target, presses, context)
        angular, linear = twist
        if normal is not None:
            linear, pressed = self._pressing.steer(linear, normal, self._load(), context)
            report = report if report and report.status is Status.TARGET_LOST else pressed
        context.cycle.report = report
        return TwistCommand(linear, angular)

    def _users_twist(self, command: Command | None, context: JobContext) -> Array:
        if command is None:
            return np.zeros((2, 3))
        if not isinstance(command, TwistCommand):
            raise Fault(Status.INVALID_COMMAND, "only a twist goes with pressing, guiding or looking")
        return motion(command, context)

    def _within_speed_limits(self, twist: Array, cycle: Cycle) -> Array:
        """Left to the servo, a twist that is too fast would scale down the jobs' feedback along with it."""
        limits = self._servo.settings
        excess = max(length(twist[0]) / limits.max_angular_speed, length(twist[1]) / limits.max_linear_speed)
        cycle.share = 1.0 / max(excess, 1.0)
        return twist * cycle.share

    def _load(self) -> Load:
        if trouble := self._sensor_trouble():
            raise Fault(trouble.status, trouble.subject)
        assert self.sensor.load is not None
        return self.sensor.load

    def _sensor_trouble(self) -> Report | None:
        sensor = self.sensor
        if sensor.trouble or sensor.zeroed or sensor.load is None:
            return sensor.trouble
        force, moment = length(sensor.load.force), length(sensor.load.moment)
        return Report(Status.NOT_TARED, f"it reads {force:.1f} N and {moment:.2f} N·m")

    def _notify(self, report: Report, context: JobContext) -> None:
        self._notice, self._noticed_at = report, context.now

    def _withdraw(self, status: Status) -> None:
        if self._notice and self._notice.status is status:
            self._notice = None
