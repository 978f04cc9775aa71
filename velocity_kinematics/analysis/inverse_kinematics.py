"""The postures that put the tool at a pose."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from velocity_kinematics.analysis.good_posture import search_box
from velocity_kinematics.analysis.pose_solver import TOLERANCE, TURN, PoseSolver, TreeSolver
from velocity_kinematics.analysis.scaling import ControlledAxes
from velocity_kinematics.errors import InputError, listing, suggestion
from velocity_kinematics.model.arrays import Array, as_array, as_pose, frozen
from velocity_kinematics.model.chain import Chain
from velocity_kinematics.model.tree import Tree

# Of this many random postures, those whose tool is nearest to the pose are the seeds: a first lot, and a
# second if the first finds nothing.
_SAMPLES, _LOTS = 4096, (slice(0, 96), slice(96, 192))
# rad. Solutions that differ by less in each joint are one.
_SAME = 1e-3
# m or rad. Further out, a number is a mistake, and rounding alone would pass the tolerance.
FARTHEST = 1e6


class Collisions(Protocol):
    """What is needed of a `CollisionModel`."""

    def contacts(self, q: ArrayLike, within: float) -> Sequence[object]: ...


def inverse_kinematics(
    chain: Chain | Tree,
    pose: ArrayLike | Mapping[str, ArrayLike],
    seed: ArrayLike | None = None,
    *,
    controlled_axes: Sequence[str] = (),
    controlled_axes_frame: str = "base",
    collisions: Collisions | None = None,
) -> list[Array]:
    """Distinct postures inside the limits that reach base_T_tip within 1e-6 m and rad, if any are found.

    The first is the one that `seed` leads to, and the rest follow by their distance from it, or from the
    middle of the limits. Postures that differ by whole turns are listed once. With `collisions`, those that
    touch something are left out. The same input gives the same list.

    A `Tree` takes `{tip: pose}`. Joints that move none of those tips stay at the seed, or at the middle.
    """
    axes = ControlledAxes.named(controlled_axes, controlled_axes_frame)
    start = None if seed is None else as_posture(chain, seed, "seed")
    if isinstance(chain, Chain) and not isinstance(pose, Mapping):
        return postures_at(solver_for(chain, axes), as_pose(pose, "pose"), start, collisions)
    if not isinstance(pose, Mapping) or not pose:
        raise InputError(f"say which tip each pose is for, as in {{{chain.tips[0]!r}: pose}}")
    for tip in pose:
        if tip not in chain.tips:
            raise InputError(f"no tip {tip!r}{suggestion(str(tip), chain.tips)} Tips: {listing(chain.tips)}")
    targets = np.array([as_pose(each, f"the pose of {tip!r}") for tip, each in pose.items()])
    return postures_at(
        _tree_solver(tuple(chain.chains[tip] for tip in pose), axes), targets, start, collisions
    )


def as_posture(chain: Chain | Tree, q: ArrayLike, name: str) -> Array:
    posture = as_array(q, (len(chain.joint_names),), name)
    if np.abs(posture).max() > FARTHEST:
        raise InputError(f"{name} must be within ±{FARTHEST:g}, not {posture.tolist()}")
    return posture


def postures_at(
    solver: PoseSolver, target: Array, seed: Array | None = None, collisions: Collisions | None = None
) -> list[Array]:
    """`inverse_kinematics`, with its arguments already checked."""
    reference = np.mean(search_box(solver.chain), axis=0) if seed is None else seed
    own = [] if seed is None else [seed]
    if np.abs(target[..., :3, 3]).max() > FARTHEST:
        return []
    seeds = _seeds(solver, target, reference)
    for lot in _LOTS:
        found = solver.reach(np.vstack([*own, seeds[lot]]), target)
        postures = solver.nearest_turn(found.postures, reference)
        distances = np.linalg.norm((postures - reference) / solver.units, axis=1)
        distances[: len(own)] = -1.0
        order = np.argsort(distances, kind="stable")
        solutions = _distinct(solver, postures[order[found.reached[order]]])
        if collisions is not None:
            solutions = [q for q in solutions if not collisions.contacts(q, TOLERANCE)]
        if solutions:
            return solutions
    return []


@lru_cache(maxsize=16)
def solver_for(chain: Chain, axes: ControlledAxes) -> PoseSolver:
    return PoseSolver(chain, axes)


@lru_cache(maxsize=16)
def _tree_solver(chains: tuple[Chain, ...], axes: ControlledAxes) -> TreeSolver:
    return TreeSolver(chains, axes)


@lru_cache(maxsize=16)
def _samples(solver: PoseSolver) -> tuple[Array, Array, Array]:
    """Random postures, with the tool's rotations and positions."""
    chain, limits = solver.chain, solver.chain.limits
    endless = solver.whole_turn | np.isinf(limits.upper - limits.lower)
    lower, upper = np.where(endless, search_box(chain), [limits.lower, limits.upper])
    postures = np.random.default_rng(0).uniform(lower, upper, (_SAMPLES, len(lower)))
    poses = chain.pose(postures)
    return frozen(postures), np.ascontiguousarray(poses[:, :3, :3]), np.ascontiguousarray(poses[:, :3, 3])


def _seeds(solver: PoseSolver, target: Array, reference: Array) -> Array:
    """Each tip's nearest samples, for the joints that move it. The other joints are at the reference."""
    seeds = np.tile(reference, (_LOTS[-1].stop, 1))
    tips = solver.tips if isinstance(solver, TreeSolver) else [solver]
    for tip, pose in zip(tips, target.reshape(-1, 4, 4), strict=True):
        joints = [axis.driver for axis in tip.chain.geometry.axes]
        seeds[:, joints] = _nearest_samples(tip, pose)[:, joints]
    return seeds


def _nearest_samples(solver: PoseSolver, target: Array) -> Array:
    """The samples, nearest first. The orientation counts only if all of it is controlled."""
    postures, rotations, positions = _samples(solver)
    offsets = (positions - target[:3, 3]).dot(solver.axes.selector(target[:3, :3])[:, 3:].T) / solver.length
    distances = np.einsum("ij,ij->i", offsets, offsets)
    if solver.axes.rows[:3] == (0, 1, 2):
        distances -= rotations.reshape(-1, 9).dot(target[:3, :3].ravel())  # The trace is 3 − angle², nearly.
    return np.asarray(postures[np.argsort(distances)[: _LOTS[-1].stop]])


def _distinct(solver: PoseSolver, postures: Array) -> list[Array]:
    """The first of each group that is the same posture, whole turns aside."""
    apart = postures[:, None] - postures
    apart -= TURN * np.round(apart / TURN) * solver.periodic
    repeated = np.tril((np.abs(apart) < _SAME * solver.units).all(axis=2), -1).any(axis=1)
    return list(postures[~repeated])
