"""Shapes to RViz markers and back."""

from collections.abc import Iterable

import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs.msg import Point
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker, MarkerArray

from velocity_kinematics.display.glyphs import Colour, Glyph, GlyphKind
from velocity_kinematics.ros.conversions import (
    duration_to_msg,
    pose_from_msg,
    quaternion_to_msg,
    vector_from_msg,
)

_KINDS: dict[int, GlyphKind] = {
    Marker.LINE_STRIP: "line",
    Marker.ARROW: "arrow",
    Marker.SPHERE: "ellipsoid",
    Marker.TEXT_VIEW_FACING: "text",
}
_TYPES = {kind: marker_type for marker_type, kind in _KINDS.items()}


class MarkerSet:
    """One array whose markers are updated in place, which is ten times quicker than making new ones.

    A marker that no longer applies stays in the array as a DELETE, so a viewer that misses a message still
    drops it. After `lifetime` seconds a viewer drops them all, so a node that has died leaves none behind.
    """

    def __init__(self, frame_id: str, lifetime: float) -> None:
        self._frame_id, self._lifetime = frame_id, duration_to_msg(lifetime)
        self._markers: dict[tuple[str, int], Marker] = {}

    def update(self, shapes: Iterable[Glyph], stamp: Time) -> MarkerArray:
        """The complete array. The next update changes it."""
        for marker in self._markers.values():
            marker.action = Marker.DELETE
        for shape in shapes:
            key = shape.namespace, shape.number
            if key not in self._markers:
                self._markers[key] = Marker(ns=shape.namespace, id=shape.number, lifetime=self._lifetime)
                self._markers[key].header.frame_id = self._frame_id
            self._markers[key].header.stamp = stamp
            _fill(self._markers[key], shape)
        return MarkerArray(markers=list(self._markers.values()))


def colour_to_msg(colour: Colour, opacity: float) -> ColorRGBA:
    red, green, blue = colour
    return ColorRGBA(r=red, g=green, b=blue, a=opacity)


def _fill(marker: Marker, shape: Glyph) -> None:
    marker.action, marker.type, marker.text = Marker.ADD, _TYPES[shape.kind], shape.text
    colour, scale, position = marker.color, marker.scale, marker.pose.position
    colour.r, colour.g, colour.b, colour.a = *shape.colour, shape.opacity
    if shape.kind in ("line", "arrow"):
        if len(marker.points) != len(shape.points):
            marker.points = [Point() for _ in shape.points]
        for point, coordinates in zip(marker.points, shape.points.tolist(), strict=True):
            point.x, point.y, point.z = coordinates
    else:
        position.x, position.y, position.z = shape.points[0].tolist()
    if shape.kind == "ellipsoid":
        marker.pose.orientation = quaternion_to_msg(shape.rotation)
    scale.x, scale.y, scale.z = _scale(shape)


def _scale(shape: Glyph) -> list[float]:
    width = float(shape.width)
    if shape.kind == "ellipsoid":  # Diameters.
        return [2.0 * radius for radius in shape.radii.tolist()]
    if shape.kind == "arrow":  # The shaft's diameter, the head's, and the head's length.
        length = float(np.linalg.norm(shape.points[1] - shape.points[0]))
        return [width, 2.5 * width, min(4.0 * width, length / 2.0)]
    if shape.kind == "text":  # The width of a space, and last the height.
        return [width / 3.0, width, width]
    return [width, width, width]


def shapes_from_markers(array: MarkerArray) -> list[Glyph]:
    """What a viewer shows of one array from a `MarkerSet`."""
    return [_shape(marker) for marker in array.markers if marker.action == Marker.ADD]


def _shape(marker: Marker) -> Glyph:
    kind, pose, scale = _KINDS[marker.type], pose_from_msg(marker.pose), vector_from_msg(marker.scale)
    return Glyph(
        marker.ns,
        marker.id,
        kind,
        np.array([vector_from_msg(point) for point in marker.points] or [pose[:3, 3]]),
        (marker.color.r, marker.color.g, marker.color.b),
        width={"text": scale[2], "ellipsoid": 0.0}.get(kind, scale[0]),
        opacity=marker.color.a,
        text=marker.text,
        radii=scale / 2.0 if kind == "ellipsoid" else np.zeros(3),
        rotation=pose[:3, :3],
    )
