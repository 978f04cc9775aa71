"""A node's periodic chores, on the steady clock. Each timer of rclpy would wake two threads for its own."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(slots=True)
class _Chore:
    work: Callable[[], None]
    period: float
    due: float

    @property
    def deadline(self) -> float:
        return self.due + self.period / 2


class Schedule:
    """A chore keeps its rate, but waits up to half a period for the node to be awake and have time."""

    def __init__(self) -> None:
        self.deadline = math.inf
        """When `run` must next be called, by `time.monotonic`."""
        self._chores: list[_Chore] = []

    def every(self, period: float, work: Callable[[], None]) -> None:
        self._chores.append(chore := _Chore(work, period, time.monotonic() + period))
        self.deadline = min(self.deadline, chore.deadline)

    def run(self, until: float = math.inf) -> None:
        """Do what is due. After `until`, only what cannot wait is begun."""
        now = time.monotonic()
        for chore in self._chores:
            if chore.due <= now and (now < until or chore.deadline <= now):
                chore.due = max(chore.due + chore.period, now)
                self.deadline = min(each.deadline for each in self._chores)
                chore.work()
                now = time.monotonic()
