"""A trace, filled in at every pose, with the speed that the curve's own bends allow."""

from dataclasses import dataclass

import numpy as np

from velocity_kinematics.analysis.pose_solver import PoseSolver, damped_rates
from velocity_kinematics.analysis.scaling import margins, twist_weights
from velocity_kinematics.control.bounds import Bounds
from velocity_kinematics.model.arrays import Array
from velocity_kinematics.planning.curve import Curve
from velocity_kinematics.planning.trace import Trace, cause_of

# m: the step of the finite difference that gives the joints' acceleration.
_DIFFERENCE = 1e-7
_DAMPING = 1e-12
# Share of the joints' acceleration for the curve's bends. At 90% of the speed they then take 0.58, which
# leaves what a path needs to brake for its end while it is in a bend.
_BENDING = 0.72
# m by which a jerk limit may cut a bend at the full speed.
_MOST_CUT = 8e-4
# A speed below this share of the law's has a cause of its own, and is not the same but for rounding.
_OWN = 0.999


@dataclass(frozen=True, eq=False)
class Profile:
    """Samples along the part of the path that can be followed: its poses, and more between them."""

    distances: Array
    """m along the path."""
    postures: Array
    margins: Array
    """σ / length, as `analyze` gives it for the controlled axes."""
    speeds: Array
    """m/s: the highest tool speed at each."""


def profile_of(trace: Trace, curve: Curve, solver: PoseSolver, bounds: Bounds) -> tuple[Profile, float, str]:
    """The profile, the distance at which it is slowest, and the cause."""
    chain, points = solver.chain, trace.points
    traced = np.array([point.distance for point in points])
    distances = np.union1d(traced, curve.knots[curve.knots <= traced[-1]])

    def between_points(values: list[Array]) -> Array:
        return np.column_stack([np.interp(distances, traced, column) for column in np.transpose(values)])

    targets, twists = curve.at(distances)
    guesses = between_points([point.q for point in points])
    q = solver.solve(guesses, targets, chain.limits.lower, chain.limits.upper).postures
    rates = between_points([point.rates for point in points])
    rates += _missing_rates(solver, q, rates, twists)
    nudge = np.where(distances + _DIFFERENCE < curve.end, _DIFFERENCE, -_DIFFERENCE)[:, None]
    bends = _missing_rates(solver, q + nudge * rates, rates, curve.at(distances + nudge[:, 0])[1])
    bends = (bends - _missing_rates(solver, q, rates, twists)) / nudge

    by_law = np.interp(distances, traced, [1.0 / point.speed if point.speed else np.inf for point in points])
    by_joints = np.hstack(
        [np.abs(rates) / bounds.velocity, np.sqrt(np.abs(bends) / (_BENDING * bounds.acceleration))]
    )
    # A jerk limit averages the joints over a time w, which moves the tool by its acceleration × w² / 24.
    swerves = np.linalg.norm(chain.hybrid_jacobian(q)[:, 3:] @ bends[..., None], axis=(1, 2))
    by_jerk = bounds.window * np.sqrt(swerves / (24.0 * _MOST_CUT))
    paces = np.column_stack([by_law, by_joints, by_jerk])
    with np.errstate(divide="ignore"):
        speeds = 1.0 / paces.max(axis=1)

    causes = [
        *(
            f"the {kind} limit of {name}"
            for kind in ("velocity", "acceleration")
            for name in chain.joint_names
        ),
        "the jerk limit, which would cut the bend",
    ]
    index = int(speeds.argmin())
    slowest = min(points, key=lambda point: point.speed)
    if speeds[index] < _OWN * slowest.speed:
        bottleneck = float(distances[index]), causes[int(paces[index, 1:].argmax())]
    else:
        bottleneck = slowest.distance, cause_of(slowest, solver)
    return Profile(distances, q, margins(chain, q, solver.axes), speeds), *bottleneck


def _missing_rates(solver: PoseSolver, q: Array, rates: Array, twists: Array) -> Array:
    """The least that must be added to these joint rates for the controlled axes to have these twists."""
    chain = solver.chain
    rows = solver.axes.selector(chain.pose(q)[:, :3, :3]) * twist_weights(solver.length)
    jacobians = chain.hybrid_jacobian(q)
    missing = (rows @ (twists[..., None] - jacobians @ rates[..., None]))[..., 0]
    return (
        damped_rates(rows @ jacobians * solver.columns, missing, np.full(len(q), _DAMPING)) * solver.columns
    )
