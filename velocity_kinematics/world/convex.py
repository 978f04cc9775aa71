"""Convex pieces: what every link and obstacle is made of when it is checked."""

from __future__ import annotations

import importlib
import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial import ConvexHull

from velocity_kinematics.errors import MissingDependencyError
from velocity_kinematics.model.arrays import Array
from velocity_kinematics.model.se3 import transform_points

# m. No size or offset may be larger: coal loses its precision, and at last crashes.
MAX_LENGTH = 1e4
# m. Moving each point by this much gives a flat mesh a volume, and a flat face a well-formed triangulation.
_JOGGLE = 1e-7
# coal counts a vertex's neighbours in one byte.
_MOST_NEIGHBOURS = 255
# Vertices per m of the grid on which a point is recognised as a vertex.
_VERTEX_GRID = 1e5
# A prism of this many sides is 0.5% wider than its cylinder.
_CYLINDER_SIDES = 32
# With the lattice's directions, this many faces put a hull's planes within a few percent of its distances.
_LARGEST_FACES = 60
# m. Against a point cloud, a hull that stands out by less than this is as good as its parts.
_ENVELOPE_EXCESS = 0.008
_LATTICE = np.array([each for each in itertools.product(range(-2, 3), repeat=3) if math.gcd(*each) == 1])
_DIRECTIONS = _LATTICE / np.linalg.norm(_LATTICE, axis=1, keepdims=True)
# A shape that is added again in another place keeps its piece, and so what is known of that.
_remembered = lru_cache(maxsize=256)


def load_optional(module: str) -> Any:
    """A module that only collision checks need."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise MissingDependencyError(
            f"collision checks need {module} ({error}): pip install 'velocity_kinematics[collision]', "
            "or let rosdep install it"
        ) from None


@cache
def load_coal() -> Any:
    return load_optional("coal")


class Envelope(NamedTuple):
    """A piece as the planes that touch it, for measuring many points at once. It can be pickled."""

    centre: Array
    radius: float
    planes: Array
    """(4, k). The largest of (x, y, z, 1) @ planes is at most the point's distance."""
    parts: tuple[Envelope, ...]


@dataclass(frozen=True, eq=False)
class Piece:
    """A convex solid in its own frame. It contains the real shape, and `parts` contain it more tightly."""

    geometry: Any
    """coal's."""
    corners: Array
    """The piece lies within `rounding` of the hull of these points. A half-space has none."""
    rounding: float = 0.0
    excess: float = 0.0
    """How far the piece stands out from the real shape, in m."""
    parts: tuple[Piece, ...] = ()
    as_room: Callable[[Array], Piece | None] | None = None
    """For a mesh that may be a solid or a room: its walls alone, if the given point is within them."""

    def around(self, point: Array) -> Piece:
        """The piece, given that this point is in the air, as the arm's shoulder is."""
        return (self.as_room and self.as_room(point)) or self

    @cached_property
    def centre(self) -> Array:
        return 0.5 * (self.corners.min(axis=0) + self.corners.max(axis=0)) if self.bounded else np.zeros(3)

    @cached_property
    def radius(self) -> float:
        """Of a ball about `centre` that holds the piece."""
        if not self.bounded:
            return math.inf
        return float(np.linalg.norm(self.corners - self.centre, axis=1).max()) + self.rounding

    @property
    def bounded(self) -> bool:
        return len(self.corners) > 0

    @cached_property
    def envelope(self) -> Envelope:
        normals = _DIRECTIONS
        if not self.rounding:
            hull = ConvexHull(self.corners, qhull_options="QJ")
            a, b, c = self.corners[hull.simplices].transpose(1, 0, 2)
            faces, face_of = np.unique(hull.equations[:, :3].round(3), axis=0, return_inverse=True)
            areas = np.bincount(face_of.ravel(), np.linalg.norm(np.cross(b - a, c - a), axis=1))
            largest = faces[np.argsort(-areas)[:_LARGEST_FACES]]
            normals = np.vstack([normals, largest / np.linalg.norm(largest, axis=1, keepdims=True)])
        planes = np.vstack([normals.T, -(self.corners @ normals.T).max(axis=0) - self.rounding])
        parts = tuple(part.envelope for part in self.parts) if self.excess > _ENVELOPE_EXCESS else ()
        return Envelope(self.centre, self.radius, planes, parts)

    def has_vertex(self, point: Array) -> bool:
        """Whether the point is a vertex. A hull's vertices lie on the real shape."""
        x, y, z = point.tolist()
        return (round(x * _VERTEX_GRID), round(y * _VERTEX_GRID), round(z * _VERTEX_GRID)) in self._vertices

    def triangles(self) -> Array:
        """The surface of the finest parts, to be drawn: (k, 3, 3), anticlockwise from outside."""
        if self.parts:
            return np.concatenate([part.triangles() for part in self.parts])
        points = self.corners
        if self.rounding:
            points = (points[:, None] + self.rounding * _DIRECTIONS).reshape(-1, 3)
        hull = ConvexHull(points, qhull_options="QJ")
        triangles: Array = points[hull.simplices]
        a, b, c = triangles.transpose(1, 0, 2)
        inward = (np.cross(b - a, c - a) * hull.equations[:, :3]).sum(axis=1) < 0.0
        triangles[inward] = triangles[inward, ::-1]
        return triangles

    @cached_property
    def _vertices(self) -> frozenset[tuple[int, ...]]:
        return frozenset(map(tuple, np.rint(self.corners * _VERTEX_GRID).astype(np.int64).tolist()))


def box(size: Array) -> Piece:
    return _box(*size.tolist())


@_remembered
def _box(*size: float) -> Piece:
    corners = np.array(list(itertools.product((-0.5, 0.5), repeat=3))) * size
    return Piece(load_coal().Box(*size), corners)


@_remembered
def ball(radius: float) -> Piece:
    return Piece(load_coal().Sphere(radius), np.zeros((1, 3)), radius)


@_remembered
def capsule(radius: float, length: float) -> Piece:
    ends = np.array([[0.0, 0.0, -0.5 * length], [0.0, 0.0, 0.5 * length]])
    return Piece(load_coal().Capsule(radius, length), ends, radius)


@_remembered
def cylinder(radius: float, length: float) -> Piece:
    step = 2.0 * math.pi / _CYLINDER_SIDES
    rim = radius / math.cos(0.5 * step) * np.exp(1j * step * (np.arange(_CYLINDER_SIDES) + 0.5))
    corners = np.array([(each.real, each.imag, end * length) for each in rim for end in (-0.5, 0.5)])
    return Piece(load_coal().Cylinder(radius, length), corners)


def with_boxes_joined(pieces: list[tuple[Piece, Array]]) -> list[tuple[Piece, Array]]:
    """A link's posed pieces, with its boxes as the parts of one hull, so that one query serves them all."""
    boxes = [each for each in pieces if isinstance(each[0].geometry, load_coal().Box)]
    if len(boxes) < 2:
        return pieces
    corners = [transform_points(pose, piece.corners) for piece, pose in boxes]
    parts = tuple(polyhedron(*hull_of(each), 0.0, ()) for each in corners)
    every = np.concatenate(corners)
    whole = polyhedron(*hull_of(every), 0.5 * float(np.ptp(every, axis=0).max()), parts)
    return [
        (whole, np.eye(4)),
        *(each for each in pieces if not isinstance(each[0].geometry, load_coal().Box)),
    ]


def half_space() -> Piece:
    """All that lies below z = 0."""
    return Piece(load_coal().Halfspace(np.array([0.0, 0.0, 1.0]), 0.0), np.zeros((0, 3)))


def hull_of(points: Array) -> tuple[Array, Any]:
    """The vertices of the points' convex hull, and its triangles as indices into them."""
    random = np.random.default_rng(0)
    points = np.tile(points, (4, 1)) if len(points) < 4 else points
    points = points + random.uniform(-_JOGGLE, _JOGGLE, points.shape)
    while True:
        hull = ConvexHull(points, qhull_options="Qt Q12")
        points, triangles = points[hull.vertices], np.searchsorted(hull.vertices, hull.simplices)
        crowded = points[np.bincount(triangles.ravel()) > _MOST_NEIGHBOURS]
        if not len(crowded):
            return points, triangles
        # The tip of a finely divided cone: blunt it, so that several vertices share its neighbours.
        points = np.vstack([points, (crowded[:, None] + 10.0 * _JOGGLE * _DIRECTIONS).reshape(-1, 3)])


def polyhedron(vertices: Array, triangles: Any, excess: float, parts: tuple[Piece, ...]) -> Piece:
    """The piece for what `hull_of` gave."""
    mesh = load_coal().BVHModelOBB()  # It takes whole arrays; `coal.Convex` wants an object for each row.
    mesh.beginModel(len(triangles), len(vertices))
    mesh.addVertices(vertices)
    mesh.addTriangles(triangles.astype(np.int64))
    mesh.buildConvexRepresentation(False)
    return Piece(mesh.convex, vertices, 0.0, excess, parts)
