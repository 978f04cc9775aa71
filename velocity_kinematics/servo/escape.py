"""Backing out of an exact singularity, where no joint rate moves the tool the wanted way."""

import numpy as np
from scipy.linalg import orth

from velocity_kinematics.model.arrays import Array
from velocity_kinematics.servo.task_space import LOST, Inverse

# Second-order motion per rad² below which the lost direction is not a fold's.
_FLAT = 2e-3
# rad of travel to a limit below which a side is not worth bending to.
_CRAMPED = 0.2
# A slope below this is rounding error: the arm is on neither side.
_NO_SIDE = 1e-7


def escape_motion(inverse: Inverse, need: Array, gaps: list[float], last_direction: Array) -> Array | None:
    """A unit joint motion that gains the lost part of `need` at second order.

    Along a motion w with J w = 0 the tool advances by wᵀHw·x²/2, so the best w is the top eigenvector of H
    on the null space. Zeros mean that every such motion loses ground: the command points out of the
    workspace. `None` means that H is flat, as at the wrist, where the first-order law turns the joints until
    the direction is no longer lost.
    """
    lost = np.array(inverse.sigma) < LOST
    wanted = need[lost] @ inverse.left[lost]
    tools, count = inverse.tools, len(last_direction)
    wrench = (wanted / np.linalg.norm(wanted)) @ tools.rows
    basis = orth(np.hstack([inverse.singular[:, lost], inverse.spare]))
    if not basis.size:  # Only a locked joint could bring the direction back.
        return np.zeros(count)
    hessian = basis.T @ tools.hessian(np.tile(wrench[:, None], count), inverse.space.in_tool_axes) @ basis
    gain, motions = np.linalg.eigh(0.5 * (hessian + hessian.T))
    if gain[-1] < _FLAT:
        return np.zeros(count) if gain[0] < -_FLAT else None
    motion: Array = basis @ motions[:, -1]

    # w and −w gain the same. Stay on the side that the arm is on, else go back where it came from.
    ahead, behind = _room(motion, gaps), _room(-motion, gaps)
    side = float(wrench @ tools.jacobian @ motion)
    if abs(side) < _NO_SIDE:
        side = -float(last_direction @ motion)
    if abs(side) < _NO_SIDE or (ahead if side > 0.0 else behind) < _CRAMPED:
        side = ahead - behind
    return motion if side >= 0.0 else -motion


def _room(motion: Array, gaps: list[float]) -> float:
    """How far the joints can go along `motion` before one meets its limit, up to a full turn."""
    toward = np.concatenate((motion, -motion))
    moving = toward > 1e-3
    return float(np.min(np.array(gaps)[moving] / toward[moving], initial=2.0 * np.pi))
