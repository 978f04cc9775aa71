"""What the servo's law would do with a twist at one posture, and how much faster it could do it."""

import math
from typing import NamedTuple

import numpy as np

from velocity_kinematics.analysis.scaling import NEAR_SINGULAR
from velocity_kinematics.control.braking import Braking, closing_rate
from velocity_kinematics.control.law import Law
from velocity_kinematics.control.ramp import BEND
from velocity_kinematics.control.status import Status
from velocity_kinematics.control.tasks.command import CommandTask, tool_load
from velocity_kinematics.model.arrays import Array, largest, norm
from velocity_kinematics.model.chain import Chain
from velocity_kinematics.references.commands import TwistCommand
from velocity_kinematics.references.reference import Clock

_PERIOD = 0.004  # s: the control period that the law is asked about.
_NUDGE = 1e-6  # rad: the step of the finite difference that gives the bend.


class Preview(NamedTuple):
    rates: Array
    """The joints' rates for the whole twist."""
    most: float
    """The largest multiple of the twist that the law would not slow. 0 if the way is blocked."""
    status: Status
    subject: str
    """What sets that."""
    task: CommandTask


def preview_twist(law: Law, chain: Chain, q: Array, twist: Array, near: Array) -> Preview:
    """Limits are looked for as if the joints moved at the rates `near`."""
    bounds, command = law.bounds, {chain.tip: TwistCommand(twist[3:], twist[:3])}
    braking = Braking(near, bounds.acceleration, _PERIOD)
    (motion,), margins, multipliers = law.aim(
        q - near * (0.5 * _PERIOD), command, Clock(0.0, _PERIOD), braking
    )
    task = motion.task
    if task.status is not Status.OK or not (motion.share and norm(motion.rates)):
        status, subject = (motion.cause if task.status is Status.OK else None) or (task.status, task.subject)
        return Preview(0.0 * q, math.inf if status is Status.OK else 0.0, status, subject, task)

    rates = motion.rates / motion.share
    nudge = _NUDGE / norm(rates)
    bend = task.gains.dot((law.jacobian(q + nudge * rates) - task.jacobian).dot(rates)) / nudge
    load, setting = tool_load(task.tools.dot(rates), law.settings)
    loads = [(load, Status.SPEED_LIMIT, setting)]
    for status, each in (
        (Status.VELOCITY_LIMIT, np.abs(rates) / bounds.velocity),
        (Status.ACCELERATION_LIMIT, np.sqrt(np.abs(bend) / (BEND * bounds.acceleration))),
    ):
        felt = Status.SINGULARITY if task.inverse.weakest < NEAR_SINGULAR else status
        loads.append((float(each.max()), felt, chain.joint_names[each.argmax()]))
    if margins:
        closing = -margins.gradients.dot(rates)
        if multipliers is not None and motion.cause is None:  # Spare joints give way to these.
            closing[multipliers > 0.0] = 0.0
        if (rows := np.flatnonzero(closing > margins.parallel(rates))).size:
            ways = margins.gaps[rows] / closing[rows]  # In seconds of the twist.
            way = max(float(ways.min()), 0.0)
            most = way * closing_rate(way * largest(rates / bounds.acceleration), _PERIOD)
            loads.append((1.0 / most if most else math.inf, *margins.cause(int(rows[ways.argmin()]))))
    load, status, subject = max(loads)
    return Preview(rates, 1.0 / load if load else math.inf, status, subject, task)
