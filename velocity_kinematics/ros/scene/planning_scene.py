"""MoveIt's planning scene: what each of its messages does to a `CollisionModel`."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import filterfalse
from typing import Any, Protocol

import numpy as np

from velocity_kinematics.contact.reports import Fault
from velocity_kinematics.errors import InputError, VelocityKinematicsError
from velocity_kinematics.model.arrays import Array
from velocity_kinematics.model.se3 import inverse_pose
from velocity_kinematics.ros.conversions import transform_from_msg
from velocity_kinematics.ros.scene import octomap
from velocity_kinematics.ros.scene.allowed import AllowedPairs
from velocity_kinematics.ros.scene.followers import Followers
from velocity_kinematics.ros.scene.objects import ObjectReader, SceneObject, has_geometry, has_pose, pose_of
from velocity_kinematics.world.model import CollisionModel

ADD, REMOVE, APPEND, MOVE = (bytes([code]) for code in range(4))  # CollisionObject's operations
_MOVED = 1e-4  # m or rad by which the base must move before the obstacles are placed anew.
_PADDING = "the links' padding and scale"


class Placer(Protocol):
    """Where frames are now. A frame that cannot be placed raises a `Fault`."""

    def base_T_frame(self, frame_id: str) -> Array: ...

    def link_T_frame(self, link: str, frame_id: str) -> Array: ...

    def is_world(self, frame_id: str) -> bool: ...

    def base_T_world(self) -> Array:
        """The planning frame, in which obstacles stand still."""


@dataclass(frozen=True)
class Change:
    """One step of a message. If `make` raises a `Fault` for a frame, it has changed nothing."""

    subject: str
    make: Callable[[], None]


@dataclass(frozen=True)
class _Gap:
    """A change that failed, and without which the arm could hit something."""

    change: Change
    operation: bytes
    error: VelocityKinematicsError


class PlanningScene:
    """Each `*_changes` method takes one kind of message. The changes are to be made in their order.

    A message is `monitored` if it tells what move_group holds. Its whole scene leaves alone what we were
    told directly, since it may have started too late to hear that.
    """

    def __init__(
        self, model: CollisionModel, placer: Placer, reader: ObjectReader, followers: Followers
    ) -> None:
        self._model, self._placer, self._reader, self._followers = model, placer, reader, followers
        self._objects: dict[str, SceneObject] = {}
        self._unsplit: set[str] = set()  # Objects with a mesh that is still a box
        self._fixed_frames: dict[str, Array] = {}
        self._allowed = AllowedPairs(model)
        self._base_T_world = placer.base_T_world()
        self._octomap = octomap.Octomap(model)
        self._gaps: dict[tuple[str, bool], _Gap] = {}  # By name, and by whether it is attached
        self._direct: set[str] = set()  # What was last added by another than move_group

    @property
    def unknown(self) -> str:
        """What should be checked and is not, with the reason; "" if there is nothing."""
        for gap in self._gaps.values():
            return f"{gap.change.subject}: {gap.error}"
        return self._octomap.trouble and f"the octomap: {self._octomap.trouble}"

    def object_changes(self, message: Any, monitored: bool = False) -> Iterator[Change]:
        """Of a `CollisionObject`."""
        add = self._add_copy if monitored else self._add
        operations: dict[bytes, Callable[[Any], None]] = {
            ADD: add,
            APPEND: self._add,
            REMOVE: self._remove,
            MOVE: self._move,
        }
        change = Change(
            f"object {message.id!r}", partial(operations.get(message.operation, _refuse), message)
        )
        if message.operation == MOVE or (message.operation != REMOVE and has_geometry(message)):
            change = self._needed(change, message.id, message.operation, monitored)
        yield change

    def attached_changes(self, message: Any, monitored: bool = False) -> Iterator[Change]:
        """Of an `AttachedCollisionObject`."""
        name, operation = message.object.id, message.object.operation
        operate = {ADD: self._attach, APPEND: self._attach, REMOVE: self._detach}.get(operation, _refuse)
        change = Change(f"attached object {name!r}", partial(operate, message))
        yield (
            change if operation == REMOVE else self._needed(change, name, operation, monitored, attached=True)
        )

    def world_changes(self, world: Any, is_diff: bool = False, monitored: bool = False) -> Iterator[Change]:
        """Of a `PlanningSceneWorld`. An object that comes again stays until it is replaced."""
        has_map = bool(len(world.octomap.octomap.data))
        if not is_diff:
            listed = {message.id for message in world.collision_objects if message.operation == ADD}
            yield Change("the world", partial(self._keep_only, listed, False, monitored))
        for message in world.collision_objects:
            yield from self.object_changes(message, monitored)
        if has_map:
            change = Change("the octomap", partial(self._set_octomap, world.octomap))
            yield self._needed(change, octomap.NAME, ADD, monitored)
        elif world.octomap.octomap.id or not is_diff:  # MoveIt clears it by an id without data.
            yield Change("the octomap", partial(self._clear_octomap, monitored and not is_diff))

    def scene_changes(self, scene: Any, monitored: bool = False) -> Iterator[Change]:
        """Of a `PlanningScene`."""
        state, matrix = scene.robot_state, scene.allowed_collision_matrix
        yield Change("the fixed frames", partial(self._set_fixed_frames, scene.fixed_frame_transforms))
        carried = [each for each in state.attached_collision_objects if state.is_diff or _adds(each)]
        for message in carried:
            yield from self.attached_changes(message, monitored)
        if not state.is_diff and (state.joint_state.name or state.multi_dof_joint_state.joint_names):
            listed = {message.object.id for message in carried}
            yield Change("the robot's state", partial(self._keep_only, listed, True, monitored))
        if matrix.entry_names or not scene.is_diff:
            yield Change("the allowed collision matrix", partial(self._set_matrix, matrix))
        if scene.link_padding or scene.link_scale:
            yield self._needed(Change(_PADDING, partial(self._set_padding, scene)), _PADDING, ADD, False)
        yield from self.world_changes(scene.world, scene.is_diff, monitored)

    def retry(self) -> None:
        """Make the changes whose frames could not be placed, if they now can."""
        for gap in [gap for gap in self._gaps.values() if isinstance(gap.error, Fault)]:
            with suppress(VelocityKinematicsError):
                gap.change.make()

    def correct_world(self) -> None:
        """The world is not where it was assumed to be. What was given in another frame stays in place."""
        new_T_old = inverse_pose(self._placer.base_T_world()) @ self._base_T_world
        for name, each in self._objects.items():
            if not (each.link or self._placer.is_world(each.given_in)):
                self._objects[name] = replace(each, pose=new_T_old @ each.pose)

    def refresh(self) -> None:
        """Follow a base that has moved, and take what has been read. Raises if a mesh was refused."""
        base_T_world = self._placer.base_T_world()
        if moved := bool(np.abs(base_T_world - self._base_T_world).max() > _MOVED):
            self._base_T_world = base_T_world
            for name in filterfalse(self._followers.has_moved, self._names(attached=False)):
                self._place(name, self._objects[name])
        if self._octomap.refresh(self._base_T_world, moved):
            self._apply_allowances()
        for name in list(self._unsplit):
            meshes = [part.mesh for part in self._objects[name].parts if part.mesh]
            if all(mesh.done() for mesh in meshes):
                self._unsplit.remove(name)
                self._place(name, self._objects[name])
                if error := next(filter(None, (mesh.exception() for mesh in meshes)), None):
                    raise InputError(f"a mesh of {name!r} counts as the box around it: {error}")

    def _needed(
        self, change: Change, name: str, operation: bytes, monitored: bool, attached: bool = False
    ) -> Change:
        """The same change, whose failure leaves the scene `unknown` until a later one makes up for it."""
        key = name, attached

        def make() -> None:
            old = self._gaps.get(key)
            supersedes = (
                not old or old.change is needed or operation == ADD or operation == old.operation == MOVE
            )
            if operation == ADD:
                (self._direct.discard if monitored else self._direct.add)(name)
            try:
                change.make()
            except VelocityKinematicsError as error:
                if supersedes:
                    self._gaps[key] = _Gap(needed, operation, error)
                raise
            if supersedes:
                self._gaps.pop(key, None)

        needed = Change(change.subject, make)
        return needed

    def _add(self, message: Any) -> None:
        name, new = message.id, self._reader.read(message)
        if name in self._objects and self._objects[name].link:
            raise InputError("the arm carries an object of this name; detach it first")
        frame = message.header.frame_id
        if message.operation == APPEND and (old := self._objects.get(name)):
            # With no pose of its own, it is given in the frame of the object that it joins.
            old_T_new = inverse_pose(old.pose) @ self._world_T_frame(frame) @ new.pose
            parts = new.parts
            if has_pose(message) or len(parts) == 1:
                parts = tuple(replace(part, object_T_part=old_T_new @ part.object_T_part) for part in parts)
            self._put(name, replace(old, parts=old.parts + parts, subframes=new.subframes))
        else:
            self._put_in(frame, name, new)

    def _add_copy(self, message: Any) -> None:
        """move_group's copy of an obstacle that follows a frame stands where that frame once was."""
        if message.id not in self._followers:
            self._add(message)

    def _move(self, message: Any) -> None:
        old = self._obstacle(message.id)
        poses = [
            pose_of(pose) for pose in (*message.primitive_poses, *message.mesh_poses, *message.plane_poses)
        ]
        if len(poses) not in (0, len(old.parts)):
            raise InputError(f"it has {len(old.parts)} shapes, and the move has poses for {len(poses)}")
        parts = tuple(replace(part, object_T_part=pose) for part, pose in zip(old.parts, poses, strict=False))
        new = replace(old, pose=pose_of(message.pose), parts=parts or old.parts)
        self._put_in(message.header.frame_id, message.id, new)

    def _remove(self, message: Any) -> None:
        names = [name for name in self._names(attached=False) if message.id in ("", name)]
        self._drop(names)
        self._close_gaps(lambda name: message.id in ("", name), attached=False)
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
        self._followers.forget(given.id)
        self._gaps.pop((given.id, False), None)  # It has left the world.

    def _detach(self, message: Any) -> None:
        """It stays in the world, where it is."""
        wanted, link = message.object.id, message.link_name
        for name in self._names(attached=True):
            old = self._objects[name]
            if name == wanted and link not in ("", old.link):
                raise InputError(f"it is attached to {old.link!r}, not to {link!r}")
            if wanted in ("", name) and link in ("", old.link):
                pose = self._world_T_frame(old.link) @ old.pose
                self._put(name, SceneObject(pose, old.parts, old.subframes, given_in=old.link))
        self._close_gaps(lambda name: wanted in ("", name), attached=True)

    def _keep_only(self, names: set[str], attached: bool, monitored: bool) -> None:
        kept = names | self._direct if monitored else names
        self._drop([name for name in self._names(attached) if name not in kept])
        self._close_gaps(lambda name: name not in kept, attached)

    def _close_gaps(self, is_gone: Callable[[str], bool], attached: bool) -> None:
        for name in {name for name, _ in self._gaps} - {octomap.NAME, _PADDING}:
            if is_gone(name):
                self._gaps.pop((name, attached), None)

    def _set_octomap(self, message: Any) -> None:
        world_T_map = self._world_T_frame(message.header.frame_id) @ pose_of(message.origin)
        self._octomap.replace(message.octomap, world_T_map)

    def _clear_octomap(self, unless_direct: bool) -> None:
        if not (unless_direct and octomap.NAME in self._direct):
            self._octomap.clear()
            self._gaps.pop((octomap.NAME, False), None)

    def _set_padding(self, scene: Any) -> None:
        """As in MoveIt, a link that is not listed keeps its values, and an unknown link is passed over."""
        paddings = {each.link_name: each.padding for each in scene.link_padding}
        scales = {each.link_name: each.scale for each in scene.link_scale}
        for link in filter(self._model.placed_links.__contains__, paddings | scales):
            padding, scale = self._model.snapshot.arm.padding.get(link, (0.0, 1.0))
            self._model.set_padding(link, paddings.get(link, padding), scales.get(link, scale))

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

    def _put_in(self, frame_id: str, name: str, new: SceneObject) -> None:
        """An obstacle whose pose is in this frame."""

        def follow(base_T_frame: Array) -> None:
            pose = inverse_pose(self._base_T_world) @ base_T_frame @ new.pose
            self._put(name, replace(self._objects[name], pose=pose))

        world_T_frame = self._world_T_frame(frame_id)
        self._put(name, replace(new, pose=world_T_frame @ new.pose, given_in=frame_id))
        if self._placer.is_world(frame_id) or frame_id in self._objects:
            self._followers.forget(name)
        else:
            self._followers.add(name, frame_id, self._base_T_world @ world_T_frame, follow)

    def _put(self, name: str, new: SceneObject) -> None:
        self._place(name, new)
        old, self._objects[name] = self._objects.get(name), new
        (self._unsplit.add if any(part.mesh for part in new.parts) else self._unsplit.discard)(name)
        if old is None or old.touch_links != new.touch_links:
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
            self._direct.discard(name)
            self._followers.forget(name)

    def _apply_allowances(self, leaving: list[str] | None = None) -> None:
        touch_links = {name: each.touch_links for name, each in self._objects.items() if each.link}
        self._allowed.apply(touch_links, leaving or ())


def _adds(attached: Any) -> bool:
    return bool(attached.object.operation == ADD)


def _refuse(_: Any) -> None:
    raise InputError("MoveIt does not have this operation either")
