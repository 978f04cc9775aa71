"""Pressing: the admittance along one direction, with a force as its set point."""

import math

import numpy as np

from velocity_kinematics.contact.admittance import Admittance
from velocity_kinematics.contact.context import TOOL, JobContext
from velocity_kinematics.contact.force_sensor import Load
from velocity_kinematics.contact.governor import Governor
from velocity_kinematics.contact.reports import Fault, Report
from velocity_kinematics.contact.vectors import UNITS, smoothing
from velocity_kinematics.control.status import Status
from velocity_kinematics.errors import InputError
from velocity_kinematics.model.arrays import Array, norm

_LEAST_FORCE = 1e-6  # N. Less is a zero with rounding in it, and has no direction.
_SAME_DIRECTION = 0.9  # cos 26°. A press that turns by more than this at once is on another surface.
_PULL = 2.0  # Times `force_dead_band`: the pull on the tool that shows a sensor with the wrong sign.
_BANDWIDTH, _MEMORY = 0.8, 0.3  # See `Admittance`.
_SMOOTHING = 0.01  # s. It is short, for the first touch of steel.
_DAMPING = np.full(6, 50.0)  # N·s/m at least. No hand has to feel it.
_RETREAT_SPEED = 0.02  # m/s: the limit on backing off, unless `approach_speed` is higher.
_LOSS_TIME = 0.1  # s without force after which the contact is lost, and not just rough.
_TOLERANCE = 0.5  # Share of the force by which it may be off before a wipe only creeps.
_USUAL_SLOPE = 0.5  # A wipe sets off so slowly that this slope would use up that tolerance.
# A wipe that sinks by so many m without contact, or down a slope of more than this (35°), has met an edge.
_DEEPEST_STEP, _STEEPEST = 0.003, 0.7


class Pressing:
    """A press is in force while its stream goes on. One that has failed waits for the stream to end."""

    def __init__(self) -> None:
        self.failure: Report | None = None
        self.touching = False
        self._force: Array | None = None
        self._frame = TOOL
        self._asked_at = -math.inf
        self._axis = np.zeros(6)
        self._law, self._governor = Admittance(_BANDWIDTH, _MEMORY), Governor()
        self._smooth, self._felt_at = 0.0, -math.inf
        self._held_at: Array | None = None  # Where the force last crossed its setpoint, or the press began.
        self._slid_at: Array | None = None  # Where the tool last touched, if it was wiping then.
        self._was_short = True

    @property
    def asked(self) -> bool:
        return self._force is not None

    def ask(self, force: Array, frame: str, most: float, now: float) -> None:
        """What the tool should exert on the world, in the frame's axes. Zero ends the press."""
        size = norm(force)
        if size >= most:
            raise InputError(f"a press of {size:g} N is not below max_force, {most:g} N")
        if size < _LEAST_FORCE:
            self.cancel()
            self.failure = None
        else:
            self._force, self._frame, self._asked_at = force.copy(), frame, now

    def cancel(self) -> None:
        self._force = self._held_at = self._slid_at = None
        self._governor, self.touching = Governor(), False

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

    def axis(self, context: JobContext) -> Array:
        """The unit twist along which the tool presses, in base axes."""
        assert self._force is not None
        pose, cycle = context.commanded, context.cycle
        if self._frame:
            pose = cycle.frames.base_T_frame(self._frame, cycle.commanded, context.now)
        axis = np.append(np.zeros(3), pose[:3, :3] @ self._force / norm(self._force))
        if axis @ self._axis < _SAME_DIRECTION:
            self._law, self._held_at, self._slid_at = Admittance(_BANDWIDTH, _MEMORY), None, None
        self._axis = axis
        return axis

    def share(self, twist: Array, load: Load, context: JobContext) -> float:
        """How much of a twist across the press is allowed. Until the first touch, that is all."""
        assert self._force is not None
        if not self.touching and self._slid_at is None:
            return 1.0
        tolerance = _TOLERANCE * norm(self._force)
        margin = 1.0 - abs(norm(self._force) + float(load.wrench @ self._axis)) / tolerance
        step = tolerance * float(self._axis @ self._law.mobility @ self._axis) / _USUAL_SLOPE
        return self._governor.share(twist, margin, step, context.settings.approach_speed, context.dt)

    def velocity(self, twist: Array, load: Load, context: JobContext) -> Array:
        """Along the press, while the tool moves across it with `twist`."""
        assert self._force is not None
        settings, axis = context.settings, self._axis
        wanted, force = norm(self._force), -float(load.wrench @ axis)
        if self._held_at is None:  # The press begins, perhaps in contact.
            self._smooth = force
        if felt := force > min(settings.contact_force, 0.5 * wanted):
            self._felt_at = context.now
        self.touching = context.is_fresh(self._felt_at, _LOSS_TIME)
        self._require_progress(wanted, force, context)
        # The peak at first contact grows with the speed and with the time until the arm reacts.
        approach = settings.approach_speed * context.promptness
        self._smooth += (force - self._smooth) * smoothing(context.dt, _SMOOTHING)
        if not self.touching:
            self._law = Admittance(_BANDWIDTH, _MEMORY, axis * approach)
            return axis * approach
        error = wanted - self._smooth  # Within the noise, it says nothing about the stiffness.
        learn = load.is_current(context) and abs(error) > settings.contact_force
        feedback = self._law.feedback(axis * error, _DAMPING, context, learn=learn)
        slide = norm(twist[3:]) * _USUAL_SLOPE * felt
        retreat = max(_RETREAT_SPEED, settings.approach_speed)
        speed = min(max(float(axis @ feedback), -retreat - slide), approach + slide)
        sinking = float(axis @ self._law.steer(axis * speed, twist, felt, context))
        if felt and sinking <= _STEEPEST * norm(twist * UNITS):
            self._slid_at = context.commanded[:3, 3] if twist.any() else None
        return np.asarray(axis * (speed + sinking))

    def _require_progress(self, wanted: float, force: float, context: JobContext) -> None:
        position, normal, settings = context.commanded[:3, 3], self._axis[3:], context.settings
        if self._held_at is None or (force < wanted) != self._was_short:
            self._held_at, self._was_short = position, force < wanted
        if force < -_PULL * settings.force_dead_band:
            reason = f"the sensor reads a pull of {-force:.3g} N; check its sign and its tare"
        elif self._slid_at is not None and normal @ (position - self._slid_at) > _DEEPEST_STEP:
            reason = "the surface has ended"
        elif abs(normal @ (position - self._held_at)) > settings.approach_distance:
            reason = f"{wanted:g} N not found within approach_distance, {settings.approach_distance:g} m"
        else:
            return
        self.failure = Report(Status.PRESS_FAILED, reason)
        raise Fault(Status.PRESS_FAILED, reason)
