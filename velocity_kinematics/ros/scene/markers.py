"""For RViz: the scene, the arm's shapes as they are checked, and the pairs that are nearest."""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import Executor, Future
from functools import lru_cache

import numpy as np
from geometry_msgs.msg import Point
from visualization_msgs.msg import Marker, MarkerArray

from velocity_kinematics.display import shapes as drawn
from velocity_kinematics.model.arrays import Array
from velocity_kinematics.ros.arm_node import ArmNode
from velocity_kinematics.ros.conversions import pose_to_msg, vector_to_msg
from velocity_kinematics.ros.markers import MarkerSet, colour_to_msg
from velocity_kinematics.world.convex import Piece
from velocity_kinematics.world.model import CollisionModel, Contact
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


class SceneMarkers:
    """The `worker` builds the markers. They go out a few at a time: the changed ones, then all in turn."""

    def __init__(self, node: ArmNode, model: CollisionModel, worker: Executor) -> None:
        self._node, self._model, self._worker = node, model, worker
        self._base = node.frame_id(model.group.base)
        self._publisher = node.create_publisher(MarkerArray, TOPIC, _DEPTH)
        self._pairs = MarkerSet(self._base, _PAIR_LIFETIME)
        self._queue: deque[Marker] = deque()
        self._all: list[Marker] = []
        self._building: Future[tuple[list[Marker], list[Marker]]] | None = None
        self._snapshot: object = None
        # Only the worker uses these.
        self._built: dict[str, tuple[Shape, list[Marker]]] = {}
        self._links: list[Marker] | None = None
        self._numbers: dict[tuple[str, int], int] = {}

    @property
    def wanted(self) -> bool:
        return bool(self._publisher.get_subscription_count())

    def publish_shapes(self) -> None:
        if self._building and self._building.done():
            (self._all, changed), self._building = self._building.result(), None
            keys = {(marker.ns, marker.id) for marker in changed}
            self._queue = deque([*changed, *(each for each in self._queue if (each.ns, each.id) not in keys)])
        elif not self._building and self._model.snapshot is not self._snapshot:
            self._snapshot, self._building = self._model.snapshot, self._worker.submit(self._build)
        if not self._queue:
            self._queue.extend(self._all)
        markers, points = [], 0
        while self._queue and points < _POINTS_AT_A_TIME:
            markers.append(self._queue.popleft())
            points += len(markers[-1].points) + _POINTS_PER_MARKER
        if markers:
            self._publisher.publish(MarkerArray(markers=markers))

    def publish_pairs(self, q: Array, margin: float) -> None:
        contacts = self._model.contacts(q, margin + _NEAR)[:_MOST_PAIRS]
        shapes = [shape for index, each in enumerate(contacts) for shape in _pair(index, each, margin)]
        array = self._pairs.update(shapes, self._node.get_clock().now().to_msg())
        if array.markers:
            self._publisher.publish(array)

    def _build(self) -> tuple[list[Marker], list[Marker]]:
        """All the markers, and those that are new or deleted."""
        changed: list[Marker] = []
        placed = {name: (shape, "") for name, shape in self._model.scene.items()} | dict(self._model.attached)
        old, self._built = self._built, {}
        for name, (shape, link) in placed.items():
            before, markers = old.pop(name, (None, []))
            if before is not shape:
                colour = drawn.ORANGE if link else drawn.GREEN
                fresh = self._label(_markers(shape, np.eye(4)), "scene", name, link, colour, 0.6)
                changed += [*fresh, *map(_deletion, markers[len(fresh) :])]
                markers = fresh
            self._built[name] = shape, markers
        changed += [_deletion(marker) for _, markers in old.values() for marker in markers]
        if self._links is None:
            self._links = [
                marker
                for name, (link, triangles) in self._model.surfaces().items()
                if name == link
                for marker in self._label(
                    _surface(_chunks(triangles), np.eye(4)), "checked_shapes", name, link, drawn.SKY, 0.25
                )
            ]
            changed += self._links
        return [*(marker for _, markers in self._built.values() for marker in markers), *self._links], changed

    def _label(
        self,
        markers: Iterator[Marker],
        namespace: str,
        name: str,
        link: str,
        colour: drawn.Colour,
        opacity: float,
    ) -> list[Marker]:
        labelled = list(markers)
        for index, marker in enumerate(labelled):
            marker.ns, marker.id = namespace, self._numbers.setdefault((name, index), len(self._numbers))
            marker.header.frame_id = self._node.frame_id(link) if link else self._base
            marker.frame_locked, marker.color = True, colour_to_msg(colour, opacity)
        return labelled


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


def _pair(index: int, contact: Contact, margin: float) -> Iterator[drawn.Glyph]:
    colour, ends = drawn.nearness_colour(contact.distance, 2.0 * margin, margin), np.array(contact.points)
    text = f"{' / '.join(contact.names)}: {contact.distance * 1000:.0f} mm"
    yield drawn.Glyph("nearest_pairs", 2 * index, "line", ends, colour, _LINE)
    if index == 0:  # More labels would lie on top of each other.
        yield drawn.Glyph("nearest_pairs", 1, "text", ends.mean(axis=0)[None], colour, _TEXT, text=text)
