"""A `nav_msgs/Path`, read from its CDR bytes.

rclpy makes six objects for each pose. For 5,000 poses that takes 0.2 s, for which the servo would stall.
"""

import struct

import numpy as np
from scipy.spatial.transform import Rotation

from velocity_kinematics.errors import InputError
from velocity_kinematics.model.arrays import Array
from velocity_kinematics.ros.conversions import LEAST_QUATERNION_NORM, NANOSECONDS
from velocity_kinematics.runtime.commands.path_request import MOST_POSES, PathRequest

_PREAMBLE = 4  # Bytes that give the byte order. Each number is aligned to its size, counted from their end.


def path_from_bytes(data: bytes) -> PathRequest:
    try:
        return _read(data[_PREAMBLE:], "<" if data[1] & 1 else ">")
    except (struct.error, IndexError, UnicodeDecodeError) as error:
        raise InputError(f"the path cannot be read: {error}") from error


def _read(body: bytes, order: str) -> PathRequest:
    header, pose = struct.Struct(order + "iII"), struct.Struct(order + "7d")

    def header_at(start: int) -> tuple[float, str, int]:
        """The stamp, the frame, and where the header ends. The frame's length counts a closing zero."""
        seconds, nanoseconds, length = header.unpack_from(body, start)
        end = start + header.size + length
        return seconds + nanoseconds / NANOSECONDS, body[end - length : end - 1].decode(), end

    sent, path_frame, offset = header_at(0)
    offset += -offset % 4
    (count,) = struct.unpack_from(order + "I", body, offset)
    if not 0 < count <= MOST_POSES:
        raise InputError(f"a path must have 1 to {MOST_POSES:,} poses, not {count:,}")
    stamps, frames, rows, offset = [], [], [], offset + 4
    for _ in range(count):
        stamp, frame, offset = header_at(offset)
        offset += -offset % 8
        stamps.append(stamp)
        frames.append(frame or path_frame)
        rows.append(pose.unpack_from(body, offset))
        offset += pose.size
    return PathRequest(stamps, _poses(np.array(rows)), frames, sent)


def _poses(rows: Array) -> Array:
    """From rows of a position and a quaternion, which need not have unit length."""
    largest = np.abs(rows[:, 3:]).max(axis=1, keepdims=True)
    if (bad := np.flatnonzero(~np.isfinite(rows).all(axis=1))).size:
        raise InputError(f"pose {bad[0]} holds NaN or infinity")
    if (bad := np.flatnonzero(largest < LEAST_QUATERNION_NORM)).size:
        raise InputError(f"the quaternion of pose {bad[0]} is zero; for no rotation, set w to 1")
    poses = np.tile(np.eye(4), (len(rows), 1, 1))
    poses[:, :3, :3], poses[:, :3, 3] = Rotation.from_quat(rows[:, 3:] / largest).as_matrix(), rows[:, :3]
    return poses
