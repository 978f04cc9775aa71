"""The joints' way along a curve, with the direction and the speed limit that the servo's law gives."""

import math
from typing import NamedTuple

import numpy as np

from velocity_kinematics.analysis.analysis import analyze
from velocity_kinematics.analysis.pose_solver import PoseSolver
from velocity_kinematics.analysis.scaling import AXES, NEAR_SINGULAR
from velocity_kinematics.control.servo import Servo
from velocity_kinematics.control.status import Status
from velocity_kinematics.model.arrays import Array
from velocity_kinematics.planning.curve import Curve
from velocity_kinematics.planning.preview import Preview, preview

# rad of joint motion: the longest step, and the one at which halving a failed step ends.
_LONGEST_STEP, _SHORTEST_STEP = 0.06, 2e-4
# A step has failed if Newton's method has to correct it by more than this share of its length.
_MOST_CORRECTION = 0.25
# Or if it leaves less than this share of the weakest singular value, which keeps it on its branch.
_LEAST_KEPT = 0.4
# The scaled error that is still on the curve: 1 mrad, or 0.3 mm on a 1 m arm. An arm of few joints can
# reach poses exactly, but not the curve between them.
OFF_CURVE = 1e-3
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
    nodes: list[TracePoint]
    obstacle: str
    """What ends it at its last node; empty if that is the curve's end."""

    @property
    def speed(self) -> float:
        return min(node.speed for node in self.nodes)


def cause_of(node: TracePoint, solver: PoseSolver) -> str:
    """What sets a node's speed, in words."""
    if node.status is Status.COLLISION and node.speed:
        return f"the room to brake between {node.subject}"
    if node.status in CAUSES:
        return CAUSES[node.status].format(node.subject)
    names = [AXES[row] for row in solver.axes.rows]
    frame = "tool" if solver.axes.in_tool_frame else "base"
    report = analyze(solver.chain, node.q, controlled_axes=names, controlled_axes_frame=frame)
    families = " and ".join(report.nearest_families).replace("other", "arm's")
    return f"the {families} singularity{' (the edge of its reach)' if report.elbow else ''}"


class Tracer:
    """Steps along the law's direction, and returns to the curve by Newton's method."""

    def __init__(self, servo: Servo, solver: PoseSolver) -> None:
        self._servo, self._solver = servo, solver

    def trace(self, curve: Curve, start: Array, to_beat: float = 0.0) -> Trace | None:
        """From `start`, which is at the first pose. `None` as soon as it is no faster than `to_beat`."""
        twist, self._servo.law.first = curve.at(0.0)[1][0], start
        node, _ = self._node(0.0, start, twist, _FIRST_SPEED, np.zeros(len(start)))
        speed = node.speed if 0.0 < node.speed < math.inf else _FIRST_SPEED
        node, seen = self._node(0.0, start, twist, speed, node.rates * speed)
        nodes, step, last_tried = [node], _LONGEST_STEP, node
        while node.speed and node.distance < curve.end and step > _SHORTEST_STEP:
            if (speed := min(speed, node.speed)) <= to_beat:
                return None
            ahead, next_seen = self._step(curve, node, seen, step, speed)
            if ahead.speed:
                node, seen, step = ahead, next_seen, min(1.5 * step, _LONGEST_STEP)
                nodes.append(node)
            else:
                last_tried, step = ahead, 0.5 * step
        return Trace(nodes, "" if node.distance == curve.end else cause_of(last_tried, self._solver))

    def _step(
        self, curve: Curve, node: TracePoint, seen: Preview, step: float, speed: float
    ) -> tuple[TracePoint, Preview]:
        """The next node. Its speed is 0 if the step has failed."""
        solver, bounds = self._solver, self._servo.limits
        # Where the joints hardly move, as along a free axis, the curve must still be looked at.
        pace = max(math.hypot(*(node.rates / solver.units).tolist()), 0.5 / solver.length)
        distance = min(node.distance + step / pace, curve.end)
        guess = node.q + node.rates * (distance - node.distance)
        target, twist = curve.at(distance)
        lower, upper = np.minimum(bounds.lower, node.q), np.maximum(bounds.upper, node.q)
        found = solver.solve(guess[None], target, lower, upper, steps=1)
        q = found.postures[0]
        if (
            math.hypot(*((q - guess) / solver.units).tolist()) > _MOST_CORRECTION * step
            or found.errors[0] > OFF_CURVE
        ):
            if (passed := np.flatnonzero((guess < lower) | (guess > upper))).size:
                return node._replace(
                    speed=0.0, status=Status.JOINT_LIMIT, subject=solver.chain.joint_names[passed[0]]
                ), seen
            status = Status.SINGULARITY if seen.task.inverse.weakest < NEAR_SINGULAR else Status.UNREACHABLE
            return node._replace(speed=0.0, status=status), seen
        ahead, next_seen = self._node(
            distance, q, twist[0], speed, node.rates * min(node.speed, _AHEAD * speed)
        )
        old = seen.task.inverse
        kept = old.left[:, -1].dot(next_seen.task.jacobian).dot(old.right[:, -1])
        if kept < _LEAST_KEPT * old.weakest and old.weakest < NEAR_SINGULAR:
            ahead = ahead._replace(speed=0.0, status=Status.SINGULARITY)
        return ahead, next_seen

    def _node(
        self, distance: float, q: Array, twist: Array, speed: float, near: Array
    ) -> tuple[TracePoint, Preview]:
        """For a tool at `speed`, and joints whose velocity is about `near`."""
        found = preview(self._servo.law, self._solver.chain, q, twist * speed, near)
        if found.task.inverse.weakest < _SINGULAR:
            return TracePoint(distance, q, np.zeros(len(q)), 0.0, Status.SINGULARITY, ""), found
        return TracePoint(
            distance, q, found.rates / speed, found.most * speed, found.status, found.subject
        ), found
