"""The twists with which a curve leaves and reaches its poses: a spline's, but for corners and pauses."""

from typing import TypeVar

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy.interpolate import CubicSpline

from velocity_kinematics.model.arrays import Array

# rad and m: a change of velocity, times the time over which it is spread. The curve then strays from the
# straight legs by at most a quarter of this. A corner is rounded by so much, and a lesser kink is none.
_ROUNDING = np.array([0.015, 0.003])
# A bend is smooth if its second difference from pose to pose is less than this share of it. Eight poses on
# a circle give 0.59, and a hexagon gives 1.
_SMOOTH = 0.7
# So many bends in a row show a smooth motion. Three may line up by chance.
_RUN = 4
# m or rad. Two poses nearer than this are a pause.
_SAME = 1e-9

_T = TypeVar("_T", bound=np.generic)


def span_twists(times: Array, chords: Array) -> tuple[Array, Array]:
    """The twists at the start and at the end of each span, from its turn and shift, all as rows.

    They are continuous except at corners, which the rotation and the position each have on their own.
    """
    spans = np.diff(times)[:, None, None]
    moves = chords.reshape(-1, 2, 3)
    means = moves / spans
    corners = _corners(spans, means)
    # One spline serves all the smooth stretches, once the corners' jumps of velocity are taken out.
    jumps = np.cumsum(_padded(np.diff(means, axis=0) * corners, 1, 0), axis=0)
    travelled = np.cumsum(_padded((means - jumps) * spans, 1, 0), axis=0)
    slopes = CubicSpline(times - times[0], travelled)(times - times[0], 1)
    leaving, arriving = slopes[:-1] + jumps, slopes[1:] + jumps

    # A span at a corner is a parabola, and one with no smooth neighbour is straight.
    after, before = _padded(corners, 1, 0), _padded(corners, 0, 1)
    straight = _padded(corners, 1, 0, True) & _padded(corners, 0, 1, True)
    leaving, arriving = (
        np.select([straight, after], [means, 2.0 * means - arriving], leaving),
        np.select([straight, before], [means, 2.0 * means - leaving], arriving),
    )
    moving = _sizes(moves) > _SAME
    under_way = _padded(moving, 1, 0, True) & _padded(moving, 0, 1, True)
    leaving, arriving = (
        leaving * (under_way[:-1] | after & moving),
        arriving * (under_way[1:] | before & moving),
    )
    return leaving.reshape(-1, 6), arriving.reshape(-1, 6)


def rounded_corners(leaving: Array, arriving: Array) -> tuple[Array, Array]:
    """For each pose, one twist, and the seconds on either side in which the curve changes over to it."""
    sides = np.array([np.vstack([leaving[:1], arriving]), np.vstack([leaving, arriving[-1:]])])
    before, after = sides.reshape(2, -1, 2, 3)
    twists = 0.5 * (before + after) * (before.any(axis=2) & after.any(axis=2))[..., None]
    with np.errstate(divide="ignore"):
        seconds = (_ROUNDING / np.linalg.norm(after - before, axis=2)).min(axis=1)
    return twists.reshape(-1, 6), seconds


def _corners(spans: Array, means: Array) -> NDArray[np.bool_]:
    """Of the inner poses, those whose bend does not run smoothly through any `_RUN` of them in a row."""
    widths = 0.5 * (spans[1:] + spans[:-1])
    bends = np.diff(means, axis=0) / widths
    unexplained = _sizes(bends)
    if len(bends) >= _RUN:
        roughness = _windows(_sizes(np.diff(bends, 2, axis=0)), _RUN - 2).max(axis=3)
        least = _windows(_padded(roughness, _RUN - 1, _RUN - 1, np.inf), _RUN).min(axis=3)
        unexplained = np.minimum(unexplained, least)
    strays = unexplained * widths * np.maximum(spans[1:], spans[:-1]) > _ROUNDING[:, None]
    return np.asarray(strays & (unexplained > _SMOOTH * _sizes(bends)))


def _windows(rows: Array, count: int) -> Array:
    return sliding_window_view(rows, count, axis=0)


def _sizes(vectors: Array) -> Array:
    return np.asarray(np.linalg.norm(vectors, axis=2, keepdims=True))


def _padded(rows: NDArray[_T], before: int, after: int, value: float = 0.0) -> NDArray[_T]:
    padded = np.full((before + len(rows) + after, *rows.shape[1:]), value, rows.dtype)
    padded[before : before + len(rows)] = rows
    return padded
