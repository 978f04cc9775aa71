"""What a mobile base changes in a step of the law.

The law's velocity has the rates of x and y in the odometry frame. But a base keeps its twist in its own axes,
so that velocity turns with it, at no cost in acceleration, and a straight stop is an arc.
"""

import math
from collections.abc import Sequence

import numpy as np

from velocity_kinematics.control.bounds import Bounds
from velocity_kinematics.control.braking import Braking
from velocity_kinematics.control.inverse import WEAK, Inverse
from velocity_kinematics.control.limits.margins import Horizon, Limit, Margins
from velocity_kinematics.control.limits.stack import Stack
from velocity_kinematics.control.tasks.command import CommandTask
from velocity_kinematics.model.arrays import Array, norm
from velocity_kinematics.model.group import JointGroup
from velocity_kinematics.model.mobile_base import BASE, JOINTS_ON_BASE, MobileBase, along_arc, turned

_SIDES = 32  # Of the polygon that stands for the circle of the base's speed limit.


class Wheels:
    """The law plans for a base that does as it is told. The arm's rates that make up for slip come on top."""

    def __init__(self, base: MobileBase, joints: int) -> None:
        self._base, self._heading, self._making_up = base, 0.0, np.zeros(joints)
        self.unplanned = self._making_up
        """The base's slip in this step, and the arm's rates that make up for it."""

    def carried(self, velocity: Array, q: Array, dt: float) -> tuple[Array, Array]:
        """The last step's velocity, turned to the base's heading in this step; and its planned part."""
        before, self._heading = self._heading, q.item(2) + 0.5 * dt * velocity.item(2)
        velocity = turned(velocity, self._heading - before)
        return velocity, velocity - self._making_up if norm(velocity) else velocity

    def make_up(self, slip: Array | None, task: CommandTask, units: Array) -> Inverse:
        """Find the arm's rates that hold the task's tools while the base slips. Returns the arm's inverse."""
        basis, self.unplanned = np.diag(units)[:, JOINTS_ON_BASE], np.zeros(len(units))
        arm = Inverse(task.jacobian, basis, min(len(task.jacobian), basis.shape[1]))
        if slip is not None:
            self.unplanned = -arm.damped(WEAK).dot(task.jacobian[:, BASE].dot(slip))
            self.unplanned[BASE] = slip
        return arm

    def finished(self, planned: Array, margins: Stack | None, braking: Braking) -> tuple[Array, Array]:
        """The rates to send, and the part of them that makes up for slip."""
        planned, rates = planned.copy(), self.unplanned.copy()
        planned[BASE], rates[BASE] = turned(self.twist(planned), self._heading), 0.0
        if margins and norm(rates):  # It is not worth a margin that would otherwise hold.
            whole, less = (
                margins.passed_by(braking.stop(planned + self.unplanned - r)) for r in (0.0, rates)
            )
            rates *= whole is None or less is not None
        self._making_up = rates
        return planned + rates, rates

    def twist(self, velocity: Array) -> Array:
        """The base's part of this step's velocity, in its own axes. At rest it is exactly zero."""
        twist = turned(velocity[BASE], -self._heading) * self._base.moves
        twist[:2] /= max(norm(twist[:2]) / self._base.max_speed, 1.0)
        return np.where(np.abs(twist) > 1e-9, twist, 0.0)


def speed_bounds(arm: JointGroup, bounds: Bounds) -> tuple[Array, Array, list[int]]:
    """G and c, so that G q̇ ≥ −c keeps the joints' velocity limits; and the joint of each row."""
    count = len(arm.joint_names)
    rows, speeds, joints = (
        np.vstack([-np.eye(count), np.eye(count)]),
        np.tile(bounds.velocity, 2),
        [*range(count)] * 2,
    )
    if not arm.mobile_base:
        return rows, speeds, joints
    sides = np.array([turned(np.eye(count)[0], math.tau * side / _SIDES) for side in range(_SIDES)])
    inner = np.full(_SIDES, bounds.velocity[0] * math.cos(math.pi / _SIDES))
    return np.vstack([rows, sides]), np.append(speeds, inner), joints + [0] * _SIDES


def on_arcs(limits: Sequence[Limit], q: Array, horizon: Horizon) -> list[Margins]:
    """The limits' margins, for motions in which the base drives an arc."""

    def bent(margins: Margins) -> Margins:
        after = margins.after
        return margins._replace(after=lambda motion: after(along_arc(motion))) if after else margins

    motion = horizon.velocity * horizon.seconds
    horizon = horizon.widened(along_arc(motion) - motion)
    return [bent(found) for limit in limits if (found := limit.margins(q, horizon))]
