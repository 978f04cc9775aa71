"""The servo's steps as its controllers need them. At rest, every output is silent."""

import math
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from velocity_kinematics.errors import InputError, listing, suggestion
from velocity_kinematics.jobs.reports import Report
from velocity_kinematics.model.arrays import Array
from velocity_kinematics.model.group import JointGroup
from velocity_kinematics.servo.servo import Servo
from velocity_kinematics.servo.status import ServoStep, Status
from velocity_kinematics.servo.tail import Waypoint
from velocity_kinematics.supervision.controller_clock import ControllerClock
from velocity_kinematics.supervision.other_joints import OtherJoint, side_by_side
from velocity_kinematics.supervision.output_settings import (
    Controller,
    OutputSettings,
    other_joints,
    resolve_controllers,
)
from velocity_kinematics.supervision.senders import JointCommand, Sender, Setpoint
from velocity_kinematics.supervision.trajectory_sender import TrajectorySender
from velocity_kinematics.supervision.velocity_sender import VelocitySender

Commands = dict[str, JointCommand]
"""What to send, by the name of the controller."""

_LATENESS = 0.015  # s by which a trajectory may be later than its buffer allows before the arm brakes.
_NO_COASTING = (Status.BRAKING, Status.WORKCELL, Status.COLLISION, Status.CONSTRAINT)


class Output:
    """All controllers of one servo. They get the same steps, to be played at the same times."""

    def __init__(
        self, servo: Servo, arm: JointGroup, settings: OutputSettings, controllers: Sequence[Controller] = ()
    ) -> None:
        self.controllers = resolve_controllers(arm, settings, controllers)
        self.other_joints = other_joints(arm, self.controllers)
        self.clock = ControllerClock()
        self.speed_scale = 1.0
        """The share of its speed that the arm's own controls allow, as a pendant's slider does."""
        self.refusal = ""
        """Why a controller will not obey, if its manager has told us."""
        self.unheard = ""
        """A topic of ours to which nothing subscribes."""
        self.read_setpoints: Callable[[], Mapping[str, float]] = dict
        """Gives the setpoints that resting controllers report of their joints."""
        self._servo, self._settings, self._driven = servo, settings, arm.joint_names
        self._others = {name: OtherJoint(arm.robot.joint(name)) for name in self.other_joints if arm.robot}
        self._joints = [*arm.joint_names, *self.other_joints]
        self._senders = {each.name: self._sender(each) for each in self.controllers}
        self._trajectories = [each for each in self._senders.values() if isinstance(each, TrajectorySender)]
        self.has_velocity = any(each.output == "velocity" for each in self.controllers)
        """Whether a controller goes on moving until it is told to stop."""
        # Beside a trajectory controller, the forward controllers get each step as late as that one plays it.
        self._delayed: deque[Setpoint] = deque()

    @property
    def settings(self) -> OutputSettings:
        """May be assigned while the arm moves, with the `FIXED_OUTPUT_SETTINGS` as they were."""
        return self._settings

    @settings.setter
    def settings(self, settings: OutputSettings) -> None:
        self._settings = settings
        for sender in self._senders.values():
            sender.settings = settings

    @property
    def active(self) -> bool:
        """Whether more must be sent to leave every joint at rest."""
        return bool(self._delayed) or any(sender.active for sender in self._senders.values())

    @property
    def latency(self) -> float:
        """The seconds by which the controllers' setpoints trail the servo's steps."""
        return self._trajectories[0].latency if self._trajectories else 0.0

    @property
    def blocker(self) -> Report | None:
        """Why no motion can be sent now, if that is so."""
        if self.refusal:
            return Report(Status.NO_CONTROLLER, self.refusal)
        unknown = [name for name, joint in self._others.items() if math.isnan(joint.measured)]
        return Report(Status.NO_JOINT_STATES, listing(unknown)) if unknown else None

    @property
    def setpoint(self) -> Array | None:
        """Where the controllers hold the servo's joints, if they say so and are at rest."""
        setpoints = self.read_setpoints()
        known = all(name in setpoints for name in self._driven)
        return np.array([setpoints[name] for name in self._driven]) if known else None

    @property
    def clock_warning(self) -> str:
        """How the clocks differ, if that leaves trajectories without stamps."""
        matters = self._trajectories and self._settings.trajectory_stamps == "auto"
        return self.clock.describe() if matters and not self.clock.agrees else ""

    def explain(self, report: Report) -> Report:
        """The report, with a cause that lies with the controllers."""
        if report.status is Status.SPEED_OVERRIDE and self.speed_scale < 1.0:
            return replace(report, status=Status.SPEED_SCALING, subject=f"{self.speed_scale:.0%}")
        if report.status is Status.NOT_FOLLOWING and self.unheard:
            return replace(report, subject=f"{report.subject}; nothing subscribes to {self.unheard}")
        if report.status in (Status.OK, Status.NOT_FOLLOWING) and self.clock_warning:
            return replace(report, subject="; ".join(filter(None, (report.subject, self.clock_warning))))
        return report

    def measure_others(self, names: Sequence[str], positions: Sequence[float]) -> None:
        """Take a joint state's positions of the `other_joints`."""
        if self._others and len(names) == len(positions):
            for name, position in zip(names, positions, strict=True):
                if name in self._others:
                    self._others[name].measure(position)

    def other_states(self) -> Array:
        """Of the `other_joints`, the rows: commanded position, commanded velocity, measured position."""
        joints = self._others.values()
        held = [joint.measured if math.isnan(joint.position) else joint.position for joint in joints]
        return np.array([held, [joint.velocity for joint in joints], [joint.measured for joint in joints]])

    def set_targets(self, targets: Mapping[str, float]) -> None:
        """Send some of the `other_joints` to these positions, or as near as their limits allow."""
        for name, position in targets.items():
            if name not in self._others:
                hint = suggestion(name, self._joints)
                raise InputError(f"{name!r} is not a controller's joint off the chain{hint}")
            if not math.isfinite(position):
                raise InputError(f"the target of {name!r} is NaN or infinity")
        for name, position in targets.items():
            self._others[name].target = position

    def cancel_targets(self) -> None:
        """The `other_joints` brake, and stay where that leaves them."""
        for joint in self._others.values():
            joint.target = None

    def follow(self, step: ServoStep, measured: Array | None, now: float, dt: float) -> Commands | None:
        """Call for each step, also at rest. `measured` is given only while it is fresh."""
        moving = any(step.velocity.tolist())
        if not self.active:
            if not (moving or any(joint.target is not None for joint in self._others.values())):
                return None
            if not self._resume_others():
                return None
        setpoint = self._setpoint(step, moving, dt)
        if self._others and measured is not None:
            measured = np.append(measured, [joint.measured for joint in self._others.values()])
        delayed = self._delay(setpoint) if 0 < len(self._trajectories) < len(self._senders) else setpoint
        return _present(
            {
                name: sender.follow(setpoint if sender in self._trajectories else delayed, measured, now, dt)
                for name, sender in self._senders.items()
            }
        )

    def hold(self, step: ServoStep, now: float) -> Commands | None:
        """What sets the controllers to this step, which is at rest."""
        if not self._resume_others():
            return None
        position = np.append(step.position, [joint.position for joint in self._others.values()])
        return {name: sender.hold(position, now) for name, sender in self._senders.items()}

    def abandon(self) -> tuple[Array | None, float]:
        """No step came in time. Where the controllers stop the arm, if known, and how long that takes."""
        count, longest = len(self._driven), 0.0
        rest = np.full(len(self._joints), math.nan)
        if (position := self._delayed[0].position if self._delayed else self._servo.position) is not None:
            rest[:count] = position[:count]
        for sender in self._senders.values():
            if sender.active:
                positions, duration = sender.abandon()
                rest[sender.columns] = math.nan if positions is None else positions
                longest = max(longest, duration)
        for joint in self._others.values():
            joint.abandon()
        self._delayed.clear()
        return None if np.isnan(rest[:count]).any() else rest[:count], longest

    def brake(self, dt: float) -> Commands | None:
        """After `abandon`: the next commands, for controllers that do not stop by themselves."""
        return _present({name: sender.brake(dt) for name, sender in self._senders.items()})

    def _sender(self, controller: Controller) -> Sender:
        columns = [self._joints.index(name) for name in controller.joints]
        if controller.output == "trajectory":
            return TrajectorySender(columns, self._settings, self.clock)
        return (VelocitySender if controller.output == "velocity" else Sender)(columns, self._settings)

    def _resume_others(self) -> bool:
        """False while the position of one is unknown."""
        setpoints = self.read_setpoints() if self._others else {}
        for name, joint in self._others.items():
            joint.resume(setpoints.get(name))
        return not any(math.isnan(joint.position) for joint in self._others.values())

    def _setpoint(self, step: ServoStep, moving: bool, dt: float) -> Setpoint:
        limits, following = self._servo.limits, step.status is not Status.NOT_FOLLOWING
        tail: Sequence[Waypoint] = ()
        if moving and self._trajectories:
            tail = self._servo.braking_tail(0.0 if step.status in _NO_COASTING else dt + _LATENESS)
        own = Setpoint(
            step.position, step.velocity, moving, limits.velocity, limits.acceleration, tail, following
        )
        return self._with_others(own, dt) if self._others else own

    def _with_others(self, own: Setpoint, dt: float) -> Setpoint:
        """Step the other joints, and put them after the servo's."""
        rows, tails = [], [own.tail or [Waypoint(0.0, own.position.tolist(), own.velocity.tolist())]]
        for joint in self._others.values():
            acceleration = joint.max_acceleration(default=float(own.max_acceleration.max()))
            joint.step(acceleration, self._servo.settings.speed_override, dt)
            rows.append((joint.position, joint.velocity, joint.max_velocity, acceleration))
            tails.append(joint.braking_tail(acceleration))
        columns = own.position, own.velocity, own.max_velocity, own.max_acceleration
        position, velocity, fastest, hardest = np.hstack((columns, np.transpose(rows)))
        moving = bool(velocity.any())
        tail = side_by_side(tails) if moving and self._trajectories else ()
        return Setpoint(position, velocity, moving, fastest, hardest, tail, own.following)

    def _delay(self, setpoint: Setpoint) -> Setpoint:
        """The setpoint of `latency` ago."""
        delayed = self._delayed
        if not delayed:
            start = setpoint.position - setpoint.velocity / self._settings.rate
            rest = setpoint._replace(position=start, velocity=np.zeros_like(start), moving=False)
            delayed.extend([rest] * round(self.latency * self._settings.rate))
        delayed.append(setpoint)
        due = delayed.popleft()
        if not (due.moving or any(each.moving for each in delayed)):
            delayed.clear()
        return due


def _present(commands: Mapping[str, JointCommand | None]) -> Commands | None:
    return {name: command for name, command in commands.items() if command is not None} or None
