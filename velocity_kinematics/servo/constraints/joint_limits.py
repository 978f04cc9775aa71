"""The joints' position and velocity limits."""

from collections.abc import Callable, Sequence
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
        self._chosen: tuple[list[bool], Array, Callable[[int], str], list[float]] | None = None
        """What goes with the rows that were near last time. They seldom change."""

    def near(self, q: Array, horizon: Horizon) -> Margins | None:
        gaps, reach = self._bounds.gaps(q), horizon.distance
        room = min(gaps)
        if room < reach:
            near = [gap < reach or gap < zone for gap, zone in zip(gaps, self._zones, strict=True)]
        elif not horizon.avoiding or True not in (near := [*map(lt, gaps, self._zones)]):
            return None
        if self._chosen is None or near != self._chosen[0]:
            names = [*compress(self._names, near)]
            self._chosen = near, self._gradients[near], names.__getitem__, [*compress(self._zones, near)]
        _, gradients, subject, zones = self._chosen
        return Margins(
            [*compress(gaps, near)], gradients, room, Status.JOINT_LIMIT, subject, None, zones, True
        )


def velocity_margins(names: Sequence[str], bounds: Bounds, share: float) -> Margins:
    """Each joint's speed, either way, within this share of its limit."""
    count, speeds = len(names), (bounds.velocity * (share * _UNSTEERED)).tolist()
    gradients = np.vstack([-np.eye(count), np.eye(count)])
    return Margins.of_speeds(speeds * 2, gradients, Status.VELOCITY_LIMIT, lambda row: names[row % count])
