"""The one law of contact. Pressing, guiding and complying differ only in their axes and set points.

    v = Y s + S u,    s = e + lead · ė

e is the error of the wrench, and u the twist that the user asks for. Both have six values, angular first.

The mobility Y, the inverse of the damping, is the bandwidth over the contact's stiffness K, so the loop is
the same on foam and on steel. K solves K ⟨v vᵀ⟩ K = ⟨ṡ ṡᵀ⟩. That is a ratio of amplitudes, which no delay
misleads: whatever rings faster than the bandwidth raises its own damping. A force that stays while the tool
yields, as a hand's does, lowers the damping to its least.

The slope S is the integral action: how far a stiff contact turns the tool aside for each metre of u. Since it
is no velocity, it stays right when the user stops or turns round.
"""

import numpy as np

from velocity_kinematics.contact.context import JobContext
from velocity_kinematics.contact.vectors import UNITS, capped, smoothing
from velocity_kinematics.model.arrays import Array, norm

_FIRST_GUESS = 100e3  # N/m. Too high a stiffness makes the loop slow, and too low a one unstable.
_STIFFEST = 2e6  # N/m. A force that jumps for some other reason must not freeze the tool.
_NOISE = 5.0  # N/s. Slower changes of the force say little about the stiffness.
_FILTER = 0.015  # s: each of the two low-passes that keep the sensor's noise out of the stiffness.
# Times the bandwidth: the fastest rise of a force that counts as stiffness, if the tool is driven and if not.
# A faster one is a push, and would keep the tool heavy for long.
_RISE_DRIVEN, _RISE_FREE = 4.0, 1.5
_INTEGRAL = 0.2  # The rate at which the slope is learned, over `force_gain`: just short of oscillating.
_FADING_FREE, _FADING_LIGHT = 2.0, 20.0  # 1/s at which the slope goes without contact, and in a hand.
_SLOW = 0.004  # m/s. A slower twist says little about the slope.
_STEEPEST = 1.5  # The most slope, 56°.
_ALL = np.eye(6)


class Admittance:
    """One contact, which the tool meets at `velocity`. Its state is scaled by `UNITS`.

    The `bandwidth` is a share of `force_gain`, and the stiffness is that of the last `memory` seconds.
    """

    def __init__(self, bandwidth: float, memory: float, velocity: Array | float = 0.0) -> None:
        self.mobility = np.zeros((6, 6))
        self._bandwidth, self._memory, self._velocity = bandwidth, memory, velocity * UNITS
        self._errors: list[Array] = []  # The last, and low-passed once and twice.
        self._velocities, self._trend = [self._velocity] * 2, np.zeros(6)
        self._changes, self._motions = np.zeros((2, 6, 6))  # ⟨ṡ ṡᵀ⟩ and ⟨v vᵀ⟩
        self._slope, self._light = np.zeros((2, 6, 6))  # `_light` projects on what has the least damping.

    def feedback(
        self, error: Array, damping: Array, context: JobContext, *, learn: bool = True, driven: bool = True
    ) -> Array:
        """Y s for a smoothed error, with at least this `damping` on each axis."""
        dt, lead, share = context.dt, context.settings.force_lead, smoothing(context.dt, _FILTER)
        bandwidth = self._bandwidth * context.settings.force_gain * context.promptness
        error, first = error / UNITS, not self._errors
        before = self._errors or [error] * 3
        self._errors = [error, *_twice_filtered(error, before[1:], share)]
        self._velocities = _twice_filtered(self._velocity, self._velocities, share)
        trend = (self._errors[2] - before[2]) / dt
        change, self._trend = trend + lead * (trend - self._trend) / dt, trend
        if trend @ error > 0.0:
            change = capped(
                change, (_RISE_DRIVEN if driven else _RISE_FREE) * bandwidth * norm(self._errors[1])
            )
        if learn or first:
            self._learn(change, self._velocities[1], smoothing(dt, self._memory))
            self._set_mobility(bandwidth, np.sqrt(damping) / UNITS)
        return np.asarray(self.mobility @ (error + lead * (error - before[0]) / dt) / UNITS)

    def steer(self, feedback: Array, twist: Array, touching: bool, context: JobContext) -> Array:
        """S u, once S has learned from the `feedback` that is used in this step."""
        self._velocity, twist = feedback * UNITS * context.cycle.last_scale, twist * UNITS
        free, fading = (self._light, _FADING_LIGHT) if touching else (_ALL, _FADING_FREE)
        cause = twist / (twist @ twist + _SLOW**2)
        aside = self._velocity - free @ self._velocity
        aside -= twist * (twist @ aside / (twist @ twist or 1.0))
        rate = _INTEGRAL * context.settings.force_gain * context.promptness
        self._slope += np.outer(aside, cause) * (rate * context.dt)
        self._slope -= free @ self._slope * smoothing(context.dt, 1.0 / fading)
        self._slope *= _STEEPEST / max(norm(self._slope.ravel()), _STEEPEST)
        return np.asarray(self._slope @ twist / UNITS)

    def _learn(self, change: Array, velocity: Array, share: float) -> None:
        self._changes += (np.outer(change, change) - self._changes) * share
        self._motions += (np.outer(velocity, velocity) - self._motions) * share

    def _set_mobility(self, bandwidth: float, root_damping: Array) -> None:
        # With ⟨ṡ ṡᵀ⟩ = L Lᵀ, K⁻¹ = L⁻ᵀ √(Lᵀ ⟨v vᵀ⟩ L) L⁻¹.
        root = np.linalg.cholesky(self._changes + _ALL * _NOISE**2)
        values, vectors = np.linalg.eigh(
            root.T @ (self._motions + _ALL * (_NOISE / _FIRST_GUESS) ** 2) @ root
        )
        vectors = np.linalg.solve(root.T, vectors)
        compliance = (vectors * np.sqrt(np.abs(values))) @ vectors.T + _ALL / _STIFFEST
        # In these coordinates, the least damping is a mobility of one.
        values, vectors = np.linalg.eigh(bandwidth * compliance * np.outer(root_damping, root_damping))
        twists = vectors / root_damping[:, None]
        self.mobility = (twists * np.minimum(values, 1.0)) @ twists.T
        self._light = (twists * (values >= 1.0)) @ (vectors.T * root_damping)


def _twice_filtered(value: Array, before: list[Array], share: float) -> list[Array]:
    once = before[0] + (value - before[0]) * share
    return [once, before[1] + (once - before[1]) * share]
