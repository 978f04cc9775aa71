"""Collisions: the arm's own geometry against itself and against the scene."""

from velocity_kinematics.collision.model import CollisionModel
from velocity_kinematics.collision.proximity import Outlook, Proximity
from velocity_kinematics.errors import InputError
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
        if not isinstance(model, CollisionModel):
            raise InputError(f"collisions must be a CollisionModel, not {model!r}")
        if (model.group.base, model.group.joint_names) != (arm.base, arm.joint_names):
            raise InputError(f"the CollisionModel was made for other joints: {model.group!r}, not {arm!r}")
        self._arm, self._model = arm, model
        self._margins = settings.collision_margin, settings.self_collision_margin
        self._proximity = Proximity(model, *self._margins)

    def under(self, settings: ServoSettings) -> "Collisions":
        """The constraint for other settings. It keeps what it has measured while the margins stay."""
        same = (settings.collision_margin, settings.self_collision_margin) == self._margins
        return self if same else Collisions(self._arm, self._model, settings)

    def clearance(self, q: Array) -> float:
        return self._proximity.clearance(q)

    def near(self, q: Array, horizon: Horizon) -> Margins | None:
        spread, braking = horizon.gain + _BEND * horizon.speed, max(horizon.braking, 1.0 / _CLOSING_RATE)
        places = self._proximity.near(q, Outlook(horizon.velocity.tolist(), spread, braking, horizon.seconds))
        if places is None:
            return None

        def subject(row: int) -> str:
            first, second, distance = places.describe(row)
            gap = f"{1000.0 * distance:.0f} mm apart" if distance > 0.0 else "in contact"
            return f"{first} and {second}, {gap}"

        return Margins(
            places.gaps.tolist(),
            places.gradients,
            places.room,
            Status.COLLISION,
            subject,
            places.after,
            closing_rate=_CLOSING_RATE,
        )
