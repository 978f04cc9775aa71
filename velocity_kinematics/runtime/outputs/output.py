"""The servo's steps as its controllers need them. At rest, every output is silent."""

import math
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from velocity_kinematics.contact.reports import Report
from velocity_kinematics.control.servo import Servo
from velocity_kinematics.control.status import ServoStep, Status
from velocity_kinematics.control.tail import Waypoint
from velocity_kinematics.errors import listing
from velocity_kinematics.model.arrays import Array
from velocity_kinematics.model.group import JointGroup
from velocity_kinematics.runtime.outputs.base_sender import BaseSender
from velocity_kinematics.runtime.outputs.controller_clock import ControllerClock
from velocity_kinematics.runtime.outputs.other_joints import OtherJoints
from velocity_kinematics.runtime.outputs.senders import JointCommand, Sender, Setpoint
from velocity_kinematics.runtime.outputs.settings import (
    TWIST,
    Controller,
    OutputSettings,
    other_joints,
    resolve_controllers,
)
from velocity_kinematics.runtime.outputs.trajectory_sender import TrajectorySender
from velocity_kinematics.runtime.outputs.velocity_sender import VelocitySender
from velocity_kinematics.runtime.outputs.way_back import WayBack

Commands = dict[str, JointCommand]
"""What to send, by the name of the controller."""

_LATENESS = 0.015  # s by which a trajectory may be later than its buffer allows before the arm brakes.
_NO_COASTING = (Status.BRAKING, Status.WORKCELL, Status.COLLISION, Status.CONSTRAINT)
# A gripper that has been stopped is more news than these.
_NO_NEWS = (*(status for status in Status if status < Status.SPEED_OVERRIDE), Status.GOAL_BLOCKED)


class Output:
    """All controllers of one servo. They get the same steps, to be played at the same times."""

    def __init__(
        self, servo: Servo, arm: JointGroup, settings: OutputSettings, controllers: Sequence[Controller] = ()
    ) -> None:
        self.controllers = resolve_controllers(arm, settings, controllers)
        self.others = OtherJoints(servo, other_joints(arm, self.controllers))
        self.clock = ControllerClock()
        self.speed_scale = 1.0
        """The share of its speed that the arm's own controls allow, as a pendant's slider does."""
        self.refusal = ""
        """Why a controller will not obey, if its manager has told us."""
        self.unheard = ""
        """A topic of ours to which nothing subscribes."""
        self.read_setpoints: Callable[[], Mapping[str, float]] = dict
        """Gives the setpoints that resting controllers report of their joints."""
        self.read_unsettled: Callable[[], Report | None] = lambda: None
        """Says why a controller that reports its setpoint has none at rest to give."""
        self.running_goal = ""
        """The name of a controller's action that has a goal in force, as from a planner."""
        self.last_position: Array | None = None
        """What the servo's joints were last sent, if known. NaN for a joint that is sent velocities."""
        self._servo, self._settings, self._driven = servo, settings, arm.joint_names
        self._joints = [*arm.joint_names, *self.others]
        self._senders = {each.name: self._sender(each) for each in self.controllers}
        self._trajectories = [each for each in self._senders.values() if isinstance(each, TrajectorySender)]
        by_velocity = {
            name for each in self.controllers if each.output in ("velocity", TWIST) for name in each.joints
        }
        self.has_velocity = bool(by_velocity)
        """Whether a controller goes on moving until it is told to stop."""
        self.has_trajectory = bool(self._trajectories)
        """Whether there is a controller of the kind that reports its setpoint."""
        self._unknown_if_velocity = np.array(
            [math.nan if name in by_velocity else 0.0 for name in self._driven]
        )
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
    def sends_trajectories(self) -> bool:
        """Whether more trajectories will follow, each of which replaces whatever its controller plays."""
        return any(sender.active for sender in self._trajectories)

    @property
    def latency(self) -> float:
        """The seconds by which the controllers' setpoints trail the servo's steps."""
        return self._trajectories[0].latency if self._trajectories else 0.0

    @property
    def blocker(self) -> Report | None:
        """Why no motion can be sent now, if that is so."""
        if self.refusal:
            return Report(Status.NO_CONTROLLER, self.refusal)
        unknown = [name for name, joint in self.others.items() if math.isnan(joint.measured)]
        return Report(Status.NO_JOINT_STATES, listing(unknown)) if unknown else None

    @property
    def setpoint(self) -> Array | None:
        """Where the controllers hold the servo's joints, if one says so and is at rest. NaN for the rest."""
        setpoints = self.read_setpoints()
        known = any(name in setpoints for name in self._driven)
        return np.array([setpoints.get(name, math.nan) for name in self._driven]) if known else None

    @property
    def clock_warning(self) -> str:
        """How the clocks differ, if that leaves trajectories without stamps."""
        matters = self._trajectories and self._settings.trajectory_stamps == "auto"
        return self.clock.describe() if matters and not self.clock.agrees else ""

    def explain(self, report: Report) -> Report:
        """The report, with a cause that lies with the controllers."""
        if self.others.stopped_by and report.status in _NO_NEWS:
            return self.others.stopped_by
        if report.status is Status.SPEED_OVERRIDE and self.speed_scale < 1.0:
            return replace(report, status=Status.SPEED_SCALING, subject=f"{self.speed_scale:.0%}")
        if report.status is Status.NOT_FOLLOWING and self.unheard:
            return replace(report, subject=f"{report.subject}; nothing subscribes to {self.unheard}")
        if report.status in (Status.OK, Status.NOT_FOLLOWING) and self.clock_warning:
            return replace(report, subject="; ".join(filter(None, (report.subject, self.clock_warning))))
        return report

    def follow(self, step: ServoStep, measured: Array | None, now: float, dt: float) -> Commands | None:
        """Call for each step, also at rest. `measured` is given only while it is fresh."""
        moving = any(step.velocity.tolist())
        if not (self.active or ((moving or self.others.targets) and self._resume_others())):
            return None
        if moving:
            self.others.arm_moves(dt if self.active else math.inf)
        tail: Sequence[Waypoint] = ()
        if moving and self._trajectories:
            tail = self._servo.braking_tail(0.0 if step.status in _NO_COASTING else dt + _LATENESS)
        following = step.status is not Status.NOT_FOLLOWING
        setpoint = self._setpoint(step.position, step.velocity, tail, following, dt)
        if self.others and measured is not None:
            measured = np.append(measured, [joint.measured for joint in self.others.values()])
        return self._send(setpoint, measured, now, dt)

    def lead_back(self, way: WayBack, now: float, dt: float) -> Commands | None:
        """In place of `follow`, until it is not `active`. A velocity controller only brakes."""
        if not (self.active or self._resume_others()):
            return None
        setpoint = self._setpoint(*way.step(dt), False, dt)
        return self._send(setpoint, None, now, dt, positions_only=True)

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
        for joint in self.others.values():
            joint.abandon()
        self._delayed.clear()
        self.last_position = None
        return None if np.isnan(rest[:count]).any() else rest[:count], longest

    def brake(self, dt: float) -> Commands | None:
        """After `abandon`: the next commands, for controllers that do not stop by themselves."""
        return _present({name: sender.brake(dt) for name, sender in self._senders.items()})

    def _sender(self, controller: Controller) -> Sender:
        columns = [self._joints.index(name) for name in controller.joints]
        if controller.output == "trajectory":
            return TrajectorySender(columns, self._settings, self.clock)
        if controller.output == TWIST and (base := self._servo.arm.mobile_base):
            return BaseSender(columns, self._settings, base)
        return (VelocitySender if controller.output == "velocity" else Sender)(columns, self._settings)

    def _resume_others(self) -> bool:
        """False while the position of one is unknown."""
        return not self.others or self.others.resume(self.read_setpoints())

    def _send(
        self, setpoint: Setpoint, measured: Array | None, now: float, dt: float, positions_only: bool = False
    ) -> Commands | None:
        self.last_position = setpoint.position[: len(self._driven)] + self._unknown_if_velocity
        delayed = self._delay(setpoint) if 0 < len(self._trajectories) < len(self._senders) else setpoint
        commands = {}
        for name, sender in self._senders.items():
            own = setpoint if sender in self._trajectories else delayed
            if positions_only and isinstance(sender, VelocitySender):
                own = own._replace(velocity=np.zeros_like(own.velocity), moving=False)
            commands[name] = sender.follow(own, measured, now, dt)
        return _present(commands)

    def _setpoint(
        self, position: Array, velocity: Array, tail: Sequence[Waypoint], following: bool, dt: float
    ) -> Setpoint:
        limits, moving = self._servo.limits, any(velocity.tolist())
        tail = tail if moving else ()
        own = Setpoint(position, velocity, moving, limits.velocity, limits.acceleration, tail, following)
        return self.others.step(own, dt, with_tail=self.has_trajectory) if self.others else own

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
