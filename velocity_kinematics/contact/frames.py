"""Where a named frame is: a link of the URDF by the chain's own kinematics, any other by TF."""

import math
from bisect import bisect_left
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import suppress
from operator import itemgetter
from typing import Protocol

import numpy as np

from velocity_kinematics.contact.reports import Fault
from velocity_kinematics.control.status import Status
from velocity_kinematics.errors import VelocityKinematicsError
from velocity_kinematics.model.arrays import Array, largest
from velocity_kinematics.model.chain import Chain
from velocity_kinematics.model.group import JointGroup
from velocity_kinematics.model.links import Links
from velocity_kinematics.model.se3 import inverse_pose

HISTORY = 1.0  # s of postures kept, more than any camera's latency.
OLDEST = 60.0  # s, more than any perception takes. An older stamp is a recording's, or another clock's.
_STILL = 0.005  # rad: more than the noise of a resting arm's readings, a hobby servo's included.


class Surroundings(Protocol):
    """What the chain alone cannot tell."""

    def link_name(self, frame_id: str) -> str:
        """What the URDF would call this frame."""

    def other_joints(self) -> Mapping[str, float]:
        """The fresh positions of the URDF's joints that are not on the chain."""

    def parents(self) -> Mapping[str, str]:
        """The TF tree: each frame's parent."""

    def lookup(self, anchor: str, frame: str, stamp: float | None) -> tuple[Array, float] | None:
        """anchor_T_frame at `stamp` (None: the newest) and its own stamp, 0 if it is static; or None."""

    def forget(self) -> None:
        """Drop the transforms from before a jump of the clock."""


class Frames:
    """A frame that cannot be placed raises a `Fault` that names it."""

    def __init__(self, chain: Chain, surroundings: Surroundings, timeout: float) -> None:
        self.timeout = timeout
        self._chain = chain
        self._links = Links(chain)
        self._surroundings = surroundings
        self._history: deque[tuple[float, Array]] = deque()
        self._last_move: tuple[float, Array] | None = None  # When the arm last moved, and to where
        self._anchors: dict[str, str] = {}
        self._updates: dict[str, tuple[float, float, float]] = {}  # frame: its stamp, looked at, updated at
        self._on_tool: dict[str, Array] = {}

    def record(self, now: float, measured: Array) -> None:
        """Remember the posture, for stamps that will refer to this moment."""
        self._history.append((now, measured))
        if self._last_move is None:
            self._last_move = -math.inf, measured
        elif largest(measured - self._last_move[1]) > _STILL:
            self._last_move = now, measured
        while self._history[0][0] < now - HISTORY:
            self._history.popleft()

    def forget(self) -> None:
        """The clock has jumped back: nothing that has a time holds any more."""
        self._history.clear()
        self._last_move = None
        self._updates.clear()
        self._surroundings.forget()

    def is_recent(self, stamp: float) -> bool:
        """Whether a stamp lies in the remembered past, and so is of our clock."""
        return stamp > 0.0 and bool(self._history) and self._history[0][0] <= stamp <= self._history[-1][0]

    def has_lost(self, frame_id: str, stamp: float) -> bool:
        """Whether the arm has moved a frame, once placed, since a stamp that is too old to be remembered."""
        if self._last_move is None or not stamp:
            return False
        if not self._history[-1][0] - OLDEST < stamp < min(self._last_move[0], self._history[0][0]):
            return False
        return self.moves_with_arm(frame_id)

    def moves_with_arm(self, frame_id: str) -> bool:
        """Whether a joint of the robot moves a frame, once placed."""
        return self.fixed_to(self._anchors.get(frame_id.lstrip("/"), frame_id)) != "base"

    def base_T_frame(
        self, frame_id: str, q: Array, now: float, stamp: float = 0.0, sag: Array | float = 0.0
    ) -> Array:
        """Where the frame is with the arm at `q`; or where it was at a recent `stamp`, less the `sag`."""
        recent = self.is_recent(stamp)
        if recent:
            q = self.posture_at(stamp) - sag
        link = self._link(frame_id)
        reason = ""
        if link in self._links or link == self._chain.base:
            try:
                return self._link_pose(link, q)
            except VelocityKinematicsError as error:  # TF may know what our joint states do not.
                reason = f" ({error})"
        frame = frame_id.lstrip("/")
        if found := self._look_up(frame, q):
            base_T_anchor, anchor_T_frame, newest = found
            self._require_fresh(frame, newest, now)
            then = self._surroundings.lookup(self._anchors[frame], frame, stamp) if recent else None
            return base_T_anchor @ (then[0] if then else anchor_T_frame)
        raise Fault(Status.UNKNOWN_FRAME, f"{frame_id!r}{reason}")

    def tool_T_frame(self, frame_id: str, q: Array, now: float) -> Array:
        """The same, seen from the tool."""
        if frame_id in self._on_tool:
            return self._on_tool[frame_id]
        pose: Array = inverse_pose(self._chain.pose(q)) @ self.base_T_frame(frame_id, q, now)
        if self.fixed_to(frame_id) == "tool":
            self._on_tool[frame_id] = pose
        return pose

    def newest_stamp(self, frame_id: str) -> float:
        """The stamp of the transform by which a TF frame was last placed; 0 for a static one or a link."""
        return self._updates.get(frame_id.lstrip("/"), (0.0,))[0]

    def moves_by_itself(self, frame_id: str) -> bool:
        """Whether TF keeps updating a frame, once placed, and no joint of the robot moves it."""
        frame = frame_id.lstrip("/")
        anchor = self._anchors.get(frame)
        if not (anchor and self.newest_stamp(frame) and self.fixed_to(anchor) == "base"):
            return False
        parents = self._surroundings.parents()
        branch = set(_ancestry(frame, parents)).difference(_ancestry(anchor, parents))
        return all(self._link(each) not in self._links or self.fixed_to(each) == "base" for each in branch)

    def fixed_to(self, frame_id: str) -> str | None:
        """Whether the URDF makes the frame rigid with the "base" or the "tool"; else None."""
        link = self._link(frame_id)
        if link == self._chain.base:
            return "base"
        with suppress(VelocityKinematicsError):
            if link in self._links and (mount := self._links.mount(link)):
                return "tool" if mount.on_tool else "base" if mount.frame == 0 else None
        return None

    def _link(self, frame_id: str) -> str:
        return self._surroundings.link_name(frame_id) if frame_id else self._chain.base

    def _link_pose(self, link: str, q: Array) -> Array:
        if link == self._chain.base:
            return np.eye(4)
        others = None if self._links.mount(link) else self._surroundings.other_joints()
        return self._links.pose(link, q, others)

    def posture_at(self, stamp: float) -> Array:
        """The measured posture at a recent stamp."""
        index = bisect_left(self._history, stamp, key=itemgetter(0))
        (start, before), (end, after) = self._history[max(index - 1, 0)], self._history[index]
        return before + (after - before) * ((stamp - start) / (end - start)) if end > start else after

    def _look_up(self, frame: str, q: Array) -> tuple[Array, Array, float] | None:
        """TF is asked only for the way from the nearest link: it reports the arm itself too slowly."""
        anchor = self._anchors.pop(frame, None) or _anchor(frame, self._surroundings.parents(), self._is_ours)
        found = self._surroundings.lookup(anchor, frame, None) if anchor else None
        if not (anchor and found):
            return None
        self._anchors[frame] = anchor
        return self._link_pose(self._link(anchor), q), *found

    def _is_ours(self, frame: str) -> bool:
        """Whether the chain's own joints place this frame."""
        link = self._link(frame)
        with suppress(VelocityKinematicsError):
            return link == self._chain.base or (link in self._links and self._links.mount(link) is not None)
        return False

    def _require_fresh(self, frame: str, stamp: float, now: float) -> None:
        """Fresh is a stamp near our own time; or, from another clock, one that is seen to change."""
        if stamp == 0.0:
            return
        seen, looked_at, updated_at = self._updates.get(frame, (stamp, now, -math.inf))
        if stamp != seen and now - looked_at <= self.timeout:
            updated_at = now
        self._updates[frame] = stamp, now, updated_at
        if min(abs(now - stamp), now - updated_at) > self.timeout:
            raise Fault(Status.STALE_TRANSFORM, repr(frame))


def off_chain_joints(chain: JointGroup) -> dict[str, float]:
    """The URDF's other independent joints, such as fingers, each with its position nearest to zero."""
    robot = chain.robot
    positions = {}
    for name in robot.joint_names if robot else ():
        with suppress(VelocityKinematicsError):  # A floating or faulty joint has no position.
            joint = robot.joint(name)  # type: ignore[union-attr]
            if joint.kind != "fixed" and joint.mimic is None and name not in chain.joint_names:
                positions[name] = joint.nearest_to_zero
    return positions


def _ancestry(frame: str, parents: Mapping[str, str]) -> list[str]:
    line = [frame]
    while (parent := parents.get(line[-1])) and parent not in line:
        line.append(parent)
    return line


def _anchor(frame: str, parents: Mapping[str, str], is_ours: Callable[[str], bool]) -> str | None:
    """Our first link above the frame; failing that, our topmost link in the same tree."""
    above = _ancestry(frame, parents)
    lines = (_ancestry(each, parents) for each in filter(is_ours, parents))
    beside = [line for line in lines if line[-1] == above[-1]]
    return next(filter(is_ours, above), min(beside, key=len)[0] if beside else None)
