"""The supervisor's states, and the one table of transitions that the node and `JobServo` both go by."""

import math
from collections.abc import Callable
from enum import Enum, auto
from typing import NamedTuple

from velocity_kinematics.contact.reports import NOTICE_TIME, Report
from velocity_kinematics.control.status import ARRIVALS, Status

ENDS = (*ARRIVALS, Status.OFF_TARGET)
"""These stay in the status until the next command."""
# s of rest for which a status is shown, where that is not NOTICE_TIME. An arm that did not follow needs a
# person, and gives no further sign. How a goal ended stays until the next command.
_SHOWN_FOR = {Status.NOT_FOLLOWING: 3.0, **dict.fromkeys((*ENDS, Status.GOAL_BLOCKED), math.inf)}


class State(Enum):
    STARTING = "Something that the servo needs has not arrived yet."
    IDLE = "No command is in force. The arm brakes or rests."
    ACTIVE = "A command or a job is in force."
    FAULT = "A fault has cancelled the commands. The arm brakes, and takes new ones."
    BLOCKED = "The joint states, the clock, a controller or the scene are missing. Commands are dropped."
    RECOVERING = "After a stall, the controller stops the arm. Commands wait."
    PAUSED = "Commands are dropped until `~/pause_servo` resumes."
    STOPPING = "The arm brakes, and the node exits."


class Event(Enum):
    COMMAND = auto()  # This step has something to carry out.
    DONE = auto()  # It has not: the command was reached, withdrawn or not renewed.
    FAULT = auto()
    QUIET = auto()  # The arm has rested for long enough that a person has seen the status.
    BLOCK = auto()  # A cause that lasts. It is repeated in each cycle, as is CLEAR.
    STALL = auto()
    CLEAR = auto()  # Nothing blocks the servo, and no stall is being waited out.
    PAUSE = auto()
    RESUME = auto()
    STOP = auto()


class Transition(NamedTuple):
    sources: tuple[State, ...]
    event: Event
    target: State
    cancels: bool = False
    """Whether every command and job ends, so that only a new message moves the arm."""


RUNNING = (State.IDLE, State.ACTIVE, State.FAULT)
TRANSITIONS = (
    Transition((State.STARTING,), Event.BLOCK, State.STARTING),
    Transition((State.STARTING,), Event.CLEAR, State.IDLE),
    Transition(RUNNING, Event.COMMAND, State.ACTIVE),
    Transition((State.IDLE, State.ACTIVE), Event.DONE, State.IDLE),
    Transition(RUNNING, Event.FAULT, State.FAULT, cancels=True),
    Transition((State.IDLE, State.FAULT), Event.QUIET, State.IDLE),
    Transition((*RUNNING, State.RECOVERING, State.BLOCKED), Event.BLOCK, State.BLOCKED, cancels=True),
    Transition((State.BLOCKED,), Event.CLEAR, State.FAULT, cancels=True),
    Transition((*RUNNING, State.RECOVERING), Event.STALL, State.RECOVERING),
    Transition((State.RECOVERING,), Event.FAULT, State.RECOVERING, cancels=True),
    Transition((State.RECOVERING,), Event.CLEAR, State.FAULT),
    Transition((*RUNNING, State.STARTING, State.BLOCKED, State.RECOVERING), Event.PAUSE, State.PAUSED, True),
    Transition((State.PAUSED,), Event.RESUME, State.IDLE, cancels=True),
    Transition(tuple(State), Event.STOP, State.STOPPING, cancels=True),
)
"""An event that is not listed for a state changes nothing there."""

_TABLE = {(source, each.event): each for each in TRANSITIONS for source in each.sources}


class StateMachine:
    """The state, and the report of the event that led to it. `cancel` ends every command and job."""

    def __init__(self, cancel: Callable[[], None]) -> None:
        self.state = State.STARTING
        self.report: Report | None = None
        self._cancel = cancel
        self._shown_for = math.inf  # s of rest until QUIET

    @property
    def running(self) -> bool:
        """Whether commands are carried out."""
        return self.state in RUNNING

    @property
    def takes_commands(self) -> bool:
        return self.running or self.state is State.RECOVERING

    def fire(self, event: Event, report: Report | None = None) -> None:
        transition = _TABLE.get((self.state, event))
        if transition is None:
            return
        self.state = transition.target
        if self.state is not State.FAULT or report:  # A cause that is over is still shown for a while.
            self.report = report
        self._shown_for = _SHOWN_FOR.get(self.report.status, NOTICE_TIME) if self.report else math.inf
        if transition.cancels:
            self._cancel()

    def rest(self, dt: float) -> None:
        """The arm has rested for another `dt` seconds."""
        self._shown_for -= dt
        if self._shown_for <= 0.0:
            self.fire(Event.QUIET)
