"""Subscriptions that are read when their messages are needed. To wake a node costs more than to read one."""

import time
from collections.abc import Iterator
from typing import Any

from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.subscription import Subscription

from velocity_kinematics.ros.conversions import NANOSECONDS


def _never_called(_: Any) -> None:
    """The callback that marks an inbox's subscription."""


class InboxNode(Node):
    """A node that can have inboxes."""

    @property
    def subscriptions(self) -> Iterator[Subscription]:
        """Those that an executor is to serve."""
        return (each for each in super().subscriptions if each.callback is not _never_called)


class Inbox:
    """The newest `depth` messages of a topic; if `raw`, as bytes. Best-effort matches every publisher."""

    def __init__(
        self, node: InboxNode, message_type: type, topic: str, depth: int, raw: bool = False
    ) -> None:
        qos = QoSProfile(depth=depth, reliability=ReliabilityPolicy.BEST_EFFORT)
        self._handle = node.create_subscription(message_type, topic, _never_called, qos).handle
        self._type, self._depth, self._raw = message_type, depth, raw

    def __iter__(self) -> Iterator[tuple[Any, float]]:
        """Takes the messages, oldest first, each with the seconds for which it has waited."""
        for _ in range(self._depth):
            if not (taken := self._handle.take_message(self._type, self._raw)):
                return
            arrival = taken[1]["received_timestamp"]  # Zero with a middleware that does not note it.
            yield taken[0], max(time.time() - arrival / NANOSECONDS, 0.0) if arrival else 0.0
