"""A request to a service that is repeated without ever waiting for its answer."""

import math
import time
from typing import Any

from rclpy.client import Client
from rclpy.task import Future

_PATIENCE = 2.0  # s after which a question counts as lost.


class Question:
    def __init__(self, client: Client, request: Any) -> None:
        self.answer: Any = None
        """The newest; `None` while nothing offers the service."""
        self._client, self._request = client, request
        self._future: Future | None = None
        self._asked = -math.inf

    def poll(self, period: float) -> bool:
        """Whether a new answer has come."""
        now, future = time.monotonic(), self._future
        if future is not None and future.done():
            self.answer, self._future = future.result(), None
            return True
        if now > self._asked + (period if future is None else _PATIENCE):
            if future is not None:
                self._client.remove_pending_request(future)
            if self._client.service_is_ready():
                self._future, self._asked = self._client.call_async(self._request), now
            else:
                self.answer = self._future = None
        return False
