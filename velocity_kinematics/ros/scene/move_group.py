"""The scene that `move_group` holds: the whole from its service, and the changes from its topic."""

import time
from collections.abc import Callable
from types import ModuleType
from typing import Any

from rclpy.node import Node

TOPIC, SERVICE = "monitored_planning_scene", "get_planning_scene"
_DEPTH = 100  # Messages, as move_group keeps.
_LOOK_PERIOD = 0.2  # s between looks at the graph.
_ANSWER_TIME = 2.0  # s until the request is repeated: DDS loses an answer that is sent during discovery.


class MoveGroupScene:
    """Gives each `PlanningScene`, or its bytes, to `take`. It asks each new `move_group` for the whole."""

    def __init__(
        self, node: Node, messages: ModuleType, services: ModuleType, take: Callable[[Any], None]
    ) -> None:
        self._node, self._take = node, take
        self._topic = node.resolve_topic_name(TOPIC)
        self._client = node.create_client(services.GetPlanningScene, SERVICE)
        node.create_subscription(messages.PlanningScene, TOPIC, self._on_scene, _DEPTH, raw=True)
        self._publishers: set[bytes] | None = None  # Those that were there at the last request
        self._request: Any = None
        self._since_request: list[Any] = []
        self._looked_at = self._asked_at = 0.0
        self.trouble = ""
        """Why the scene is not known."""

    def update(self) -> None:
        """Call a few times a second."""
        if (now := time.monotonic()) - self._looked_at < _LOOK_PERIOD:
            return
        self._looked_at = now
        if not self._client.service_is_ready():
            self._publishers, self.trouble = None, ""
            self._give_up()
            return
        # A move_group that was killed stays in the graph for a while, so only a publisher shows the new one.
        publishers = {
            bytes(each.endpoint_gid) for each in self._node.get_publishers_info_by_topic(self._topic)
        }
        if overdue := self._request is not None and now - self._asked_at > _ANSWER_TIME:
            self.trouble = f"{SERVICE} does not answer"
        if overdue or self._publishers is None or publishers - self._publishers:
            self._give_up()
            self._publishers, self._asked_at = publishers, now
            # With no components named, MoveIt sends them all.
            self._request = self._client.call_async(self._client.srv_type.Request())
            self._request.add_done_callback(self._on_answer)

    def _on_scene(self, scene: Any) -> None:
        self._take(scene)
        if self._request is not None:
            self._since_request.append(scene)

    def _on_answer(self, request: Any) -> None:
        """A change may have overtaken the answer, so the changes since the request are made again."""
        if request is self._request:
            for scene in (request.result().scene, *self._since_request):
                self._take(scene)
            self._request, self._since_request, self.trouble = None, [], ""

    def _give_up(self) -> None:
        if self._request is not None:
            self._client.remove_pending_request(self._request)
        self._request, self._since_request = None, []
