"""The cameras, seen from the servo: it says where each cloud was taken, and gets it back as an obstacle."""

import os
import socket
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection
from queue import SimpleQueue

import numpy as np
from rclpy.exceptions import InvalidTopicNameException
from rclpy.validate_topic_name import validate_topic_name

from velocity_kinematics.errors import InputError, VelocityKinematicsError
from velocity_kinematics.ros.arm_node import ArmNode
from velocity_kinematics.ros.scene import cloud_process
from velocity_kinematics.ros.scene.cloud_process import CloudHeader, CloudPlace
from velocity_kinematics.world.model import CollisionModel

TOPIC = "~/points"
_SHAPE = "points"  # In the scene, for that topic. Another camera's cloud has the name of its topic.
# glibc would hand each cloud's memory back to the system, and take page faults to get it again.
_ENVIRONMENT = {
    "OPENBLAS_NUM_THREADS": "1",
    "MALLOC_MMAP_THRESHOLD_": str(2**25),
    "MALLOC_TRIM_THRESHOLD_": str(2**28),
}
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

    def pace(self) -> str:
        """Of the last clouds, in words."""
        if not (seconds := sum(intervals := self._intervals.copy())):
            return ""
        return f"{len(intervals) / seconds:.1f} clouds a second, longest pause {max(intervals):.3f} s"


def camera_topics(node: ArmNode, listed: str | Sequence[str], has_settings: bool) -> dict[str, bool]:
    """Each camera's full topic, `~/points` first, and whether the arm waits for it from the start."""
    names = [name for name in ([listed] if isinstance(listed, str) else listed) if name]
    for name in names:
        try:
            validate_topic_name(name)
            node.resolve_topic_name(name)
        except (InvalidTopicNameException, RuntimeError):
            raise InputError(f"parameter cloud_topics: {name!r} is not a valid name for a topic") from None
    own = {node.resolve_topic_name(TOPIC): node.is_remapped(TOPIC) or (has_settings and not names)}
    return own | dict.fromkeys(map(node.resolve_topic_name, names), True)


class CloudSource:
    """Its process starts when the topic gets a publisher. Each cloud replaces this camera's last.

    Number 0 is the one on `~/points`.
    """

    def __init__(
        self,
        node: ArmNode,
        model: CollisionModel,
        place: Callable[[str, float], CloudPlace],
        timeout: float,
        number: int,
        topic: str,
        expected: bool,
    ) -> None:
        self._node, self._model, self._place = node, model, place
        self._number, self._topic, self._expected = number, topic, expected
        self._process: subprocess.Popen[bytes] | None = None
        self._headers: SimpleQueue[CloudHeader] = SimpleQueue()
        self._places: SimpleQueue[CloudPlace | None] = SimpleQueue()
        # The relay's thread writes these two.
        self._watchdog = CloudWatchdog(timeout)
        self._trouble = f"none has come on {topic}"

    def watch(self) -> str:
        """Call a few times a second. Returns why the obstacles are not those of a fresh cloud, or ""."""
        if self._process is None and self._node.count_publishers(self._topic):
            self._start()
        if not (self._process or self._expected) or self._watchdog.is_fresh(self._node.now()):
            return ""
        return self._trouble or f"{self._topic} has fallen silent"

    def pace(self) -> str:
        """For `/diagnostics`; "" until two clouds have been used."""
        return (pace := self._watchdog.pace()) and f"{self._topic}: {pace}"

    def answer(self) -> None:
        """Call in each cycle, on the servo's thread, which owns the frames."""
        if not self._headers.empty():
            try:
                self._places.put(self._place(*self._headers.get()))
            except VelocityKinematicsError as error:
                self._trouble = f"{self._topic}: {error}"
                self._places.put(None)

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
            name, shape = (
                f"{node.get_name()}_points{self._number or ''}",
                self._topic if self._number else _SHAPE,
            )
            arguments = [str(theirs.fileno()), name, node.get_namespace(), self._topic, shape]
            self._process = subprocess.Popen(
                [sys.executable, "-m", cloud_process.__name__, *arguments],
                pass_fds=[theirs.fileno()],
                env=os.environ | _ENVIRONMENT,
                start_new_session=True,  # Ctrl-C is for the servo, which needs its obstacles until it rests.
            )
        threading.Thread(
            target=self._relay, args=[Connection(self._socket.dup().detach())], daemon=True
        ).start()

    def _relay(self, process: Connection) -> None:
        """On a thread of its own, so that the servo never waits for the process."""
        # The first filter takes many cycles to make, and later ones none.
        self._model.body_filter(np.zeros(len(self._model.group.joint_names)))
        with process, suppress(EOFError, OSError):
            while True:
                self._headers.put(process.recv())
                process.send(place := self._places.get())
                if place is None:
                    continue
                points = process.recv()
                if isinstance(points, str):
                    self._trouble = f"{self._topic}: {points}"
                else:
                    self._model.add(points)
                    self._watchdog.feed(self._node.now())
                    self._trouble = ""
        self._trouble = f"the process that prepares the clouds of {self._topic} has ended; restart this node"
