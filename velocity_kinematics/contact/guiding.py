"""Hand guiding: the tool yields to a push as if through a thick fluid."""

import numpy as np

from velocity_kinematics.analysis.scaling import AXES
from velocity_kinematics.contact.context import JobContext
from velocity_kinematics.contact.force_sensor import Load
from velocity_kinematics.contact.vectors import across, beyond, smoothing
from velocity_kinematics.model.arrays import Array

_INERTIA_TIME = 0.02  # s: mass over damping. It takes out noise; more would make a firm grip oscillate.


class Guiding:
    """v = (smoothed load − dead band) / damping. Nothing is integrated, so nothing can drift."""

    def __init__(self) -> None:
        self.on = False
        self._smooth = np.zeros((2, 3))

    def switch(self, on: bool) -> None:
        if on != self.on:
            self.on, self._smooth = on, np.zeros((2, 3))

    def steer(self, twist: Array, load: Load, pressing_along: Array | None, context: JobContext) -> Array:
        """The rows ω and v in base axes, with the allowed axes given to the hand."""
        settings = context.settings
        push = load.force if pressing_along is None else across(load.force, pressing_along)
        self._smooth += (np.array([load.moment, push]) - self._smooth) * smoothing(context.dt, _INERTIA_TIME)
        axes = context.commanded[:3, :3] if settings.guide_axes_frame == "tool" else np.eye(3)
        allowed = np.array([axis in settings.guide_axes for axis in AXES]).reshape(2, 3)
        moment, force = (self._smooth @ axes) * allowed
        angular = beyond(moment, settings.torque_dead_band) / settings.guide_angular_damping
        linear = beyond(force, settings.force_dead_band) / settings.guide_damping
        guided: Array = np.where(allowed, [angular, linear], twist @ axes) @ axes.T
        return guided
