"""The servo's steps as each kind of controller needs them. At rest, every output is silent."""

import math
from collections.abc import Sequence

import numpy as np

from velocity_kinematics.errors import InputError, listing, suggestion
from velocity_kinematics.model.arrays import Array
from velocity_kinematics.servo.servo import Servo
from velocity_kinematics.servo.status import ServoStep, Status
from velocity_kinematics.servo.tail import Waypoint, braking_tail
from velocity_kinematics.supervision.settings import SupervisorSettings

JointCommand = list[Waypoint] | Array
"""A trajectory, or a forward controller's array; in the controller's order of joints."""

_LATENESS = 0.015  # s by which the next trajectory may be late before the arm starts to brake.
_TOLERATED_LAG = 0.06  # s behind its command that an arm may be without being pulled along.
_CORRECTION_SHARE = 0.1  # Of the fastest joint's speed: so an arm that is held back is not driven harder.
_CORRECTION_AT_REST = 0.02  # rad/s that the position loop may add on top of that.
_SETTLED = 5e-5  # rad: a few counts of an encoder.
_LONGEST_SETTLING = 0.5  # s after the servo's stop; then the velocity output falls silent, settled or not.


def joint_order(joints: Sequence[str], output_joints: Sequence[str]) -> list[int]:
    """For each place in the controller's array, the index of its joint in the chain."""
    for name in output_joints:
        if name not in joints:
            hint = suggestion(name, joints)
            raise InputError(f"output_joints names {name!r}, not a joint{hint} Joints: {listing(joints)}")
    if output_joints and sorted(output_joints) != sorted(joints):
        raise InputError(f"output_joints must name each of {listing(joints)} once")
    return [joints.index(name) for name in output_joints or joints]


class Output:
    """Positions for a forward controller, which stops where the last one left it."""

    def __init__(self, servo: Servo, joints: Sequence[str], settings: SupervisorSettings) -> None:
        self.settings = settings
        self.active = False
        """Whether the last command was not yet that of an arm at rest."""
        self._servo = servo
        self._order = np.array(joint_order(joints, settings.output_joints))

    def follow(self, step: ServoStep, measured: Array | None, dt: float) -> JointCommand | None:
        """The command for this step, if any. `measured` is given only while it is fresh."""
        was_active, self.active = self.active, bool(step.velocity.any())
        return self.command(step) if self.active or was_active else None

    def command(self, step: ServoStep) -> JointCommand:
        """What sets the controller to this step."""
        return step.position.take(self._order)

    def abandon(self) -> tuple[Array | None, float]:
        """No step came in time. Where the controller stops the arm, if known, and how long that takes."""
        self.active = False
        return self._servo.position, 0.0

    def brake(self, dt: float) -> JointCommand | None:
        """After `abandon`: the next command, for a controller that does not stop by itself."""
        return None


class TrajectoryOutput(Output):
    """Each step, followed by a tail that stops the arm if no other trajectory comes."""

    def command(self, step: ServoStep) -> JointCommand:
        order, limits = self._order, self._servo.limits
        braking = step.status in (Status.BRAKING, Status.WORKCELL)
        tail = braking_tail(
            Waypoint(
                self.settings.trajectory_lead, step.position[order].tolist(), step.velocity[order].tolist()
            ),
            limits.lower[order].tolist(),
            limits.upper[order].tolist(),
            limits.acceleration[order].tolist(),
            coast=0.0 if braking else 1 / self.settings.rate + _LATENESS,
        )
        self._end = tail[-1]
        return tail

    def abandon(self) -> tuple[Array | None, float]:
        if not self.active:
            return super().abandon()
        self.active = False
        return np.array(self._end.positions)[np.argsort(self._order)], self._end.time


class VelocityOutput(Output):
    """The step's velocity, plus feedback that keeps the arm at the step's position.

    A joint anywhere between its command and its command of a moment ago counts as on time. Pulling a
    lagging arm along would make it overshoot each stop, a position limit included.
    """

    def __init__(self, servo: Servo, joints: Sequence[str], settings: SupervisorSettings) -> None:
        super().__init__(servo, joints, settings)
        self._sent = np.zeros(len(joints))
        self._lagged = np.zeros(len(joints))
        self._settling = 0.0

    def follow(self, step: ServoStep, measured: Array | None, dt: float) -> JointCommand | None:
        fastest = max(map(abs, step.velocity.tolist()))
        if not (fastest or self.active):
            return None
        if not self.active or step.status is Status.NOT_FOLLOWING:
            self._lagged = step.position - step.velocity * dt
        self._lagged += (step.position - self._lagged) * -math.expm1(-dt / _TOLERATED_LAG)
        self._settling = _LONGEST_SETTLING if fastest else self._settling - dt
        wanted = step.velocity
        if step.status is Status.NOT_FOLLOWING:
            self._settling = 0.0
        elif measured is not None:
            if not fastest and np.abs(step.position - measured).max() < _SETTLED:
                self._settling = 0.0
            elif self._settling > 0.0:
                wanted = wanted + self._correction(step.position, measured, fastest)
        self._send(wanted, dt)
        self.active = self._settling > 0.0 or bool(self._sent.any())
        return self.command(step)

    def command(self, step: ServoStep) -> JointCommand:
        return self._sent.take(self._order)

    def abandon(self) -> tuple[Array | None, float]:
        return (None, 0.0) if self.active else super().abandon()

    def brake(self, dt: float) -> JointCommand | None:
        if not self.active:
            return None
        stopping_time = float((np.abs(self._sent) / self._servo.limits.acceleration).max())
        self.active = stopping_time > dt
        self._sent = self._sent * (1.0 - dt / stopping_time) if self.active else np.zeros_like(self._sent)
        return self._sent.take(self._order)

    def _correction(self, position: Array, measured: Array, fastest: float) -> Array:
        on_time = _between(measured, np.minimum(position, self._lagged), np.maximum(position, self._lagged))
        most = _CORRECTION_AT_REST + _CORRECTION_SHARE * fastest
        return _between(self.settings.velocity_gain * (on_time - measured), -most, most)

    def _send(self, wanted: Array, dt: float) -> None:
        limits = self._servo.limits
        change = limits.acceleration * dt
        allowed = _between(wanted, -limits.velocity, limits.velocity)
        self._sent = _between(allowed, self._sent - change, self._sent + change)


def _between(values: Array, low: Array | float, high: Array | float) -> Array:
    """np.clip, at a third of its cost."""
    return np.minimum(np.maximum(values, low), high)


OUTPUT_TYPES = {"trajectory": TrajectoryOutput, "position": Output, "velocity": VelocityOutput}
