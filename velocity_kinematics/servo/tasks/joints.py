"""Move the joints themselves: at given rates, or to a posture."""

from velocity_kinematics.model.arrays import Array
from velocity_kinematics.servo.commands import JogCommand, JointCommand, capped
from velocity_kinematics.servo.settings import ServoSettings
from velocity_kinematics.servo.status import Status
from velocity_kinematics.servo.tasks.stream_filter import VectorFilter
from velocity_kinematics.servo.tasks.task import Clock, Goal


class JointTask:
    """Lives for as long as the commands are of the same kind.

    Postures that keep changing, as a leader arm's do, are a stream that is timed by their arrival.
    """

    def __init__(self) -> None:
        self._postures = VectorFilter()

    def goal(self, command: JointCommand, q: Array, clock: Clock, settings: ServoSettings) -> Goal:
        slides = settings.on_limit == "slide"
        if isinstance(command, JogCommand):
            rates, share = capped(command.velocity.tolist())
            return Goal(rates, slides=slides, share=share)
        self._postures.update(capped(command.position.tolist())[0], 0.0, clock.time)
        position, rates = self._postures.predict(clock.time, clock.delay + 0.5 * clock.dt)
        error = position - rates * (0.5 * clock.dt) - q
        return Goal(rates, error, slides, arrived=None if rates.any() else Status.POSE_REACHED)
