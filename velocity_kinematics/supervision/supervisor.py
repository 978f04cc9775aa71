"""Everything around the servo that decides: which command counts, when to brake, and what is sent."""

import numpy as np

from velocity_kinematics.errors import VelocityKinematicsError, listing
from velocity_kinematics.jobs.frames import Frames
from velocity_kinematics.jobs.job import Cycle, Job
from velocity_kinematics.jobs.reports import NOTICE_TIME, Fault, Report
from velocity_kinematics.model.arrays import Array
from velocity_kinematics.servo.commands import Command
from velocity_kinematics.servo.servo import Servo
from velocity_kinematics.servo.status import ServoStep, Status
from velocity_kinematics.supervision.cycle_clock import CycleClock
from velocity_kinematics.supervision.joint_states import JointStates
from velocity_kinematics.supervision.orders import Arbiter, Order, PoseOrder
from velocity_kinematics.supervision.outputs import Commands, Output
from velocity_kinematics.supervision.settings import SupervisorSettings

_SETTLING_TIME = 0.1  # s after a stall, for the arm's lag to run out and the queued messages to drain.
_FEEDBACK_AGE = 0.02  # s: an older joint state is too late to close a position loop on.
_LATE_SHARE = 0.4  # Of joint_state_timeout: an older state would make a fast arm seem not to follow.
_ROUNDING = 1e-9  # rad


class Supervisor:
    """Takes orders and joint states at any time; `cycle` turns them into one command for the controller."""

    def __init__(
        self, servo: Servo, states: JointStates, frames: Frames, settings: SupervisorSettings, output: Output
    ) -> None:
        self.servo = servo
        self.jobs: list[Job] = []
        self.output = output
        self.report = Report(Status.NO_JOINT_STATES, listing(states.names))
        self._states = states
        self._frames = frames
        self._arbiter = Arbiter(frames)
        self._clock = CycleClock(1 / settings.rate)
        self.settings = settings
        self._paused = self._stopping = self._clock_paused = False
        self._commanding = self._behind = False  # In the last cycle
        self._scale = 1.0  # Of the last step
        self._notice: Report | None = None
        self._notice_left = 0.0
        self._hold = 0.0  # s until the servo takes over again after a stall
        self._stall = 0.0  # s that it lasted

    @property
    def settings(self) -> SupervisorSettings:
        """May be assigned while the arm moves; the rate and the kind of output stay as they were."""
        return self._settings

    @settings.setter
    def settings(self, settings: SupervisorSettings) -> None:
        self._settings = self.output.settings = settings
        self._frames.timeout = settings.transform_timeout

    @property
    def finished(self) -> bool:
        """Whether the controller has been sent all that it needs to leave the arm at rest."""
        return not self.output.active

    @property
    def paused(self) -> bool:
        return self._paused

    def present(self, now: float) -> Cycle:
        """What a job is told between cycles. Raises a `Fault` if the arm's posture is not known."""
        if stale := self._states.stale(now, self.settings.joint_state_timeout):
            raise Fault(Status.NO_JOINT_STATES, listing(stale))
        measured = self._states.positions
        return Cycle(now, 0.0, measured, measured, self._frames)

    def submit(self, order: Order, source: str, now: float) -> None:
        """Take an order that was received at `now`. `source` names its topic."""
        self._arbiter.submit(order, source, now)

    def fail(self, report: Report) -> None:
        """Cancel every command, and so brake."""
        self._cancel()
        self._notify(report)

    def pause(self, paused: bool) -> None:
        if paused != self._paused:
            self._cancel()
        self._paused = paused

    def stop(self) -> None:
        """Brake for good; see `finished`."""
        self._stopping = True

    def cycle(self, now: float) -> Commands | None:
        """Run once a period. Returns what to send to the controller, if anything."""
        longest = self._clock.period + self.settings.stall_timeout
        dt = self._clock.step(now, longest)
        if not dt:
            return None
        if self._clock_paused:
            self._clock_paused = False
            self.fail(self.report)
        if self._clock.gap < 0.0:
            self._frames.forget()
            self.fail(Report(Status.CLOCK, "it jumped back"))
        elif self._clock.gap > longest:
            self._begin_hold(self._clock.gap)
        return self._sit_out(now, dt) if self._hold > 0.0 else self._drive(now, dt)

    def watch_clock(self, now: float, real_time: float, dt: float) -> Commands | None:
        """Run every `dt` of real time when `now` is simulated: no cycle runs while that clock is paused."""
        if not self._clock.clock_paused(now, real_time):
            return None
        self._clock_paused = True
        self._cancel()
        self.report = Report(Status.CLOCK, "it stands still")
        # A controller that stops by itself needs nothing, and the servo brakes when time goes on.
        if self._stopping or (self.settings.output == "velocity" and self.output.active):
            self._begin_hold(0.0)
        return self.output.brake(dt)

    def _drive(self, now: float, dt: float) -> Commands | None:
        servo, states = self.servo, self._states
        stale = states.stale(now, self.settings.joint_state_timeout)
        blocker = self._blocker(stale)
        if blocker:
            self._cancel()
        before = servo.position
        if not stale:
            measured = states.positions
            self._frames.record(now, measured)
        elif before is None:
            self.report = blocker or self.report
            return None
        else:
            measured = before  # An old measurement says nothing about whether the arm follows.
        commanded, timeout = measured if before is None else before, self.settings.command_timeout
        cycle = Cycle(now, dt, measured, commanded, self._frames, timeout, self._scale)
        command = None if blocker else self._command(cycle)
        was_resting = servo.at_rest
        late = not was_resting and states.stale(now, _LATE_SHARE * self.settings.joint_state_timeout)
        step = servo.step(commanded if late else measured, command, dt)
        self._scale = step.scale
        restarted = was_resting and _differ(step.position - step.velocity * dt, before)
        gave_up, self._behind = self._behind, step.status is Status.NOT_FOLLOWING
        if restarted and not gave_up and (command is None or self._commanding):
            self.fail(Report(Status.ARM_MOVED))
            if command is not None:  # An order from before the move: take back its first step.
                command, step = None, self._restart(step.position - step.velocity * dt)
        self._judge(step, command, dt)
        self.report = blocker or self._status(step, cycle)

        feedback = self.settings.output == "velocity" and not states.stale(now, _FEEDBACK_AGE)
        message = self.output.follow(step, measured if feedback else None, now, dt)
        if message is None and restarted and gave_up:
            return self.output.hold(
                step, now
            )  # Else the arm would jump to its last command when it is freed.
        return message

    def _blocker(self, stale: list[str]) -> Report | None:
        if self._stopping:
            return Report(Status.STOPPING)
        if self._paused:
            return Report(Status.PAUSED)
        if not stale:
            return None
        # Right after a jump of the clock every state looks old, which is no fault of its own.
        if self._notice and self._notice.status is Status.CLOCK:
            return self._notice
        return Report(Status.NO_JOINT_STATES, listing(stale))

    def _command(self, cycle: Cycle) -> Command | None:
        if source := self._arbiter.expire(cycle.now, self.settings.command_timeout):
            self._notify(Report(Status.COMMAND_TIMEOUT, source))
        try:
            command = self._arbiter.command(self.settings, cycle.commanded, cycle.now)
            for job in self.jobs:
                command = job.shape(command, cycle)
        except Fault as fault:
            self.fail(fault.report)
        except VelocityKinematicsError as error:
            self.fail(Report(Status.INVALID_COMMAND, str(error)))
        else:
            return command
        return None

    def _judge(self, step: ServoStep, command: Command | None, dt: float) -> None:
        """End the orders that this step has ended, and keep the notice up to date."""
        if self._notice and self._notice.status is not Status.POSE_REACHED and not self.output.active:
            self._notice_left -= dt
        if command is not None or self._notice_left <= 0.0:
            self._notice = None
        if step.status is Status.NOT_FOLLOWING:
            # Until it rests, the servo brakes by itself, or tries the arm with a new order.
            if self.servo.at_rest:
                self._cancel(streams=False)
                self._notify(Report(step.status, step.subject))
        elif step.status is Status.POSE_REACHED and isinstance(self._arbiter.order, PoseOrder):
            self._arbiter.cancel()
            self._notify(Report(step.status, scale=1.0))
        self._commanding = command is not None

    def _status(self, step: ServoStep, cycle: Cycle) -> Report:
        return cycle.outcome(step) or self._notice or Report(step.status, step.subject, step.scale)

    def _begin_hold(self, stall: float) -> None:
        """Leave the arm to its controller until it is at rest, and start again from there."""
        self._stall = max(stall, self._stall if self._hold > 0.0 else 0.0)
        if self.output.active or self._arbiter.order or stall > self.settings.joint_state_timeout:
            self._notify(Report(Status.STALLED, f"for {stall:.2f} s") if stall else self.report)
        if self.output.active:
            rest, duration = self.output.abandon()
            if rest is None:
                self.servo.reset()
            else:  # Rather than the measured posture, which would add the arm's droop again.
                self.servo.reset(rest)
            self._hold = max(duration - stall, 0.0) + _SETTLING_TIME
        elif stall > min(self.settings.command_timeout, self.settings.joint_state_timeout):
            self._hold = max(self._hold, _SETTLING_TIME)

    def _sit_out(self, now: float, dt: float) -> Commands | None:
        """What arrives now may have been queued since the stall began."""
        message = self.output.brake(dt)
        self._hold = self._hold - dt if message is None else _SETTLING_TIME
        if self._stall > self.settings.joint_state_timeout:
            self._cancel()
        else:
            self._arbiter.expire(now + self._stall, self.settings.command_timeout)
        self.report = self._blocker([]) or self._notice or self.report
        return message

    def _restart(self, q: Array) -> ServoStep:
        self.servo.reset()
        return self.servo.step(q, None, self._clock.period)

    def _cancel(self, streams: bool = True) -> None:
        if streams or isinstance(self._arbiter.order, PoseOrder):
            self._arbiter.cancel()
        for job in self.jobs:
            job.cancel()

    def _notify(self, report: Report) -> None:
        self._notice, self._notice_left = report, NOTICE_TIME


def _differ(position: Array, before: Array | None) -> bool:
    return before is not None and bool(np.abs(position - before).max() > _ROUNDING)
