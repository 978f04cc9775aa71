"""Reads `nav_msgs/Path` beside the cycle: rclpy takes 0.1 s for 5,000 poses, which would be a stall."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial

import numpy as np
from nav_msgs.msg import Path
from rclpy.node import Node
from scipy.spatial.transform import Rotation

from velocity_kinematics.errors import InputError
from velocity_kinematics.ros.conversions import LEAST_QUATERNION_NORM, decoded, seconds_from_msg
from velocity_kinematics.runtime.commands.path_request import MOST_POSES, PathRequest
from velocity_kinematics.runtime.supervisor import Supervisor


class PathReader:
    """Reads one path at a time. Of those that arrive meanwhile, only the newest waits.

    `deliver` gets each result in the node's own thread, unless the tip has had another command or a
    fault since that path arrived: what came after it wins.
    """

    def __init__(
        self, node: Node, supervisor: Supervisor, tip: str, deliver: Callable[[Future[PathRequest]], None]
    ) -> None:
        self._node, self._supervisor, self._deliver = node, supervisor, deliver
        self._interruptions = partial(supervisor.arbiter.interruptions, tip)
        self._worker = ThreadPoolExecutor(1)
        self._newest: Future[PathRequest] | None = None

    def take(self, data: bytes) -> None:
        if self._newest:
            self._newest.cancel()  # That fails if it has begun.
        executor, on_arrival = self._node.executor, self._interruptions()
        settings = self._supervisor.settings, self._supervisor.servo.settings
        self._newest = reading = self._worker.submit(lambda: read_path(data).prepare(*settings))

        def finish() -> None:
            if not reading.cancelled() and self._interruptions() == on_arrival:
                self._deliver(reading)

        reading.add_done_callback(lambda _: executor.create_task(finish))


def read_path(data: bytes) -> PathRequest:
    return path_from_msg(decoded(data, Path, "the path"))


def path_from_msg(path: Path) -> PathRequest:
    """Its quaternions need not have unit length."""
    if not 0 < len(path.poses) <= MOST_POSES:
        raise InputError(f"a path must have 1 to {MOST_POSES:,} poses, not {len(path.poses):,}")
    pairs = ((each.pose.position, each.pose.orientation) for each in path.poses)
    rows = np.array([(p.x, p.y, p.z, q.x, q.y, q.z, q.w) for p, q in pairs])
    largest = np.abs(rows[:, 3:]).max(axis=1, keepdims=True)
    if (bad := np.flatnonzero(~np.isfinite(rows).all(axis=1))).size:
        raise InputError(f"pose {bad[0]} holds NaN or infinity")
    if (bad := np.flatnonzero(largest < LEAST_QUATERNION_NORM)).size:
        raise InputError(f"the quaternion of pose {bad[0]} is zero; for no rotation, set w to 1")
    poses = np.tile(np.eye(4), (len(rows), 1, 1))
    poses[:, :3, :3], poses[:, :3, 3] = Rotation.from_quat(rows[:, 3:] / largest).as_matrix(), rows[:, :3]
    stamps = [seconds_from_msg(each.header.stamp) for each in path.poses]
    frames = [each.header.frame_id or path.header.frame_id for each in path.poses]
    return PathRequest(stamps, poses, frames, seconds_from_msg(path.header.stamp))
