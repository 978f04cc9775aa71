"""Whether the arm is where it was told to be.

The servo integrates from its own commands: adding q̇·dt to the measured angles would turn lag into lost
speed, and droop into endless sinking. The measured angles serve to notice when the two have parted.
"""

import math

import numpy as np

from velocity_kinematics.model.arrays import Array
from velocity_kinematics.model.chain import Chain
from velocity_kinematics.servo.bounds import endless, shortest, tolerance_units
from velocity_kinematics.servo.settings import ServoSettings

# s by which a healthy arm, with its driver and its joint states, may trail its command.
_LAG = 0.15
# s after which a stopped arm has caught up.
_SETTLING = 0.5
# rad. Less change than this at rest is encoder noise.
_NOISE = 3e-4
# An arm that did not follow is tried at this speed (rad/s), so a controller that wakes up has little to
# catch up with. It is trusted again after following for this many rest tolerances.
PROBE_SPEED = 0.1
_PROBE_TRAVEL = 4.0


class Follower:
    """Compares the measured posture with the commanded one."""

    def __init__(self, chain: Chain) -> None:
        self._names, self._units = chain.joint_names, tolerance_units(chain)
        self._per_unit, self._least_unit = 1.0 / self._units, float(self._units.min())
        self._endless = endless(chain)
        self.laggard: str | None = None
        """The joint that fell behind, until the arm is seen to follow again."""
        self.braking = False
        """Whether it fell behind in the present motion."""
        self._recent_speed = 0.0
        self._rested = 0.0
        self._trailing = self._closest = self._settled = self._start = np.zeros(len(self._names))

    def restart(self, measured: Array) -> Array:
        """Take the measured posture as the command."""
        self.braking, self._rested = False, 0.0
        self._closest = np.zeros_like(measured)
        self._settled = self._start = measured.copy()
        return measured.copy()

    def while_moving(
        self, measured: Array, commanded: Array, speed: float, settings: ServoSettings, dt: float
    ) -> None:
        """Set `braking` if a joint is further behind than lag explains."""
        self._rested = -1.0
        self._recent_speed = max(speed, self._recent_speed * math.exp(-dt / _LAG))
        tolerance = settings.max_following_error
        if self.laggard is not None:
            tolerance = min(tolerance, settings.rest_tolerance)
        self._trailing = measured - commanded
        if math.hypot(*self._trailing.tolist()) > tolerance * self._least_unit:
            excess = np.abs(self._error(measured, commanded)) - _LAG * self._recent_speed
            if (excess > tolerance * self._units).any() and not self.braking:
                self.laggard, self.braking = self._names[(excess * self._per_unit).argmax()], True
        if self.laggard is not None and not self.braking:
            travel = np.abs(self._error(measured, self._start)) * self._per_unit
            if travel.max() > _PROBE_TRAVEL * settings.rest_tolerance:
                self.laggard = None

    def at_rest(
        self, measured: Array, commanded: Array, starting: bool, settings: ServoSettings, dt: float
    ) -> Array:
        """The posture to hold or to start from: the commanded one, unless someone has moved the arm."""
        error = np.abs(self._error(measured, commanded)) * self._per_unit
        if self._rested < 0.0:
            self._rested = 0.0
            self._closest = np.abs(shortest(self._trailing, self._endless)) * self._per_unit
        self._rested += dt
        self._recent_speed *= math.exp(-dt / _LAG)
        settled = self._rested > _SETTLING
        # An arm that is catching up comes ever closer. One that does not, or is still away, was moved.
        self._closest = np.minimum(self._closest, error)
        if self.braking or (error if settled else error - self._closest).max() > settings.rest_tolerance:
            return self.restart(measured)
        if not settled:
            self._settled = measured.copy()
        elif starting:
            nudge = self._error(measured, self._settled)
            if (np.abs(nudge) > _NOISE * self._units).any():
                self._settled = measured.copy()
                return commanded + nudge  # The droop between the two stays what it was.
        return commanded

    def _error(self, measured: Array, commanded: Array) -> Array:
        return shortest(measured - commanded, self._endless)
