"""The user's twists, poses and jogs: which one is in force, and what it means to the servo just now."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from velocity_kinematics.errors import InputError, listing, suggestion
from velocity_kinematics.jobs.frames import Frames
from velocity_kinematics.jobs.reports import Fault
from velocity_kinematics.model.arrays import Array, as_array, require_finite
from velocity_kinematics.model.se3 import skew
from velocity_kinematics.servo.commands import HUGE, Command, JogCommand, PoseCommand, TwistCommand, capped
from velocity_kinematics.supervision.settings import SupervisorSettings

_FRAME_PATIENCE = 0.25  # s that a pose waits for its frame, whose transform may be just behind it.


class TwistOrder:
    """(ω, v) in the axes of a named frame; an empty name means `command_frame`."""

    def __init__(self, twist: Array, frame_id: str = "") -> None:
        self.rates, _ = capped(as_array(twist, (6,), "the twist").tolist())
        self.frame_id = frame_id

    def command(self, frames: Frames, settings: SupervisorSettings, q: Array, now: float) -> TwistCommand:
        frame_id = self.frame_id or settings.command_frame
        angular, linear = self.rates[:3], self.rates[3:]
        if settings.twist_reference == "tool" and frames.fixed_to(frame_id) != "tool":
            rotation = frames.base_T_frame(frame_id, q, now)[:3, :3]
            return TwistCommand(rotation.dot(linear), rotation.dot(angular), "base")
        # A screw about a fixed axis is a constant twist in tool axes, which the servo follows exactly.
        tool_T_frame = frames.tool_T_frame(frame_id, q, now)
        angular, linear = tool_T_frame[:3, :3].dot(angular), tool_T_frame[:3, :3].dot(linear)
        if settings.twist_reference == "frame":
            linear += skew(tool_T_frame[:3, 3]).dot(angular)
        return TwistCommand(linear, angular, "tool")


class JogOrder:
    """Rates for some of the chain's joints, by name; the others stand still."""

    def __init__(self, joints: Sequence[str], names: Sequence[str], rates: Sequence[float]) -> None:
        if len(names) != len(rates):
            raise InputError(f"the jog has {len(names)} joint_names but {len(rates)} velocities")
        if len(set(names)) < len(names):
            raise InputError(f"the jog names a joint twice: {listing(names)}")
        given = dict(zip(names, rates, strict=True))
        for name, rate in given.items():
            if name not in joints and rate != 0.0:
                raise InputError(
                    f"no joint {name!r} to jog{suggestion(name, joints)} Joints: {listing(joints)}"
                )
        ours = np.array([given.get(name, 0.0) for name in joints], dtype=float)
        require_finite(ours, "the jog")
        self.rates, _ = capped(ours.tolist())

    def command(self, frames: Frames, settings: SupervisorSettings, q: Array, now: float) -> JogCommand:
        return JogCommand(self.rates)


class PoseOrder:
    """frame_T_tool. It is fixed in the base frame once, so it does not follow a frame that moves on."""

    def __init__(self, pose: Array, frame_id: str = "", stamp: float = 0.0) -> None:
        self.pose = as_array(pose, (4, 4), "the pose")
        if np.abs(self.pose).max() > HUGE:
            raise InputError(f"the pose is more than {HUGE:,.0f} m away")
        self.frame_id = frame_id
        self.stamp = stamp

    def command(self, frames: Frames, settings: SupervisorSettings, q: Array, now: float) -> PoseCommand:
        base_T_frame = frames.base_T_frame(self.frame_id or settings.command_frame, q, now, self.stamp)
        return PoseCommand(base_T_frame @ self.pose)


Order = TwistOrder | JogOrder | PoseOrder


@dataclass(slots=True)
class _Entry:
    order: Order
    source: str
    received: float
    command: Command | None = None
    """Kept where it cannot change from one cycle to the next."""


class Arbiter:
    """The newest order wins, but zeros stop only what came from their own source."""

    def __init__(self, frames: Frames) -> None:
        self._frames = frames
        self._entry: _Entry | None = None
        self._frame_missing_since = math.inf

    @property
    def order(self) -> Order | None:
        return self._entry.order if self._entry else None

    def submit(self, order: Order, source: str, now: float) -> None:
        if isinstance(order, PoseOrder) or order.rates.any():
            self._entry = _Entry(order, source, now)
        elif self._entry and self._entry.source == source:
            self.cancel()

    def cancel(self) -> None:
        self._entry = None
        self._frame_missing_since = math.inf

    def expire(self, now: float, timeout: float) -> str | None:
        """End a twist or a jog that is older than `timeout`, and return its source."""
        entry = self._entry
        if entry is None or isinstance(entry.order, PoseOrder) or now - entry.received <= timeout:
            return None
        self.cancel()
        return entry.source

    def command(self, settings: SupervisorSettings, q: Array, now: float) -> Command | None:
        """The command in force, with the arm at `q`. Raises a `Fault` if its frame cannot be placed."""
        entry = self._entry
        if entry is None or entry.command is not None:
            return entry.command if entry else None
        order = entry.order
        try:
            command = order.command(self._frames, settings, q, now)
        except Fault:
            self._frame_missing_since = min(self._frame_missing_since, now)
            if isinstance(order, PoseOrder) and now - self._frame_missing_since < _FRAME_PATIENCE:
                return None
            raise
        self._frame_missing_since = math.inf
        if not isinstance(order, TwistOrder) or self._is_constant(order, settings):
            entry.command = command
        return command

    def _is_constant(self, order: TwistOrder, settings: SupervisorSettings) -> bool:
        fixed_to = self._frames.fixed_to(order.frame_id or settings.command_frame)
        return fixed_to == "tool" or (fixed_to == "base" and settings.twist_reference == "tool")
