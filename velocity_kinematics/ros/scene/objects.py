"""The geometry of a `moveit_msgs/CollisionObject`, as our shapes."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Executor, Future
from dataclasses import dataclass, field
from functools import partial
from itertools import zip_longest
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

import numpy as np
from geometry_msgs.msg import Pose, Quaternion
from numpy.typing import NDArray
from scipy.linalg import null_space
from shape_msgs.msg import SolidPrimitive

from velocity_kinematics.errors import InputError
from velocity_kinematics.model.arrays import Array, frozen, require_finite
from velocity_kinematics.model.se3 import make_pose
from velocity_kinematics.ros.conversions import pose_from_msg
from velocity_kinematics.world.shapes import Ball, Box, Compound, Cylinder, Mesh, Shape
from velocity_kinematics.world.splitting import Hulls

ORIGIN = (0.0, 0.0, 0.0)
THIN = 0.001  # m: the thickness that a sheet gets, since a box needs one.
# MoveIt's plane has two free sides, which makes it a sheet. This is its width in m, past any arm's reach.
PLANE_WIDTH = 40.0
LONGEST = 10_000.0  # m: a larger size or distance is a mistake, and at some size coal crashes.
_NO_POSE, _IN_PLACE = Pose(), frozen(np.eye(4))  # Most messages have one, and reading a pose is slow.


@dataclass(frozen=True, eq=False)
class Part:
    """One shape of an object."""

    shape: Shape
    object_T_part: Array
    mesh: Future[Mesh] | None = None
    """Splitting a mesh can take seconds. Until it is done, `shape` is the box around it."""

    @property
    def placed_shape(self) -> Shape:
        """The best that there is now, in the object's frame."""
        split = self.mesh and self.mesh.done() and not self.mesh.exception()
        shape = self.mesh.result() if self.mesh and split else self.shape
        return shape if self.object_T_part is _IN_PLACE else Compound(shape.name, [shape], self.object_T_part)


@dataclass(frozen=True, eq=False)
class SceneObject:
    """An obstacle, or with a `link` a carried part."""

    pose: Array
    """In the frame of `link`, or without one in the planning frame."""
    parts: tuple[Part, ...]
    subframes: Mapping[str, Array] = field(default_factory=dict)
    link: str = ""
    touch_links: frozenset[str] = frozenset()
    given_in: str = ""
    """The frame in which an obstacle was last placed."""

    def shape(self, name: str, frame_T_object: Array) -> Compound:
        return Compound(name, [part.placed_shape for part in self.parts], frame_T_object)


def pose_of(pose: Pose) -> Array:
    """MoveIt takes a quaternion of zeros as no rotation, and its users rely on that."""
    if pose == _NO_POSE:
        return _IN_PLACE
    turn = pose.orientation
    unset = not any((turn.x, turn.y, turn.z, turn.w))
    return _bounded(
        pose_from_msg(Pose(position=pose.position, orientation=Quaternion()) if unset else pose), "a pose"
    )


class _MeshArrays(NamedTuple):
    vertices: Array
    triangles: NDArray[np.int64]


def _in_arrays(mesh: Any) -> _MeshArrays:
    if isinstance(mesh, _MeshArrays):
        return mesh
    vertices = np.array([(vertex.x, vertex.y, vertex.z) for vertex in mesh.vertices])
    return _MeshArrays(vertices, np.array([each.vertex_indices for each in mesh.triangles], dtype=int))


def with_meshes_read(message: Any) -> Any:
    """The slow part of reading a message that holds objects, for another thread: meshes become arrays."""
    if hasattr(message, "meshes"):
        message.meshes[:] = map(_in_arrays, message.meshes)
    for name in ("object", "world", "robot_state", "collision_objects", "attached_collision_objects"):
        inner = getattr(message, name, [])
        for each in inner if isinstance(inner, list) else [inner]:
            with_meshes_read(each)
    return message


def has_geometry(message: Any) -> bool:
    return bool(message.primitives or message.meshes or message.planes)


def has_pose(message: Any) -> bool:
    return bool(message.pose != _NO_POSE)


class ObjectReader:
    """Meshes are split by the `worker`, and once only: MoveIt sends a whole scene again and again."""

    def __init__(self, worker: Executor, hulls: Callable[[Array], Hulls] = Hulls) -> None:
        self._worker, self._split = worker, partial(Mesh.from_triangles, _hulls=hulls)
        self._meshes: WeakValueDictionary[tuple[bytes, bytes], Future[Mesh]] = WeakValueDictionary()

    def read(self, message: Any) -> SceneObject:
        """The object, with its pose in the frame of the message's header."""
        name = message.id
        parts = [
            *_parts("primitive", message.primitives, message.primitive_poses, name, _primitive),
            *_parts("mesh", message.meshes, message.mesh_poses, name, self._mesh),
            *_parts("plane", message.planes, message.plane_poses, name, _plane),
        ]
        if not parts:
            raise InputError("it has no shapes")
        if len(message.subframe_names) != len(message.subframe_poses):
            raise InputError("it does not have one pose for each subframe")
        pose = pose_of(message.pose)
        if len(parts) == 1 and not has_pose(message):  # MoveIt then takes the shape's pose for the object's.
            pose, parts = parts[0].object_T_part, [Part(parts[0].shape, _IN_PLACE, parts[0].mesh)]
        subframes = dict(zip(message.subframe_names, map(pose_of, message.subframe_poses), strict=True))
        return SceneObject(pose, tuple(parts), subframes)

    def _mesh(self, name: str, mesh: Any, pose: Array) -> Part:
        vertices, triangles = _in_arrays(mesh)
        if not len(triangles) or triangles.max() >= len(vertices):
            raise InputError("a mesh has no triangles, or one with a vertex that it lacks")
        _bounded(vertices, "a mesh")
        key = vertices.tobytes(), triangles.tobytes()
        split = self._meshes.get(key) or self._worker.submit(self._split, name, vertices, triangles)
        self._meshes[key] = split
        low, high = vertices.min(axis=0), vertices.max(axis=0)
        return Part(Box(name, (low + high) / 2, np.maximum(high - low, THIN)), pose, split)


def _parts(
    kind: str,
    shapes: Sequence[Any],
    poses: Sequence[Pose],
    name: str,
    read: Callable[[str, Any, Array], Part],
) -> list[Part]:
    if len(poses) > len(shapes):
        raise InputError(f"it has more {kind}_poses than shapes")
    return [read(name, shape, pose_of(pose or _NO_POSE)) for shape, pose in zip_longest(shapes, poses)]


def _primitive(name: str, primitive: SolidPrimitive, pose: Array) -> Part:
    given = _bounded(np.array(primitive.dimensions), "a primitive")
    sizes = [THIN if size == 0.0 else size for size in given.tolist()]
    match primitive.type, sizes:
        case SolidPrimitive.BOX, [x, y, z, *_]:
            return Part(Box(name, ORIGIN, (x, y, z)), pose)
        case SolidPrimitive.SPHERE, [radius, *_]:
            return Part(Ball(name, ORIGIN, radius), pose)
        case SolidPrimitive.CYLINDER | SolidPrimitive.CONE, [height, radius, *_]:
            return Part(Cylinder(name, ORIGIN, radius, height), pose)
    raise InputError(
        f"a primitive of type {primitive.type} with {len(sizes)} dimensions is no shape of MoveIt's"
    )


def _plane(name: str, plane: Any, pose: Array) -> Part:
    """The plane ax + by + cz + d = 0."""
    coefficients = np.array(plane.coef, dtype=float)
    require_finite(coefficients, "a plane")
    if not (length := math.hypot(*coefficients[:3])):
        raise InputError("a plane's normal is zero")
    normal, offset = coefficients[:3] / length, coefficients[3] / length
    _bounded(np.append(normal, offset), "a plane")
    across = null_space(normal[None])[:, 0]
    frame = make_pose(np.column_stack((across, np.cross(normal, across), normal)), -offset * normal)
    return Part(Compound(name, [Box(name, ORIGIN, (PLANE_WIDTH, PLANE_WIDTH, THIN))], frame), pose)


def _bounded(lengths: Array, what: str) -> Array:
    require_finite(lengths, what)
    if np.abs(lengths).max(initial=0.0) > LONGEST:
        raise InputError(f"{what} reaches beyond the limit of {LONGEST:,.0f} m")
    return lengths
