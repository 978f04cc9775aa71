"""How far a hull stands out from a mesh.

The mesh may be open, inside out, or a heap of overlapping parts, as CAD exports are. So a point counts as
outside where it can be seen along one of the three axes, which needs neither normals nor closed surfaces.
It is also outside where it can be seen from one of the `Hollows` that hold air.
"""

from __future__ import annotations

import copy
import math

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import ConvexHull, cKDTree

from velocity_kinematics.model.arrays import Array
from velocity_kinematics.world.hollows import Hollows

# m. Finer than this would not change what a margin of 5 mm lets the arm do.
_FINEST_CELL = 0.002
# These bound the time for a large mesh: cells on its surface, along one side, and along all its edges.
_CELLS_OF_AREA, _CELLS_OF_SIDE, _CELLS_OF_EDGES = 150_000, 600, 2_000_000
# Samples this far apart, in cells, leave no cell of a surface empty.
_SAMPLE_SPACING = 0.7
# Far samples are slow to measure. Once a hull stands out by this many cells, one in this many is enough.
_SPARSE = 13


class Surface:
    """Points on a mesh's triangles, and which side of them is outside."""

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
        # For each axis, the surface's cells, numbered so that those of a column follow each other.
        self._columns = [
            np.r_[-1, np.sort(self._numbers(cells, axis)), self._counts.prod()] for axis in range(3)
        ]
        self.hollows = Hollows.of(triangles, self.points, self.cell)

    def emptied(self) -> Surface:
        """The same surface, with air in the space that `Hollows.in_doubt` names."""
        other = copy.copy(self)
        other.hollows = self.hollows and self.hollows.emptied()
        return other

    def excess(self, hull: Array) -> tuple[float, Array]:
        """The furthest that a hull's triangles stand out, and the point of the mesh beneath that place."""
        samples = samples_on(hull, 3.0 * self.cell)
        samples = samples[self.outside(samples)]
        if self.hollows and len(centres := self.hollows.centres):
            samples = np.vstack([samples, centres[within_hull(hull.reshape(-1, 3), centres)]])
        if not len(samples):
            return 0.0, hull[0, 0]
        distances, beneath = self._tree.query(samples[::-_SPARSE], eps=0.1)
        if distances.max() < _SPARSE * self.cell:
            distances, beneath = self._tree.query(samples, eps=0.1)
        worst = distances.argmax()
        return float(distances[worst]), self.points[beneath[worst]]

    def buried(self, points: Array) -> NDArray[np.bool_]:
        """Which points are inside the mesh, and not just on its surface."""
        off_surface = self._tree.query(points, distance_upper_bound=self.cell)[0] > self.cell
        return np.asarray(off_surface & ~self.outside(points))

    def outside(self, points: Array) -> NDArray[np.bool_]:
        """Which points are seen from some side, or from the air in a hollow. One on the surface is not."""
        cells, outside = self._cells(points), np.zeros(len(points), bool)
        for axis, taken in enumerate(self._columns):
            numbers = self._numbers(cells, axis)
            after = np.searchsorted(taken, numbers)
            # The surface's nearest cells on either side, counted from the start of the point's column.
            low, high = (taken[each] - numbers + cells[:, axis] for each in (after - 1, after))
            seen = (low < 0) | (high >= self._counts[axis])
            if self.hollows:
                middles = points.copy()
                middles[:, axis] = self._origin[axis] + 0.5 * (low + high + 1) * self.cell
                seen |= self.hollows.in_air(middles)
            outside |= seen & (taken[after] != numbers)
        return outside

    def _numbers(self, cells: NDArray[np.int64], axis: int) -> NDArray[np.int64]:
        order = [axis - 2, axis - 1, axis]
        return np.asarray(np.ravel_multi_index(cells.T[order], self._counts[order]))

    def _cells(self, points: Array) -> NDArray[np.int64]:
        cells = ((points - self._origin) / self.cell).astype(np.int64)
        return np.asarray(np.clip(cells, 0, self._counts - 1))


def within_hull(vertices: Array, points: Array) -> NDArray[np.bool_]:
    planes = ConvexHull(vertices, qhull_options="QJ").equations
    return np.asarray((points @ planes[:, :3].T + planes[:, 3] < 0.0).all(axis=1))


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
