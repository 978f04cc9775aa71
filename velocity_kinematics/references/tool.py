"""The references of a twist, a pose and a stream of poses."""

import numpy as np

from velocity_kinematics.references.commands import PoseCommand, TrackCommand, TwistCommand, capped
from velocity_kinematics.references.reference import Clock, MovingTool, Reference, Target, error_to
from velocity_kinematics.references.stream_filter import StreamFilter


class TwistReference(Reference[TwistCommand, MovingTool]):
    def target(self, command: TwistCommand, tool: MovingTool, clock: Clock, slides: bool) -> Target:
        twist, share = capped(command.angular.tolist() + command.linear.tolist())
        if command.frame == "tool":
            twist = twist.reshape(2, 3).dot(tool.rotation.T).ravel()
        return Target(twist, share=share)


class PoseReference(Reference[PoseCommand, MovingTool]):
    def target(self, command: PoseCommand, tool: MovingTool, clock: Clock, slides: bool) -> Target:
        return Target(np.zeros(6), error_to(tool, command.pose[:3, :3], command.pose[:3, 3]), final=True)


class StreamReference(Reference[TrackCommand, MovingTool]):
    """The tool always slides. Once the stream is dead, it goes to the last sample and stays there."""

    def __init__(self) -> None:
        self._filter = StreamFilter()

    def target(self, command: TrackCommand, tool: MovingTool, clock: Clock, slides: bool) -> Target:
        self._filter.update(command.pose, command.stamp, clock.time)
        rotation, position, twist = self._filter.predict(clock.time, clock.delay + 0.5 * clock.dt)
        error, dead = error_to(tool, rotation, position), self._filter.dead(clock.time)
        return Target(capped(twist.tolist())[0], error, slides=True, final=dead)
