"""Trajectories: a window of the latest steps, stamped for the near future, and a tail that brakes.

    now           now + latency
     │                 │
  ●──┼─●───●───●───●───●╌╌╌╌○╌╌╌╌╌╌╌╌○ at rest
  └─── the window ─────┘└─ the tail ─┘

Consecutive messages agree on all that the controller is about to play, so it does not matter when each
arrives. Each begins in the past: before a message's first point, the controller's setpoint would be the
measured state, and its feedback would do nothing.

A point is the middle of a step, with that step's velocity. The controller's cubic between two such points
has exactly the servo's acceleration, where the ends of the steps would give up to three times as much.
"""

import math
from collections import deque
from collections.abc import Sequence
from operator import sub, truediv

from scipy.interpolate import CubicHermiteSpline

from velocity_kinematics.control.tail import Waypoint
from velocity_kinematics.model.arrays import Array
from velocity_kinematics.runtime.outputs.controller_clock import MAX_DRIFT, ControllerClock
from velocity_kinematics.runtime.outputs.senders import Sender, Setpoint, Trajectory
from velocity_kinematics.runtime.outputs.settings import OutputSettings

_HISTORY = 0.002  # s that a window begins before the last cycle, for a controller that read its clock early.
_HOLD_TIME = 0.25  # s of rest that end a motion, so that a late message is not refused as lying in the past.
_CLOCK_STEP = 0.02  # s, beyond a period, by which the clock must part from the steps to count as set.
_DRIFT_TIME = 4.0  # s in which the steps catch up with a drifting clock: too slowly for the arm to feel it.
_SHORTEST_SEGMENT = 1e-6  # s: keeps the times increasing when they are rounded to nanoseconds.
_SAME_POSITION = 1e-9  # rad
# Steps with nearly the same acceleration share a segment. At 1 kHz that saves two thirds of the points.
_LONGEST_SEGMENT = 0.0065  # s: short enough to lie in the future for as long as it grows.
_SAME_ACCELERATION = 0.02  # Of the limit.


class TrajectorySender(Sender):
    def __init__(self, columns: Sequence[int], settings: OutputSettings, clock: ControllerClock) -> None:
        super().__init__(columns, settings)
        self._stamped = True  # Chosen at the start of each motion.
        self._clock = clock
        self._window: deque[Waypoint] = deque()
        # Times count from `_origin`, since seconds from 1970 have too few digits left for a smooth curve.
        self._origin = self._now = self._step_end = 0.0
        self._shift = 0.0  # How far the controller's clock was ahead at `_origin`, if it is not ours.
        self._gained = 0.0  # What it has gained on ours since.
        self._history = _HISTORY
        self._lead = self.latency
        self._usually_ahead: float | None = None  # The steps' end less the clock, after the first cycle.
        self._acceleration = [0.0] * len(self.columns)  # At the start of the newest segment.
        self._rest = Waypoint(0.0, ())

    @property
    def latency(self) -> float:
        """Seconds from a step until the controller's setpoint has its velocity."""
        return max(1 / self.settings.rate + self.settings.trajectory_buffer, self.settings.trajectory_lead)

    def follow(self, setpoint: Setpoint, measured: Array | None, now: float, dt: float) -> Trajectory | None:
        if not (setpoint.moving or self.active):
            return None
        position, velocity = self._own(setpoint.position.tolist()), self._own(setpoint.velocity.tolist())
        if not self.active:
            self._start([q - v * dt for q, v in zip(position, velocity, strict=True)], now, dt)
        elif now != self._now:
            self._after_cycle()
        self.active, self._now = setpoint.moving, now
        middle = [q - v * (dt / 2) for q, v in zip(position, velocity, strict=True)]
        if self._shift and self._stamped:
            pace = self._pace()
            self._gained += (pace - 1) * dt
            dt, velocity = dt * pace, [v / pace for v in velocity]
        self._step_end += dt
        self._append(
            Waypoint(self._step_end - dt / 2, middle, velocity), self._own(setpoint.max_acceleration.tolist())
        )
        tail = setpoint.tail
        if len(tail) > 1 and tail[0].velocities == tail[1].velocities:
            tail = tail[1:]  # It coasts, so its first point lies on the way from the step to its second.
        return self._trajectory([self._in_window(point) for point in tail])

    def abandon(self) -> tuple[Sequence[float], float]:
        self.active = False
        self._window.clear()
        return self._rest.positions, self._rest.time - self._elapsed(self._now)

    def _start(self, position: list[float], now: float, dt: float) -> None:
        """Begin a motion from rest. If the controller still plays the end of the last one, that is kept."""
        window, still = self._window, [0.0] * len(position)
        if not (
            window
            and self._now <= now
            and self._elapsed(now) < self._step_end + self._history
            and math.dist(position, window[-1].positions) < _SAME_POSITION
        ):
            self._read_clock()
            self._origin, self._gained, self._step_end = now, 0.0, -math.inf
            window.clear()
            window.append(Waypoint(-self._history, position, still))
        self._step_end = max(self._step_end, self._elapsed(now) + self._lead - 1 / self.settings.rate / 2)
        if self._step_end - dt / 2 > window[-1].time + _SHORTEST_SEGMENT:
            window.append(Waypoint(self._step_end - dt / 2, position, still))
        self._acceleration, self._usually_ahead = [math.inf] * len(position), None

    def _read_clock(self) -> None:
        """Choose how a motion is stamped."""
        clock, stamps = self._clock, self.settings.trajectory_stamps
        self._stamped = clock.agrees if stamps == "auto" else stamps == "always"
        self._shift, self._lead, self._history = 0.0, self.latency, _HISTORY
        if clock.is_ours:  # The offset may be only a delay, so the window is made to suit both.
            self._lead += max(clock.offset, 0.0)
            self._history += max(-clock.offset, 0.0)
        elif stamps == "auto":
            self._shift = clock.offset
            self._history += MAX_DRIFT

    def _pace(self) -> float:
        """The controller's seconds in one of ours. If its clock has run away, the stamps end."""
        drift = self._clock.offset - self._shift - self._gained
        self._stamped = abs(drift) <= MAX_DRIFT
        return 1.0 + drift / _DRIFT_TIME if self._stamped else 1.0

    def _elapsed(self, now: float) -> float:
        """A time of ours as one of the window's."""
        return now - self._origin + self._gained

    def _append(self, point: Waypoint, max_acceleration: list[float]) -> None:
        window = self._window
        interval = point.time - window[-1].time
        acceleration = [change / interval for change in map(sub, point.velocities, window[-1].velocities)]
        changes = map(truediv, map(sub, acceleration, self._acceleration), max_acceleration)
        if (
            len(window) > 1
            and point.time - window[-2].time < _LONGEST_SEGMENT
            and max(map(abs, changes)) < _SAME_ACCELERATION
        ):
            window.pop()
        else:
            self._acceleration = acceleration
        window.append(point)

    def _after_cycle(self) -> None:
        """Once all steps of a cycle are known: follow a clock that has been set, and drop what is past."""
        ahead, window = self._step_end - self._elapsed(self._now), self._window
        if self._usually_ahead is None:
            self._usually_ahead = ahead
        elif abs(ahead - self._usually_ahead) > _CLOCK_STEP + 1 / self.settings.rate:
            self._origin -= ahead - self._usually_ahead
            self._stamped = self._stamped and not self._shift  # Another clock was not set along with ours.
        while len(window) > 1 and window[1].time <= self._elapsed(self._now) - self._history:
            window.popleft()

    def _in_window(self, point: Waypoint) -> Waypoint:
        """A point of the tail, in this controller's joints and the window's time."""
        return Waypoint(self._step_end + point.time, self._own(point.positions), self._own(point.velocities))

    def _own(self, values: Sequence[float]) -> list[float]:
        return [*map(values.__getitem__, self.columns)]

    def _trajectory(self, tail: list[Waypoint]) -> Trajectory:
        steps = list(self._window)
        tail = tail or [steps[-1]._replace(time=steps[-1].time + _HOLD_TIME)]
        self._rest = tail[-1]
        if self._stamped:
            return Trajectory(self._origin + self._shift, steps, tail)
        start = min(self._elapsed(self._now), steps[-1].time - 2 * _SHORTEST_SEGMENT)
        times, positions, velocities, *_ = zip(*steps, strict=True)
        curve, on_curve = CubicHermiteSpline(times, positions, velocities), max(start, times[0])
        steps = [
            Waypoint(start, curve(on_curve).tolist(), curve(on_curve, 1).tolist()),
            *(each for each in steps if each.time > start + _SHORTEST_SEGMENT),
        ]
        steps, tail = ([each._replace(time=each.time - start) for each in part] for part in (steps, tail))
        return Trajectory(0.0, steps, tail)
