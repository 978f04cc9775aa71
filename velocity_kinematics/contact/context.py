"""One cycle as the jobs see it."""

from functools import cached_property

import numpy as np

from velocity_kinematics.contact.job import Cycle
from velocity_kinematics.contact.settings import JobSettings
from velocity_kinematics.model.arrays import Array
from velocity_kinematics.model.chain import Chain

TOOL = ""  # The jobs' name for the tool frame, which is no link where there is a tool offset.
_NUDGE = 0.01  # rad on every joint, to see which frames move with the arm.
_UNMOVED = 1e-9  # m or rad
_USUAL_DELAY = 0.03  # s that an arm itself takes to react, of those that the defaults suit.
_SINGULAR = 0.01  # Share of the largest singular value below which the joints do not serve a direction.


class JobContext:
    """The cycle, the settings, and the poses that several jobs need, each computed at most once."""

    def __init__(self, chain: Chain, cycle: Cycle, settings: JobSettings) -> None:
        self.chain, self.cycle, self.settings = chain, cycle, settings
        self.now, self.dt = cycle.now, cycle.dt
        self.promptness = _USUAL_DELAY / (_USUAL_DELAY + cycle.latency)
        """How much sooner the arm would react without the output's latency."""

    @cached_property
    def measured(self) -> Array:
        """base_T_tool, by the encoders."""
        return self.chain.pose(self.cycle.measured)

    @cached_property
    def commanded(self) -> Array:
        """base_T_tool, by the servo's own posture."""
        return self.chain.pose(self.cycle.commanded)

    @cached_property
    def jacobian(self) -> Array:
        """The hybrid one, at the servo's own posture."""
        return self.chain.hybrid_jacobian(self.cycle.commanded)

    def rates(self, twist: Array) -> Array:
        """The least rates of the joints that give the tool this twist."""
        return np.asarray(np.linalg.lstsq(self.jacobian, twist, rcond=_SINGULAR)[0], float)

    def base_T(self, frame: str, stamp: float = 0.0) -> Array:
        """Where a frame is, or was at a recent `stamp`."""
        frames = self.cycle.frames
        if frames.is_recent(stamp):
            if frame == TOOL:
                return self.chain.pose(frames.posture_at(stamp))
        elif frame == TOOL or frames.fixed_to(frame) == "tool":
            return self.measured @ self.tool_T(frame) if frame else self.measured
        return frames.base_T_frame(frame, self.cycle.measured, self.now, stamp)

    def tool_T(self, frame: str) -> Array:
        """The same, seen from the tool. `frame` must have a name."""
        return self.cycle.frames.tool_T_frame(frame, self.cycle.measured, self.now)

    def rigid_with(self, frame: str) -> str | None:
        """Whether the joints leave the frame with the "base" or carry it with the "tool", be it TF's."""
        frames, q = self.cycle.frames, self.cycle.measured
        if known := "tool" if frame == TOOL else frames.fixed_to(frame):
            return known
        for body, place in (("base", frames.base_T_frame), ("tool", frames.tool_T_frame)):
            if abs(place(frame, q, self.now) - place(frame, q + _NUDGE, self.now)).max() < _UNMOVED:
                return body
        return None

    def is_fresh(self, received: float, timeout: float) -> bool:
        return 0.0 <= self.now - received <= timeout
