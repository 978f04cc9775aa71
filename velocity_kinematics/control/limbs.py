"""A limb is some joints that slow down together, with the task that moves them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from velocity_kinematics.control.ramp import Ramp
from velocity_kinematics.control.settings import ServoSettings
from velocity_kinematics.control.tasks.joints import JointTask
from velocity_kinematics.control.tasks.tools import ToolTask
from velocity_kinematics.model.arrays import Array
from velocity_kinematics.model.chain import Chain
from velocity_kinematics.model.tree import Tree

Holds = tuple[tuple[str, str], ...]
"""The held tips, each with the one that it is held to."""


@dataclass(slots=True)
class Limb:
    task: ToolTask | JointTask
    joints: NDArray[np.bool_]
    """Each joint belongs to one limb."""
    ramp: Ramp | None = None
    miss: float = 0.0
    """As the last step's `Motion` had it."""


def limbs_of(
    arm: Chain | Tree,
    holds: Holds | None,
    units: Array,
    costs: Array,
    acceleration: Array,
    settings: ServoSettings,
) -> list[Limb]:
    """Tips that share a moving joint, or are held together, form a limb.

    With `holds` as `None`, for a jog or a posture, the whole arm is one.
    `units` has a scaled unit of each joint's motion, and zero for one that is locked.
    """
    if holds is None:
        return [Limb(JointTask(arm, units, acceleration, settings), np.ones(len(units), bool))]
    held_to = dict(holds)
    groups: list[tuple[set[str], set[int]]] = []
    for tip, chain in arm.chains.items():
        tips, joints = {tip, held_to.get(tip, tip)}, {axis.driver for axis in chain.geometry.axes}
        for other in [*groups]:
            if other[0] & tips or units[[*other[1] & joints]].any():
                groups.remove(other)
                tips, joints = tips | other[0], joints | other[1]
        groups.append((tips, joints))
    limbs, taken = [], np.zeros(len(units), bool)
    for tips, joints in groups:
        own = np.isin(range(len(units)), [*joints]) & ~taken
        held = tuple((tip, held_to.get(tip)) for tip in arm.tips if tip in tips)
        limbs.append(Limb(ToolTask(arm, held, units * own, costs, acceleration, settings), own))
        taken |= own
    return limbs
