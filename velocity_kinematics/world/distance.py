"""Distances at one posture: between convex pieces, from a ball to a wall, and from a piece to a cloud."""

from __future__ import annotations

import math
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from velocity_kinematics.model.arrays import Array
from velocity_kinematics.model.se3 import rotation_of
from velocity_kinematics.world.convex import Piece, ball, load_coal
from velocity_kinematics.world.solids import CloudSolid, Placement, Solid, Wall

# rad. The far end of a face is found while the face is this near to parallel with what it nears. A joint at
# 2 rad/s stops within it.
_TILT = 0.25
# Tilts are about axes that lie askew in the piece's frame, so that they favour neither end of an edge.
_SKEW, _OTHER_SKEW = (0.8, 0.53, 0.28), (-0.28, 0.8, -0.53)
# Of a cloud's places that are almost equally near, the outermost is taken: 1 m further out is worth this.
_OUTWARD = 0.1
_OCTANT_BITS = np.array([1, 2, 4])


class Place(NamedTuple):
    """The second solid is `distance` from `point` of the first, along `normal`."""

    distance: float
    point: Array
    normal: Array

    @property
    def other_point(self) -> Array:
        """The point of the second solid."""
        return self.point + self.distance * self.normal


def piece_place(a: Piece, at_a: Any, b: Piece, at_b: Any) -> Place:
    """The nearest place of two pieces at these coal poses, or the deepest if they overlap."""
    coal = load_coal()
    result = coal.DistanceResult()
    distance = coal.distance(a.geometry, at_a, b.geometry, at_b, _request(), result)
    point, normal = result.getNearestPoint1(), result.normal.copy()
    if math.isnan(point.item(0) + normal.item(0)):  # They coincide: any way out is as good as another.
        return Place(min(0.0, distance), at_a.getTranslation().copy(), np.array([0.0, 0.0, -1.0]))
    return Place(distance, point, normal)


def corner_places(a: Piece, at_a: Any, b: Piece, at_b: Any, nearest: Place) -> list[Place]:
    """Two flat faces have no one nearest point, so the corners of their contact patch are places too.

    They are the points of `a` that would be nearest if it were tilted four ways. Each place is the true
    distance of such a point, so none forbids a motion that is free.
    """
    coal = load_coal()
    pivot = coal.Transform3s(_frame_along(nearest.normal.dot(at_a.getRotation())), a.centre)
    # It is lifted by as much as the tilt lowers any point: the distance of overlapping pieces is slow.
    lift, at_point = coal.Transform3s(), coal.Transform3s()
    lift.setTranslation(nearest.normal * (min(nearest.distance, 0.0) - _TILT * a.radius))
    lifted, from_pivot, places = lift * at_a * pivot, pivot.inverse(), []
    for tilt in _tilts():
        tilted = lifted * tilt * from_pivot
        corner = tilted.inverse().transform(piece_place(a, tilted, b, at_b).point)
        at_point.setTranslation(at_a.transform(corner))
        places.append(piece_place(_point(), at_point, b, at_b))
    return places


def wall_place(at: Placement, sphere: Solid, wall: Wall) -> Place:
    """In the base frame."""
    centre, radius = sphere.centre.dot(at.frames[sphere.body]), sphere.piece.rounding
    distance, outward = wall.shape.clearance(centre)
    return Place(distance - radius, centre - radius * outward, -outward)


def cloud_places(at: Placement, solid: Solid, other: CloudSolid, within: float, detail: float) -> list[Place]:
    """The nearest place, and then one in each octant around the solid: a cloud may be on all sides of it.

    They are in the base frame. Beyond `detail` m, a block of the cloud stands for its points.
    """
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
    return list(map(Place, distances[chosen].tolist(), points, normals))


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


@cache
def _point() -> Piece:
    return ball(0.0)


@cache
def _request() -> Any:
    return load_coal().DistanceRequest()
