"""Where the frames that the scene's messages name are now."""

from contextlib import suppress

import numpy as np

from velocity_kinematics.collision.model import CollisionModel
from velocity_kinematics.errors import VelocityKinematicsError, listing
from velocity_kinematics.jobs.reports import Fault
from velocity_kinematics.model.arrays import Array
from velocity_kinematics.model.robot import Robot
from velocity_kinematics.ros.arm_node import ArmNode
from velocity_kinematics.servo.status import Status
from velocity_kinematics.supervision.supervisor import Supervisor


class FramePlacer:
    """The URDF's links are where the collision model has them, and other frames where TF has them.

    `world` is the frame of the SRDF's virtual joint, if it has one.
    """

    def __init__(
        self, node: ArmNode, supervisor: Supervisor, model: CollisionModel, robot: Robot, world: str
    ) -> None:
        self._node, self._model, self._robot, self._world = node, model, robot, world
        self._states, self._frames = supervisor.states, supervisor.frames[supervisor.arm.tips[0]]
        self._base_T_world: Array | None = None

    def posture(self, stamp: float = 0.0) -> Array:
        """The measured posture at a recent stamp, or else now."""
        if self._frames.is_recent(stamp):
            return self._frames.posture_at(stamp)
        if missing := self._states.missing():
            raise Fault(Status.NO_JOINT_STATES, listing(missing))
        return self._states.positions

    def base_T_frame(self, frame_id: str, stamp: float = 0.0) -> Array:
        link = self._node.link_name(frame_id) or self._model.group.base
        if link in self._robot:
            with suppress(VelocityKinematicsError):
                return self.link_T_frame(self._model.group.base, frame_id)
            return self._model.link_pose(link, self.posture(stamp))
        if link == self._world:
            return self.base_T_world()
        return self._frames.base_T_frame(frame_id, self.posture(stamp), self._node.now(), stamp)

    def link_T_frame(self, link: str, frame_id: str) -> Array:
        """For two links that are rigid with each other."""
        return self._robot.relative_pose(link, self._node.link_name(frame_id), {})

    def base_T_world(self) -> Array:
        """As in MoveIt, the world is the URDF's root until TF says where the virtual joint has put that."""
        q = np.nan_to_num(self._states.positions)
        if self._world and self._world not in self._robot:
            with suppress(Fault):
                self._base_T_world = self._frames.base_T_frame(self._world, q, self._node.now())
        return self._model.link_pose(self._root(), q) if self._base_T_world is None else self._base_T_world

    def _root(self) -> str:
        link = self._model.group.base
        while above := self._robot.above(link):
            link = above[1]
        return link
