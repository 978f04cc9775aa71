"""The value of a sampled signal and its first three derivatives, without knowing its noise."""

import math

import numpy as np
from scipy.special import factorial

from velocity_kinematics.model.arrays import Array

# Each Kalman filter takes one derivative for white noise: (which one, the filter's bandwidth in rad/s).
_MODELS = ((1, 1.0), (2, 2.0), (2, 6.0), (3, 6.0), (3, 12.0), (4, 11.0), (4, 17.0), (4, 28.0), (4, 50.0))
# s. The period at which those bandwidths hold. They grow slowly with the rate.
_NOMINAL_PERIOD = 0.02
# rad/s. An acceleration is expected to swing back as a hand's does. A polynomial would run off in a gap.
_SWING = 4.5
# s, and at least this many samples: how long a filter's misses are remembered.
_MEMORY, _FEWEST_REMEMBERED = 0.4, 8
# How strongly the best filter is preferred: one that misses by twice as much in the square gets under 1%.
_SHARPNESS = 7.0
# A miss of this many times the usual one is not part of a smooth motion.
_SURPRISE = 6.0
# m/s² or rad/s². Nor is what this acceleration explains a surprise, as when a hand sets off from rest.
_BRISK = 3.0
# m or rad. No arm resolves a smaller miss.
_FINEST = 2e-5

_DEPTH, _BANDWIDTH = (np.array(column) for column in zip(*_MODELS, strict=True))
# How often each filter integrates its noise, less one, to get each derivative.
_BELOW = _DEPTH[:, None] - 1 - np.arange(4)
_KEPT = (_BELOW >= 0).astype(float)
_GAIN = _KEPT / factorial(np.maximum(_BELOW, 0))
_POWER = np.maximum(_BELOW[:, :, None] + _BELOW[:, None, :] + 1, 1)
_DENSITY = _BANDWIDTH ** (2 * _DEPTH) * _NOMINAL_PERIOD
_NOISE = _DENSITY[:, None, None] * _GAIN[:, :, None] * _GAIN[:, None, :] / _POWER
# After a break, the value is known to one sample's noise, and the rest hardly at all.
_UNKNOWN = np.eye(4) * (_KEPT * np.array([1.0, 1e7, 1e7, 1e7]))[:, None, :]


def transition(seconds: float) -> Array:
    """The 4×4 matrix that carries a value and its derivatives on by this time, under x⁗ = −_SWING² ẍ."""
    cosine, sine = math.cos(_SWING * seconds), math.sin(_SWING * seconds) / _SWING
    second, third = (1.0 - cosine) / _SWING**2, (seconds - sine) / _SWING**2
    return np.array(
        [
            [1.0, seconds, second, third],
            [0.0, 1.0, sine, second],
            [0.0, 0.0, cosine, sine],
            [0.0, 0.0, -sine * _SWING**2, cosine],
        ]
    )


class MotionEstimate:
    """A bank of Kalman filters, from slow to quick, weighted by how well each foretold the last samples.

    A filter's gains depend only on the ratio of motion to noise, so the bank needs no units and no tuning.
    All channels share the weights, and should be of comparable size.
    """

    derivatives: Array
    """The value, velocity, acceleration and jerk at the last sample, as rows."""
    _states: Array
    _covariances: Array

    def __init__(self, value: Array, time: float) -> None:
        self._time = time
        self._value = value
        self._chord = np.zeros_like(value)
        self._scores = np.full(len(_MODELS), math.log(_FINEST**2))
        self._samples = 0
        self._restart(self._chord)

    def add(self, value: Array, time: float, period: float) -> bool:
        """Take in the next sample, and tell whether it continues a smooth motion."""
        # Samples that are timed by their arrival may come in a burst, which is no haste of the target.
        interval = max(time - self._time, 0.5 * period)
        chord_before, self._chord = self._chord, (value - self._value) / interval
        self._time, self._value = time, value

        ahead = transition(interval)
        states = ahead @ self._states
        covariances = ahead @ self._covariances @ ahead.T + _NOISE * interval**_POWER
        misses = value - states[:, 0]
        # After a lost sample, a miss grows with the square of the interval.
        squares = (misses * misses).sum(axis=1) * min(period / interval, 1.0) ** 4 + _FINEST**2
        limit = _SURPRISE**2 * math.exp(self._scores.min()) + (0.5 * _BRISK * period * period) ** 2
        # The mean of the logarithm is hardly moved by one jump, and lets a filter that was far off come back.
        self._samples += 1
        fading = max(min(interval / _MEMORY, 1.0 / _FEWEST_REMEMBERED), 1.0 / self._samples)
        self._scores += fading * (np.log(squares) - self._scores)
        if squares.min() > limit:
            self._restart(_agreed(chord_before, self._chord))
            return False

        gains = covariances[:, :, :1] / (covariances[:, :1, :1] + 1.0)
        self._states = states + gains * misses[:, None]
        self._covariances = covariances - gains * covariances[:, :1]
        weights = np.exp(_SHARPNESS * (self._scores.min() - self._scores))
        self.derivatives = (weights @ self._states.reshape(len(weights), -1)).reshape(4, -1) / weights.sum()
        return True

    def _restart(self, velocity: Array) -> None:
        self.derivatives = np.zeros((4, len(velocity)))
        self.derivatives[:2] = self._value, velocity
        self._states = _KEPT[:, :, None] * self.derivatives
        self._covariances = _UNKNOWN


def _agreed(before: Array, after: Array) -> Array:
    """The velocity that two successive chords both bear out: none after a jump from rest or a dead stop."""
    slower, faster = sorted((before, after), key=np.linalg.norm)
    sizes = math.sqrt(slower.dot(slower) * faster.dot(faster))
    return slower * (max(float(slower.dot(faster)), 0.0) / sizes) if sizes else np.zeros_like(slower)
