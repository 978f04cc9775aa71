"""The joints' velocity from step to step: ramped toward each plan, and steered onto the path."""

import math

import numpy as np

from velocity_kinematics.model.arrays import Array
from velocity_kinematics.model.posture import Posture
from velocity_kinematics.servo.heading import Heading, bend_along_path, heading_of
from velocity_kinematics.servo.pace import Pace
from velocity_kinematics.servo.path_error import PathError
from velocity_kinematics.servo.planner import Plan, Planner, Situation
from velocity_kinematics.servo.ramp import coasting_share, nearest_to_path, ramp_share
from velocity_kinematics.servo.status import Status
from velocity_kinematics.servo.task import LOST

# Feedback fades out for singular values below this, where a small error would take a large motion.
_FEEDBACK_FADE = 0.02
# Feedback is at most this share of the joints' speed: it steers, but never drives, so a stop is exact.
_MOST_STEERING = 0.2
# The present motion may be this much faster than its safe pace before it is braked instead of turned.
_OVERSPEED = 1.02
# rad/s. A last check that changes the velocity by more than this has taken the tool off its path.
_CORRECTED = 1e-4


class Drive:
    """The state of a motion. `velocity` = `rates` + steering, where the rates are what serves the command."""

    def __init__(self, names: tuple[str, ...]) -> None:
        self._names = names
        self.velocity = self.rates = self.last_direction = np.zeros(len(names))
        self.speed = 0.0
        self.path_error = PathError()
        self._on_path_at: Posture | None = None
        """Where the rates gave the tool a twist that it is to keep; `None` in a jog."""
        self._turning = False

    def toward(self, plan: Plan, planner: Planner, at: Situation) -> Array:
        """The next velocity. If it falls short of the plan, the plan's pace is given the reason."""
        heading, speed, posture = plan.heading, plan.pace.speed, at.inverse.posture
        has_path = (self._on_path_at if heading is None else plan.twist) is not None
        on_path = has_path and planner.settings.law == "path"
        velocity = rates = np.zeros(len(self._names)) if heading is None else heading.direction * speed
        meant = None
        if heading is not None and plan.twist is not None:
            velocity = rates + self._steering(heading, speed, planner, at)
            if (load := planner.guard.velocity_load(velocity)) > 1.0:
                velocity, rates, speed = velocity / load, rates / load, speed / load
            meant = plan.twist if speed == heading.speed else plan.twist * (speed / heading.speed)
        if not planner.guard.can_change(self.velocity, velocity, at.dt):
            velocity, rates, meant = self._ramp(plan, rates, meant, on_path, planner, at)

        if heading is not None:
            self._turning, self.last_direction = plan.turning, heading.direction
        if has_path:
            meant = posture.jacobian.dot(rates) if meant is None else meant
            self.path_error.expect(posture, meant, self._turning, at.dt)
        else:
            self.path_error.clear()
        self._on_path_at = posture if on_path else None
        self.rates = rates
        return velocity

    def commit(self, velocity: Array, wanted: Array) -> None:
        """Take the velocity that is sent, which the last checks may have changed from what was `wanted`."""
        if velocity is not wanted and math.dist(velocity.tolist(), wanted.tolist()) > _CORRECTED:
            self.rates, self._on_path_at = velocity, None
        self.velocity, self.speed = velocity, math.hypot(*velocity.tolist())

    def _steering(self, heading: Heading, speed: float, planner: Planner, at: Situation) -> Array:
        """What turns a step along the tangent into a step along the path, and makes up for past errors."""
        error, gain = self.path_error.value, min(planner.settings.pose_gain, 0.5 / at.dt)
        if error is None or planner.settings.law != "path":
            steering = np.zeros(len(self._names))
        else:
            steering = at.inverse.damped(error * gain, _FEEDBACK_FADE)
        if heading.slowing is not None:
            steering -= heading.slowing * (0.5 * at.dt * speed * speed)
        size, most = math.hypot(*steering.tolist()), _MOST_STEERING * speed
        return steering if size <= most else steering * (most / size)

    def _coast(self, on_path: bool, at: Situation) -> tuple[Array, Heading | None]:
        """The rates that keep the tool's present twist at the new posture."""
        inverse, before = at.inverse, self._on_path_at
        if not on_path or before is None or not self.speed:
            return self.velocity, heading_of(self.velocity)
        twist = before.jacobian.dot(self.rates)
        if self._turning:
            twist = twist.reshape(2, 3).dot(before.rotation).dot(inverse.posture.rotation.T).ravel()
        wanted = inverse.rows.dot(twist)
        drift = wanted - inverse.rows.dot(inverse.posture.jacobian.dot(self.rates))
        rates = self.rates + inverse.damped(drift, LOST)
        heading = heading_of(rates)
        if heading is not None:
            gains = inverse.gains_for(wanted, inverse.left.dot(wanted))
            bend_along_path(heading, inverse, gains, self._turning or inverse.task.in_tool_axes)
        return rates, heading

    def _ramp(
        self, plan: Plan, target: Array, meant: Array | None, on_path: bool, planner: Planner, at: Situation
    ) -> tuple[Array, Array, Array | None]:
        """First keep to the present path, then use what acceleration is left to go toward the target.

        Both ends serve a twist exactly, so the tool's twist goes from the one to the other on a straight
        line. A change of speed stays on the path, and a corner is rounded and not chased afterwards.
        """
        least, greatest = planner.guard.reachable(self.velocity, at.dt)
        coast, present = self._coast(on_path, at)
        steering = np.zeros_like(coast)
        if present is not None:
            steering = self._steering(present, self.speed, planner, at) if on_path else steering
            share = coasting_share(coast, steering, least, greatest)
            if share is None:
                rows, jacobian = at.inverse.rows, at.inverse.posture.jacobian
                rates, share = nearest_to_path(rows @ jacobian, rows @ jacobian @ coast, least, greatest)
                plan.pace.limit(0.0, Status.ACCELERATION_LIMIT, self._names[np.abs(rates - coast).argmax()])
                return rates, coast * share, None
            coast = coast * share
            if plan.pace.speed:
                # The present motion can stop in time, and so can the target, but a blend of them may not.
                safe = Pace(self.speed / _OVERSPEED)
                planner.pacer.look_ahead(safe, present, at.gaps, at.clearances, at.dt)
                if safe.status is not Status.OK:
                    target, meant = np.zeros_like(target), None
                    plan.pace.limit(0.0, safe.status, safe.subject)

        blend, joint = ramp_share(coast + steering, target + steering, least, greatest)
        rates = coast + blend * (target - coast)
        if meant is not None:
            meant = blend * meant + (1.0 - blend) * at.inverse.posture.jacobian.dot(coast)
        if blend < 1.0 and plan.heading is not None and rates.dot(plan.heading.direction) < plan.pace.speed:
            plan.pace.limit(0.0, Status.ACCELERATION_LIMIT, self._names[joint])
        return rates + steering, rates, meant
