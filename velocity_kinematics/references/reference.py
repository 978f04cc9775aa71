"""A reference turns one kind of command into a target: the velocity that it has now, and the way to it."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Generic, NamedTuple, Protocol, TypeVar

from velocity_kinematics.model.arrays import Array
from velocity_kinematics.model.se3 import pose_error
from velocity_kinematics.references.commands import capped


class Target(NamedTuple):
    """For a tool, `velocity` and `error` are (ω, v) in base axes. For the joints, they have n values."""

    velocity: Array
    error: Array | None = None
    """The way to the target, in mid-step. `None` where only the velocity counts."""
    slides: bool = False
    """Whether to do the part that is possible where the way is blocked, whatever `on_limit` says."""
    share: float = 1.0
    """The share of the command that `velocity` is."""
    final: bool = False
    """Whether the target stays where it is, so that the command is done once it is reached."""
    progress: float | None = None
    stops: bool = False
    """Whether the joints keep to their way where it is blocked, whatever `on_limit` says."""


class Clock(NamedTuple):
    time: float
    """`Servo.time` at the start of the step."""
    dt: float
    delay: float = 0.0
    """s by which the arm trails the law. A reference aims this far ahead."""
    override: float = 1.0
    """The speed override, by which the law multiplies every velocity."""


class MovingTool(Protocol):
    """A tool in mid-step."""

    rotation: Array
    position: Array

    def twist(self) -> Array: ...

    def efforts(self, twists: Array) -> Array:
        """For each row of twists, each joint's rate over its acceleration limit, in s."""


class Pace(NamedTuple):
    """How fast the joints may go."""

    acceleration: Array
    loads: Callable[[Array, Array], Array]
    """For rows of postures and of rates, the largest share of a joint's or a tool's speed limit in use."""


C = TypeVar("C")
S = TypeVar("S")


class Reference(ABC, Generic[C, S]):
    """Lives for as long as its tool, or the joints, get commands of the same kind."""

    def prepare(self, velocity: Array, pace: Pace) -> None:
        """Comes before each `target` for the joints, with their rates."""

    @abstractmethod
    def target(self, command: C, state: S, clock: Clock, slides: bool) -> Target:
        """`state` is the `MovingTool`, or the posture. `slides` is what `on_limit` says."""

    def advance(self, share: float, dt: float) -> None:
        """The step has carried out this share of the command."""


def error_to(tool: MovingTool, rotation: Array, position: Array) -> Array:
    """The way from the tool to a pose."""
    return capped(pose_error(tool.rotation, tool.position, rotation, position))[0]
