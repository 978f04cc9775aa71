"""The speed along a press that makes the force follow its setpoint."""

import math
from collections import deque

import numpy as np

from velocity_kinematics.contact.context import JobContext
from velocity_kinematics.contact.stiffness import Stiffness
from velocity_kinematics.contact.vectors import across, capped, smoothing
from velocity_kinematics.model.arrays import Array

_INTEGRAL_SHARE = 0.2  # The integral gain over the square of `force_gain`: just short of oscillating.
_USUAL_DELAY = 0.03  # s that an arm itself takes to react, of those that the defaults suit.
_PREDICTED_SHARE = 0.6  # Of the force in transit. Less lets a hard surface bounce; more is slow on a slope.
_LEAD_FILTER = 0.008  # s over which the force's rate is smoothed.
_RETREAT_SPEED = 0.02  # m/s: the limit on backing off, unless `approach_speed` is higher.
_LOSS_TIME = 0.1  # s without force after which the contact is lost, and not just rough.
_SLOW_SLIDE = 0.005  # m/s. Below this an error is put down to a surface that moves; above, to its slope.
_STEEPEST = 0.3  # The most slope that is followed, about 17°.
# A force that swings to and fro about its mean by this share of the setpoint, and by twice `contact_force`,
# with at most this time (s) for each swing, shows a surface that is stiffer than it was.
_SWING, _SWING_TIME = 0.1, 0.2


class ForceLaw:
    """v = g (e + lead · ė) / k + an integral, for the force error e and the contact's stiffness k.

    The integral learns the surface's slope, not the speed that the slope takes. It therefore stays right
    when a wipe turns round or stops.
    """

    def __init__(self) -> None:
        self.touching = False
        self._stiffness = Stiffness()
        self._smooth = 0.0
        self._free_time = 0.0
        self._integral = np.zeros(4)  # Per `_SLOW_SLIDE`, then the slope's three.
        self._swings = _Swings()
        self._in_transit: deque[tuple[float, Array]] = deque()  # When the tool was sent where.

    def speed(self, wanted: float, force: float, normal: Array, slide: Array, context: JobContext) -> float:
        """Along the unit `normal`, with which the tool presses with `force` and slides at `slide`."""
        settings, latency = context.settings, context.cycle.latency
        # The peak at first contact grows with the speed and with the time until the arm reacts.
        approach = settings.approach_speed * _USUAL_DELAY / (_USUAL_DELAY + latency)
        if not self._is_touching(force, min(settings.contact_force, 0.5 * wanted), context.dt):
            self._in_transit.clear()
            return approach
        if self._swings.go_on(force, max(_SWING * wanted, 2.0 * settings.contact_force), context.dt):
            self._stiffness, self._swings = Stiffness(), _Swings()
        position = context.measured[:3, 3]
        near = abs(wanted - force) < 0.2 * wanted
        self._stiffness.learn(force, normal.dot(position), across(position, normal), near, context.dt)
        force += _PREDICTED_SHARE * self._stiffness.value * self._depth_in_transit(normal, context)
        error = wanted - force

        share = smoothing(context.dt, _LEAD_FILTER)
        rate = (force - self._smooth) * share / context.dt
        self._smooth += rate * context.dt
        gain = settings.force_gain / self._stiffness.value
        feedback = gain * (error - settings.force_lead * rate) + self._integral.item(0) * _SLOW_SLIDE
        retreat = max(_RETREAT_SPEED, settings.approach_speed)
        if -retreat < gain * error + self._integral.item(0) * _SLOW_SLIDE < approach:
            # Only as far as the servo carried the last command out, so nothing winds up at a limit.
            step = (
                _INTEGRAL_SHARE * settings.force_gain * gain * error * context.dt * context.cycle.last_scale
            )
            causes = np.array([_SLOW_SLIDE, *slide])
            self._integral += causes * (step / causes.dot(causes))
            self._integral[1:] = capped(self._integral[1:], _STEEPEST)
        return min(max(feedback, -retreat), approach) + float(self._integral[1:].dot(slide))

    def interrupt(self) -> None:
        """The press has ended. If the next one starts in contact, it is the same surface."""
        self._integral[:] = 0.0
        self._free_time = _LOSS_TIME
        self._in_transit.clear()

    def _depth_in_transit(self, normal: Array, context: JobContext) -> float:
        """How much deeper the steps go that the controller has not played yet: a Smith predictor."""
        steps, position, latency = self._in_transit, context.commanded[:3, 3], context.cycle.latency
        steps.append((context.now, position))
        while steps[0][0] < context.now - latency:
            steps.popleft()
        way = position - steps[0][1]
        return float(normal.dot(way) - self._integral[1:].dot(way))

    def _is_touching(self, force: float, threshold: float, dt: float) -> bool:
        if force > threshold:
            if not self.touching:
                self._stiffness = Stiffness()
            if not self.touching or self._free_time >= _LOSS_TIME:
                self._smooth = force
            self.touching, self._free_time = True, 0.0
        elif self.touching:
            self._free_time += dt
            if self._free_time > _LOSS_TIME:
                self.touching = False
                self._integral[:] = 0.0
        return self.touching


class _Swings:
    """Notices a force loop that oscillates."""

    def __init__(self) -> None:
        self._mean: float | None = None
        self._above = False
        self._count = 0
        self._since = math.inf  # s since the last swing

    def go_on(self, force: float, size: float, dt: float) -> bool:
        """Whether the force has passed its mean by `size` three times running, each time the other way."""
        mean = force if self._mean is None else self._mean
        self._mean, self._since = mean + (force - mean) * smoothing(dt, _SWING_TIME), self._since + dt
        if abs(force - mean) > size and (force > mean) != self._above:
            self._count = self._count + 1 if self._since < _SWING_TIME else 1
            self._above, self._since = force > mean, 0.0
        return self._count >= 3
