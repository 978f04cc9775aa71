"""All of the controllers' joints that the servo does not drive, and their part of each setpoint."""

import math
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from scipy.interpolate import CubicHermiteSpline

from velocity_kinematics.contact.reports import NOTICE_TIME, Report
from velocity_kinematics.control.servo import Servo
from velocity_kinematics.control.tail import Waypoint
from velocity_kinematics.errors import InputError, suggestion
from velocity_kinematics.runtime.outputs.finger_guard import FingerGuard
from velocity_kinematics.runtime.outputs.other_joint import OtherJoint
from velocity_kinematics.runtime.outputs.senders import Setpoint

_TIME_DIGITS = 6  # Points closer than a microsecond are one.


class OtherJoints(dict[str, OtherJoint]):
    """By name, in the order of their columns in a `Setpoint`."""

    def __init__(self, servo: Servo, names: Iterable[str]) -> None:
        robot, model = servo.arm.robot, servo.collisions
        super().__init__({name: OtherJoint(robot.joint(name)) for name in names if robot})
        self.stopped_by: Report | None = None
        """What ended the last targets, until the arm has moved on for a while."""
        self._servo, self._stop_shown_for = servo, 0.0
        self._guard = FingerGuard(model, robot) if self and model and robot else None

    @property
    def targets(self) -> dict[str, float]:
        """Of those that are on their way."""
        return {name: joint.target for name, joint in self.items() if joint.target is not None}

    def measure(self, positions: Mapping[str, float]) -> None:
        """Take a joint state."""
        for name, joint in self.items():
            if name in positions:
                joint.measure(positions[name])

    def set_targets(self, targets: Mapping[str, float]) -> None:
        """Send some to these positions, or as near as their limits allow."""
        for name, position in targets.items():
            if name not in self:
                hint = suggestion(name, [*self._servo.arm.joint_names, *self])
                raise InputError(f"{name!r} is not a controller's joint off the chain{hint}")
            if not math.isfinite(position):
                raise InputError(f"the target of {name!r} is NaN or infinity")
        for name, position in targets.items():
            self[name].target = position
        self.stopped_by = None

    def cancel_targets(self) -> None:
        """They brake, and stay where that leaves them."""
        for joint in self.values():
            joint.target = None
        self.stopped_by = None

    def arm_moves(self, seconds: float) -> None:
        """The arm's own status then matters more than `stopped_by`, unless that has only just happened."""
        self._stop_shown_for -= seconds
        if self._stop_shown_for <= 0.0:
            self.stopped_by = None

    def resume(self, setpoints: Mapping[str, float]) -> bool:
        """Call before the first command after a silence. False while the position of one is unknown."""
        for name, joint in self.items():
            joint.resume(setpoints.get(name))
        return not any(math.isnan(joint.position) for joint in self.values())

    def step(self, own: Setpoint, dt: float, with_tail: bool) -> Setpoint:
        """The servo's setpoint, with their next one after it."""
        rows, tails = [], [own.tail or [Waypoint(0.0, own.position.tolist(), own.velocity.tolist())]]
        usual, share = float(own.max_acceleration.max()), self._servo.settings.speed_override
        stops = {
            name: stop
            for name, joint in self.items()
            if (stop := joint.next_stop(joint.max_acceleration(usual), share, dt)) is not None
        }
        if stops and (obstacle := self._obstacle(own, stops)):
            self.cancel_targets()
            self.stopped_by, self._stop_shown_for = obstacle, NOTICE_TIME
        for joint in self.values():
            joint.step(acceleration := joint.max_acceleration(usual), share, dt)
            rows.append((joint.position, joint.velocity, joint.max_velocity, acceleration))
            tails.append(joint.braking_tail(acceleration))
        columns = own.position, own.velocity, own.max_velocity, own.max_acceleration
        position, velocity, fastest, hardest = np.hstack((columns, np.transpose(rows)))
        moving = bool(velocity.any())
        tail = _side_by_side(tails) if moving and with_tail else ()
        return Setpoint(position, velocity, moving, fastest, hardest, tail, own.following)

    def _obstacle(self, own: Setpoint, stops: Mapping[str, float]) -> Report | None:
        """What is in the way if they stop there, with the arm where it is or where it would stop."""
        if self._guard is None:
            return None
        now, postures = {name: self[name].position for name in stops}, [own.position]
        if own.moving:
            seconds = (np.abs(own.velocity) / own.max_acceleration).max()
            postures.append(own.position + own.velocity * seconds / 2)
        found = (self._guard.obstacle(q, now, stops, self._servo.settings) for q in postures)
        return next(filter(None, found), None)


def _side_by_side(tails: Sequence[Sequence[Waypoint]]) -> list[Waypoint]:
    """One tail for the joints of several. Its curve is theirs, since it has the points of them all."""
    first, *others = tails
    if all(len(tail) == 1 for tail in others):
        held = [position for tail in others for position in tail[0].positions]
        return [Waypoint(at, [*q, *held], [*v, *[0.0] * len(held)]) for at, q, v, *_ in first]
    every = sorted(each.time for tail in tails for each in tail)
    times = list({round(time, _TIME_DIGITS): time for time in every}.values())
    curves = [_curve(tail, every[-1] + 1.0) for tail in tails]
    positions, velocities = (
        np.hstack([curve(times, order) for curve in curves]).tolist() for order in (0, 1)
    )
    return [*map(Waypoint, times, positions, velocities)]


def _curve(tail: Sequence[Waypoint], until: float) -> CubicHermiteSpline:
    """The cubics through a tail's points, and then its rest."""
    times, positions, velocities, *_ = zip(*tail, tail[-1]._replace(time=until), strict=True)
    return CubicHermiteSpline(times, positions, velocities)
