"""The position and velocity limits of a chain's joints."""

from dataclasses import dataclass

from velocity_kinematics.errors import InputError
from velocity_kinematics.kinematics.arrays import Array, as_floats, frozen


def default_velocity(prismatic: bool) -> float:
    """m/s or rad/s for a joint whose description gives none: slow enough for any arm."""
    return 0.25 if prismatic else 1.0


@dataclass(frozen=True, eq=False)
class JointLimits:
    """Arrays of n, in rad and rad/s, or m and m/s. A joint without bounds has ±inf."""

    lower: Array
    upper: Array
    velocity: Array

    def __post_init__(self) -> None:
        for name in ("lower", "upper", "velocity"):
            object.__setattr__(self, name, frozen(as_floats(getattr(self, name), name)))
        if self.lower.ndim != 1 or not self.lower.shape == self.upper.shape == self.velocity.shape:
            raise InputError("lower, upper and velocity must each have one value for each joint")
        if not (self.lower <= self.upper).all():
            raise InputError(f"lower {self.lower.tolist()} must not be above upper {self.upper.tolist()}")
        if not (self.velocity > 0.0).all():
            raise InputError(f"velocity limits must be positive, not {self.velocity.tolist()}")
