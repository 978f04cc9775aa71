"""One `<joint>` of a URDF, read and checked."""

import math
from dataclasses import dataclass
from xml.etree.ElementTree import Element

import numpy as np

from velocity_kinematics.errors import UrdfError
from velocity_kinematics.model.arrays import Array
from velocity_kinematics.model.limits import default_velocity
from velocity_kinematics.model.urdf_values import read_number, read_numbers, read_origin

_KINDS = ("revolute", "continuous", "prismatic", "fixed")
# Of the deceleration in a position-based velocity limit. More leaves a joint quicker, and less of its travel.
_DECELERATION_SHARE = 0.8


@dataclass(frozen=True, eq=False)
class Joint:
    """A joint. Its child's pose is `parent_T_joint @ exp_twist(screw * position)`."""

    name: str
    kind: str
    child: str
    parent_T_joint: Array
    screw: Array
    lower: float = -math.inf
    upper: float = math.inf
    velocity: float = math.inf
    mimic: tuple[str, float, float] | None = None
    """The joint that it follows, the multiplier and the offset."""
    acceleration: float = math.inf
    jerk: float = math.inf

    @property
    def nearest_to_zero(self) -> float:
        """Where the joint is taken to stand while nobody says otherwise."""
        return min(max(0.0, self.lower), self.upper)


def read_joint(element: Element, child: str) -> Joint:
    """Raises `UrdfError`, without the joint's name: the caller adds it."""
    name, kind = element.get("name", ""), element.get("type", "")
    if kind not in _KINDS:
        raise UrdfError(
            f"its type is {kind!r}; a joint must be {', '.join(_KINDS)}, or planar if it is the first"
        )
    origin = read_origin(element)
    if kind == "fixed":
        return Joint(name, kind, child, origin, np.zeros(6))

    axis = read_numbers(element.find("axis"), "xyz", (1.0, 0.0, 0.0))
    length = math.hypot(*axis)
    if length < 1e-12:
        raise UrdfError("its axis is zero")
    screw = np.array((0.0, 0.0, 0.0, *axis) if kind == "prismatic" else (*axis, 0.0, 0.0, 0.0)) / length
    lower, upper = (-math.inf, math.inf) if kind == "continuous" else _position_limits(element)
    velocity, acceleration, deceleration, jerk = (
        _rate_limit(element.find("limit"), rate)
        for rate in ("velocity", "acceleration", "deceleration", "jerk")
    )
    if math.isinf(velocity):
        velocity = default_velocity(kind == "prismatic")
    inset, braking = _position_based_velocity_limit(element.find("position_based_velocity_limits"))
    if inset and lower + inset > upper - inset:
        raise UrdfError("its position_based_velocity_limits leave it no travel")
    lower, upper, acceleration = lower + inset, upper - inset, min(acceleration, deceleration, braking)
    return Joint(
        name, kind, child, origin, screw, lower, upper, velocity, _mimic(element), acceleration, jerk
    )


def _position_limits(joint: Element) -> tuple[float, float]:
    """Those of `<limit>`, tightened by the soft limits of `<safety_controller>`."""
    limit, safety = joint.find("limit"), joint.find("safety_controller")
    lower, upper = read_number(limit, "lower", -math.inf), read_number(limit, "upper", math.inf)
    if limit is not None and ("lower" in limit.attrib) != ("upper" in limit.attrib):
        lower, upper = (lower, 0.0) if "lower" in limit.attrib else (0.0, upper)  # The format's default.
    if lower > upper:
        raise UrdfError(f"its limits are swapped: lower {lower:g} is above upper {upper:g}")
    soft_lower = read_number(safety, "soft_lower_limit", -math.inf)
    soft_upper = read_number(safety, "soft_upper_limit", math.inf)
    if soft_lower == soft_upper == 0.0:  # What CAD exporters write for "none".
        return lower, upper
    if max(lower, soft_lower) > min(upper, soft_upper):
        raise UrdfError(
            f"its soft limits {soft_lower:g} and {soft_upper:g} are swapped, or outside its limits"
        )
    return max(lower, soft_lower), min(upper, soft_upper)


def _position_based_velocity_limit(element: Element | None) -> tuple[float, float]:
    """By how much to narrow each position limit, and the acceleration limit, to keep Franka's limit.

    At a distance x from a position limit, that allows a speed of √(2 D x) − offset. A joint that can stop
    `inset` short of the limit is no faster than √(2 a (x − inset)). By the Cauchy-Schwarz inequality, that
    is within the allowed speed for every x if a + offset² / (2 inset) ≤ D.
    """
    deceleration = _rate_limit(element, "deceleration_limit")
    offset = read_number(element, "velocity_offset", 0.0)
    return offset**2 / (2 * (1 - _DECELERATION_SHARE) * deceleration), _DECELERATION_SHARE * deceleration


def _rate_limit(limit: Element | None, rate: str) -> float:
    """Infinite where it is missing or 0, which exporters write for "none"."""
    value = read_number(limit, rate, math.inf)
    if value < 0.0:
        raise UrdfError(f"its {rate} limit {value:g} is negative")
    return value or math.inf


def _mimic(joint: Element) -> tuple[str, float, float] | None:
    mimic = joint.find("mimic")
    if mimic is None:
        return None
    return mimic.get("joint", ""), read_number(mimic, "multiplier", 1.0), read_number(mimic, "offset", 0.0)
