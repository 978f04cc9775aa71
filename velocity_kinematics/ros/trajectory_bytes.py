"""A `JointTrajectory` as the bytes that DDS sends.

At 1 kHz, rclpy's message objects take a fifth of the servo's cycle, and nearly half of the simulator's. The
format is CDR: a sequence starts with its length, and a number lies at a multiple of its size.
"""

import math
from collections.abc import Sequence
from struct import Struct, pack, unpack_from

from velocity_kinematics.control.tail import Waypoint
from velocity_kinematics.errors import InputError
from velocity_kinematics.ros.conversions import NANOSECONDS
from velocity_kinematics.runtime.outputs.senders import Trajectory

_LITTLE_ENDIAN = b"\x00\x01\x00\x00"  # Places count from after these.
_STAMP = Struct("<iI")


def require_finite_sum(total: float) -> None:
    """For the sum of a command's numbers. A controller would pass NaN on to the drives."""
    if not math.isfinite(total):
        raise InputError("a joint command holds NaN or infinity")


class TrajectoryEncoder:
    """For one controller's joints. A point has positions and velocities, and the header has no frame."""

    def __init__(self, joints: Sequence[str]) -> None:
        self._count = count = len(joints)
        self._names = _text("") + pack("<I", count) + b"".join(map(_text, joints))
        rest = f"{count}d I 4x {count}d 8x iI"  # The 8 zeros are the empty accelerations and effort.
        self._point = Struct(f"<I 4x {rest}")
        self._first_point = self._point if len(self._names) % 8 else Struct(f"<I {rest}")

    def encode(self, trajectory: Trajectory) -> bytes:
        points, count, layout = trajectory.points, self._count, self._first_point
        require_finite_sum(
            trajectory.stamp + sum([point[0] + sum(point[1]) + sum(point[2]) for point in points])
        )
        # Simulated time may be so young that the first point lies before zero, where no stamp can be.
        origin = round(trajectory.stamp * NANOSECONDS)
        first = max(round(points[0].time * NANOSECONDS), 1 - origin) if origin else 0
        stamp = _STAMP.pack(*divmod(origin + first, NANOSECONDS))
        parts = [_LITTLE_ENDIAN, stamp, self._names, pack("<I", len(points))]
        for time, positions, velocities, _, _ in points:
            from_start = divmod(round(time * NANOSECONDS) - first, NANOSECONDS)
            parts.append(layout.pack(count, *positions, count, *velocities, *from_start))
            layout = self._point
        return b"".join(parts)


def decode_trajectory(data: bytes) -> tuple[int, list[str], list[Waypoint]]:
    """The stamp in nanoseconds, the joints' names and the points, from any sender."""
    order = "<" if data[1] & 1 else ">"
    word, time = Struct(f"{order}I").unpack_from, Struct(f"{order}iI").unpack_from
    seconds, nanoseconds = time(data, 4)
    stamp, (length,) = seconds * NANOSECONDS + nanoseconds, word(data, 12)
    at, names, points = 16 + length + -length % 4, [], []
    for _ in range(word(data, at)[0]):
        (length,) = word(data, at + 4)
        names.append(data[at + 8 : at + 7 + length].decode(errors="replace"))
        at += 4 + length + -length % 4
    (count,), at = word(data, at + 4), at + 8
    for _ in range(count):
        fields: list[Sequence[float]] = []
        for _ in range(4):
            (length,), at = word(data, at), at + 4
            if length:
                at += (at - 4) % 8
            fields.append(unpack_from(f"{order}{length}d", data, at) if length else ())
            at += 8 * length
        (seconds, nanoseconds), at = time(data, at), at + 8
        points.append(Waypoint(seconds + nanoseconds / NANOSECONDS, *fields))
    return stamp, names, points


def _text(text: str) -> bytes:
    data = text.encode() + b"\0"
    return pack("<I", len(data)) + data + bytes(-len(data) % 4)
