"""A path as a message gives it: timed by stamps on any clock, or untimed and run at `path_speed`."""

from collections.abc import Sequence

import numpy as np

from velocity_kinematics.control.settings import ServoSettings
from velocity_kinematics.errors import InputError
from velocity_kinematics.model.arrays import Array
from velocity_kinematics.references.commands import PathCommand, repeated
from velocity_kinematics.runtime.commands.requests import Request, RequestContext, same_clock, within_range
from velocity_kinematics.runtime.settings import SupervisorSettings

MOST_POSES = 5000  # A longer message takes too long to read, and the path would begin late.
_SMALL = 10.0  # s. A path whose first stamp is no more than this may count from its arrival.
_LATEST = 0.25  # s by which a path may be over when it arrives, and still be worth going to its end.
_SAME_POSE = 1e-6  # s of travel between two untimed poses, below which the second is a repetition.
_AT_START = 1e-3  # s of travel within which the tool counts as being at the first pose.
_APPROACH_SHARE = 0.7  # Of the speed limits: what the way to an untimed path's start is planned with.
_APPROACH_SETTLING = 0.4  # s more for that way, to speed up and to come to rest.


class PathRequest(Request):
    """frame_T_tool for each stamp. `sent` is the stamp of the message as a whole."""

    has_end = waits_for_frame = True

    def __init__(
        self, stamps: Sequence[float], poses: Array, frame_ids: Sequence[str], sent: float = 0.0
    ) -> None:
        if not len(stamps):
            raise InputError("the path is empty")
        self._stamps, self._poses = np.array(stamps, dtype=float), within_range(poses, "the path")
        self._frame_ids, self._sent = list(frame_ids), sent
        self._prepared: PathCommand | None = None
        stalls = (np.diff(self._stamps) <= 0.0) & ~repeated(self._stamps, self._poses)
        if self._stamps.any() and (late := np.flatnonzero(stalls)).size:
            raise InputError(
                f"the path's stamps must increase, or all be zero; that of pose {late[0] + 1} does not"
            )

    def prepare(self, settings: SupervisorSettings, limits: ServoSettings) -> "PathRequest":
        """Do the slow part of `command` now, on any thread. That takes a path whose poses share a frame."""
        if len(set(self._frame_ids)) == 1:
            self._prepared = self._from_zero(self._poses, settings, limits).placed(np.eye(4), 0.0)
        return self

    def command(self, context: RequestContext) -> PathCommand:
        placed = {name: context.base_T_frame(name, self._sent) for name in set(self._frame_ids)}
        path, base_T_path = self._prepared, placed[self._frame_ids[0]]
        if path is None:
            poses = np.array([placed[name] for name in self._frame_ids]) @ self._poses
            path, base_T_path = self._from_zero(poses, context.settings, context.servo.settings), np.eye(4)
        if self._stamps.any():
            start = self._stamps[0] + self._clock_shift(context.now) + context.time_offset
        else:
            start = context.servo.time + _approach_time(base_T_path @ path.poses[0], context)
        return path.placed(base_T_path, float(start))

    def _from_zero(self, poses: Array, settings: SupervisorSettings, limits: ServoSettings) -> PathCommand:
        if self._stamps.any():
            return PathCommand(self._stamps - self._stamps[0], poses)
        travel = _travel_times(poses, settings.path_speed, limits.max_angular_speed)
        kept = np.append(True, travel > _SAME_POSE)
        return PathCommand(np.append(0.0, np.cumsum(travel))[kept], poses[kept])

    def _clock_shift(self, now: float) -> float:
        """What turns the stamps into times of our clock."""
        (first, last), sent = self._stamps[[0, -1]].tolist(), self._sent
        # Small stamps count from the path's arrival, unless they are those of a clock that has just begun.
        young = first > 0.0 and (now <= last + _SMALL or 0.0 < sent <= last + _SMALL)
        if first <= _SMALL and not young:
            return now
        shift = 0.0 if same_clock(first, now) else now - (sent if same_clock(first, sent) else first)
        if (over := now - shift - last) > _LATEST:
            raise InputError(f"the path ended {over:.2f} s ago; are the two clocks the same?")
        return shift


def _travel_times(poses: Array, linear_speed: float, angular_speed: float) -> Array:
    """From each pose to the next, at whichever of the two speeds takes longer."""
    distances = np.linalg.norm(np.diff(poses[:, :3, 3], axis=0), axis=1)
    chords = np.linalg.norm(np.diff(poses[:, :3, :3], axis=0), axis=(1, 2))  # 2√2 sin(angle / 2)
    angles = 2.0 * np.arcsin(np.minimum(chords / np.sqrt(8.0), 1.0))
    return np.asarray(np.maximum(distances / linear_speed, angles / angular_speed))


def _approach_time(start: Array, context: RequestContext) -> float:
    """A resting tool first goes to the path's start. A moving one joins the path without a stop."""
    if not context.servo.at_rest:
        return 0.0
    limits, ends = context.servo.settings, np.array([context.chain.pose(context.commanded), start])
    travel = float(_travel_times(ends, limits.max_linear_speed, limits.max_angular_speed)[0])
    return 0.0 if travel < _AT_START else travel / _APPROACH_SHARE + _APPROACH_SETTLING
