"""Which request is in force for each tip."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from velocity_kinematics.contact.reports import Fault
from velocity_kinematics.control.status import Status
from velocity_kinematics.errors import InputError
from velocity_kinematics.references.commands import JOINTS, Command, HoldCommand
from velocity_kinematics.runtime.commands.path_request import PathRequest
from velocity_kinematics.runtime.commands.pose_stream import StreamSample
from velocity_kinematics.runtime.commands.requests import Request, RequestContext
from velocity_kinematics.runtime.job_runner import TipCommands
from velocity_kinematics.runtime.settings import SupervisorSettings

FRAME_PATIENCE = 0.25  # s that a pose waits for its frame, whose transform may be just behind it.
FRAME_FAULTS = Status.UNKNOWN_FRAME, Status.STALE_TRANSFORM
_SERIES_GAP = 1.0  # s. A request that comes later than this after the last finds the arm settled.

ContextOf = Callable[[str, Command | None, bool], RequestContext]
"""Makes the context of a tip, from its `previous` command and whether the request is `in_series`."""


@dataclass(slots=True)
class _Submission:
    request: Request
    source: str
    received: float
    command: Command | None = None
    """Kept where it cannot change from one step to the next."""


class Arbiter:
    """The newest request wins, but zeros stop only what came from their own source."""

    def __init__(self, tips: Sequence[str]) -> None:
        self.locks: dict[str, HoldCommand] = {}
        """The tips that keep their pose relative to another. A lock moves nothing, so it outlasts a fault."""
        self._tips = tuple(tips)
        self._entries: dict[str, _Submission] = {}
        self._previous: dict[str, tuple[Command, type[Request], float]] = {}
        self._just_placed: list[str] = []
        self._frame_missing_since: dict[str, float] = {}
        self._interruptions: Counter[str] = Counter()

    @property
    def requests(self) -> list[Request]:
        return [entry.request for entry in self._entries.values()]

    def interruptions(self, tip: str) -> int:
        """How often a tip's commands were cancelled, or it was asked for anything but a path."""
        return self._interruptions[tip] + self._interruptions[JOINTS]

    def submit(self, request: Request, source: str, now: float, tip: str) -> None:
        if request.is_zero:
            return self.withdraw(source)
        if self.locks and (request.for_joints or tip in self.locks):
            locked = next(iter(self.locks)) if request.for_joints else tip
            raise InputError(f"{locked!r} is locked to {self.locks[locked].relative_to!r}")
        key = JOINTS if request.for_joints and len(self._tips) > 1 else tip
        for displaced in self._tips if key == JOINTS else [JOINTS]:
            self._drop(displaced)
        self._entries[key] = _Submission(request, source, now)
        self._interruptions[key] += not isinstance(request, PathRequest)

    def withdraw(self, source: str) -> None:
        """End what came from this source."""
        for key in [key for key, entry in self._entries.items() if entry.source == source]:
            self._drop(key)

    def withdraw_stream(self, tip: str) -> None:
        """End a tip's stream of poses, until its next sample."""
        if tip in self._entries and isinstance(self._entries[tip].request, StreamSample):
            self._drop(tip)

    def lock(self, tip: str, to: str | None) -> None:
        """Make a tip keep its pose relative to another, or with `None` let it go."""
        if to is None:
            self.locks.pop(tip, None)
            return
        leader = to
        while leader != tip and leader in self.locks:
            leader = self.locks[leader].relative_to
        if leader == tip:
            raise InputError(f"{to!r} is locked to {tip!r} already")
        self._drop(tip)
        self._drop(JOINTS)
        if tip not in self.locks or self.locks[tip].relative_to != to:
            self.locks[tip] = HoldCommand(to)

    def cancel(self) -> None:
        self._interruptions[JOINTS] += 1
        for key in (*self._tips, JOINTS):
            self._drop(key)

    def arrive(self, hold: bool) -> bool:
        """The servo has arrived. If that is all that was asked, the requests end, and the result is true.

        With `hold`, those from a topic stay in force.
        """
        done = bool(self._entries) and all(each.is_goal if hold else each.has_end for each in self.requests)
        if done:
            self._entries.clear()
        return done

    def expire(self, now: float, settings: SupervisorSettings) -> str | None:
        """End the requests that have not been renewed in time, and return the source of one."""
        source = None
        for key, entry in list(self._entries.items()):
            if now - entry.received > entry.request.lifetime(settings):
                source = entry.source
                if isinstance(entry.request, StreamSample):  # Its next sample goes on from the last target.
                    del self._entries[key]
                    self._frame_missing_since.pop(key, None)
                else:
                    self._drop(key)
        return source

    def renew(self, now: float) -> None:
        """The clock has been set, which makes no request older or younger."""
        for entry in self._entries.values():
            entry.received = now
        self._frame_missing_since.clear()

    def place_again(self) -> None:
        """The arm was not quite where the last step's new requests took it to be."""
        for key in self._just_placed:
            self._previous.pop(key, None)
            if key in self._entries:
                self._entries[key].command = None

    def commands(self, context_of: ContextOf) -> TipCommands:
        """The commands in force. Raises a `Fault` if a frame cannot be placed."""
        self._just_placed = []
        return {
            key: command
            for key, entry in list(self._entries.items())
            if (command := entry.command or self._place(key, entry, context_of)) is not None
        }

    def _place(self, key: str, entry: _Submission, context_of: ContextOf) -> Command | None:
        request = entry.request
        previous, kind, received = self._previous.get(key, (None, None, -math.inf))
        in_series = kind is type(request) and entry.received - received < _SERIES_GAP
        context = context_of(key or self._tips[0], previous, in_series)
        try:
            command = request.command(context)
        except Fault as fault:
            if fault.report.status not in FRAME_FAULTS:
                raise
            since = self._frame_missing_since.setdefault(key, context.now)
            if request.waits_for_frame and context.now - since < FRAME_PATIENCE:
                return None
            raise
        self._frame_missing_since.pop(key, None)
        self._previous[key] = command, type(request), entry.received
        if not (in_series and isinstance(request, StreamSample)):  # That goes on from its last target.
            self._just_placed.append(key)
        if request.is_constant(context):
            entry.command = command
        return command

    def _drop(self, key: str) -> None:
        self._entries.pop(key, None)
        self._previous.pop(key, None)
        self._frame_missing_since.pop(key, None)
