"""Whether the servo would get to the end of a line, a path or a trajectory, found by letting a twin try."""

from dataclasses import replace
from typing import Any

from velocity_kinematics.contact.reports import Fault, Report
from velocity_kinematics.control.servo import Servo
from velocity_kinematics.control.status import ARRIVALS, Status
from velocity_kinematics.model.arrays import Array
from velocity_kinematics.references.commands import JOINTS, Command, PathCommand
from velocity_kinematics.runtime.commands.goal_watch import GoalWatch
from velocity_kinematics.runtime.supervisor import Supervisor

_DT = 0.02  # s: the longest step at which the servo behaves as it does at its usual rates.
_STUCK = 1.0  # s without progress. Nothing moves out of the way in a rehearsal.
_MOST_STEPS = 3000  # A minute of motion, in some seconds. The rest is checked only as the arm gets there.


def rehearse(supervisor: Supervisor, q: Array, tip: str, command: Command) -> None:
    """Raises a `Fault` with what would hold up an ideal arm that starts at `q`."""
    real, tasks = supervisor.servo, list(supervisor.elbows.values())
    settings = replace(real.settings, speed_override=1.0)
    servo = Servo(real.arm, settings, real.workcell, collisions=real.collisions, tasks=tasks)
    if isinstance(command, PathCommand):
        command = PathCommand(command.times - command.times[0], command.poses)
    commands: Any = command if tip == JOINTS else {tip: command, **supervisor.arbiter.locks}
    watch = GoalWatch(servo)
    for _ in range(_MOST_STEPS):
        step = servo.step(q, commands, _DT)
        q = step.position
        if step.status in ARRIVALS:
            return
        if watch.running({tip: command}, Report(step.status, step.subject), _DT, _STUCK):
            raise Fault(Status.NO_ROUTE, f"the arm would stop on the way ({step.message})")
