"""A subscription that is reliable wherever the publisher is, and still hears a best-effort one."""

import time
from collections import deque
from collections.abc import Callable
from typing import Any

from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.serialization import deserialize_message
from rclpy.subscription import SubscriptionEventCallbacks

# s, and a number of messages: how long a message waits for its copy. DDS repeats a lost one within 3 s.
_PATIENCE, _MOST_WAITING = 5.0, 64


class Copies:
    """Picks one of the two copies that a reliable publisher's message arrives in: the earlier."""

    def __init__(self) -> None:
        self._waiting: dict[bool, deque[tuple[int, float]]] = {
            reliable: deque(maxlen=_MOST_WAITING) for reliable in (False, True)
        }

    def is_new(self, data: bytes, reliable: bool, now: float) -> bool:
        key, others = hash(data), self._waiting[not reliable]
        for entry in others:
            if entry[0] == key and now - entry[1] < _PATIENCE:
                others.remove(entry)
                return False
        if reliable:  # It may be older than those that came best-effort, whose copies must then follow it.
            others.clear()
        self._waiting[reliable].append((key, now))
        return True


def subscribe_reliably(
    node: Node, message_type: type, topic: str, callback: Callable[[Any], None], depth: int, raw: bool
) -> None:
    """DDS has no such policy, so there is a subscription of each kind. If `raw`, the callback gets bytes."""
    copies = Copies()

    def receiver(reliable: bool) -> Callable[[bytes], None]:
        def receive(data: bytes) -> None:
            if copies.is_new(data, reliable, time.monotonic()):
                callback(data if raw else deserialize_message(data, message_type))

        return receive

    for policy in (ReliabilityPolicy.RELIABLE, ReliabilityPolicy.BEST_EFFORT):
        node.create_subscription(
            message_type,
            topic,
            receiver(policy is ReliabilityPolicy.RELIABLE),
            QoSProfile(depth=depth, reliability=policy),
            raw=True,
            # rclpy would warn that a best-effort publisher is not heard.
            event_callbacks=SubscriptionEventCallbacks(use_default_callbacks=False),
        )
