"""Backing out of an exact singularity, where no joint rate moves the tool the wanted way."""

import numpy as np

from velocity_kinematics.control.bounds import Bounds
from velocity_kinematics.control.inverse import LOST, NEEDED
from velocity_kinematics.control.limits.singularity import FLAT
from velocity_kinematics.control.status import Status
from velocity_kinematics.control.tasks.command import CommandTask
from velocity_kinematics.model.arrays import Array, norm

ESCAPE_SPEED = 0.2  # rad/s, for the few milliradians until the direction is back.
CRAMPED = 0.2  # rad of travel to a joint's limit below which a side is not worth bending to.


def escape(task: CommandTask, q: Array, bounds: Bounds, came_from: Array) -> None:
    """If the command needs a lost direction, make the task that of regaining it at second order.

    Along a motion w with J w = 0 the tool advances by wᵀHw·x²/2, so the best w is the top eigenvector of H on
    the null space. If H is flat, as at the wrist, J⁺ itself turns the joints until the direction is back.
    """
    if not (task.hessian and task.inverse.weakest < LOST):
        return
    inverse, lost = task.inverse, task.inverse.sigma < LOST
    part = inverse.left[:, lost] @ (task.wanted @ inverse.left[:, lost])
    if norm(part) <= NEEDED * norm(task.wanted):
        return
    motions = np.hstack([inverse.right[:, lost], inverse.null])
    hessian = motions.T @ task.hessian(part[:, None] / norm(part)) @ motions
    gains, mixes = np.linalg.eigh(0.5 * (hessian + hessian.T))
    if gains[-1] >= FLAT:
        # w and −w gain the same. Take the side that has room, and of two such the one that the arm came from.
        motion, gaps = motions @ mixes[:, -1], np.maximum(bounds.gaps(q), LOST)
        ahead, behind = (max((np.r_[w, -w] / gaps).max(), 1.0 / CRAMPED) for w in (motion, -motion))
        task.rates = ESCAPE_SPEED * (motion if (behind - ahead or came_from @ motion) >= 0.0 else -motion)
        task.wanted, task.share, task.status = 0.0 * part, 0.0, Status.ESCAPING
    elif gains[0] < -FLAT:  # Every such motion loses ground: the command points out of the workspace.
        refused, task.status = task.wanted if task.stops else part, Status.SINGULARITY
        task.wanted, task.rates = task.wanted - refused, task.rates - task.gains @ refused
