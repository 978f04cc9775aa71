"""ROS messages to arrays and back. A twist is (ω, v) and a wrench (moment, force): angular first.

What comes from a message is checked, so that nothing past this module meets NaN or infinity.
"""

import math
from array import array
from typing import Any

import numpy as np
from builtin_interfaces.msg import Duration, Time
from geometry_msgs.msg import Point, Pose, Quaternion, Transform, Twist, Vector3, Wrench
from numpy.typing import ArrayLike
from rclpy.serialization import deserialize_message
from scipy.spatial.transform import Rotation
from std_msgs.msg import Float64MultiArray, MultiArrayDimension

from velocity_kinematics.errors import InputError
from velocity_kinematics.model.arrays import Array
from velocity_kinematics.model.se3 import make_pose

NANOSECONDS = 1_000_000_000  # In a second.
LEAST_QUATERNION_NORM = 1e-6  # Below this a quaternion was left unset, and its direction means nothing.


def decoded(data: bytes, message_type: type, what: str) -> Any:
    """The message that a raw subscription has received."""
    try:
        return deserialize_message(data, message_type)
    except (RuntimeError, UnicodeDecodeError) as error:
        raise InputError(f"{what} cannot be read: {error}") from error


def _finite(what: str, *values: float) -> Array:
    if not all(map(math.isfinite, values)):
        raise InputError(f"the {what} holds NaN or infinity")
    return np.array(values, dtype=float)


def _xyz(vector: ArrayLike) -> dict[str, float]:
    return dict(zip("xyz", np.asarray(vector, dtype=float).tolist(), strict=True))


def vector_from_msg(vector: Vector3 | Point) -> Array:
    return _finite("vector", vector.x, vector.y, vector.z)


def vector_to_msg(vector: ArrayLike) -> Vector3:
    return Vector3(**_xyz(vector))


def point_to_msg(point: ArrayLike) -> Point:
    return Point(**_xyz(point))


def quaternion_to_msg(rotation: ArrayLike) -> Quaternion:
    """From a 3×3 rotation matrix."""
    x, y, z, w = Rotation.from_matrix(np.array(rotation)).as_quat().tolist()
    return Quaternion(x=x, y=y, z=z, w=w)


def _pose(position: Vector3 | Point, orientation: Quaternion) -> Array:
    quaternion = _finite("quaternion", orientation.x, orientation.y, orientation.z, orientation.w)
    largest = np.abs(quaternion).max()
    if largest < LEAST_QUATERNION_NORM:
        raise InputError("the quaternion is zero; for no rotation, set w to 1")
    rotation = Rotation.from_quat(quaternion / largest)  # Scaled, since a huge one would overflow its norm.
    return make_pose(rotation.as_matrix(), _finite("position", position.x, position.y, position.z))


def pose_from_msg(pose: Pose) -> Array:
    """As a 4×4 pose. The quaternion need not have unit length."""
    return _pose(pose.position, pose.orientation)


def transform_from_msg(transform: Transform) -> Array:
    """As the 4×4 pose parent_T_child."""
    return _pose(transform.translation, transform.rotation)


def pose_to_msg(pose: Array) -> Pose:
    return Pose(position=point_to_msg(pose[:3, 3]), orientation=quaternion_to_msg(pose[:3, :3]))


def twist_from_msg(twist: Twist) -> Array:
    angular, linear = twist.angular, twist.linear
    return _finite("twist", angular.x, angular.y, angular.z, linear.x, linear.y, linear.z)


def twist_to_msg(twist: ArrayLike) -> Twist:
    angular, linear = np.reshape(twist, (2, 3))
    return Twist(angular=vector_to_msg(angular), linear=vector_to_msg(linear))


def wrench_from_msg(wrench: Wrench) -> Array:
    moment, force = wrench.torque, wrench.force
    return _finite("wrench", moment.x, moment.y, moment.z, force.x, force.y, force.z)


def wrench_to_msg(wrench: ArrayLike) -> Wrench:
    moment, force = np.reshape(wrench, (2, 3))
    return Wrench(torque=vector_to_msg(moment), force=vector_to_msg(force))


def seconds_from_msg(time: Time | Duration) -> float:
    return float(time.sec + time.nanosec / NANOSECONDS)


def duration_to_msg(seconds: float) -> Duration:
    sec, nanosec = divmod(round(seconds * NANOSECONDS), NANOSECONDS)
    return Duration(sec=sec, nanosec=nanosec)


def floats_to_msg(values: ArrayLike) -> "array[float]":
    """Row-major, as the one type that a float64[] field takes without checking each element."""
    return array("d", np.asarray(values, dtype=float).tobytes())


def matrix_to_msg(matrix: Array, *labels: str) -> Float64MultiArray:
    """Row-major, with one label for each dimension."""
    message = Float64MultiArray(data=floats_to_msg(matrix))
    message.layout.dim = [
        MultiArrayDimension(label=label, size=matrix.shape[axis], stride=math.prod(matrix.shape[axis:]))
        for axis, label in enumerate(labels)
    ]
    return message
