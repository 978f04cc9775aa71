"""How far a hull stands out from a mesh.

The mesh may be open, inside out, or a heap of overlapping parts, as CAD exports are. So a point counts as
outside where it can be seen along one of the three axes, which needs neither normals nor closed surfaces.
"""

import math

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import cKDTree

from velocity_kinematics.model.arrays import Array

# m. Finer than this would not change what a margin of 5 mm lets the arm do.
_FINEST_CELL = 0.002
# These bound the time for a large mesh: cells on its surface, along one side, and along all its edges.
_CELLS_OF_AREA, _CELLS_OF_SIDE, _CELLS_OF_EDGES = 150_000, 600, 2_000_000
# Samples this far apart, in cells, leave no cell of a surface empty.
_SAMPLE_SPACING = 0.7
_ACROSS = ((1, 2), (0, 2), (0, 1))


class Surface:
    """Points on a mesh's triangles, and its depth as seen from six sides."""

    def __init__(self, triangles: Array) -> None:
        self._origin = triangles.min(axis=(0, 1))
        extent = triangles.max(axis=(0, 1)) - self._origin
        _, bases, heights = _longest_side_first(triangles)
        self.cell = max(
            _FINEST_CELL,
            math.sqrt(0.5 * bases.dot(heights) / _CELLS_OF_AREA),
            float(extent.max()) / _CELLS_OF_SIDE,
            float(bases.sum()) / _CELLS_OF_EDGES,
        )
        """The resolution, in m."""
        self._counts = (extent / self.cell).astype(np.int64) + 1
        samples = samples_on(triangles, _SAMPLE_SPACING * self.cell)
        _, first = np.unique(np.ravel_multi_index(self._cells(samples).T, self._counts), return_index=True)
        self.points: Array = samples[first]
        """One in each cell that the surface passes through."""
        self._tree = cKDTree(self.points, balanced_tree=False, compact_nodes=False)
        cells = self._cells(self.points)
        self._depths = []
        for axis, (u, v) in enumerate(_ACROSS):
            nearest = np.full((self._counts[u], self._counts[v]), self._counts[axis])
            farthest = np.full_like(nearest, -1)
            np.minimum.at(nearest, (cells[:, u], cells[:, v]), cells[:, axis])
            np.maximum.at(farthest, (cells[:, u], cells[:, v]), cells[:, axis])
            self._depths.append((nearest, farthest))

    def excess(self, hull: Array) -> tuple[float, Array]:
        """The furthest that a hull's triangles stand out, and the point of the mesh beneath that place."""
        samples = samples_on(hull, 3.0 * self.cell)
        outside = self._outside(samples)
        if not outside.any():
            return 0.0, hull[0, 0]
        distances, beneath = self._tree.query(samples[outside], eps=0.1)
        worst = distances.argmax()
        return float(distances[worst]), self.points[beneath[worst]]

    def buried(self, points: Array) -> NDArray[np.bool_]:
        """Which points are inside the mesh, and not just on its surface."""
        off_surface = self._tree.query(points, distance_upper_bound=self.cell)[0] > self.cell
        return np.asarray(off_surface & ~self._outside(points))

    def _outside(self, points: Array) -> NDArray[np.bool_]:
        """Which points are seen from some side. One in a cell of the surface is not."""
        cells, outside = self._cells(points), np.zeros(len(points), bool)
        for axis, ((u, v), (nearest, farthest)) in enumerate(zip(_ACROSS, self._depths, strict=True)):
            column = cells[:, u], cells[:, v]
            outside |= (cells[:, axis] < nearest[column]) | (cells[:, axis] > farthest[column])
        return outside

    def _cells(self, points: Array) -> NDArray[np.int64]:
        cells = ((points - self._origin) / self.cell).astype(np.int64)
        return np.asarray(np.clip(cells, 0, self._counts - 1))


def samples_on(triangles: Array, spacing: float) -> Array:
    """Points in rows along each triangle's longest side, so that a sliver costs one row."""
    turned, bases, heights = _longest_side_first(triangles)
    columns, rows = ((lengths / spacing).astype(np.int64) + 1 for lengths in (bases, heights))
    counts = columns * rows
    owner = np.repeat(np.arange(len(triangles)), counts)
    row, column = np.divmod(np.arange(len(owner)) - (np.cumsum(counts) - counts)[owner], columns[owner])
    along, up = ((column + 0.5) / columns[owner])[:, None], (row / rows[owner])[:, None]
    a, b, c = (turned[:, corner].take(owner, axis=0) for corner in range(3))
    return np.asarray((1.0 - up) * (a + along * (b - a)) + up * c)


def _longest_side_first(triangles: Array) -> tuple[Array, Array, Array]:
    """The triangles with their corners turned round, that side's length, and the height above it."""
    sides = np.roll(triangles, -1, axis=1) - triangles
    lengths = np.linalg.norm(sides, axis=2)
    order = (lengths.argmax(axis=1)[:, None] + np.arange(3)) % 3
    bases = lengths.max(axis=1)
    heights = np.linalg.norm(np.cross(sides[:, 0], sides[:, 1]), axis=1) / np.maximum(bases, 1e-12)
    return np.take_along_axis(triangles, order[..., None], axis=1), bases, heights
