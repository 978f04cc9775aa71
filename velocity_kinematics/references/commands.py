"""What the servo can be told. Each command is checked and copied when it is made."""

import copy
import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from velocity_kinematics.errors import InputError, listing, suggestion
from velocity_kinematics.model.arrays import Array, as_array, as_floats, as_pose, frozen, require_finite
from velocity_kinematics.model.group import JointGroup
from velocity_kinematics.references.path_curve import PathCurve

HUGE = 1e6  # m, m/s or rad/s: beyond every arm and every limit, and far from overflowing when squared.
_TINY = 1e-12  # The same units: less is no motion, and would underflow when squared.
MOST_POSES = 100_000  # In a path: a quarter of an hour at 100 Hz.
_SHORTEST_GAP = 1e-9  # s between two times of a path.
SAME_POSE = 1e-6  # m or rad. Poses that differ by less are in the same place, or turned the same way.


@dataclass(frozen=True, eq=False, init=False)
class TwistCommand:
    """The velocity of the tip's origin (m/s) and its angular velocity (rad/s), in "base" or "tool" axes."""

    linear: Array
    angular: Array
    frame: str

    def __init__(
        self, linear: ArrayLike = (0.0, 0.0, 0.0), angular: ArrayLike = (0.0, 0.0, 0.0), frame: str = "base"
    ) -> None:
        if frame not in ("base", "tool"):
            raise InputError(f"a twist's frame must be 'base' or 'tool', not {frame!r}")
        object.__setattr__(self, "linear", frozen(as_array(linear, (3,), "linear")))
        object.__setattr__(self, "angular", frozen(as_array(angular, (3,), "angular")))
        object.__setattr__(self, "frame", frame)


@dataclass(frozen=True, eq=False, init=False)
class PoseCommand:
    """Go to the 4×4 pose base_T_tip along a straight line, turning about one axis, and stay there.

    With a `stamp` on `Servo.time`, it is a sample of a motion, which the tool follows closely.
    """

    pose: Array
    stamp: float | None

    def __init__(self, pose: ArrayLike, stamp: float | None = None) -> None:
        object.__setattr__(self, "pose", frozen(as_pose(pose, "pose")))
        object.__setattr__(self, "stamp", None if stamp is None else float(as_array(stamp, (), "stamp")))


@dataclass(frozen=True, eq=False, init=False)
class JogCommand:
    """Joint rates, in the order of `Chain.joint_names`."""

    velocity: Array

    def __init__(self, velocity: ArrayLike) -> None:
        object.__setattr__(self, "velocity", _vector(velocity, "velocity", "one rate for each joint"))


@dataclass(frozen=True, eq=False, init=False)
class TrackCommand:
    """The newest sample of a moving target base_T_tip, taken at `stamp` on `Servo.time`.

    Pass it at every step until a newer one comes. The tool stays as near to the target as it can.
    """

    pose: Array
    stamp: float

    def __init__(self, pose: ArrayLike, stamp: float) -> None:
        object.__setattr__(self, "pose", frozen(as_pose(pose, "pose")))
        object.__setattr__(self, "stamp", float(as_array(stamp, (), "stamp")))


@dataclass(frozen=True, eq=False, init=False)
class PathCommand:
    """Be at these poses base_T_tip at these times of `Servo.time`, on a curve that keeps their corners.

    A pose that is repeated at the same time counts once.
    """

    times: Array
    poses: Array

    def __init__(self, times: ArrayLike, poses: ArrayLike) -> None:
        seconds, matrices = _vector(times, "times", "one time for each pose"), as_floats(poses, "poses")
        if not 0 < len(seconds) <= MOST_POSES:
            raise InputError(f"a path must have 1 to {MOST_POSES:,} poses, not {len(seconds):,}")
        matrices = as_pose(matrices, "poses", (len(seconds),))
        new = ~repeated(seconds, matrices)
        _require_increasing(seconds, new)
        kept = np.append(True, new)
        object.__setattr__(self, "times", frozen(seconds[kept]))
        object.__setattr__(self, "poses", frozen(matrices[kept]))

    @cached_property
    def curve(self) -> PathCurve:
        """It takes several cycles to make for a long path. Another thread may ask for it beforehand."""
        return PathCurve(self.times, self.poses)

    def placed(self, new_T_old: Array, delay: float) -> "PathCommand":
        """The same path in another frame and so many seconds later. It is not checked or fitted again."""
        new = copy.copy(self)
        times, poses = frozen(self.times + delay), frozen(new_T_old @ self.poses)
        vars(new).update(times=times, poses=poses, curve=self.curve.placed(new_T_old, delay))
        return new


@dataclass(frozen=True, eq=False, init=False)
class PostureCommand:
    """Go to these joint positions along a straight line in joint space, and stay there.

    Targets that keep changing are a stream, which slides. The joints never pass the newest.
    """

    position: Array

    def __init__(self, position: ArrayLike) -> None:
        object.__setattr__(self, "position", _vector(position, "position", "one value for each joint"))


@dataclass(frozen=True, eq=False, init=False)
class RouteCommand:
    """Follow the straight lines through these k×n postures without stopping at each, and stay at the last.

    The arm joins the route where it is nearest, so a route should begin at the arm's posture. With `times`,
    in s, no line takes less than the difference of its two times.
    """

    positions: Array
    times: Array | None

    def __init__(self, positions: ArrayLike, times: ArrayLike | None = None) -> None:
        postures = as_floats(positions, "positions")
        if postures.ndim != 2 or not postures.size or len(postures) > MOST_POSES:
            raise InputError(f"positions must be 1 to {MOST_POSES:,} postures, not shape {postures.shape}")
        require_finite(postures, "positions")
        seconds = None if times is None else frozen(as_array(times, (len(postures),), "times"))
        if np.abs(postures).max() > HUGE:
            raise InputError(f"positions must be within ±{HUGE:g}")
        if seconds is not None:
            _require_increasing(seconds)
            if seconds[-1] > seconds[0] + HUGE:
                raise InputError(f"times must span at most {HUGE:g} s")
        object.__setattr__(self, "positions", frozen(postures))
        object.__setattr__(self, "times", seconds)


@dataclass(frozen=True)
class HoldCommand:
    """For a tip of a `Tree`: keep the pose that it now has relative to the tip `relative_to`."""

    relative_to: str

    def __post_init__(self) -> None:
        if not isinstance(self.relative_to, str):
            raise InputError(f"relative_to must be the name of a tip, not {self.relative_to!r}")


TipCommand = TwistCommand | PoseCommand | TrackCommand | PathCommand | HoldCommand
JointCommand = JogCommand | PostureCommand | RouteCommand
Command = TipCommand | JointCommand
Commands = Command | Mapping[str, TipCommand | None] | None
"""What `Servo.step` takes."""

JOINTS = ""
"""Stands in place of a tip's name, for a command to all joints."""


def by_tip(command: Commands, arm: JointGroup) -> dict[str, Command]:
    """The command of each tip that has one, checked against the arm."""
    tips = arm.tips
    if command is None:
        return {}
    if isinstance(command, TipCommand):
        if len(tips) == 1 and not isinstance(command, HoldCommand):
            return {tips[0]: command}
        raise InputError(f"say which tip the {type(command).__name__} is for, as in {{{tips[0]!r}: command}}")
    if isinstance(command, JogCommand):
        as_array(command.velocity, (len(arm.joint_names),), "a jog's velocity")
        return {JOINTS: command}
    if isinstance(command, PostureCommand):
        as_array(command.position, (len(arm.joint_names),), "a posture's position")
        return {JOINTS: command}
    if isinstance(command, RouteCommand):
        as_array(command.positions[0], (len(arm.joint_names),), "each posture of a route")
        return {JOINTS: command}
    if not isinstance(command, Mapping):
        raise InputError(
            f"command must be a command such as TwistCommand, a dict of them or None, not {command!r}"
        )
    for tip, each in command.items():
        for name in (tip, each.relative_to) if isinstance(each, HoldCommand) else (tip,):
            if name not in tips:
                raise InputError(f"no tip {name!r}{suggestion(str(name), tips)} Tips: {listing(tips)}")
        if each is not None and not isinstance(each, TipCommand):
            raise InputError(
                f"the command for {tip!r} must be one for a tip, such as a TwistCommand, not {each!r}"
            )
        if isinstance(each, HoldCommand) and each.relative_to == tip:
            raise InputError(f"the tip {tip!r} cannot be held relative to itself")
    return {tip: each for tip, each in command.items() if each is not None}


def asks_for_motion(command: Command) -> bool:
    """False for a zero twist, a zero jog and a hold."""
    if isinstance(command, TwistCommand):
        return bool(command.linear.any() or command.angular.any())
    if isinstance(command, JogCommand):
        return bool(command.velocity.any())
    return not isinstance(command, HoldCommand)


def capped(values: list[float]) -> tuple[Array, float]:
    """The same direction at a size that no later product overflows, and the share of `values` that it is."""
    size = math.hypot(*values)
    if size <= HUGE:
        return np.array(values) if size > _TINY else np.zeros(len(values)), 1.0
    largest = max(map(abs, values))
    return np.array(values) / largest * HUGE, HUGE / largest


def repeated(times: Array, poses: Array) -> NDArray[np.bool_]:
    """For each pose of a path but the first, whether it and its time are those of the one before."""
    same = np.abs(np.diff(poses, axis=0)).max(axis=(1, 2)) <= SAME_POSE
    return np.asarray(same & (np.abs(np.diff(times)) < _SHORTEST_GAP))


def _require_increasing(times: Array, where: NDArray[np.bool_] | bool = True) -> None:
    if (back := np.flatnonzero(where & (np.diff(times) < _SHORTEST_GAP))).size:
        row = int(back[0]) + 1
        raise InputError(f"times must increase, but times[{row}] is {times[row]:g} after {times[row - 1]:g}")


def _vector(values: ArrayLike, name: str, wanted: str) -> Array:
    vector = as_floats(values, name)
    if vector.ndim != 1:
        raise InputError(f"{name} must have {wanted}, not shape {vector.shape}")
    require_finite(vector, name)
    return frozen(vector)
