"""The margins of all limits in one step: as bounds on the joints' velocity, and as the check of a stop."""

from collections.abc import Sequence

import numpy as np

from velocity_kinematics.control.braking import Braking
from velocity_kinematics.control.limits.margins import Kind, Margins
from velocity_kinematics.control.status import Status
from velocity_kinematics.model.arrays import Array, norm

STANDOFF = 5e-4  # rad of joint motion by which the arm rests short of a margin, for what G does not foresee.
PARALLEL = 1e-3  # rad. A stop that is this near to parallel with a margin does not use it up.
STRAIGHT = 0.01  # rad of joint motion over which a margin is taken to be straight.


class Stack:
    """Rows of margins, which were taken after the joints had moved by `moved` within the step."""

    def __init__(self, margins: Sequence[Margins], units: Array, moved: Array) -> None:
        self._margins, self._moved = margins, moved
        self.gradients = _joined([each.gradients for each in margins])
        self._distances = np.maximum(
            _joined([each.distances for each in margins]) - self.gradients.dot(moved), 0.0
        )
        self._slopes = np.sqrt(np.square(self.gradients).dot(units * units))
        self.gaps: Array = self._distances - STANDOFF * self._slopes
        if any(each.reserve for each in margins):
            self.gaps -= _joined([np.full(len(each.distances), each.reserve) for each in margins])
        """What is left of each margin before the arm rests."""

    def parallel(self, motion: Array) -> Array:
        """The change of each margin that counts as none in this motion of the joints."""
        return np.asarray(self._slopes * (PARALLEL * norm(motion)))

    def bounds(self, braking: Braking, wanted: Array) -> tuple[Array, Array]:
        """G and c, so that G q̇ ≥ −c keeps every margin. Rest always keeps them."""
        gradients, velocity, standoff = self.gradients, braking.velocity, STANDOFF * self._slopes
        gaps, stop = self.gaps, braking.stop(velocity)
        if (length := norm(stop)) > STRAIGHT:
            # A margin that curves toward zero gets its mean gradient over the stop.
            unused = 0.5 * np.maximum(np.minimum(self._distances, standoff), self.parallel(stop))
            gradients = gradients + np.minimum(self._curves(stop) + unused, 0.0)[:, None] * (stop / length**2)
        if length and min(gaps.tolist()) < 0.0 and (speed := norm(wanted)):
            # A tool that presses on a margin wins its standoff back as it slides, so no error adds up.
            pressing = np.minimum(self.gradients.dot(wanted) / -speed, gaps * (-8.0 * PARALLEL / STANDOFF))
            gradients = gradients - np.maximum(pressing, 0.0)[:, None] * (stop / length)
        allowed = braking.allowed(np.maximum(gaps, 0.0), -gradients.dot(velocity))
        if any(each.drift is not None for each in self._margins):
            drifts = [0.0 * each.distances if each.drift is None else each.drift for each in self._margins]
            allowed = np.maximum(allowed + _joined(drifts), 0.0)
        return gradients, allowed

    def passed_by(self, stop: Array) -> int | None:
        """A row that this motion from the step's start takes below zero, or further below."""
        left = np.maximum(self._distances, self.parallel(stop)) + self.gradients.dot(stop)
        if norm(stop) > STRAIGHT:
            left += np.minimum(self._curves(stop), 0.0)
        return int((left / (self._slopes + 1e-300)).argmin()) if min(left.tolist()) < 0.0 else None

    def cause(self, row: int) -> tuple[Status, str]:
        margins, own = self._find(row)
        return margins.cause(own)

    def kind(self, row: int) -> Kind:
        return self._find(row)[0].kind

    def _find(self, row: int) -> tuple[Margins, int]:
        for each in self._margins:
            if row < len(each.distances):
                break
            row -= len(each.distances)
        return each, row

    def _curves(self, motion: Array) -> Array:
        """What the margins gain over a motion from the step's start, beyond what their gradients say."""
        motion = motion - self._moved
        return _joined(
            [
                each.after(motion) - each.distances - each.gradients.dot(motion)
                if each.after
                else 0.0 * each.distances
                for each in self._margins
            ]
        )


def _joined(blocks: Sequence[Array]) -> Array:
    return blocks[0] if len(blocks) == 1 else np.concatenate(blocks)
