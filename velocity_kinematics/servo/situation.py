"""What the stages of one step share."""

from collections.abc import Sequence
from typing import NamedTuple

from velocity_kinematics.model.arrays import Array
from velocity_kinematics.servo.constraints.constraint import Margins
from velocity_kinematics.servo.sliding import Denied
from velocity_kinematics.servo.task_space import Inverse


class Situation(NamedTuple):
    """What one step knows about the commanded posture."""

    q: Array
    inverse: Inverse
    tool_jacobian: Array
    """Six rows for each tool whose speed is limited."""
    constraints: Sequence[Margins]
    path_error: Array | None
    dt: float
    denied: Denied = Denied()
    """What sliding denied the tools in the last step."""
