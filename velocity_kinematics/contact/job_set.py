"""How pressing, guiding, complying and looking share the tool with each other and the user's command."""

import math

import numpy as np

from velocity_kinematics.contact.context import JobContext
from velocity_kinematics.contact.force_guard import ForceGuard, motion
from velocity_kinematics.contact.force_sensor import ForceSensor, Load
from velocity_kinematics.contact.job import Cycle
from velocity_kinematics.contact.looking import look
from velocity_kinematics.contact.nominal import Nominal
from velocity_kinematics.contact.pressing import Pressing
from velocity_kinematics.contact.progress import Progress
from velocity_kinematics.contact.reports import NOTICE_TIME, Fault, Report
from velocity_kinematics.contact.settings import JobSettings
from velocity_kinematics.contact.target import TargetTrack
from velocity_kinematics.contact.yielding import Yielding, guided_axes
from velocity_kinematics.control.servo import Servo
from velocity_kinematics.control.status import Status
from velocity_kinematics.control.tasks.command import tool_load
from velocity_kinematics.errors import InputError
from velocity_kinematics.model.arrays import Array, norm
from velocity_kinematics.model.chain import Chain
from velocity_kinematics.references.commands import Command, JogCommand, JointCommand, TwistCommand


class JobSet:
    """The jobs of one tip. Pressing wins over looking, and looking over the rest."""

    def __init__(self, chain: Chain, servo: Servo, settings: JobSettings) -> None:
        self.settings = settings
        self.sensor = ForceSensor()
        self._chain, self._servo = chain, servo
        self._guard = ForceGuard(self.sensor)
        self._pressing, self._target = Pressing(), TargetTrack()
        self._yielding, self._progress = Yielding(), Progress()
        self._nominal: Nominal | None = None
        self._guiding = self.complying = False
        self._wants_to_comply = False  # It outlasts a fault, and the next command takes it up again.
        self._notice: Report | None = None
        self._noticed_at = -math.inf

    @property
    def holds_tool(self) -> bool:
        """Whether a job has taken some of the tool's directions, so that no goal can be reached."""
        return self._pressing.asked or self._guiding or self._target.known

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
        self._require_sensor("guide", cycle)
        self._guiding = True

    def stop_guiding(self) -> None:
        self._guiding = False

    def start_complying(self, cycle: Cycle) -> None:
        """Raises an error that says why, if the sensor cannot be relied on."""
        self._require_sensor("comply", cycle)
        self.complying = self._wants_to_comply = True

    def stop_complying(self) -> None:
        self.complying = self._wants_to_comply = False
        self._yielding.displacement, self._nominal = np.zeros(6), None

    def tare(self, cycle: Cycle) -> Array:
        """Zero the sensor. Returns the rows moment and force that this took out of its readings."""
        if self._pressing.asked or self._guiding or not self._servo.at_rest:
            raise InputError("cannot tare while the arm moves, presses or is guided")
        return self.sensor.tare(JobContext(self._chain, cycle, self.settings))

    def cancel(self) -> None:
        self._pressing.cancel()
        self._target.cancel()
        self._guard.cancel()
        self._guiding = self.complying = False
        self._yielding, self._progress, self._nominal = Yielding(), Progress(), None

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
        guard.watch(command, pressing.asked or target.known, context)
        if guard.report:
            if guard.report.status is Status.FORCE_LIMIT:
                pressing.fail(guard.report)
            cycle.report = guard.report
            return guard.allow(command, context)
        if self._notice and not (self.sensor.trouble or pressing.failure):
            self._withdraw(Status.NO_WRENCH)

        presses = pressing.asked and not pressing.failure
        self.complying |= self._wants_to_comply and (presses or command is not None)
        if presses or self._guiding or self.complying or target.known:
            if cycle.locked:
                raise Fault(Status.INVALID_COMMAND, "a locked tip cannot press, be guided, comply or look")
            command = self._combine(command, presses, context)
        else:
            self._progress = Progress()
        if pressing.failure or target.lost:
            cycle.report = pressing.failure or Report(Status.TARGET_LOST, target.lost)
        return command

    def _combine(self, command: Command | None, presses: bool, context: JobContext) -> Command | None:
        cycle, pressing, yields = context.cycle, self._pressing, self._guiding or self.complying
        asked, rates = self._users_motion(command, context)
        axis = pressing.axis(context) if presses else np.zeros(6)
        unpressed = np.eye(6) - np.outer(axis, axis)
        guided = guided_axes(context) if self._guiding else np.zeros((6, 6))
        axes = unpressed if self.complying else unpressed @ guided @ unpressed

        # Left to the servo, a twist that is too fast would scale down the jobs' feedback along with it.
        wanted = unpressed @ (asked - guided @ asked)
        share = 1.0 / max(excess := tool_load(wanted, self._servo.settings)[0], 1.0)
        if presses:
            share *= pressing.share(wanted * share, self._load(), context)
        if yields:
            share *= self._yielding.share(wanted * share, self._load(), axes, context)
        twist = driven = wanted * share

        report = Report(Status.GUIDING if self._guiding else Status.OK)
        if yields:
            springs = (np.eye(6) - guided) * self.complying
            twist = twist + self._yielding.velocity(
                driven, self._load(), axes, springs, axis * (self.complying and pressing.touching), context
            )
        if self._target.known:
            rows, report = look(twist.reshape(2, 3), self._target, presses, context)
            twist = rows.ravel()
        if presses:
            twist = unpressed @ twist + pressing.velocity(driven, self._load(), context)
            if not report.status.brakes:
                report = Report(Status.PRESSING if pressing.touching else Status.APPROACHING)
        progress = self._progress
        progress.update(context)
        wedged = presses and progress.is_wedged(
            axis, pressing.touching, bool(wanted.any()), self._load(), context
        )
        if wedged or (yields and self._yielding.strained and progress.stalled):
            report = Report(Status.JAMMED)
        elif excess > 1.0 and not report.status.brakes:
            report = Report(Status.SPEED_LIMIT)

        aside = twist - asked * share
        if self._nominal:
            self._nominal.record(share, aside, context)
            report = self._goal_report(self._nominal, context) if report.status is Status.OK else report
        if command is None and not (twist.any() or self.holds_tool):
            return None
        cycle.report, cycle.share = report, share
        if isinstance(command, JointCommand):
            return JogCommand(rates * share + context.rates(aside))
        return TwistCommand(twist[3:], twist[:3])

    def _users_motion(self, command: Command | None, context: JobContext) -> tuple[Array, Array]:
        """The twist in base axes; and the joints' rates, for a command that has any."""
        nominal, self._nominal, rates = self._nominal, None, np.zeros(len(context.cycle.commanded))
        if command is None:
            return np.zeros(6), rates
        if isinstance(command, TwistCommand):
            return motion(command, context), rates
        if not self.complying:
            raise Fault(Status.INVALID_COMMAND, "only a twist goes with pressing, guiding or looking")
        if not (nominal and nominal.goes_on_with(command)):
            nominal = Nominal(self._servo, command, self._yielding.displacement, context)
        self._nominal, rates = nominal, nominal.rates(command, context)
        return context.jacobian @ rates, rates

    def _goal_report(self, nominal: Nominal, context: JobContext) -> Report:
        """A goal is reached when the measured tool is there, and missed when it rests elsewhere."""
        context.cycle.progress = nominal.outcome.progress
        if nominal.arrived and (miss := nominal.miss(context)):
            return Report(Status.OFF_TARGET, miss) if self._progress.stalled else Report(Status.OK)
        return Report(nominal.outcome.status, nominal.outcome.subject)

    def _require_sensor(self, job: str, cycle: Cycle) -> None:
        self.sensor.update(JobContext(self._chain, cycle, self.settings))
        if reason := self._guard.report or self._sensor_trouble():
            raise InputError(f"cannot {job}: {reason.message}")
        self._notice = None

    def _load(self) -> Load:
        if trouble := self._sensor_trouble():
            raise Fault(trouble.status, trouble.subject)
        assert self.sensor.load is not None
        return self.sensor.load

    def _sensor_trouble(self) -> Report | None:
        sensor = self.sensor
        if sensor.trouble or sensor.zeroed or sensor.load is None:
            return sensor.trouble
        force, moment = norm(sensor.load.force), norm(sensor.load.moment)
        return Report(Status.NOT_TARED, f"it reads {force:.1f} N and {moment:.2f} N·m")

    def _notify(self, report: Report, context: JobContext) -> None:
        self._notice, self._noticed_at = report, context.now

    def _withdraw(self, status: Status) -> None:
        if self._notice and self._notice.status is status:
            self._notice = None
