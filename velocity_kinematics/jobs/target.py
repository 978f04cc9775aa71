"""Where the camera's target is now, and how it moves, from sightings that are late."""

import math
from collections import deque

import numpy as np

from velocity_kinematics.errors import InputError
from velocity_kinematics.jobs.moment import Moment
from velocity_kinematics.jobs.reports import Fault
from velocity_kinematics.jobs.vectors import length
from velocity_kinematics.model.arrays import Array
from velocity_kinematics.servo.status import Status

_MEMORY = 0.4  # s of sightings in the fit. More is smoother, and slower to see a change of velocity.
_SHORTEST_FIT = 0.09  # s of sightings that it takes to tell a velocity from noise.
# A sighting further from the last than this (m), plus what this speed (m/s) covers, is another target.
_JUMP, _FASTEST = 0.02, 1.5
_EARLY = 0.05  # s by which a stamp may be ahead of our clock, and still be of it.
_FRAME_PERIOD = 0.01  # s between looks at a TF frame: no camera is faster, and each costs half a cycle.
_FARTHEST = 1e6  # m: beyond every camera, and far from overflowing when squared.


class Target:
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
        self._frame = ""

    @property
    def known(self) -> bool:
        return bool(self._sightings)

    def take(self, point: Array, frame: str, stamp: float, now: float) -> None:
        """A finite point in a frame, as it was at `stamp`."""
        if length(point) > _FARTHEST:
            raise InputError(f"the point is more than {_FARTHEST:,.0f} m away")
        self._waiting, self._seen_at = (point.copy(), frame, stamp), now

    def cancel(self) -> None:
        self._sightings.clear()
        self._waiting = None

    def update(self, at: Moment) -> bool:
        """Take in what has been seen. Returns whether the target has just been lost."""
        if (frame := at.settings.look_at_frame) != self._frame:
            self.cancel()
            self._frame, self.lost, self._frame_stamp = frame, "", -math.inf
        if frame and not at.is_fresh(self._looked_at, _FRAME_PERIOD):
            self._look_up(frame, at)
        if not at.is_fresh(self._seen_at, at.settings.look_at_timeout):
            was_known = self.known
            self.cancel()
            self.lost = frame and (self.lost or f"{frame!r} is no longer updated")
            return was_known
        if self._waiting:
            (point, seen_in, stamp), self._waiting = self._waiting, None
            stamp = at.now if at.now < stamp <= at.now + _EARLY else stamp
            pose = at.base_T(seen_in, stamp)
            self._add(pose[:3, :3] @ point + pose[:3, 3], stamp, at.rigid_with(seen_in) == "base", at)
        return False

    def predict(self, now: float) -> tuple[Array, Array]:
        """The position and the velocity, in the base frame."""
        time, position, velocity = self._line
        return position + velocity * (now - time), velocity

    def _look_up(self, frame: str, at: Moment) -> None:
        self._looked_at, frames = at.now, at.cycle.frames
        try:
            at.base_T(frame)
            stamp = frames.newest_stamp(frame)
            if stamp and stamp == self._frame_stamp:
                return
            if not stamp and at.rigid_with(frame) == "tool":
                raise Fault(Status.INVALID_COMMAND, f"{frame!r} moves with the camera")
        except Fault as fault:
            self.lost = fault.report.message
        else:
            self._frame_stamp, self.lost = stamp, ""
            self.take(np.zeros(3), frame, stamp or at.now, at.now)

    def _add(self, position: Array, stamp: float, apart_from_arm: bool, at: Moment) -> None:
        sightings, stamped = self._sightings, at.cycle.frames.is_recent(stamp)
        time, self.timed = stamp if stamped else self._seen_at, stamped or apart_from_arm
        if sightings:
            last_time, last = sightings[-1]
            if not self.timed or length(position - last) > _JUMP + _FASTEST * abs(time - last_time):
                sightings.clear()
            elif time <= last_time:
                if not at.is_fresh(last_time, at.settings.look_at_timeout + _MEMORY):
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
