"""From what held a limb back to the status that a user can act on."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from velocity_kinematics.analysis.analysis import analyze
from velocity_kinematics.analysis.scaling import NEAR_SINGULAR
from velocity_kinematics.control.program import Motion
from velocity_kinematics.control.status import ARRIVALS, Status, rank_of
from velocity_kinematics.control.tasks.tools import about
from velocity_kinematics.model.arrays import Array, norm
from velocity_kinematics.model.group import JointGroup

WHOLE = 0.9999  # A share of the command above this is all of it.
TURN_SLIP = 0.02  # Share of the command by which an arm of too few joints may miss the rotation unreported.
ARRIVING = 0.01  # rad/s below which the arm has arrived at a target, and is not passing through it.
SAME_PLACE = 0.3  # rad within which a singularity keeps its name: naming one costs as much as several steps.
_FELT_AS = (Status.VELOCITY_LIMIT, Status.ACCELERATION_LIMIT)  # Near a singularity, that is their cause.


class Outcome(NamedTuple):
    scale: float
    status: Status
    subject: str = ""
    progress: float | None = None


def most_held_up(outcomes: Sequence[Outcome]) -> Outcome:
    """Of several limbs, with the progress of the path that is least far along."""
    if len(outcomes) == 1:
        return outcomes[0]
    progress = min((each.progress for each in outcomes if each.progress is not None), default=None)
    return min(outcomes, key=lambda each: (rank_of(each.status), each.scale))._replace(progress=progress)


def share_served(motion: Motion, velocity: Array) -> float:
    """The share of the task's command that these rates carry out."""
    task = motion.task
    if square := task.wanted.dot(task.wanted):
        share = float(task.jacobian.dot(velocity).dot(task.wanted) / square)
    elif square := task.rates.dot(task.rates):
        share = float(velocity.dot(task.rates) / square)
    else:
        share = float(task.status is Status.OK or task.status in ARRIVALS)
    return task.share * (1.0 if share > WHOLE else max(share, 0.0))


class Reporter:
    """Names joints, tips and singularities."""

    def __init__(self, arm: JointGroup) -> None:
        self._chains = arm.chains
        self._joints = {
            tip: sorted({axis.driver for axis in chain.geometry.axes}) for tip, chain in arm.chains.items()
        }
        self._named: tuple[Array, str, str] | None = None

    def outcome(self, motion: Motion, tips: tuple[str, ...], q: Array, velocity: Array) -> Outcome:
        """`velocity` is that of the limb's own joints."""
        task, scale = motion.task, share_served(motion, velocity)
        held = motion.cause and scale < task.share and task.status is not Status.BRAKING
        status, subject = motion.cause if held and motion.cause else (task.status, task.subject)
        if status is Status.OK and task.left_out:
            jacobian, wanted = task.left_out
            missed = wanted - jacobian.dot(velocity)
            if norm(missed) > TURN_SLIP * norm(np.append(wanted, task.wanted)) > 0.0:
                status, subject = Status.ORIENTATION_NOT_HELD, about(missed)
        if status is Status.OK:
            return Outcome(scale, status, "", task.progress)
        if status in (Status.BRAKING, Status.IDLE, *ARRIVALS):
            moving = norm(velocity) > (0.0 if status is Status.BRAKING else ARRIVING)
            status = Status.BRAKING if moving else Status.IDLE if status is Status.BRAKING else status
            return Outcome(scale, status, "" if moving else subject, task.progress)

        if status in _FELT_AS and task.hessian and task.inverse.weakest < NEAR_SINGULAR:
            status = Status.SINGULARITY
        singular = status in (Status.SINGULARITY, Status.ESCAPING)
        rates = task.inverse.right[:, -1] if singular else task.rates
        tip = tips[0] if len(tips) == 1 else self._tip(tips, q, subject, rates, singular)
        if singular:
            subject = self._singularity(q, tip)
            if status is Status.SINGULARITY and task.targets and not velocity.any():
                status = Status.UNREACHABLE
        if len(self._chains) > 1:
            subject = f"{tip}: {subject}" if subject else tip
        return Outcome(scale, status, subject, task.progress)

    def _tip(self, tips: tuple[str, ...], q: Array, subject: str, rates: Array, singular: bool) -> str:
        """The tip whose joints the weakest direction moves most; else the fastest that the subject moves."""

        def merit(tip: str) -> tuple[bool, float]:
            chain, joints = self._chains[tip], self._joints[tip]
            size = norm(rates[joints] if singular else chain.hybrid_jacobian(q).dot(rates))
            return any(subject.partition(",")[0] == chain.joint_names[joint] for joint in joints), size

        return max(tips, key=merit)

    def _singularity(self, q: Array, tip: str) -> str:
        named, joints = self._named, self._joints[tip]
        if named is None or named[1] != tip or norm(named[0] - q) > SAME_PLACE:
            families = analyze(self._chains[tip].over(joints), q[joints]).nearest_families
            named = self._named = q, tip, " and ".join(families)
        return named[2]
