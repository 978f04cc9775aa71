"""From the limit that set a step's pace to the status that the user can act on."""

import math

from velocity_kinematics.analysis.analysis import analyze
from velocity_kinematics.model.arrays import Array
from velocity_kinematics.model.chain import Chain
from velocity_kinematics.servo.commands import Command, PoseCommand
from velocity_kinematics.servo.planner import Plan, Situation
from velocity_kinematics.servo.status import Status
from velocity_kinematics.servo.task import WEAK

# rad. A singularity keeps its name within this distance of where it was named: naming costs several steps.
_SAME_PLACE = 0.3
# rad. No further ahead than this is a straight line a fair guess at the path.
_LOOK_AHEAD = 1.0
# rad/s below which the arm counts as having arrived at a pose, and not as passing through it.
_ARRIVING = 0.01


class Reasons:
    """Names what slows the arm."""

    def __init__(self, chain: Chain) -> None:
        self._chain = chain
        self._named: tuple[Array, str] | None = None

    def explain(self, plan: Plan, command: Command | None, at: Situation, speed: float) -> tuple[Status, str]:
        """The status and its subject, for a step that ends at the joint speed `speed`."""
        status, heading = plan.pace.status, plan.heading
        if status is Status.BRAKING and not speed:
            return Status.IDLE, ""
        if heading is None and speed > _ARRIVING and status in (Status.OK, Status.POSE_REACHED):
            return Status.BRAKING, ""
        # Near a singularity the joints' limits are only how it is felt.
        if heading is not None and heading.sigma < WEAK and status in _FELT_AS:
            status = Status.ESCAPING if heading.leaving else Status.SINGULARITY
        if status not in (Status.SINGULARITY, Status.ESCAPING):
            return status, plan.pace.subject

        where = at.q
        if heading is not None and not heading.leaving:
            where = where + heading.direction * min(heading.to_singularity, _LOOK_AHEAD)
        if isinstance(command, PoseCommand) and status is Status.SINGULARITY and not speed:
            status = Status.UNREACHABLE
        return status, self._name(where)

    def _name(self, q: Array) -> str:
        if self._named is None or math.dist(self._named[0].tolist(), q.tolist()) > _SAME_PLACE:
            self._named = q, " and ".join(analyze(self._chain, q).nearest_families)
        return self._named[1]


_FELT_AS = (Status.VELOCITY_LIMIT, Status.ACCELERATION_LIMIT)
