"""The poses of `~/pose_target_cmds`: each is a target by itself, until they describe a motion."""

import math

import numpy as np

from velocity_kinematics.contact.frames import OLDEST
from velocity_kinematics.errors import InputError
from velocity_kinematics.model.arrays import Array
from velocity_kinematics.model.se3 import pose_error
from velocity_kinematics.references.commands import SAME_POSE, PoseCommand
from velocity_kinematics.references.stream_clock import StreamClock
from velocity_kinematics.runtime.commands.requests import PoseRequest, RequestContext, same_clock

_LONGEST_PERIOD = 0.125  # s. Poses that come more slowly are separate targets.
_STEADY = 4  # So many poses in a row that lead the tool begin a motion, and as many that do not end it.
_LEAST_TRAIL = 0.007  # s
_WEIGHTS = np.repeat([0.2, 1.0], 3)  # A turn counts like the motion of a point 0.2 m from its axis.


class PoseSeries:
    """Decides whether the poses for one tip are a motion.

    A client may send back the measured pose, and to predict that would keep the arm going by itself. Such
    poses do not lead the tool. So that others do, the tool trails their arrival by the output's latency.
    """

    def __init__(self) -> None:
        self._clock = StreamClock(believes=False)
        self._last: PoseCommand | None = None
        self._changed = -math.inf
        self._moves = False
        self._against = 0  # The poses in a row that speak against `_moves`.

    def receive(self, pose: Array, frame_id: str, stamp: float, now: float) -> PoseRequest:
        if now - stamp > OLDEST and same_clock(stamp, now):
            raise InputError(f"the pose is {now - stamp:.0f} s old; stamp it with the present, or with zero")
        return _Member(self, self._clock.admit(stamp, now) or now, pose, frame_id, stamp)

    def command(self, pose: Array, frame_id: str, arrival: float, context: RequestContext) -> PoseCommand:
        """For base_T_tool, which was given in that frame. It has a stamp while the poses are a motion."""
        last = self._last
        fixed = not context.frames.moves_with_arm(frame_id or context.settings.command_frame)
        if last and last is context.previous and fixed and 0.0 <= arrival - self._changed <= _LONGEST_PERIOD:
            step = _way(last.pose, pose)
            if np.abs(step).max() <= SAME_POSE:  # A client may send faster than its target changes.
                self._last = PoseCommand(last.pose, last.stamp)
                return self._last
            leads = bool(_way(context.chain.pose(context.measured), pose).dot(step) > SAME_POSE**2)
            self._against = 0 if leads == self._moves else self._against + 1
            if self._against == _STEADY:
                self._moves, self._against = leads, 0
        else:
            self._moves, self._against = False, 0
        due = arrival + context.time_offset + max(context.latency, _LEAST_TRAIL)
        self._last, self._changed = PoseCommand(pose, due if self._moves else None), arrival
        return self._last


class _Member(PoseRequest):
    def __init__(self, series: PoseSeries, arrival: float, pose: Array, frame_id: str, stamp: float) -> None:
        super().__init__(pose, frame_id, stamp)
        self._series, self._arrival = series, arrival

    def command(self, context: RequestContext) -> PoseCommand:
        return self._series.command(super().command(context).pose, self.frame_id, self._arrival, context)


def _way(start: Array, end: Array) -> Array:
    return np.asarray(_WEIGHTS * pose_error(start[:3, :3], start[:3, 3], end[:3, :3], end[:3, 3]))
