"""A task turns one kind of command into a goal: the velocity that it wants now, and the error to close."""

from abc import ABC, abstractmethod
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from velocity_kinematics.analysis.scaling import AT_SINGULAR
from velocity_kinematics.model.arrays import Array, frozen
from velocity_kinematics.model.posture import Posture
from velocity_kinematics.servo.settings import ServoSettings
from velocity_kinematics.servo.status import Status
from velocity_kinematics.servo.task_space import Inverse

NO_TWIST = frozen(np.zeros(6))


class Goal(NamedTuple):
    """For a tip, `velocity` and `error` are (ω, v) in base axes. For joints, they have n values."""

    velocity: Array = NO_TWIST
    error: Array | None = None
    """The way to the target. The law covers it as fast as lets the joints stop there."""
    slides: bool = False
    """Whether to do the part that is possible where the way is blocked, and not to stop."""
    keeps_time: bool = False
    """Whether the orientation rather gives way at a singularity than makes the position wait."""
    turning: bool = False
    """Whether the velocity is constant in the tool's axes."""
    share: float = 1.0
    """The share of the command that `velocity` is."""
    status: Status = Status.OK
    """What to report if nothing is in the way."""
    arrived: Status | None = None
    """What to report once the error is closed, for a target that stays where it is."""
    progress: float | None = None


class Clock(NamedTuple):
    time: float
    """`Servo.time` at the start of the step."""
    dt: float
    delay: float
    """s by which the arm trails the law, because of the jerk limit. A task aims this far ahead."""


class Tip(NamedTuple):
    """A tool at the start of a step, and the joints that move it."""

    tool: Posture
    number: int
    """Its place among the tips of `inverse`."""
    inverse: Inverse
    joint_velocity: Array
    joint_acceleration: Array
    """The limits."""

    def twist(self) -> Array:
        return np.asarray(self.tool.jacobian.dot(self.joint_velocity))

    def efforts(self, twists: Array) -> Array:
        """For each row of twists, the seconds that each joint needs to reach its rate, with that rate's sign.

        Free axes take no effort. The effort stops growing right at a singularity: the law slows for that.
        """
        inverse, first = self.inverse, 6 * self.number
        needs = twists.dot(inverse.left.dot(inverse.tools.rows[:, first : first + 6]).T)
        rates = (needs * np.minimum(inverse.gains, 1.0 / AT_SINGULAR)).dot(inverse.right.T)
        return np.asarray(rates / self.joint_acceleration)


C = TypeVar("C")


class TipTask(ABC, Generic[C]):
    """Lives for as long as its tip gets commands of the same kind."""

    @abstractmethod
    def goal(self, command: C, tip: Tip, clock: Clock, settings: ServoSettings) -> Goal:
        """What the tool is to do in this step."""

    def advance(self, share: float, dt: float) -> None:
        """The step has carried out this share of the goal."""


AnyTask = TipTask[Any]
