"""The places at which an arm is near to something, as margins for the servo."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from velocity_kinematics.collision.distance import Place
from velocity_kinematics.collision.solids import Placement
from velocity_kinematics.collision.watchlist import Watched
from velocity_kinematics.model.arrays import Array
from velocity_kinematics.model.bodies import Bodies

# m per rad. A smaller slope is rounding error, and would lock a joint that turns a link just above a table.
_FLAT = 1e-5
# A row has the gradient for all joints, and then these columns. Its gap is offset + gradient · positions.
COLUMNS, OFFSET, PER_LEVER = 10, -2, -1
_POINT, _NORMAL, _FIRST, _SECOND = slice(-10, -7), slice(-7, -4), -4, -3
_ONES = np.ones(3)


def rows_of(
    bodies: Bodies, at: Placement, positions: Array, places: Sequence[tuple[Watched, float, Place]]
) -> Array:
    """A row for each place, which comes with its pair and that pair's `Watchlist.per_lever`."""
    firsts, seconds = (
        [each.pair.first.body for each, _, _ in places],
        [each.pair.second.body for each, _, _ in places],
    )
    facts = np.array(
        [
            (*place.point, *place.normal, first, second, place.distance - each.margin, per_lever)
            for (each, per_lever, place), first, second in zip(places, firsts, seconds, strict=True)
        ]
    )
    carried = bodies.carried.take(seconds, axis=0) - bodies.carried.take(firsts, axis=0)
    gradients = bodies.gradients(at.frames, carried, facts[:, _POINT], facts[:, _NORMAL])
    gradients[np.abs(gradients) < _FLAT] = 0.0
    facts[:, OFFSET] -= gradients.dot(positions)
    return np.concatenate((gradients, facts), axis=1)


@dataclass(frozen=True, eq=False)
class NearPlaces:
    """The places that matter at one posture."""

    gaps: Array
    """In m beyond the margin."""
    gradients: Array
    """For the driven joints."""
    _rows: Array
    _owners: Sequence[Watched]
    _numbers: NDArray[np.intp]
    """Each row's place in `_owners`."""
    _bodies: Bodies
    _positions: Array

    @property
    def room(self) -> float:
        """The joints can go this far together, in any direction, before a gap is used up."""
        return float(min((self.gaps * self._rows[:, PER_LEVER]).tolist()))

    def describe(self, row: int) -> tuple[str, str, float]:
        """The two names, and their distance."""
        each = self._owners[self._numbers[row]]
        return *each.pair.names, float(self.gaps[row]) + each.margin

    def after(self, motion: Array) -> Array:
        """The gaps after the driven joints' `motion`, from each point to the other solid's tangent plane."""
        moved = self._positions.copy()
        moved[: len(motion)] += motion
        first, second, local, planes, correction = self._frozen
        frames = self._bodies.frames(moved).reshape(-1, 4, 3)
        on_first, on_second = local @ frames.take(first, axis=0), planes @ frames.take(second, axis=0)
        gained = ((on_second[:, 0] - on_first[:, 0]) * on_second[:, 1]).dot(_ONES)
        return np.asarray(self.gaps + gained + correction.dot(motion))

    @cached_property
    def _frozen(self) -> tuple[NDArray[np.intp], NDArray[np.intp], Array, Array, Array]:
        """Each point in both bodies' frames, with the normal in the second's."""
        bodies, rows = self._bodies, self._rows
        first, second = rows[:, _FIRST].astype(np.intp), rows[:, _SECOND].astype(np.intp)
        table, points, normals = bodies.frames(self._positions), rows[:, _POINT], rows[:, _NORMAL]
        frames = table.reshape(-1, 4, 3).take((first, second), axis=0)
        vectors = np.empty((2, len(rows), 2, 3))
        vectors[:, :, 0], vectors[:, :, 1] = points - frames[:, :, 3], normals
        local = np.zeros((2, len(rows), 2, 4))
        local[..., :3], local[:, :, 0, 3] = vectors @ frames[:, :, :3].swapaxes(2, 3), 1.0
        # A row may be some steps old. The prediction must still have that row's gradient.
        carried = bodies.carried.take(second, axis=0) - bodies.carried.take(first, axis=0)
        now = bodies.gradients(table, carried, points, normals)[:, : self.gradients.shape[1]]
        return first, second, local[0, :, :1], local[1], self.gradients - now
