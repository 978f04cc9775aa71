"""What must hold. Every constraint reaches the law as margins that must stay at or above zero."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from itertools import starmap
from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from velocity_kinematics.errors import InputError
from velocity_kinematics.model.arrays import Array, as_floats
from velocity_kinematics.servo.solver import NoSolutionError
from velocity_kinematics.servo.status import Status


@runtime_checkable
class Constraint(Protocol):
    """A bound of your own, such as "keep the cup within 10° of upright"."""

    name: str
    """The subject of the status `CONSTRAINT`."""

    def margins(self, q: Array) -> tuple[ArrayLike, ArrayLike]:
        """m distances, in any unit, that must stay at or above zero, and their m×n gradient.

        The servo brakes ahead of each. One that starts below zero may only rise. It also asks about
        postures near the arm's, so the result must depend on `q` alone.
        """


class Horizon(NamedTuple):
    """How far the joints may get before they can be at rest. A margin beyond that may be left out."""

    velocity: Array
    speed: float
    gain: float
    """rad/s by which they may speed up before the margins are looked at again."""
    seconds: float
    avoiding: bool
    """Whether self-motion wants the margins within their zones too."""
    braking: float
    """The part of `seconds` that braking needs. The rest is for giving way early."""

    @property
    def distance(self) -> float:
        """For the joints together."""
        return (self.speed + self.gain) * self.seconds


@dataclass(eq=False, slots=True)
class Margins:
    """The margins of one constraint that matter in this step."""

    distances: list[float]
    gradients: Array
    room: float
    """The joints can go at least this far, in any direction, before a margin is used up."""
    status: Status
    subject: Callable[[int], str]
    predict: Callable[[Array], Array] | None
    """The same margins after a small motion of the joints; `None` if the gradients say it all."""
    zones: list[float] | None = None
    """For each margin, where self-motion begins to turn away from it."""
    of_joints: bool = False
    """Whether they bound the joints themselves, and not where a link is."""
    closing_rate: float = np.inf
    """1/s. For margins that may jump: none shrinks faster than this times its size."""
    of_speed: bool = False
    """Whether the distances are the closing speeds that are allowed."""
    _norms: list[float] = field(default_factory=list, init=False)

    @classmethod
    def of_speeds(
        cls, speeds: list[float], gradients: Array, status: Status, subject: Callable[[int], str]
    ) -> Margins:
        """Bounds on the joints' velocity: `gradients` · q̇ ≥ −`speeds`."""
        return cls(speeds, gradients, 0.0, status, subject, None, of_joints=True, of_speed=True)

    def share_of(self, joints: NDArray[np.int_], others: NDArray[np.bool_]) -> Margins:
        """For one limb's joints. It may use half of a margin that the `others` can use up too."""
        shared = [any(row) for row in self.gradients[:, others].tolist()]
        gaps = [0.5 * gap if both else gap for gap, both in zip(self.distances, shared, strict=True)]

        def predict(motion: Array) -> Array:
            whole = np.zeros(len(others))
            whole[joints] = motion
            return np.asarray(np.subtract(self.after(whole), self.distances) + gaps)

        room = 0.5 * self.room if True in shared else self.room
        return replace(self, distances=gaps, gradients=self.gradients[:, joints], room=room, predict=predict)

    def after(self, motion: Array) -> list[float]:
        """The margins after a small motion of the joints."""
        moved = self.gradients.dot(motion) + self.distances if self.predict is None else self.predict(motion)
        return moved.tolist()  # type: ignore[no-any-return]

    def norms(self) -> list[float]:
        """The length of each gradient, which turns a margin into a distance for the joints."""
        self._norms = self._norms or [*starmap(math.hypot, self.gradients.tolist())]
        return self._norms


class Source(Protocol):
    """A constraint, as the law calls it."""

    def near(self, q: Array, horizon: Horizon) -> Margins | None:
        """`None` if nothing is within the horizon."""


class UserConstraint:
    """Checks what a user's `Constraint` returns."""

    def __init__(self, constraint: Constraint) -> None:
        if not isinstance(constraint, Constraint):
            raise InputError(f"a constraint needs a name and a method margins(q), unlike {constraint!r}")
        self._constraint = constraint

    def near(self, q: Array, horizon: Horizon) -> Margins | None:
        distances, gradients = self._margins(q)
        if not (np.isfinite(distances).all() and np.isfinite(gradients).all()):
            raise NoSolutionError(f"{self._constraint.name} is not finite")
        if not distances.size:
            return None

        def predict(motion: Array) -> Array:
            """From the gradients at both ends, so that an inexact gradient does not pass for a curve."""
            ahead = self._margins(q + motion)[1]
            usable = ahead.shape == gradients.shape and np.isfinite(ahead).all()
            return np.asarray(distances + (0.5 * (gradients + ahead) if usable else gradients).dot(motion))

        name = str(self._constraint.name)
        return Margins(distances.tolist(), gradients, 0.0, Status.CONSTRAINT, lambda row: name, predict)

    def _margins(self, q: Array) -> tuple[Array, Array]:
        what = f"the margins of constraint {self._constraint.name!r}"
        result = self._constraint.margins(q.copy())
        if not isinstance(result, tuple | list) or len(result) != 2:
            raise InputError(f"{what} must be a pair of distances and gradients, not {result!r}")
        distances, gradients = np.array(as_floats(result[0], what), ndmin=1), as_floats(result[1], what)
        shape = (len(distances), len(q))
        if distances.ndim != 1 or (np.atleast_2d(gradients).shape != shape and distances.size):
            raise InputError(
                f"{what} must be m distances and an m×{len(q)} gradient, "
                f"not shapes {distances.shape} and {gradients.shape}"
            )
        return distances, np.array(gradients.reshape(shape))
