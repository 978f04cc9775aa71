"""A simulated arm behind ros2_control's controllers: ideal, or with the faults of a real one."""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from velocity_kinematics.control.tail import Waypoint
from velocity_kinematics.errors import InputError, listing
from velocity_kinematics.model.arrays import Array, as_array
from velocity_kinematics.model.group import JointGroup
from velocity_kinematics.model.mobile_base import BASE
from velocity_kinematics.runtime.outputs.output import Commands
from velocity_kinematics.runtime.outputs.senders import Trajectory
from velocity_kinematics.runtime.outputs.settings import (
    TWIST,
    Controller,
    OutputSettings,
    other_joints,
    resolve_controllers,
)
from velocity_kinematics.sim.base import SimBase
from velocity_kinematics.sim.controllers import (
    ForwardPosition,
    ForwardVelocity,
    JointMotion,
    SimController,
    TrajectoryController,
    check_trajectory,
)
from velocity_kinematics.sim.settings import PER_JOINT, SimArmSettings

_LONGEST_WAIT = 10.0  # s that are simulated of a jump of the clock; by then all has come to rest.
_ROUNDING = 1e-3  # Of a cycle: a time that is this near to a cycle's counts as that cycle's.


class SimArm:
    """Joints obey whichever kind of command came last. One that is refused raises and changes nothing.

    Without named `controllers` it has one, whose name is empty. Its `joints` are the arm's, then the
    controllers' others.
    """

    _cycle: int  # Counted from `_epoch`.
    _velocities: Array  # In the last cycle.
    _target: Array  # The drives' newest.
    _under_way: deque[Array]  # The targets that the dead time still holds back.

    def __init__(
        self, arm: JointGroup, start: Array, settings: SimArmSettings, controllers: Sequence[Controller] = ()
    ) -> None:
        self.controllers = resolve_controllers(
            arm, OutputSettings(output_joints=settings.output_joints), controllers
        )
        others = [arm.robot.joint(name) for name in other_joints(arm, self.controllers) if arm.robot]
        self.joints = (*arm.joint_names, *(joint.name for joint in others))
        self.settings, self._arm = settings, arm
        if arm.mobile_base and len(start) == len(arm.arm_joint_names):
            start = np.append(np.zeros(3), start)
        if len(start) not in (len(arm.joint_names), len(self.joints)):
            names = arm.joint_names
            raise InputError(
                f"initial_positions must have {len(names)} values ({listing(names)}), not {len(start)}"
            )
        self.positions = np.append(start, [joint.nearest_to_zero for joint in others])[: len(self.joints)]
        """The true ones, without noise."""
        wheels = arm.mobile_base
        self.base = SimBase(wheels, start[BASE], settings.base_lag, settings.base_slip) if wheels else None
        self.velocities = np.zeros(len(self.joints))
        """The mean over the last `advance`."""
        self.time = math.nan
        """That of the last cycle, which the positions belong to."""
        per_joint = {name: self._per_joint(name) for name in PER_JOINT}
        self._droop = per_joint["droop"]
        self._channels = {
            each.name: _Channel(each, self.joints, settings, per_joint)
            for each in self.controllers
            if each.output != TWIST
        }
        endless = np.isinf(arm.limits.lower) & np.isinf(arm.limits.upper) & ~np.array(arm.prismatic)
        self._wrapped = np.flatnonzero(endless & (settings.wrap != "none"))
        self._random = np.random.default_rng(settings.seed)
        self._period = 1 / settings.controller_rate
        self._stand(math.nan)

    def command_positions(self, values: ArrayLike, now: float, controller: str = "") -> None:
        """A message for a forward position controller."""
        channel = self._channels[controller]
        channel.receive(ForwardPosition(channel.array(values)), self._arrival(now))

    def command_velocities(self, values: ArrayLike, now: float, controller: str = "") -> None:
        """A message for a forward velocity controller, which stays in force until the next."""
        channel = self._channels[controller]
        channel.receive(ForwardVelocity(channel.array(values)), self._arrival(now))

    def command_trajectory(
        self, names: Sequence[str], points: Sequence[Waypoint], stamp: float, now: float, controller: str = ""
    ) -> None:
        """A message for a trajectory controller. A stamp of zero means on arrival."""
        channel, arrival = self._channels[controller], self._arrival(now)
        check_trajectory(channel.joints, names, points, stamp, arrival)
        order = [names.index(name) for name in channel.joints]
        channel.receive(TrajectoryController(points, stamp, order, channel.settings), arrival)

    def obey(self, commands: Commands, controllers: Sequence[Controller], now: float) -> None:
        """What an `Output` with these controllers sends."""
        for controller in controllers:
            command = commands.get(controller.name)
            if isinstance(command, Trajectory):
                first = command.points[0].time if command.stamp else 0.0  # A message is stamped with that.
                points = [each._replace(time=each.time - first) for each in command.points]
                self.command_trajectory(
                    controller.joints, points, command.stamp + first, now, controller.name
                )
            elif command is not None and controller.output == TWIST and self.base:
                self.base.command(command)
            elif command is not None:
                forward = (
                    self.command_velocities if controller.output == "velocity" else self.command_positions
                )
                forward(command, now, controller.name)

    def blends(self, controller: str = "") -> bool:
        """A controller's `allow_trajectory_replacement`."""
        return self._channels[controller].settings.allow_trajectory_replacement

    def set_blending(self, on: bool, controller: str = "") -> None:
        channel = self._channels[controller]
        channel.settings = replace(channel.settings, allow_trajectory_replacement=on)

    def setpoint(self, controller: str = "") -> JointMotion:
        """Where a controller wants its joints, in its order."""
        return self._channels[controller].setpoint

    def advance(self, now: float) -> None:
        """Run the cycles up to `now`. If the clock has jumped back, the arm stands where it is."""
        if not now >= self.time - _ROUNDING * self._period:
            self._stand(now)
        last = math.floor((now - self._epoch) / self._period + _ROUNDING)
        cycles = range(max(self._cycle, last - round(_LONGEST_WAIT / self._period)) + 1, last + 1)
        if not cycles:
            return
        before, deflection = self.positions, self._deflection()
        for cycle in cycles:
            self._cycle, self.time = cycle, self._epoch + cycle * self._period
            positions = self._respond(self._under_way.popleft(), deflection)
            if self.base:
                positions[BASE] = self.base.advance(self._period)
            self.positions, self._velocities = positions, (positions - self.positions) / self._period
            measured, target = JointMotion(self.positions, self._velocities), self._target.copy()
            for channel in self._channels.values():
                target[channel.columns] = channel.update(self.time, self._period, measured, self._target)
            self._target = target
            self._under_way.append(target)
        self.velocities = (self.positions - before) / (len(cycles) * self._period)

    def measure(self) -> Array:
        """The positions as the driver reports them."""
        positions, noise = self.positions.copy(), self.settings.noise
        if noise:
            positions += self._random.normal(0.0, noise, len(positions))
        if len(self._wrapped):
            lowest = -math.pi if self.settings.wrap == "signed" else 0.0
            positions[self._wrapped] = (positions[self._wrapped] - lowest) % math.tau + lowest
        return positions

    def place(self, positions: ArrayLike) -> None:
        """Put the joints here at once, as a simulator's reset does. The controllers hold them there."""
        self.positions = np.array(positions, dtype=float)
        self._stand(self.time)

    def _stand(self, now: float) -> None:
        self._epoch = self.time = now
        self._cycle = 0
        self._velocities = np.zeros(len(self.joints))
        self._target = self.positions + self._deflection()
        self._under_way = deque([self._target] * (1 + round(self.settings.delay / self._period)))
        for channel in self._channels.values():
            channel.hold(self._target, keep_until=now + self.settings.jitter)

    def _respond(self, target: Array, deflection: Array) -> Array:
        """The positions after one cycle of τ q̇ = target − deflection − q."""
        goal, lag = self._nearest_turn(target - deflection), self.settings.lag
        return goal + (self.positions - goal) * (lag / (lag + self._period)) if lag else goal

    def _nearest_turn(self, goal: Array) -> Array:
        """A driver that wraps its angles takes a command for the nearest equal one."""
        if len(self._wrapped):
            goal = goal.copy()
            goal[self._wrapped] -= math.tau * np.round((goal - self.positions)[self._wrapped] / math.tau)
        return goal

    def _deflection(self) -> Array:
        """How far each joint stays below its target. Sag is that of a weight at each tip, with z up."""
        if not self.settings.sag:
            return self._droop
        count = len(self._arm.joint_names)
        levers = sum(
            each.hybrid_jacobian(self.positions[:count])[5] / each.size for each in self._arm.chains.values()
        )
        sag = np.where(self._arm.prismatic, 0.0, self.settings.sag * levers)
        return np.asarray(self._droop + np.pad(sag, (0, len(self.joints) - count)))

    def _arrival(self, now: float) -> float:
        return now + self._random.uniform(0.0, self.settings.jitter) if self.settings.jitter else now

    def _per_joint(self, name: str) -> Array:
        """A setting, for each of `joints`. The others take the last joint's value from a list for the arm."""
        given = getattr(self.settings, name)
        if np.shape(given) not in ((), (len(self._arm.joint_names),), (len(self.joints),)):
            raise InputError(f"{name} must be one number, or one for each of {listing(self.joints)}")
        return np.pad(np.atleast_1d(given), (0, len(self.joints) - np.size(given)), mode="edge")


class _Channel:
    """One controller's joints, the messages on their way to it, and the one in force."""

    def __init__(
        self,
        controller: Controller,
        joints: Sequence[str],
        settings: SimArmSettings,
        per_joint: dict[str, Array],
    ) -> None:
        self.joints = controller.joints
        self.columns = np.array([joints.index(name) for name in controller.joints])
        own: dict[str, Any] = {name: values[self.columns] for name, values in per_joint.items()}
        self.settings = replace(settings, **own)
        self._pending: deque[tuple[float, SimController]] = deque()

    @property
    def setpoint(self) -> JointMotion:
        return self._running.setpoint

    def array(self, values: ArrayLike) -> Array:
        return as_array(values, self.columns.shape, "the array").copy()

    def receive(self, message: SimController, arrival: float) -> None:
        """Messages arrive in the order in which they were sent."""
        self._pending.append((arrival, message))

    def hold(self, target: Array, keep_until: float) -> None:
        self._running: SimController = ForwardPosition(target[self.columns])
        self._running.setpoint = JointMotion(target[self.columns], np.zeros(len(self.columns)))
        self._pending = deque(entry for entry in self._pending if not entry[0] > keep_until)

    def update(self, time: float, period: float, measured: JointMotion, target: Array) -> Array:
        measured = JointMotion(measured.position[self.columns], measured.velocity[self.columns])
        newest = None
        while self._pending and self._pending[0][0] <= time:
            newest = self._pending.popleft()[1]
        if newest:
            newest.start(time, measured, self._running)
            self._running = newest
        return self._running.update(time, period, measured, target[self.columns])
