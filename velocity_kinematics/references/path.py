"""The reference of a curve through timed poses."""

import numpy as np

from velocity_kinematics.references.commands import PathCommand, capped
from velocity_kinematics.references.path_entry import enter
from velocity_kinematics.references.path_timing import Timing, stopping_share
from velocity_kinematics.references.reference import Clock, MovingTool, Reference, Target, error_to


class PathReference(Reference[PathCommand, MovingTool]):
    """The path has a time of its own. Under "slide" that is the servo's.

    Under "stop" it runs only as fast as the tool does.
    """

    def __init__(self) -> None:
        self._command: PathCommand | None = None
        self._timing: Timing | None = None
        self._behind = 0.0
        self._rate = self._haste = 1.0
        self._keeps_time = self._running = False

    def target(self, command: PathCommand, tool: MovingTool, clock: Clock, slides: bool) -> Target:
        now, dt = clock.time + clock.delay, clock.dt
        self._keeps_time = slides
        if not _same(command, self._command):
            self._take(command, tool, now)
        self._command, course, time = command, self._course, now - self._behind
        self._running, rate = time < course.end, 1.0
        if self._running and not slides:
            if self._timing is None or not self._timing.holds(now):
                self._timing = Timing(course, tool, time, now)
            rate = self._timing.rate(time, self._behind, self._rate / (clock.override or 1.0), dt)
        self._haste = max(rate, 1.0)

        rotation, position, twist = course.at(time + 0.5 * rate * dt)
        if self._running and slides:
            rate = stopping_share(twist, tool, course.end - time)
        start, end = course.curve.start, course.curve.end
        covered = min(max(time - start, 0.0) / (end - start), 1.0) if start < end else 0.0
        twist, error = capped((twist * rate).tolist())[0], error_to(tool, rotation, position)
        progress = covered if self._running else 1.0
        return Target(twist, error, share=min(rate, 1.0), final=not self._running, progress=progress)

    def advance(self, share: float, dt: float) -> None:
        if self._running and not self._keeps_time:
            self._rate = share * self._haste
            self._behind += (1.0 - self._rate) * dt

    def _take(self, command: PathCommand, tool: MovingTool, now: float) -> None:
        """A path that follows on a running one merges with it. Another, under "stop", is followed whole."""
        curve, waits = command.curve, not (self._running or self._keeps_time)
        first_span = float(command.times[:2].max()) - curve.start
        earliest = curve.start if waits else now if self._keeps_time else now - self._behind
        self._course, time, self._rate = enter(curve, first_span, tool, now, earliest, waits)
        self._behind, self._timing = now - time, None


def _same(new: PathCommand, old: PathCommand | None) -> bool:
    return new is old or (
        old is not None and np.array_equal(new.times, old.times) and np.array_equal(new.poses, old.poses)
    )
