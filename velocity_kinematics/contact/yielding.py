"""Guiding and complying: the admittance on some axes or all, with no force or a spring as its set point."""

import numpy as np

from velocity_kinematics.analysis.scaling import AXES
from velocity_kinematics.contact.admittance import Admittance
from velocity_kinematics.contact.context import JobContext
from velocity_kinematics.contact.force_sensor import Load
from velocity_kinematics.contact.governor import Governor
from velocity_kinematics.contact.vectors import UNITS, beyond, smoothing
from velocity_kinematics.model.arrays import Array, norm

# Slow enough for a rigid grasp, which couples all axes, and quick to become light in a hand.
_BANDWIDTH, _MEMORY = 0.5, 0.12
_SMOOTHING = 0.02  # s. It keeps noise inside the dead bands. More would make a firm grip oscillate.
_FIRST_SPEED = 0.003  # m/s at which a command sets off, since the tool may be holding something rigid.
_STALL = 0.7  # Share of `max_force` and `max_torque` with which a command pushes on what is in its way.
# A tool that is pressed on something cannot drift away, and a peg needs a fine touch. So it has this share of
# the dead bands, and the slope takes the press for a twist of this many m/s.
_FINE, _ADVANCE = 0.1, 0.01
_RELAXED = 0.05  # N, in `UNITS`. A spring that pulls with less has returned, so that the arm can rest.


class Yielding:
    """Lives for as long as the tool is guided or complies without a break."""

    def __init__(self) -> None:
        self.displacement = np.zeros(6)
        """How far the springs are stretched."""
        self.strained = False
        """Whether the load holds the user's twist back."""
        self._law, self._governor = Admittance(_BANDWIDTH, _MEMORY), Governor()
        self._smooth = np.zeros(6)

    def share(self, twist: Array, load: Load, axes: Array, context: JobContext) -> float:
        """How much of the user's twist is allowed, by the load on the axes that yield."""
        settings, wrench = context.settings, axes @ load.wrench
        used = max(norm(wrench[:3]) / settings.max_torque, norm(wrench[3:]) / settings.max_force)
        margin = 1.0 - used / _STALL
        self.strained = margin < 0.5 and bool(twist.any())
        return self._governor.share(twist, margin, _FIRST_SPEED, 0.0, context.dt)

    def velocity(
        self, twist: Array, load: Load, axes: Array, springs: Array, pressed: Array, context: JobContext
    ) -> Array:
        """What to add to the user's twist. `axes` projects on those that yield, and `springs` on theirs.

        `pressed` is the axis along which a complying tool presses on something, or zero.
        """
        self._smooth += (load.wrench - self._smooth) * smoothing(context.dt, _SMOOTHING)
        settings, wrench = context.settings, axes @ self._smooth
        if speed := norm(twist[3:]):  # A drawer's friction is to be overcome, not yielded to.
            against = min(max(-float(wrench[3:] @ twist[3:]) / speed, 0.0), _STALL * settings.max_force)
            wrench[3:] += axes[3:, 3:] @ twist[3:] * (against / speed)
        band = _FINE if pressed.any() else 1.0
        felt = np.append(
            beyond(wrench[:3], band * settings.torque_dead_band),
            beyond(wrench[3:], band * settings.force_dead_band),
        )
        stiffness = np.repeat(settings.compliance_stiffness[::-1], 3)
        error = felt - axes @ (stiffness * self.displacement)
        damping = np.repeat((settings.guide_angular_damping, settings.guide_damping), 3)
        size, twist = norm(error / UNITS), twist + _ADVANCE * pressed
        # The last of a spring's pull says nothing about the stiffness, and would make the tool heavy.
        learn = load.is_current(context) and not _RELAXED < size < settings.contact_force
        feedback = axes @ self._law.feedback(error, damping, context, learn=learn, driven=bool(twist.any()))
        feedback *= size > _RELAXED
        velocity: Array = feedback + axes @ self._law.steer(feedback, twist, bool(felt.any()), context)
        moved = springs @ velocity * (context.cycle.last_scale * context.dt)
        self.displacement = (self.displacement + moved) * (stiffness > 0.0)
        return velocity


def guided_axes(context: JobContext) -> Array:
    """The projector on `guide_axes`."""
    settings = context.settings
    frame = np.kron(
        np.eye(2), context.commanded[:3, :3] if settings.guide_axes_frame == "tool" else np.eye(3)
    )
    return np.asarray(frame * [axis in settings.guide_axes for axis in AXES] @ frame.T)
