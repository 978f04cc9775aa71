"""The poses of `~/pose_target_cmds`: each is a target by itself, until they describe a motion."""

import math

import numpy as np

from velocity_kinematics.contact.frames import OLDEST
from velocity_kinematics.errors import InputError
from velocity_kinematics.model.arrays import Array
from velocity_kinematics.model.se3 import pose_error
from velocity_kinematics.references.commands import SAME_POSE, PoseCommand
from velocity_kinematics.references.tool import TRAIL
from velocity_kinematics.runtime.commands.requests import PoseRequest, RequestContext, same_clock

_LONGEST_PERIOD = 0.125  # s. Poses that come more slowly are separate targets.
_STEADY = 4  # So many poses in a row that lead the tool begin a motion, and as many that do not end it.
_LEAST_LEAD = 0.25 * TRAIL  # s. The tool's own pose, sent back, does not lead it by so much.
_WEIGHTS = np.repeat([0.2, 1.0], 3)  # A turn counts like the motion of a point 0.2 m from its axis.


class PoseSeries:
    """That of one tip."""

    def __init__(self) -> None:
        self._last: PoseCommand | None = None
        self._taken = -math.inf
        self._moves = False
        self._against = 0  # The poses in a row that speak against `_moves`.

    def receive(self, pose: Array, frame_id: str, stamp: float, now: float) -> PoseRequest:
        if now - stamp > OLDEST and same_clock(stamp, now):
            raise InputError(f"the pose is {now - stamp:.0f} s old; stamp it with the present, or with zero")
        return _Member(self, pose, frame_id, stamp)

    def command(self, pose: Array, request: PoseRequest, context: RequestContext) -> PoseCommand:
        """For base_T_tool. It has a stamp while the poses are a motion."""
        frames, last = context.frames, self._last
        recent = frames.is_recent(request.stamp)
        taken = request.stamp if recent else context.now
        period = taken - self._taken
        fixed = not frames.moves_with_arm(request.frame_id or context.settings.command_frame)
        if last and last is context.previous and fixed and period <= _LONGEST_PERIOD:
            step = _way(last.pose, pose)
            if np.abs(step).max() <= SAME_POSE:  # A client may send faster than its target changes.
                self._last = PoseCommand(last.pose, last.stamp)
                return self._last
            tool = context.chain.pose(frames.posture_at(taken) if recent else context.measured)
            leads = _way(tool, pose).dot(step) * period > _LEAST_LEAD * step.dot(step)
            self._against = 0 if leads == self._moves else self._against + 1
            if self._against == _STEADY:
                self._moves, self._against = leads, 0
        else:
            self._moves, self._against = False, 0
        self._last = PoseCommand(pose, taken + context.time_offset if self._moves else None)
        self._taken = taken
        return self._last


class _Member(PoseRequest):
    def __init__(self, series: PoseSeries, pose: Array, frame_id: str, stamp: float) -> None:
        super().__init__(pose, frame_id, stamp)
        self._series = series

    def command(self, context: RequestContext) -> PoseCommand:
        return self._series.command(super().command(context).pose, self, context)


def _way(start: Array, end: Array) -> Array:
    return np.asarray(_WEIGHTS * pose_error(start[:3, :3], start[:3, 3], end[:3, :3], end[:3, 3]))
