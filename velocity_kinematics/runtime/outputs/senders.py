"""What all kinds of output have in common, and the plainest of them: positions."""

from collections.abc import Sequence
from typing import NamedTuple

from velocity_kinematics.control.tail import Waypoint
from velocity_kinematics.model.arrays import Array
from velocity_kinematics.runtime.outputs.settings import OutputSettings


class Setpoint(NamedTuple):
    """One step of all the joints that are commanded: the servo's, then the others."""

    position: Array
    velocity: Array
    moving: bool
    """Whether any joint moves."""
    max_velocity: Array
    max_acceleration: Array
    tail: Sequence[Waypoint] = ()
    """The way to rest, if a trajectory needs it. Its time counts from the end of this step."""
    following: bool = True
    """False once the servo has found that the arm does not follow."""


class Trajectory(NamedTuple):
    """The points' times count from `stamp`; with a stamp of zero, from the message's arrival."""

    stamp: float
    steps: Sequence[Waypoint]
    tail: Sequence[Waypoint]

    @property
    def points(self) -> list[Waypoint]:
        return [*self.steps, *self.tail]


JointCommand = Trajectory | Array
"""A trajectory, or a forward controller's array; in the controller's order of joints."""


class Sender:
    """Turns setpoints into one controller's commands. At rest it is silent, so that a planner can take over.

    This one sends positions, to a forward controller that stops where the last one left it.
    """

    def __init__(self, columns: Sequence[int], settings: OutputSettings) -> None:
        """`columns` has the index in a `Setpoint` of each of the controller's joints."""
        self.columns = list(columns)
        self.settings = settings
        self.active = False
        """Whether the last command was not yet that of an arm at rest."""

    def follow(
        self, setpoint: Setpoint, measured: Array | None, now: float, dt: float
    ) -> JointCommand | None:
        """The command for this step, if any. `measured` is given only while it is fresh."""
        was_active, self.active = self.active, setpoint.moving
        if not (self.active or was_active):
            return None
        self._position = setpoint.position.take(self.columns)
        return self._position

    def abandon(self) -> tuple[Sequence[float] | None, float]:
        """No step came in time while `active`. Where the joints stop, if known, and how long that takes."""
        self.active = False
        return self._position.tolist(), 0.0

    def brake(self, dt: float) -> JointCommand | None:
        """After `abandon`: the next command, for a controller that does not stop by itself."""
        return None
