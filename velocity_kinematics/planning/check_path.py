"""Whether the tool can follow some poses, and how fast."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from velocity_kinematics.analysis.inverse_kinematics import as_posture, postures_at, solver_for
from velocity_kinematics.analysis.pose_solver import PoseSolver
from velocity_kinematics.analysis.scaling import ControlledAxes, structural_rank
from velocity_kinematics.control.bounds import per_joint
from velocity_kinematics.control.limits.constraint import Constraint
from velocity_kinematics.control.limits.margins import Horizon
from velocity_kinematics.control.servo import Servo
from velocity_kinematics.control.settings import ServoSettings
from velocity_kinematics.control.status import Status
from velocity_kinematics.errors import InputError, listing
from velocity_kinematics.model.arrays import Array
from velocity_kinematics.model.chain import Chain
from velocity_kinematics.model.limits import JointLimits
from velocity_kinematics.planning.curve import Curve
from velocity_kinematics.planning.profile import Profile, profile_of
from velocity_kinematics.planning.starts import ranked_starts
from velocity_kinematics.planning.trace import CAUSES, Trace, Tracer, solver_tolerance
from velocity_kinematics.world.model import CollisionModel
from velocity_kinematics.world.workcell import Workcell

JOINTS_ONLY = ServoSettings(max_linear_speed=1000.0, max_angular_speed=1000.0)
# Starts that are traced: as many as a six-joint arm has branches, and fewer for each place of a map.
_MOST_STARTS, _QUICK_STARTS = 8, 2
# Another start must be this many times as fast to be preferred.
_FASTER = 1.001
# Postures between two points of a trace at which collisions are looked for: 1.5 cm apart on a 1 m arm.
_LOOKS = 4
# The share of the margin that counts there, since the law itself goes right up to the whole of it.
_PASSED = 0.5
_POSITION = ControlledAxes.named(("x", "y", "z"))


@dataclass(frozen=True, eq=False)
class PathCheck:
    """What `check_path` returns."""

    feasible: bool
    reason: str
    """What ends the path, and where. Empty if it is feasible."""
    positions: Array
    """A posture for each pose that is reached."""
    max_speed: float
    """m/s: the highest constant tool speed along all of it; 0 if it is not feasible."""
    limited_by: str
    """What sets `max_speed`, and where. Empty if it is not feasible."""
    distances: Array
    """m along the path, for each pose. Divided by a speed, they are the times of a `PathCommand`."""
    profile: Profile


def check_path(
    chain: Chain,
    poses: ArrayLike,
    settings: ServoSettings | None = None,
    *,
    start: ArrayLike | None = None,
    collisions: CollisionModel | None = None,
    workcell: Workcell | None = None,
    constraints: Sequence[Constraint] = (),
) -> PathCheck:
    """Whether a servo with these settings can follow the poses base_T_tip without a change of branch.

    It begins at the posture that `start` leads to, or at the best one that it finds. Without `settings`,
    the defaults hold, but with no limit on the tool's speed.
    """
    return PathChecker(chain, settings, collisions, workcell, constraints).check(poses, start)


class PathChecker:
    """Checks any number of paths for one arm."""

    def __init__(
        self,
        chain: Chain,
        settings: ServoSettings | None,
        collisions: CollisionModel | None,
        workcell: Workcell | None = None,
        constraints: Sequence[Constraint] = (),
    ) -> None:
        if not isinstance(chain, Chain):
            raise InputError(f"a path is checked for a Chain, such as tree.chain(tip), not for {chain!r}")
        if chain.mobile_base:
            raise InputError(
                "a path is checked for an arm on a fixed base, since a mobile one has no one way"
            )
        settings = replace(settings or JOINTS_ONLY, law="path", on_limit="stop", speed_override=1.0)
        axes = ControlledAxes.named(settings.controlled_axes, settings.controlled_axes_frame)
        if not structural_rank(chain, axes):
            raise InputError(f"no joint moves the tool along {listing(axes.names)}")
        weights = per_joint(settings.joint_weights or 1.0, chain, "joint_weights")
        if np.isinf(weights).all():
            raise InputError("joint_weights locks every joint")
        self._solver = PoseSolver(
            chain, axes, np.sqrt(weights.min() / weights), solver_tolerance(chain, axes)
        )
        self._servo = Servo(chain, settings, workcell, collisions=collisions, constraints=constraints)
        self._has_obstacles = bool(collisions or workcell or constraints)
        self._tracer, self._collisions = Tracer(self._servo, self._solver), collisions

    def check(self, poses: ArrayLike, start: ArrayLike | None = None) -> PathCheck:
        solver = self._solver
        curve = Curve(poses, solver.length)
        if start is None:
            found = postures_at(solver, curve.poses[0])
            starts = self._ranked(curve, found)[0][:_MOST_STARTS]
        else:
            led_to = solver.reach(as_posture(solver.chain, start, "start")[None], curve.poses[0])
            found = list(led_to.postures[led_to.reached])
            starts = np.array([q for q in found if not self._contact(q)])
        if best := self._best(curve, starts):
            return best
        cause = self._contact(found[0]) if found else _why_unreachable(solver, curve.poses[0])
        nothing, postures = np.empty(0), np.empty((0, len(solver.units)))
        profile = Profile(nothing, postures, nothing, nothing)
        return PathCheck(False, f"{cause}, {curve.place(0.0)}", postures, 0.0, "", curve.distances, profile)

    def quick_speed(self, poses: Array) -> float:
        """`max_speed` from the first few of the starts that seem to reach the end; 0 if none does."""
        curve = Curve(poses, self._solver.length)
        starts, shares = self._ranked(curve, postures_at(self._solver, curve.poses[0]))
        starts = starts[shares == 1.0][:_MOST_STARTS]
        for first in range(0, len(starts), _QUICK_STARTS):
            if (best := self._best(curve, starts[first : first + _QUICK_STARTS])) and best.feasible:
                return best.max_speed
        return 0.0

    def _ranked(self, curve: Curve, found: list[Array]) -> tuple[Array, Array]:
        free = [q for q in found if not self._contact(q)]
        if not free:
            return np.empty((0, len(self._solver.units))), np.empty(0)
        return ranked_starts(curve, np.array(free), self._solver, self._servo.limits)

    def _best(self, curve: Curve, starts: Array) -> PathCheck | None:
        """The fastest that is feasible, or else the one that gets furthest."""
        best: PathCheck | None = None
        for start in starts:
            trace = self._tracer.trace(curve, start, best.max_speed * _FASTER if best else 0.0)
            if trace is None or (best and best.feasible and trace.reason):
                continue
            check = self._result(curve, self._until_contact(trace))
            if best is None or _merit(check) > _merit(best):
                best = check
        return best

    def _result(self, curve: Curve, trace: Trace) -> PathCheck:
        profile, slowest, cause = profile_of(trace, curve, self._solver, self._servo.limits)
        end = trace.points[-1].distance
        positions = profile.postures[
            np.searchsorted(profile.distances, curve.distances[curve.distances <= end])
        ]
        if trace.reason:
            reason = f"{trace.reason}, {curve.place(end)}"
            return PathCheck(False, reason, positions, 0.0, "", curve.distances, profile)
        limited_by = f"{cause}, {curve.place(slowest)}" if curve.end else ""
        return PathCheck(
            True, "", positions, float(profile.speeds.min()), limited_by, curve.distances, profile
        )

    def _until_contact(self, trace: Trace) -> Trace:
        """The law stops a trace at an obstacle. This finds a thin one that a step has passed through."""
        for index, (before, after) in enumerate(pairwise(trace.points if self._has_obstacles else ()), 1):
            for q in np.linspace(before.q, after.q, _LOOKS + 1)[1:]:
                if contact := self._contact(q, _PASSED):
                    return Trace(trace.points[:index], contact)
        return trace

    def _contact(self, q: Array, share: float = 1.0) -> str:
        """What the arm is too near to, if anything. A pair counts within this share of its margin."""
        if self._has_obstacles:
            for margins in self._servo.law.margins(q, Horizon(0.0 * q, 0.0, 0.0, 0.0)):
                for status, subject in map(margins.cause, np.flatnonzero(margins.distances < 0.0).tolist()):
                    if status in (Status.WORKCELL, Status.CONSTRAINT):
                        return CAUSES[status].format(subject)
        if self._collisions is None:
            return ""
        settings = self._servo.settings
        near = self._collisions.violations(
            q, settings.collision_margin, settings.self_collision_margin, share
        )
        return f"a collision: {' and '.join(near[0].names)}" if near else ""


def _merit(check: PathCheck) -> tuple[float, float]:
    return check.max_speed, float(check.profile.distances[-1])


def _why_unreachable(solver: PoseSolver, pose: Array) -> str:
    chain, limits = solver.chain, solver.chain.limits
    if postures_at(solver, pose):
        return "a first pose to which the start does not lead"
    turning = np.where(chain.prismatic, chain.extent, np.inf)
    unlimited = chain.with_limits(
        JointLimits(limits.lower - turning, limits.upper + turning, limits.velocity)
    )
    middle = np.clip(0.0, limits.lower, limits.upper)
    if found := postures_at(solver_for(unlimited, solver.axes), pose, middle):
        excess = np.maximum(limits.lower - found, found - limits.upper) / solver.units
        return f"the position limit of {chain.joint_names[excess[excess.max(axis=1).argmin()].argmax()]}"
    if solver.axes != _POSITION and postures_at(solver_for(chain, _POSITION), pose):
        return "an orientation that is out of reach (controlled_axes can free it)"
    return "a pose that is out of reach"
