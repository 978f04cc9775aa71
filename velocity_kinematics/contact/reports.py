"""What the supervisor tells its user, and which of that is news."""

from dataclasses import dataclass

from velocity_kinematics.control.status import Status
from velocity_kinematics.errors import VelocityKinematicsError

NOTICE_TIME = 1.0  # s for which a fault that is over stays in the status, so that a person can see it.
_QUIET_TIME = 1.0  # s for which a fault must be absent before it counts as a new one.
# One of these with another subject is another mistake; the others just name the joint that is worst now.
_NEW_FOR_EACH_SUBJECT = (
    Status.INVALID_COMMAND,
    Status.UNKNOWN_FRAME,
    Status.STALE_TRANSFORM,
    Status.STALE_CLOUD,
    Status.SCENE_UNKNOWN,
)


class Fault(VelocityKinematicsError):
    """Raised during a cycle: every command is cancelled, the arm brakes, and the status says this."""

    def __init__(self, status: Status, subject: str = "") -> None:
        super().__init__(status.describe(subject))
        self.report = Report(status, subject)


@dataclass(frozen=True, slots=True)
class Report:
    """A status, what it is about, and the share of the command that is carried out."""

    status: Status
    subject: str = ""
    scale: float = 0.0

    @property
    def message(self) -> str:
        return self.status.describe(self.subject)


class FaultLog:
    """Picks the reports to log: each fault once, however long it lasts and however it flickers."""

    def __init__(self) -> None:
        self._seen: dict[tuple[Status, str], float] = {}

    def is_news(self, report: Report, now: float) -> bool:
        if not report.status.brakes:
            return False
        fault = report.status, report.subject if report.status in _NEW_FOR_EACH_SUBJECT else ""
        self._seen = {old: time for old, time in self._seen.items() if now - time <= _QUIET_TIME}
        news = fault not in self._seen
        self._seen[fault] = now
        return news
