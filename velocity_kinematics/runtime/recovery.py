"""When the servo could not go on with a motion, the controller ends it, and the servo starts anew."""

import math

import numpy as np

from velocity_kinematics.control.servo import Servo
from velocity_kinematics.model.arrays import Array
from velocity_kinematics.runtime.outputs.output import Commands, Output
from velocity_kinematics.runtime.outputs.way_back import WayBack

_SETTLING_TIME = 0.1  # s for the arm's lag to run out and for the queued messages to drain.


class Recovery:
    """While it is `under_way`, the servo does not step."""

    def __init__(self, servo: Servo, output: Output) -> None:
        self.stall = 0.0
        """The length of the stall that is being waited out, in s."""
        self._servo, self._output = servo, output
        self._left, self._at_once = 0.0, False
        self._way_back: WayBack | None = None

    @property
    def under_way(self) -> bool:
        return self._left > 0.0 or self._way_back is not None

    def begin(self, stall: float = 0.0, posture_known: bool = True, at_once: bool = False) -> None:
        """Leave the arm to its controller. Unless `posture_known`, the servo starts from a measurement.

        `at_once` ends a velocity without a ramp, for a simulated arm that has been reset and stands still.
        """
        self._at_once, self._way_back = at_once, None
        self.stall = max(stall, self.stall if self.under_way else 0.0)
        rest, duration = self._output.abandon() if self._output.active else (self._servo.position, 0.0)
        # Where the controller stops is a better start than the measured posture, which holds the arm's sag.
        if not posture_known or rest is None or not np.isfinite(rest).all():
            self._servo.reset()
            self._output.last_position = None
        elif not self._servo.at_rest or not np.array_equal(rest, self._servo.position):  # type: ignore[arg-type]
            self._servo.reset(rest)
        self._left = max(self._left, max(duration - stall, 0.0) + _SETTLING_TIME)

    def lead_back(self, setpoint: Array, to: Array, dt: float) -> None:
        """Take the controllers' setpoint back to an arm that did not follow it."""
        self.stall, self._way_back = 0.0, WayBack(self._servo, setpoint, to, dt)

    def wait(self, now: float, dt: float) -> Commands | None:
        """Returns what leads a setpoint back, or brakes a controller that does not stop by itself."""
        if self._way_back:
            commands = self._output.lead_back(self._way_back, now, dt)
            self._way_back = self._way_back if self._output.active else None
            return commands
        commands = self._output.brake(math.inf if self._at_once else dt)
        self._left = self._left - dt if commands is None else max(self._left, _SETTLING_TIME)
        return commands
