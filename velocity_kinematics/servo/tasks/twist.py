"""Move the tool at a given velocity."""

from velocity_kinematics.servo.commands import TwistCommand, capped
from velocity_kinematics.servo.settings import ServoSettings
from velocity_kinematics.servo.tasks.task import Clock, Goal, Tip, TipTask


class TwistTask(TipTask[TwistCommand]):
    def goal(self, command: TwistCommand, tip: Tip, clock: Clock, settings: ServoSettings) -> Goal:
        twist, share = capped(command.angular.tolist() + command.linear.tolist())
        if turning := command.frame == "tool":
            twist = twist.reshape(2, 3).dot(tip.tool.rotation.T).ravel()
        return Goal(twist, None, settings.on_limit == "slide", False, turning, share)
