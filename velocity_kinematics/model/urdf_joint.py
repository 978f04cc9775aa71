"""One `<joint>` of a URDF, read and checked."""

import math
from dataclasses import dataclass
from xml.etree.ElementTree import Element

import numpy as np
from scipy.spatial.transform import Rotation

from velocity_kinematics.errors import UrdfError
from velocity_kinematics.model.arrays import Array
from velocity_kinematics.model.limits import default_velocity
from velocity_kinematics.model.se3 import make_pose

_KINDS = ("revolute", "continuous", "prismatic", "fixed")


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
        raise UrdfError(f"its type is {kind!r}; the chain's joints must be {', '.join(_KINDS)}")
    xyz, rpy = (_numbers(element, "origin", field, (0.0, 0.0, 0.0)) for field in ("xyz", "rpy"))
    origin = make_pose(Rotation.from_euler("xyz", rpy).as_matrix(), xyz)
    if kind == "fixed":
        return Joint(name, kind, child, origin, np.zeros(6))

    axis = _numbers(element, "axis", "xyz", (1.0, 0.0, 0.0))
    length = math.hypot(*axis)
    if length < 1e-12:
        raise UrdfError("its axis is zero")
    screw = np.array((0.0, 0.0, 0.0, *axis) if kind == "prismatic" else (*axis, 0.0, 0.0, 0.0)) / length
    return Joint(name, kind, child, origin, screw, *_limits(element, kind), _mimic(element))


def _limits(element: Element, kind: str) -> tuple[float, float, float]:
    limit = element.find("limit")
    lower, upper = -math.inf, math.inf
    if kind != "continuous" and limit is not None and {"lower", "upper"} & limit.attrib.keys():
        (lower,), (upper,) = (_numbers(element, "limit", bound, (0.0,)) for bound in ("lower", "upper"))
    if lower > upper:
        raise UrdfError(f"its limits are swapped: lower {lower:g} is above upper {upper:g}")
    (velocity,) = _numbers(element, "limit", "velocity", (0.0,))
    if velocity < 0.0:
        raise UrdfError(f"its velocity limit {velocity:g} is negative")
    return lower, upper, velocity or default_velocity(kind == "prismatic")


def _mimic(element: Element) -> tuple[str, float, float] | None:
    mimic = element.find("mimic")
    if mimic is None:
        return None
    (multiplier,) = _numbers(element, "mimic", "multiplier", (1.0,))
    (offset,) = _numbers(element, "mimic", "offset", (0.0,))
    return mimic.get("joint", ""), multiplier, offset


def _numbers(joint: Element, tag: str, attribute: str, default: tuple[float, ...]) -> tuple[float, ...]:
    element = joint.find(tag)
    text = None if element is None else element.get(attribute)
    if text is None:
        return default
    where = f"{tag} {attribute}={text[:80]!r}"
    if "${" in text or "$(" in text:
        raise UrdfError(f"{where} is unexpanded xacro; expand it first, or load it from a .xacro file")
    if "," in text:
        raise UrdfError(f"{where} has a comma; use a decimal point, and spaces between numbers")
    try:
        values = tuple(float(word) for word in text.split())
    except ValueError:
        raise UrdfError(f"{where} is not made of numbers") from None
    if len(values) != len(default):
        raise UrdfError(f"{where} has {len(values)} numbers, not {len(default)}")
    unbounded = (attribute, values[0]) in (("lower", -math.inf), ("upper", math.inf))
    if not unbounded and not all(map(math.isfinite, values)):
        raise UrdfError(f"{where} holds NaN or infinity")
    return values
