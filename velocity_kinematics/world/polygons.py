"""The triangles of a mesh file's polygons, which may be concave or have holes."""

import itertools

import numpy as np
from numpy.typing import NDArray

from velocity_kinematics.model.arrays import Array


def triangulate(corners: Array, counts: NDArray[np.int_]) -> Array:
    """(k, 3, 3) triangles of polygons whose corners follow each other, `counts` for each."""
    if counts.sum() != len(corners):
        raise ValueError(f"its polygons should have {counts.sum():,} corners, but have {len(corners):,}")
    starts = np.cumsum(counts) - counts
    triangles = [np.empty((0, 3, 3))]
    for count in np.unique(counts[counts >= 3]):
        polygons = corners[starts[counts == count, None] + np.arange(count)]
        fans = polygons[:, [(0, corner, corner + 1) for corner in range(1, count - 1)]]
        areas = np.cross(fans[:, :, 1] - fans[:, :, 0], fans[:, :, 2] - fans[:, :, 0])
        normals = areas.sum(axis=1)
        # A fan is the polygon itself unless one of its triangles folds back.
        folded = (np.einsum("pti,pi->pt", areas, normals) < 0.0).any(axis=1)
        triangles += [fans[~folded].reshape(-1, 3, 3), *map(_trapezoids, polygons[folded], normals[folded])]
    return np.concatenate(triangles)


def _trapezoids(polygon: Array, normal: Array) -> Array:
    """Cut into strips at each corner. Across a strip, the edges lead into and out of the polygon in turn."""
    up = np.abs(normal).argmin()
    across = np.cross(np.eye(3)[up], normal)
    ends = np.roll(polygon, -1, axis=0)
    lowest, highest = np.sort([polygon[:, up], ends[:, up]], axis=0)
    triangles = []
    for low, high in itertools.pairwise(np.unique(polygon[:, up])):
        a, b = (each[(lowest <= low) & (highest >= high)] for each in (polygon, ends))
        below, above = (a + (b - a) * ((at - a[:, [up]]) / (b - a)[:, [up]]) for at in (low, high))
        left, right = np.argsort((below + above) @ across).reshape(-1, 2).T
        triangles += [
            np.stack([below[left], below[right], above[right]], axis=1),
            np.stack([below[left], above[right], above[left]], axis=1),
        ]
    return np.concatenate(triangles)
