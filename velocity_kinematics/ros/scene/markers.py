"""For RViz: the scene, the arm's shapes as they are checked, and the pairs that are nearest."""

from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import Executor, Future
from functools import lru_cache

import numpy as np
from geometry_msgs.msg import Point
from visualization_msgs.msg import Marker, MarkerArray

from velocity_kinematics.display import glyphs
from velocity_kinematics.model.arrays import Array, norm
from velocity_kinematics.model.se3 import make_pose
from velocity_kinematics.ros.arm_node import ArmNode
from velocity_kinematics.ros.conversions import pose_to_msg, vector_to_msg
from velocity_kinematics.ros.markers import MarkerSet, colour_to_msg
from velocity_kinematics.world.convex import Piece
from velocity_kinematics.world.model import CollisionModel, Contact
from velocity_kinematics.world.moving import STILL, ShapeMotion
from velocity_kinematics.world.shapes import Ball, Box, Compound, Cylinder, Plane, Points, Shape

TOPIC = "~/markers"
_NEAR = 0.02  # m beyond the margin within which a pair is shown. A wrist's links are always a little further.
_MOST_PAIRS = 3
_PAIR_LIFETIME = 1.0  # s
_LINE, _TEXT = 0.003, 0.025  # m: a line's width, and a text's height.
_PLANE = (4.0, 4.0, 0.001)  # m: as much of a plane as is drawn.
_CLOUD_POINTS, _DOT = 1500, 0.01  # As many of a cloud's points as are drawn, and their size in m.
# rclpy takes about a microsecond to send a point. One message has at most this many, a multiple of 3.
_POINTS_AT_A_TIME = 900
_POINTS_PER_MARKER = 60  # What a marker itself costs, in points.
_DEPTH = 50
_ARROW_TIME = 0.5  # s: an arrow shows the way that its shape goes in this time.
_ARROW = (0.012, 0.03, 0.0)  # m: the shaft's diameter and the head's. RViz chooses the head's length.
_SLOWEST = 0.01  # m/s that get an arrow.

_Keyed = dict[tuple[str, int], Marker]


class SceneMarkers:
    """The `worker` builds the markers. They go out a few at a time: the changed ones, then all in turn."""

    def __init__(self, node: ArmNode, model: CollisionModel, worker: Executor) -> None:
        self._node, self._model, self._worker = node, model, worker
        self._base = node.frame_id(model.group.base)
        self._publisher = node.create_publisher(MarkerArray, TOPIC, _DEPTH)
        self._pairs = MarkerSet(self._base, _PAIR_LIFETIME)
        self._all: _Keyed = {}
        self._changed: _Keyed = {}
        self._repeated: _Keyed = {}
        self._building: Future[tuple[_Keyed, _Keyed]] | None = None
        self._shown: object = None  # The snapshot, unless something in it moves
        # Only the worker uses these.
        self._built: dict[str, tuple[object, list[Marker]]] = {}
        self._links: list[Marker] | None = None
        self._numbers: dict[tuple[str, int], int] = {}

    @property
    def wanted(self) -> bool:
        return bool(self._publisher.get_subscription_count())

    def publish_shapes(self, motions: Mapping[str, ShapeMotion]) -> None:
        if self._building and self._building.done():
            (self._all, self._changed), self._building = self._building.result(), None
            self._repeated = {key: each for key, each in self._repeated.items() if key not in self._changed}
        self._repeated = self._repeated or dict(self._all)
        # One is repeated in any case, so that a new viewer gets them all while some keep changing.
        markers = _take(self._changed, _POINTS_AT_A_TIME)
        if markers := markers + _take(self._repeated, 1 if markers else _POINTS_AT_A_TIME):
            self._publisher.publish(MarkerArray(markers=markers))
        moving = any(each.velocity.any() for each in motions.values())
        if not (self._building or self._changed) and (moving or self._shown is not self._model.snapshot):
            self._shown = None if moving else self._model.snapshot
            self._building = self._worker.submit(self._build, motions)

    def publish_pairs(self, q: Array, margin: float) -> None:
        contacts = self._model.contacts(q, margin + _NEAR)[:_MOST_PAIRS]
        shapes = [shape for index, each in enumerate(contacts) for shape in _pair(index, each, margin)]
        array = self._pairs.update(shapes, self._node.get_clock().now().to_msg())
        if array.markers:
            self._publisher.publish(array)

    def _build(self, motions: Mapping[str, ShapeMotion]) -> tuple[_Keyed, _Keyed]:
        """All the markers, and those that are new or deleted."""
        changed: list[Marker] = []
        placed = {name: (shape, "") for name, shape in self._model.scene.items()} | dict(self._model.attached)
        old, self._built = self._built, {}
        for name, (shape, link) in placed.items():
            shape, shift, velocity = (shape, STILL, STILL) if link or name not in motions else motions[name]
            before, markers = old.pop(name, (None, []))
            if before != (state := (shape, *shift, *velocity)):
                colour = glyphs.ORANGE if link else glyphs.GREEN
                fresh = self._label(
                    _markers(shape, make_pose(np.eye(3), shift)), "scene", name, link, colour, 0.6
                )
                fresh += self._label(
                    _arrow(shape, shift, velocity), "velocities", name, "", glyphs.YELLOW, 1.0
                )
                kept = _keyed(fresh)
                changed += [
                    *fresh,
                    *(_deletion(each) for key, each in _keyed(markers).items() if key not in kept),
                ]
                markers = fresh
            self._built[name] = state, markers
        changed += [_deletion(marker) for _, markers in old.values() for marker in markers]
        if self._links is None:
            self._links = [
                marker
                for name, (link, triangles) in self._model.surfaces().items()
                if name == link
                for marker in self._label(
                    _surface(_chunks(triangles), np.eye(4)), "checked_shapes", name, link, glyphs.SKY, 0.25
                )
            ]
        shapes = (marker for _, markers in self._built.values() for marker in markers)
        return _keyed([*shapes, *self._links]), _keyed(changed)

    def _label(
        self,
        markers: Iterator[Marker],
        namespace: str,
        name: str,
        link: str,
        colour: glyphs.Colour,
        opacity: float,
    ) -> list[Marker]:
        labelled = list(markers)
        for index, marker in enumerate(labelled):
            marker.ns, marker.id = namespace, self._numbers.setdefault((name, index), len(self._numbers))
            marker.header.frame_id = self._node.frame_id(link) if link else self._base
            marker.frame_locked, marker.color = True, colour_to_msg(colour, opacity)
        return labelled


def _keyed(markers: Iterable[Marker]) -> _Keyed:
    return {(marker.ns, marker.id): marker for marker in markers}


def _take(queue: _Keyed, points: int) -> list[Marker]:
    """Remove the first markers, until they have cost this many points."""
    markers = []
    while queue and points > 0:
        markers.append(queue.pop(next(iter(queue))))
        points -= len(markers[-1].points) + _POINTS_PER_MARKER
    return markers


def _arrow(shape: Shape, shift: Array, velocity: Array) -> Iterator[Marker]:
    if norm(velocity) >= _SLOWEST:
        tail = shift + np.mean([pose[:3, 3] for _, pose in shape.pieces()], axis=0)
        (ends,) = _chunks(np.array([tail, tail + _ARROW_TIME * velocity]))
        yield Marker(type=Marker.ARROW, points=ends, scale=vector_to_msg(_ARROW))


def _markers(shape: Shape, frame_T_shape: Array) -> Iterator[Marker]:
    def solid(kind: int, pose: Array, size: tuple[float, ...] | Array) -> Marker:
        return Marker(type=kind, pose=pose_to_msg(frame_T_shape @ pose), scale=vector_to_msg(size))

    match shape:
        case Compound():
            for part in shape.shapes:
                yield from _markers(part, frame_T_shape @ shape.pose)
        case Box():
            yield solid(Marker.CUBE, shape.pose, shape.size)
        case Ball():
            yield solid(Marker.SPHERE, shape.pose, (2 * shape.radius,) * 3)
        case Cylinder():
            yield solid(Marker.CYLINDER, shape.pose, (2 * shape.radius, 2 * shape.radius, shape.length))
        case Plane():
            yield solid(Marker.CUBE, shape.pieces()[0][1], _PLANE)
        case Points():
            for points in _chunks(shape.xyz[:: len(shape.xyz) // _CLOUD_POINTS + 1]):
                yield Marker(type=Marker.POINTS, points=points, scale=vector_to_msg((_DOT,) * 3))
        case _:
            for piece, pose in shape.pieces():
                yield from _surface(_corners(piece), frame_T_shape @ pose)


@lru_cache(maxsize=32)  # A mesh that moves keeps its triangles.
def _corners(piece: Piece) -> list[list[Point]]:
    return _chunks(piece.triangles())


def _surface(chunks: list[list[Point]], pose: Array) -> Iterator[Marker]:
    for corners in chunks:
        yield Marker(
            type=Marker.TRIANGLE_LIST, pose=pose_to_msg(pose), points=corners, scale=vector_to_msg(np.ones(3))
        )


def _chunks(points: Array) -> list[list[Point]]:
    every = [Point(x=x, y=y, z=z) for x, y, z in points.reshape(-1, 3).tolist()]
    return [every[start : start + _POINTS_AT_A_TIME] for start in range(0, len(every), _POINTS_AT_A_TIME)]


def _deletion(marker: Marker) -> Marker:
    return Marker(ns=marker.ns, id=marker.id, header=marker.header, action=Marker.DELETE)


def _pair(index: int, contact: Contact, margin: float) -> Iterator[glyphs.Glyph]:
    colour, ends = glyphs.nearness_colour(contact.distance, 2.0 * margin, margin), np.array(contact.points)
    text = f"{' / '.join(contact.names)}: {contact.distance * 1000:.0f} mm"
    yield glyphs.Glyph("nearest_pairs", 2 * index, "line", ends, colour, _LINE)
    if index == 0:  # More labels would lie on top of each other.
        yield glyphs.Glyph("nearest_pairs", 1, "text", ends.mean(axis=0)[None], colour, _TEXT, text=text)
