"""How near an arm is to a singularity, as a level that does not flicker."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from velocity_kinematics.analysis.analysis import REFERENCE_POINTS
from velocity_kinematics.analysis.scaling import AT_SINGULAR, NEAR_SINGULAR
from velocity_kinematics.declare import Settings, setting
from velocity_kinematics.errors import InputError
from velocity_kinematics.model.arrays import Array

# rad/s or m/s. No joint is this fast; a larger report is cut to it, so that what is drawn stays finite.
_FASTEST = 1e3


class Level(IntEnum):
    """The values are those of `diagnostic_msgs/DiagnosticStatus`."""

    OK = 0
    WARN = 1
    ERROR = 2
    STALE = 3


@dataclass(frozen=True, kw_only=True)
class MonitorSettings(Settings):
    """The thresholds are on `Analysis.margin`: the smallest singular value over the length."""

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
        "Where the Jacobian is read. An arm with no wrist centre uses its tip",
        choices=REFERENCE_POINTS,
    )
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
