"""Where the frames that the scene's messages name are now."""

from collections import deque
from contextlib import suppress

import numpy as np

from velocity_kinematics.contact.frames import HISTORY
from velocity_kinematics.contact.reports import Fault
from velocity_kinematics.control.status import Status
from velocity_kinematics.errors import VelocityKinematicsError, listing
from velocity_kinematics.model.arrays import Array
from velocity_kinematics.model.robot import Robot
from velocity_kinematics.ros.arm_node import ArmNode
from velocity_kinematics.runtime.supervisor import Supervisor
from velocity_kinematics.world.model import CollisionModel


class FramePlacer:
    """The URDF's links are where the collision model has them, and other frames where TF has them.

    `world` is the frame of the SRDF's virtual joint. Without one, it is the URDF's root.
    """

    def __init__(
        self, node: ArmNode, supervisor: Supervisor, model: CollisionModel, robot: Robot, world: str
    ) -> None:
        self._node, self._model, self._robot = node, model, robot
        line = [model.group.base]
        while above := robot.above(line[-1]):
            line.append(above[1])
        self._root = [link for link in line if link in model.placed_links][-1]
        self._world = world or line[-1]
        self._states, self._frames = supervisor.states, supervisor.frames[supervisor.arm.tips[0]]
        self._base_T_world: Array | None = None
        self._base_T_root: Array | None = None  # Unless a joint lies between them
        with suppress(VelocityKinematicsError):
            self._base_T_root = robot.relative_pose(model.group.base, self._root, {})
        self._others: deque[tuple[float, tuple[float, ...]]] = deque()

    def posture(self, stamp: float = 0.0) -> Array:
        """The measured posture at a recent stamp, or else now."""
        if self._frames.is_recent(stamp):
            return self._frames.posture_at(stamp)
        if missing := self._states.missing():
            raise Fault(Status.NO_JOINT_STATES, listing(missing))
        return self._states.positions

    def record_other_joints(self) -> None:
        """Call in each cycle."""
        if positions := self._model.other_positions:
            self._others.append((now := self._node.now(), positions))
            while abs(now - self._others[0][0]) > HISTORY:
                self._others.popleft()

    def other_positions(self, stamp: float) -> tuple[float, ...]:
        """Of the joints that the servo does not drive: at a recent stamp, or else now."""
        recent = self._others if self._frames.is_recent(stamp) else ()
        return next((each for time, each in recent if time >= stamp), self._model.other_positions)

    def base_T_frame(self, frame_id: str, stamp: float = 0.0) -> Array:
        link = self._node.link_name(frame_id) or self._model.group.base
        if link in self._model.placed_links:
            with suppress(VelocityKinematicsError):
                return self.link_T_frame(self._model.group.base, frame_id)
            return self._model.link_pose(link, self.posture(stamp))
        if link == self._world:
            if self._base_T_world is None and link in self._robot:  # It is above a planar or floating joint.
                raise Fault(Status.UNKNOWN_FRAME, f"TF does not place {frame_id!r}")
            return self.base_T_world()
        return self._frames.base_T_frame(frame_id, self.posture(stamp), self._node.now(), stamp)

    def moves_by_itself(self, frame_id: str) -> bool:
        return self._frames.moves_by_itself(frame_id)

    def link_T_frame(self, link: str, frame_id: str) -> Array:
        """For two links that are rigid with each other."""
        return self._robot.relative_pose(link, self._node.link_name(frame_id), {})

    def is_world(self, frame_id: str) -> bool:
        """An empty frame is the world, as in MoveIt."""
        return self._node.link_name(frame_id) in ("", self._world)

    def base_T_world(self) -> Array:
        """As in MoveIt, the world is the top of the robot until TF says where that is."""
        if self._base_T_world is not None:
            return self._base_T_world
        if self._base_T_root is not None:
            return self._base_T_root
        return self._model.link_pose(self._root, np.nan_to_num(self._states.positions))

    def name_world(self, frame_id: str) -> None:
        """Take move_group's planning frame for the world, if we know of none beyond the robot."""
        if self._world in self._model.placed_links:
            self._world = self._node.link_name(frame_id) or self._world

    def follow_world(self) -> bool:
        """Ask TF where the world is. Returns whether it has answered for the first time."""
        unknown = self._base_T_world is None
        if self._world not in self._model.placed_links:
            frame = self._node.frame_id(self._world) if self._world in self._robot else self._world
            with suppress(Fault):
                q = np.nan_to_num(self._states.positions)
                self._base_T_world = self._frames.base_T_frame(frame, q, self._node.now())
        return unknown and self._base_T_world is not None
