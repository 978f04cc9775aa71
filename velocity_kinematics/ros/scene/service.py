"""`~/change_scene`: changes that are answered, and that need no MoveIt."""

from typing import Any

import numpy as np

from velocity_kinematics.errors import InputError, VelocityKinematicsError, listing, suggestion
from velocity_kinematics.model.arrays import Array, as_array
from velocity_kinematics.model.se3 import inverse_pose
from velocity_kinematics.ros.arm_node import ArmNode
from velocity_kinematics.ros.conversions import pose_from_msg, seconds_from_msg
from velocity_kinematics.ros.optional import import_optional
from velocity_kinematics.ros.scene.followers import Followers
from velocity_kinematics.runtime.supervisor import Supervisor
from velocity_kinematics.world.model import CollisionModel
from velocity_kinematics.world.shapes import Ball, Box, Capsule, Compound, Cylinder, Plane, Shape

_ORIGIN = (0.0, 0.0, 0.0)
# The numbers in `size`, and the shape that they make at the origin.
_SHAPES: dict[str, tuple[int, Any]] = {
    "box": (3, lambda name, *edges: Box(name, _ORIGIN, edges)),
    "ball": (1, lambda name, radius: Ball(name, _ORIGIN, radius)),
    "cylinder": (2, lambda name, *size: Cylinder(name, _ORIGIN, *size)),
    "capsule": (2, lambda name, *size: Capsule(name, _ORIGIN, *size)),
    "plane": (0, lambda name: Plane(name, _ORIGIN, (0.0, 0.0, 1.0))),
}


class SceneService:
    """A change that is refused leaves the scene as it was, and does not disturb the arm."""

    def __init__(self, node: ArmNode, supervisor: Supervisor, followers: Followers | None) -> None:
        self._node, self._supervisor, self._followers = node, supervisor, followers
        if services := import_optional(node, "velocity_kinematics.srv"):
            node.create_service(services.ChangeScene, "~/change_scene", self._answer)

    def _answer(self, request: Any, response: Any) -> Any:
        changes = {
            request.ADD: self._add,
            request.ATTACH: self._attach,
            request.DETACH: self._detach,
            request.REMOVE: lambda model, request: model.remove(request.name),
            request.SET_MARGIN: self._set_margin,
        }
        try:
            if (model := self._supervisor.servo.collisions) is None:
                raise InputError("collisions are not checked, so there is no scene; see /diagnostics")
            if request.operation not in changes:
                raise InputError(f"there is no operation {request.operation}")
            changes[request.operation](model, request)
            if self._followers and request.operation in (request.ATTACH, request.DETACH, request.REMOVE):
                self._followers.forget(request.name)
            response.success = True
        except VelocityKinematicsError as error:
            response.message = str(error)
        return response

    def _add(self, model: CollisionModel, request: Any) -> None:
        if request.shape not in _SHAPES:
            raise InputError(f"no shape {request.shape!r}. Choices: {listing(_SHAPES)}")
        count, make = _SHAPES[request.shape]
        if len(request.size) != count:
            raise InputError(f"the size of a {request.shape} has {count} numbers, not {len(request.size)}")
        header, base_T_frame = request.pose.header, np.eye(4)
        if self._node.link_name(header.frame_id) not in ("", model.group.base):
            now = self._supervisor.present(self._node.now())
            base_T_frame = now.frames.base_T_frame(
                header.frame_id, now.measured, now.now, seconds_from_msg(header.stamp)
            )
        shape = _moved(make(request.name, *request.size), pose_from_msg(request.pose.pose))
        given = as_array(request.velocity, (3,), "velocity") if request.velocity else None
        model.add(_moved(shape, base_T_frame), None if given is None else base_T_frame[:3, :3] @ given)
        if self._followers:
            frame_id = header.frame_id if given is None else ""
            self._followers.add(request.name, frame_id, base_T_frame, lambda at: model.add(_moved(shape, at)))

    def _attach(self, model: CollisionModel, request: Any) -> None:
        tips = model.group.tips
        if not request.link and len(tips) > 1:
            raise InputError(f"name the link that carries it, such as {listing(tips)}")
        link = self._node.link_name(request.link) or tips[0]
        model.attach(_moved(self._in_base(model, request.name), inverse_pose(self._pose(model, link))), link)

    def _detach(self, model: CollisionModel, request: Any) -> None:
        model.add(self._in_base(model, request.name))

    def _set_margin(self, model: CollisionModel, request: Any) -> None:
        if not request.others:
            raise InputError("a margin lies between two links or shapes, and `others` is empty")
        for name in sorted(request.others, key=model.names.__contains__):  # An unknown one fails first.
            model.set_margin(request.name, name, request.margin)

    def _in_base(self, model: CollisionModel, name: str) -> Shape:
        """A shape of the scene, or one that is carried, where it is now."""
        scene, attached = model.scene, model.attached
        if name in attached:
            shape, link = attached[name]
            return _moved(shape, self._pose(model, link))
        if name not in scene:
            known = [*scene, *attached]
            raise InputError(
                f"no shape {name!r}{suggestion(name, known)} There are: {listing(known) or 'none'}"
            )
        return scene[name]

    def _pose(self, model: CollisionModel, link: str) -> Array:
        return model.link_pose(link, self._supervisor.present(self._node.now()).measured)


def _moved(shape: Shape, new_T_old: Array) -> Shape:
    if isinstance(shape, Compound):
        return Compound(shape.name, shape.shapes, new_T_old @ shape.pose)
    return Compound(shape.name, [shape], new_T_old)
