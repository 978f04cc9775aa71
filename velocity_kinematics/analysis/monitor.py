"""How near an arm is to a singularity, as a level that does not flicker."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from velocity_kinematics.analysis.analysis import (
    REFERENCE_POINTS,
    SCALE_RANGE,
    Analysis,
    analyze,
    named_point,
)
from velocity_kinematics.analysis.scaling import AT_SINGULAR, AXES, AXES_FRAMES, NEAR_SINGULAR
from velocity_kinematics.declare import Settings, setting
from velocity_kinematics.errors import InputError, check_choice
from velocity_kinematics.model.arrays import Array
from velocity_kinematics.model.chain import Chain
from velocity_kinematics.model.group import JointGroup

# rad/s or m/s. No joint is this fast; a larger report is cut to it, so that what is drawn stays finite.
_FASTEST = 1e3


class Level(IntEnum):
    """The values are those of `diagnostic_msgs/DiagnosticStatus`."""

    OK = 0
    WARN = 1
    ERROR = 2
    STALE = 3


@dataclass(frozen=True, kw_only=True)
class AnalysisSettings(Settings):
    """The arguments of `analyze`, as parameters of a node."""

    characteristic_length: float = setting(
        0.0,
        "number",
        "Multiplies the Jacobian's rotation rows. 0: a third of the arm's size",
        "m",
        (0.0, 1e3),
    )
    reference_point: str = setting(
        "wrist",
        "name",
        "Where the Jacobian is read. With no wrist centre, or with free axes, it is the tip",
        choices=REFERENCE_POINTS,
    )
    controlled_axes: Sequence[str] = setting(
        (), "names", "The tool's axes that count. Empty: all", choices=AXES
    )
    controlled_axes_frame: str = setting("base", "name", "Whose axes these are", choices=AXES_FRAMES)

    def analyze(self, chain: Chain, q: Array) -> Analysis:
        length = max(self.characteristic_length, SCALE_RANGE[0]) if self.characteristic_length else None
        point = named_point(self.reference_point)
        return analyze(chain, q, length, point, None, self.controlled_axes, self.controlled_axes_frame)

    def check(self, arm: JointGroup) -> None:
        """Raise `InputError` if the settings do not suit each of this arm's tips."""
        for chain in arm.chains.values():
            self.analyze(chain, np.zeros(len(arm.joint_names)))


@dataclass(frozen=True, kw_only=True)
class MonitorSettings(AnalysisSettings):
    """The thresholds are on `Analysis.margin`: the smallest singular value over the length."""

    warn_threshold: float = setting(NEAR_SINGULAR, "number", "WARN below this σ / length", "", (0.0, 100.0))
    error_threshold: float = setting(AT_SINGULAR, "number", "ERROR below this σ / length", "", (0.0, 100.0))
    hysteresis: float = setting(0.2, "number", "A level ends this share above its threshold", "", (0.0, 10.0))
    focus_joint: str = setting("", "name", "The joint whose axis and share are picked out. Empty: none")
    velocity_scale: float = setting(
        1.0, "number", "An arrow shows where its velocity leads in this time", "s", (1e-3, 1e3)
    )
    ellipsoid_scale: float = setting(
        0.25, "number", "An ellipsoid shows where a joint move of this norm leads", "rad", (1e-3, 1e3)
    )
    joint_state_timeout: float = setting(
        1.0, "number", "STALE once a joint has been silent this long", "s", (1e-3, 1e6)
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.error_threshold > self.warn_threshold:
            raise InputError(
                f"error_threshold ({self.error_threshold:g}) must not be above "
                f"warn_threshold ({self.warn_threshold:g})"
            )

    def check(self, arm: JointGroup) -> None:
        super().check(arm)
        if self.focus_joint:
            check_choice("focus_joint", self.focus_joint, arm.joint_names)

    def level(self, margin: float, before: Level) -> Level:
        """A level begins at its threshold, and lasts until the margin is clear of it by `hysteresis`."""
        for level, threshold in ((Level.ERROR, self.error_threshold), (Level.WARN, self.warn_threshold)):
            held = level <= before < Level.STALE
            if margin < threshold * (1.0 + self.hysteresis * held):
                return level
        return Level.OK


class RateEstimate:
    """Joint rates for display: the reported ones, or differences of positions where a driver gives none."""

    def __init__(self, count: int) -> None:
        self._last: tuple[Array, float] | None = None
        self._differences = np.zeros(count)

    def update(self, positions: Array, reported: Array, time: float) -> Array:
        """`time` is when these positions arrived; the same state may be given again."""
        if self._last is not None and time > self._last[1]:
            self._differences = (positions - self._last[0]) / (time - self._last[1])
        self._last = positions, time
        return np.asarray(np.where(np.isnan(reported), self._differences, reported).clip(-_FASTEST, _FASTEST))
