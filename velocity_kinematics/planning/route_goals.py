"""The postures at which a route may end."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from velocity_kinematics.analysis.inverse_kinematics import as_posture, inverse_kinematics, postures_at
from velocity_kinematics.analysis.pose_solver import TURN, PoseSolver
from velocity_kinematics.analysis.scaling import ControlledAxes
from velocity_kinematics.control.bounds import Bounds
from velocity_kinematics.control.settings import ServoSettings
from velocity_kinematics.errors import InputError, NoRouteError
from velocity_kinematics.model.arrays import Array, as_floats, as_pose
from velocity_kinematics.model.chain import Chain
from velocity_kinematics.model.tree import Tree
from velocity_kinematics.planning.trace import solver_tolerance

Goal = ArrayLike | Mapping[str, ArrayLike]

# rad. A goal that differs by less in a joint leaves it where it is.
_UNMOVED = 1e-5


def goal_postures(
    arm: Chain | Tree, start: Array, goal: Goal, settings: ServoSettings, free: NDArray[np.bool_]
) -> tuple[Array, NDArray[np.bool_]]:
    """The postures inside the limits, and the joints that may move on the way: those of the tips that go."""
    bounds, tips = Bounds.of(arm, settings), arm.chains
    lower, upper = np.where(free, bounds.lower, start), np.where(free, bounds.upper, start)
    joints = {
        tip: np.isin(range(len(start)), [axis.driver for axis in chain.geometry.axes])
        for tip, chain in tips.items()
    }
    if not isinstance(goal, Mapping) and as_floats(goal, "goal").ndim < 2:
        posture = as_posture(arm, goal, "goal")
        if (excess := np.maximum(lower - posture, posture - upper)).max() > _UNMOVED:
            joint = int(excess.argmax())
            why = f"keeps from {lower[joint]:.4g} to {upper[joint]:.4g}" if free[joint] else "is locked"
            raise NoRouteError("out_of_reach", f"the goal is out of reach: {arm.joint_names[joint]} {why}")
        going = [own for own in joints.values() if (np.abs(posture - start)[own] > _UNMOVED).any()]
        return posture.clip(lower, upper)[None], free & np.any([np.zeros_like(free), *going], axis=0)

    if not isinstance(goal, Mapping):
        if len(tips) > 1:
            raise InputError(f"say which tip the goal is for, as in {{{arm.tips[0]!r}: pose}}")
        goal = {arm.tips[0]: as_pose(goal, "goal")}
    moving = free & np.any([np.zeros_like(free), *(joints[tip] for tip in goal if tip in tips)], axis=0)
    limits = replace(arm.limits, lower=np.where(moving, lower, start), upper=np.where(moving, upper, start))
    axes = ControlledAxes.named(settings.controlled_axes, settings.controlled_axes_frame)
    within = arm.with_limits(limits)
    if not (found := _solutions(within, start, goal, axes)):
        turned = inverse_kinematics(within, goal, start, controlled_axes=("x", "y", "z"))
        why = ": its position is not, but its orientation is (controlled_axes can free it)" if turned else ""
        why = why or ("; a route keeps the base still, so send a pose or a line" if arm.mobile_base else "")
        raise NoRouteError("out_of_reach", f"the goal is out of reach{why}")
    periodic = np.all([PoseSolver(chain).periodic for chain in tips.values()], axis=0)
    return _with_other_turns(np.array(found), start, periodic & moving, lower, upper), moving


def _solutions(
    arm: Chain | Tree, start: Array, poses: Mapping[str, ArrayLike], axes: ControlledAxes
) -> list[Array]:
    if len(poses) == 1 and (tip := next(iter(poses))) in arm.tips:
        solver = PoseSolver(arm.chains[tip], axes, 1.0, solver_tolerance(arm.chains[tip], axes))
        return postures_at(solver, as_pose(poses[tip], "goal"), start)
    return inverse_kinematics(arm, poses, start, controlled_axes=axes.names, controlled_axes_frame=axes.frame)


def _with_other_turns(
    postures: Array, start: Array, periodic: NDArray[np.bool_], lower: Array, upper: Array
) -> Array:
    """A joint with enough travel may also get there the other way round."""
    turns = np.where(postures > start, -TURN, TURN)[:, None] * np.eye(len(start))[periodic]
    others = (postures[:, None] + turns).reshape(-1, len(start))
    inside = ((lower <= others) & (others <= upper) | ~periodic).all(axis=1)
    return np.vstack([postures, others[inside]])
