"""Goals: commands whose sender learns how they ended. One runs at a time."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Generator
from typing import TypeVar

from velocity_kinematics.contact.reports import Fault, Report
from velocity_kinematics.control.status import Status
from velocity_kinematics.errors import InputError, VelocityKinematicsError, listing, suggestion
from velocity_kinematics.runtime.states import Event
from velocity_kinematics.runtime.supervisor import Supervisor

T = TypeVar("T")
Steps = Generator[None, None, T]
"""Work that is spread over cycles. It yields until the next one, and is closed if its goal ends early."""


class Goal(ABC):
    """Making one checks it, and raises `InputError`. It has no effect until a `GoalRunner` starts it."""

    def __init__(self, supervisor: Supervisor, source: str, speed: float = 0.0) -> None:
        if not 0.0 <= speed <= 1.0:
            raise InputError(f"speed is a share of the limits, from 0 to 1, not {speed:g}")
        self.supervisor, self.source, self.speed = supervisor, source, speed or 1.0
        self.now = 0.0
        """The node's time."""
        self.progress = 0.0

    @abstractmethod
    def run(self) -> Steps[Report]:
        """Returns how it arrived, or raises why it did not."""

    def named_tip(self, tip: str) -> str:
        tips = self.supervisor.arm.tips
        if not tip and len(tips) > 1:
            raise InputError(f"the goal must name its tip: {listing(tips)}")
        if tip and tip not in tips:
            raise InputError(f"no tip {tip!r}{suggestion(tip, tips)} Tips: {listing(tips)}")
        return tip or tips[0]

    def rest(self) -> Steps[None]:
        """Until the controllers have been sent the end of all motion."""
        supervisor = self.supervisor
        while True:
            yield
            if any(jobs.holds_tool for jobs in supervisor.runner.jobs.values()):
                raise Fault(Status.REPLACED, "the arm presses, is guided or looks, and that must end first")
            if supervisor.machine.running and supervisor.servo.at_rest and supervisor.finished:
                return


class GoalRunner:
    """A new goal, any other command that moves something, and whatever cancels commands all end a goal."""

    def __init__(self, supervisor: Supervisor) -> None:
        self.goal: Goal | None = None
        """The one that runs."""
        self._cancelled: Goal | None = None
        self._supervisor = supervisor
        supervisor.on_interruption = self._end

    def start(self, goal: Goal, now: float, on_end: Callable[[Report], None] = lambda _: None) -> None:
        """The goal takes the place of all commands. `on_end` is told what has ended it."""
        supervisor = self._supervisor
        self._end(Report(Status.REPLACED, goal.source))
        self.goal, self._steps, self._on_end = goal, goal.run(), on_end
        if not supervisor.machine.takes_commands:
            return self._end(supervisor.machine.report or supervisor.report)
        supervisor.arbiter.cancel()
        supervisor.machine.fire(Event.QUIET)  # How the last command ended is no feedback on this one.
        supervisor.has_goal, supervisor.goal_speed = True, goal.speed
        self.update(now)

    def cancel(self, goal: Goal) -> None:
        """The arm brakes, and the goal ends when it rests."""
        if goal is self.goal and goal is not self._cancelled:
            self._steps.close()
            self._steps, self._cancelled = _cancelled(goal), goal

    def update(self, now: float) -> None:
        """Call after each cycle."""
        if self.goal is None:
            return
        self.goal.now = now
        try:
            next(self._steps)
        except StopIteration as arrival:
            self._end(arrival.value)
        except VelocityKinematicsError as error:
            report = report_of(error)
            self._end(report)
            if report.status.is_fault:
                self._supervisor.fail(report)

    def _end(self, report: Report) -> None:
        if self.goal:
            self.goal = None
            self._steps.close()
            self._supervisor.has_goal, self._supervisor.goal_speed = False, 1.0
            self._on_end(report)


def report_of(error: VelocityKinematicsError) -> Report:
    return error.report if isinstance(error, Fault) else Report(Status.INVALID_COMMAND, str(error))


def _cancelled(goal: Goal) -> Steps[Report]:
    yield from goal.rest()
    return Report(Status.CANCELLED)
