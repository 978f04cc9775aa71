"""Collisions and the workcell, as margins."""

from velocity_kinematics.collision.model import CollisionModel
from velocity_kinematics.collision.proximity import Proximity
from velocity_kinematics.model.arrays import Array
from velocity_kinematics.model.group import JointGroup
from velocity_kinematics.servo.constraints.constraint import Horizon, Margins
from velocity_kinematics.servo.settings import ServoSettings
from velocity_kinematics.servo.status import Status

# 1/s. The nearest place of a pair can jump, so none is closed on faster than this times its gap.
_CLOSING_RATE = 8.0
# Along a bend, a joint may take on this share of the joints' speed within the horizon.
_BEND = 0.1


class Collisions:
    """Each near place is a margin, in m."""

    def __init__(self, arm: JointGroup, model: CollisionModel, settings: ServoSettings) -> None:
        self._arm, self._model = arm, model
        self._margins = settings.collision_margin, settings.self_collision_margin
        self._proximity = Proximity(arm, model, None, *self._margins)

    def under(self, settings: ServoSettings) -> "Collisions":
        """The constraint for other settings. It keeps what it has measured while the margins stay."""
        same = (settings.collision_margin, settings.self_collision_margin) == self._margins
        return self if same else Collisions(self._arm, self._model, settings)

    def clearance(self, q: Array) -> float:
        return self._proximity.clearance(q)

    def near(self, q: Array, horizon: Horizon) -> Margins | None:
        seconds, spread = max(horizon.seconds, 1.0 / _CLOSING_RATE), horizon.gain + _BEND * horizon.speed
        if (places := self._proximity.near(q, horizon.velocity, seconds, spread)) is None:
            return None
        gaps, status = places.gaps.tolist(), Status.COLLISION
        return Margins(
            gaps, places.gradients, 0.0, status, places.describe, places.after, closing_rate=_CLOSING_RATE
        )
