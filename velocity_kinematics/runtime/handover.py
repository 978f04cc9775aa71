"""Between the servo and its controllers: where a motion starts, when it may, and which readings to trust."""

import math

import numpy as np

from velocity_kinematics.contact.reports import Report
from velocity_kinematics.control.servo import Servo
from velocity_kinematics.control.status import Status
from velocity_kinematics.model.arrays import Array
from velocity_kinematics.runtime.commands.requests import nearest_turn
from velocity_kinematics.runtime.outputs.output import Output

_SETPOINT_AGE = 0.3  # s after our last command, by when the setpoint that a controller reports is its last.


class Handover:
    """A reading holds the arm's sag, and may be old or made up by a relay. A setpoint is neither."""

    def __init__(self, servo: Servo, output: Output) -> None:
        self.silent_for = math.inf
        """The seconds since the last command to the controllers."""
        self.believed: Array | None = None
        """The last reading at which the arm was taken to follow."""
        self._servo, self._output = servo, output
        self._jumped_to: Array | None = None  # While this reading is repeated to the digit, it is a relay's.

    def take_over(self, measured: Array) -> Report | None:
        """Put the resting servo at the setpoint, if that is known. Or else say why nothing may start."""
        servo, output = self._servo, self._output
        if output.running_goal:
            return Report(Status.CONTROLLER_BUSY, output.running_goal)
        if self._reports_count and (unsettled := output.read_unsettled()):
            return unsettled
        if (setpoint := self.setpoint(measured)) is None:
            return None
        if (joint := servo.following.beyond_sag(measured, setpoint, servo.settings)) is not None:
            gap = (
                f"{abs(measured[joint] - setpoint[joint]):.3g} {'m' if servo.arm.prismatic[joint] else 'rad'}"
            )
            name = servo.arm.joint_names[joint]
            return Report(Status.NOT_FOLLOWING, f"{name} is reported {gap} from its controller's setpoint")
        if self._reports_count:
            servo.reset(setpoint)
        return None

    def setpoint(self, measured: Array) -> Array | None:
        """Where the controllers hold the arm. A joint of which that is unknown has the servo's position."""
        setpoint = self._output.setpoint if self._reports_count else self._output.last_position
        if setpoint is None and self._jumped_to is not None and np.array_equal(measured, self._jumped_to):
            setpoint = self._output.last_position
        if setpoint is None:
            return None
        own = self._servo.position
        setpoint = np.where(np.isnan(setpoint), measured if own is None else own, setpoint)
        return nearest_turn(setpoint, measured, self._servo.arm) if self._reports_count else setpoint

    def is_held(self, measured: Array, setpoint: Array) -> bool:
        """For an arm that did not follow. One that is held lies between where it was and its setpoint.

        Any other reading has jumped, and no setpoint may go to it.
        """
        servo, was = self._servo, setpoint if self.believed is None else self.believed
        was, now = (nearest_turn(each - servo.following.sag, setpoint, servo.arm) for each in (was, measured))
        between = np.clip(now, np.minimum(was, setpoint), np.maximum(was, setpoint))
        held = servo.following.beyond_sag(now, between, servo.settings) is None
        self._jumped_to = None if held else measured
        return held

    @property
    def _reports_count(self) -> bool:
        """Whether to go by what the controllers report, if anything, and not by our last command."""
        output = self._output
        return not output.active and (self.silent_for >= _SETPOINT_AGE or not output.has_trajectory)
