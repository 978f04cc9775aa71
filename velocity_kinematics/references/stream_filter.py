"""From the samples of a moving target to a smooth guess of where it is now, and how fast it moves."""

import math

import numpy as np

from velocity_kinematics.model.arrays import Array
from velocity_kinematics.model.se3 import rotation_of, rotation_vector
from velocity_kinematics.references.stream_clock import StreamClock
from velocity_kinematics.references.stream_estimate import MotionEstimate, transition

# s. The correction that a sample brings is blended in with this time constant, which keeps the samples'
# noise out of the joints' accelerations.
_BLEND = 0.048
# m/rad. A turn counts like the motion of a point this far from its axis.
_LEVER = 0.2
_TO_TWIST = np.repeat([1.0 / _LEVER, 1.0], 3)


class VectorFilter:
    """Follows a stream of vectors, whose entries are of comparable size.

    While the samples describe a smooth motion, the prediction and its rate are continuous. When they
    jump or stop dead, so does the prediction. That of a dead stream is its last sample, at rest.
    """

    def __init__(self) -> None:
        self.clock = StreamClock()
        self._seen: tuple[float, list[float]] | None = None
        self._estimate: MotionEstimate
        self._ahead = 0.0

    def update(self, value: Array, stamp: float, now: float) -> bool:
        """Take the newest sample at time `now`. False if it is a repeat, or older than one before it."""
        seen, self._seen = self._seen, (stamp, value.tolist())
        if seen == self._seen:
            return False
        fresh, period = self.clock.dead(now), self.clock.period
        taken = self.clock.admit(stamp, now)
        if taken is None:
            return False
        if fresh:
            self._estimate = MotionEstimate(value, taken)
        smooth = not fresh and self._estimate.add(value, taken, period)
        before = self._extrapolate(now, self._ahead) if smooth else None
        self._last, self._taken, self._arrival = value, taken, now
        self._derivatives, self._correction = self._estimate.derivatives, np.zeros((2, len(value)))
        if before is not None:
            self._correction = before - self._extrapolate(now, self._ahead)
        return True

    def dead(self, now: float) -> bool:
        """Whether the samples have stopped coming, or never came."""
        return self.clock.dead(now)

    def predict(self, time: float, ahead: float = 0.0) -> tuple[Array, Array]:
        """The value and its rate, `ahead` seconds after a time from the last `update` on."""
        self._ahead = ahead
        if self.clock.dead(time):
            return self._last, np.zeros_like(self._last)
        motion = self._extrapolate(time, ahead)
        return motion[0], motion[1]

    def _extrapolate(self, time: float, ahead: float) -> Array:
        """The estimate, carried on in time, plus what is left of the last correction.

        That fades with a damping ratio of 1/√2, which gives the least error for its acceleration.
        """
        spent = max(time - self._arrival, 0.0) / _BLEND
        cosine, sine = math.exp(-spent) * math.cos(spent), math.exp(-spent) * math.sin(spent)
        fading = np.array([[cosine + sine, sine * _BLEND], [-2.0 * sine / _BLEND, cosine - sine]])
        motion: Array = transition(time + ahead - self._taken)[:2].dot(self._derivatives)
        motion += fading.dot(self._correction)
        return motion


class StreamFilter:
    """Follows a stream of poses, as `VectorFilter` follows vectors.

    The rotations enter as the sum of the turns from each sample to the next, which has no wrap-around.
    """

    def __init__(self) -> None:
        self._filter = VectorFilter()
        self._pose = np.eye(4)
        self._stamp = math.nan
        self._rotation = np.eye(3)
        self._turned = [0.0, 0.0, 0.0]

    def update(self, pose: Array, stamp: float, now: float) -> None:
        """Take the newest 4×4 sample at time `now`. A repeat, or one older than another, is ignored."""
        if stamp == self._stamp and (pose is self._pose or np.array_equal(pose, self._pose)):
            return
        self._pose, self._stamp = pose, stamp
        rotation = pose[:3, :3]
        turn = rotation_vector(rotation.dot(self._rotation.T))
        turned = [before + _LEVER * more for before, more in zip(self._turned, turn, strict=True)]
        if self._filter.update(np.array(turned + pose[:3, 3].tolist()), stamp, now):
            self._rotation, self._turned = rotation, turned

    def dead(self, now: float) -> bool:
        """Whether the samples have stopped coming, or never came."""
        return self._filter.dead(now)

    def overdue(self, now: float) -> bool:
        return self._filter.clock.overdue(now)

    def predict(self, time: float, ahead: float = 0.0) -> tuple[Array, Array, Array]:
        """The rotation, the position and the twist (ω, then the origin's velocity), in base axes."""
        value, rate = self._filter.predict(time, ahead)
        (x, y, z), (x0, y0, z0) = value[:3].tolist(), self._turned
        turn = rotation_of(((x - x0) / _LEVER, (y - y0) / _LEVER, (z - z0) / _LEVER))
        return turn.dot(self._rotation), value[3:], rate * _TO_TWIST
