"""The healthiest posture that puts the tool on each point of a grid."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from velocity_kinematics.analysis.inverse_kinematics import postures_at, solver_for
from velocity_kinematics.analysis.pose_solver import PoseSolver
from velocity_kinematics.analysis.scaling import ControlledAxes, margins
from velocity_kinematics.model.arrays import Array
from velocity_kinematics.model.chain import Chain

# Points along each side of the grid at which every branch is searched for.
_SEARCHED = 14
# σ / length by which a posture must be healthier to replace another.
_BETTER = 1e-3


def postures_on_grid(
    chain: Chain, q: Array, grid: Array, axes: ControlledAxes, on_progress: Callable[[float], None]
) -> Array:
    """For tool positions (rows, columns, 3): postures inside the limits, NaN where none was found.

    The tool keeps the orientation that it has at `q`, as far as `axes` control it. The inverse kinematics
    gives the healthiest branch at some points, and each point then takes a neighbour's branch if that is
    healthier than its own. `on_progress` gets the share of the work that is done.
    """
    solver, shape = solver_for(chain, axes), grid.shape[:2]
    targets = np.tile(chain.pose(q), (shape[0] * shape[1], 1, 1))
    targets[:, :3, 3] = grid.reshape(-1, 3)
    postures, margin = _reach(solver, np.tile(q, (len(targets), 1)), targets)

    rows, columns = (np.unique(np.linspace(0, side - 1, _SEARCHED).round().astype(int)) for side in shape)
    searched = (rows[:, None] * shape[1] + columns).ravel()
    for done, cell in enumerate(searched):
        on_progress(0.5 * done / len(searched))
        if found := postures_at(solver, targets[cell], q):
            health = margins(chain, found, axes)
            best = int(np.argmax(health > health.max() - _BETTER))  # Among equals, the nearest to q.
            if health[best] > margin[cell] + _BETTER:
                postures[cell], margin[cell] = found[best], health[best]

    changed = margin >= 0.0
    while changed.any():
        on_progress(1.0 - 0.5 * float(changed.mean()))
        front, changed = changed.reshape(shape), np.zeros_like(changed)
        for sources, cells in _neighbours(front):
            tried, health = _reach(solver, postures[sources], targets[cells])
            better = health > margin[cells] + _BETTER
            cells = cells[better]
            postures[cells], margin[cells], changed[cells] = tried[better], health[better], True
    postures[margin < 0.0] = np.nan
    return postures.reshape(*shape, -1)


def _reach(solver: PoseSolver, seeds: Array, targets: Array) -> tuple[Array, Array]:
    """The postures that these seeds lead to, and their margins: −1 where the target was not reached."""
    found = solver.reach(seeds, targets)
    return found.postures, np.where(found.reached, margins(solver.chain, found.postures, solver.axes), -1.0)


def _neighbours(front: NDArray[np.bool_]) -> list[tuple[NDArray[np.intp], NDArray[np.intp]]]:
    """For each of the four directions: cells of the front, and the cells beside them, as flat indices."""
    index = np.arange(front.size).reshape(front.shape)
    pairs = [(index[:-1], index[1:]), (index[:, :-1], index[:, 1:])]
    pairs += [(second, first) for first, second in pairs]
    return [(first[chosen], second[chosen]) for first, second in pairs if (chosen := front.flat[first]).any()]
