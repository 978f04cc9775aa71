"""Pictures of solid bodies. A depth buffer in NumPy draws them, so they need no OpenGL."""

import math
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from velocity_kinematics.display.glyphs import Colour
from velocity_kinematics.model.arrays import Array
from velocity_kinematics.model.se3 import transform_points

_LIGHT = np.array([0.48, -0.64, -0.6])  # It comes from the right, from above, and from behind the viewer.
_AMBIENT = 0.55  # The brightness of a face that the light misses.
_FINENESS = 2  # Samples along a pixel's side, for smooth edges.
_COLOURS = 96  # In an animation's palette.


class Body(NamedTuple):
    triangles: Array
    """(k, 3, 3), anticlockwise from outside."""
    colour: Colour

    def at(self, pose: Array) -> "Body":
        return Body(transform_points(pose, self.triangles), self.colour)


class Viewpoint:
    """A parallel projection that just shows these points, from an azimuth and an elevation in rad."""

    def __init__(self, points: Array, azimuth: float, elevation: float, width: int) -> None:
        right = np.array([-math.sin(azimuth), math.cos(azimuth), 0.0])
        ahead = -np.array([math.cos(azimuth), math.sin(azimuth), math.tan(elevation)]) * math.cos(elevation)
        axes = np.array([right, np.cross(ahead, right), ahead]).T
        seen = points @ axes
        border = 0.03 * np.ptp(seen[:, 0])
        low, size = seen.min(axis=0) - border, np.ptp(seen, axis=0) + 2.0 * border
        scale = _FINENESS * width / size[0]
        self._axes, self._origin = scale * axes, scale * low
        self._shape = _FINENESS * math.ceil(width * size[1] / size[0]), _FINENESS * width

    def picture(self, bodies: Sequence[Body]) -> Image.Image:
        """On a white ground."""
        triangles = np.concatenate([body.triangles for body in bodies]) @ self._axes - self._origin
        colours = np.repeat(
            [body.colour for body in bodies], [len(body.triangles) for body in bodies], axis=0
        )
        normals = np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])
        facing = normals[:, 2] < -1e-6
        normals = normals[facing] / np.linalg.norm(normals[facing], axis=1, keepdims=True)
        shades = colours[facing] * (_AMBIENT + (1.0 - _AMBIENT) * (normals @ _LIGHT).clip(0.0))[:, None]
        paints = (255 * np.vstack([shades, np.ones(3)])).astype(np.uint8)
        nearest = _nearest(triangles[facing], normals, self._shape)
        return Image.fromarray(paints.take(nearest, axis=0)).reduce(_FINENESS)


def save_animation(frames: Iterable[Image.Image], frame_rate: float, file: Path) -> None:
    """A GIF. All frames have the first one's palette, so that only what moves takes up room."""
    pictures = iter(frames)
    first = next(pictures).quantize(_COLOURS, method=Image.Quantize.MAXCOVERAGE)
    rest = (picture.quantize(palette=first, dither=Image.Dither.NONE) for picture in pictures)
    first.save(file, "GIF", save_all=True, append_images=rest, duration=1000.0 / frame_rate, loop=0)


def _nearest(triangles: Array, normals: Array, shape: tuple[int, int]) -> NDArray[np.intp]:
    """For each sample, the number of the nearest triangle that covers it, or else −1."""
    triangle, row = _between(triangles[..., 1].min(axis=1), triangles[..., 1].max(axis=1), shape[0])
    # A row is inside its triangle between the two edges that it crosses.
    start, end = triangles[triangle], np.roll(triangles, 1, axis=1)[triangle]
    above, below = row[:, None] - start[..., 1], row[:, None] - end[..., 1]
    crosses = (above >= 0.0) != (below >= 0.0)
    x = start[..., 0] + (end - start)[..., 0] * above / np.where(crosses, above - below, 1.0)
    left, right = np.where(crosses, x, np.inf).min(axis=1), np.where(crosses, x, -np.inf).max(axis=1)
    span, column = _between(left, right, shape[1])
    triangle, row = triangle[span], row[span]
    a, b, c = (np.c_[-normals[:, :2], (normals * triangles[:, 0]).sum(axis=1)] / normals[:, 2:]).T
    depths, samples = a[triangle] * column + b[triangle] * row + c[triangle], row * shape[1] + column
    least, nearest = np.full(math.prod(shape), np.inf), np.full(math.prod(shape), -1)
    np.minimum.at(least, samples, depths)
    seen = depths == least[samples]
    nearest[samples[seen]] = triangle[seen]
    return nearest.reshape(shape)


def _between(lows: Array, highs: Array, limit: int) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The whole numbers from 0 to below `limit` in each interval, each after the number of its interval."""
    first, end = (np.ceil(each.clip(0, limit)).astype(np.intp) for each in (lows, highs))
    counts = np.maximum(end - first, 0)
    interval = np.repeat(np.arange(len(counts)), counts)
    return interval, np.arange(len(interval)) + (first + counts - counts.cumsum())[interval]
