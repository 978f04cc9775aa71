"""The references of a twist, a pose and a stream of poses."""

from collections import deque

import numpy as np

from velocity_kinematics.model.arrays import Array
from velocity_kinematics.references.commands import PoseCommand, TrackCommand, TwistCommand, capped
from velocity_kinematics.references.reference import Clock, MovingTool, Reference, Target, error_to
from velocity_kinematics.references.stream_filter import StreamFilter

_MOST_EARLY = 64  # Samples that wait for their time: those of the longest late cycle, at 1 kHz.


class TwistReference(Reference[TwistCommand, MovingTool]):
    def target(self, command: TwistCommand, tool: MovingTool, clock: Clock, slides: bool) -> Target:
        twist, share = capped(command.angular.tolist() + command.linear.tolist())
        if command.frame == "tool":
            twist = twist.reshape(2, 3).dot(tool.rotation.T).ravel()
        return Target(twist, share=share)


class PoseReference(Reference[PoseCommand, MovingTool]):
    """The tool must be able to stop at a pose, so it lags. Samples are predicted while they keep coming."""

    def __init__(self) -> None:
        self._filter = StreamFilter()
        # The filter would take a sample that comes before its time for a sign of another clock.
        self._early: deque[tuple[Array, float]] = deque(maxlen=_MOST_EARLY)

    def target(self, command: PoseCommand, tool: MovingTool, clock: Clock, slides: bool) -> Target:
        if command.stamp is not None:
            if not self._early or self._early[-1][1] != command.stamp:
                self._early.append((command.pose, command.stamp))
            while self._early and self._early[0][1] <= clock.time:
                self._filter.update(*self._early.popleft(), clock.time)
            if not self._filter.overdue(clock.time):
                return _predicted(self._filter, tool, clock)
        elif self._early or not self._filter.dead(clock.time):
            self._filter = StreamFilter()
            self._early.clear()
        return Target(np.zeros(6), error_to(tool, command.pose[:3, :3], command.pose[:3, 3]), final=True)


class StreamReference(Reference[TrackCommand, MovingTool]):
    """The tool always slides. Once the stream is dead, it goes to the last sample and stays there."""

    def __init__(self) -> None:
        self._filter = StreamFilter()

    def target(self, command: TrackCommand, tool: MovingTool, clock: Clock, slides: bool) -> Target:
        self._filter.update(command.pose, command.stamp, clock.time)
        return _predicted(self._filter, tool, clock)._replace(
            slides=True, final=self._filter.dead(clock.time)
        )


def _predicted(samples: StreamFilter, tool: MovingTool, clock: Clock) -> Target:
    rotation, position, twist = samples.predict(clock.time, clock.delay + 0.5 * clock.dt)
    return Target(capped(twist.tolist())[0], error_to(tool, rotation, position))
