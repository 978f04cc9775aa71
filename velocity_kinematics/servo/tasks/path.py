"""Follow a curve through timed poses."""

import numpy as np

from velocity_kinematics.model.posture import Posture
from velocity_kinematics.servo.commands import PathCommand, capped
from velocity_kinematics.servo.settings import ServoSettings
from velocity_kinematics.servo.status import Status
from velocity_kinematics.servo.tasks.path_curve import PathCurve
from velocity_kinematics.servo.tasks.pose import error_to
from velocity_kinematics.servo.tasks.task import Clock, Goal, TipTask


class PathTask(TipTask[PathCommand]):
    def __init__(self) -> None:
        self._command: PathCommand | None = None
        self._behind, self._running = 0.0, False

    def goal(self, command: PathCommand, tool: Posture, clock: Clock, settings: ServoSettings) -> Goal:
        old, self._command = self._command, command
        if old is not command and not (
            old and np.array_equal(old.times, command.times) and np.array_equal(old.poses, command.poses)
        ):
            self._curve, self._behind = PathCurve(command.times, command.poses), 0.0
        curve, slides = self._curve, settings.on_limit == "slide"
        time = clock.time + clock.delay - self._behind
        self._running = not slides and curve.start <= time < curve.end
        rotation, position, twist = curve.at(time)
        ended = time >= curve.end
        progress = 1.0 if ended else max(time - curve.start, 0.0) / (curve.end - curve.start or 1.0)
        error, arrived = error_to(tool, rotation, position), Status.PATH_DONE if ended else None
        return Goal(capped(twist.tolist())[0], error, slides, slides, arrived=arrived, progress=progress)

    def advance(self, share: float, dt: float) -> None:
        if self._running:
            self._behind += (1.0 - share) * dt
