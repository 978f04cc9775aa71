"""The topics on which MoveIt's users publish their scene."""

import time
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from types import ModuleType
from typing import Any

from velocity_kinematics.contact.reports import Fault
from velocity_kinematics.control.status import Status
from velocity_kinematics.errors import VelocityKinematicsError
from velocity_kinematics.ros.arm_node import ArmNode
from velocity_kinematics.ros.conversions import decoded
from velocity_kinematics.ros.optional import import_optional
from velocity_kinematics.ros.scene import move_group
from velocity_kinematics.ros.scene.objects import with_meshes_read
from velocity_kinematics.ros.scene.placer import FramePlacer
from velocity_kinematics.ros.scene.planning_scene import Change, PlanningScene

_DEPTH = 1000  # Messages: a script may send a whole scene at once, an object at a time, and each one counts.
# s that the later changes wait with one whose frame is unknown: TF may be discovered after the scene.
_FRAME_PATIENCE = 2.0
_READING_PATIENCE = 2.0  # s for which the arm goes on while a message is not yet read.

_ChangesOf = Callable[[Any], Iterable[Change]]


class SceneTopics:
    """Makes the changes in the order in which they came. `refuse` is told of each that cannot be made.

    A thread of its own decodes the messages: rclpy takes 0.3 s for a mesh of 20,000 triangles.
    """

    def __init__(
        self,
        node: ArmNode,
        scene: PlanningScene,
        placer: FramePlacer,
        messages: ModuleType,
        refuse: Callable[[str], None],
    ) -> None:
        self._scene, self._placer, self._refuse = scene, placer, refuse
        self._reader = ThreadPoolExecutor(1)
        self._unread: deque[tuple[Future[Any], _ChangesOf, float]] = deque()
        self._waiting: deque[tuple[Change, float]] = deque()
        services = import_optional(node, "moveit_msgs.srv")
        self._move_group = services and move_group.MoveGroupScene(
            node, messages, services, partial(self._take, messages.PlanningScene, self._monitored_changes)
        )
        for message_type, topic, changes in (
            (messages.CollisionObject, "collision_object", scene.object_changes),
            (messages.AttachedCollisionObject, "attached_collision_object", scene.attached_changes),
            (messages.PlanningSceneWorld, "planning_scene_world", scene.world_changes),
            (messages.PlanningScene, "planning_scene", scene.scene_changes),
        ):
            if node.resolve_topic_name(topic) != node.resolve_topic_name(move_group.TOPIC):
                node.create_subscription(
                    message_type, topic, partial(self._take, message_type, changes), _DEPTH, raw=True
                )

    @property
    def unknown(self) -> str:
        """What of MoveIt's scene is not checked, with the reason; "" if there is nothing."""
        if self._unread and time.monotonic() - self._unread[0][2] > _READING_PATIENCE:
            return "its messages are too long or too many to be read in time"
        return self._scene.unknown or (self._move_group.trouble if self._move_group else "")

    def update(self) -> None:
        """Call a few times a second."""
        if self._move_group:
            self._move_group.update()
        if self._placer.follow_world():
            self._scene.correct_world()
        try:
            self._scene.refresh()
        except VelocityKinematicsError as error:
            self._refuse(str(error))
        if not (self._waiting or self._unread):
            self._scene.retry()

    def work(self, seconds: float) -> None:
        """Call in each cycle, with the time that it has for this."""
        start = time.monotonic()
        while self._unread and self._unread[0][0].done() and time.monotonic() - start < seconds / 2:
            reading, changes_of, received = self._unread.popleft()
            try:
                self._waiting.extend((change, received) for change in changes_of(reading.result()))
            except VelocityKinematicsError as error:
                self._refuse(str(error))
        while self._waiting and time.monotonic() - start < seconds:
            change, received = self._waiting[0]
            try:
                change.make()
            except VelocityKinematicsError as error:
                if _may_pass(error, start - received) and len(self._waiting) < _DEPTH:
                    return
                self._refuse(f"{change.subject} was left out of the scene: {error}")
            self._waiting.popleft()

    def close(self) -> None:
        self._reader.shutdown(wait=False, cancel_futures=True)

    def _monitored_changes(self, scene: Any) -> Iterable[Change]:
        if scene.fixed_frame_transforms:  # The child of each is the planning frame.
            self._placer.name_world(scene.fixed_frame_transforms[0].child_frame_id)
        return self._scene.scene_changes(scene, monitored=True)

    def _take(self, message_type: type, changes_of: _ChangesOf, message: Any) -> None:
        self._unread.append((self._reader.submit(_read, message_type, message), changes_of, time.monotonic()))


def _read(message_type: type, message: Any) -> Any:
    if isinstance(message, bytes):
        message = decoded(message, message_type, f"a {message_type.__name__}")
    return with_meshes_read(message)


def _may_pass(error: Exception, waited: float) -> bool:
    """Without joint states the arm does not move, so a change may wait for them as long as it takes."""
    return isinstance(error, Fault) and (
        error.report.status is Status.NO_JOINT_STATES or waited < _FRAME_PATIENCE
    )
