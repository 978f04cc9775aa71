"""The joints' position and velocity limits."""

from collections.abc import Sequence
from itertools import compress
from operator import lt

import numpy as np

from velocity_kinematics.model.arrays import Array
from velocity_kinematics.servo.bounds import Bounds
from velocity_kinematics.servo.constraints.constraint import Horizon, Margins
from velocity_kinematics.servo.status import Status

# Self-motion turns away from a limit within this share of the joint's travel.
_ZONE = 0.25
# The share of a velocity limit that is planned with. The rest is for rounding and for steering.
_UNSTEERED = 0.995


class JointRange:
    """Two margins for each joint: the n upper limits, then the n lower ones."""

    def __init__(self, names: tuple[str, ...], bounds: Bounds) -> None:
        self._names, self._bounds = names * 2, bounds
        self._gradients = np.vstack([-np.eye(len(names)), np.eye(len(names))])
        self._zones: list[float] = np.tile(
            np.clip(_ZONE * (bounds.upper - bounds.lower), 1e-6, 1.0), 2
        ).tolist()
        self._rows = range(2 * len(names))

    def near(self, q: Array, horizon: Horizon) -> Margins | None:
        gaps, reach = self._bounds.gaps(q), horizon.distance
        room = min(gaps)
        if room < reach:
            rows = [row for row in self._rows if gaps[row] < reach or gaps[row] < self._zones[row]]
        elif not horizon.avoiding or not (rows := [*compress(self._rows, map(lt, gaps, self._zones))]):
            return None
        distances, gradients = [gaps[row] for row in rows], self._gradients.take(rows, 0)
        return Margins(
            distances,
            gradients,
            room,
            Status.JOINT_LIMIT,
            lambda index: self._names[rows[index]],
            None,
            [self._zones[row] for row in rows],
            True,
        )


def velocity_margins(names: Sequence[str], bounds: Bounds, share: float) -> Margins:
    """Each joint's speed, either way, within this share of its limit."""
    count, speeds = len(names), (bounds.velocity * (share * _UNSTEERED)).tolist()
    gradients = np.vstack([-np.eye(count), np.eye(count)])
    return Margins.of_speeds(speeds * 2, gradients, Status.VELOCITY_LIMIT, lambda row: names[row % count])
