"""Where a simulated robot starts."""

from collections import Counter

import numpy as np

from velocity_kinematics.analysis.good_posture import good_posture
from velocity_kinematics.model.arrays import Array
from velocity_kinematics.model.chain import Chain
from velocity_kinematics.model.geometry import drivers_between, geometry_of_robot
from velocity_kinematics.model.tree import Tree


def start_posture(arm: Chain | Tree) -> Array:
    """A good posture for each limb, as seen from where it branches off. Shared joints are near zero."""
    if isinstance(arm, Chain):
        return good_posture(arm)
    robot = arm.robot
    assert robot is not None
    positions = dict(zip(arm.joint_names, np.clip(0.0, arm.limits.lower, arm.limits.upper), strict=True))
    uses = Counter(name for tip in arm.tips for name in drivers_between(robot, arm.base, tip))
    for tip in arm.tips:
        shared = [joint.child for joint in robot.route(arm.base, tip)[1] if uses[joint.name] > 1]
        fork = shared[-1] if shared else arm.base
        if drivers_between(robot, fork, tip):
            limb = Chain(geometry_of_robot(robot, fork, tip))
            positions.update(zip(limb.joint_names, good_posture(limb), strict=True))
    return np.array([positions[name] for name in arm.joint_names])
