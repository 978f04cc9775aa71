"""A smooth curve through timed poses."""

import math
from bisect import bisect_right
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from scipy.interpolate import CubicSpline

from velocity_kinematics.model.arrays import Array
from velocity_kinematics.model.se3 import rotation_of, rotation_vector

# m or rad. Two poses nearer than this are a pause.
_SAME = 1e-9
# A cubic whose end slopes are at most this many times its chord's does not overshoot.
_STEEPEST = 3.0
# rad. The factors of a smaller turn lose their digits, and are those of this one.
_TINY_TURN = 1e-3


class PathCurve:
    """A cubic spline through poses at increasing times, with a continuous twist.

    It rests between two equal positions or rotations, and swings little wider than the poses are apart,
    however uneven the times. Before `start` and after `end` it rests at the first or the last pose.
    """

    def __init__(self, times: ArrayLike, poses: ArrayLike, twists: Array | None = None) -> None:
        """`twists` prescribes the twist at each pose."""
        knots, frames = np.asarray(times, float), np.asarray(poses, float)
        self._knots, self._times = knots, knots.tolist()
        self.start, self.end = float(knots[0]), float(knots[-1])
        self._rotations, self._positions = frames[:, :3, :3], frames[:, :3, 3]
        if len(knots) == 1:
            return
        relative = self._rotations[1:] @ self._rotations[:-1].transpose(0, 2, 1)
        turns = [rotation_vector(each) for each in relative]
        chords = np.hstack([turns, np.diff(self._positions, axis=0)])
        spans = np.diff(knots)[:, None]
        twists = _twists(knots, chords) if twists is None else twists
        arriving = twists[1:].copy()
        arriving[:, :3] = [_turn_rate(*each) for each in zip(turns, twists[1:, :3].tolist(), strict=True)]
        self._cubics = _cubics(spans, chords, twists[:-1], arriving)
        self._flat = _cubics(spans, chords, twists[:-1], twists[1:])

    def at(self, time: float) -> tuple[Array, Array, Array]:
        """The rotation, the position and the twist (ω, then the origin's velocity), in base axes."""
        if not self.start <= time <= self.end or self.start == self.end:
            index = 0 if time < self.start else -1
            return self._rotations[index], self._positions[index], np.zeros(6)
        index = min(bisect_right(self._times, time), len(self._cubics)) - 1
        t = time - self._times[index]
        motion = np.array(((t, t * t, t * t * t), (1.0, 2.0 * t, 3.0 * t * t))).dot(self._cubics[index])
        moved, rate = motion.tolist()
        rotation = rotation_of(moved[:3]).dot(self._rotations[index])
        twist = np.array(_angular_velocity(moved[:3], rate[:3]) + rate[3:])
        return rotation, self._positions[index] + motion[0, 3:], twist

    def twists(self, times: Array) -> Array:
        """The twists at many times, as rows. Between the poses, it treats turns as if they added up."""
        if self.start == self.end:
            return np.zeros((len(times), 6))
        index = np.searchsorted(self._knots[1:-1], times, "right")
        t, cubics = (times - self._knots[index])[:, None], self._flat[index]
        inside = (self.start <= times) & (times <= self.end)
        return np.asarray(
            (cubics[:, 0] + t * (2.0 * cubics[:, 1] + 3.0 * t * cubics[:, 2])) * inside[:, None]
        )


def _cubics(spans: Array, chords: Array, leaving: Array, arriving: Array) -> Array:
    """For each span, the factors of t, t² and t³ in the turn and the shift from its first pose."""
    mean = chords / spans
    square, cube = 3.0 * mean - 2.0 * leaving - arriving, leaving + arriving - 2.0 * mean
    return np.stack([leaving, square / spans, cube / spans**2], axis=1)


def _twists(times: Array, chords: Array) -> Array:
    """The twist at each pose: the spline's, cut down where it would swing wide or move in a pause."""
    travelled = np.vstack([np.zeros(6), np.cumsum(chords, axis=0)])
    twists = CubicSpline(times - times[0], travelled)(times - times[0], 1).reshape(-1, 2, 3)
    lengths = np.linalg.norm(chords.reshape(-1, 2, 3), axis=2)
    # The neighbours count, because a span across a smooth reversal is short though its ends move.
    nearby = np.maximum.reduce([lengths, *_before_and_after(lengths)])
    fastest = np.where(lengths > _SAME, _STEEPEST * nearby / np.diff(times)[:, None], 0.0)
    allowed = np.minimum(np.vstack([fastest[:1], fastest]), np.vstack([fastest, fastest[-1:]]))
    share = np.minimum(allowed / np.maximum(np.linalg.norm(twists, axis=2), _SAME), 1.0)
    return np.asarray(twists * share[:, :, None]).reshape(-1, 6)


def _before_and_after(rows: Array) -> tuple[Array, Array]:
    return np.vstack([rows[:1], rows[:-1]]), np.vstack([rows[1:], rows[-1:]])


def _angular_velocity(turn: Sequence[float], rate: Sequence[float]) -> list[float]:
    """ω of exp([turn]), when the rotation vector `turn` changes at this rate."""
    angle = max(math.hypot(*turn), _TINY_TURN)
    return _series(turn, rate, (1.0 - math.cos(angle)) / angle**2, (angle - math.sin(angle)) / angle**3)


def _turn_rate(turn: Sequence[float], omega: Sequence[float]) -> list[float]:
    """The inverse of `_angular_velocity`."""
    angle = max(math.hypot(*turn), _TINY_TURN)
    return _series(turn, omega, -0.5, (1.0 - 0.5 * angle / math.tan(0.5 * angle)) / angle**2)


def _series(turn: Sequence[float], vector: Sequence[float], first: float, second: float) -> list[float]:
    """(I + first [turn] + second [turn]²) vector."""
    (x, y, z), (a, b, c) = turn, vector
    d, e, f = y * c - z * b, z * a - x * c, x * b - y * a
    return [
        a + first * d + second * (y * f - z * e),
        b + first * e + second * (z * d - x * f),
        c + first * f + second * (x * e - y * d),
    ]
