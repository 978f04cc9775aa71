"""How stiff a contact is, from the first moments of it."""

from collections import deque

import numpy as np

from velocity_kinematics.model.arrays import Array

# N/m. Too high an estimate makes the force loop slow and too low a one unstable, so it starts high.
FIRST_GUESS, _SOFTEST, _STIFFEST = 100e3, 4e3, 150e3
# s over which changes are taken: enough for the softest contact to rise above the sensor's noise.
_SPAN = 0.1
# s of contact after which the estimate is kept, if the force has by then come near its setpoint.
_LEARNING_TIME = 0.4
# N²·s of evidence that the first guess is worth, and that a finished estimate needs.
_PRIOR, _ENOUGH = 2e-3, 0.03
# m²·s of sliding that it takes to believe in a slope.
_SLOPE_PRIOR = 1e-9


class Stiffness:
    """Least squares for Δdepth = Δforce / k + slope · Δslide, so that wiping does not mislead it.

    The depth is fitted to the force, not the reverse: on a stiff surface the encoders are the noisier.
    """

    def __init__(self) -> None:
        self.value = FIRST_GUESS
        self._recent: deque[tuple[float, Array]] = deque()
        self._normal = np.diag([_PRIOR, *[_SLOPE_PRIOR] * 3])
        self._right = np.array([_PRIOR / FIRST_GUESS, 0.0, 0.0, 0.0])
        self._time = 0.0
        self._done = False

    def learn(self, force: float, depth: float, slide: Array, near_setpoint: bool, dt: float) -> None:
        """One cycle in contact: the tool's position along the press, and across it."""
        if self._done:
            return
        self._time += dt
        sample = np.array([depth, force, *slide])
        self._recent.append((self._time, sample))
        while self._recent[0][0] < self._time - _SPAN:
            self._recent.popleft()
        change = sample - self._recent[0][1]
        self._normal += np.outer(change[1:], change[1:] * dt)
        self._right += change[1:] * (change[0] * dt)
        compliance = np.linalg.solve(self._normal, self._right)[0]
        self.value = 1.0 / min(max(compliance, 1.0 / _STIFFEST), 1.0 / _SOFTEST)
        self._done = near_setpoint and self._time > _LEARNING_TIME and self._normal[0, 0] > _ENOUGH
