"""The near places of one pair of solids, kept from step to step with as few queries as is safe.

A pair's `travel` is its levers times the way that each joint has gone, in m. Its distance changes by no more
than its travel does, so a distance plus the travel at which it was measured is a `bound` that lasts: at any
later time, the pair is at least `bound − travel` apart.
"""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from operator import attrgetter
from typing import Any, NamedTuple

from velocity_kinematics.collision.convex import Piece
from velocity_kinematics.collision.distance import Place, cloud_places, corner_places, piece_place, wall_place
from velocity_kinematics.collision.solids import CloudSolid, Obstacle, Placement, Solid, Wall

# A place is measured again when the travel since then is this share of its gap: at the margin, in each step.
_STALE_SHARE = 0.25
# A hull stands for its parts while it stands out by less than this share of the gap.
_COARSENESS = 0.3
# m of travel for which the corners of a contact patch last. They move little while a face slides.
_CORNERS_LAST = 0.01
# m. Places nearer together than this move alike, and count as one.
_SAME_PLACE = 0.001
# m of gap within which a cloud's single points are measured, and not its blocks. A query of a cloud also
# looks this much further than is needed, so that it lasts for some steps.
_CLOUD_DETAIL = 0.03

Anchor = tuple[float, ...]
"""A place as a point that is fixed to one body and a plane that is fixed to another, in these columns."""
POINT, ON_PLANE, NORMAL = 0, 1, 2
"""Four values each, in a body's frame: the point; where it was, in the plane's body; and the normal there."""
POINT_BODY, PLANE_BODY, DISTANCE = 12, 13, 14


class Found(NamedTuple):
    """A pair's near places."""

    anchors: list[Anchor]
    least: float
    """The pair is at least this far apart."""
    beyond: float
    """Its other places are this much further than was asked for."""


class Tracker(ABC):
    """Follows two solids, the first of which is on the arm."""

    @abstractmethod
    def near(self, at: Placement, travel: float, margin: float, reach: float) -> Found:
        """The places that may be within `reach` m of the margin."""

    @abstractmethod
    def nearest(self, at: Placement, within: float, travel: float = 0.0) -> Place | None:
        """The nearest place, in the base frame, if it is nearer than `within` m."""


def tracker(first: Solid, second: Obstacle, *, own: bool = False) -> Tracker:
    """`own` is for two solids of the arm."""
    if isinstance(second, CloudSolid):
        return _CloudTracker(first, second)
    if isinstance(second, Wall):
        return _WallTracker(first, second)
    return _HullTracker(first, second, own)


class _Node:
    """A hull of each solid, as last measured. Where one is too loose, `children` stand for the node."""

    __slots__ = ("a", "anchor", "b", "bound", "children", "looseness", "place", "poses", "travel")

    def __init__(self, a: Piece, b: Piece, poses: tuple[Any, Any], travel: float) -> None:
        self.a, self.b = a, b
        self.children: list[_Node] = []
        self.measure(poses, travel)

    def measure(self, poses: tuple[Any, Any], travel: float) -> None:
        self.place = piece_place(self.a, poses[0], self.b, poses[1])
        self.poses, self.travel, self.bound = poses, travel, self.place.distance + travel
        self.looseness: tuple[float, float] | None = None
        self.anchor: Anchor = ()


class _HullTracker(Tracker):
    """Branch and bound through both solids' trees of hulls. The search tree is kept for the next step.

    It measures in the frame of the larger solid's body, which holds the planes.
    """

    def __init__(self, first: Solid, second: Solid, own: bool) -> None:
        self._swapped, self._own = second.piece.radius < first.piece.radius, own
        self._small, self._large = (second, first) if self._swapped else (first, second)
        self._root: _Node | None = None
        self._posed: tuple[Placement, tuple[Any, Any]] | None = None
        self._corners: list[Anchor] = []
        self._corners_until = -math.inf

    def near(self, at: Placement, travel: float, margin: float, reach: float) -> Found:
        # Two links that are within their margin may get no nearer, so only their nearest places matter.
        nodes, beyond = self._search(at, travel, margin, reach, self._own)
        if not nodes:
            return Found([], margin + reach, beyond)
        nearest = min(nodes, key=_DISTANCE)
        if travel > self._corners_until:
            self._find_corners(at, travel, nearest, margin)
        for node in nodes:
            node.anchor = node.anchor or self._anchor(node.place, node.poses)
        corners = [each for each in self._corners if _differ(each, nearest.anchor)]
        return Found([node.anchor for node in nodes] + corners, min(map(_BOUND, nodes)) - travel, beyond)

    def nearest(self, at: Placement, within: float, travel: float = 0.0) -> Place | None:
        nodes, _ = self._search(at, travel, within, 0.0, True)
        place = min((node.place for node in nodes), key=attrgetter("distance"), default=None)
        if place is None or place.distance >= within:
            return None
        frame = at.frames[self._large.body]
        place = Place(place.distance, place.point.dot(frame[:3]) + frame[3], place.normal.dot(frame[:3]))
        return Place(place.distance, place.other_point, -place.normal) if self._swapped else place

    def _search(
        self, at: Placement, travel: float, limit: float, reach: float, sinks: bool
    ) -> tuple[list[_Node], float]:
        """The nodes within `reach` of `limit`, and how much further the others are.

        If the limit `sinks`, it falls to the least distance that is found.
        """
        found, others = [], [math.inf]

        def visit(node: _Node) -> None:
            nonlocal limit
            if node.bound - travel >= limit + reach:
                return others.append(node.bound)
            gap = max(node.place.distance - limit, 0.0)
            lasts = _STALE_SHARE * gap
            if node.children:  # Only a gap that makes the hulls tight enough is news.
                lasts = max(max(node.a.excess, node.b.excess) / _COARSENESS - gap, lasts)
            if travel - node.travel > lasts:
                node.measure(self._poses(at), travel)
                gap = max(node.place.distance - limit, 0.0)
                if max(node.a.excess, node.b.excess) <= _COARSENESS * gap:
                    node.children = []
                if node.place.distance >= limit + reach:
                    return others.append(node.bound)
            if not node.children and (node.a.parts or node.b.parts):
                node.looseness = node.looseness or _looseness(node.a, node.b, node.poses, node.place)
                if max(node.looseness) > _COARSENESS * gap:
                    node.children = [_Node(*each, self._poses(at), travel) for each in _halves(node)]
            if node.children:
                for child in sorted(node.children, key=_BOUND):
                    visit(child)
                node.bound = min(map(_BOUND, node.children))
            else:
                found.append(node)
                if sinks:
                    limit = min(limit, node.place.distance)

        if self._root is None:
            self._root = _Node(self._small.piece, self._large.piece, self._poses(at), travel)
        visit(self._root)
        return found, min(others) - travel - limit - reach

    def _find_corners(self, at: Placement, travel: float, node: _Node, margin: float) -> None:
        # Against a convex obstacle, such as a table, the corners are those of the whole solid.
        a, b = node.a if self._large.piece.parts else self._small.piece, node.b
        gap, poses = max(node.place.distance - margin, 0.0), self._poses(at)
        self._corners, self._corners_until = [], travel + max(_STALE_SHARE * gap, _CORNERS_LAST)
        # A ball has one nearest point, and the corners of a piece that is small for its gap move alike.
        if min(a.radius, b.radius) < gap or 1 in (len(a.corners), len(b.corners)):
            return
        for place in corner_places(a, poses[0], b, poses[1], node.place):
            anchor = self._anchor(place, poses)
            tight = _COARSENESS * max(place.distance - margin, 0.0)
            if all(_differ(anchor, each) for each in self._corners) and (
                max(_looseness(a, b, poses, place)) <= tight
            ):
                self._corners.append(anchor)

    def _poses(self, at: Placement) -> tuple[Any, Any]:
        if self._posed is None or self._posed[0] is not at:
            small, large = self._small, self._large
            self._posed = at, (at.transform(large.body, small.body) * small.transform, large.transform)
        return self._posed[1]

    def _anchor(self, place: Place, poses: tuple[Any, Any]) -> Anchor:
        point = self._small.transform.transform(poses[0].inverse().transform(place.point))
        return _anchor(point.tolist(), self._small.body, self._large.body, place)


class _WallTracker(Tracker):
    def __init__(self, sphere: Solid, wall: Wall) -> None:
        self._sphere, self._wall = sphere, wall

    def near(self, at: Placement, travel: float, margin: float, reach: float) -> Found:
        place = wall_place(at, self._sphere, self._wall)
        # The centre, and not the nearest point, which moves over the sphere as that turns.
        centre = place._replace(point=place.point - self._sphere.piece.rounding * place.normal)
        anchor = _anchor(self._sphere.centre[:3].tolist(), self._sphere.body, 0, centre)
        return Found([anchor], place.distance, math.inf)

    def nearest(self, at: Placement, within: float, travel: float = 0.0) -> Place | None:
        place = wall_place(at, self._sphere, self._wall)
        return place if place.distance < within else None


class _CloudTracker(Tracker):
    def __init__(self, solid: Solid, cloud: CloudSolid) -> None:
        self._solid, self._cloud = solid, cloud
        self._anchors: list[Anchor] = []
        self._fresh_until = self._rest_bound = -math.inf

    def near(self, at: Placement, travel: float, margin: float, reach: float) -> Found:
        if travel > self._fresh_until or self._rest_bound - travel < margin + reach:
            within, body = margin + reach + _CLOUD_DETAIL, self._solid.body
            places = cloud_places(at, self._solid, self._cloud, within, margin + _CLOUD_DETAIL)
            least, frame = places[0].distance if places else within, at.frames[body]
            self._anchors = [
                _anchor(frame[:3].dot(place.point - frame[3]).tolist(), body, 0, place) for place in places
            ]
            self._rest_bound = within + travel
            self._fresh_until = travel + _STALE_SHARE * max(least - margin, 0.0)
        return Found(self._anchors, -math.inf, self._rest_bound - travel - margin - reach)

    def nearest(self, at: Placement, within: float, travel: float = 0.0) -> Place | None:
        return next(iter(cloud_places(at, self._solid, self._cloud, within, within)), None)


_BOUND, _DISTANCE = attrgetter("bound"), attrgetter("place.distance")


def _anchor(point: list[float], body: int, plane_body: int, place: Place) -> Anchor:
    on_plane, normal = place.point.tolist(), place.normal.tolist()
    return (*point, 1.0, *on_plane, 1.0, *normal, 0.0, body, plane_body, place.distance)


def _differ(a: Anchor, b: Anchor) -> bool:
    return math.dist(a[:3], b[:3]) > _SAME_PLACE


def _looseness(a: Piece, b: Piece, poses: tuple[Any, Any], place: Place) -> tuple[float, float]:
    """How much further than each hull its parts may be. A hull's vertices lie on the real shape."""
    loose_a = a.parts and not a.has_vertex(poses[0].inverse().transform(place.point))
    loose_b = b.parts and not b.has_vertex(poses[1].inverse().transform(place.other_point))
    return a.excess if loose_a else 0.0, b.excess if loose_b else 0.0


def _halves(node: _Node) -> list[tuple[Piece, Piece]]:
    """The looser hull gives way to its parts."""
    assert node.looseness
    if node.looseness[0] > node.looseness[1]:
        return [(part, node.b) for part in node.a.parts]
    return [(node.a, part) for part in node.b.parts]
