"""Where the camera's target is now, and how it moves, from sightings that are late."""

import math
from collections import deque

import numpy as np

from velocity_kinematics.contact.context import JobContext
from velocity_kinematics.contact.reports import Fault
from velocity_kinematics.control.status import Status
from velocity_kinematics.errors import InputError
from velocity_kinematics.model.arrays import Array, norm

_MEMORY = 0.4  # s of sightings in the fit. More is smoother, and slower to see a change of velocity.
_SHORTEST_FIT = 0.09  # s of sightings that it takes to tell a velocity from noise.
# A sighting further from the last than this (m), plus what this speed (m/s) covers, is another target.
_JUMP, _FASTEST = 0.02, 1.5
_EARLY = 0.05  # s by which a stamp may be ahead of our clock, and still be of it.
_FRAME_PERIOD = 0.01  # s between looks at a TF frame: no camera is faster, and each costs half a cycle.
_FARTHEST = 1e6  # m: beyond every camera, and far from overflowing when squared.


class TargetTrack:
    """A straight line through the recent sightings, each placed with the arm's posture at its stamp."""

    def __init__(self) -> None:
        self.timed = True
        """False for sightings that move with the arm and have no usable stamp. They give no velocity."""
        self.lost = ""
        """Why `look_at_frame` cannot be followed."""
        self._sightings: deque[tuple[float, Array]] = deque()
        self._line = 0.0, np.zeros(3), np.zeros(3)  # A time, the position then, and the velocity
        self._waiting: tuple[Array, str, float] | None = None
        self._seen_at = self._looked_at = self._frame_stamp = -math.inf
        self._frame, self._suspended = "", False

    @property
    def known(self) -> bool:
        return bool(self._sightings)

    def take(self, point: Array, frame: str, stamp: float, now: float) -> None:
        """A finite point in a frame, as it was at `stamp`."""
        if norm(point) > _FARTHEST:
            raise InputError(f"the point is more than {_FARTHEST:,.0f} m away")
        self._waiting, self._seen_at = (point.copy(), frame, stamp), now

    def watch(self) -> None:
        """`look_at_frame` has been set, perhaps to the same frame as before."""
        self._suspended, self.lost = False, ""

    def cancel(self) -> None:
        """`look_at_frame` is no stream that could ask again, so it waits for `watch`."""
        self._forget()
        self._suspended = True

    def _forget(self) -> None:
        self._sightings.clear()
        self._waiting = None

    def update(self, context: JobContext) -> bool:
        """Take in what has been seen. Returns whether the target has just been lost."""
        if (frame := context.settings.look_at_frame) != self._frame:
            self._forget()
            self._frame, self.lost, self._frame_stamp = frame, "", -math.inf
        if frame and self._suspended:
            self.lost = f"a pause or a fault has ended the look at {frame!r}; set look_at_frame again"
            return False
        if frame and not context.is_fresh(self._looked_at, _FRAME_PERIOD):
            self._look_up(frame, context)
        if not context.is_fresh(self._seen_at, context.settings.look_at_timeout):
            was_known = self.known
            self._forget()
            self.lost = frame and (self.lost or f"{frame!r} is no longer updated")
            return was_known
        if self._waiting:
            (point, seen_in, stamp), self._waiting = self._waiting, None
            stamp = context.now if context.now < stamp <= context.now + _EARLY else stamp
            pose = context.base_T(seen_in, stamp)
            self._add(
                pose[:3, :3] @ point + pose[:3, 3], stamp, context.rigid_with(seen_in) == "base", context
            )
        return False

    def predict(self, now: float) -> tuple[Array, Array]:
        """The position and the velocity, in the base frame."""
        time, position, velocity = self._line
        return position + velocity * (now - time), velocity

    def _look_up(self, frame: str, context: JobContext) -> None:
        self._looked_at, frames = context.now, context.cycle.frames
        try:
            context.base_T(frame)
            stamp = frames.newest_stamp(frame)
            if stamp and stamp == self._frame_stamp:
                return
            if not stamp and context.rigid_with(frame) == "tool":
                raise Fault(Status.INVALID_COMMAND, f"{frame!r} moves with the camera")
        except Fault as fault:
            self.lost = fault.report.message
        else:
            self._frame_stamp, self.lost = stamp, ""
            self.take(np.zeros(3), frame, stamp or context.now, context.now)

    def _add(self, position: Array, stamp: float, apart_from_arm: bool, context: JobContext) -> None:
        sightings, stamped = self._sightings, context.cycle.frames.is_recent(stamp)
        time, self.timed = stamp if stamped else self._seen_at, stamped or apart_from_arm
        if sightings:
            last_time, last = sightings[-1]
            if not self.timed or norm(position - last) > _JUMP + _FASTEST * abs(time - last_time):
                sightings.clear()
            elif time <= last_time:
                if not context.is_fresh(last_time, context.settings.look_at_timeout + _MEMORY):
                    self._line = last_time, last, np.zeros(3)  # One old sighting, sent over and over.
                return
        sightings.append((time, position))
        while sightings[0][0] < time - _MEMORY and len(sightings) > 2:
            sightings.popleft()
        times, positions = (np.array(column) for column in zip(*sightings, strict=True))
        if time - times[0] < _SHORTEST_FIT:
            self._line = time, position, np.zeros(3)
        else:
            offsets = (times - time) - (times - time).mean()
            velocity = offsets @ (positions - position) / offsets.dot(offsets)
            self._line = time - offsets[-1], positions.mean(axis=0), velocity
