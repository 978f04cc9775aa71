"""The joints' velocity from step to step: ramped toward each plan, and steered onto the path."""

import math

import numpy as np

from velocity_kinematics.control.heading import Heading, path_heading, straight_heading
from velocity_kinematics.control.pace import Pace
from velocity_kinematics.control.path_error import PathError
from velocity_kinematics.control.planner import Plan, Planner, Situation
from velocity_kinematics.control.ramp import coasting_share, nearest_to_path, ramp_share
from velocity_kinematics.control.status import Status
from velocity_kinematics.control.task import LOST
from velocity_kinematics.kinematics.arrays import Array

# Feedback fades out for singular values below this, where a small error would take a large motion.
_FEEDBACK_FADE = 0.02
# Feedback is at most this share of the joints' speed: it steers, but never drives, so a stop is exact.
_MOST_STEERING = 0.2
# The present motion may be this much faster than its safe pace before it is braked instead of turned.
_OVERSPEED = 1.02


class Drive:
    """The state of a motion. `velocity` = `rates` + steering, where the rates are what serves the command."""

    def __init__(self, names: tuple[str, ...]) -> None:
        self._names = names
        self.velocity = self.rates = self.last_direction = np.zeros(len(names))
        self.speed = 0.0
        self.path_error = PathError()
        self._twist: Array | None = None
        """The tool's twist that the rates gave, in tool axes if it is turning; `None` in a jog."""
        self._turning = False

    def toward(self, plan: Plan, planner: Planner, at: Situation) -> Array:
        """The next velocity. If it falls short of the plan, the plan's pace is given the reason."""
        heading, speed = plan.heading, plan.pace.speed
        on_path = planner.settings.law == "path" and (plan.twist is not None or heading is None)
        target = np.zeros_like(self.rates) if heading is None else heading.direction * speed
        meant = None if plan.twist is None or heading is None else plan.twist * (speed / heading.speed)
        steering = self._steering(heading, speed, planner, at) if on_path else 0.0
        velocity = target + steering
        if (excess := (np.abs(velocity) / planner.bounds.velocity).max()) > 1.0:
            velocity, target, meant = (
                velocity / excess,
                target / excess,
                None if meant is None else meant / excess,
            )
        if (np.abs(velocity - self.velocity) > planner.bounds.acceleration * at.dt).any():
            velocity, target, meant = self._ramp(plan, target, meant, on_path, planner, at)
        if heading is not None:
            self._turning, self.last_direction = plan.turning, heading.direction

        posture = at.inverse.posture
        twist = posture.jacobian.dot(target)
        if heading is not None and plan.twist is None:
            self.path_error.clear()
        else:
            self.path_error.expect(posture, twist if meant is None else meant, self._turning, at.dt)
        if self._turning:
            twist = twist.reshape(2, 3).dot(posture.rotation).ravel()
        self._twist = twist if on_path and (heading is not None or self._twist is not None) else None
        self.rates = target
        return velocity

    def commit(self, velocity: Array, wanted: Array) -> None:
        """Take the velocity that is sent, which the last checks may have changed from what was `wanted`."""
        if velocity is not wanted and np.abs(velocity - wanted).max() > 1e-4:
            self.rates, self._twist = velocity, None
        self.velocity, self.speed = velocity, math.sqrt(velocity.dot(velocity))

    def _steering(self, heading: Heading | None, speed: float, planner: Planner, at: Situation) -> Array:
        """What turns a step along the tangent into a step along the path, and makes up for past errors."""
        if heading is None or heading.chord is None:
            return np.zeros_like(self.rates)
        steering = heading.chord * (at.dt * speed * speed)
        if self.path_error.value is not None:
            gain = min(planner.settings.pose_gain, 0.5 / at.dt)
            steering += at.inverse.damped(self.path_error.value * gain, _FEEDBACK_FADE)
        size, most = math.sqrt(steering.dot(steering)), _MOST_STEERING * speed
        return steering if size <= most else steering * (most / size)

    def _coast(self, on_path: bool, at: Situation) -> tuple[Array, Heading | None]:
        """The rates that keep the tool's present twist at the new posture."""
        if not on_path or self._twist is None or not self.speed:
            return self.velocity, straight_heading(self.velocity)
        inverse, twist = at.inverse, self._twist
        if self._turning:
            twist = twist.reshape(2, 3).dot(inverse.posture.rotation.T).ravel()
        wanted = inverse.rows.dot(twist)
        drift = wanted - inverse.rows.dot(inverse.posture.jacobian.dot(self.rates))
        rates = self.rates + inverse.damped(drift, LOST)
        gains = inverse.gains_for(wanted, inverse.left.dot(wanted))
        return rates, path_heading(rates, inverse, gains, self._turning or inverse.task.in_tool_axes)

    def _ramp(
        self, plan: Plan, target: Array, meant: Array | None, on_path: bool, planner: Planner, at: Situation
    ) -> tuple[Array, Array, Array | None]:
        """First keep to the present path, then use what acceleration is left to go toward the target.

        Both ends serve a twist exactly, so the tool's twist goes from the one to the other on a straight
        line. A change of speed stays on the path, and a corner is rounded and not chased afterwards.
        """
        least, greatest = planner.bounds.reachable(self.velocity, at.dt)
        coast, present = self._coast(on_path, at)
        steering = np.zeros_like(coast)
        if present is not None:
            steering = self._steering(present, self.speed, planner, at)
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
