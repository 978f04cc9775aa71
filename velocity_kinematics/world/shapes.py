"""The shapes of a scene. Lengths are in m, and `rpy` is roll, pitch and yaw as in a URDF.

A shape is given in the base frame, or in a link's frame if it is attached to one. It never changes.
"""

from __future__ import annotations

import math
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from velocity_kinematics.errors import InputError
from velocity_kinematics.model.arrays import Array, as_array, as_floats, as_pose, frozen
from velocity_kinematics.model.product import frame_along
from velocity_kinematics.model.se3 import make_pose
from velocity_kinematics.world import convex
from velocity_kinematics.world.cells import Cells
from velocity_kinematics.world.cloud import MAX_POINTS, Cloud
from velocity_kinematics.world.convex import Piece
from velocity_kinematics.world.mesh_files import checked_triangles, read_mesh
from velocity_kinematics.world.splitting import Hulls

_ZERO = (0.0, 0.0, 0.0)


class Shape(ABC):
    """Anything that a `CollisionModel` can hold."""

    def __init__(self, name: str) -> None:
        self.name = name

    @abstractmethod
    def pieces(self) -> list[tuple[Piece | Cloud, Array]]:
        """What is checked for it, each with its pose."""

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name!r}>"

    def _label(self, field: str) -> str:
        return f"the {field} of {type(self).__name__.lower()} {self.name!r}"

    def _lengths(self, value: ArrayLike, shape: tuple[int, ...], field: str) -> Array:
        lengths = frozen(as_array(value, shape, self._label(field)))
        if not (lengths > 0.0).all():
            raise InputError(f"{self._label(field)} must be positive, not {lengths.tolist()}")
        return lengths


class Plane(Shape):
    """A wall through `point`. `normal` points to the side on which the arm may be."""

    def __init__(self, name: str, point: ArrayLike, normal: ArrayLike) -> None:
        super().__init__(name)
        self.point = frozen(as_array(point, (3,), self._label("point")))
        direction = as_array(normal, (3,), self._label("normal"))
        if not direction.any():
            raise InputError(f"{self._label('normal')} is zero")
        self.normal = frozen(direction / math.hypot(*direction))

    def clearance(self, point: Array) -> tuple[float, Array]:
        """The signed distance of a point, and the unit direction in which it grows."""
        return float(self.normal.dot(point - self.point)), self.normal

    def pieces(self) -> list[tuple[Piece | Cloud, Array]]:
        return [(convex.half_space(), frame_along(self.normal, self.point))]


class _Placed(Shape):
    """A shape with a frame of its own."""

    def __init__(self, name: str, centre: ArrayLike, rpy: ArrayLike) -> None:
        super().__init__(name)
        self.centre = frozen(as_array(centre, (3,), self._label("centre")))
        angles = as_array(rpy, (3,), self._label("rpy")).tolist()
        self.rotation = frozen(Rotation.from_euler("xyz", angles).as_matrix() if any(angles) else np.eye(3))

    @property
    def pose(self) -> Array:
        """Its centre and rotation, as a 4×4 pose."""
        return make_pose(self.rotation, self.centre)


class Box(_Placed):
    """A solid box: its centre and its edge lengths."""

    def __init__(
        self, name: str, centre: ArrayLike, size: ArrayLike, rpy: ArrayLike = (0.0, 0.0, 0.0)
    ) -> None:
        super().__init__(name, centre, rpy)
        self.size = self._lengths(size, (3,), "size")

    def clearance(self, point: Array) -> tuple[float, Array]:
        """The signed distance of a point, and the unit direction in which it grows."""
        local = (point - self.centre).dot(self.rotation)
        beyond = np.abs(local) - 0.5 * self.size
        outside = np.maximum(beyond, 0.0)
        if distance := math.hypot(*outside.tolist()):
            return distance, self.rotation.dot(np.copysign(outside, local)) / distance
        face = int(beyond.argmax())
        return float(beyond[face]), self.rotation[:, face] * math.copysign(1.0, local[face])

    def pieces(self) -> list[tuple[Piece | Cloud, Array]]:
        return [(convex.box(self.size), self.pose)]


class Ball(_Placed):
    """A solid sphere."""

    def __init__(self, name: str, centre: ArrayLike, radius: float) -> None:
        super().__init__(name, centre, _ZERO)
        self.radius = float(self._lengths(radius, (), "radius"))

    def pieces(self) -> list[tuple[Piece | Cloud, Array]]:
        return [(convex.ball(self.radius), self.pose)]


class _Rod(_Placed):
    def __init__(
        self, name: str, centre: ArrayLike, radius: float, length: float, rpy: ArrayLike = _ZERO
    ) -> None:
        super().__init__(name, centre, rpy)
        self.radius = float(self._lengths(radius, (), "radius"))
        self.length = float(self._lengths(length, (), "length"))


class Cylinder(_Rod):
    """A solid cylinder along its own z."""

    def pieces(self) -> list[tuple[Piece | Cloud, Array]]:
        return [(convex.cylinder(self.radius, self.length), self.pose)]


class Capsule(_Rod):
    """A cylinder along its own z, with half a ball added to each end of `length`."""

    def pieces(self) -> list[tuple[Piece | Cloud, Array]]:
        return [(convex.capsule(self.radius, self.length), self.pose)]


class Mesh(_Placed):
    """An STL, DAE or OBJ file, whose origin is put at `centre`. `scale` is one number or three.

    Making one splits it into convex hulls, which takes up to some seconds.
    """

    def __init__(
        self,
        name: str,
        path: str | os.PathLike[str],
        centre: ArrayLike = _ZERO,
        rpy: ArrayLike = _ZERO,
        scale: ArrayLike = 1.0,
    ) -> None:
        super().__init__(name, centre, rpy)
        factors = as_floats(scale, self._label("scale"))
        factors = as_array(factors.repeat(3) if factors.size == 1 else factors, (3,), self._label("scale"))
        if not factors.all():
            raise InputError(f"{self._label('scale')} is zero")
        self._piece = read_mesh(Path(path).expanduser(), factors.tolist())

    @classmethod
    def from_triangles(
        cls,
        name: str,
        vertices: ArrayLike,
        triangles: ArrayLike,
        centre: ArrayLike = _ZERO,
        rpy: ArrayLike = _ZERO,
        *,
        _hulls: Callable[[Array], Hulls] = Hulls,
    ) -> Mesh:
        """From (k, 3) vertices, and three indices into them for each triangle."""
        mesh = cls.__new__(cls)
        _Placed.__init__(mesh, name, centre, rpy)
        points, corners = (
            as_points(vertices, mesh._label("vertices")),
            as_points(triangles, mesh._label("triangles")),
        )
        if not ((corners >= 0) & (corners < len(points)) & (corners == corners.round())).all():
            raise InputError(f"{mesh._label('triangles')} must be indices of its {len(points)} vertices")
        mesh._piece = _hulls(checked_triangles(points[corners.astype(np.int64)], f"mesh {name!r}")).piece()
        return mesh

    def triangles(self) -> Array:
        """The hulls that are checked, in the mesh's own frame: (k, 3, 3)."""
        return self._piece.triangles()

    def pieces(self) -> list[tuple[Piece | Cloud, Array]]:
        return [(self._piece, self.pose)]


class Points(Shape):
    """A point cloud, (k, 3) or a camera's (height, width, 3). Points with NaN or infinity are left out.

    A large cloud loses its lone points, and is merged in cubes of 1 cm, each checked as the ball around it.
    """

    def __init__(self, name: str, xyz: ArrayLike | Cloud) -> None:
        super().__init__(name)
        if not isinstance(xyz, Cloud):
            cells = Cells.of(as_points(xyz, self._label("xyz")), np.eye(4))
            xyz = Cloud.of_balls(cells.without_lone_points() if cells.radius else cells.centres, cells.radius)
        self._cloud = xyz
        self.radius = xyz.radius

    @property
    def xyz(self) -> Array:
        """The centres of the balls that are checked."""
        return frozen(self._cloud.centres)

    def pieces(self) -> list[tuple[Piece | Cloud, Array]]:
        return [(self._cloud, np.eye(4))] if len(self._cloud.centres) else []


class Compound(Shape):
    """Several shapes under one name, all moved by the 4×4 `pose`. Their own names are not used."""

    def __init__(self, name: str, shapes: Iterable[Shape], pose: ArrayLike | None = None) -> None:
        super().__init__(name)
        self.shapes = tuple(shapes)
        if not all(isinstance(shape, Shape) and not isinstance(shape, Points) for shape in self.shapes):
            raise InputError(f"{self._label('shapes')} must each be a shape, and not Points")
        self.pose = frozen(np.eye(4) if pose is None else as_pose(pose, self._label("pose")))

    def pieces(self) -> list[tuple[Piece | Cloud, Array]]:
        return [(piece, self.pose @ pose) for shape in self.shapes for piece, pose in shape.pieces()]


def as_points(value: ArrayLike, name: str) -> Array:
    """Rows of three numbers, not yet checked for NaN."""
    points = as_floats(value, name)
    if points.size and points.shape[-1:] != (3,):
        raise InputError(f"{name} must be rows of 3 values, not shape {points.shape}")
    if points.size > 3 * MAX_POINTS:
        raise InputError(f"{name} has {points.size // 3:,} rows; the limit is {MAX_POINTS:,}")
    return points.reshape(-1, 3)
