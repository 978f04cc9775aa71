"""Which of the postures at a curve's first pose are worth tracing, from a quick pass with all at once."""

import numpy as np

from velocity_kinematics.analysis.pose_solver import TURN, PoseSolver
from velocity_kinematics.analysis.scaling import margins
from velocity_kinematics.control.bounds import Bounds
from velocity_kinematics.control.braking import PLANNED
from velocity_kinematics.model.arrays import Array
from velocity_kinematics.planning.curve import Curve

# The stations of the pass lie about this far apart, in rad or default lengths, up to this many.
_SPACING, _MOST_STATIONS = 0.15, 200
# Newton steps to each, and the scaled error that they may leave.
_STEPS, _NEAR_ENOUGH = 2, 0.02
# rad. A joint that moves further from one station to the next has changed its branch.
_JUMP = 1.5


def ranked_starts(curve: Curve, starts: Array, solver: PoseSolver, bounds: Bounds) -> tuple[Array, Array]:
    """The starts, the most promising first, and the share of the stations that each reaches.

    A joint with more than a turn of travel starts on the turn that leaves it the most room.
    """
    stations = _stations(curve, solver.length)
    lower = np.where(solver.whole_turn, -np.inf, bounds.lower)
    upper = np.where(solver.whole_turn, np.inf, bounds.upper)
    walk, arrived = [starts], [np.ones(len(starts), dtype=bool)]
    for target in curve.at(stations)[0][1:]:
        found = solver.solve(walk[-1], np.tile(target, (len(starts), 1, 1)), lower, upper, _STEPS)
        smooth = np.abs((found.postures - walk[-1]) / solver.units).max(axis=1) < _JUMP
        arrived.append(arrived[-1] & smooth & (found.errors < _NEAR_ENOUGH))
        walk.append(np.where(arrived[-1][:, None], found.postures, walk[-1]))
        if not arrived[-1].any():
            break
    q = np.array(walk)
    limits = np.array([bounds.lower, bounds.upper])
    middle = np.where(np.isfinite(limits).all(axis=0), limits, 0.0).mean(axis=0)
    turns = np.round((middle - 0.5 * (q.min(axis=0) + q.max(axis=0))) / TURN)
    q += solver.nearest_turn(starts, starts + TURN * turns) - starts
    gaps = np.minimum(q - bounds.lower, bounds.upper - q)
    shares = np.logical_and.accumulate(np.array(arrived) & (gaps >= 0.0).all(axis=2)).sum(axis=0) / len(
        stations
    )

    # A rough time for each step: within the velocity limits, and able to brake for a limit or a singularity.
    ways = np.minimum(gaps, 2.0 * margins(solver.chain, q, solver.axes)[..., None] * solver.units)
    fastest = np.minimum(bounds.velocity, np.sqrt(2.0 * PLANNED * bounds.acceleration * ways.clip(1e-9)))
    seconds = np.linalg.norm(np.diff(q, axis=0) / fastest[1:], axis=2).max(axis=0, initial=0.0)
    order = np.lexsort((seconds.round(6), -shares))
    return q[0, order], shares[order]


def _stations(curve: Curve, length: float) -> Array:
    turning = np.linalg.norm(np.diff(curve.poses[:, :3, :3], axis=0), axis=(1, 2)).sum() / np.sqrt(2.0)
    count = np.ceil((curve.end / length + turning) / _SPACING) + 1
    return np.linspace(0.0, curve.end, int(min(count, _MOST_STATIONS)))
