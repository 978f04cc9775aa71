"""A mesh as a tree of convex hulls: the hull that stands out most is cut in two, until all are tight."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import ConvexHull

from velocity_kinematics.model.arrays import Array
from velocity_kinematics.world.convex import Piece, hull_of, polyhedron
from velocity_kinematics.world.disk_cache import kept
from velocity_kinematics.world.surface import Surface, within_hull

# m. Two hulls that stand out by this much leave the default self-collision margin within about 10 mm.
TOLERANCE = 0.003
# The most hulls for a mesh the size of a link, and for each m² of a larger one's hull, such as a torso's.
_FEWEST_ALLOWED, _ALLOWED_PER_AREA, _MOST_ALLOWED = 32, 100.0, 256
# A cut is chosen from the hulls of this many points of the surface.
_TRIAL_POINTS = 200
# A cut leaves at least this share of the width on each side.
_THINNEST_SLICE = 0.08
# m. Each m² of a trial hull counts as this much volume, which favours compact halves where volumes tie.
_AREA_COST = 0.002
# Cells. A hull that lies on the mesh can be this far from the nearest of the surface's points.
_RESOLUTION = 1.5
# A flat face is a wall if it covers this share of its hull's outline.
_WALL_SHARE = 0.4
# This many faces are tried as walls, and this many places on a wall for the air before it.
_WALL_TRIALS = 16
# The cosine of the angle up to which two faces may belong to one wall.
_PARALLEL = 0.999
# m. A wall is flat to within this, which is well above the rounding of a file's numbers.
_FLATNESS = 1e-4


class _MeshPart:
    """Some of the mesh, with its hull. `points` lie on its triangles, and `inner` on cuts within it."""

    def __init__(self, triangles: Array, points: Array, inner: Array, surface: Surface) -> None:
        self.triangles, self.points, self.inner = triangles, points, inner
        self.vertices, self.faces = hull_of(_distinct(np.vstack([triangles.reshape(-1, 3), inner])))
        self.excess, self.deepest = surface.excess(self.vertices[self.faces])
        # A speck may lie far from any of the surface's points, and yet has nothing to cut.
        self.excess = min(self.excess, float(np.ptp(self.vertices, axis=0).max()))
        self.halves: list[_MeshPart] = []

    def cut(self, normal: Array, offset: float, surface: Surface) -> None:
        heights = self.vertices @ normal - offset
        edges = self.faces[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2)
        a, b = edges[heights[edges].prod(axis=1) < 0.0].T
        share = (heights[a] / (heights[a] - heights[b]))[:, None]
        section = self.vertices[a] + share * (self.vertices[b] - self.vertices[a])
        buried = section[surface.buried(section)]
        for side in (1.0, -1.0):
            points, inner = (
                each[side * (each @ normal - offset) <= 0.0] for each in (self.points, self.inner)
            )
            triangles = _clipped(self.triangles, side * normal, side * offset)
            self.halves.append(_MeshPart(triangles, points, np.vstack([inner, buried]), surface))

    def with_descendants(self) -> list[_MeshPart]:
        return [self, *(each for half in self.halves for each in half.with_descendants())]


class Hulls:
    """A tree of hulls round (k, 3, 3) triangles. At each depth, its parts together contain all of them.

    The work is done when it is needed. With `keep`, the result is kept on disk for later processes.
    """

    def __init__(self, triangles: Array, keep: bool = False) -> None:
        self._triangles, self._keep = triangles, keep

    def piece(self) -> Piece:
        *packed, in_doubt = self._solid
        piece, walls = _unpacked(*packed), cache(lambda: _unpacked(*self._walls))

        def as_room(point: Array) -> Piece | None:
            at, surface = point[None], self._surface
            return walls() if surface.emptied().outside(at)[0] and not surface.outside(at)[0] else None

        return replace(piece, as_room=as_room) if in_doubt else piece

    def completed(self) -> Hulls:
        """With all work done that a piece may need, for pickling."""
        if self._solid[-1]:
            _ = self._walls
        else:
            vars(self).pop("_surface", None)
        return self

    @cached_property
    def _surface(self) -> Surface:
        return Surface(self._triangles)

    @cached_property
    def _solid(self) -> Sequence[NDArray[Any]]:
        """The packed tree, and whether the mesh may also be a room."""

        def compute() -> list[NDArray[Any]]:
            in_doubt = bool(self._surface.hollows and self._surface.hollows.in_doubt)
            return [*_packed(_split(self._triangles, self._surface)), np.array(in_doubt)]

        return self._kept(b"solid", compute)

    @cached_property
    def _walls(self) -> Sequence[NDArray[Any]]:
        return self._kept(b"walls", lambda: _packed(_split(self._triangles, self._surface.emptied())))

    def _kept(self, kind: bytes, compute: Callable[[], list[NDArray[Any]]]) -> Sequence[NDArray[Any]]:
        return kept(kind + self._triangles.tobytes(), compute) if self._keep else compute()


def _packed(root: _MeshPart) -> list[NDArray[Any]]:
    """All vertices, all faces, and for each part its excess and its numbers of vertices, faces and halves."""
    parts = root.with_descendants()
    return [
        np.vstack([each.vertices for each in parts]),
        np.vstack([each.faces for each in parts]),
        np.array([each.excess for each in parts]),
        np.array([(len(each.vertices), len(each.faces), len(each.halves)) for each in parts]),
    ]


def _unpacked(vertices: Array, faces: NDArray[Any], excesses: Array, counts: NDArray[Any]) -> Piece:
    ends = counts[:-1].cumsum(axis=0).T
    columns = np.split(vertices, ends[0]), np.split(faces, ends[1]), excesses.tolist(), counts[:, 2]
    parts = zip(*columns, strict=True)

    def piece() -> Piece:
        own_vertices, own_faces, excess, halves = next(parts)
        return polyhedron(own_vertices, own_faces, excess, tuple(piece() for _ in range(halves)))

    return piece()


def _split(triangles: Array, surface: Surface) -> _MeshPart:
    root = _MeshPart(triangles, surface.points, np.empty((0, 3)), surface)
    area = ConvexHull(root.vertices, qhull_options="QJ").area
    allowed = int(np.clip(_ALLOWED_PER_AREA * area, _FEWEST_ALLOWED, _MOST_ALLOWED))
    leaves = [root]
    for _ in range(allowed - 1):
        node = max(leaves, key=lambda leaf: leaf.excess)
        if node.excess <= max(TOLERANCE, _RESOLUTION * surface.cell):
            break
        node.cut(*(_along_a_wall(node, surface) or _best_cut(node, surface.cell)), surface)
        leaves.remove(node)
        leaves += node.halves
    return root


def _along_a_wall(node: _MeshPart, surface: Surface) -> tuple[Array, float] | None:
    """The plane just before the wall that best spans the hull and faces air within it, if there is one.

    A room's or a bin's hulls lose no volume until most walls are cut off, so `_best_cut` is blind to them.
    """
    triangles = node.triangles[_area_vectors(node.triangles).any(axis=1)]
    if not len(triangles):
        return None
    vectors, hull = _area_vectors(triangles), _area_vectors(node.vertices[node.faces])
    areas = np.linalg.norm(vectors, axis=1)
    normals = vectors / areas[:, None]
    offsets = (normals * triangles[:, 0]).sum(axis=1)
    random = np.random.default_rng(0)
    beneath = (areas * (np.abs(normals @ node.deepest - offsets) < _FLATNESS)).argmax()
    reach = 2.0 * _RESOLUTION * surface.cell
    best, cut = _WALL_SHARE, None
    for face in {beneath, *random.choice(len(areas), _WALL_TRIALS, p=areas / areas.sum())}:
        parallel = np.abs(normals @ normals[face]) > _PARALLEL
        flats = triangles[parallel]
        heights = flats @ normals[face] - offsets[face]
        level = np.ptp(heights, axis=1) < _FLATNESS
        weights = areas[parallel] * level * (np.abs(heights[:, 0]) < _FLATNESS)
        share = weights.sum() / (0.5 * np.abs(hull @ normals[face]).sum())
        if share <= best:
            continue
        chosen = flats[random.choice(len(flats), _WALL_TRIALS, p=weights / weights.sum())]
        places = np.einsum("tc,tci->ti", random.dirichlet(np.ones(3), _WALL_TRIALS), chosen)
        for side in (1.0, -1.0):
            before = places + side * reach * normals[face]
            free = share * np.mean(surface.outside(before) & within_hull(node.vertices, before))
            if free > best:
                # The air may lie beyond the other face of a thin wall.
                steps = side * heights[level, 0]
                offset = side * offsets[face] + steps[steps < reach].max() + _FLATNESS
                best, cut = free, (side * normals[face], float(offset))
    return cut


def _area_vectors(triangles: Array) -> Array:
    return 0.5 * np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])


def _best_cut(node: _MeshPart, cell: float) -> tuple[Array, float]:
    """Of some planes through the middle and through the deepest hollow, the one that leaves least volume."""
    random = np.random.default_rng(0)
    chosen = random.choice(len(node.points), min(len(node.points), _TRIAL_POINTS), replace=False)
    points = np.vstack([random.permutation(node.vertices)[: _TRIAL_POINTS // 2], node.points[chosen]])
    longest = np.linalg.svd(node.vertices - node.vertices.mean(axis=0), full_matrices=False)[2][0]
    cuts: list[tuple[Array, float]] = []
    for normal in (longest, *np.eye(3)):
        heights = node.vertices @ normal
        low, width = float(heights.min()), float(np.ptp(heights))
        if width > cell or not cuts:
            hollow = np.clip((node.deepest @ normal - low) / width, _THINNEST_SLICE, 1.0 - _THINNEST_SLICE)
            cuts += [(normal, low + share * width) for share in (0.5, float(hollow))]

    def cost(cut: tuple[Array, float]) -> float:
        heights = points @ cut[0] - cut[1]
        # Each half gets the points nearest to the plane, moved onto it, so that no slab is lost between them.
        nearest = np.argsort(np.abs(heights))[: _TRIAL_POINTS // 8]
        section = points[nearest] - heights[nearest, None] * cut[0]
        halves = (np.vstack([points[side * heights <= 0.0], section]) for side in (1.0, -1.0))
        hulls = [ConvexHull(half, qhull_options="QJ") for half in halves]
        return float(sum(hull.volume + _AREA_COST * hull.area for hull in hulls))

    return min(cuts, key=cost)


def _clipped(triangles: Array, normal: Array, offset: float) -> Array:
    """What of the triangles lies at or below the plane."""
    heights = triangles @ normal - offset
    above = heights > 0.0
    count = above.sum(axis=1)
    kept = [triangles[count == 0]]
    for lone_above in (True, False):
        chosen = count == (1 if lone_above else 2)
        order = ((above[chosen] == lone_above).argmax(axis=1)[:, None] + np.arange(3)) % 3
        lone, b, c = np.take_along_axis(triangles[chosen], order[..., None], axis=1).transpose(1, 0, 2)
        at_lone, at_b, at_c = np.take_along_axis(heights[chosen], order, axis=1).T[..., None]
        on_b = lone + at_lone / (at_lone - at_b) * (b - lone)
        on_c = lone + at_lone / (at_lone - at_c) * (c - lone)
        made = [(on_b, b, c), (on_b, c, on_c)] if lone_above else [(lone, on_b, on_c)]
        kept += [np.stack(corners, axis=1) for corners in made]
    return np.concatenate(kept)


def _distinct(points: Array) -> Array:
    ordered = points[np.lexsort(points.T)]
    return np.asarray(ordered[np.append(True, (ordered[1:] != ordered[:-1]).any(axis=1))])
