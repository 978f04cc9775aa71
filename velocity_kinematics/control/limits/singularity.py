"""The weak singular values of a task's Jacobian are margins."""

from collections.abc import Iterator

import numpy as np

from velocity_kinematics.control.inverse import LOST, NEEDED, WEAK, Inverse
from velocity_kinematics.control.limits.margins import Kind, Margins
from velocity_kinematics.control.status import Status
from velocity_kinematics.control.tasks.command import CommandTask
from velocity_kinematics.model.arrays import Array, norm

FLOOR = 0.003  # σ that is kept at a fold, such as a stretched elbow: about 0.03 rad short of it.
SLIDING_FLOOR = 0.03  # The same for a tool that slides, whose joints must follow the fold's bend.
STEEP = 0.07  # |∂σ| per rad below which a second singularity is near. A tool that slides keeps off both.
CREEP = 0.001  # Added to σ for how far the joints of a tool that slides may swing, so that they never stick.
FLAT = 0.01  # ∂σ per rad along the weak direction's own motion, below which a singularity is no fold.


def singular_margins(task: CommandTask, reach: float, units: Array) -> Iterator[Margins]:
    """Those within `reach` rad of joint motion, which changes σ by about as much at most.

    At a fold, the motion that serves the weak direction leads into the singularity, and the arm stops short.
    At any other, such as the wrist's, it leads round. A tool that keeps its path slows down there and passes.
    One that slides gives the direction up instead, as far as would make the joints swing round.
    """
    inverse, floor = task.inverse, FLOOR if task.stops else SLIDING_FLOOR
    near = floor + reach if task.stops else max(floor + reach, WEAK)
    if not (task.hessian and inverse.weakest < near):
        return
    needed = np.abs(task.wanted.dot(inverse.left)) > NEEDED * norm(task.wanted)
    for k in np.flatnonzero((needed | (inverse.sigma > LOST)) & (inverse.sigma < near)):
        sigma, motion = inverse.sigma[k], inverse.right[:, k]
        gradient = motion.dot(task.hessian(inverse.left[:, k, None]))  # ∂σ/∂q = uᵀ (∂J/∂q) v
        fold = abs(gradient.dot(motion)) > FLAT + sigma
        if fold or (not task.stops and norm(gradient * units) < STEEP):
            yield Margins(np.array([sigma]), gradient[None], _cause, Kind.FOLD, reserve=floor)
        elif task.stops and needed[k]:
            yield Margins(np.array([sigma + floor]), gradient[None], _cause, Kind.JOINTS)
        if not (fold or task.stops) and sigma < WEAK:
            swing = np.full(2, (sigma + CREEP) / (1.0 - sigma / WEAK))
            yield Margins(swing, np.outer((1.0, -1.0), motion / units**2), _cause, Kind.SPEED)


def arm_folds(task: CommandTask, arm: Inverse, reach: float) -> Iterator[Margins]:
    """The folds of an arm on a mobile base, whose own inverse is `arm`. The task as a whole has none there.

    The arm keeps well off them, since it must be able to make up for the base's slip in any direction.
    """
    if not task.hessian:
        return
    for k in np.flatnonzero((arm.sigma > LOST) & (arm.sigma < WEAK + reach)):
        sigma, motion = arm.sigma[k], arm.right[:, k]
        gradient = motion.dot(task.hessian(arm.left[:, k, None]))
        if abs(gradient.dot(motion)) > FLAT + sigma:
            yield Margins(np.array([sigma]), gradient[None], _cause, Kind.FOLD, reserve=WEAK)


def _cause(row: int) -> tuple[Status, str]:
    return Status.SINGULARITY, ""
