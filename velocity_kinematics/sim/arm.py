"""A simulated arm behind ros2_control's controllers: ideal, or with delay, lag, droop and noise."""

import math
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from velocity_kinematics.declare import Settings, setting
from velocity_kinematics.errors import InputError, listing
from velocity_kinematics.model.arrays import Array, as_array
from velocity_kinematics.servo.tail import Waypoint
from velocity_kinematics.sim.controllers import Ramp, Spline, check_trajectory
from velocity_kinematics.supervision.outputs import joint_order

_LONGEST_PIECE = 0.005  # s over which a setpoint is taken as linear in time.
_MOST_PIECES = 200  # After a jump of the clock by hours, only the end of the wait matters.


@dataclass(frozen=True, kw_only=True)
class SimArmSettings(Settings):
    """The parameters of `sim_arm`, beside those of its force sensor."""

    rate: float = setting(250.0, "number", "Joint states per second", "Hz", (1.0, 5000.0))
    initial_positions: Sequence[float] = setting(
        (), "numbers", "Where the joints start, base to tip. Empty: far from limits and singularities", "rad"
    )
    output_joints: Sequence[str] = setting(
        (), "names", "The forward controllers' order of joints. Empty: base to tip"
    )
    interpolate_from_desired_state: bool = setting(
        False, "flag", "Start a trajectory from the last setpoint instead of the measured state"
    )
    publish_other_joints: bool = setting(
        False, "flag", "Also report the URDF's joints that are off the chain, so that TF has every link"
    )
    delay: float = setting(0.0, "number", "Dead time before a command takes effect", "s", (0.0, 10.0))
    lag: float = setting(0.0, "number", "Time constant with which a joint follows", "s", (0.0, 10.0))
    droop: float | Sequence[float] = setting(
        0.0,
        "number_or_numbers",
        "How far a joint stays below its setpoint: one for all joints, or one for each",
        "rad",
        (-1.0, 1.0),
    )
    noise: float = setting(0.0, "number", "Standard deviation of a reported position", "rad", (0.0, 1.0))
    seed: int = setting(0, "integer", "Seed of the noise", "", (0, 2**31 - 1))


class SimArm:
    """Obeys whichever controller was commanded last. A command that is refused raises and changes nothing."""

    def __init__(self, joints: Sequence[str], start: Array, settings: SimArmSettings) -> None:
        self.joints = tuple(joints)
        self.settings = settings
        count = len(self.joints)
        if len(start) != count:
            raise InputError(
                f"initial_positions must have {count} values ({listing(joints)}), not {len(start)}"
            )
        if np.shape(settings.droop) not in ((), (count,)):
            raise InputError(f"droop must be one number, or one for each of {listing(joints)}")
        self.positions = np.array(start, dtype=float)
        """The true ones, without noise."""
        self.velocities = np.zeros(count)
        self._still = np.zeros(count)
        self._droop = np.asarray(settings.droop)
        self._from_controller = np.argsort(joint_order(self.joints, settings.output_joints))
        self._setpoint: Ramp | Spline = Ramp(0.0, self.positions + self._droop, self._still)
        self._pending: deque[tuple[float, Callable[[float], Ramp | Spline]]] = deque()
        self._time = math.nan
        self._random = np.random.default_rng(settings.seed)

    def command_positions(self, values: Sequence[float], now: float) -> None:
        """A message for the forward position controller."""
        positions = self._forwarded(values)
        self._queue(now, lambda time: Ramp(time, positions, self._still))

    def command_velocities(self, values: Sequence[float], now: float) -> None:
        """A message for the forward velocity controller, which stays in force until the next."""
        velocities = self._forwarded(values)
        self._queue(now, lambda time: Ramp(time, self._setpoint.at(time)[0], velocities))

    def command_trajectory(
        self, names: Sequence[str], points: Sequence[Waypoint], stamp: float, now: float
    ) -> None:
        """A message for the trajectory controller. A stamp of zero means at once."""
        check_trajectory(self.joints, names, points, stamp, now)
        order = [names.index(name) for name in self.joints]

        def begin(time: float) -> Spline:
            desired = self.settings.interpolate_from_desired_state
            position, velocity = self._setpoint.at(time) if desired else (self.positions, self.velocities)
            origin = Waypoint(time, position.tolist(), velocity.tolist(), self._still.tolist())
            return Spline(origin, points, stamp + self.settings.delay if stamp else time, order)

        self._queue(now, begin)

    def advance(self, now: float) -> None:
        """Move on to `now`. If the clock has jumped back, the arm stands where it is."""
        if not now >= self._time:
            self._setpoint = Ramp(now, self.positions + self._droop, self._still)
            self._pending = deque(entry for entry in self._pending if entry[0] <= now + self.settings.delay)
            self._time = now
        before, span = self.positions, now - self._time
        while self._pending and self._pending[0][0] <= now:
            time, begin = self._pending.popleft()
            self._follow(max(time, self._time))
            self._setpoint = begin(self._time)
        self._follow(now)
        if span and not self.settings.lag and isinstance(self._setpoint, Ramp):
            self.velocities = (self.positions - before) / span  # A position command has no velocity.

    def measure(self) -> Array:
        """The positions as the encoders report them."""
        noise = self.settings.noise
        return self.positions + self._random.normal(0.0, noise, len(self.joints)) if noise else self.positions

    def _forwarded(self, values: Sequence[float]) -> Array:
        return as_array(values, self._still.shape, "the array")[self._from_controller]

    def _queue(self, now: float, begin: Callable[[float], Ramp | Spline]) -> None:
        self._pending.append((now + self.settings.delay, begin))

    def _follow(self, end: float) -> None:
        """Solve τ q̇ = setpoint − droop − q exactly, on pieces of the setpoint that are linear."""
        start, lag, self._time = self._time, self.settings.lag, end
        if not lag:
            position, self.velocities = self._setpoint.at(end)
            self.positions = position - self._droop
            return
        pieces = min(math.ceil((end - start) / _LONGEST_PIECE), _MOST_PIECES)
        goal = self._setpoint.at(start)[0] - self._droop
        for piece in range(1, pieces + 1):
            span = (end - start) / pieces
            before, goal = goal, self._setpoint.at(start + piece * span)[0] - self._droop
            behind = (goal - before) * (lag / span)
            self.positions = goal - behind + (self.positions - before + behind) * math.exp(-span / lag)
        self.velocities = (goal - self.positions) / lag
