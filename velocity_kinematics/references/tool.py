"""The references of a twist, a pose and a stream of poses."""

import numpy as np

from velocity_kinematics.references.commands import PoseCommand, TrackCommand, TwistCommand, capped
from velocity_kinematics.references.reference import Clock, MovingTool, Reference, Target, error_to
from velocity_kinematics.references.stream_filter import StreamFilter

# s by which the tool trails stamped poses. A client that sends back the tool's own pose is told apart by
# this: its poses do not lead the tool, and to predict them would keep the arm going by itself.
TRAIL = 0.01


class TwistReference(Reference[TwistCommand, MovingTool]):
    def target(self, command: TwistCommand, tool: MovingTool, clock: Clock, slides: bool) -> Target:
        twist, share = capped(command.angular.tolist() + command.linear.tolist())
        if command.frame == "tool":
            twist = twist.reshape(2, 3).dot(tool.rotation.T).ravel()
        return Target(twist, share=share)


class PoseReference(Reference[PoseCommand, MovingTool]):
    """The tool must be able to stop at a pose, so it lags. Samples are predicted while they keep coming."""

    def __init__(self) -> None:
        self._filter: StreamFilter | None = None

    def target(self, command: PoseCommand, tool: MovingTool, clock: Clock, slides: bool) -> Target:
        if command.stamp is None:
            self._filter = None
        else:
            self._filter = self._filter or StreamFilter()
            self._filter.update(command.pose, command.stamp, clock.time)
            if not self._filter.overdue(clock.time):
                return _predicted(self._filter, tool, clock, TRAIL)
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


def _predicted(samples: StreamFilter, tool: MovingTool, clock: Clock, trail: float = 0.0) -> Target:
    rotation, position, twist = samples.predict(clock.time, clock.delay + 0.5 * clock.dt - trail)
    return Target(capped(twist.tolist())[0], error_to(tool, rotation, position))
