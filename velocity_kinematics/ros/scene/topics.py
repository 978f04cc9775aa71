"""The topics on which MoveIt's users publish their scene."""

import time
from collections import deque
from collections.abc import Callable, Iterable
from types import ModuleType
from typing import Any

from velocity_kinematics.errors import VelocityKinematicsError
from velocity_kinematics.jobs.reports import Fault
from velocity_kinematics.ros.arm_node import ArmNode
from velocity_kinematics.ros.scene.planning_scene import Change, PlanningScene
from velocity_kinematics.servo.status import Status

_DEPTH = 1000  # Messages: a script may send a whole scene at once, an object at a time, and each one counts.
_FRAME_PATIENCE = (
    2.0  # s that a change waits for its frame: at the start, TF may be discovered after the scene.
)
_BUDGET = 0.002  # s of changes at a time, so that a large scene does not hold up the servo's cycle.


class SceneTopics:
    """Makes the changes in the order in which they came. `refuse` is told of each that cannot be made."""

    def __init__(
        self, node: ArmNode, scene: PlanningScene, messages: ModuleType, refuse: Callable[[str], None]
    ) -> None:
        self._node, self._scene, self._refuse = node, scene, refuse
        self._waiting: deque[tuple[Change, float]] = deque()
        self._client: Any = None
        for message_type, topic, changes in (
            (messages.CollisionObject, "collision_object", scene.object_changes),
            (messages.AttachedCollisionObject, "attached_collision_object", scene.attached_changes),
            (messages.PlanningSceneWorld, "planning_scene_world", scene.world_changes),
            (messages.PlanningScene, "planning_scene", scene.scene_changes),
        ):
            node.create_subscription(
                message_type, topic, lambda message, of=changes: self._take(of(message)), _DEPTH
            )

    def ask_for_scene(self, services: ModuleType) -> None:
        """Get what was added before this node started from `get_planning_scene`, once that is there."""
        self._client = self._node.create_client(services.GetPlanningScene, "get_planning_scene")

    def update(self) -> None:
        """Call a few times a second."""
        if self._client and self._client.service_is_ready():
            client, self._client = self._client, None
            # With no components named, MoveIt sends them all.
            answer = client.call_async(client.srv_type.Request())
            answer.add_done_callback(lambda done: self._take(self._scene.scene_changes(done.result().scene)))
        try:
            self._scene.refresh()
        except VelocityKinematicsError as error:
            self._refuse(str(error))

    def work(self) -> None:
        """Call in each cycle."""
        start = time.monotonic()
        while self._waiting and time.monotonic() - start < _BUDGET:
            change, received = self._waiting[0]
            try:
                change.make()
            except VelocityKinematicsError as error:
                if _may_pass(error, start - received) and len(self._waiting) < _DEPTH:
                    return
                self._refuse(f"{change.subject} was left out of the scene: {error}")
            self._waiting.popleft()

    def _take(self, changes: Iterable[Change]) -> None:
        now = time.monotonic()
        self._waiting.extend((change, now) for change in changes)


def _may_pass(error: Exception, waited: float) -> bool:
    """Without joint states the arm does not move, so a change may wait for them as long as it takes."""
    return isinstance(error, Fault) and (
        error.report.status is Status.NO_JOINT_STATES or waited < _FRAME_PATIENCE
    )
