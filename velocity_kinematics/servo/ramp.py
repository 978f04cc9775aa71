"""From the present joint velocity toward a target, as fast as the acceleration limits allow."""

import numpy as np
from scipy.optimize import lsq_linear

from velocity_kinematics.model.arrays import Array

# Share of the feasible range that keeping to the path leaves at each end, so the ramp always has some room.
_RESERVE = 0.1
# Where the path cannot be kept: the weight of slowing down against that of leaving the path.
_SLOWING = 0.01


def _range(start: Array, direction: Array, least: Array, greatest: Array) -> tuple[Array, Array]:
    """For each joint, the lowest and highest t at which start + t·direction is inside the box."""
    direction = np.where(np.abs(direction) < 1e-12, 1e-12, direction)
    one, other = (least - start) / direction, (greatest - start) / direction
    return np.minimum(one, other), np.maximum(one, other)


def coasting_share(coast: Array, steering: Array, least: Array, greatest: Array) -> float | None:
    """The β ≥ 0 nearest to 1 with β·coast + steering in the box; `None` if the path cannot be kept."""
    lowest, highest = _range(steering, coast, least, greatest)
    low, high = max(float(lowest.max()), 0.0), min(float(highest.min()), 2.0)
    if low > high:
        return None
    reserve = _RESERVE * (high - low)
    return min(max(1.0, low + reserve), high - reserve)


def ramp_share(start: Array, target: Array, least: Array, greatest: Array) -> tuple[float, int]:
    """The largest α ≤ 1 with start + α(target − start) in the box, and the joint that sets it."""
    highest = _range(start, target - start, least, greatest)[1]
    highest[np.abs(target - start) < 1e-9] = 1.0
    joint = int(highest.argmin())
    return min(max(highest.item(joint), 0.0), 1.0), joint


def nearest_to_path(jacobian: Array, twist: Array, least: Array, greatest: Array) -> tuple[Array, float]:
    """The q̇ in the box, and the β, that come nearest to J q̇ = β·twist; of those, the slowest."""
    count = len(least)
    matrix = np.block([[jacobian, -twist[:, None]], [_SLOWING * np.eye(count), np.zeros((count, 1))]])
    bounds = np.append(least, 0.0), np.append(greatest + 1e-15, 2.0)
    best = lsq_linear(matrix, np.zeros(len(matrix)), bounds, method="bvls").x
    return best[:-1], float(best[-1])
