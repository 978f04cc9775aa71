"""Limits of a user's own."""

from typing import Protocol, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike

from velocity_kinematics.control.limits.margins import Horizon, Kind, Margins, NoSolutionError
from velocity_kinematics.control.status import Status
from velocity_kinematics.errors import InputError
from velocity_kinematics.model.arrays import Array, as_rows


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


class ConstraintLimit:
    """Checks what a `Constraint` returns."""

    def __init__(self, constraint: Constraint) -> None:
        if not isinstance(constraint, Constraint):
            raise InputError(f"a constraint needs a name and a method margins(q), unlike {constraint!r}")
        self._constraint = constraint

    def margins(self, q: Array, horizon: Horizon) -> Margins | None:
        name, (distances, gradients) = str(self._constraint.name), self._ask(q)
        if not (np.isfinite(distances).all() and np.isfinite(gradients).all()):
            raise NoSolutionError(f"{name} is not finite")
        if not distances.size:
            return None

        def after(motion: Array) -> Array:
            """From the gradients at both ends, so that an inexact gradient does not pass for a curve."""
            ahead = self._ask(q + motion)[1]
            usable = ahead.shape == gradients.shape and np.isfinite(ahead).all()
            return np.asarray(distances + (0.5 * (gradients + ahead) if usable else gradients) @ motion)

        return Margins(distances, gradients, lambda row: (Status.CONSTRAINT, name), Kind.OBSTACLE, after)

    def _ask(self, q: Array) -> tuple[Array, Array]:
        what = f"the margins of constraint {self._constraint.name!r}"
        result = self._constraint.margins(q.copy())
        if not isinstance(result, tuple | list) or len(result) != 2:
            raise InputError(f"{what} must be a pair of distances and gradients, not {result!r}")
        return as_rows(result[0], result[1], len(q), what)
