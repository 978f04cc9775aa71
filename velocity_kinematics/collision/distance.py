"""The places at which two solids are near each other."""

from __future__ import annotations

import heapq
import math
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from velocity_kinematics.collision.convex import Piece, load_coal
from velocity_kinematics.collision.solids import CloudSolid, Placement, Solid
from velocity_kinematics.model.arrays import Array
from velocity_kinematics.model.se3 import rotation_of

# A hull stands for its parts while it stands out by less than this share of the way to the margin.
_COARSENESS = 0.3
# The most pairs of hulls that are reported for two solids.
_MOST_PLACES = 6
# rad. The far end of a face is found while the face is this near to parallel with what it nears. A joint at
# 2 rad/s stops within it.
_TILT = 0.25
# m. Places nearer together than this move alike, and count as one.
_SAME_PLACE = 0.004
# Tilts are about axes that lie askew in the solid's frame, so that they favour neither end of an edge.
_SKEW, _OTHER_SKEW = (0.8, 0.53, 0.28), (-0.28, 0.8, -0.53)
# m beyond the margin, within which a cloud's single balls are measured, and not its blocks.
_CLOUD_DETAIL = 0.03
# Of a cloud's places that are almost equally near, the outermost is taken: 1 m further out is worth this.
_OUTWARD = 0.1
_OCTANT_BITS = np.array([1, 2, 4])


class Place(NamedTuple):
    """The second solid is `distance` from `point` of the first, along `normal`; in the base frame."""

    distance: float
    point: list[float]
    normal: list[float]

    def other_point(self) -> list[float]:
        """The point of the second solid."""
        return [at + self.distance * along for at, along in zip(self.point, self.normal, strict=True)]


class Gauge:
    """Measures with coal. It holds coal's scratch values, so each thread needs its own."""

    def __init__(self) -> None:
        self._coal = coal = load_coal()
        self._request, self._result = coal.DistanceRequest(), coal.DistanceResult()
        self._dot, self._at_dot, self._lift = coal.Sphere(0.0), coal.Transform3s(), coal.Transform3s()

    def nearest(self, at: Placement, first: Solid, second: Solid | CloudSolid, within: float) -> Place | None:
        """The nearest place of the finest hulls, if it is nearer than `within`."""
        if isinstance(second, CloudSolid):
            places = _cloud_places(at, first, second, within, within)
            return places[0] if places else None
        poses = at.transform(first), at.transform(second)
        found, _ = self._search(first.piece, second.piece, poses, within, math.inf, 1)
        return found[0][0] if found else None

    def places(
        self, at: Placement, first: Solid, second: Solid | CloudSolid, within: float, margin: float
    ) -> tuple[list[Place], float]:
        """The places nearer than `within`, nearest first, and a distance that the rest of the pair keeps.

        Two flat faces have no one nearest point, so the corners of their overlap are places too.
        """
        if isinstance(second, CloudSolid):
            return _cloud_places(at, first, second, within, margin + _CLOUD_DETAIL), within
        poses = at.transform(first), at.transform(second)
        found, rest = self._search(first.piece, second.piece, poses, within, margin, _MOST_PLACES)
        if not found:
            return [], rest
        nearest, a, b = found[0]
        # Against a large convex obstacle, such as a table, the corners are those of the whole solid.
        if not second.piece.parts and b.radius > first.piece.radius:
            a = first.piece
        places = [nearest]
        for place, _, _ in found[1:]:
            if _is_new(place.point, [each.point for each in places]):
                places.append(place)
        # A ball has one nearest point, and the corners of a piece that is small for its gap move alike.
        if min(a.radius, b.radius) > nearest.distance - margin and 1 not in (len(a.corners), len(b.corners)):
            places += self._corners(a, b, poses, places)
        return places, within

    def _measure(self, a: Any, at_a: Any, b: Any, at_b: Any) -> Place:
        result = self._result
        result.clear()
        distance = self._coal.distance(a, at_a, b, at_b, self._request, result)
        point, normal = result.getNearestPoint1().tolist(), result.normal.tolist()
        if math.isnan(point[0] + normal[0]):  # Shapes that coincide: any way out is as good as another.
            return Place(min(0.0, distance), at_a.getTranslation().tolist(), [0.0, 0.0, -1.0])
        return Place(distance, point, normal)

    def _search(
        self, a: Piece, b: Piece, poses: tuple[Any, Any], within: float, margin: float, most: int
    ) -> tuple[list[tuple[Place, Piece, Piece]], float]:
        """Best first through both trees of hulls: no part is nearer than the hull around it."""
        at_a, at_b = poses
        place = self._measure(a.geometry, at_a, b.geometry, at_b)
        queue, count = [(place.distance, 0, place, a, b)], 0
        found: list[tuple[Place, Piece, Piece]] = []
        while queue and queue[0][0] < within and len(found) < most:
            distance, _, place, a, b = heapq.heappop(queue)
            enough = max(_COARSENESS * (distance - margin), 0.0)
            loose_a = _looseness(a, at_a, place.point, enough) if a.parts else 0.0
            loose_b = _looseness(b, at_b, place.other_point(), enough) if b.parts else 0.0
            if not (loose_a or loose_b):
                found.append((place, a, b))
                continue
            for each in (
                [(part, b) for part in a.parts] if loose_a > loose_b else [(a, part) for part in b.parts]
            ):
                place, count = self._measure(each[0].geometry, at_a, each[1].geometry, at_b), count + 1
                heapq.heappush(queue, (place.distance, count, place, *each))
        return found, queue[0][0] if queue else within

    def _corners(self, a: Piece, b: Piece, poses: tuple[Any, Any], known: list[Place]) -> list[Place]:
        """Tilt the smaller piece four ways, and measure from each point of it that would then be nearest.

        Each is the true distance of a point of the piece, so none forbids a motion that is free.
        """
        nearest, swapped, coal, result = known[0], b.radius < a.radius, self._coal, self._result
        small, large, at_small, at_large = (b, a, *poses[::-1]) if swapped else (a, b, *poses)
        toward = np.negative(nearest.normal) if swapped else np.array(nearest.normal)
        pivot = coal.Transform3s(_frame_along(toward.dot(at_small.getRotation())), small.centre)
        # It is lifted by as much as the tilt lowers any point: the distance of overlapping shapes is slow.
        self._lift.setTranslation(toward * (min(nearest.distance, 0.0) - _TILT * small.radius))
        lifted, from_pivot = self._lift * at_small * pivot, pivot.inverse()
        seen, places = [place.other_point() if swapped else place.point for place in known], []
        for tilt in _tilts():
            tilted = lifted * tilt * from_pivot
            result.clear()
            coal.distance(small.geometry, tilted, large.geometry, at_large, self._request, result)
            local = tilted.inverse().transform(result.getNearestPoint1())
            point = at_small.transform(local)
            if _is_new(here := point.tolist(), seen) and (not small.parts or small.has_vertex(local)):
                seen.append(here)
                self._at_dot.setTranslation(point)
                ends = (self._dot, self._at_dot), (large.geometry, at_large)
                places.append(self._measure(*ends[swapped], *ends[not swapped]))
        return places


def _looseness(piece: Piece, at: Any, point: list[float], enough: float) -> float:
    """How much further the parts may be than this point of their hull; 0 where that is not worth asking."""
    if piece.excess <= enough or piece.has_vertex(at.inverse().transform(np.array(point))):
        return 0.0
    return piece.excess


def _is_new(point: list[float], seen: list[list[float]]) -> bool:
    """False for NaN, too."""
    return min([math.dist(point, each) for each in seen]) > _SAME_PLACE


def _frame_along(direction: Array) -> Array:
    """A rotation whose z is the unit vector `direction`."""
    x, y, z = direction.tolist()
    u, v, w = _SKEW if abs(x * _SKEW[0] + y * _SKEW[1] + z * _SKEW[2]) < 0.95 else _OTHER_SKEW
    a, b, c = v * z - w * y, w * x - u * z, u * y - v * x
    length = math.hypot(a, b, c)
    a, b, c = a / length, b / length, c / length
    return np.array([[a, y * c - z * b, x], [b, z * a - x * c, y], [c, x * b - y * a, z]])


@cache
def _tilts() -> list[Any]:
    turns = ((_TILT, 0.0, 0.0), (-_TILT, 0.0, 0.0), (0.0, _TILT, 0.0), (0.0, -_TILT, 0.0))
    return [load_coal().Transform3s(rotation_of(turn), np.zeros(3)) for turn in turns]


def _cloud_places(
    at: Placement, solid: Solid, other: CloudSolid, within: float, detail: float
) -> list[Place]:
    """The nearest place, and one in each octant around the solid: a cloud may be on all sides of it."""
    pose = at.pose(solid.body) @ solid.body_T_piece
    distances, points, normals = other.cloud.near(solid.piece.envelope, pose, within, detail)
    if not len(distances) or distances[nearest := int(distances.argmin())] >= within:
        return []
    offsets = points - solid.piece.centre
    order = (distances - _OUTWARD * np.sqrt(np.einsum("ij,ij->i", offsets, offsets))).argsort()
    _, firsts = np.unique((offsets > 0.0).dot(_OCTANT_BITS)[order], return_index=True)
    chosen = list(dict.fromkeys([nearest, *order[firsts].tolist()]))
    rotation = pose[:3, :3].T
    points, normals = points[chosen].dot(rotation) + pose[:3, 3], normals[chosen].dot(rotation)
    return list(map(Place, distances[chosen].tolist(), points.tolist(), normals.tolist()))
