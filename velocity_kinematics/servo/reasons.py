"""From the limit that set a step's speed to the status that the user can act on."""

import math
from collections.abc import Sequence

import numpy as np

from velocity_kinematics.analysis.analysis import analyze
from velocity_kinematics.model.arrays import Array
from velocity_kinematics.model.chain import Chain
from velocity_kinematics.servo.direction import Reference
from velocity_kinematics.servo.situation import Situation
from velocity_kinematics.servo.speed import SpeedLimit
from velocity_kinematics.servo.status import Status
from velocity_kinematics.servo.task_space import WEAK

# rad. A singularity keeps its name within this distance of where it was named: naming costs several steps.
_SAME_PLACE = 0.3
# rad. No further ahead than this is a straight line a fair guess at the path.
_LOOK_AHEAD = 1.0
# rad/s below which the arm counts as having arrived at a pose, and not as passing through it.
_ARRIVING = 0.01
_UNHINDERED = (Status.OK, Status.POSE_REACHED, Status.PATH_DONE, Status.IDLE)
# Near a singularity, these are only how it is felt.
_FELT_AS = (Status.VELOCITY_LIMIT, Status.ACCELERATION_LIMIT)


class Reasons:
    """Names what slows some tips."""

    def __init__(self, chains: Sequence[Chain], names_tips: bool) -> None:
        self._chains, self._names_tips = chains, names_tips
        self._joints = [sorted({axis.driver for axis in chain.geometry.axes}) for chain in chains]
        self._own = [chain.over(joints) for chain, joints in zip(chains, self._joints, strict=True)]
        self._named: tuple[Array, int, str] | None = None

    def explain(
        self, reference: Reference, limit: SpeedLimit, at: Situation, speed: float, has_target: bool
    ) -> tuple[Status, str]:
        """The status and its subject, for a step that ends at the joint speed `speed`."""
        _, status, subject = limit
        heading = reference.heading
        if status is Status.BRAKING:
            return status if speed else Status.IDLE, ""
        if status in _UNHINDERED:
            return (Status.BRAKING, "") if heading is None and speed > _ARRIVING else (status, subject)
        if heading is not None and heading.sigma < WEAK and status in _FELT_AS:
            status = Status.ESCAPING if heading.leaving else Status.SINGULARITY
        tip = self._tip(status, subject, reference, at) if len(self._chains) > 1 else 0
        if status in (Status.SINGULARITY, Status.ESCAPING):
            where = at.q
            if heading is not None and not heading.leaving and reference.sliding is None:
                where = where + heading.direction * min(heading.to_singularity, _LOOK_AHEAD)
            subject = self._name(where, tip)
            if has_target and status is Status.SINGULARITY and not speed:
                status = Status.UNREACHABLE
        if self._names_tips:
            subject = ": ".join(filter(None, [self._chains[tip].tip, subject]))
        return status, subject

    def _tip(self, status: Status, subject: str, reference: Reference, at: Situation) -> int:
        """The tip that is singular; else the fastest of those that the subject moves, or of all."""
        if status in (Status.SINGULARITY, Status.ESCAPING):
            weakest = at.inverse.singular[:, -1]
            return int(np.argmax([np.linalg.norm(weakest[joints]) for joints in self._joints]))
        twists = np.zeros(6 * len(self._chains)) if reference.twist is None else reference.twist
        speeds = np.linalg.norm(twists.reshape(-1, 6), axis=1)
        return max(range(len(speeds)), key=lambda tip: (subject in self._own[tip].joint_names, speeds[tip]))

    def _name(self, q: Array, tip: int) -> str:
        named = self._named
        if named is None or named[1] != tip or math.dist(named[0].tolist(), q.tolist()) > _SAME_PLACE:
            families = analyze(self._own[tip], q[self._joints[tip]]).nearest_families
            named = self._named = q, tip, " and ".join(families)
        return named[2]
