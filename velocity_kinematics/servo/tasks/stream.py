"""Follow a moving target from its samples."""

from velocity_kinematics.model.posture import Posture
from velocity_kinematics.servo.commands import TrackCommand, capped
from velocity_kinematics.servo.settings import ServoSettings
from velocity_kinematics.servo.status import Status
from velocity_kinematics.servo.tasks.pose import error_to
from velocity_kinematics.servo.tasks.stream_filter import StreamFilter
from velocity_kinematics.servo.tasks.task import Clock, Goal, TipTask


class StreamTask(TipTask[TrackCommand]):
    def __init__(self) -> None:
        self._filter = StreamFilter()

    def goal(self, command: TrackCommand, tool: Posture, clock: Clock, settings: ServoSettings) -> Goal:
        self._filter.update(command.pose, command.stamp, clock.time)
        rotation, position, twist = self._filter.predict(clock.time + clock.delay)
        arrived = Status.POSE_REACHED if self._filter.dead(clock.time) else None
        return Goal(
            capped(twist.tolist())[0], error_to(tool, rotation, position), True, True, arrived=arrived
        )
