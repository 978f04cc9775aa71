"""What a message asks for, in its own frame and on its own clock, and the servo's command for that."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from velocity_kinematics.contact.frames import Frames
from velocity_kinematics.control.servo import Servo
from velocity_kinematics.errors import InputError, listing, suggestion
from velocity_kinematics.model.arrays import Array, as_array, require_finite
from velocity_kinematics.model.chain import Chain
from velocity_kinematics.model.group import JointGroup
from velocity_kinematics.model.se3 import skew
from velocity_kinematics.references.commands import (
    Command,
    JogCommand,
    PoseCommand,
    PostureCommand,
    TwistCommand,
)
from velocity_kinematics.runtime.settings import SupervisorSettings

FARTHEST = 1e6  # m, m/s or rad/s: beyond every arm and every limit, and far from overflowing when squared.
_OTHER_EPOCH = 3e7  # s, a year. Clocks further apart differ in kind, as the date and a simulator's time do.
_NOISE = 1e-3  # rad. A resting arm that seems to have moved by less has not, and must not be sent after that.


@dataclass(frozen=True, eq=False, slots=True)
class RequestContext:
    """All that the meaning of a request depends on."""

    settings: SupervisorSettings
    servo: Servo
    chain: Chain
    frames: Frames
    commanded: Array
    """With the servo's trim, as its targets are."""
    measured: Array
    now: float
    time_offset: float
    """Added to a time of the node's clock, it gives the `servo.time` of the step that acts at that time."""
    latency: float
    """s from a step until the controller has it as its setpoint."""
    previous: Command | None
    """What was last asked of the same tip, unless that was cancelled or, if it is no stream, timed out."""
    in_series: bool
    """Whether that was only a moment ago."""

    def base_T_frame(self, frame_id: str, stamp: float = 0.0) -> Array:
        """Where a frame is, or was at a recent stamp, with the arm's noise and lag taken out.

        Otherwise each pose relative to the tool would add them again.
        """
        frames, q = self.frames, self.commanded
        frame_id = frame_id or self.settings.command_frame
        offset = self.measured - q if self.in_series or self.servo.at_rest else 0.0 * q
        if self.servo.at_rest and frames.is_recent(stamp):
            moved = frames.posture_at(stamp) - offset - q
            offset = offset + moved * (np.abs(moved).max() < _NOISE)
        return frames.base_T_frame(frame_id, q, self.now, stamp, offset)


class Request(ABC):
    for_joints = False
    """Whether it is about all joints, and not about one tip."""
    has_end = False
    """Whether it is over once the arm has arrived."""
    is_goal = False
    """Whether it is an action's, which ends on arrival even if the arm is to evade."""
    waits_for_frame = False
    is_zero = False

    @abstractmethod
    def command(self, context: RequestContext) -> Command:
        """Raises a `Fault` if a frame cannot be placed."""

    def lifetime(self, settings: SupervisorSettings) -> float:
        """The seconds for which it stays in force."""
        return math.inf if self.has_end else settings.command_timeout

    def is_constant(self, context: RequestContext) -> bool:
        """Whether its command is the same in every step."""
        return True


class TwistRequest(Request):
    """(ω, v) in the axes of a named frame; an empty name means `command_frame`."""

    def __init__(self, twist: Array, frame_id: str = "") -> None:
        self.rates = _bounded(as_array(twist, (6,), "the twist"))
        self.frame_id, self.is_zero = frame_id, not self.rates.any()

    def command(self, context: RequestContext) -> TwistCommand:
        frames, settings, q = context.frames, context.settings, context.commanded
        frame_id = self.frame_id or settings.command_frame
        angular, linear = self.rates[:3], self.rates[3:]
        if settings.twist_reference == "tool" and frames.fixed_to(frame_id) != "tool":
            rotation = frames.base_T_frame(frame_id, q, context.now)[:3, :3]
            return TwistCommand(rotation.dot(linear), rotation.dot(angular), "base")
        # A screw about a fixed axis is a constant twist in tool axes, which the servo follows exactly.
        tool_T_frame = frames.tool_T_frame(frame_id, q, context.now)
        angular, linear = tool_T_frame[:3, :3].dot(angular), tool_T_frame[:3, :3].dot(linear)
        if settings.twist_reference == "frame":
            linear += skew(tool_T_frame[:3, 3]).dot(angular)
        return TwistCommand(linear, angular, "tool")

    def is_constant(self, context: RequestContext) -> bool:
        fixed_to = context.frames.fixed_to(self.frame_id or context.settings.command_frame)
        return fixed_to == "tool" or (fixed_to == "base" and context.settings.twist_reference == "tool")


class JogRequest(Request):
    """Rates for some of the arm's joints, by name; the others stand still."""

    for_joints = True

    def __init__(self, joints: Sequence[str], names: Sequence[str], rates: Sequence[float]) -> None:
        given = by_name(names, rates, "the jog", ("joint_names", "velocities"))
        for name, rate in given.items():
            if name not in joints and rate != 0.0:
                hint = suggestion(name, joints)
                raise InputError(f"no joint {name!r} to jog{hint} Joints: {listing(joints)}")
        self.rates = _bounded(np.array([given.get(name, 0.0) for name in joints], dtype=float))
        self.is_zero = not self.rates.any()

    def command(self, context: RequestContext) -> JogCommand:
        return JogCommand(self.rates)


class PoseRequest(Request):
    """frame_T_tool. It is fixed in the base frame once, so it does not follow a frame that moves on."""

    has_end = waits_for_frame = True

    def __init__(self, pose: Array, frame_id: str = "", stamp: float = 0.0) -> None:
        self.pose = within_range(as_array(pose, (4, 4), "the pose"), "the pose")
        self.frame_id, self.stamp = frame_id, stamp

    def command(self, context: RequestContext) -> PoseCommand:
        frames, settings, previous = context.frames, context.settings, context.previous
        frame_id = self.frame_id or settings.command_frame
        adds_up = settings.accumulate_poses and frames.fixed_to(frame_id) == "tool"
        if adds_up and isinstance(previous, PoseCommand):
            base_T_frame = previous.pose @ frames.tool_T_frame(frame_id, context.commanded, context.now)
        else:
            base_T_frame = context.base_T_frame(frame_id, self.stamp)
            if frames.has_lost(frame_id, self.stamp):
                raise InputError(
                    f"the pose is {context.now - self.stamp:.1f} s old, and the arm has moved {frame_id!r} "
                    "since; give it in a fixed frame, or with a stamp of zero"
                )
        return PoseCommand(base_T_frame @ self.pose)

    def lifetime(self, settings: SupervisorSettings) -> float:
        return settings.pose_timeout or math.inf


class PostureRequest(Request):
    """Positions for some of the arm's joints. The others keep their last target, or stay where they are."""

    for_joints = has_end = True

    def __init__(self, positions: Mapping[str, float], held: bool = False) -> None:
        """One that is `held`, as by a button, must be renewed like a twist."""
        within_range(np.array(list(positions.values()), dtype=float), "the joint target")
        self._positions, self._held = dict(positions), held

    def command(self, context: RequestContext) -> PostureCommand:
        chain, previous = context.chain, context.previous
        before = previous.position if isinstance(previous, PostureCommand) else context.commanded
        target = np.array(
            [self._positions.get(*each) for each in zip(chain.joint_names, before, strict=True)]
        )
        # A continuous joint takes the short way, also when a leader arm's reading wraps.
        return PostureCommand(nearest_turn(target, before, chain))

    def lifetime(self, settings: SupervisorSettings) -> float:
        return settings.command_timeout if self._held else math.inf


def nearest_turn(q: Array, near: Array, joints: JointGroup) -> Array:
    """The same posture, with each continuous joint within half a turn of `near`."""
    return np.asarray(q - joints.continuous * math.tau * np.round((q - near) / math.tau))


def by_name(
    names: Sequence[str], values: Sequence[float], what: str, fields: tuple[str, str]
) -> dict[str, float]:
    """A message's two parallel lists, which are called `fields` there."""
    if len(names) != len(values):
        raise InputError(f"{what} has {len(names)} {fields[0]} but {len(values)} {fields[1]}")
    if len(set(names)) < len(names):
        raise InputError(f"{what} names a joint twice: {listing(names)}")
    require_finite(np.array(values, dtype=float), what)
    return dict(zip(names, values, strict=True))


def same_clock(stamp: float, other: float) -> bool:
    """Whether two times count from the same epoch, however old one of them is. Zero is no time."""
    return stamp > 0.0 and other > 0.0 and abs(stamp - other) < _OTHER_EPOCH


def within_range(values: Array, what: str) -> Array:
    require_finite(values, what)
    if np.abs(values).max() > FARTHEST:
        raise InputError(f"{what} is more than {FARTHEST:,.0f} m away")
    return values


def _bounded(rates: Array) -> Array:
    """The same direction, at a size that survives a change of frame."""
    largest = float(max(map(abs, rates.tolist())))
    return rates.copy() if largest <= FARTHEST else rates / largest * FARTHEST
