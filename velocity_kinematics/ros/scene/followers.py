"""Obstacles that were given in a TF frame that moves by itself, such as a tracked hand's or a cart's."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from velocity_kinematics.contact.reports import Fault, Report
from velocity_kinematics.control.status import Status
from velocity_kinematics.errors import VelocityKinematicsError
from velocity_kinematics.model.arrays import Array

_ROUNDING = 1e-9  # m or rad


class FrameSource(Protocol):
    def base_T_frame(self, frame_id: str) -> Array:
        """Where it is now. A frame that cannot be placed raises a `Fault`."""

    def moves_by_itself(self, frame_id: str) -> bool:
        """Of a frame that has just been placed."""


@dataclass
class _Follower:
    frame_id: str
    base_T_frame: Array
    place: Callable[[Array], None]
    has_moved: bool = False
    fault: Report | None = None


class Followers:
    """Each is placed anew whenever its frame has moved, from which the servo estimates its velocity."""

    def __init__(self, frames: FrameSource) -> None:
        self._frames = frames
        self._all: dict[str, _Follower] = {}  # In the order of their turns

    def __contains__(self, name: str) -> bool:
        return name in self._all

    @property
    def fault(self) -> Report | None:
        """Why an obstacle's place is not known. It stays in the scene, where it was last seen."""
        return next((self._all[name].fault for name in sorted(self._all) if self._all[name].fault), None)

    def has_moved(self, name: str) -> bool:
        return name in self._all and self._all[name].has_moved

    def add(self, name: str, frame_id: str, base_T_frame: Array, place: Callable[[Array], None]) -> None:
        """An obstacle has been placed by this frame. If that can move, `place` gets each new base_T_frame."""
        self.forget(name)
        if self._frames.moves_by_itself(frame_id):
            self._all[name] = _Follower(frame_id, base_T_frame, place)

    def forget(self, name: str) -> None:
        self._all.pop(name, None)

    def work(self, seconds: float) -> None:
        """Call in each cycle. Those that find no time in it have their turn in the next."""
        start = time.monotonic()
        for name in list(self._all):
            self._all[name] = follower = self._all.pop(name)
            try:
                base_T_frame = self._frames.base_T_frame(follower.frame_id)
                if np.abs(base_T_frame - follower.base_T_frame).max() > _ROUNDING:
                    follower.place(base_T_frame)
                    follower.base_T_frame, follower.has_moved = base_T_frame, True
                follower.fault = None
            except Fault as fault:
                follower.fault = Report(fault.report.status, f"{fault.report.subject}, which places {name!r}")
            except VelocityKinematicsError as error:
                follower.fault = Report(Status.SCENE_UNKNOWN, str(error))
            if time.monotonic() - start > seconds:
                return
