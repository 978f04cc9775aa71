"""The workcell, as margins."""

from velocity_kinematics.analysis.scaling import default_length
from velocity_kinematics.collision.proximity import Proximity
from velocity_kinematics.collision.workcell import Workcell
from velocity_kinematics.model.arrays import Array
from velocity_kinematics.model.chain import Chain
from velocity_kinematics.model.tree import Tree
from velocity_kinematics.servo.constraints.constraint import Horizon, Margins
from velocity_kinematics.servo.status import Status

# Self-motion turns a sphere away from a wall within this share of the arm's size.
_ZONE = 0.15


class Walls:
    """Distances are scaled by the arm's length, so that they compare with radians."""

    def __init__(self, arm: Chain | Tree, workcell: Workcell) -> None:
        self._proximity = Proximity(arm, None, workcell, 0.0, 0.0)
        self._length, self._zone = default_length(arm), _ZONE * arm.size

    def clearance(self, q: Array) -> float:
        return self._proximity.clearance(q)

    def near(self, q: Array, horizon: Horizon) -> Margins | None:
        stray = max(horizon.distance, float(horizon.avoiding))
        if (places := self._proximity.near(q, 0.0 * q, 1.0, stray)) is None:
            return None
        length, after = self._length, places.after
        return Margins(
            (places.gaps / length).tolist(),
            places.gradients / length,
            0.0,
            Status.WORKCELL,
            places.describe,
            lambda motion: after(motion) / length,
            [self._zone / length] * len(places.gaps),
        )
