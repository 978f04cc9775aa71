"""The places at which an arm is near to something, as margins for the servo."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from velocity_kinematics.model.arrays import Array, norm
from velocity_kinematics.world.narrow_phase import (
    ALWAYS_WITHIN,
    DISTANCE,
    NORMAL,
    ON_PLANE,
    PLANE_BODY,
    POINT,
    POINT_BODY,
    Anchor,
)
from velocity_kinematics.world.pairs import Pair
from velocity_kinematics.world.solids import Linkage, Placement, Wall

# m per rad. A smaller slope is rounding error, and would lock a joint that turns a link just above a table.
_FLAT = 1e-5
# rad. An obstacle that comes more nearly head-on than this, as a wall does, has no side to be passed on.
_HEAD_ON = 0.05
_BODY_OF_VECTOR = np.array([POINT_BODY, PLANE_BODY, PLANE_BODY])
_ONES = np.ones(3)


class Anchors:
    """Many places at one posture, each a point of one body and a plane of another."""

    def __init__(self, linkage: Linkage, anchors: Sequence[Anchor], at: Placement) -> None:
        table = np.fromiter(chain.from_iterable(anchors), float).reshape(len(anchors), -1)
        self._linkage, self._positions = linkage, at.positions
        self._vectors = table[:, :POINT_BODY].reshape(-1, 3, 1, 4)
        self._bodies = table.take(_BODY_OF_VECTOR, axis=1).astype(np.intp)
        self._gained, points, normals = self._placed(at)
        self._table, self._points = at.table, points
        self.distances: Array = table[:, DISTANCE] + self._gained
        carried = linkage.bodies.carried.take(self._bodies, axis=0)
        self._carried = carried[:, NORMAL] - carried[:, POINT]
        gradients = linkage.bodies.gradients(at.table, self._carried, points, normals)
        gradients[np.abs(gradients) < _FLAT] = 0.0
        self.gradients, self._all, self._normals = gradients[:, : linkage.driven], gradients, normals

    def drift(self, velocities: Array, rates: Array | None) -> Array:
        """How fast each distance grows by its obstacle's velocity, and by the `rates` of the other joints."""
        drift: Array = (velocities * self._normals).dot(_ONES) * np.where(self._bodies[:, POINT], 1.0, -1.0)
        if rates is not None:
            drift += self._all[:, self._linkage.driven :].dot(rates)
        return drift

    def across(self, row: int, velocity: Array) -> Array:
        """The gradient of one place along the part of its normal that lies across this velocity."""
        normal, own = self._normals[row], slice(row, row + 1)
        across = normal - velocity * (normal.dot(velocity) / velocity.dot(velocity))
        gradient = self._linkage.bodies.gradients(
            self._table, self._carried[own], self._points[own], across[None]
        )
        return gradient[0, : self._linkage.driven] / max(norm(across), _HEAD_ON)

    def change(self, motion: Array) -> Array:
        """What each distance gains by this motion of the driven joints."""
        moved = self._positions.copy()
        moved[: len(motion)] += motion
        return np.asarray(self._placed(self._linkage.place(moved))[0] - self._gained)

    def _placed(self, at: Placement) -> tuple[Array, Array, Array]:
        """What each distance has gained since it was measured; the points; and the normals."""
        placed = (self._vectors @ at.frames.take(self._bodies, axis=0))[:, :, 0]
        points, normals = placed[:, POINT], placed[:, NORMAL]
        return ((placed[:, ON_PLANE] - points) * normals).dot(_ONES), points, normals


@dataclass(frozen=True, eq=False)
class NearPlaces:
    """The places that matter at one posture."""

    gaps: Array
    """In m beyond the margin. For two links that started within theirs, beyond that depth."""
    gradients: Array
    """(m, n), for the driven joints."""
    drift: Array | None
    """How fast the gaps grow while the driven joints rest, in m/s. `None` if nothing else moves."""
    _rows: NDArray[np.intp]
    """Each place's number in the fields that follow, which hold all that were looked at."""
    _anchors: Anchors
    _distances: Array
    _margins: Sequence[float]
    _pairs: Sequence[Pair]
    _velocities: Array | None

    def after(self, motion: Array) -> Array:
        """The gaps after the driven joints' `motion`, from each point to the other solid's tangent plane."""
        return np.asarray(self.gaps + self._anchors.change(motion)[self._rows])

    def aside(self, row: int) -> Array | None:
        """How fast each joint takes a place out of its obstacle's way, if that is a shape that moves."""
        own = int(self._rows[row])
        if self._velocities is None or not self._velocities[own].any():
            return None
        return self._anchors.across(own, self._velocities[own])

    def describe(self, row: int) -> str:
        """The subject of a status: the two names, and the least distance of any of their places."""
        first, second = names = self.pair(row).names
        if self.in_workcell(row):
            return f"{second} ({first})" if first else second
        both = zip(self._distances.tolist(), self._pairs, strict=True)
        least = 1000.0 * min(distance for distance, pair in both if pair.names == names)
        gap = f"{least:.0f} mm apart" if least > 0.0 else f"in contact, {abs(least):.0f} mm deep"
        return f"{first} and {second}, {gap}"

    def pair(self, row: int) -> Pair:
        return self._pairs[int(self._rows[row])]

    def intruder(self, has_come: Callable[[Pair, float], bool]) -> str:
        """Describes the place that is deepest in its margin, of those whose pair and drift `has_come`."""
        drifts = [0.0] * len(self.gaps) if self.drift is None else self.drift.tolist()
        depths = {
            row: self._margins[self._rows[row]] - self._distances.item(self._rows[row])
            for row in (self.gaps <= 0.0).nonzero()[0].tolist()
            if has_come(self.pair(row), drifts[row])
        }
        row = max(depths, key=depths.__getitem__, default=None)
        return self.describe(row) if row is not None and depths[row] > ALWAYS_WITHIN else ""

    def in_workcell(self, row: int) -> bool:
        return isinstance(self.pair(row).second, Wall)
