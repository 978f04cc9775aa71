"""The motion that a pose, a path or a route would make if the tool did not yield."""

import math
from dataclasses import fields

import numpy as np

from velocity_kinematics.contact.context import JobContext
from velocity_kinematics.contact.vectors import twist_between
from velocity_kinematics.control.law import Law
from velocity_kinematics.control.report import Outcome
from velocity_kinematics.control.servo import Servo
from velocity_kinematics.control.status import ARRIVALS, Status
from velocity_kinematics.model.arrays import Array, norm
from velocity_kinematics.references.commands import Command, by_tip
from velocity_kinematics.references.reference import Clock


class Nominal:
    """A second law follows the command from where the arm would be. The servo keeps the limits."""

    def __init__(self, servo: Servo, command: Command, displacement: Array, context: JobContext) -> None:
        self.outcome = Outcome(0.0, Status.OK)
        self._command, self._servo, self._law = command, servo, Law(context.chain, servo.settings, [])
        self._yielded, self._sag = context.rates(displacement), servo.trim

    @property
    def arrived(self) -> bool:
        return self.outcome.status in ARRIVALS

    def goes_on_with(self, command: Command) -> bool:
        """Not with another kind of command, nor with a new goal after an arrival. Those begin at the arm."""
        last = self._command
        if type(command) is not type(last):
            return False
        values = ((getattr(command, each.name), getattr(last, each.name)) for each in fields(command))
        return command is last or not self.arrived or all(np.array_equal(*pair) for pair in values)

    def rates(self, command: Command, context: JobContext) -> Array:
        """The joints' rates for this step, before the speed override."""
        servo, law, self._command = self._servo, self._law, command
        if law.settings is not servo.settings:
            law.configure(servo.settings, [])
        delay = 0.5 * servo.limits.window + servo.settings.arm_delay
        clock = Clock(servo.time, context.dt, delay, servo.settings.speed_override)
        self.outcome = law.step(
            self._posture(context), by_tip(command, context.chain), clock, None, math.inf, None
        )
        return law.velocity / (clock.override or 1.0)

    def record(self, share: float, yielding: Array, context: JobContext) -> None:
        """The step carries out this share of those rates, and this twist on top."""
        scale = context.cycle.last_scale
        self._law.velocity = self._law.velocity * share
        self._yielded = self._yielded + context.rates(yielding) * (scale * context.dt)

    def miss(self, context: JobContext) -> str:
        """How far the measured tool is from the nominal one, if that is beyond `pose_tolerance`."""
        error = twist_between(context.measured, context.chain.pose(self._posture(context)))
        radians, metres = norm(error[:3]), norm(error[3:])
        near = np.less_equal((metres, radians), self._servo.settings.pose_tolerance).all()
        return "" if near else f"by {1000.0 * metres:.1f} mm and {1000.0 * radians:.0f} mrad"

    def _posture(self, context: JobContext) -> Array:
        return context.cycle.commanded + self._sag - self._yielded
