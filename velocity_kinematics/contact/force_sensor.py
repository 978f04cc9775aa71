"""From a force sensor's readings to what the world exerts on the tool: less bias, less the tool's weight."""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from velocity_kinematics.contact.context import TOOL, JobContext
from velocity_kinematics.contact.reports import Fault, Report
from velocity_kinematics.contact.vectors import cross
from velocity_kinematics.control.status import Status
from velocity_kinematics.errors import InputError
from velocity_kinematics.model.arrays import Array, norm

_TARE_TIME = 0.25  # s of readings in a tare: at 125 Hz, that leaves a sixth of the noise.
_MOST_READINGS = 2500  # Enough for that at 10 kHz; it bounds the memory while the clock stands.
_STEADY = 0.25  # Of `force_dead_band`: by how much the two halves of a tare's readings may differ.
_ABOUT_ZERO = 0.75  # Of the dead bands: a bias that passes by a dip of the noise is still inside them.
_CURRENT = 0.025  # s: a period of the slowest force sensors.
_HUGE = 1e9  # N or N·m: beyond every sensor, and far from overflowing when squared.


@dataclass(frozen=True, eq=False, slots=True)
class Load:
    """What the world exerts on the tool, about the tool point and in base axes."""

    moment: Array
    force: Array
    received: float

    @property
    def wrench(self) -> Array:
        return np.concatenate([self.moment, self.force])

    def is_current(self, context: JobContext) -> bool:
        """A reading that is held up seems to stay while the tool yields, and so seems soft."""
        return context.is_fresh(self.received, _CURRENT)


def weight(base_T_tool: Array, mass: float, centre: Sequence[float], gravity: Sequence[float]) -> Array:
    """The rows moment and force of the tool's weight, about the tool point and in base axes."""
    force = np.multiply(mass, gravity)
    return np.array([cross(base_T_tool[:3, :3].dot(centre), force), force])


def to_sensor(wrench: Array, base_T_tool: Array, base_T_sensor: Array) -> Array:
    """Those two rows about the sensor's origin and in its axes."""
    moment, force = wrench
    lever = base_T_tool[:3, 3] - base_T_sensor[:3, 3]
    return np.asarray(np.array([moment + cross(lever, force), force]) @ base_T_sensor[:3, :3])


def _is_about_zero(load: Load, context: JobContext) -> bool:
    moment, force, settings = norm(load.moment), norm(load.force), context.settings
    return max(moment / settings.torque_dead_band, force / settings.force_dead_band) < _ABOUT_ZERO


class ForceSensor:
    """Readings are taken at any time, and turned into a `load` in the cycle."""

    def __init__(self) -> None:
        self.load: Load | None = None
        """The newest, however old."""
        self.trouble: Report | None = Report(Status.NO_WRENCH, "none has arrived")
        """Why `load` is not the present one."""
        self.sizes: tuple[float, float] | None = None
        """Of the moment at the sensor and of the force, while the readings are fresh, in whatever frame."""
        self.zeroed = False
        """Whether it has been tared or has read about zero: until then, a reading may be all bias."""
        self.expected = False
        """Whether the user relies on it, so that the arm waits for its first reading."""
        self._readings: deque[tuple[float, Array]] = deque(maxlen=_MOST_READINGS)
        self._frame = TOOL
        self._bias = np.zeros((2, 3))
        self._is_new = False
        self._model: object = None

    def take(self, wrench: Array, frame: str, now: float) -> None:
        """A finite (moment, force) about the frame's origin and in its axes."""
        if frame != self._frame:  # A bias belongs to its frame.
            self._frame, self._bias, self.zeroed = frame, np.zeros((2, 3)), False
            self._readings.clear()
        self._readings.append((now, wrench.clip(-_HUGE, _HUGE).reshape(2, 3)))
        while not 0.0 <= now - self._readings[0][0] <= _TARE_TIME:
            self._readings.popleft()
        self._is_new = True

    def update(self, context: JobContext) -> None:
        if not self._readings:
            return
        settings = context.settings
        model = settings.invert_wrench, settings.tool_mass, settings.tool_centre_of_mass, settings.gravity
        if model != self._model:  # The load changes with it at once, and a guided arm would set off.
            self._model, self.zeroed, self._is_new = model, False, True
        received, reading = self._readings[-1]
        if not context.is_fresh(received, settings.wrench_timeout):
            self.trouble, self.sizes = Report(Status.NO_WRENCH, "the sensor is silent"), None
        elif self._is_new:
            try:
                base_T_sensor = context.base_T(self._frame)
            except Fault as fault:  # The tool's weight stays in, since its direction is not known.
                moment, force = (-reading if settings.invert_wrench else reading) - self._bias
                self.trouble = fault.report
            else:
                unbiased = self._unweighted(reading, base_T_sensor, context) - self._bias
                moment, force = unbiased @ base_T_sensor[:3, :3].T
                lever = base_T_sensor[:3, 3] - context.measured[:3, 3]
                self.load = Load(moment + cross(lever, force), force, received)
                self.trouble, self._is_new = None, False
                self.zeroed = self.zeroed or _is_about_zero(self.load, context)
            self.sizes = norm(moment), norm(force)

    def tare(self, context: JobContext) -> Array:
        """Take the last readings, less the tool's weight, as the bias. Returns by how much it changed."""
        self.update(context)
        if self.trouble:
            raise InputError(f"cannot tare: {self.trouble.message}")
        readings = np.array([reading for _, reading in self._readings])
        half = math.ceil(len(readings) / 2)
        change = norm(readings[:half, 1].mean(axis=0) - readings[-half:, 1].mean(axis=0))
        if change > _STEADY * context.settings.force_dead_band:
            raise InputError(f"cannot tare: the force has just changed by {change:.1f} N; let it settle")
        before = self._bias
        self._bias = self._unweighted(readings.mean(axis=0), context.base_T(self._frame), context)
        self.zeroed = self._is_new = True
        return self._bias - before

    def _unweighted(self, reading: Array, base_T_sensor: Array, context: JobContext) -> Array:
        settings = context.settings
        signed = -reading if settings.invert_wrench else reading
        if not settings.tool_mass:
            return signed
        carried = weight(context.measured, settings.tool_mass, settings.tool_centre_of_mass, settings.gravity)
        return signed - to_sensor(carried, context.measured, base_T_sensor)
