"""Which of the spaces that a mesh hides from view hold air, such as a room, and which hold material."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from velocity_kinematics.model.arrays import Array

# m. A sealed space that is narrower than this is the inside of a housing, and not worth any hulls.
_NARROWEST_HOLLOW = 0.15
# m. No arm works in a narrower room than this.
_NARROWEST_ROOM = 0.3
# These bound the time: the grid's cubes along the longest side, and the hidden spaces that are judged.
_CUBES_OF_SIDE, _MOST_SPACES = 64, 16
# Askew, so that none runs along a wall or through an edge.
_RAYS = np.random.default_rng(0).normal(size=(15, 3))
# m. Faces that are this near together are the two sides of one sheet, as SketchUp writes them.
_SAME_SHEET = 1e-5


@dataclass(frozen=True, eq=False)
class Hollows:
    """A coarse grid over the mesh, with a layer of air around it."""

    origin: Array
    cube: float
    air: NDArray[np.bool_]
    centres: Array
    """The middle of each hidden space that holds air."""
    in_doubt: tuple[NDArray[np.bool_], Array] | None
    """The cubes and the middle of the widest space that counts as material, if an arm would fit in it.

    A single closed sheet is a block or a room, and the mesh alone does not tell which.
    """

    @classmethod
    def of(cls, triangles: Array, points: Array, spacing: float) -> Hollows | None:
        """From `points` that cover the triangles at this spacing. `None` for a mesh that is too thin."""
        from scipy import ndimage  # A node that finds its meshes in the cache does without.

        extent = np.ptp(points, axis=0)
        if extent.min() < _NARROWEST_HOLLOW:
            return None
        cube = max(float(extent.max()) / _CUBES_OF_SIDE, 2.0 * spacing)
        origin = points.min(axis=0) - 1.5 * cube
        cubes = ((points - origin) / cube).astype(np.int64)
        wall = np.zeros(cubes.max(axis=0) + 2, bool)
        wall[tuple(cubes.T)] = True
        air = np.zeros_like(wall)
        for axis in range(3):
            passed = wall.cumsum(axis)
            air |= ~wall & ((passed == 0) | (passed == passed.take([-1], axis)))
        connected = ndimage.label(~wall)[0]
        spaces, count = ndimage.label(~wall & ~air)
        widths = 2.0 * cube * ndimage.distance_transform_cdt(~wall)
        centres, in_doubt = [], None
        for number in 1 + np.argsort(-np.bincount(spaces.ravel())[1:])[: min(count, _MOST_SPACES)]:
            space = spaces == number
            widest = np.unravel_index((widths * space).argmax(), space.shape)
            centre = origin + cube * (np.array(widest) + 0.5)
            if connected[widest] != connected[0, 0, 0] and widths[widest] < _NARROWEST_HOLLOW:
                continue
            if _is_air(triangles, centre):
                air |= space
                centres.append(centre)
            elif in_doubt is None and widths[widest] >= _NARROWEST_ROOM:
                in_doubt = space, centre
        return cls(origin, cube, air, np.reshape(centres, (-1, 3)), in_doubt)

    def emptied(self) -> Hollows:
        """With air in the space that is in doubt."""
        if self.in_doubt is None:
            return self
        space, centre = self.in_doubt
        return replace(self, air=self.air | space, centres=np.vstack([self.centres, centre]), in_doubt=None)

    def in_air(self, points: Array) -> NDArray[np.bool_]:
        cubes = np.clip(
            ((points - self.origin) / self.cube).astype(np.int64), 0, np.array(self.air.shape) - 1
        )
        return np.asarray(self.air[tuple(cubes.T)])


def _is_air(triangles: Array, point: Array) -> bool:
    """A ray from the air leaves each part that it enters, so it crosses an even number of faces.

    So does one from where two parts overlap, but its faces all point away.
    Most rays decide, because a mesh may have gaps.
    """
    a, b, c = (triangles - point).transpose(1, 0, 2)
    edges = np.stack([np.cross(a, b), np.cross(b, c), np.cross(c, a)])
    volumes = (edges[0] * c).sum(axis=1)
    even, windings = [], []
    for ray in _RAYS:
        sides = edges @ ray
        crossed = (sides * volumes > 0.0).all(axis=0)
        distances = np.sort(volumes[crossed] / sides[:, crossed].sum(axis=0))
        even.append((np.diff(distances, prepend=-1.0) > _SAME_SHEET).sum() % 2 == 0)
        windings.append(np.sign(volumes[crossed]).sum())
    return bool(np.mean(even) > 0.5 and min(windings) < 2)
