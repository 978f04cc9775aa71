"""Whether the servo would get to the end of a line, a path or a trajectory, found by letting a twin try."""

from dataclasses import replace
from typing import Any

import numpy as np

from velocity_kinematics.contact.reports import Fault, Report
from velocity_kinematics.control.servo import Servo
from velocity_kinematics.control.settings import ServoSettings
from velocity_kinematics.control.status import ARRIVALS, Status
from velocity_kinematics.model.arrays import Array, norm
from velocity_kinematics.model.se3 import pose_error
from velocity_kinematics.references.commands import JOINTS, Command, PathCommand, PoseCommand
from velocity_kinematics.runtime.commands.goal_watch import GoalWatch
from velocity_kinematics.runtime.supervisor import Supervisor

_DT = 0.02  # s: the longest step at which the servo behaves as it does at its usual rates.
_STUCK = 1.0  # s without progress. Nothing moves out of the way in a rehearsal.
_MOST_STEPS = 3000  # A minute of motion, in some seconds. The rest is checked only as the arm gets there.


def rehearse(supervisor: Supervisor, q: Array, tip: str, command: Command) -> None:
    """Raises a `Fault` with what would hold up an ideal arm that starts at `q`."""
    real, tasks = supervisor.servo, list(supervisor.elbows.values())
    settings = replace(real.settings, speed_override=1.0, evade=False)
    servo = Servo(real.arm, settings, real.workcell, collisions=real.collisions, tasks=tasks)
    if isinstance(command, PathCommand):
        command = command.placed(np.eye(4), -float(command.times[0]))
    commands: Any = command if tip == JOINTS else {tip: command, **supervisor.arbiter.locks}
    watch = GoalWatch(servo)
    for _ in range(_MOST_STEPS):
        step = servo.step(q, commands, _DT)
        q = step.position
        if step.status in ARRIVALS:
            return
        if watch.running({tip: command}, Report(step.status, step.subject), _DT, _STUCK):
            if isinstance(command, PoseCommand) and is_there(
                apart(real.arm.chains[tip].pose(q), command.pose), settings
            ):
                return
            raise Fault(Status.NO_ROUTE, f"the arm would stop on the way ({step.message})")


def apart(a: Array, b: Array) -> tuple[float, float]:
    """The m and rad between two poses."""
    error = np.array(pose_error(a[:3, :3], a[:3, 3], b[:3, :3], b[:3, 3]))
    return norm(error[3:]), norm(error[:3])


def is_there(errors: tuple[float, float], settings: ServoSettings) -> bool:
    """For a tool that is held up. The servo stops just short of a margin, as when a part is set down."""
    return bool(np.less_equal(errors, settings.pose_tolerance).all())
