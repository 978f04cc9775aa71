"""The reference of a route: straight lines through postures, with their corners rounded.

The curve c(s) has a time s of its own, which runs at the rate r. The joints accelerate at r² c″ + ṙ c′. The
first term caps r in each bend, and the second bounds how fast r² may fall toward the caps that lie ahead.
"""

import math

import numpy as np

from velocity_kinematics.model.arrays import Array, norm
from velocity_kinematics.references.commands import RouteCommand
from velocity_kinematics.references.reference import Clock, Pace, Reference, Target
from velocity_kinematics.references.route_curve import RouteCurve

# Shares of the joints' acceleration: the most for a bend, for a change of the rate, and for both together.
# The rest is for feedback.
_BENDING, _CHANGING, _BOTH = 0.7, 0.55, 0.9
# Share of the speed limits that is planned with, since they are known only at the ends of each piece.
_CRUISING = 0.995
# rad. An arm that is further than this from its place on the route goes there first.
_ASTRAY = 0.01
# Pieces that are timed at once, so that a long trajectory does not hold up a step.
_WINDOW = 2000
# A load that counts as none, and keeps a division finite.
_NO_LOAD = 1e-12


class RouteReference(Reference[RouteCommand, Array]):
    """The route's time runs only as fast as the arm does, so an arm that is held up stays on the route."""

    def __init__(self) -> None:
        self._command: RouteCommand | None = None
        self._timing: _SpeedProfile | None = None
        self._time = self._rate = self._whole_rate = 0.0

    def prepare(self, velocity: Array, pace: Pace) -> None:
        self._velocity, self._pace = velocity, pace

    def target(self, command: RouteCommand, q: Array, clock: Clock, slides: bool) -> Target:
        dt, override = clock.dt, clock.override or 1.0
        if not _same(command, self._command):
            self._join(command, q - 0.5 * dt * self._velocity)
        self._command, curve, time = command, self._curve, self._time
        if time >= curve.end:
            return Target(np.zeros_like(q), command.positions[-1] - q, final=True, progress=1.0, stops=True)

        piece, timed = curve.piece(time), command.times is not None
        if self._timing is None or not self._timing.holds(piece, self._pace):
            self._timing = _SpeedProfile(curve, piece, self._pace, 1.0 if timed else math.inf)
        highest, change = self._timing.at(piece, time, dt * override)
        error = curve.at(time + 0.5 * dt * self._rate)[0] - q
        change *= dt if norm(error) < _ASTRAY else -dt
        rate = min(highest, max(self._rate + change, 0.0) / override, (curve.end - time) / (dt * override))
        velocity = curve.at(time + 0.5 * dt * rate * override)[1] * rate
        self._whole_rate = 1.0 if timed else rate
        return Target(velocity, error, share=rate if timed else 1.0, progress=time / curve.end, stops=True)

    def advance(self, share: float, dt: float) -> None:
        self._rate = share * self._whole_rate
        self._time += self._rate * dt

    def _join(self, command: RouteCommand, q: Array) -> None:
        """The arm joins a route where it is, and at the speed that it has along it."""
        self._curve, self._timing = RouteCurve(command.positions, command.times), None
        self._time, self._rate = self._curve.nearest(q, _ASTRAY), 0.0
        if self._time < self._curve.end:
            tangent = self._curve.at(self._time)[1]
            self._rate = max(float(self._velocity.dot(tangent)), 0.0) / (norm(tangent) ** 2 + _NO_LOAD)


class _SpeedProfile:
    """The highest rate along some pieces of a curve, from which the joints can stop at the end of them."""

    def __init__(self, curve: RouteCurve, first: int, pace: Pace, fastest: float) -> None:
        knots = slice(first, first + _WINDOW + 1)
        self._first, self._pace, self._times = first, pace, curve.times[knots]
        self._to_the_end = self._times[-1] == curve.end
        tangents, spans = curve.tangents[knots], np.diff(self._times)
        efforts = tangents / pace.acceleration
        bends = np.abs(np.diff(efforts, axis=0)).max(axis=1) / spans + _NO_LOAD
        sizes = np.abs(efforts).max(axis=1) + _NO_LOAD
        self._speeds = np.minimum(_CRUISING / (pace.loads(curve.points[knots], tangents) + _NO_LOAD), fastest)
        # These three are of r², for each piece: its cap, half of its slope, and its cap at the piece's end.
        self._caps = np.minimum(_BENDING / bends, np.maximum(self._speeds[1:], self._speeds[:-1]) ** 2)
        shares = np.minimum(_BOTH - bends * self._caps, _CHANGING)
        self._changes = np.minimum(shares / np.maximum(sizes[1:], sizes[:-1]), self._caps / spans * _WINDOW)
        entries = np.append(np.minimum(self._caps, self._speeds[:-1] ** 2), 0.0)
        falls = np.append(0.0, np.cumsum(2.0 * self._changes * spans))
        self._exits = np.maximum(np.minimum.accumulate((entries + falls)[::-1])[::-1] - falls, 0.0)[1:]

    def holds(self, piece: int, pace: Pace) -> bool:
        return pace is self._pace and (self._to_the_end or piece < self._first + _WINDOW // 2)

    def at(self, piece: int, time: float, dt: float) -> tuple[float, float]:
        """The highest rate for a step from `time`, and how much the rate may change in a second."""
        piece -= self._first
        start, end = self._times[piece : piece + 2].tolist()
        before, after = self._speeds[piece : piece + 2].tolist()
        change, leaving = self._changes.item(piece), self._exits.item(piece)
        # The rate that braking has in mid-step: r² = leaving + 2 ṙ (end − time − r dt / 2).
        half = 0.5 * change * dt
        room = leaving + 2.0 * change * (end - time)
        braking = max(room / (half + math.sqrt(half * half + room)), math.sqrt(leaving))
        speed = 1.0 / np.interp(time, (start, end), (1.0 / before, 1.0 / after))
        return min(braking, float(speed), math.sqrt(self._caps.item(piece))), change


def _same(new: RouteCommand, old: RouteCommand | None) -> bool:
    return new is old or (
        old is not None
        and np.array_equal(new.positions, old.positions)
        and np.array_equal(np.asarray(new.times), np.asarray(old.times))
    )
