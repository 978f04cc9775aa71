"""After a bump, the tool goes back the way that it came. For that, the sensor's sign may be wrong."""

import math
from collections import deque

from velocity_kinematics.contact.context import JobContext
from velocity_kinematics.contact.vectors import UNITS, twist_between
from velocity_kinematics.model.arrays import Array, norm
from velocity_kinematics.references.commands import TwistCommand

_SPACING, _POSES = 1e-4, 500  # m between the poses of the trail, and their number.
_RECENT = 1.0  # s after its last motion in which a load is the arm's own doing.
_SPEED = 0.02  # m/s
_PATIENCE, _RELIEF = 0.3, 0.97  # In each 0.3 s of retreat, the load must fall below this share of its worst.


class Retreat:
    """Keeps the tool's trail, and follows it backward."""

    def __init__(self) -> None:
        self.came: Array | None = None
        """The direction of the bump: a unit twist, scaled by `UNITS`."""
        self.under_way = False
        self._trail: deque[Array] = deque(maxlen=_POSES)
        self._moved_at, self._elapsed, self._worst = -math.inf, 0.0, 0.0

    def record(self, context: JobContext) -> None:
        trail, pose = self._trail, context.commanded
        if not context.is_fresh(self._moved_at, _RECENT):  # Something else may have moved the arm since.
            while len(trail) > 1:
                trail.popleft()
        if not trail or norm(twist_between(trail[-1], pose) * UNITS) > _SPACING:
            trail.append(pose)
            self._moved_at = context.now

    def aim(self) -> bool:
        """Returns whether the tool has been moving, and so has a way back."""
        if len(self._trail) < 2:
            return False
        way = twist_between(self._trail[-2], self._trail[-1]) * UNITS
        self.came, self._elapsed, self._worst = way / norm(way), 0.0, 0.0
        return True

    def command(self, load: float, context: JobContext) -> TwistCommand | None:
        """`None` once the trail has ended, or if going back does not lessen the load."""
        self._elapsed += context.dt * context.cycle.last_scale
        self._worst = max(self._worst, load)
        if self._elapsed > _PATIENCE:
            if load > _RELIEF * self._worst:
                self._trail.clear()
                self.came = None
            self._elapsed, self._worst = 0.0, load
        while self._trail:
            way = twist_between(context.commanded, self._trail[-1])
            if (distance := norm(way * UNITS)) > max(_SPACING / 2, _SPEED * context.dt):
                return TwistCommand(way[3:] * (_SPEED / distance), way[:3] * (_SPEED / distance))
            self._trail.pop()
        self.under_way = False
        return None
