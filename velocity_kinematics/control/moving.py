"""What the law does about an obstacle that approaches: it is at rest when they meet, or it gives way."""

from collections.abc import Sequence

from velocity_kinematics.control.braking import Braking
from velocity_kinematics.control.limits.stack import Stack
from velocity_kinematics.control.program import Motion, total_rates
from velocity_kinematics.control.status import Status
from velocity_kinematics.model.arrays import Array, norm

PUSHED = 0.01  # A tool that misses its velocity or its target by more than this has given way.


def rest_in_time(motions: Sequence[Motion], margins: Stack, braking: Braking) -> None:
    """Slow down along the path, so that the motion has ended before the obstacle arrives."""
    rates = total_rates(motions)
    meeting = margins.meeting(rates, braking.velocity)
    if meeting and (kept := braking.share_to_stop(rates, meeting[0])) < 1.0:
        for motion in motions:
            motion.rates, motion.share = motion.rates * kept, motion.share * kept
            motion.cause = margins.cause(meeting[1])


class Evasion:
    """From when an obstacle needs the arm to move until the tools are back on target, the tasks slide."""

    def __init__(self) -> None:
        self._under_way = False

    def rows(self, motions: Sequence[Motion], margins: Stack | None) -> tuple[Array, Array] | None:
        """The program's soft rows G and c, if rest would not keep ahead of the obstacle."""
        found = margins.evasion(any(each.miss > PUSHED for each in motions)) if margins else None
        errors = [each.error for motion in motions for each in motion.task.targets if each.error is not None]
        self._under_way = bool(found) or (self._under_way and max(map(norm, errors), default=0.0) > PUSHED)
        for motion in motions if self._under_way else ():
            motion.task.slide()
            if margins and found:
                motion.task.status, motion.task.subject = Status.EVADING, margins.cause(found[2])[1]
        return found[:2] if found else None
