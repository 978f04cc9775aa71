"""Poses and screws for many postures at once. The postures are on the last axis throughout."""

from collections.abc import Callable

import numpy as np

from velocity_kinematics.model.arrays import Array
from velocity_kinematics.model.product import Product

# Postures in one slice of a batch: enough to hide the cost of NumPy's calls, and few enough for the cache.
_SLICE = 10_240

Filler = Callable[[Array, Array], None]


def in_slices(postures: Array, shape: tuple[int, int], fill: Filler) -> Array:
    """A matrix for each of `postures`, (..., n), which `fill(q, out)` writes for one slice at a time."""
    rows = postures.reshape(-1, postures.shape[-1])
    result = np.empty((*shape, len(rows)))
    for start in range(0, len(rows), _SLICE):
        fill(rows[start : start + _SLICE].T, result[..., start : start + _SLICE])
    return result.transpose(2, 0, 1).reshape(*postures.shape[:-1], *shape)


def fill_poses(product: Product, q: Array, out: Array) -> None:
    """The tip's pose, into (4, 4, count)."""
    *_, tip = product.walk(q)
    out[:3] = tip.swapaxes(0, 1)
    out[3] = np.eye(4)[3, :, None]


def fill_origins(product: Product, q: Array, out: Array) -> None:
    """The origin of each axis's frame, into (m, 3, count)."""
    for origin, frame in zip(out, product.walk(q), strict=False):
        origin[:] = frame[3]


def fill_screws(product: Product, q: Array, out: Array, point: Array | None = None) -> None:
    """Each axis's screw, into (6, m, count): about the base origin, or about a `point` in the tip frame."""
    walk, columns = product.walk(q), out.swapaxes(0, 1)
    for axis, column, frame in zip(product.axes, columns, walk, strict=False):
        if axis.slides:
            column[:3], column[3:] = 0.0, frame[2]
        elif point is None:
            column[:3] = frame[2]
            _cross(frame[3], frame[2], column[3:])
        else:
            column[:3], column[3:] = frame[2], frame[3]  # The origin waits there until the tip is known.
    if point is not None:
        centre = np.tensordot(np.append(point, 1.0), next(walk), 1)
        for axis, column in zip(product.axes, columns, strict=True):
            if not axis.slides:
                _cross(column[3:] - centre, column[:3], column[3:])


def _cross(a: Array, b: Array, out: Array) -> None:
    for row, (i, j) in enumerate(((1, 2), (2, 0), (0, 1))):
        np.subtract(a[i] * b[j], a[j] * b[i], out=out[row])
