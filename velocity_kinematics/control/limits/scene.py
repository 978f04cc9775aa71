"""The scene: each place at which the arm is near to itself, to an obstacle or to the workcell."""

from velocity_kinematics.control.limits.margins import Horizon, Kind, Margins
from velocity_kinematics.control.status import Status
from velocity_kinematics.model.arrays import Array
from velocity_kinematics.world.near_places import NearPlaces
from velocity_kinematics.world.proximity import Proximity

STRAIGHT = 0.01  # rad. In so short a motion, the arc of a link leaves its tangent by a tenth of the standoff.


class SceneLimit:
    """Its margins are in m."""

    def __init__(self, proximity: Proximity) -> None:
        self.proximity = proximity
        self._places: NearPlaces | None = None

    def margins(self, q: Array, horizon: Horizon) -> Margins | None:
        places = self._places = self.proximity.near(q, horizon.velocity, horizon.seconds, horizon.spread)
        if places is None:
            return None

        def cause(row: int) -> tuple[Status, str]:
            return Status.WORKCELL if places.in_workcell(row) else Status.COLLISION, places.describe(row)

        return Margins(
            places.gaps,
            places.gradients,
            cause,
            Kind.OBSTACLE,
            places.after,
            STRAIGHT,
            drift=places.drift,
            aside=places.aside,
        )

    def intruder(self) -> str:
        """What was moving inside a margin when the margins were last taken; or else ""."""
        places = self._places
        if places is None or places.drift is None:
            return ""
        return places.intruder(lambda pair, drift: bool(drift))
