"""Ends a goal that has been blocked for long, or the arm would set off whenever the way came free."""

from collections.abc import Hashable, Iterable, Mapping

import numpy as np

from velocity_kinematics.contact.reports import Report
from velocity_kinematics.control.servo import Servo
from velocity_kinematics.control.status import Status
from velocity_kinematics.model.arrays import Array
from velocity_kinematics.references.commands import (
    Command,
    PathCommand,
    PoseCommand,
    PostureCommand,
    RouteCommand,
)

_BLOCKING = (
    Status.JAMMED,
    Status.JOINT_LIMIT,
    Status.WORKCELL,
    Status.SINGULARITY,
    Status.UNREACHABLE,
    Status.ORIENTATION_NOT_HELD,
    Status.COLLISION,
    Status.CONSTRAINT,
    Status.NO_SOLUTION,
    Status.FORCE_LIMIT,
    Status.NO_WRENCH,
)
_PROGRESS = 1e-4  # m or rad: an arm's repeatability. A goal that gets no further in its timeout stands still.
_NOWHERE = np.zeros(1)


class GoalWatch:
    """Each method is for one step, and returns the fault once a goal is blocked for `timeout` seconds."""

    def __init__(self, servo: Servo) -> None:
        self._servo = servo
        # For each goal: where it last made progress, and the seconds for which it has been blocked since.
        self._goals: dict[Hashable, tuple[Array, float]] = {}

    def waiting(self, goals: Iterable[Hashable], cause: Report, dt: float, timeout: float) -> Report | None:
        """These goals may not start."""
        return self._count(dict.fromkeys(goals, _NOWHERE), cause, dt, timeout)

    def running(
        self, commands: Mapping[str, Command], report: Report, dt: float, timeout: float
    ) -> Report | None:
        """The servo has stepped with these commands, by tip."""
        servo = self._servo
        if not (commands and servo.settings.speed_override):
            self._goals = {}
        elif report.status in _BLOCKING and (q := servo.position) is not None:
            places = {each: self._place(tip, each, q, report) for tip, each in commands.items()}
            blocked: dict[Hashable, Array] = {each: at for each, at in places.items() if at is not None}
            return self._count(blocked, report, dt, timeout)
        return None

    def _place(self, tip: str, command: Command, q: Array, report: Report) -> Array | None:
        """What changes while the goal makes progress. `None` if it is no goal, or none that is held up."""
        if isinstance(command, PostureCommand | RouteCommand):
            return q
        if isinstance(command, PoseCommand):
            end = command.pose
        elif isinstance(command, PathCommand) and self._servo.time >= command.times[0]:
            end = command.poses[-1]
        else:
            return None
        chains = self._servo.arm.chains
        tool = chains[tip].pose(q)
        # A tip that has arrived keeps its goal while another is on its way, and the status is the other's.
        about_another = len(chains) > 1 and not report.subject.startswith(f"{tip}:")
        return None if about_another and _same(tool, end) else tool

    def _count(
        self, places: Mapping[Hashable, Array], cause: Report, dt: float, timeout: float
    ) -> Report | None:
        before, self._goals = self._goals, {}
        for goal, place in places.items():
            anchor, seconds = before.get(goal, (place, 0.0))
            self._goals[goal] = (anchor, seconds + dt) if _same(place, anchor) else (place, 0.0)
        if any(seconds >= timeout for _, seconds in self._goals.values()):
            self._goals = {}
            return Report(Status.GOAL_BLOCKED, cause.message)
        return None


def _same(a: Array, b: Array) -> bool:
    return bool(np.abs(a - b).max() < _PROGRESS)
