"""The joints' velocity from step to step: ramped toward each reference, and steered onto the path."""

from __future__ import annotations

import math
from collections.abc import Sequence
from operator import sub
from typing import NamedTuple

import numpy as np

from velocity_kinematics.model.arrays import Array
from velocity_kinematics.model.se3 import pose_error
from velocity_kinematics.servo.bounds import Bounds
from velocity_kinematics.servo.direction import Reference
from velocity_kinematics.servo.look_ahead import Heading, along_path, heading_of
from velocity_kinematics.servo.settings import ServoSettings
from velocity_kinematics.servo.situation import Situation
from velocity_kinematics.servo.sliding import Denied
from velocity_kinematics.servo.solver import NoSolutionError, cheapest
from velocity_kinematics.servo.speed import Brakes, SpeedLimit
from velocity_kinematics.servo.status import Status
from velocity_kinematics.servo.task_space import LOST, Tools

# The path error is limited to this, about 1.5 mm on a 1 m arm, so that no large correction builds up.
_LARGEST_ERROR = 4e-3
# Feedback fades out for singular values below this, where a small error would take a large motion.
_FEEDBACK_FADE = 0.02
# Feedback is at most this share of the joints' speed: it steers, but never drives, so a stop is exact.
_MOST_STEERING = 0.2
# The present motion may be this much faster than is safe before it is braked instead of turned.
_OVERSPEED = 1.02
# It is one step old, so along a curved boundary it closes by this much per radian without being unsafe.
_STALE = 5e-3
# rad/s. A last check that changes the velocity by more than this has taken the tool off its path.
_CORRECTED = 1e-4
# Share of the feasible range that keeping to the path leaves at each end, so the ramp always has some room.
_RESERVE = 0.1
# Where the path cannot be kept: the weight of slowing down against that of leaving the path.
_SLOWING = 0.01
_FREE = 100.0


class Motion(NamedTuple):
    """What one step leaves to the next. `velocity` = `rates` + steering; the rates serve the command."""

    velocity: Array
    rates: Array
    heading: Heading | None
    """The last one that there was."""
    speed: float = 0.0
    tools: Tools | None = None
    """Where the step began; `None` if the tools have no path, as in a jog."""
    on_path: bool = False
    """Whether the rates gave the tools twists that they are to keep."""
    meant: Array | None = None
    """The twists that the step was meant to make, times its dt."""
    turning: Sequence[bool] = ()
    path_error: Array | None = None
    projection: Array | None = None
    steered: frozenset[int] = frozenset()
    denied: Denied = Denied()

    @classmethod
    def without_path(cls, velocity: Array, heading: Heading | None) -> Motion:
        return cls(velocity, velocity, _straight(heading), math.hypot(*velocity.tolist()))

    def sent_as(self, velocity: Array) -> Motion:
        """The motion, with the velocity that the last check has made of its own."""
        motion = self._replace(velocity=velocity, speed=math.hypot(*velocity.tolist()))
        if math.dist(velocity.tolist(), self.velocity.tolist()) > _CORRECTED:
            return motion._replace(rates=velocity, on_path=False)
        return motion

    def error_at(self, tools: Tools) -> Array | None:
        """The sum, over the steps, of the motion that was meant less the motion that came of it."""
        if self.tools is None or self.meant is None:
            return None
        meant = self.meant.tolist()
        missed: list[float] = []
        for index, start in enumerate(self.tools.postures):
            end = tools.postures[index]
            a, b, c, x, y, z = meant[6 * index : 6 * index + 6]
            if self.turning[index]:  # The chord of a helix.
                x, y, z = x + 0.5 * (b * z - c * y), y + 0.5 * (c * x - a * z), z + 0.5 * (a * y - b * x)
            missed += map(
                sub,
                (a, b, c, x, y, z),
                pose_error(start.rotation, start.position, end.rotation, end.position),
            )
        error: Array = tools.rows.dot(np.array(missed))
        if self.path_error is not None:
            error += self.path_error
        size = math.hypot(*error.tolist())
        return error if size <= _LARGEST_ERROR else error * (_LARGEST_ERROR / size)


class Ramp:
    """Holds what follows from the settings. It has no state."""

    def __init__(self, names: Sequence[str], settings: ServoSettings, bounds: Bounds, brakes: Brakes) -> None:
        self._names, self._settings, self._bounds, self._brakes = names, settings, bounds, brakes

    def toward(
        self, last: Motion, reference: Reference, limit: SpeedLimit, at: Situation
    ) -> tuple[Motion, SpeedLimit]:
        """The next motion, and `limit` with the reason if that falls short of it."""
        heading, speed, tools = reference.heading, limit.speed, at.inverse.tools
        has_path = last.on_path if heading is None else reference.twist is not None
        on_path = has_path and self._settings.law == "path"
        velocity = rates = np.zeros(len(self._names)) if heading is None else heading.direction * speed
        meant = None
        # While braking, the motion keeps the path that it had.
        path = last if heading is None else reference
        if heading is not None and reference.twist is not None:
            velocity = rates + self._steering(heading, speed, reference.projection, at)
            near_limit = speed * (1.0 + _MOST_STEERING) > self._bounds.least_velocity
            if near_limit and (load := max(self._bounds.velocity_loads(velocity))) > 1.0:
                velocity, rates, speed = velocity / load, rates / load, speed / load
            meant = reference.twist * (at.dt * speed / heading.speed)
        if not self._bounds.can_change(last.velocity, velocity, at.dt):
            velocity, rates, meant, cause = self._blend(last, path, rates, meant, on_path, at)
            if cause is not None and heading is not None and rates.dot(heading.direction) < limit.speed:
                limit = cause

        error = at.path_error
        if has_path and meant is None:
            meant = tools.jacobian.dot(rates) * at.dt
        if error is not None and reference.sliding is not None:
            error = error * ~reference.sliding
        motion = Motion(
            velocity,
            rates,
            heading or _straight(last.heading),
            math.hypot(*velocity.tolist()),
            tools if has_path else None,
            on_path,
            None if reference.self_correcting else meant,
            path.turning,
            error if has_path else None,
            path.projection,
            reference.steered,
            reference.denied,
        )
        return motion, limit

    def _steering(self, heading: Heading, speed: float, projection: Array | None, at: Situation) -> Array:
        """What turns a step along the tangent into a step along the path, and makes up for past errors."""
        if at.path_error is None or self._settings.law != "path":
            steering = np.zeros(len(self._names))
        else:
            gain = min(self._settings.pose_gain, 0.5 / at.dt)
            steering = at.inverse.damped(at.path_error * gain, _FEEDBACK_FADE)
            if projection is not None:
                steering = projection.dot(steering)
        if heading.slowing is not None:
            steering -= heading.slowing * (0.5 * at.dt * speed * speed)
        size, most = math.hypot(*steering.tolist()), _MOST_STEERING * speed
        return steering if size <= most else steering * (most / size)

    def _coast(self, last: Motion, projection: Array | None, at: Situation) -> tuple[Array, Heading | None]:
        """The rates that keep the tools' present twists at the new posture."""
        inverse, tools = at.inverse, at.inverse.tools
        assert last.tools is not None
        twist = last.tools.jacobian.dot(last.rates)
        for index, turns in enumerate(last.turning):
            if turns:
                part, before = twist[6 * index : 6 * index + 6].reshape(2, 3), last.tools.postures[index]
                part[:] = part.dot(before.rotation).dot(tools.postures[index].rotation.T)
        drift = inverse.damped(tools.rows.dot(twist - tools.jacobian.dot(last.rates)), LOST)
        rates = last.rates + (drift if projection is None else projection.dot(drift))
        if (heading := heading_of(rates)) is None:
            return rates, None
        wanted = tools.rows.dot(twist)
        gains = inverse.gains_for(wanted, inverse.left.dot(wanted))
        return rates, along_path(heading, inverse, gains, last.turning, projection)

    def _blend(
        self,
        last: Motion,
        path: Motion | Reference,
        target: Array,
        meant: Array | None,
        on_path: bool,
        at: Situation,
    ) -> tuple[Array, Array, Array | None, SpeedLimit | None]:
        """First keep to the present path, then use what acceleration is left to go toward the target.

        Both ends serve a twist exactly, so the tool's twist goes from the one to the other on a straight
        line. A change of speed stays on the path, and a corner is rounded and not chased afterwards.
        """
        least, greatest = self._bounds.reachable(last.velocity, at.dt)
        tools, cause = at.inverse.tools, None
        if on_path and last.on_path and last.speed:
            coast, present = self._coast(last, path.projection, at)
        else:
            coast, present = last.velocity, heading_of(last.velocity)
        steering = np.zeros(len(coast))
        if present is not None:
            steering = self._steering(present, last.speed, path.projection, at) if on_path else steering
            share = _coasting_share(coast, steering, least, greatest)
            if share is None:
                jacobian = tools.rows @ tools.jacobian * (coast != 0.0)
                rates, share = _nearest_to_path(jacobian, jacobian @ coast, least, greatest)
                joint = self._names[int(np.abs(rates - coast).argmax())]
                return rates, coast * share, None, SpeedLimit(0.0, Status.ACCELERATION_LIMIT, joint)
            coast = coast * share
            if target.any():
                # The present motion can stop in time, and so can the target, but a blend of them may not.
                now = SpeedLimit(last.speed / _OVERSPEED)
                safe = self._brakes.in_time(now, present, at.constraints, path.steered, at.dt, _STALE)
                if safe is not now:
                    target, meant, cause = np.zeros(len(coast)), None, safe

        blend, busiest = ramp_share(coast + steering, target + steering, least, greatest)
        rates = coast + blend * (target - coast)
        if meant is not None:
            meant = blend * meant + ((1.0 - blend) * at.dt) * tools.jacobian.dot(coast)
        if blend < 1.0 and cause is None:
            cause = SpeedLimit(0.0, Status.ACCELERATION_LIMIT, self._names[busiest])
        return rates + steering, rates, meant, cause


def _straight(heading: Heading | None) -> Heading | None:
    """Only the direction: what lay ahead is of another posture by the time that it is needed again."""
    return None if heading is None else Heading(heading.direction, 0.0)


def _range(start: Array, direction: Array, least: Array, greatest: Array) -> tuple[list[float], list[float]]:
    """For each joint, the lowest and highest t at which start + t·direction is inside the box."""
    lowest, highest = [], []
    for at, along, low, high in zip(
        start.tolist(), direction.tolist(), least.tolist(), greatest.tolist(), strict=True
    ):
        along = along if abs(along) > 1e-12 else 1e-12
        one, other = (low - at) / along, (high - at) / along
        lowest.append(one if along > 0.0 else other)
        highest.append(other if along > 0.0 else one)
    return lowest, highest


def _coasting_share(coast: Array, steering: Array, least: Array, greatest: Array) -> float | None:
    """The β ≥ 0 nearest to 1 with β·coast + steering in the box; `None` if the path cannot be kept."""
    lowest, highest = _range(steering, coast, least, greatest)
    low, high = max(0.0, *lowest), min(2.0, *highest)
    if low > high:
        return None
    reserve = _RESERVE * (high - low)
    return min(max(1.0, low + reserve), high - reserve)


def ramp_share(start: Array, target: Array, least: Array, greatest: Array) -> tuple[float, int]:
    """The largest α ≤ 1 with start + α(target − start) in the box, and the joint that sets it."""
    change = target - start
    pairs = zip(_range(start, change, least, greatest)[1], change.tolist(), strict=True)
    highest = [share if abs(each) >= 1e-9 else 1.0 for share, each in pairs]
    share = min(highest)
    return min(max(share, 0.0), 1.0), highest.index(share)


def _nearest_to_path(jacobian: Array, twist: Array, least: Array, greatest: Array) -> tuple[Array, float]:
    """The q̇ in the box, and the β, that come nearest to J q̇ = β·twist; of those, the slowest."""
    count = len(least)
    model, box = np.hstack([jacobian, -twist[:, None]]) / _SLOWING, np.eye(count + 1)
    box[-1, -1] = _FREE  # x holds β in this unit, so that β costs next to nothing.
    bounds = np.concatenate([least, [0.0], -greatest, [-2.0]])
    try:
        best = box.dot(cheapest(np.vstack([box, -box]), bounds, model.dot(box), np.zeros(len(model))).x)
    except NoSolutionError:
        return np.clip(0.0, least, greatest), 0.0
    return np.clip(best[:-1] * jacobian.any(axis=0), least, greatest), float(best[-1])
