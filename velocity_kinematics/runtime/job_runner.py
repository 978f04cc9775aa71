"""One step under supervision: the jobs shape the commands, the servo steps, and the state machine is told."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace

from velocity_kinematics.contact.job import Cycle
from velocity_kinematics.contact.job_set import JobSet
from velocity_kinematics.contact.reports import Fault, Report
from velocity_kinematics.control.following import Correction
from velocity_kinematics.control.servo import Servo
from velocity_kinematics.control.status import ServoStep, Status, rank_of
from velocity_kinematics.errors import VelocityKinematicsError
from velocity_kinematics.references.commands import JOINTS, Command, JointCommand
from velocity_kinematics.runtime.states import Event, State, StateMachine

TipCommands = dict[str, Command]
"""The command of each tip; or one jog or posture, under `JOINTS`."""


class JobRunner:
    """What the node's supervisor and `JobServo` share. `cancel_commands` drops their own commands."""

    def __init__(self, servo: Servo, cancel_commands: Callable[[], None] = lambda: None) -> None:
        self.machine = StateMachine(self._cancel)
        self.jobs: dict[str, JobSet] = {}
        """By tip."""
        self.wanted: TipCommands = {}
        """What the last step was asked for, before the jobs shaped it."""
        self.commands: TipCommands = {}
        """What the last step carried out."""
        self.scale = 1.0
        """The share of it that the servo achieved."""
        self._servo, self._cancel_commands = servo, cancel_commands

    def step(
        self,
        wanted: Callable[[], TipCommands],
        cycles: Mapping[str, Cycle],
        advance: Callable[[TipCommands], ServoStep],
    ) -> tuple[ServoStep, Report]:
        """`advance` steps the servo. An error on the way to it is a fault, and the step then brakes."""
        machine, was_active = self.machine, self.machine.state is State.ACTIVE
        try:
            self.wanted = wanted() if machine.running else {}
            commands = self._shape(self.wanted, cycles) if machine.running else {}
            step = advance(commands)
        except VelocityKinematicsError as error:
            fault = error.report if isinstance(error, Fault) else Report(Status.INVALID_COMMAND, str(error))
            machine.fire(Event.FAULT, fault)
            self.wanted, commands, cycles = {}, {}, {}
            step = advance(commands)
        if not math.isfinite(sum(step.position.tolist()) + sum(step.velocity.tolist())):
            raise Fault(Status.INVALID_COMMAND, "the servo's result is not finite")
        self.commands, self.scale = commands, step.scale

        following = self._servo.following
        if following.correction is Correction.ARM_HELD:
            machine.fire(Event.FAULT, Report(Status.NOT_FOLLOWING, following.lagging_joint or ""))
        elif following.correction is Correction.ARM_MOVED and (was_active or not commands):
            machine.fire(Event.FAULT, Report(Status.ARM_MOVED))
        elif commands and not was_active:
            machine.fire(Event.COMMAND)
        elif not commands and machine.state is State.ACTIVE:
            machine.fire(Event.DONE)
        report = self._report(step, cycles)
        if any(cycle.report for cycle in cycles.values()):
            reported = [step.progress, *(each.progress for each in cycles.values())]
            shares = [each for each in reported if each is not None]
            step = replace(
                step, status=report.status, subject=report.subject, progress=min(shares, default=None)
            )
        return step, report

    def _shape(self, commands: TipCommands, cycles: Mapping[str, Cycle]) -> TipCommands:
        shaped = dict(commands)
        for tip, job in self.jobs.items():
            given = shaped.pop(JOINTS if JOINTS in shaped else tip, None)
            if (command := job.shape(given, cycles[tip])) is not None:
                for_all = isinstance(command, JointCommand) and JOINTS in commands
                shaped[JOINTS if for_all else tip] = command
        return shaped

    def _report(self, step: ServoStep, cycles: Mapping[str, Cycle]) -> Report:
        machine = self.machine
        if step.status is Status.NOT_FOLLOWING and machine.state is State.IDLE and self._servo.at_rest:
            # Only the next command can show whether that is still so.
            step = replace(step, status=Status.IDLE, subject="")
        of_jobs = [report for cycle in cycles.values() if cycle.report and (report := cycle.outcome(step))]
        if of_jobs and machine.running:
            worst = max(of_jobs, key=lambda report: (-rank_of(report.status), report.status))
            if machine.state is not State.FAULT or worst.status is not Status.TARGET_LOST:
                return worst
        if machine.report and not (step.status is Status.INTRUSION and machine.state is State.IDLE):
            return machine.report
        return Report(step.status, step.subject, step.scale)

    def _cancel(self) -> None:
        self._cancel_commands()
        for job in self.jobs.values():
            job.cancel()
