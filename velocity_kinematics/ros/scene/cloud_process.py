"""The process that receives and prepares one camera's point clouds for `servo_node`.

rclpy holds Python's lock for longer than a cycle to take one large cloud, so a thread would not do.
For each cloud it sends a `CloudHeader`, gets a `CloudPlace` or `None`, and sends `Points` or an error's text.
"""

import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection

import numpy as np
import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import PointCloud2, PointField

from velocity_kinematics.errors import InputError, VelocityKinematicsError
from velocity_kinematics.model.arrays import Array
from velocity_kinematics.ros.conversions import seconds_from_msg
from velocity_kinematics.ros.transport import dds_settings
from velocity_kinematics.world.body_filter import BodyFilter
from velocity_kinematics.world.cloud import MAX_POINTS

_FLOATS = {PointField.FLOAT32: "f4", PointField.FLOAT64: "f8"}
_LOOK_PERIOD = 0.1  # s between looks at the publishers, and at whether the servo is still there.
# After a cloud it rests this many times as long as it has worked, and then takes the newest.
# A lower priority would starve it on a busy machine, and the arm brakes without its clouds.
_REST = 0.2
_SHORTEST_PERIOD = 0.045  # s between clouds. More would take time from the servo, and show it little new.
_BUFFER = 2**24  # Bytes: a few clouds. Linux grants no more than net.core.rmem_max.

CloudHeader = tuple[str, float]
"""The frame and the stamp."""


@dataclass(frozen=True, eq=False)
class CloudPlace:
    """Where the camera and the arm were when a cloud was taken."""

    base_T_camera: Array
    body: BodyFilter
    padding: float


def xyz_from_msg(cloud: PointCloud2) -> Array:
    """The (k, 3) points. Some cameras write a pixel that has no depth as zeros, and those become NaN too."""
    fields = {field.name: field for field in cloud.fields}
    if not (count := cloud.height * cloud.width):
        return np.empty((0, 3))
    if count > MAX_POINTS:
        raise InputError(f"the cloud has {count:,} points; the limit is {MAX_POINTS:,}")
    columns = np.empty((3, cloud.height, cloud.width))
    strides = cloud.row_step or cloud.width * cloud.point_step, cloud.point_step
    if cloud.height > 1 and strides[0] < cloud.width * cloud.point_step:
        raise InputError(
            f"the cloud's row_step of {cloud.row_step:,} is too small "
            f"for {cloud.width:,} points of {cloud.point_step} bytes"
        )
    for column, axis in zip(columns, "xyz", strict=True):
        if axis not in fields or fields[axis].datatype not in _FLOATS:
            raise InputError(f"the cloud has no field {axis} of type FLOAT32 or FLOAT64")
        kind = np.dtype((">" if cloud.is_bigendian else "<") + _FLOATS[fields[axis].datatype])
        if fields[axis].offset + kind.itemsize > cloud.point_step:
            raise InputError(f"the cloud's field {axis} lies outside its point_step")
        try:
            column[:] = np.ndarray(column.shape, kind, cloud.data, fields[axis].offset, strides)
        except (TypeError, ValueError):
            raise InputError(f"the cloud's {len(cloud.data):,} bytes are too few for its points") from None
    columns[0][~columns.any(axis=0)] = np.nan
    return columns.reshape(3, -1).T


class _Receiver(Node):
    def __init__(self, servo: Connection, name: str, namespace: str, topic: str, shape: str) -> None:
        super().__init__(name, namespace=namespace, start_parameter_services=False, enable_rosout=False)
        self._servo, self._topic, self._shape = servo, topic, shape
        self._qos: QoSProfile | None = None
        self.create_timer(_LOOK_PERIOD, self._match_publishers)

    def _match_publishers(self) -> None:
        """Best-effort would match them all, but loses most large clouds: one lost fragment is enough."""
        offers = [info.qos_profile for info in self.get_publishers_info_by_topic(self._topic)]
        reliable = all(offer.reliability == ReliabilityPolicy.RELIABLE for offer in offers)
        latched = reliable and all(offer.durability == DurabilityPolicy.TRANSIENT_LOCAL for offer in offers)
        qos = QoSProfile(
            depth=1,
            reliability=ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT,
            durability=DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE,
        )
        if offers and qos != self._qos:
            for subscription in list(self.subscriptions):
                self.destroy_subscription(subscription)
            self._qos = qos
            self.create_subscription(PointCloud2, self._topic, self._on_cloud, qos)

    def _on_cloud(self, cloud: PointCloud2) -> None:
        due, start = time.monotonic() + _SHORTEST_PERIOD, time.thread_time()
        self._servo.send((cloud.header.frame_id, seconds_from_msg(cloud.header.stamp)))
        if place := self._servo.recv():
            try:
                self._servo.send(
                    place.body.prepare(self._shape, xyz_from_msg(cloud), place.base_T_camera, place.padding)
                )
            except VelocityKinematicsError as error:
                self._servo.send(str(error))
        time.sleep(max(_REST * (time.thread_time() - start), due - time.monotonic()))


def _run(descriptor: str, name: str, namespace: str, topic: str, shape: str) -> None:
    servo = Connection(int(descriptor))
    with dds_settings(announce=False, buffer=_BUFFER):
        rclpy.init(args=[])
        node = _Receiver(servo, name, namespace, topic, shape)
    executor = SingleThreadedExecutor()
    executor.add_node(node)
    with suppress(EOFError, OSError):
        while not servo.poll():  # Between clouds, all that there can be to read is that the servo has gone.
            executor.spin_once(_LOOK_PERIOD)
    node.destroy_node()
    rclpy.try_shutdown()


if __name__ == "__main__":
    _run(*sys.argv[1:])
