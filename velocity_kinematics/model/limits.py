"""The limits of a chain's joints."""

from __future__ import annotations

from dataclasses import dataclass, fields

import numpy as np
from numpy.typing import ArrayLike

from velocity_kinematics.errors import InputError
from velocity_kinematics.model.arrays import Array, as_floats, frozen


def default_velocity(prismatic: bool) -> float:
    """m/s or rad/s for a joint whose description gives none: slow enough for any arm."""
    return 0.25 if prismatic else 1.0


@dataclass(frozen=True, eq=False, init=False)
class JointLimits:
    """Arrays of n, in rad or m, and seconds. A limit that a joint does not have is infinite."""

    lower: Array
    upper: Array
    velocity: Array
    acceleration: Array
    jerk: Array

    def __init__(
        self,
        lower: ArrayLike,
        upper: ArrayLike,
        velocity: ArrayLike,
        acceleration: ArrayLike | None = None,
        jerk: ArrayLike | None = None,
    ) -> None:
        shape = as_floats(lower, "lower").shape
        given = {"lower": lower, "upper": upper, "velocity": velocity}
        for name, limit in {"acceleration": acceleration, "jerk": jerk}.items():
            given[name] = np.full(shape, np.inf) if limit is None else limit
        for name, limit in given.items():
            object.__setattr__(self, name, frozen(as_floats(limit, name)))
            if len(shape) != 1 or getattr(self, name).shape != shape:
                raise InputError(f"lower and {name} must each have one value for each joint")
        if not (self.lower <= self.upper).all():
            raise InputError(f"lower {self.lower.tolist()} must not be above upper {self.upper.tolist()}")
        for name in ("velocity", "acceleration", "jerk"):
            if not (getattr(self, name) > 0.0).all():
                raise InputError(f"{name} limits must be positive, not {getattr(self, name).tolist()}")

    def of(self, joints: slice | list[int]) -> JointLimits:
        """Those of some of the joints."""
        return JointLimits(*(getattr(self, each.name)[joints] for each in fields(self)))
