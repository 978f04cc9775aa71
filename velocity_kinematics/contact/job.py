"""The hook for jobs that take some of the tool's directions and leave the rest to the user's twist."""

from dataclasses import dataclass, replace
from typing import Protocol

from velocity_kinematics.contact.frames import Frames
from velocity_kinematics.contact.reports import Report
from velocity_kinematics.control.status import ServoStep, Status
from velocity_kinematics.model.arrays import Array
from velocity_kinematics.references.commands import Command

AT_WORK = (Status.APPROACHING, Status.PRESSING, Status.GUIDING, Status.LOOKING)
# What the servo may say without hiding that a job is at work. Feedback meets the acceleration limit often.
_UNHINDERED = (Status.IDLE, Status.OK, Status.BRAKING, Status.ACCELERATION_LIMIT)


@dataclass(slots=True)
class Cycle:
    """What a job is told in each cycle."""

    now: float
    dt: float
    measured: Array
    commanded: Array
    """The servo's own posture."""
    frames: Frames
    command_timeout: float = 0.1
    last_scale: float = 1.0
    """The share of the last cycle's command that the servo carried out."""
    latency: float = 0.0
    """The seconds that a step takes to become the controller's setpoint, beside the arm's own delay."""
    locked: bool = False
    """Whether the tip keeps its pose relative to another, and so is carried along by that one."""
    report: Report | None = None
    """A job sets this to have it shown in place of the servo's status."""
    share: float = 1.0
    """A job sets this to the share of the user's twist that it has passed on, within the speed limits."""

    def outcome(self, step: ServoStep) -> Report | None:
        """The job's report, unless the servo has something more urgent to say."""
        report = self.report
        if report is None or step.status is Status.NOT_FOLLOWING:
            return None
        if report.status in AT_WORK:
            if step.status not in _UNHINDERED:
                report = Report(step.status, step.subject)
            elif self.share < 1.0:
                report = Report(Status.SPEED_LIMIT)
        return replace(report, scale=step.scale * self.share)


class Job(Protocol):
    """Shapes the command of one tip."""

    def shape(self, command: Command | None, cycle: Cycle) -> Command | None:
        """The command with this job's part in it. It may raise a `Fault`."""

    def cancel(self) -> None:
        """A pause or a fault: drop whatever would make the arm set off again without a new message."""
