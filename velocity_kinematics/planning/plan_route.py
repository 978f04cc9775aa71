"""A route from one posture to a goal, round whatever is in the way."""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, islice

import numpy as np
from numpy.typing import ArrayLike, NDArray

from velocity_kinematics.analysis.inverse_kinematics import as_posture
from velocity_kinematics.analysis.scaling import default_length, joint_units
from velocity_kinematics.control.bounds import Bounds, arm_mask, per_joint
from velocity_kinematics.control.least_distance import least_distance
from velocity_kinematics.control.limits.constraint import Constraint, ConstraintLimit
from velocity_kinematics.control.limits.joints import JointRange
from velocity_kinematics.control.limits.margins import Horizon, Limit, NoSolutionError
from velocity_kinematics.control.limits.scene import SceneLimit
from velocity_kinematics.control.limits.stack import STANDOFF
from velocity_kinematics.control.settings import ServoSettings
from velocity_kinematics.errors import InputError, NoRouteError
from velocity_kinematics.model.arrays import Array, as_array, norm
from velocity_kinematics.model.chain import Chain
from velocity_kinematics.model.tree import Tree
from velocity_kinematics.planning.free_space import AT_A_CORNER, ON_A_LINE, FreeSpace
from velocity_kinematics.planning.route_goals import Goal, goal_postures
from velocity_kinematics.planning.route_search import search
from velocity_kinematics.world.model import CollisionModel
from velocity_kinematics.world.proximity import Proximity
from velocity_kinematics.world.workcell import Workcell

# A straight line is tried to this many goals, and the search begins with them. One that is further than the
# nearest by more than this, in rad, is left for later: a detour is better than to turn the arm inside out.
_NEAREST, _FURTHER = 4, 1.0
# m. A goal that is no deeper inside a margin is at it, as a part is that stands on a table.
_AT_THE_MARGIN = 1e-4
# rad, as a share of the standoff: a route ends this far from a margin, so that the servo gets there.
_ARRIVAL = 1.2 * STANDOFF
# rad. The way out of a margin is made of at most so many steps of this length.
_STEP, _MOST_STEPS = 0.02, 100
# s. A day; OMPL's clock overflows beyond some centuries.
_LONGEST = 86_400.0


def plan_route(
    arm: Chain | Tree,
    start: ArrayLike,
    goal: Goal,
    *,
    collisions: CollisionModel | None,
    settings: ServoSettings | None = None,
    timeout: float = 2.0,
    workcell: Workcell | None = None,
    constraints: Sequence[Constraint] = (),
) -> Array:
    """k×n postures from `start` to `goal`, for a `RouteCommand` to a servo with the same arguments.

    `goal` is a pose base_T_tip, a posture, or `{tip: pose}`. The route is the straight line in joint space
    if that is free. Else it is searched for up to `timeout` seconds, which needs ompl.
    Raises `NoRouteError`. It may run in another thread while the servo steps.
    """
    if not isinstance(arm, Chain | Tree):
        raise InputError(f"a route is planned for a Chain or a Tree, not for {arm!r}")
    if not isinstance(settings, ServoSettings | None):
        raise InputError(f"settings must be ServoSettings, not {settings!r}")
    if not 0.0 < (seconds := float(as_array(timeout, (), "timeout"))) <= _LONGEST:
        raise InputError(f"timeout must be above 0 and at most {_LONGEST:g} s, not {seconds:g}")
    first, settings = as_posture(arm, start, "start").copy(), settings or ServoSettings()
    bounds, own_limits = Bounds.of(arm, settings), [*map(ConstraintLimit, constraints)]
    margins = settings.collision_margin, settings.self_collision_margin

    def limits() -> list[Limit]:
        scene = SceneLimit(Proximity(arm, collisions, workcell, *margins))
        return [JointRange(arm.joint_names, bounds), scene, *own_limits]

    limits()  # This checks the model and the workcell.
    weights = per_joint(settings.joint_weights or 1.0, arm, "joint_weights")
    weights = np.where(arm_mask(arm), weights, math.inf)  # A route is for the arm: the base stays.
    postures, moving = goal_postures(arm, first, goal, settings, np.isfinite(weights))
    space = FreeSpace(arm, settings, collisions, workcell, own_limits, first)
    units = joint_units(arm, default_length(arm))
    postures = postures[np.linalg.norm((postures - first) / units, axis=1).argsort(kind="stable")]

    def free_goals() -> Iterator[Array]:
        """A goal is moved off a margin if it stays within the tolerance: no part is grasped exactly."""
        for q in postures:
            if not space.violation(q, max(settings.pose_tolerance[0], _AT_THE_MARGIN)):
                tight = space.tight(q) or bounds.gaps(q).min() < _ARRIVAL
                step = _step_away(limits(), q, moving, _ARRIVAL) if tight else None
                end = q + step if step is not None and _is_slight(arm, q, step, settings) else q
                if not space.violation(end, _AT_THE_MARGIN):
                    yield end

    more_goals: Iterator[Array] = free_goals()
    if not (goals := list(islice(more_goals, _NEAREST))):
        raise NoRouteError("in_collision", f"the goal is in collision: {space.violation(postures[0])}")
    distances = np.linalg.norm((np.array(goals) - first) / units, axis=1)
    near = int(distances.searchsorted(distances[0] + _FURTHER))
    goals, more_goals = goals[:near], chain(goals[near:], more_goals)
    way_out = _way_out(space, limits, first, moving)
    for q in goals:
        if space.line_is_free(way_out[-1], q, ON_A_LINE if len(way_out) == 1 else AT_A_CORNER):
            return np.array([*way_out, q])

    # The corners may lie up to half a turn beyond the ends, or a slide's as far as the arm is long.
    beyond, ends = np.where(arm.prismatic, arm.size, math.pi), np.vstack([first, postures])
    lower = np.where(moving, np.maximum(bounds.lower + _ARRIVAL, ends.min(axis=0) - beyond), first)
    upper = np.where(moving, np.minimum(bounds.upper - _ARRIVAL, ends.max(axis=0) + beyond), first)
    if route := search(space, way_out[-1], goals, more_goals, (lower, upper), units, seconds):
        return np.array([*way_out, *route[1:]])
    stuck = space.violation(way_out[-1])
    why = f"; the start is in collision: {stuck}" if stuck else ""
    raise NoRouteError("timeout", f"time ran out: no route was found in {seconds:g} s{why}")


def _is_slight(arm: Chain | Tree, q: Array, step: Array, settings: ServoSettings) -> bool:
    """Whether it is no more than a corner is cut by, or keeps each tool within `pose_tolerance`."""
    metres, radians = settings.pose_tolerance
    twists = [chain.hybrid_jacobian(q) @ step for chain in arm.chains.values()]
    within = all(norm(twist[:3]) <= radians and norm(twist[3:]) <= metres for twist in twists)
    return norm(step) <= AT_A_CORNER or (within and norm(step) <= _STEP)


def _way_out(
    space: FreeSpace, limits: Callable[[], list[Limit]], start: Array, moving: NDArray[np.bool_]
) -> list[Array]:
    """Postures from `start` until no margin is passed. The servo lets such a margin only rise."""
    way = [start]
    if not space.violation(start):
        return way
    while len(way) < _MOST_STEPS and not space.allows_corner(q := way[-1]):
        # Where there is no room for a corner, as in a slot, the room for a line must do.
        steps = (_step_away(limits(), q, moving, spare) for spare in (2.0 * AT_A_CORNER, ON_A_LINE))
        step = next((each for each in steps if each is not None and norm(each) < math.pi), None)
        if step is None or norm(step) < STANDOFF:
            break
        way.append(q + step * min(_STEP / norm(step), 1.0))
    return [start] if space.violation(way[-1]) else way


def _step_away(limits: Sequence[Limit], q: Array, moving: NDArray[np.bool_], spare: float) -> Array | None:
    """The least motion after which each margin has `spare` rad left, to first order, if there is any."""
    horizon = Horizon(np.zeros(len(q)), 1.0, _STEP + spare, _STEP + spare)
    try:
        found = [margins for limit in limits if (margins := limit.margins(q, horizon))]
        gradients = np.vstack([np.empty((0, len(q))), *(each.gradients for each in found)])
        distances = np.concatenate([[], *(each.distances for each in found)])
        rows = (gradients * moving).any(axis=1)
        slopes = np.linalg.norm(gradients[rows], axis=1)
        if (lacking := spare - distances[rows] / slopes).max(initial=0.0) <= 0.0:
            return np.zeros(len(q))
        return np.asarray(least_distance(gradients[rows] * moving / slopes[:, None], lacking)[0] * moving)
    except NoSolutionError:
        return None
