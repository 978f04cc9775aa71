"""From a command to the joint motion that serves it: a heading, and the pace that is safe along it."""

import math
from dataclasses import dataclass

import numpy as np

from velocity_kinematics.model.arrays import Array
from velocity_kinematics.model.chain import Chain
from velocity_kinematics.model.se3 import pose_error
from velocity_kinematics.servo.bounds import Bounds, Guard
from velocity_kinematics.servo.commands import Command, JogCommand, PoseCommand, tamed
from velocity_kinematics.servo.escape import escape_motion
from velocity_kinematics.servo.heading import STILL, Heading, bend_along_path, heading_of
from velocity_kinematics.servo.pace import Pace, Pacer, braking_speed
from velocity_kinematics.servo.self_motion import SelfMotion
from velocity_kinematics.servo.settings import AXES, ServoSettings
from velocity_kinematics.servo.status import Status
from velocity_kinematics.servo.task import LOST, NEAR, Inverse, Task
from velocity_kinematics.servo.textbook import textbook_rates
from velocity_kinematics.servo.walls import Clearance

# rad/s at which the joints leave an exact singularity, for the few milliradians until the rank is back.
_ESCAPE_SPEED = 0.2
# 1/s. The last stretch to a pose is covered at this rate, which also smooths a streamed target's steps.
_APPROACH_RATE = 20.0
# rad of joint motion to a pose at which it is reached: 0.02 mm on a 1 m arm.
_AT_POSE = 2e-5
# Share of the commanded motion, or rad at a pose, by which the orientation may miss without a status.
_ORIENTATION_SLIP = 0.02
_ORIENTATION_MISS = 1e-3
# A gentle motion saves a quarter of a step's time. It stops within this share of the way to any trouble, and
# its speed² · dt (rad²/s) leaves feedback no more than about 0.01 mm to make up for.
_GENTLE_STOP = 0.2
_GENTLE_STEP = 6e-4


@dataclass(eq=False, slots=True)
class Situation:
    """What one step knows about the commanded posture."""

    q: Array
    inverse: Inverse
    gaps: list[float]
    clearances: list[Clearance]
    dt: float


@dataclass(eq=False, slots=True)
class Plan:
    """The motion to make, were there no acceleration limit. Without a heading, that is to rest."""

    heading: Heading | None
    pace: Pace
    twist: Array | None = None
    """What the tool is meant to do at the heading's own speed; `None` where it has no path to keep."""
    share: float = 1.0
    """The share of the command that the heading's own speed is."""
    turning: bool = False
    """Whether the twist turns with the tool."""


class Planner:
    """Holds what follows from the settings. It has no state."""

    def __init__(self, chain: Chain, settings: ServoSettings) -> None:
        self.settings = settings
        self.bounds = Bounds.of(chain, settings)
        self._least_acceleration = float(self.bounds.acceleration.min())
        self.guard = Guard(self.bounds)
        self.task = Task(chain, settings)
        self.pacer = Pacer(chain, self.bounds)
        self.self_motion = SelfMotion(chain, settings, self.bounds, self.task.position_first)

    def plan(
        self,
        command: Command,
        at: Situation,
        z: Array | None,
        last_direction: Array,
        path_error: Array | None,
    ) -> Plan:
        """The motion for one step."""
        posture = at.inverse.posture
        if isinstance(command, JogCommand):
            rates, share = tamed(command.velocity.tolist())
            return self._paced(Plan(heading_of(rates), Pace(0.0), None, share), at)
        share, turning = 1.0, self.task.in_tool_axes
        if isinstance(command, PoseCommand):
            twist = tamed(
                pose_error(posture.rotation, posture.position, command.pose[:3, :3], command.pose[:3, 3])
            )[0]
        else:
            twist, share = tamed(command.angular.tolist() + command.linear.tolist())
            if turning := command.frame == "tool":
                twist = twist.reshape(2, 3).dot(posture.rotation.T).ravel()
        plan = Plan(None, Pace(0.0), twist, share, turning)
        if self.settings.law == "path":
            self._serve(plan, twist, isinstance(command, PoseCommand), at, z, last_direction)
        else:
            self._textbook(plan, twist, isinstance(command, PoseCommand), at, path_error)
        return self._paced(plan, at)

    def _serve(
        self, plan: Plan, twist: Array, to_pose: bool, at: Situation, z: Array | None, last_direction: Array
    ) -> None:
        """Our law. For a pose, `twist` is the way that is left."""
        inverse, task = at.inverse, self.task
        wanted = inverse.rows.dot(twist)
        need = inverse.left.dot(wanted)
        gains = inverse.gains_for(wanted, need)
        shares = need * gains
        rates = inverse.right.dot(shares)
        if task.position_first and task.redundant:
            rates = self.self_motion.orient(rates, twist[:3], inverse)

        if to_pose and max(rates.dot(rates), wanted.dot(wanted)) < _AT_POSE**2:
            rates, plan.twist = np.zeros_like(rates), np.zeros(6)
            missed = task.position_first and twist[:3].dot(twist[:3]) > _ORIENTATION_MISS**2
            plan.pace = _slip(twist[:3]) if missed else Pace(0.0, Status.POSE_REACHED)
        elif inverse.cannot_serve(wanted, need):
            plan.pace = Pace(0.0, Status.UNREACHABLE, "the arm has no joint for part of it")
            return
        elif inverse.sigma and inverse.sigma[-1] < LOST and shares[np.less(inverse.sigma, LOST)].any():
            motion = escape_motion(inverse, need, at.gaps, last_direction, task.in_tool_axes)
            if motion is not None:
                plan.heading = (
                    Heading(motion, _ESCAPE_SPEED, sigma=0.0, leaving=True) if motion.any() else None
                )
                plan.pace = Pace(0.0, Status.ESCAPING if motion.any() else Status.SINGULARITY)
                plan.twist, plan.share = None, 0.0
                return
        if task.redundant:
            rates = self.self_motion.avoid(rates, inverse, at.gaps, at.clearances)
        if task.position_first and plan.pace.status is Status.OK:
            slip = twist[:3] - inverse.posture.jacobian[:3].dot(rates)
            if slip.dot(slip) > _ORIENTATION_SLIP**2 * (wanted.dot(wanted) + twist[:3].dot(twist[:3])):
                plan.pace = _slip(slip)
        if to_pose and rates.any():
            rate = self._approach_rate(rates, at)
            rates, plan.twist = rates * rate, twist * rate
        if task.redundant and (z is not None or self.self_motion.has_objective):
            motion = self.self_motion.pursue(at.q, inverse, z)
            rates = rates + (
                self.self_motion.give_way(motion, at.gaps, at.clearances) if rates.any() else motion
            )
            gains = inverse.gains
        plan.heading = heading = heading_of(rates)
        if heading is not None and not self._is_gentle(heading.speed, at):
            bend_along_path(heading, inverse, gains, plan.turning or task.in_tool_axes)

    def _is_gentle(self, speed: float, at: Situation) -> bool:
        """Whether the motion is so slow, and so far from everything, that the path's bend cannot matter."""
        squared, sigma = speed * speed, at.inverse.sigma[-1] if at.inverse.sigma else 0.0
        stopping = squared / self._least_acceleration + speed * at.dt
        return (
            sigma > NEAR
            and squared * at.dt < _GENTLE_STEP
            and stopping < _GENTLE_STOP * min(sigma, *at.gaps)
            and all(stopping * self.task.length < _GENTLE_STOP * wall.gap for wall in at.clearances)
        )

    def _textbook(
        self, plan: Plan, twist: Array, to_pose: bool, at: Situation, path_error: Array | None
    ) -> None:
        """The pseudo-inverse or damped least squares, on the rows in their own units."""
        settings, rows = self.settings, at.inverse.rows
        if self.task.position_first:
            rows, path_error = np.eye(6), None
        weights = np.linalg.norm(rows, axis=1)
        jacobian, wanted = rows.dot(at.inverse.posture.jacobian) / weights[:, None], rows.dot(twist) / weights
        damping = settings.damping if settings.law == "damped" else 0.0
        if to_pose:
            if math.sqrt(wanted.dot(wanted)) < _AT_POSE:
                plan.pace = Pace(0.0, Status.POSE_REACHED)
                return
            rates = textbook_rates(jacobian, wanted, damping)
            plan.twist, rates = None, rates * self._approach_rate(rates, at)
        else:
            if path_error is not None and wanted.any():
                wanted = wanted + min(settings.pose_gain, 1.0 / at.dt) * path_error / weights
            rates = textbook_rates(jacobian, wanted, damping)
        plan.heading = heading_of(rates)

    def _approach_rate(self, way: Array, at: Situation) -> float:
        """The share of the joints' `way` to a pose to cover each second, so as to stop there."""
        distance = math.sqrt(way.dot(way))
        if distance < STILL:
            return 0.0
        speed = braking_speed(distance, self.pacer.deceleration(way / distance), at.dt)
        speed = min(speed, self._tool_speed(way / distance, at))
        return min(speed / distance, _APPROACH_RATE, 0.5 / at.dt)

    def _tool_speed(self, direction: Array, at: Situation) -> float:
        """The speed along `direction` at which the tool meets one of its two speed limits."""
        a, b, c, x, y, z = at.inverse.posture.jacobian.dot(direction).tolist()
        linear = math.hypot(x, y, z) / self.settings.max_linear_speed
        return 1.0 / max(linear, math.hypot(a, b, c) / self.settings.max_angular_speed, 1e-300)

    def _paced(self, plan: Plan, at: Situation) -> Plan:
        heading, pace = plan.heading, plan.pace
        if heading is None:
            return plan
        pace.speed = heading.speed
        # A command that is at the limit, but for rounding, is not over it.
        if (speed := self._tool_speed(heading.direction, at)) < pace.speed * (1.0 - 1e-9):
            a, b, c = at.inverse.posture.jacobian[:3].dot(heading.direction).tolist()
            turns = speed * math.hypot(a, b, c) > 0.999999 * self.settings.max_angular_speed
            pace.limit(speed, Status.SPEED_LIMIT, "max_angular_speed" if turns else "max_linear_speed")
        self.pacer.keep_velocity(pace, heading)
        if self.settings.speed_override < 1.0:
            pace.limit(pace.speed * self.settings.speed_override, Status.SPEED_OVERRIDE)
        self.pacer.look_ahead(pace, heading, at.gaps, at.clearances, at.dt)
        return plan


def _slip(omega: Array) -> Pace:
    return Pace(0.0, Status.ORIENTATION_NOT_HELD, f"about the base's {AXES[3 + np.abs(omega).argmax()]} axis")
