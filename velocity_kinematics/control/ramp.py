"""The ramp: from the joints' rates toward the program's, within their accelerations and on the path."""

import math

import numpy as np

from velocity_kinematics.control.inverse import WEAK
from velocity_kinematics.control.program import Motion
from velocity_kinematics.control.tasks.command import CommandTask
from velocity_kinematics.model.arrays import Array, largest, norm

BEND = 0.5  # Share of the acceleration that the bend of a path may take. The arm slows down for a harder one.
MOST_BEND = 0.9  # And the share that the bend gets at most, so that some is left to slow down with.
LEAD = 0.01  # s of acceleration by which the ramp aims ahead of the joints' speed, at most.
LEASH = 3e-3  # The largest path error that is made good, in the task's units: 1 mm on an arm of 1 m.
STEERING = 0.2  # Share of the command's rates that feedback may add, so that it ends with the command.


class Ramp:
    """The state of one limb's motion, in the rows of its task."""

    def __init__(self, task: CommandTask, velocity: Array, acceleration: Array) -> None:
        self.in_tool_axes, self._acceleration = task.in_tool_axes, acceleration
        self._twist = self._planned = task.jacobian.dot(velocity)
        """The last step's twist, and what it would have been exactly on the path."""
        self._error, self._dt = np.zeros(len(self._twist)), 0.0

    def feedback(self, task: CommandTask, gain: float) -> Array:
        """The rates that pull the tool back onto its path."""
        rates: Array = task.gains.dot(self._error)
        size = norm(rates)
        return rates * min(gain, STEERING * norm(task.rates) / size) if size else rates

    def toward(self, motion: Motion, velocity: Array, dt: float) -> tuple[Array, int | None]:
        """The next rates, and the joint whose acceleration holds them back, if one does.

        The joints first turn their velocity so that the tool keeps its direction, and spend the acceleration
        that is left on the way to the motion's rates. A change of speed therefore stays on the path.
        """
        turn, kept, joint = self._bend(motion, velocity, dt)
        new, part = motion.rates, 1.0
        if largest((new - velocity) / self._acceleration) > dt:
            # A nearer aim on the same line sets the direction right first, and so follows a curved margin.
            nearer = (largest(velocity / self._acceleration) + max(LEAD, 2.0 * dt)) / (
                largest(new / self._acceleration) or 1.0
            )
            if nearer < 1.0:
                new, motion.share = new * nearer, motion.share * nearer
            way = new - velocity - turn
            needs = np.abs(way) / (self._acceleration * dt - np.sign(way) * turn)
            part = min(1.0 / needs.item(slowest := needs.argmax()), 1.0)
            new = velocity + turn + part * way
            joint = int(slowest) if way.dot(motion.rates) > 0.0 else joint
        self._planned = self._planned * (kept * (1.0 - part)) + motion.task.wanted * (motion.share * part)
        return new, joint

    def record(self, task: CommandTask, velocity: Array, dt: float, slowed: float | None = None) -> None:
        """The joints make this step at `velocity`. In a straight stop, `slowed` is its share of the last."""
        last, self._twist, self._dt = self._twist, task.jacobian.dot(velocity), dt
        if slowed is not None:
            self._planned = last * slowed
        if task.sliding is not None:
            self._planned = np.where(task.sliding, self._twist, self._planned)
        self._error = self._error + (self._planned - self._twist) * dt
        if (size := norm(self._error)) > LEASH:
            self._error *= LEASH / size

    def _bend(self, motion: Motion, velocity: Array, dt: float) -> tuple[Array, float, int | None]:
        """The change that keeps the tool's direction and the joints' speed, and what stays of the twist.

        It slows the motion to where the bend takes its share of the acceleration, and then names the joint.
        """
        task, joint = motion.task, None
        gains = task.gains if task.stops else task.inverse.damped(WEAK)
        change: Array = gains.dot(self._twist - task.jacobian.dot(velocity))  # It would keep the whole twist.
        speed, needed, wanted = norm(velocity), norm(velocity + change), norm(motion.rates)
        if not (speed and needed):
            return 0.0 * change, 1.0, None
        turn = (velocity + change) * (speed / needed) - velocity
        # The rest of the change only keeps the tool's speed, which matters once that nears the command's.
        loads = (turn + (change - turn) * (speed / max(wanted, speed))) / self._acceleration
        fastest = (
            speed * math.sqrt(BEND * 0.5 * (self._dt + dt) / load) if (load := largest(loads)) else math.inf
        )
        if wanted > fastest:
            motion.rates, motion.share = motion.rates * (fastest / wanted), motion.share * fastest / wanted
            joint = int(np.abs(loads).argmax())
        if (load := largest(turn / self._acceleration)) > MOST_BEND * dt:
            turn *= MOST_BEND * dt / load
        return turn, speed / needed, joint
