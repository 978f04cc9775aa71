"""Pressing: force along one direction, and the user's twist in the others."""

import math

import numpy as np

from velocity_kinematics.contact.context import TOOL, JobContext
from velocity_kinematics.contact.force_law import ForceLaw
from velocity_kinematics.contact.force_sensor import Load
from velocity_kinematics.contact.reports import Fault, Report
from velocity_kinematics.contact.vectors import across, length
from velocity_kinematics.control.status import Status
from velocity_kinematics.errors import InputError
from velocity_kinematics.model.arrays import Array

_LEAST_FORCE = 1e-6  # N. Less is a zero with rounding in it, and has no direction.
_SAME_DIRECTION = 0.9  # cos 26°. A press that turns by more than this at once is on another surface.
_PULL = 2.0  # Times `force_dead_band`: the pull on the tool that shows a sensor with the wrong sign.


class Pressing:
    """A press is in force while its stream goes on. One that has failed waits for the stream to end."""

    def __init__(self) -> None:
        self.failure: Report | None = None
        self._force: Array | None = None
        self._frame = TOOL
        self._asked_at = -math.inf
        self._law = ForceLaw()
        self._normal = np.zeros(3)
        self._held_at: Array | None = None  # Where the force last crossed its setpoint, or the press began.
        self._was_short = True

    @property
    def asked(self) -> bool:
        return self._force is not None

    def ask(self, force: Array, frame: str, most: float, now: float) -> None:
        """What the tool should exert on the world, in the frame's axes. Zero ends the press."""
        size = length(force)
        if size >= most:
            raise InputError(f"a press of {size:g} N is not below max_force, {most:g} N")
        if size < _LEAST_FORCE:
            self.cancel()
            self.failure = None
        else:
            self._force, self._frame, self._asked_at = force.copy(), frame, now

    def cancel(self) -> None:
        self._force = self._held_at = None
        self._law.interrupt()

    def expire(self, context: JobContext) -> bool:
        """Whether the stream has just stopped."""
        if context.is_fresh(self._asked_at, context.cycle.command_timeout):
            return False
        was_asked, self.failure = self.asked, None
        if was_asked:
            self.cancel()
        return was_asked

    def fail(self, report: Report) -> None:
        """Keep a stream that is running from pressing again."""
        if self.asked:
            self.failure = report

    def direction(self, context: JobContext) -> Array:
        """The unit vector along which the tool presses, in base axes."""
        assert self._force is not None
        frames = context.cycle.frames
        pose = (
            frames.base_T_frame(self._frame, context.cycle.commanded, context.now)
            if self._frame
            else context.commanded
        )
        return pose[:3, :3] @ (self._force / length(self._force))

    def steer(self, linear: Array, normal: Array, load: Load, context: JobContext) -> tuple[Array, Report]:
        """The tool's velocity, with its part along `normal` given to the force."""
        assert self._force is not None
        if normal.dot(self._normal) < _SAME_DIRECTION:
            self._law, self._held_at = ForceLaw(), None
        self._normal = normal
        wanted, force, slide = length(self._force), -float(load.force.dot(normal)), across(linear, normal)
        self._require_progress(wanted, force, context)
        velocity = slide + normal * self._law.speed(wanted, force, normal, slide, context)
        return velocity, Report(Status.PRESSING if self._law.touching else Status.APPROACHING)

    def _require_progress(self, wanted: float, force: float, context: JobContext) -> None:
        position, settings = context.commanded[:3, 3], context.settings
        if self._held_at is None or (force < wanted) != self._was_short:
            self._held_at, self._was_short = position, force < wanted
        if force < -_PULL * settings.force_dead_band:
            reason = f"the sensor reads a pull of {-force:.3g} N; check its sign and its tare"
        elif abs(self._normal.dot(position - self._held_at)) > settings.approach_distance:
            reason = f"{wanted:g} N not found within approach_distance, {settings.approach_distance:g} m"
        else:
            return
        self.failure = Report(Status.PRESS_FAILED, reason)
        raise Fault(Status.PRESS_FAILED, reason)
