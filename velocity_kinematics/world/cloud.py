"""A point cloud as small balls in larger blocks, and its distance from a convex piece."""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import NDArray

from velocity_kinematics.model.arrays import Array
from velocity_kinematics.world.cells import CELL, RANGE, cube_numbers
from velocity_kinematics.world.convex import Envelope

MAX_POINTS = 10_000_000
_CELLS_ACROSS_BLOCK = 4
_BLOCK = CELL * _CELLS_ACROSS_BLOCK


class Cloud:
    """Balls of one `radius` that together contain the points. Those of one block are next to each other."""

    def __init__(self, centres: Array, radius: float, blocks: Array) -> None:
        self.centres, self.radius = centres, radius
        starts = np.flatnonzero(np.diff(blocks, prepend=-1))
        self._starts, self._counts = starts, np.diff(starts, append=len(blocks))
        if len(starts):
            low, high = np.minimum.reduceat(centres, starts), np.maximum.reduceat(centres, starts)
        else:
            low = high = centres
        self._middles = 0.5 * (low + high)
        self._squares = (self._middles**2).sum(axis=1)
        self._radii = 0.5 * np.linalg.norm(high - low, axis=1) + radius
        self.corners = np.array([low.min(axis=0, initial=RANGE), high.max(axis=0, initial=-RANGE)])
        """The lowest and the highest corner of a box around the centres."""

    @classmethod
    def of_balls(cls, columns: Array, radius: float) -> Cloud:
        """From the (3, k) centres, which lie within `RANGE`."""
        blocks = cube_numbers(columns, _BLOCK)
        order = blocks.argsort()
        return cls(columns.T[order], radius, blocks[order])

    def above(self, height: float) -> Cloud:
        """The balls whose centres are higher than this."""
        kept, blocks = self.centres[:, 2] > height, np.arange(0.0, len(self._counts)).repeat(self._counts)
        return Cloud(self.centres[kept], self.radius, blocks[kept])

    def near(
        self, piece: Envelope, pose: Array, within: float, exact_within: float
    ) -> tuple[Array, Array, Array]:
        """The distances below `within`, their points on the piece, and the normals there, in its frame.

        A distance is never too large. Beyond `exact_within` it is that of a whole block.
        """
        blocks, gaps, normals = self._blocks_near(piece, pose, within)
        opened = gaps < min(within, exact_within)
        whole = ~opened & (gaps < within)
        local = into(pose, self.centres[self._members(blocks[opened])])
        distances, directions = distances_from(piece, local, exact_within)
        middles = into(pose, self._middles[blocks[whole]])
        heights = np.concatenate([distances, gaps[whole] + self._radii[blocks[whole]]])
        directions = np.concatenate([directions, normals[whole]])
        points = np.concatenate([local, middles]) - heights[:, None] * directions
        return np.concatenate([distances - self.radius, gaps[whole]]), points, directions

    def _blocks_near(
        self, piece: Envelope, pose: Array, within: float
    ) -> tuple[NDArray[np.intp], Array, Array]:
        centre = pose[:3, :3].dot(piece.centre) + pose[:3, 3]
        reach = piece.radius + max(within, 0.0) + _BLOCK + self.radius
        blocks = np.flatnonzero(
            self._squares - self._middles.dot(2.0 * centre) < reach**2 - centre.dot(centre)
        )
        distances, normals = distances_from(piece, into(pose, self._middles[blocks]), -math.inf)
        return blocks, distances - self._radii[blocks], normals

    def _members(self, blocks: NDArray[np.intp]) -> NDArray[np.intp]:
        counts = self._counts[blocks]
        ends = counts.cumsum()
        return np.asarray((self._starts[blocks] - ends + counts).repeat(counts) + np.arange(counts.sum()))


def into(pose: Array, points: Array) -> Array:
    local: Array = (points - pose[:3, 3]).dot(pose[:3, :3])
    return local


def distances_from(piece: Envelope, points: Array, refine_within: float) -> tuple[Array, Array]:
    """Each point's height above the piece's highest plane, and that plane's normal."""
    padded = np.ones((len(points), 4))
    padded[:, :3] = points
    heights = padded.dot(piece.planes)
    highest = heights.argmax(axis=1)
    distances, normals = heights[np.arange(len(points)), highest], piece.planes[:3].T[highest]
    if piece.parts and (close := distances < refine_within).any():
        heights, directions = zip(
            *(distances_from(each, points[close], refine_within) for each in piece.parts), strict=True
        )
        nearest = np.argmin(heights, axis=0), np.arange(len(heights[0]))
        distances[close], normals[close] = np.array(heights)[nearest], np.array(directions)[nearest]
    return distances, normals
