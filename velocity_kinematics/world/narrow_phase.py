"""The near places of one pair of solids, kept from step to step with as few queries as is safe.

A pair's `travel` is its levers times the way that each joint has gone, in m. Its distance changes by no more
than its travel does, so a distance plus the travel at which it was measured is a `bound` that lasts: at any
later time, the pair is at least `bound − travel` apart.
"""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from operator import attrgetter
from typing import Any, NamedTuple

from velocity_kinematics.model.arrays import Array
from velocity_kinematics.world.convex import Piece
from velocity_kinematics.world.distance import Place, cloud_places, corner_places, piece_place, wall_place
from velocity_kinematics.world.solids import CloudSolid, Obstacle, Placement, Solid, Wall

# m. Places this near to their margin matter even to an arm at rest.
ALWAYS_WITHIN = 0.002
# A place is measured again when the travel since then is this share of its gap: at the margin, in each step.
_STALE_SHARE = 0.25
# A hull stands for its parts while it stands out by less than this share of the gap.
_COARSENESS = 0.3
# m of travel for which the corners of a contact patch last. They move little while a face slides.
_CORNERS_LAST = 0.01
# Over a flat face, a solid that does not tilt keeps its nearest points. They then serve for this many steps
# more, while the directions agree within this many rad.
_FACE_STEPS, _PARALLEL = 9, 1e-4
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
_NORMAL_COLUMNS = slice(4 * NORMAL, 4 * NORMAL + 3)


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

    def refine(self, spares: list[float], turn: float) -> bool:
        """Note what each place that `near` last gave has to spare while the solids turn by `turn` rad.

        Returns whether one whose gap would be used up is too coarse, so that `near` must be asked again.
        """
        return False


def tracker(first: Solid, second: Obstacle, *, own: bool = False) -> Tracker:
    """`own` is for two solids of the arm."""
    if isinstance(second, CloudSolid):
        return _CloudTracker(first, second)
    if isinstance(second, Wall):
        return _WallTracker(first, second)
    return _HullTracker(first, second, own)


class _HullPair:
    """A hull of each solid, as last measured. Where one is too loose, `children` stand for the node."""

    def __init__(self, a: Piece, b: Piece, poses: tuple[Any, Any], travel: float, needed: float) -> None:
        self.a, self.b, self.needed = a, b, needed
        """The hulls hold the arm back if they are nearer than `needed` m."""
        self.children: list[_HullPair] = []
        self.split_lasts = max(a.excess, b.excess) / _COARSENESS
        self.measure(poses, travel)

    def measure(self, poses: tuple[Any, Any], travel: float) -> None:
        self.place = piece_place(self.a, poses[0], self.b, poses[1])
        self.poses, self.travel, self.bound = poses, travel, self.place.distance + travel
        self.looseness: tuple[float, float] | None = None
        self.anchor: Anchor = ()

    def is_loose(self, limit: float) -> bool:
        """Whether the hulls' parts may be much further apart than the hulls, for their way to `limit`."""
        self.looseness = self.looseness or _looseness(self.a, self.b, self.poses, self.place)
        return max(self.looseness) > _COARSENESS * max(self.place.distance - limit, 0.0)


@dataclass(eq=False, slots=True)
class _Face:
    """A pair's last places. If they lie over one flat face, they serve for some `steps` more."""

    anchors: list[Anchor]
    normal: Array
    facing: list[float]
    """The normal in the smaller solid's body."""
    bound: float
    clear_until: float
    """The travel plus reach at which other places may matter."""
    steps: int


class _HullTracker(Tracker):
    """Branch and bound through both solids' trees of hulls. The search tree is kept for the next step.

    A hull holds its parts, so it is safe in their place, and is split only when it would hold the arm back.
    It measures in the frame of the larger solid's body, which holds the planes.
    """

    def __init__(self, first: Solid, second: Solid, own: bool) -> None:
        self._swapped, self._own = second.piece.radius < first.piece.radius, own
        self._small, self._large = (second, first) if self._swapped else (first, second)
        self._root: _HullPair | None = None
        self._posed: tuple[Placement, tuple[Any, Any]] | None = None
        self._corners: list[Anchor] = []
        self._corners_until = -math.inf
        self._nodes: list[_HullPair] = []
        """Those that `near` last gave."""
        self._limit = 0.0
        self._face: _Face | None = None

    def near(self, at: Placement, travel: float, margin: float, reach: float) -> Found:
        face = self._face
        if (
            face
            and face.steps
            and travel <= self._corners_until
            and (beyond := face.clear_until - travel - reach) > 0.0
            and math.dist(self._facing(at, face.normal), face.facing) < _PARALLEL
        ):
            face.steps -= 1
            return Found(face.anchors, face.bound - travel, beyond)
        # Two links that are within their margin may get no nearer, so only their nearest places matter.
        nodes, beyond = self._search(at, travel, margin, reach, self._own)
        self._nodes, self._face = nodes, None
        if not nodes:
            return Found([], margin + reach, beyond)
        nearest = min(nodes, key=_DISTANCE)
        if travel > self._corners_until:
            self._find_corners(at, travel, nearest, margin)
        for node in nodes:
            node.anchor = node.anchor or self._anchor(node.place, node.poses)
        corners = [each for each in self._corners if _differ(each, nearest.anchor)]
        anchors, bound = [node.anchor for node in nodes] + corners, min(map(_BOUND, nodes))
        normal, last = nearest.place.normal, face.normal.tolist() if face else (0.0, 0.0, 0.0)
        flat = all(math.dist(each[_NORMAL_COLUMNS], last) < _PARALLEL for each in anchors)
        self._face = _Face(
            anchors, normal, self._facing(at, normal), bound, beyond + travel + reach, _FACE_STEPS * flat
        )
        return Found(anchors, bound - travel, beyond)

    def nearest(self, at: Placement, within: float, travel: float = 0.0) -> Place | None:
        nodes, _ = self._search(at, travel, within, 0.0, True)
        place = min((node.place for node in nodes), key=attrgetter("distance"), default=None)
        if place is None or place.distance >= within:
            return None
        frame = at.frames[self._large.body]
        place = Place(place.distance, place.point.dot(frame[:3]) + frame[3], place.normal.dot(frame[:3]))
        return Place(place.distance, place.other_point, -place.normal) if self._swapped else place

    def refine(self, spares: list[float], turn: float) -> bool:
        refined = False
        for node, spare in zip(self._nodes, spares, strict=False):
            if (node.a.parts or node.b.parts) and node.needed < node.place.distance:
                # The turn can bring other points of the hulls nearer than the nearest one comes.
                node.needed = node.place.distance - spare + turn * min(node.a.radius, node.b.radius)
                refined |= spare < -ALWAYS_WITHIN and node.is_loose(self._limit)
        if refined:
            self._face = None
        return refined

    def _search(
        self, at: Placement, travel: float, limit: float, reach: float, sinks: bool
    ) -> tuple[list[_HullPair], float]:
        """The nodes within `reach` of `limit`, and how much further the others are.

        If the limit `sinks`, it falls to the least distance that is found.
        """
        found, others = [], [math.inf]

        def visit(node: _HullPair) -> None:
            nonlocal limit
            if node.bound - travel >= limit + reach:
                return others.append(node.bound)
            gap, moved = node.place.distance - limit, travel - node.travel
            # Hulls that were split are tried again after a travel that is long for their looseness.
            if moved > 0.0 and moved > (node.split_lasts if node.children else _STALE_SHARE * gap):
                node.measure(self._poses(at), travel)
                gap = node.place.distance - limit
                if node.place.distance > max(limit, min(node.needed, limit + reach)):
                    node.children, node.needed = [], -math.inf
                if gap >= reach:
                    return others.append(node.bound)
            if not node.children and node.place.distance <= max(limit, node.needed) and node.is_loose(limit):
                node.children = [
                    _HullPair(*each, self._poses(at), travel, node.needed) for each in _halves(node)
                ]
            if children := node.children:
                children.sort(key=_BOUND)
                for child in children:
                    visit(child)
                node.bound = min(map(_BOUND, children))
            else:
                found.append(node)
                if sinks and gap < 0.0:
                    limit = node.place.distance

        if self._root is None:
            self._root = _HullPair(self._small.piece, self._large.piece, self._poses(at), travel, -math.inf)
        visit(self._root)
        self._limit = limit
        return found, min(others) - travel - limit - reach

    def _find_corners(self, at: Placement, travel: float, node: _HullPair, margin: float) -> None:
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

    def _facing(self, at: Placement, normal: Array) -> list[float]:
        """A direction of the larger solid's body, in the smaller one's."""
        return list(at.frames[self._small.body, :3].dot(normal.dot(at.frames[self._large.body, :3])).tolist())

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


def shifted(anchor: Anchor, way: Array) -> Anchor:
    """The same place, after the scene's part of it has moved by `way`."""
    first, (x, y, z) = 4 * (ON_PLANE if anchor[POINT_BODY] else POINT), way.tolist()
    return (
        *anchor[:first],
        anchor[first] + x,
        anchor[first + 1] + y,
        anchor[first + 2] + z,
        *anchor[first + 3 :],
    )


def _differ(a: Anchor, b: Anchor) -> bool:
    return math.dist(a[:3], b[:3]) > _SAME_PLACE


def _looseness(a: Piece, b: Piece, poses: tuple[Any, Any], place: Place) -> tuple[float, float]:
    """How much further than each hull its parts may be. A hull's vertices lie on the real shape."""
    loose_a = a.parts and not a.has_vertex(poses[0].inverse().transform(place.point))
    loose_b = b.parts and not b.has_vertex(poses[1].inverse().transform(place.other_point))
    return a.excess if loose_a else 0.0, b.excess if loose_b else 0.0


def _halves(node: _HullPair) -> list[tuple[Piece, Piece]]:
    """The looser hull gives way to its parts."""
    assert node.looseness
    if node.looseness[0] > node.looseness[1]:
        return [(part, node.b) for part in node.a.parts]
    return [(node.a, part) for part in node.b.parts]
