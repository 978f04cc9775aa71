"""The arm of a MoveIt configuration: an SRDF's group, with MoveIt's limits and margins."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from velocity_kinematics.errors import InputError, listing
from velocity_kinematics.model.chain import Chain
from velocity_kinematics.model.geometry import geometry_of_robot
from velocity_kinematics.model.robot import Robot
from velocity_kinematics.model.srdf import Srdf
from velocity_kinematics.model.tree import Tree

_LARGEST_MARGIN = 0.25  # Of a joint's travel, at each end: 0.1 is meant in rad, and would fill a short rail.


def chain_of_group(robot: Robot, srdf: Srdf, name: str) -> Chain:
    group = srdf.group(name, robot)
    if len(group.tips) > 1:
        raise InputError(
            f"the group {name!r} has the tips {listing(group.tips)}, and MoveIt's commands are for one; "
            "name a group that is a chain, or set tip_links"
        )
    chain = Chain(geometry_of_robot(robot, group.base, group.tips[0]))
    if outside := [each for each in chain.joint_names if each not in {*group.joints, *srdf.passive_joints}]:
        raise InputError(f"the group {name!r} is no chain: it leaves out {listing(outside)}")
    return chain


def subgroup_weights(arm: Chain | Tree, srdf: Srdf | None, name: str) -> list[float]:
    """`joint_weights` that lock the joints outside a subgroup; with no name, none."""
    if not name:
        return [1.0] * len(arm.joint_names)
    if srdf is None or arm.robot is None:
        raise InputError("active_subgroup needs an SRDF")
    group = srdf.group(name, arm.robot)
    if group.tips != arm.tips or not set(group.joints) <= set(arm.joint_names):
        raise InputError(
            f"active_subgroup {name!r} must be a part of the group that ends at {listing(arm.tips)} too"
        )
    return [1.0 if joint in group.joints else math.inf for joint in arm.joint_names]


def with_margins(arm: Chain | Tree, margins: float | Sequence[float]) -> Chain | Tree:
    """The arm with its position limits drawn in, each by its margin in the joint's own unit."""
    limits, each = arm.limits, np.atleast_1d(margins)
    if len(each) not in (1, len(arm.joint_names)):
        raise InputError(
            f"joint_limit_margins has {len(each)} numbers; it needs one, or one for each of "
            f"{listing(arm.joint_names)}"
        )
    each = np.clip(each, 0.0, _LARGEST_MARGIN * (limits.upper - limits.lower))
    return arm.with_limits(replace(limits, lower=limits.lower + each, upper=limits.upper - each))
