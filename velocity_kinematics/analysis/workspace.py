"""The postures that put the tool on each point of a grid."""

from collections.abc import Callable
from itertools import product

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from velocity_kinematics.analysis.scaling import default_length, scaled, structural_rank
from velocity_kinematics.model.arrays import Array
from velocity_kinematics.model.chain import Chain

# Damped Newton steps from afar and from a neighbouring point, and the longest one in rad.
_STEPS_FROM_AFAR, _STEPS_FROM_NEIGHBOUR, _LONGEST_STEP = 60, 25, 0.3
# In default lengths: an error that counts as none (30 µm on a 1 m arm), and the least damping.
_ARRIVED, _DAMPING = 1e-4, 1e-3


def holds_orientation(chain: Chain) -> bool:
    """Whether the arm can keep its tool's orientation wherever it goes."""
    return structural_rank(chain) == 6


def postures_on_grid(chain: Chain, q: Array, grid: Array, on_progress: Callable[[int], None]) -> Array:
    """For tool positions (rows, columns, 3): postures inside the limits, NaN where none was found.

    The tool keeps the orientation that it has at `q`, if the arm can. The solutions spread from point to
    neighbouring point, so the elbow and the wrist stay on the side that they have at `q` where they can.
    `on_progress` gets the number of points that have been tried.
    """
    orientation = chain.pose(q)[:3, :3]
    targets = grid.reshape(-1, 3)
    direct, reached = _solve(chain, np.tile(q, (len(targets), 1)), targets, orientation, _STEPS_FROM_AFAR)
    postures = np.full_like(direct, np.nan)
    # Each island of reachable points begins from its posture nearest to q.
    for first in np.argsort(np.linalg.norm(direct - q, axis=1), kind="stable"):
        if not reached[first] or not np.isnan(postures[first, 0]):
            continue
        postures[first], front = direct[first], np.array([first])
        while (pairs := _open_neighbours(front, np.isnan(postures[:, 0]).reshape(grid.shape[:2]))).size:
            cells, seeds = pairs.T
            found, arrived = _solve(
                chain, postures[seeds], targets[cells], orientation, _STEPS_FROM_NEIGHBOUR
            )
            front = cells[arrived]
            postures[front] = found[arrived]
            on_progress(int((~np.isnan(postures[:, 0]) | ~reached).sum()))
    return postures.reshape(*grid.shape[:2], -1)


def _open_neighbours(front: NDArray[np.intp], unsolved: NDArray[np.bool_]) -> NDArray[np.intp]:
    """Rows of (an unsolved cell, a cell of the front beside it), as flat indices."""
    rows, columns = unsolved.shape
    pairs = {}
    for cell, (down, right) in product(front.tolist(), ((0, 1), (1, 0), (0, -1), (-1, 0))):
        row, column = cell // columns + down, cell % columns + right
        if 0 <= row < rows and 0 <= column < columns and unsolved[row, column]:
            pairs[row * columns + column] = cell
    return np.array(list(pairs.items()), dtype=np.intp)


def _solve(
    chain: Chain, seeds: Array, targets: Array, orientation: Array, steps: int
) -> tuple[Array, NDArray[np.bool_]]:
    """Inverse kinematics for all targets at once: the postures, and which of them have arrived."""
    length = default_length(chain)
    units = np.where(chain.prismatic, length, 1.0)
    rows = slice(0, 6) if holds_orientation(chain) else slice(3, 6)
    q, going = seeds.copy(), np.arange(len(seeds))
    for _ in range(steps):
        poses = chain.pose(q[going])
        turn = Rotation.from_matrix(orientation @ poses[:, :3, :3].swapaxes(1, 2)).as_rotvec()
        error = np.hstack([turn, (targets[going] - poses[:, :3, 3]) / length])[:, rows]
        far = np.linalg.norm(error, axis=1) > _ARRIVED
        going, error = going[far], error[far, :, None]
        if not going.size:
            break
        matrix = scaled(chain, chain.hybrid_jacobian(q[going]), length)[:, rows]
        normal = matrix @ matrix.swapaxes(1, 2) + _DAMPING**2 * np.eye(error.shape[1])
        step = (matrix.swapaxes(1, 2) @ np.linalg.solve(normal, error))[..., 0]
        step /= np.maximum(np.abs(step).max(axis=1, keepdims=True) / _LONGEST_STEP, 1.0)
        q[going] = np.clip(q[going] + step * units, chain.limits.lower, chain.limits.upper)
    return q, ~np.isin(np.arange(len(seeds)), going)
