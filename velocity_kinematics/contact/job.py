"""What the jobs are told in each cycle, and what they report."""

from dataclasses import dataclass, replace

from velocity_kinematics.contact.frames import Frames
from velocity_kinematics.contact.reports import Report
from velocity_kinematics.control.status import ServoStep, Status
from velocity_kinematics.model.arrays import Array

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
    """A job sets this to the share of the user's command that it has passed on."""
    progress: float | None = None
    """A job sets this if it has turned a path or a route into a velocity."""

    def outcome(self, step: ServoStep) -> Report | None:
        """The job's report, unless the servo has something more urgent to say."""
        report = self.report
        if report is None or step.status is Status.NOT_FOLLOWING:
            return None
        jammed = report.status is Status.JAMMED and step.status is Status.SPEED_OVERRIDE
        if not (report.status.brakes or jammed or step.status in _UNHINDERED):
            report = Report(step.status, step.subject)
        return replace(report, scale=step.scale * self.share)
