"""Follow a curve through timed poses."""

import numpy as np

from velocity_kinematics.servo.commands import PathCommand
from velocity_kinematics.servo.look_ahead import STILL
from velocity_kinematics.servo.settings import ServoSettings
from velocity_kinematics.servo.status import Status
from velocity_kinematics.servo.tasks.path_curve import PathCurve
from velocity_kinematics.servo.tasks.path_route import enter
from velocity_kinematics.servo.tasks.path_timing import Timing, stopping_share
from velocity_kinematics.servo.tasks.pose import pursuit
from velocity_kinematics.servo.tasks.task import Clock, Goal, Tip, TipTask

# A rate that is this near to 1 is no slowing to speak of.
_ON_TIME = 0.999


class PathTask(TipTask[PathCommand]):
    """The path has a time of its own. Under "slide" that is the servo's.

    Under "stop" it runs only as fast as the tool does.
    """

    def __init__(self) -> None:
        self._command: PathCommand | None = None
        self._timing: Timing | None = None
        self._behind = 0.0
        self._rate = self._haste = 1.0
        self._keeps_time = self._running = False

    def goal(self, command: PathCommand, tip: Tip, clock: Clock, settings: ServoSettings) -> Goal:
        now, dt = clock.time + clock.delay, clock.dt
        self._keeps_time = slides = settings.on_limit == "slide"
        if not _same(command, self._command):
            self._take(command, tip, now)
        self._command, route, time = command, self._route, now - self._behind
        self._running, rate = time < route.end, 1.0
        if self._running and not slides:
            if self._timing is None or not self._timing.holds(now):
                self._timing = Timing(route, tip, time, now)
            rate = self._timing.rate(time, self._behind, self._rate / max(settings.speed_override, STILL), dt)
        self._haste = max(rate, 1.0)

        rotation, position, twist = route.at(time + 0.5 * rate * dt)
        if self._running and slides:
            rate = stopping_share(twist, tip, route.end - time)
        start, end = route.curve.start, route.curve.end
        covered = min(max(time - start, 0.0) / (end - start), 1.0) if start < end else 0.0
        return Goal(
            *pursuit(tip.tool, rotation, position, twist * rate, dt),
            slides,
            slides,
            share=min(rate, 1.0),
            status=Status.OK if rate > _ON_TIME else Status.ACCELERATION_LIMIT,
            arrived=None if self._running else Status.PATH_DONE,
            progress=covered if self._running else 1.0,
        )

    def advance(self, share: float, dt: float) -> None:
        if self._running and not self._keeps_time:
            self._rate = share * self._haste
            self._behind += (1.0 - self._rate) * dt

    def _take(self, command: PathCommand, tip: Tip, now: float) -> None:
        """A path that follows on a running one merges with it. Another, under "stop", is followed whole."""
        curve, waits = PathCurve(command.times, command.poses), not (self._running or self._keeps_time)
        first_span = float(command.times[:2].max()) - curve.start
        earliest = curve.start if waits else now if self._keeps_time else now - self._behind
        self._route, time, self._rate = enter(curve, first_span, tip, now, earliest, waits)
        self._behind, self._timing = now - time, None


def _same(new: PathCommand, old: PathCommand | None) -> bool:
    return new is old or (
        old is not None and np.array_equal(new.times, old.times) and np.array_equal(new.poses, old.poses)
    )
