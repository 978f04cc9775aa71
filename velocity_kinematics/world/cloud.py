"""A point cloud as small balls in larger blocks, and its distance from a convex piece."""

from __future__ import annotations

import math
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from velocity_kinematics.model.arrays import Array
from velocity_kinematics.world.convex import Envelope

MAX_POINTS = 10_000_000
# m. Points are merged in cubes of this edge, about twice a depth camera's noise at 1 m.
CELL = 0.01
# m. A point further from the base than this has no cell. No arm's obstacle is there.
RANGE = 500.0
# A cloud of no more points than this is quick enough as it is, and so stays exact.
_FEW_POINTS = 1000
# So many points at a time stay in the processor's cache, which makes a large cloud three times as quick.
_CHUNK = 8192
_CELLS_ACROSS_BLOCK = 4
_BLOCK = CELL * _CELLS_ACROSS_BLOCK
# A cell's three indices make one whole number, which a float holds exactly.
_INDICES = 2.0**17
_DIGITS = _INDICES ** np.arange(3)


class Cloud:
    """Balls of one `radius` that together contain the points. Those of one block are next to each other."""

    def __init__(self, centres: Array, radius: float, blocks: Array) -> None:
        self.centres, self.radius, self._blocks = centres, radius, blocks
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
    def of(cls, xyz: Array, pose: Array, reach: float = RANGE) -> Cloud:
        """From (k, 3) points that `pose` moves, less those that are then beyond `reach` or not finite."""
        few, keys, count = [np.empty((3, 0))], [np.empty(0)], 0
        with np.errstate(invalid="ignore", over="ignore"):
            for start in range(0, len(xyz), _CHUNK):
                columns = pose[:3, :3] @ xyz[start : start + _CHUNK].T + pose[:3, 3:]
                kept = np.einsum("ij,ij->j", columns, columns) < min(reach, RANGE) ** 2
                if (count := count + int(np.count_nonzero(kept))) <= _FEW_POINTS:
                    few.append(columns[:, kept])
                # Neighbouring pixels mostly share a cell, so most repeats go before the sort.
                keys.append(_without_repeats(_keys(columns, CELL)[kept]))
        if count <= _FEW_POINTS:
            columns, radius = np.hstack(few), 0.0
        else:
            cells = np.floor(_without_repeats(np.sort(np.concatenate(keys))) / _DIGITS[:, None])
            cells[:2] -= _INDICES * cells[1:]
            columns, radius = (cells - 0.5 * _INDICES + 0.5) * CELL, 0.5 * math.sqrt(3.0) * CELL
        return cls.of_balls(columns, radius)

    @classmethod
    def of_balls(cls, columns: Array, radius: float) -> Cloud:
        """From the (3, k) centres, which lie within `RANGE`."""
        blocks = _keys(columns, _BLOCK)
        order = blocks.argsort()
        return cls(columns.T[order], radius, blocks[order])

    def without(self, pieces: Iterable[tuple[Envelope, Array]], padding: float) -> Cloud:
        """The cloud less the balls within `padding` of any piece, each of which has its pose."""
        kept = np.ones(len(self.centres), bool)
        for piece, pose in pieces:
            blocks, gaps, _ = self._blocks_near(piece, pose, padding)
            members = self._members(blocks[gaps < padding])
            local = _into(pose, self.centres[members])
            kept[members] &= _distances(piece, local, padding + self.radius)[0] >= padding + self.radius
        return Cloud(self.centres[kept], self.radius, self._blocks[kept])

    def near(
        self, piece: Envelope, pose: Array, within: float, exact_within: float
    ) -> tuple[Array, Array, Array]:
        """The distances below `within`, their points on the piece, and the normals there, in its frame.

        A distance is never too large. Beyond `exact_within` it is that of a whole block.
        """
        blocks, gaps, normals = self._blocks_near(piece, pose, within)
        opened = gaps < min(within, exact_within)
        whole = ~opened & (gaps < within)
        local = _into(pose, self.centres[self._members(blocks[opened])])
        distances, directions = _distances(piece, local, exact_within)
        middles = _into(pose, self._middles[blocks[whole]])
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
        distances, normals = _distances(piece, _into(pose, self._middles[blocks]), -math.inf)
        return blocks, distances - self._radii[blocks], normals

    def _members(self, blocks: NDArray[np.intp]) -> NDArray[np.intp]:
        counts = self._counts[blocks]
        ends = counts.cumsum()
        return np.asarray((self._starts[blocks] - ends + counts).repeat(counts) + np.arange(counts.sum()))


def _keys(columns: Array, edge: float) -> Array:
    """The number of the cube that each column's point lies in."""
    return np.asarray(_DIGITS @ np.floor(columns * (1.0 / edge) + 0.5 * _INDICES))


def _without_repeats(keys: Array) -> Array:
    return np.asarray(keys[np.diff(keys, prepend=-1.0) != 0.0])


def _into(pose: Array, points: Array) -> Array:
    local: Array = (points - pose[:3, 3]).dot(pose[:3, :3])
    return local


def _distances(piece: Envelope, points: Array, refine_within: float) -> tuple[Array, Array]:
    """Each point's height above the piece's highest plane, and that plane's normal."""
    padded = np.ones((len(points), 4))
    padded[:, :3] = points
    heights = padded.dot(piece.planes)
    highest = heights.argmax(axis=1)
    distances, normals = heights[np.arange(len(points)), highest], piece.planes[:3].T[highest]
    if piece.parts and (close := distances < refine_within).any():
        heights, directions = zip(
            *(_distances(each, points[close], refine_within) for each in piece.parts), strict=True
        )
        nearest = np.argmin(heights, axis=0), np.arange(len(heights[0]))
        distances[close], normals[close] = np.array(heights)[nearest], np.array(directions)[nearest]
    return distances, normals
