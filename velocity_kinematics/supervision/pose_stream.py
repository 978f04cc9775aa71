"""A stream of poses, as from a VR controller: when each was taken, when the stream ends, and the clutch."""

import math
from collections import deque
from enum import Enum, auto
from statistics import median

from velocity_kinematics.model.arrays import Array
from velocity_kinematics.model.se3 import make_pose, pose_error
from velocity_kinematics.servo.commands import TrackCommand
from velocity_kinematics.servo.tasks.stream_clock import StreamClock
from velocity_kinematics.supervision.requests import Request, Situation, within_range
from velocity_kinematics.supervision.settings import SupervisorSettings

_SILENT_PERIODS = 3.0  # A stream outlives two lost samples, if the next is not late.
_FIRST_LIFETIME = 0.15  # s for a sample whose stream has no period yet: long enough for one of 10 Hz.
_LONGEST_PERIOD = 1.0  # s. A sample after a longer silence begins a new stream.
_INTERVALS = 5  # Their median is the period, so that lost samples and short pauses do not count.
_NEAR = 0.05, 0.01  # rad and m from the tool, within which following a sample is no jump.


class Clutch(Enum):
    UNUSED = auto()  # The samples are the tool's poses.
    ENGAGED = auto()  # The tool moves as the samples do.
    RELEASED = auto()  # The samples are ignored.


class PoseStream:
    """The stream of one tip."""

    def __init__(self) -> None:
        self.clutch = Clutch.UNUSED
        self.forget()

    def forget(self) -> None:
        """The clock has been set, so the next sample begins a new stream."""
        self._clock = StreamClock()
        self._intervals: deque[float] = deque(maxlen=_INTERVALS)
        self._arrived = -math.inf
        self._last_sample: Array | None = None

    def set_clutch(self, engaged: bool) -> None:
        if engaged != (self.clutch is Clutch.ENGAGED):
            self.clutch, self._last_sample = Clutch.ENGAGED if engaged else Clutch.RELEASED, None

    def receive(
        self, pose: Array, frame_id: str, stamp: float, now: float, settings: SupervisorSettings
    ) -> Request | None:
        """The request for a sample; `None` if it came after a newer one, or if the clutch holds it back."""
        within_range(pose, "the pose")
        taken = self._clock.admit(stamp, now)
        if taken is None:
            return None
        interval, self._arrived = now - self._arrived, now
        begins = interval > _LONGEST_PERIOD
        if begins:
            self._intervals.clear()
        else:
            self._intervals.append(interval)
        if self.clutch is not Clutch.ENGAGED and settings.require_clutch:
            return None
        if self.clutch is Clutch.RELEASED and not begins:
            return None
        # The stream's own clock averages its stamps, which do not come in bursts as its messages may.
        period = max(median(self._intervals), self._clock.period) if self._intervals else 0.0
        return StreamSample(self, pose, frame_id, taken, _SILENT_PERIODS * period or _FIRST_LIFETIME)

    def target(self, base_T_sample: Array, situation: Situation) -> Array | None:
        """base_T_tool for a sample."""
        if self.clutch is Clutch.UNUSED:
            return base_T_sample
        if self.clutch is Clutch.RELEASED:  # A new stream is followed as it is, if that takes no jump.
            if not _is_near(situation.chain.pose(situation.commanded), base_T_sample):
                return None
            self.clutch = Clutch.UNUSED
            return base_T_sample
        before, self._last_sample, previous = self._last_sample, base_T_sample, situation.previous
        if before is None or not isinstance(previous, TrackCommand):
            return situation.chain.pose(situation.commanded)
        turn = base_T_sample[:3, :3] @ before[:3, :3].T
        shift = situation.settings.stream_scale * (base_T_sample[:3, 3] - before[:3, 3])
        return make_pose(turn @ previous.pose[:3, :3], previous.pose[:3, 3] + shift)


class StreamSample(Request):
    waits_for_frame = True

    def __init__(self, stream: PoseStream, pose: Array, frame_id: str, taken: float, lifetime: float) -> None:
        self._stream, self._pose, self._frame_id = stream, pose, frame_id
        self._taken, self._lifetime = taken, lifetime

    def command(self, situation: Situation) -> TrackCommand | None:
        target = self._stream.target(
            situation.base_T_frame(self._frame_id, self._taken) @ self._pose, situation
        )
        return None if target is None else TrackCommand(target, self._taken + situation.time_offset)

    def lifetime(self, settings: SupervisorSettings) -> float:
        return max(settings.command_timeout, self._lifetime)


def _is_near(a: Array, b: Array) -> bool:
    error = pose_error(a[:3, :3], a[:3, 3], b[:3, :3], b[:3, 3])
    return math.hypot(*error[:3]) < _NEAR[0] and math.hypot(*error[3:]) < _NEAR[1]
