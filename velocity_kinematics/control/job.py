"""The hook for jobs that take some of the tool's directions and leave the rest to the user's twist."""

from dataclasses import dataclass
from typing import Protocol

from velocity_kinematics.control.commands import Command
from velocity_kinematics.control.frames import Frames
from velocity_kinematics.control.reports import Report
from velocity_kinematics.kinematics.arrays import Array


@dataclass(slots=True)
class Cycle:
    """What a job is told in each cycle."""

    now: float
    dt: float
    measured: Array
    commanded: Array
    """The servo's own posture."""
    frames: Frames
    report: Report | None = None
    """A job sets this to have it shown in place of the servo's status."""


class Job(Protocol):
    """One of `Supervisor.jobs`, which shape the command in their order."""

    def shape(self, command: Command | None, cycle: Cycle) -> Command | None:
        """The command with this job's part in it. It may raise a `Fault`."""

    def cancel(self) -> None:
        """A pause or a fault: drop whatever would make the arm set off again without a new message."""
