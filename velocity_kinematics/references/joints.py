"""The references of a jog and of a posture."""

import math

import numpy as np

from velocity_kinematics.model.arrays import Array
from velocity_kinematics.references.commands import JogCommand, PostureCommand, capped
from velocity_kinematics.references.reference import Clock, Reference, Target

# s. A target that replaces another within this time belongs to a stream: one of 10 Hz may lose a sample.
_STREAM_GAP = 0.25


class JogReference(Reference[JogCommand, Array]):
    def target(self, command: JogCommand, q: Array, clock: Clock, slides: bool) -> Target:
        rates, share = capped(command.velocity.tolist())
        return Target(rates, share=share)


class PostureReference(Reference[PostureCommand, Array]):
    """Postures that keep changing, as a leader arm's do, are a stream, which always slides.

    It is interpolated and not predicted: any target may be the last, and the joints must stop there.
    """

    def __init__(self) -> None:
        self._target = self._step = np.empty(0)
        self._changed, self._interval = -math.inf, math.inf

    def target(self, command: PostureCommand, q: Array, clock: Clock, slides: bool) -> Target:
        target = capped(command.position.tolist())[0]
        if not np.array_equal(target, self._target):
            interval = clock.time - self._changed
            self._step = target - self._aim(clock.time) if interval < _STREAM_GAP else np.zeros_like(q)
            self._target, self._changed, self._interval = target, clock.time, interval
        aim, way = self._aim(clock.time + clock.dt), target - q
        error = np.clip(aim - q, np.minimum(way, 0.0), np.maximum(way, 0.0))
        return Target(
            np.zeros_like(q), error, self._interval < _STREAM_GAP, final=np.array_equal(aim, target)
        )

    def _aim(self, time: float) -> Array:
        """It moves on to the newest target in as much time as that took to come."""
        return self._target - self._step * max(1.0 - (time - self._changed) / self._interval, 0.0)
