"""The places at which an arm is near to something, as margins for the servo."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from velocity_kinematics.collision.narrow_phase import (
    DISTANCE,
    NORMAL,
    ON_PLANE,
    PLANE_BODY,
    POINT,
    POINT_BODY,
    Anchor,
)
from velocity_kinematics.collision.pairs import Pair
from velocity_kinematics.collision.solids import Linkage, Placement, Wall
from velocity_kinematics.model.arrays import Array

# m per rad. A smaller slope is rounding error, and would lock a joint that turns a link just above a table.
_FLAT = 1e-5
_BODY_OF_VECTOR = np.array([POINT_BODY, PLANE_BODY, PLANE_BODY])
_ONES = np.ones(3)


class Anchors:
    """Many places at once, each a point of one body and a plane of another, at any posture."""

    def __init__(self, linkage: Linkage, anchors: Sequence[Anchor]) -> None:
        table = np.fromiter(chain.from_iterable(anchors), float).reshape(len(anchors), -1)
        self.linkage, self._distances = linkage, table[:, DISTANCE]
        self._vectors = table[:, :POINT_BODY].reshape(-1, 3, 1, 4)
        self._bodies = table.take(_BODY_OF_VECTOR, axis=1).astype(np.intp)

    def distances(self, at: Placement) -> Array:
        return self._measured(at)[0]

    def linearized(self, at: Placement) -> tuple[Array, Array]:
        """The distances, and their gradients for the driven joints."""
        (distances, points, normals), bodies = self._measured(at), self.linkage.bodies
        carried = bodies.carried.take(self._bodies, axis=0)
        gradients = bodies.gradients(at.table, carried[:, ON_PLANE] - carried[:, POINT], points, normals)
        gradients[np.abs(gradients) < _FLAT] = 0.0
        return distances, gradients[:, : self.linkage.driven]

    def _measured(self, at: Placement) -> tuple[Array, Array, Array]:
        placed = (self._vectors @ at.frames.take(self._bodies, axis=0))[:, :, 0]
        points, normals = placed[:, POINT], placed[:, NORMAL]
        gained = ((placed[:, ON_PLANE] - points) * normals).dot(_ONES)
        return self._distances + gained, points, normals


@dataclass(frozen=True, eq=False)
class NearPlaces:
    """The places that matter at one posture."""

    gaps: Array
    """In m beyond the margin. Of two links that are within theirs, the nearest place has its negative gap,
    and each other place has its way to that depth."""
    gradients: Array
    """(m, n), for the driven joints."""
    _rows: NDArray[np.intp]
    """Each place's number in the three that follow, which hold all that were looked at."""
    _anchors: Anchors
    _distances: Array
    _pairs: Sequence[Pair]
    _positions: Array

    def after(self, motion: Array) -> Array:
        """The gaps after the driven joints' `motion`, from each point to the other solid's tangent plane."""
        moved = self._positions.copy()
        moved[: len(motion)] += motion
        gained = self._anchors.distances(self._anchors.linkage.place(moved)) - self._distances
        return np.asarray(self.gaps + gained[self._rows])

    def describe(self, row: int) -> str:
        """The subject of a status: the two names, and the least distance of any of their places."""
        first, second = names = self._pairs[self._rows[row]].names
        if self.in_workcell(row):
            return f"{second} ({first})" if first else second
        both = zip(self._distances.tolist(), self._pairs, strict=True)
        least = 1000.0 * min(distance for distance, pair in both if pair.names == names)
        gap = f"{least:.0f} mm apart" if least > 0.0 else f"in contact, {abs(least):.0f} mm deep"
        return f"{first} and {second}, {gap}"

    def in_workcell(self, row: int) -> bool:
        return isinstance(self._pairs[self._rows[row]].second, Wall)
