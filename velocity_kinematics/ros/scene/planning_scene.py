"""MoveIt's planning scene: what each of its messages does to a `CollisionModel`."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Protocol

import numpy as np

from velocity_kinematics.collision.model import CollisionModel
from velocity_kinematics.errors import InputError, VelocityKinematicsError
from velocity_kinematics.model.arrays import Array
from velocity_kinematics.model.se3 import inverse_pose
from velocity_kinematics.ros.conversions import transform_from_msg
from velocity_kinematics.ros.scene.allowed import AllowedPairs
from velocity_kinematics.ros.scene.objects import ObjectReader, SceneObject, has_geometry, has_pose, pose_of

ADD, REMOVE, APPEND, MOVE = (bytes([code]) for code in range(4))  # CollisionObject's operations
_MOVED = 1e-4  # m or rad by which the base must move before the obstacles are placed anew.


class Placer(Protocol):
    """Where frames are now. A frame that cannot be placed raises a `Fault`."""

    def base_T_frame(self, frame_id: str) -> Array: ...

    def link_T_frame(self, link: str, frame_id: str) -> Array: ...

    def base_T_world(self) -> Array:
        """The planning frame, in which obstacles stand still."""


@dataclass(frozen=True)
class Change:
    """One step of a message. If `make` raises a `Fault` for a frame, it has changed nothing."""

    subject: str
    make: Callable[[], None]


class PlanningScene:
    """Each `*_changes` method takes one kind of message. The changes are to be made in their order."""

    def __init__(self, model: CollisionModel, placer: Placer, reader: ObjectReader) -> None:
        self._model, self._placer, self._reader = model, placer, reader
        self._objects: dict[str, SceneObject] = {}
        self._unsplit: set[str] = set()  # Objects with a mesh that is still a box
        self._fixed_frames: dict[str, Array] = {}
        self._allowed = AllowedPairs(model)
        self._base_T_world = placer.base_T_world()

    def object_changes(self, message: Any) -> Iterator[Change]:
        """Of a `CollisionObject`."""
        operations = {ADD: self._add, APPEND: self._add, REMOVE: self._remove, MOVE: self._move}
        yield Change(f"object {message.id!r}", partial(operations.get(message.operation, _refuse), message))

    def attached_changes(self, message: Any) -> Iterator[Change]:
        """Of an `AttachedCollisionObject`."""
        operations = {ADD: self._attach, APPEND: self._attach, REMOVE: self._detach}
        operate = operations.get(message.object.operation, _refuse)
        yield Change(f"attached object {message.object.id!r}", partial(operate, message))

    def world_changes(self, world: Any, is_diff: bool = False) -> Iterator[Change]:
        """Of a `PlanningSceneWorld`. An object that comes again stays until it is replaced."""
        if not is_diff:
            listed = {message.id for message in world.collision_objects if message.operation == ADD}
            yield Change("the world", partial(self._keep_only, listed, attached=False))
        for message in world.collision_objects:
            yield from self.object_changes(message)
        if len(world.octomap.octomap.data):
            yield Change("the octomap", partial(_unsupported, "publish the camera's cloud on ~/points"))

    def scene_changes(self, scene: Any) -> Iterator[Change]:
        """Of a `PlanningScene`."""
        state, matrix = scene.robot_state, scene.allowed_collision_matrix
        yield Change("the fixed frames", partial(self._set_fixed_frames, scene.fixed_frame_transforms))
        carried = [each for each in state.attached_collision_objects if state.is_diff or _adds(each)]
        for message in carried:
            yield from self.attached_changes(message)
        if not state.is_diff and (state.joint_state.name or state.multi_dof_joint_state.joint_names):
            listed = {message.object.id for message in carried}
            yield Change("the robot's state", partial(self._keep_only, listed, attached=True))
        if matrix.entry_names or not scene.is_diff:
            yield Change("the allowed collision matrix", partial(self._set_matrix, matrix))
        if any(each.padding for each in scene.link_padding) or any(
            each.scale != 1 for each in scene.link_scale
        ):
            yield Change("the links' padding and scale", partial(_unsupported, "raise collision_margin"))
        yield from self.world_changes(scene.world, scene.is_diff)

    def refresh(self) -> None:
        """Follow a base that has moved, and take the meshes that are split. Raises if one was refused."""
        base_T_world = self._placer.base_T_world()
        if np.abs(base_T_world - self._base_T_world).max() > _MOVED:
            self._base_T_world = base_T_world
            for name in self._names(attached=False):
                self._place(name, self._objects[name])
        for name in list(self._unsplit):
            meshes = [part.mesh for part in self._objects[name].parts if part.mesh]
            if all(mesh.done() for mesh in meshes):
                self._unsplit.remove(name)
                self._place(name, self._objects[name])
                if error := next(filter(None, (mesh.exception() for mesh in meshes)), None):
                    raise InputError(f"a mesh of {name!r} counts as the box around it: {error}")

    def _add(self, message: Any) -> None:
        name, new = message.id, self._reader.read(message)
        if name in self._objects and self._objects[name].link:
            raise InputError("the arm carries an object of this name; detach it first")
        new = replace(new, pose=self._world_T_frame(message.header.frame_id) @ new.pose)
        if message.operation == APPEND and (old := self._objects.get(name)):
            # With no pose of its own, it is given in the frame of the object that it joins.
            old_T_new = inverse_pose(old.pose) @ new.pose
            parts = new.parts
            if has_pose(message) or len(parts) == 1:
                parts = tuple(replace(part, object_T_part=old_T_new @ part.object_T_part) for part in parts)
            new = replace(old, parts=old.parts + parts, subframes=new.subframes)
        self._put(name, new)

    def _move(self, message: Any) -> None:
        old = self._obstacle(message.id)
        poses = [
            pose_of(pose) for pose in (*message.primitive_poses, *message.mesh_poses, *message.plane_poses)
        ]
        if len(poses) not in (0, len(old.parts)):
            raise InputError(f"it has {len(old.parts)} shapes, and the move has poses for {len(poses)}")
        parts = tuple(replace(part, object_T_part=pose) for part, pose in zip(old.parts, poses, strict=False))
        pose = self._world_T_frame(message.header.frame_id) @ pose_of(message.pose)
        self._put(message.id, replace(old, pose=pose, parts=parts or old.parts))

    def _remove(self, message: Any) -> None:
        names = [name for name in self._names(attached=False) if message.id in ("", name)]
        self._drop(names)
        for name in names:
            self._allowed.forget(name)

    def _attach(self, message: Any) -> None:
        given, link = message.object, message.link_name
        old = self._objects.get(given.id)
        if given.operation == ADD and not has_geometry(given):
            new = self._obstacle(given.id)
            link_T_object = self._link_T_world(link) @ new.pose
        else:
            new = self._reader.read(given)
            link_T_object = self._link_T_frame(link, given.header.frame_id) @ new.pose
        new = replace(new, pose=link_T_object, link=link, touch_links=frozenset((link, *message.touch_links)))
        if given.operation == APPEND and old and old.link:
            new = replace(
                new,
                pose=new.pose if has_pose(given) else old.pose,
                parts=new.parts + old.parts,
                subframes={**old.subframes, **new.subframes},
                touch_links=new.touch_links | old.touch_links,
            )
        self._put(given.id, new)

    def _detach(self, message: Any) -> None:
        """It stays in the world, where it is."""
        wanted, link = message.object.id, message.link_name
        for name in self._names(attached=True):
            old = self._objects[name]
            if name == wanted and link not in ("", old.link):
                raise InputError(f"it is attached to {old.link!r}, not to {link!r}")
            if wanted in ("", name) and link in ("", old.link):
                self._put(
                    name, SceneObject(self._world_T_frame(old.link) @ old.pose, old.parts, old.subframes)
                )

    def _keep_only(self, names: set[str], attached: bool) -> None:
        self._drop([name for name in self._names(attached) if name not in names])

    def _set_fixed_frames(self, transforms: list[Any]) -> None:
        """MoveIt gives them backwards: the header names the frame, and the child is the planning frame."""
        self._fixed_frames |= {
            each.header.frame_id: transform_from_msg(each.transform) for each in transforms
        }

    def _set_matrix(self, matrix: Any) -> None:
        self._allowed.read(matrix)
        self._apply_allowances()

    def _names(self, attached: bool) -> list[str]:
        return [name for name, each in self._objects.items() if bool(each.link) == attached]

    def _obstacle(self, name: str) -> SceneObject:
        if name not in self._objects or self._objects[name].link:
            raise InputError("there is no such object in the world")
        return self._objects[name]

    def _world_T_frame(self, frame_id: str) -> Array:
        """Beside the robot's and TF's frames there are the objects, their subframes, and the fixed frames."""
        if not frame_id:
            return np.eye(4)
        name, _, subframe = (frame_id, "", "") if frame_id in self._objects else frame_id.rpartition("/")
        if (found := self._objects.get(name)) and (not subframe or subframe in found.subframes):
            return self._world_T_frame(found.link) @ found.pose @ found.subframes.get(subframe, np.eye(4))
        try:
            return inverse_pose(self._base_T_world) @ self._placer.base_T_frame(frame_id)
        except VelocityKinematicsError:
            if frame_id not in self._fixed_frames:
                raise
            return self._fixed_frames[frame_id]

    def _link_T_world(self, link: str) -> Array:
        return inverse_pose(self._placer.base_T_frame(link)) @ self._base_T_world

    def _link_T_frame(self, link: str, frame_id: str) -> Array:
        with suppress(VelocityKinematicsError):  # Two links may be rigid, and need no joint states.
            return self._placer.link_T_frame(link, frame_id)
        return self._link_T_world(link) @ self._world_T_frame(frame_id)

    def _put(self, name: str, new: SceneObject) -> None:
        self._place(name, new)
        self._objects[name] = new
        (self._unsplit.add if any(part.mesh for part in new.parts) else self._unsplit.discard)(name)
        self._apply_allowances()

    def _place(self, name: str, new: SceneObject) -> None:
        if new.link:
            self._model.attach(new.shape(name, new.pose), new.link)
        else:
            self._model.add(new.shape(name, self._base_T_world @ new.pose))

    def _drop(self, names: list[str]) -> None:
        self._apply_allowances(leaving=names)
        for name in names:
            self._model.remove(name)
            del self._objects[name]
            self._unsplit.discard(name)

    def _apply_allowances(self, leaving: list[str] | None = None) -> None:
        touch_links = {name: each.touch_links for name, each in self._objects.items() if each.link}
        self._allowed.apply(touch_links, leaving or ())


def _adds(attached: Any) -> bool:
    return bool(attached.object.operation == ADD)


def _refuse(_: Any) -> None:
    raise InputError("MoveIt does not have this operation either")


def _unsupported(advice: str) -> None:
    raise InputError(f"it is not read; {advice}")
