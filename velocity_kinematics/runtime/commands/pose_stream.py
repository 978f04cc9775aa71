"""A stream of poses, as from a VR controller: when each was taken, when the stream ends, and the clutch."""

import math
from collections import deque
from dataclasses import dataclass
from enum import Enum, auto
from statistics import median
from typing import NamedTuple

from velocity_kinematics.contact.reports import Fault, Report
from velocity_kinematics.control.status import Status
from velocity_kinematics.model.arrays import Array
from velocity_kinematics.model.se3 import make_pose, pose_error
from velocity_kinematics.references.commands import TrackCommand
from velocity_kinematics.references.stream_clock import StreamClock
from velocity_kinematics.runtime.commands.requests import Request, RequestContext, within_range
from velocity_kinematics.runtime.settings import SupervisorSettings

_SILENT_PERIODS = 3.0  # A stream outlives two lost samples, if the next is not late.
_FIRST_LIFETIME = 0.15  # s for a sample whose stream has no period yet: long enough for one of 10 Hz.
_LONGEST_PERIOD = 1.0  # s. A sample after a longer silence begins a new stream.
_INTERVALS = 5  # Their median is the period, so that lost samples and short pauses do not count.
_LEVER = 0.2  # m/rad. Toward `stream_start_distance`, a turn counts like a point this far from its axis.


class Clutch(Enum):
    UNUSED = auto()  # The samples are the tool's poses.
    ENGAGED = auto()  # The tool moves as the samples do.
    RELEASED = auto()  # The samples are ignored.


class _Hand(NamedTuple):
    """The last sample under the clutch."""

    frame_id: str
    frame_T_hand: Array
    base_R_frame: Array
    """As it was at the first sample, so that a frame which the arm moves feeds nothing back."""


class PoseStream:
    """The stream of one tip."""

    def __init__(self) -> None:
        self.clutch = Clutch.UNUSED
        self.refusal: Report | None = None
        """Why the stream is not followed, if it began too far from the tool."""
        self.forget()

    def forget(self) -> None:
        """The clock has been set, so the next sample begins a new stream."""
        self._clock = StreamClock()
        self._intervals: deque[float] = deque(maxlen=_INTERVALS)
        self._arrived = -math.inf
        self._hand: _Hand | None = None
        self._last: TrackCommand | None = None

    def set_clutch(self, engaged: bool) -> None:
        if engaged != (self.clutch is Clutch.ENGAGED):
            self.clutch = Clutch.ENGAGED if engaged else Clutch.RELEASED
            self._hand = self._last = self.refusal = None

    def receive(
        self, pose: Array, frame_id: str, stamp: float, now: float, settings: SupervisorSettings
    ) -> Request | None:
        """The request for a sample; `None` if it came after a newer one, or if it is not to be followed."""
        within_range(pose, "the pose")
        taken = self._clock.admit(stamp, now)
        if taken is None:
            return None
        interval, self._arrived = now - self._arrived, now
        if interval > _LONGEST_PERIOD:
            self._intervals.clear()
            self._hand = self._last = self.refusal = None
        else:
            self._intervals.append(interval)
        if self.refusal or (self.clutch is not Clutch.ENGAGED and settings.require_clutch):
            return None
        if self.clutch is Clutch.RELEASED and self._intervals:
            return None
        # The stream's own clock averages its stamps, which do not come in bursts as its messages may.
        period = max(median(self._intervals), self._clock.period) if self._intervals else 0.0
        lifetime = _SILENT_PERIODS * period or _FIRST_LIFETIME
        return StreamSample(self, pose, frame_id, taken, lifetime, settings.stream_start_distance)

    def command(self, sample: "StreamSample", context: RequestContext) -> TrackCommand:
        """A stream goes on across a gap. After a fault, a pause or another command, it starts at the tool."""
        last = self._last if self._last is context.previous else None
        if self.clutch is Clutch.ENGAGED:
            target = self._moved_with_hand(sample, last, context)
        else:
            target = context.base_T_frame(sample.frame_id, sample.taken) @ sample.pose
            if last is None:
                self._require_near(target, context.chain.pose(context.commanded), sample.start_distance)
            self.clutch = Clutch.UNUSED
        self._last = TrackCommand(target, sample.taken + context.time_offset)
        return self._last

    def _moved_with_hand(
        self, sample: "StreamSample", last: TrackCommand | None, context: RequestContext
    ) -> Array:
        hand, pose = self._hand, sample.pose
        if hand is None or last is None or hand.frame_id != sample.frame_id:
            base_R_frame = context.base_T_frame(sample.frame_id, sample.taken)[:3, :3]
            self._hand = _Hand(sample.frame_id, pose, base_R_frame)
            return context.chain.pose(context.commanded)
        self._hand, (_, before, axes) = hand._replace(frame_T_hand=pose), hand
        turn = axes @ pose[:3, :3] @ before[:3, :3].T @ axes.T
        shift = context.settings.stream_scale * axes @ (pose[:3, 3] - before[:3, 3])
        return make_pose(turn @ last.pose[:3, :3], last.pose[:3, 3] + shift)

    def _require_near(self, target: Array, tool: Array, most: float) -> None:
        error = pose_error(tool[:3, :3], tool[:3, 3], target[:3, :3], target[:3, 3])
        angle, distance = math.hypot(*error[:3]), math.hypot(*error[3:])
        if max(distance, _LEVER * angle) > most:
            fault = Fault(
                Status.STREAM_TOO_FAR,
                f"{distance:.3f} m and {angle:.2f} rad away, where stream_start_distance allows {most:g} m "
                f"and {most / _LEVER:g} rad; engage the clutch, or start anew at the tool",
            )
            self.refusal = fault.report
            raise fault


@dataclass(frozen=True, eq=False)
class StreamSample(Request):
    """frame_T_hand, and when it was taken on the node's clock."""

    waits_for_frame = True

    stream: PoseStream
    pose: Array
    frame_id: str
    taken: float
    valid_for: float
    start_distance: float

    def command(self, context: RequestContext) -> TrackCommand:
        return self.stream.command(self, context)

    def lifetime(self, settings: SupervisorSettings) -> float:
        return max(settings.command_timeout, self.valid_for)
