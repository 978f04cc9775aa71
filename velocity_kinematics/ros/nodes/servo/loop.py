"""The pace of the cycles in real time. A timer of rclpy would wake two threads for each."""

import gc
import sys
import time
from collections.abc import Callable

from rclpy.executors import Executor
from rclpy.task import Future

from velocity_kinematics.ros.schedule import Schedule
from velocity_kinematics.runtime.standby import STANDBY_PERIOD
from velocity_kinematics.runtime.supervisor import Supervisor

_SWITCH_INTERVAL = 0.0002  # s that a cycle waits for Python's lock, each time. The default is over a period.
_COLLECTION_PERIOD = 60.0  # s between full collections of garbage, if the arm rests then.
_NEVER = 2**31 - 1


class Loop:
    def __init__(self, supervisor: Supervisor, schedule: Schedule, cycle: Callable[[], None]) -> None:
        self._supervisor, self._schedule, self._cycle = supervisor, schedule, cycle
        self._period, self._last = 1 / supervisor.settings.rate, time.monotonic()

    def spin_briefly(self, executor: Executor) -> None:
        """Serve callbacks until something is due, and run that. On standby, each may be a command."""
        on_standby = self._supervisor.on_standby
        wait = max(min(self._due(), self._schedule.deadline) - time.monotonic(), 0.0)
        if on_standby:
            executor.spin_once(wait)
        else:
            executor.spin_until_future_complete(Future(), wait)
        if (now := time.monotonic()) >= self._due():
            self._last = now if on_standby else now - (now - self._last) % self._period
            self._cycle()
        self._schedule.run(until=self._due())

    def _due(self) -> float:
        return self._last + max(self._period, STANDBY_PERIOD * self._supervisor.on_standby)


def put_cycles_first(supervisor: Supervisor, schedule: Schedule) -> None:
    """Before other threads, and before a full collection, which takes as long as a stall in a large scene."""

    def collect() -> None:
        if supervisor.finished and gc.get_count()[2]:
            gc.collect()

    sys.setswitchinterval(_SWITCH_INTERVAL)
    gc.freeze()
    gc.set_threshold(*gc.get_threshold()[:2], _NEVER)
    schedule.every(_COLLECTION_PERIOD, collect)
