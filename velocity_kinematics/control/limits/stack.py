"""The margins of all limits in one step: as bounds on the joints' velocity, and as the check of a stop."""

import math
from collections.abc import Sequence

import numpy as np

from velocity_kinematics.control.braking import Braking
from velocity_kinematics.control.limits.margins import Kind, Margins
from velocity_kinematics.control.status import Status
from velocity_kinematics.model.arrays import Array, joined, norm

STANDOFF = 5e-4  # rad of joint motion by which the arm rests short of a margin. A last stop may use half.
PARALLEL = 1e-3  # rad. A motion that is this near to parallel with a margin does not use it up.
SAG = 5e-3  # rad of joint motion by which the measured arm may sag into a margin, as friction and noise do.
EARLY = 0.1  # s before a moving obstacle arrives by which the arm rests, or keeps ahead of it.
EVASION_TIME = 0.4  # s: the time constant with which an arm that evades takes on the obstacle's speed.
REGAIN = 16.0  # rad by which a slide leaves a margin, for each rad of the standoff that it has lost.


class Stack:
    """Rows of margins, which were taken after the joints had moved by `moved` within the step."""

    def __init__(self, margins: Sequence[Margins], units: Array, moved: Array) -> None:
        self._margins, self._moved = margins, moved
        self._straight = min([each.straight for each in margins if each.after], default=math.inf)
        self.gradients = gradients = joined([each.gradients for each in margins])
        nearest = [
            each.distances if each.commanded is None else np.minimum(each.distances, each.commanded)
            for each in margins
        ]
        self._distances = joined(nearest) - gradients.dot(moved)
        self._slopes = np.sqrt((gradients * gradients).dot(units * units))
        self.gaps: Array = self._distances - STANDOFF * self._slopes
        """What is left of each margin before the arm rests."""
        if any(each.reserve for each in margins):
            self.gaps -= joined([np.full(len(each.distances), each.reserve) for each in margins])
        self._approach: Array | None = None
        """How fast each margin shrinks while the arm rests. An obstacle that recedes may stop at any time."""
        if any(each.drift is not None for each in margins):
            drifts = [0.0 * each.distances if each.drift is None else each.drift for each in margins]
            self._approach = np.maximum(-joined(drifts), 0.0)

    def bounds(self, braking: Braking, wanted: Array) -> tuple[Array, Array]:
        """G and c, so that G q̇ ≥ −c keeps every margin. Rest always keeps them."""
        gradients, stop = self.gradients, braking.stop(braking.velocity)
        if (length := norm(stop)) > self._straight:
            # A margin that curves toward zero, by more than a stop may use, gets its gradient at the end.
            unused = np.minimum(self._room(stop), self._slopes * (0.5 * STANDOFF))
            turned = np.minimum(2.0 * self._curves(stop) + unused, 0.0)
            gradients = gradients + turned[:, None] * (stop / length**2)
        if length and min(self.gaps.tolist()) < 0.0 and (speed := norm(wanted)):
            # A tool that presses on a margin regains its standoff as it slides, so no error adds up. An arm
            # that has sagged into one must leave it, whether it presses or not.
            pressing = (self.gradients.dot(wanted) + self.parallel(wanted)) / -speed
            away = np.maximum(np.minimum(pressing, -REGAIN * self.gaps), REGAIN * self._sagged())
            gradients = gradients - np.minimum(np.maximum(away, 0.0), self._slopes)[:, None] * (stop / length)
        gaps, closing = np.maximum(self.gaps, 0.0), -gradients.dot(braking.velocity)
        if self._approach is None:
            return gradients, braking.allowed(gaps, closing)
        return gradients, np.maximum(braking.allowed(gaps, closing + self._approach) - self._approach, 0.0)

    def evasion(self, sidestep: bool) -> tuple[Array, Array, int] | None:
        """G and c, so that G q̇ ≥ −c keeps clear of what approaches; and the most urgent row.

        `None` if rest does that. With `sidestep`, the arm leaves the obstacle's path as fast as it retreats.
        """
        if (approach := self._approach) is None:
            return None
        allowed = np.maximum((self.gaps - approach * EARLY) / EVASION_TIME - approach, -2.0 * approach)
        rows, urgent = approach > 0.0, int(allowed.argmin())
        if allowed[urgent] >= 0.0:
            return None
        (margins, own), gradients, bounds = self._find(urgent), self.gradients[rows], allowed[rows]
        if sidestep and margins.aside and (aside := margins.aside(own)) is not None:
            share = min(norm(aside) / (norm(self.gradients[urgent]) or 1.0), 1.0)
            gradients, bounds = np.vstack([gradients, aside]), np.append(bounds, share * allowed[urgent])
        return gradients, bounds, urgent

    def meeting(self, rates: Array, velocity: Array) -> tuple[float, int] | None:
        """The seconds until the arm must rest for what approaches and is not outrun, and its row."""
        if (approach := self._approach) is None:
            return None
        catching_up = (approach > 0.0) & (self.gradients.dot(rates) < approach)
        closing = approach - 0.5 * np.minimum(self.gradients.dot(velocity), 0.0)
        seconds = np.divide(self.gaps, closing, out=np.full(len(closing), np.inf), where=catching_up)
        return max(seconds.item(row := int(seconds.argmin())) - EARLY, 0.0), row

    def passed_by(self, stop: Array) -> int | None:
        """A row that this motion from the step's start takes too near to zero, or further below."""
        left = self._room(stop) + self.gradients.dot(stop)
        if norm(stop) > self._straight:
            left += np.minimum(self._curves(stop), 0.0)
        return int((left / (self._slopes + 1e-300)).argmin()) if min(left.tolist()) < 0.0 else None

    def parallel(self, motion: Array) -> Array:
        """The change of each margin that counts as none in this motion of the joints."""
        return np.asarray(self._slopes * (PARALLEL * norm(motion)))

    def cause(self, row: int) -> tuple[Status, str]:
        margins, own = self._find(row)
        return margins.cause(own)

    def _find(self, row: int) -> tuple[Margins, int]:
        for each in self._margins:
            if row < len(each.distances):
                break
            row -= len(each.distances)
        return each, row

    def kind(self, rows: Sequence[int]) -> Kind:
        """The highest of these rows. One beyond the last is a joint's speed."""
        kinds = [each.kind for each in self._margins for _ in range(len(each.distances))]
        return max([kinds[row] for row in rows if row < len(kinds)], default=Kind.SPEED)

    def _sagged(self) -> Array | float:
        """How much deeper than its command the measured arm is in each obstacle's margin, less `SAG`."""
        if all(each.commanded is None for each in self._margins):
            return 0.0
        depths = [
            np.minimum(each.commanded, 0.0) - each.distances
            if each.commanded is not None and each.kind is Kind.OBSTACLE
            else 0.0 * each.distances
            for each in self._margins
        ]
        return np.asarray(joined(depths) - SAG * self._slopes)

    def _room(self, stop: Array) -> Array:
        """How much of each margin this stop may use."""
        return np.asarray(np.maximum(self._distances - self._slopes * (0.5 * STANDOFF), self.parallel(stop)))

    def _curves(self, motion: Array) -> Array:
        """What the margins gain over a motion from the step's start, beyond what their gradients say."""
        motion = motion - self._moved
        linear = [each.distances + each.gradients.dot(motion) for each in self._margins]
        pairs = zip(self._margins, linear, strict=True)
        return joined([each.after(motion) - line if each.after else 0.0 * line for each, line in pairs])
