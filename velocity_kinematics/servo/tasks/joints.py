"""Move the joints themselves: at given rates, or to a posture."""

from velocity_kinematics.model.arrays import Array
from velocity_kinematics.servo.commands import JogCommand, JointCommand, capped
from velocity_kinematics.servo.settings import ServoSettings
from velocity_kinematics.servo.status import Status
from velocity_kinematics.servo.tasks.task import Clock, Goal


class JointTask:
    """Lives for as long as the commands are of the same kind."""

    def goal(self, command: JointCommand, q: Array, clock: Clock, settings: ServoSettings) -> Goal:
        slides = settings.on_limit == "slide"
        if isinstance(command, JogCommand):
            rates, share = capped(command.velocity.tolist())
            return Goal(rates, slides=slides, share=share)
        error = capped((command.position - q).tolist())[0]
        return Goal(0.0 * error, error, slides, arrived=Status.POSE_REACHED)
