"""Follow a moving target from its samples."""

from velocity_kinematics.servo.commands import TrackCommand
from velocity_kinematics.servo.settings import ServoSettings
from velocity_kinematics.servo.status import Status
from velocity_kinematics.servo.tasks.pose import pursuit
from velocity_kinematics.servo.tasks.stream_filter import StreamFilter
from velocity_kinematics.servo.tasks.task import Clock, Goal, Tip, TipTask


class StreamTask(TipTask[TrackCommand]):
    """The tool always slides. Once the stream is dead, it goes to the last sample and stays there."""

    def __init__(self) -> None:
        self._filter = StreamFilter()

    def goal(self, command: TrackCommand, tip: Tip, clock: Clock, settings: ServoSettings) -> Goal:
        self._filter.update(command.pose, command.stamp, clock.time)
        target = self._filter.predict(clock.time, clock.delay + 0.5 * clock.dt)
        arrived = Status.POSE_REACHED if self._filter.dead(clock.time) else None
        return Goal(*pursuit(tip.tool, *target, clock.dt), slides=True, keeps_time=True, arrived=arrived)
