"""A goal is for the arm as it is measured. The trim is the offset that the command allows for."""

from collections.abc import Sequence

import numpy as np

from velocity_kinematics.control.offset import Deviation, OffsetEstimate
from velocity_kinematics.control.settings import ServoSettings
from velocity_kinematics.control.status import Status
from velocity_kinematics.control.tasks.command import CommandTask
from velocity_kinematics.model.arrays import Array, largest, norm

TRIM_TIME = 0.15  # s: the time constant with which the trim follows the offset.
AHEAD = 0.3  # s for which an error that changes is taken to go on changing: twice the longest lag.
# Shares of pose_tolerance. A goal is trimmed to the first for EAGER seconds. After that, and once it has been
# reached, the second will do, so that friction and noise do not make it hunt.
CLOSE, ENOUGH, EAGER = 0.4, 0.8, 1.0
PATIENCE = 4.0  # s of trimming at a goal, after which it is as near as it gets.
AT_GOAL = 0.2  # rad/s. A command to a goal that asks for less only trims.


class Trim:
    """The law takes the tool to be where the command plus `value` puts it."""

    def __init__(self, offset: Array) -> None:
        self.value, self._spent = offset, 0.0
        self._trimming = self._given_up = self._reached = False

    def rest(self, estimate: OffsetEstimate, settings: ServoSettings) -> None:
        """The trim of a goal that was reached stays, so that sending it again moves nothing."""
        self._reached = self._reached and largest(estimate.offset - self.value) < settings.pose_tolerance[1]
        self._spent, self._trimming = 0.0, False
        self._adopt(estimate)

    def _adopt(self, estimate: OffsetEstimate) -> None:
        """Without a target, the trim jumps to the offset, unless the change may be lag and go away."""
        doubt = largest(estimate.behind) + AHEAD * largest(estimate.rate)
        if not self._reached and largest(estimate.offset - self.value) > doubt:
            self.value = estimate.offset

    def deviation(self, estimate: OffsetEstimate, tasks: Sequence[CommandTask]) -> Deviation | None:
        """What to tell the law after a step with these tasks. `None` for an ideal arm."""
        if not (estimate.lag or norm(estimate.offset) or norm(self.value)):
            return None
        if not any(task.targets for task in tasks):
            self._adopt(estimate)
        return Deviation(estimate.offset, estimate.lag, self.value)

    def follow(
        self,
        tasks: Sequence[CommandTask],
        estimate: OffsetEstimate,
        strained: bool,
        settings: ServoSettings,
        dt: float,
    ) -> None:
        """Move toward the offset, for the next step. An arm that is `strained` may be given no more."""
        targets, missing = [target for task in tasks for target in task.targets], estimate.offset - self.value
        at_goal = all(each.final for each in targets) and all(norm(task.rates) < AT_GOAL for task in tasks)
        self._spent = self._spent + dt * self._trimming if at_goal else 0.0
        self._given_up = strained or self._spent > PATIENCE
        # A stream may be pressing on something, and trimming would make it press ever harder.
        streaming = any(each.slides and not each.final for each in targets)
        if targets and not (streaming or self._given_up):
            sure = _errors(tasks, missing, settings)[0]
            if not (at_goal and self._trimming):  # What may be lag, or is still changing, may yet go away.
                sure -= sum(
                    _errors(tasks, each, settings)[0] for each in (estimate.behind, AHEAD * estimate.rate)
                )
            self._trimming = sure > (ENOUGH if self._reached or self._spent > EAGER else CLOSE)
        else:
            self._trimming = False
        self._reached = self._reached and at_goal and bool(targets) and not self._trimming
        if self._trimming:
            self.value = self.value + missing * (dt / (TRIM_TIME + dt))

    def verdict(
        self, tasks: Sequence[CommandTask], estimate: OffsetEstimate, settings: ServoSettings
    ) -> tuple[Status, str] | None:
        """For a command that has arrived: what to report instead, if the measured tools have not."""
        share, metres, radians = _errors(tasks, estimate.offset - self.value, settings)
        if share > 1.0 and self._given_up:
            return Status.OFF_TARGET, f"by {1000.0 * metres:.1f} mm and {1000.0 * radians:.0f} mrad"
        share += AHEAD * _errors(tasks, estimate.rate, settings)[0]  # It must not just be passing by.
        self._reached = share <= 1.0 and not self._trimming
        return None if self._reached else (Status.OK, "")


def _errors(tasks: Sequence[CommandTask], way: Array, settings: ServoSettings) -> tuple[float, float, float]:
    """How far the joints' `way` takes a tool at most: as a share of the tolerance, in m and in rad."""
    twists = np.concatenate([task.tools.dot(way) for task in tasks])
    radians, metres = np.linalg.norm(twists.reshape(-1, 2, 3), axis=2).max(axis=0).tolist()
    return max(metres / settings.pose_tolerance[0], radians / settings.pose_tolerance[1]), metres, radians
