"""A cloud's points, merged and counted in small cubes. The counts tell a surface from stray points."""

from __future__ import annotations

import itertools
import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from velocity_kinematics.model.arrays import Array

Mask = NDArray[np.bool_]

# m. Points are merged in cubes of this edge, about twice a depth camera's noise at 1 m.
CELL = 0.01
# m. A point further from the base than this has no cell. No arm's obstacle is there.
RANGE = 500.0
# A cloud of no more points than this is quick enough as it is, and so stays exact.
_FEW_POINTS = 1000
# So many points at a time stay in the processor's cache, which makes a large cloud three times as quick.
_CHUNK = 8192
# A cube's three indices make one whole number, which a float holds exactly.
_INDICES = 2.0**17
_DIGITS = _INDICES ** np.arange(3)
_ROWS_AROUND = np.array(list(itertools.product((0.0, -1.0, 1.0), repeat=2))) @ _DIGITS[1:]
_ROW_ENDS = np.array([[-1.0], [2.0]])
# A point's neighbourhood is three cubes wide. They are the smallest of these in which a surface has this many
# points, so that a rod which is one pixel wide still has six in a neighbourhood.
_EDGES, _POINTS_IN_A_CUBE = CELL * 2.0 ** np.arange(4), 4.0
LEAST_SUPPORT = 3.0
"""With fewer points than this in its neighbourhood, itself included, a point is lone."""


@dataclass(frozen=True, eq=False)
class Cells:
    """Balls of one `radius` that together contain the points."""

    centres: Array
    """(3, k)"""
    counts: Array
    radius: float

    @classmethod
    def of(cls, xyz: Array, pose: Array, reach: float = RANGE) -> Cells:
        """From (k, 3) points that `pose` moves, less those that are then beyond `reach` or not finite."""
        few, found, count = [np.empty((3, 0))], [np.empty(0)], 0
        with np.errstate(invalid="ignore", over="ignore"):
            for start in range(0, len(xyz), _CHUNK):
                columns = pose[:3, :3] @ xyz[start : start + _CHUNK].T + pose[:3, 3:]
                kept = np.einsum("ij,ij->j", columns, columns) < min(reach, RANGE) ** 2
                if (count := count + int(np.count_nonzero(kept))) <= _FEW_POINTS:
                    few.append(columns[:, kept])
                found.append(cube_numbers(columns, CELL)[kept])
        if count <= _FEW_POINTS:
            return cls(np.hstack(few), np.ones(count), 0.0)
        numbers, counts = np.unique(np.concatenate(found), return_counts=True)
        indices = np.floor(numbers / _DIGITS[:, None])
        indices[:2] -= _INDICES * indices[1:]
        return cls((indices - 0.5 * _INDICES + 0.5) * CELL, counts.astype(float), 0.5 * math.sqrt(3.0) * CELL)

    def without_lone_points(self) -> Array:
        """The centres, less those of lone points."""
        every = np.ones(len(self.counts), bool)
        return self.centres[:, Neighbourhoods(self).supported(every, LEAST_SUPPORT)]


class Neighbourhoods:
    """Counts the points around each cell, in cubes that suit the cloud's density."""

    def __init__(self, cells: Cells) -> None:
        self._counts = cells.counts
        for edge in _EDGES:
            self._cubes, self._cube_of = np.unique(cube_numbers(cells.centres, edge), return_inverse=True)
            if cells.counts.sum() >= _POINTS_IN_A_CUBE * len(self._cubes):
                break

    def support(self, of: Mask, among: Mask, enough: float | Array = math.inf) -> Array:
        """For each of the cells `of`, the points of the cells `among` around it, counted until `enough`."""
        cubes, support = self._cubes, np.zeros(len(of))
        running = np.append(0.0, np.bincount(self._cube_of, self._counts * among, len(cubes)).cumsum())
        for row in _ROWS_AROUND:
            counted = np.flatnonzero(of & (support < enough))
            first, last = cubes.searchsorted(cubes[self._cube_of[counted]] + row + _ROW_ENDS)
            support[counted] += running[last] - running[first]
        return support

    def supported(self, among: Mask, least: float | Array) -> Mask:
        """Those of the cells `among` that have at least this many of their points around them."""
        full = self._counts >= least
        return among & (full | (self.support(among & ~full, among, least) >= least))


def cube_numbers(columns: Array, edge: float) -> Array:
    """The number of the cube that each column's point lies in."""
    return np.asarray(_DIGITS @ np.floor(columns * (1.0 / edge) + 0.5 * _INDICES))
