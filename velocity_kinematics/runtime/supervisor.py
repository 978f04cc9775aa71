"""Everything around the servo that decides: which command counts, when to brake, and what is sent."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from velocity_kinematics.contact.frames import Frames, Surroundings, off_chain_joints
from velocity_kinematics.contact.job import Cycle
from velocity_kinematics.contact.reports import Fault, Report
from velocity_kinematics.control.following import Correction
from velocity_kinematics.control.servo import Servo
from velocity_kinematics.control.settings import ServoSettings
from velocity_kinematics.control.status import ServoStep, Status
from velocity_kinematics.control.tasks.task import LinkTask
from velocity_kinematics.errors import InputError, listing, suggestion
from velocity_kinematics.model.arrays import Array
from velocity_kinematics.references.commands import JOINTS, Command
from velocity_kinematics.runtime.commands.arbiter import Arbiter
from velocity_kinematics.runtime.commands.goal_watch import GoalWatch
from velocity_kinematics.runtime.commands.pose_stream import PoseStream
from velocity_kinematics.runtime.commands.requests import (
    PostureRequest,
    Request,
    RequestContext,
    within_range,
)
from velocity_kinematics.runtime.cycle_clock import CycleClock, Jump, Tick
from velocity_kinematics.runtime.handover import Handover
from velocity_kinematics.runtime.job_runner import JobRunner, TipCommands
from velocity_kinematics.runtime.joint_states import JointStates
from velocity_kinematics.runtime.outputs.output import Commands, Output
from velocity_kinematics.runtime.recovery import Recovery
from velocity_kinematics.runtime.settings import SupervisorSettings
from velocity_kinematics.runtime.standby import STANDBY_PERIOD, Standby
from velocity_kinematics.runtime.states import ENDS, Event, State

_FEEDBACK_AGE = 0.02  # s: an older joint state is too late to close a position loop on.
_SAME_POSITION = 1e-9  # rad
_SAME_SETPOINT = 1e-4  # rad: a few counts of an encoder.


class Supervisor:
    """Takes requests and joint states at any time; `cycle` turns them into commands for the controllers."""

    def __init__(
        self,
        servo: Servo,
        states: JointStates,
        surroundings: Surroundings,
        settings: SupervisorSettings,
        output: Output | None = None,
        simulated_time: bool = False,
        elbows: Mapping[str, LinkTask] | None = None,
    ) -> None:
        self.elbows = elbows or {}
        """By tip. They are among the servo's tasks."""
        self.servo, self.states, self.arm = servo, states, servo.arm
        self.output = output or Output(servo, self.arm, settings)
        self.frames = {tip: Frames(each, surroundings, math.inf) for tip, each in self.arm.chains.items()}
        self.streams = {tip: PoseStream() for tip in self.arm.tips}
        self.arbiter = Arbiter(self.arm.tips)
        self.runner = JobRunner(servo, self._cancel)
        self.machine = self.runner.machine
        self.scene_fault: Report | None = None
        """Why the scene is not known. While it is set, the arm brakes and commands are dropped."""
        self.on_interruption: Callable[[Report], None] = lambda _: None
        """Is told when commands are cancelled, and before a new one is taken."""
        self.has_goal, self.goal_speed = False, 1.0
        """Whether a goal runs, and the share of the speed limits that it asks for."""
        self.last_step: ServoStep | None = None
        self.settings = settings
        self._report = Report(Status.NO_JOINT_STATES, listing(states.names))
        self._clock = CycleClock(1 / settings.rate, simulated_time)
        self._recovery = Recovery(servo, self.output)
        self._standby = Standby(servo)
        self._trim = servo.trim
        self._servo_settings, self._speed_scale = servo.settings, 1.0
        self._handover, self._goals = Handover(servo, self.output), GoalWatch(servo)

    @property
    def settings(self) -> SupervisorSettings:
        """May be assigned while the arm moves; the rate and the controllers stay as they were."""
        return self._settings

    @settings.setter
    def settings(self, settings: SupervisorSettings) -> None:
        self._settings = self.output.settings = settings
        for frames in self.frames.values():
            frames.timeout = settings.transform_timeout

    @property
    def report(self) -> Report:
        """What the servo does, and why."""
        return self._report

    @property
    def finished(self) -> bool:
        """Whether the controllers have been sent all that they need to leave the arm at rest."""
        return not self.output.active

    @property
    def paused(self) -> bool:
        return self.machine.state is State.PAUSED

    @property
    def on_standby(self) -> bool:
        """Whether the next cycle may wait for `STANDBY_PERIOD`. A command ends that at once."""
        return self._standby.reached and not (
            self.arbiter.requests or self.output.others.targets or self.has_goal
        )

    def keep_up(self) -> None:
        """Call after each joint state. Taken together, a standby's readings could make a load seem a jump."""
        if self._standby.reached and self._standby.has_moved(measured := self.states.positions):
            self.servo.step(measured, None, self._clock.period)
            if self.servo.following.correction and not self.arbiter.requests:
                self.fail(Report(Status.ARM_MOVED))

    def set_servo_settings(self, settings: ServoSettings) -> None:
        """The servo gets them with `speed_override` multiplied by the arm's own slider and `goal_speed`."""
        scale = self.output.speed_scale * self.goal_speed
        self.servo.settings = replace(settings, speed_override=settings.speed_override * scale)
        self._servo_settings, self._speed_scale = settings, scale

    def present(self, now: float, tip: str | None = None) -> Cycle:
        """What a job is told between cycles. Raises a `Fault` if the arm's posture is not known."""
        if stale := self._stale(now):
            raise Fault((report := self._missing(stale)).status, report.subject)
        measured = self.states.positions
        return Cycle(now, 0.0, measured, measured, self.frames[tip or self.arm.tips[0]])

    def submit(self, request: Request, source: str, now: float, tip: str | None = None) -> None:
        """Take a request that was received at `now`. `source` names its topic."""
        if self.machine.takes_commands:
            if not request.is_zero:
                self.on_interruption(Report(Status.REPLACED, source))
            self.arbiter.submit(request, source, now, tip or self.arm.tips[0])

    def submit_joint_targets(self, targets: Mapping[str, float], source: str, now: float) -> None:
        """A posture for the arm's joints, and targets for the controllers' others, such as a gripper's."""
        own = {name: targets[name] for name in self.arm.joint_names if name in targets}
        others = {name: targets[name] for name in self.output.others if name in targets}
        robot, known = self.arm.robot, [*self.arm.joint_names, *self.output.others]
        for name in targets.keys() - known:
            if robot is None or name not in robot.joint_names:
                raise InputError(f"no joint {name!r}{suggestion(name, known)} Joints: {listing(known)}")
        if not (own or others):
            hint = "; add it to output_joints" if targets.keys() & off_chain_joints(self.arm) else ""
            raise InputError(
                f"no controller has a joint of the target: {listing(targets) or 'it is empty'}{hint}"
            )
        if own:
            self.submit(PostureRequest(own), source, now)
        if others and self.machine.takes_commands:
            self.on_interruption(Report(Status.REPLACED, source))
            self.output.others.set_targets(others)

    def submit_elbow_target(self, point: Array, frame_id: str, stamp: float, now: float, tip: str) -> None:
        """The point is fixed in the base frame once, as a pose is. Whatever cancels the commands ends it."""
        if tip not in self.elbows:
            raise InputError("an arm of fewer than six joints has no default elbow; set elbow_link")
        within_range(point, "the elbow's target")
        if self.machine.takes_commands:
            frame_id, q = frame_id or self.settings.command_frame, self.present(now, tip).measured
            base_T_frame = self.frames[tip].base_T_frame(frame_id, q, now, stamp)
            self.elbows[tip].position = base_T_frame[:3, :3] @ point + base_T_frame[:3, 3]

    def fail(self, report: Report) -> None:
        """Cancel every command, and so brake."""
        self.machine.fire(Event.FAULT, report)

    def pause(self, paused: bool) -> None:
        self.machine.fire(*((Event.PAUSE, Report(Status.PAUSED)) if paused else (Event.RESUME, None)))

    def stop(self) -> None:
        """Brake for good; see `finished`."""
        self.machine.fire(Event.STOP, Report(Status.STOPPING))

    def cycle(self, now: float, real_time: float) -> Commands | None:
        """Run once a period, with the node's time and a steady one. Returns what to send, if anything."""
        left_out = STANDBY_PERIOD if self._standby.reached else 0.0
        tick = self._clock.advance(now, real_time, self.settings.stall_timeout, left_out)
        if left_out:
            self.machine.rest(tick.gap - tick.dt)
        if tick.jump:
            self._on_jump(tick, now)
        if self.output.speed_scale * self.goal_speed != self._speed_scale:
            self.set_servo_settings(self._servo_settings)
        if self.output.running_goal and (self.output.active or self.machine.state is State.ACTIVE):
            self.fail(Report(Status.CONTROLLER_BUSY, self.output.running_goal))
        to_send: Commands = {}
        for later in reversed(range(tick.steps)):
            if self._recovery.under_way:
                commands = self._wait(now, tick.dt)
            else:
                commands = self._step(now, tick.dt, behind=self._clock.owed + later * tick.dt)
            self._handover.silent_for = 0.0 if commands else self._handover.silent_for + tick.dt
            to_send.update(commands or {})
        self._standby.update(self._busy, self.states.positions, tick.steps * tick.dt)
        return to_send or None

    def watch_clock(self, now: float, real_time: float, dt: float) -> Commands | None:
        """Run every `dt` of real time when `now` is simulated: no cycle runs while that clock is paused."""
        if not self._clock.stands_still(now, real_time):
            return None
        self.machine.fire(Event.BLOCK, Report(Status.CLOCK, "it stands still"))
        self._report = self.machine.report or self._report
        # A controller that stops by itself needs nothing, and the servo brakes when time goes on.
        if self.output.active and (self.output.has_velocity or self.machine.state is State.STOPPING):
            self._recovery.begin()
        return self.output.brake(dt)

    @property
    def _busy(self) -> bool:
        return bool(
            self.machine.state not in (State.IDLE, State.PAUSED)
            or self.arbiter.requests
            or self.has_goal
            or any(jobs.complying for jobs in self.runner.jobs.values())
            or self.output.active
            or self._recovery.under_way
            or self.servo.following.lagging_joint
            or self._clock.simulated
            or not self.states.complete
        )

    def _step(self, now: float, dt: float, behind: float) -> Commands | None:
        """One step of the servo, which ends `behind` seconds before `now`."""
        servo, machine, settings = self.servo, self.machine, self.settings
        if (measurement := self._measure(now)) is None:
            self._report = machine.report or self._report
            return None
        measured, age = measurement
        if source := self.arbiter.expire(now - self._clock.resolution, settings):
            machine.fire(Event.DONE, Report(Status.COMMAND_TIMEOUT, source))
        idle = machine.state is not State.ACTIVE and not self.output.active
        asked = bool(self.arbiter.requests or self.output.others.targets)
        if idle and asked and (cause := self._handover.take_over(measured)):
            self._hold_up(cause, measured, age or 0.0, dt)
            return None
        before, was_resting, age_then = servo.position, servo.at_rest, max((age or 0.0) - behind, 0.0)
        commanded = measured if before is None else before

        def context_of(tip: str, previous: Command | None, in_series: bool) -> RequestContext:
            offset = servo.time + dt - (now - behind) - self.output.latency
            arm = self.arm.chains[tip], self.frames[tip], commanded + servo.trim, measured
            return RequestContext(
                settings, servo, *arm, now, offset, self.output.latency, previous, in_series
            )

        def advance(commands: TipCommands) -> ServoStep:
            if commands and idle and not asked and (cause := self._handover.take_over(measured)):
                raise Fault(cause.status, cause.subject)  # A job sets off, and cannot wait.
            return servo.step(measured, self._for_servo(commands), dt, measurement_age=age_then)

        cycles = {tip: self._job_cycle(tip, now, dt, measured, commanded) for tip in self.runner.jobs}
        try:
            step, report = self.runner.step(lambda: self.arbiter.commands(context_of), cycles, advance)
        except Fault as fault:  # The servo itself has failed, so it cannot be asked to brake.
            self.fail(fault.report)
            self._recovery.begin(posture_known=False)
            return self._wait(now, dt)
        self.last_step, self._report = step, self.output.explain(report)
        if servo.following.correction is Correction.ARM_HELD:
            held = self._handover.is_held(measured, commanded)
            self._recovery.lead_back(commanded, step.position if held else commanded, dt)
            return self._recovery.wait(now, dt)
        if servo.odometry and servo.odometry.trouble:
            self.fail(self.output.explain(Report(step.status, step.subject)))
        if not servo.following.must_brake:
            self._handover.believed = measured
        if step.status in ENDS and servo.at_rest and self.arbiter.arrive(servo.settings.evade):
            machine.fire(Event.DONE, Report(step.status, step.subject, 1.0))
        elif was_resting and self.runner.commands and _differ(step.position - step.velocity * dt, commanded):
            self.arbiter.place_again()
        if blocked := self._goals.running(self.runner.wanted, report, dt, settings.blocked_timeout):
            self.fail(blocked)
        if not self.output.active:
            machine.rest(dt)
        if was_resting:
            self.last_step = step = self._continuous(step, measured, dt)

        fresh = self.output.has_velocity and age is not None and age <= _FEEDBACK_AGE
        # Without a target, the trim goes along with the very drift that a velocity output is to take out.
        if fresh and any(task.targets for task in servo.law.tasks):
            self._trim = servo.trim
        return self.output.follow(step, measured - self._trim if fresh else None, now, dt)

    def _measure(self, now: float) -> tuple[Array, float | None] | None:
        """The arm's posture and its age, which is `None` for a guess. Blocks while something is missing."""
        stale = self._stale(now)
        blocker = self._missing(stale) if stale else self.output.blocker
        if odometry := self.servo.odometry:
            odometry.age = math.inf if stale else self.states.odometry_age(now)
        blocker = blocker or self.scene_fault
        self.machine.fire(Event.BLOCK if blocker else Event.CLEAR, blocker)
        if stale:  # An old measurement says nothing about whether the arm follows.
            position, estimate = self.servo.position, self.servo.following.estimate
            return None if position is None else (position + estimate.offset + estimate.behind, None)
        measured = self.states.positions
        for frames in self.frames.values():
            frames.record(now, measured)
        return measured, self.states.age(now)

    def _job_cycle(self, tip: str, now: float, dt: float, measured: Array, commanded: Array) -> Cycle:
        timeout, locked = self.settings.command_timeout + self._clock.resolution, tip in self.arbiter.locks
        arm = measured, commanded, self.frames[tip]
        return Cycle(now, dt, *arm, timeout, self.runner.scale, self.output.latency, locked)

    def _for_servo(self, commands: TipCommands) -> Any:
        if JOINTS in commands or len(self.frames) == 1:
            return next(iter(commands.values()), None)
        if not commands and self.servo.at_rest:
            return None
        return {**commands, **self.arbiter.locks} or None

    def _hold_up(self, cause: Report, measured: Array, age: float, dt: float) -> None:
        """A step in which the commands wait, and nothing is sent. The servo only keeps up with the arm."""
        self.last_step, self._report = self.servo.step(measured, None, dt, measurement_age=age), cause
        goals = [
            *(each for each in self.arbiter.requests if each.has_end),
            *self.output.others.targets.items(),
        ]
        if blocked := self._goals.waiting(goals, cause, dt, self.settings.blocked_timeout):
            self.fail(blocked)

    def _continuous(self, step: ServoStep, measured: Array, dt: float) -> ServoStep:
        """A resting servo may go over to a reading. If that would step a setpoint, it is taken back."""
        if not (self.output.active or self.output.others.targets or step.velocity.any()):
            return step
        setpoint = self._handover.setpoint(measured)
        if setpoint is None or not _differ(step.position - step.velocity * dt, setpoint, _SAME_SETPOINT):
            return step
        self.servo.reset(setpoint)
        self.arbiter.place_again()
        return replace(step, position=setpoint, velocity=np.zeros_like(setpoint))

    def _on_jump(self, tick: Tick, now: float) -> None:
        settings = self.settings
        if tick.jump is Jump.STALL:
            noticed = self.output.active or self.arbiter.requests or tick.gap > settings.joint_state_timeout
            if noticed or tick.gap > settings.command_timeout:
                self._recovery.begin(tick.gap)
            if noticed:
                self.machine.fire(Event.STALL, Report(Status.STALLED, f"for {self._recovery.stall:.2f} s"))
            return
        for tip in self.arm.tips:
            self.frames[tip].forget()
            self.streams[tip].forget()
        if tick.jump is Jump.SET:
            self.states.renew(now)
            self.arbiter.renew(now)
        else:
            self.fail(Report(Status.CLOCK, "it jumped back"))
            self.states.forget()
            self._recovery.begin(posture_known=False, at_once=True)

    def _wait(self, now: float, dt: float) -> Commands | None:
        """What arrives now may have been queued since the stall began."""
        if self._recovery.stall > self.settings.joint_state_timeout:
            self.machine.fire(Event.FAULT, self.machine.report)
        else:
            self.arbiter.expire(now + self._recovery.stall, self.settings)
        self._report = self.machine.report or self._report
        return self._recovery.wait(now, dt)

    def _stale(self, now: float) -> list[str]:
        return self.states.stale(now, self.settings.joint_state_timeout + self._clock.resolution)

    def _missing(self, stale: list[str]) -> Report:
        joints = [name for name in stale if name in self.arm.arm_joint_names]
        return Report(Status.NO_JOINT_STATES, listing(joints)) if joints else Report(Status.NO_ODOMETRY)

    def _cancel(self) -> None:
        self.on_interruption(self.machine.report or Report(Status.STALLED))
        self.arbiter.cancel()
        self.output.others.cancel_targets()
        for elbow in self.elbows.values():
            elbow.position = None


def _differ(a: Array, b: Array, tolerance: float = _SAME_POSITION) -> bool:
    return bool(np.abs(a - b).max() > tolerance)
