"""A mesh as a tree of convex hulls: the hull that stands out most is cut in two, until all are tight."""

from __future__ import annotations

import numpy as np
from scipy.spatial import ConvexHull

from velocity_kinematics.collision.convex import Piece, hull_of, polyhedron
from velocity_kinematics.collision.surface import Surface
from velocity_kinematics.model.arrays import Array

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


class _Node:
    """Some of the mesh, with its hull. `points` lie on its triangles, and `inner` on cuts within it."""

    def __init__(self, triangles: Array, points: Array, inner: Array, surface: Surface) -> None:
        self.triangles, self.points, self.inner = triangles, points, inner
        self.vertices, self.faces = hull_of(_distinct(np.vstack([triangles.reshape(-1, 3), inner])))
        self.excess, self.deepest = surface.excess(self.vertices[self.faces])
        self.halves: list[_Node] = []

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
            self.halves.append(_Node(triangles, points, np.vstack([inner, buried]), surface))

    def piece(self) -> Piece:
        parts = tuple(half.piece() for half in self.halves)
        return polyhedron(self.vertices, self.faces, self.excess, parts)


def split(triangles: Array) -> Piece:
    """The hull of these (k, 3, 3) triangles. At each depth, its parts together contain all of them."""
    surface = Surface(triangles)
    root = _Node(triangles, surface.points, np.empty((0, 3)), surface)
    area = ConvexHull(root.vertices, qhull_options="QJ").area
    allowed = int(np.clip(_ALLOWED_PER_AREA * area, _FEWEST_ALLOWED, _MOST_ALLOWED))
    leaves = [root]
    for _ in range(allowed - 1):
        node = max(leaves, key=lambda leaf: leaf.excess)
        if node.excess <= max(TOLERANCE, surface.cell):
            break
        node.cut(*_best_cut(node, surface.cell), surface)
        leaves.remove(node)
        leaves += node.halves
    return root.piece()


def _best_cut(node: _Node, cell: float) -> tuple[Array, float]:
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
