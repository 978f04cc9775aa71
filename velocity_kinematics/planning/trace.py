"""The joints' way along a curve, with the direction and the speed limit that the servo's law gives."""

import math
from typing import NamedTuple

import numpy as np

from velocity_kinematics.analysis.analysis import analyze
from velocity_kinematics.analysis.pose_solver import TOLERANCE, PoseSolver
from velocity_kinematics.analysis.scaling import NEAR_SINGULAR, ControlledAxes, structural_rank
from velocity_kinematics.control.servo import Servo
from velocity_kinematics.control.status import Status
from velocity_kinematics.model.arrays import Array
from velocity_kinematics.model.chain import Chain
from velocity_kinematics.planning.curve import Curve
from velocity_kinematics.planning.preview import Preview, preview_twist

# rad of joint motion: the longest step, and the one at which halving a failed step ends.
_LONGEST_STEP, _SHORTEST_STEP = 0.06, 2e-4
# A step has failed if Newton's method has to correct it by more than this share of its length.
_MOST_CORRECTION = 0.25
# Or if it leaves less than this share of the weakest singular value, which keeps it on its branch.
_LEAST_KEPT = 0.4
# The scaled error that is still on the curve: 1 mrad, or 0.3 mm on a 1 m arm.
_OFF_CURVE = 1e-3
# σ / length. A path that comes nearer than this meets the singularity: it misses it by about 0.1°.
_SINGULAR = 1e-3
# m/s. Spare joints give way by how fast the arm goes, which is this until a limit is known.
_FIRST_SPEED = 0.05
# Limits and obstacles are looked for as far as matters at this many times the lowest speed so far.
_AHEAD = 10.0
CAUSES = {
    Status.JOINT_LIMIT: "the position limit of {}",
    Status.VELOCITY_LIMIT: "the velocity limit of {}",
    Status.ACCELERATION_LIMIT: "the acceleration limit of {}",
    Status.SPEED_LIMIT: "the setting {}",
    Status.COLLISION: "a collision: {}",
    Status.WORKCELL: "the workcell: {}",
    Status.CONSTRAINT: "a constraint: {}",
    Status.UNREACHABLE: "a motion for which the arm has no joint",
    Status.NO_SOLUTION: "limits that conflict",
}


class TracePoint(NamedTuple):
    distance: float
    q: Array
    rates: Array
    """Per m of the curve."""
    speed: float
    """m/s: the most at which the law would not slow the tool here."""
    status: Status
    subject: str


class Trace(NamedTuple):
    points: list[TracePoint]
    reason: str
    """What ends it at its last point; empty if that is the curve's end."""


def solver_tolerance(chain: Chain, axes: ControlledAxes) -> float:
    """For a `PoseSolver`. An arm of few joints meets hardly any pose exactly, nor the curve between two."""
    return _OFF_CURVE if structural_rank(chain, axes) < len(axes.rows) else TOLERANCE


def cause_of(point: TracePoint, solver: PoseSolver) -> str:
    """What sets a point's speed, in words."""
    if point.status is Status.COLLISION and point.speed:
        return f"the room to brake between {point.subject}"
    if point.status in CAUSES:
        return CAUSES[point.status].format(point.subject)
    axes = solver.axes
    report = analyze(solver.chain, point.q, controlled_axes=axes.names, controlled_axes_frame=axes.frame)
    families = " and ".join(report.nearest_families).replace("other", "arm's")
    return f"the {families} singularity{' (the edge of its reach)' if report.elbow else ''}"


class Tracer:
    """Steps along the law's direction, and returns to the curve by Newton's method."""

    def __init__(self, servo: Servo, solver: PoseSolver) -> None:
        self._servo, self._solver = servo, solver

    def trace(self, curve: Curve, start: Array, to_beat: float = 0.0) -> Trace | None:
        """From `start`, which is at the first pose. `None` as soon as it is no faster than `to_beat`."""
        twist, self._servo.law.first = curve.at(0.0)[1][0], start
        point, _ = self._point(0.0, start, twist, _FIRST_SPEED, np.zeros(len(start)))
        speed = point.speed if 0.0 < point.speed < math.inf else _FIRST_SPEED
        point, preview = self._point(0.0, start, twist, speed, point.rates * speed)
        points, step, last_tried = [point], _LONGEST_STEP, point
        while point.speed and point.distance < curve.end and step > _SHORTEST_STEP:
            if (speed := min(speed, point.speed)) <= to_beat:
                return None
            ahead, next_preview = self._step(curve, point, preview, step, speed)
            if ahead.speed:
                point, preview, step = ahead, next_preview, min(1.5 * step, _LONGEST_STEP)
                points.append(point)
            else:
                last_tried, step = ahead, 0.5 * step
        return Trace(points, "" if point.distance == curve.end else cause_of(last_tried, self._solver))

    def _step(
        self, curve: Curve, point: TracePoint, preview: Preview, step: float, speed: float
    ) -> tuple[TracePoint, Preview]:
        """The next point. Its speed is 0 if the step has failed."""
        solver, bounds = self._solver, self._servo.limits
        # Where the joints hardly move, as along a free axis, the curve must still be looked at.
        pace = max(math.hypot(*(point.rates / solver.units).tolist()), 0.5 / solver.length)
        distance = min(point.distance + step / pace, curve.end)
        guess = point.q + point.rates * (distance - point.distance)
        target, twist = curve.at(distance)
        lower, upper = np.minimum(bounds.lower, point.q), np.maximum(bounds.upper, point.q)
        found = solver.solve(guess[None], target, lower, upper, steps=1)
        q = found.postures[0]
        if (
            math.hypot(*((q - guess) / solver.units).tolist()) > _MOST_CORRECTION * step
            or found.errors[0] > _OFF_CURVE
        ):
            if (passed := np.flatnonzero((guess < lower) | (guess > upper))).size:
                return point._replace(
                    speed=0.0, status=Status.JOINT_LIMIT, subject=solver.chain.joint_names[passed[0]]
                ), preview
            status = (
                Status.SINGULARITY if preview.task.inverse.weakest < NEAR_SINGULAR else Status.UNREACHABLE
            )
            return point._replace(speed=0.0, status=status), preview
        ahead, next_preview = self._point(
            distance, q, twist[0], speed, point.rates * min(point.speed, _AHEAD * speed)
        )
        old = preview.task.inverse
        kept = old.left[:, -1].dot(next_preview.task.jacobian).dot(old.right[:, -1])
        if kept < _LEAST_KEPT * old.weakest and old.weakest < NEAR_SINGULAR:
            ahead = ahead._replace(speed=0.0, status=Status.SINGULARITY)
        return ahead, next_preview

    def _point(
        self, distance: float, q: Array, twist: Array, speed: float, near: Array
    ) -> tuple[TracePoint, Preview]:
        """For a tool at `speed`, and joints whose velocity is about `near`."""
        found = preview_twist(self._servo.law, self._solver.chain, q, twist * speed, near)
        if found.task.inverse.weakest < _SINGULAR:
            return TracePoint(distance, q, np.zeros(len(q)), 0.0, Status.SINGULARITY, ""), found
        return TracePoint(
            distance, q, found.rates / speed, found.most * speed, found.status, found.subject
        ), found
