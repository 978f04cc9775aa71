"""`~/points`, seen from the servo: it says where each cloud was taken, and gets it back as an obstacle."""

import os
import socket
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from queue import SimpleQueue

from rclpy.clock import Clock, ClockType

from velocity_kinematics.contact.reports import Report
from velocity_kinematics.control.status import Status
from velocity_kinematics.errors import VelocityKinematicsError
from velocity_kinematics.ros.arm_node import ArmNode
from velocity_kinematics.ros.scene import cloud_process
from velocity_kinematics.ros.scene.cloud_process import CloudHeader, CloudPlace
from velocity_kinematics.world.model import CollisionModel

TOPIC = "~/points"
_ANSWER_PERIOD = 0.005  # s that a cloud waits at most to be told where it was taken.
_EXIT_TIME = 1.0  # s for the process to end by itself.
# Between clouds. The second longest is the camera's pace: one outage does not change it, a busy machine does.
_INTERVALS_KEPT = 50
_SLOWEST_PACE = 3.0  # Timeouts: a camera that is slower than this is not waited for.


class CloudWatchdog:
    """A cloud is overdue `timeout` s after the camera's usual interval. With a timeout of 0, it never is."""

    def __init__(self, timeout: float) -> None:
        self._timeout = timeout
        self._intervals: deque[float] = deque(maxlen=_INTERVALS_KEPT)
        self._last: tuple[float, float] | None = None  # When a cloud came, and how long it lasts

    def feed(self, now: float) -> None:
        if self._last:
            self._intervals.append(abs(now - self._last[0]))
        usual = min(min(sorted(self._intervals)[-2:], default=0.0), _SLOWEST_PACE * self._timeout)
        self._last = now, usual + self._timeout

    def is_fresh(self, now: float) -> bool:
        last = self._last
        return last is not None and (not self._timeout or abs(now - last[0]) <= last[1])


class Clouds:
    """The process for the clouds starts when the topic gets a publisher. Each cloud replaces the last."""

    def __init__(
        self,
        node: ArmNode,
        model: CollisionModel,
        place: Callable[[str, float], CloudPlace],
        timeout: float,
        expected: bool,
    ) -> None:
        self._node, self._model, self._place, self._expected = node, model, place, expected
        self._topic: str = node.resolve_topic_name(TOPIC)
        self._process: subprocess.Popen[bytes] | None = None
        self._headers: SimpleQueue[CloudHeader] = SimpleQueue()
        self._places: SimpleQueue[CloudPlace | None] = SimpleQueue()
        # The relay's thread writes these two.
        self._watchdog = CloudWatchdog(timeout)
        self._trouble = f"none has come on {self._topic}"

    def watch(self) -> Report | None:
        """Call a few times a second. Returns the fault while the obstacles are not those of a fresh cloud."""
        if self._process is None and self._node.count_publishers(self._topic):
            self._start()
        if not (self._process or self._expected) or self._watchdog.is_fresh(self._node.now()):
            return None
        return Report(Status.STALE_CLOUD, self._trouble or f"{self._topic} has fallen silent")

    def close(self) -> None:
        if self._process:
            self._socket.shutdown(socket.SHUT_RDWR)
            try:
                self._process.wait(_EXIT_TIME)
            except subprocess.TimeoutExpired:
                self._process.kill()

    def _start(self) -> None:
        node = self._node
        self._socket, theirs = socket.socketpair()
        with theirs:
            arguments = [str(theirs.fileno()), f"{node.get_name()}_points", node.get_namespace(), self._topic]
            self._process = subprocess.Popen(
                [sys.executable, "-m", cloud_process.__name__, *arguments],
                pass_fds=[theirs.fileno()],
                env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
                start_new_session=True,  # Ctrl-C is for the servo, which needs its obstacles until it rests.
            )
        threading.Thread(
            target=self._relay, args=[Connection(self._socket.dup().detach())], daemon=True
        ).start()
        node.create_timer(_ANSWER_PERIOD, self._answer, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def _answer(self) -> None:
        """On the servo's thread, which owns the frames."""
        if not self._headers.empty():
            try:
                self._places.put(self._place(*self._headers.get()))
            except VelocityKinematicsError as error:
                self._trouble = str(error)
                self._places.put(None)

    def _relay(self, process: Connection) -> None:
        """On a thread of its own, so that the servo never waits for the process."""
        with process, suppress(EOFError, OSError):
            while True:
                self._headers.put(process.recv())
                process.send(place := self._places.get())
                if place is None:
                    continue
                points = process.recv()
                if isinstance(points, str):
                    self._trouble = points
                else:
                    self._model.add(points)
                    self._watchdog.feed(self._node.now())
                    self._trouble = ""
        self._trouble = "the process that prepares the clouds has ended; restart this node"
