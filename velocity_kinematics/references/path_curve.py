"""A smooth curve through timed poses."""

import copy
import math
from bisect import bisect_right
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from scipy.interpolate import CubicHermiteSpline, PPoly
from scipy.spatial.transform import Rotation

from velocity_kinematics.model.arrays import Array
from velocity_kinematics.model.se3 import rotation_of
from velocity_kinematics.references.path_corners import rounded_corners, span_twists

# The most of a span that the rounding of one corner takes, so that some is left between two.
_MOST_ROUNDED = 0.49
# rad. The factors of a smaller turn lose their digits, and are those of this one.
_TINY_TURN = 1e-3


class PathCurve:
    """A cubic spline through poses at increasing times, with a continuous twist.

    Where the poses do not describe a smooth motion, it keeps within 1 mm of the straight legs between them.
    It rests between two equal positions or rotations, before `start` and after `end`.
    """

    def __init__(self, times: ArrayLike, poses: ArrayLike, twists: Array | None = None) -> None:
        """`twists` prescribes the twist at each pose."""
        knots, frames = np.asarray(times, float), np.asarray(poses, float)
        self.start, self.end = float(knots[0]), float(knots[-1])
        chords = _chords(frames) if len(knots) > 1 else None
        if twists is None and chords is not None:
            knots, frames, twists = _with_corners(knots, frames, chords)
        self.knots, self._times = knots, knots.tolist()
        """The times of the poses, and those at which the rounding of a corner begins and ends."""
        self._rotations, self._positions = frames[:, :3, :3], frames[:, :3, 3]
        if twists is None or chords is None:
            return
        spans = np.diff(knots)[:, None]
        if len(spans) > len(chords):
            chords = _chords(frames)
        arriving = np.hstack([_turn_rates(chords[:, :3], twists[1:, :3]), twists[1:, 3:]])
        self._cubics = _cubics(spans, chords, twists[:-1], arriving)
        travelled = np.cumsum(np.vstack([np.zeros(6), chords]), axis=0)
        self._flat = CubicHermiteSpline(knots, travelled, twists)

    def placed(self, new_T_old: Array, delay: float) -> "PathCurve":
        """The same curve in another frame and so many seconds later, for a tenth of the work of a new one."""
        new, turn = copy.copy(self), new_T_old[:3, :3]

        def turned(vectors: Array) -> Array:
            return np.asarray(vectors.reshape(-1, 3) @ turn.T).reshape(vectors.shape)

        new.start, new.end, new.knots = self.start + delay, self.end + delay, self.knots + delay
        new._times, new._rotations = new.knots.tolist(), turn @ self._rotations
        new._positions = turned(self._positions) + new_T_old[:3, 3]
        if len(self.knots) > 1:
            new._cubics, new._flat = (
                turned(self._cubics),
                PPoly.construct_fast(turned(self._flat.c), new.knots),
            )
        return new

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
        inside = (self.start <= times) & (times <= self.end)
        return np.asarray(self._flat(times, 1) * inside[:, None])


def _with_corners(times: Array, poses: Array, chords: Array) -> tuple[Array, Array, Array]:
    """The times, poses and twists of the knots: those given, and one on each leg close to a corner."""
    spans = np.diff(times)
    leaving, arriving = span_twists(times, chords)
    twists, rounding = rounded_corners(leaving, arriving)
    sides = np.column_stack([rounding[:-1], rounding[1:]])
    span, at_end = np.nonzero(sides < _MOST_ROUNDED * spans[:, None])
    if not span.size:
        return times, poses, twists
    t = np.where(at_end, spans[span] - sides[span, 1], sides[span, 0])[:, None]
    linear, square, cube = _cubics(spans[:, None], chords, leaving, arriving)[span].swapaxes(0, 1)
    moved, rates = t * (linear + t * (square + t * cube)), linear + t * (2.0 * square + 3.0 * t * cube)
    added = poses[span]
    added[:, :3, :3] = Rotation.from_rotvec(moved[:, :3]).as_matrix() @ added[:, :3, :3]
    added[:, :3, 3] += moved[:, 3:]
    # A knot that rounding of the times puts on another is left out.
    knots, order = np.unique(np.append(times, times[span] + t[:, 0]), return_index=True)
    return knots, np.concatenate([poses, added])[order], np.vstack([twists, rates])[order]


def _chords(poses: Array) -> Array:
    """The turn and the shift from each pose to the next, in base axes."""
    turns = Rotation.from_matrix(poses[1:, :3, :3] @ poses[:-1, :3, :3].swapaxes(1, 2)).as_rotvec()
    return np.hstack([turns, np.diff(poses[:, :3, 3], axis=0)])


def _cubics(spans: Array, chords: Array, leaving: Array, arriving: Array) -> Array:
    """For each span, the factors of t, t² and t³ in the turn and the shift from its first pose."""
    mean = chords / spans
    square, cube = 3.0 * mean - 2.0 * leaving - arriving, leaving + arriving - 2.0 * mean
    return np.stack([leaving, square / spans, cube / spans**2], axis=1)


def _turn_rates(turns: Array, omegas: Array) -> Array:
    """The inverse of `_angular_velocity`, for rows of each."""
    angles = np.maximum(np.linalg.norm(turns, axis=1, keepdims=True), _TINY_TURN)
    across = np.cross(turns, omegas)
    second = (1.0 - 0.5 * angles / np.tan(0.5 * angles)) / angles**2
    return np.asarray(omegas - 0.5 * across + second * np.cross(turns, across))


def _angular_velocity(turn: Sequence[float], rate: Sequence[float]) -> list[float]:
    """ω of exp([turn]), when the rotation vector `turn` changes at this rate.

    It is (I + first [turn] + second [turn]²) rate, written out because it runs in every step.
    """
    angle = max(math.hypot(*turn), _TINY_TURN)
    first, second = (1.0 - math.cos(angle)) / angle**2, (angle - math.sin(angle)) / angle**3
    (x, y, z), (a, b, c) = turn, rate
    d, e, f = y * c - z * b, z * a - x * c, x * b - y * a
    return [
        a + first * d + second * (y * f - z * e),
        b + first * e + second * (z * d - x * f),
        c + first * f + second * (x * e - y * d),
    ]
