"""The numbers and poses in a URDF's attributes. Errors do not name the joint or link: the caller adds it."""

import math
from xml.etree.ElementTree import Element

from scipy.spatial.transform import Rotation

from velocity_kinematics.errors import UrdfError
from velocity_kinematics.model.arrays import Array
from velocity_kinematics.model.se3 import make_pose

# A quaternion that was typed with two decimals is this near to length 1. One further off is a mistake.
_QUATERNION_TOLERANCE = 0.02


def read_origin(parent: Element) -> Array:
    """The pose in the `<origin>` of a joint or a `<collision>`; the identity where there is none."""
    origin = parent.find("origin")
    position = read_numbers(origin, "xyz", (0.0, 0.0, 0.0))
    if origin is None or "quat_xyzw" not in origin.attrib:
        angles = read_numbers(origin, "rpy", (0.0, 0.0, 0.0))
        return make_pose(Rotation.from_euler("xyz", angles).as_matrix(), position)
    if "rpy" in origin.attrib:
        raise UrdfError("its origin has both rpy and quat_xyzw; keep one")
    quaternion = read_numbers(origin, "quat_xyzw", (0.0, 0.0, 0.0, 1.0))
    if abs((length := math.hypot(*quaternion)) - 1.0) > _QUATERNION_TOLERANCE:
        raise UrdfError(f"its origin's quat_xyzw has a length of {length:.3g}, not 1")
    return make_pose(Rotation.from_quat(quaternion).as_matrix(), position)


def origin_element(pose: Array) -> Element:
    """The `<origin>` from which `read_origin` gives this pose."""
    parts = {"xyz": pose[:3, 3], "quat_xyzw": Rotation.from_matrix(pose[:3, :3]).as_quat()}
    return Element("origin", {name: " ".join(map(str, part.tolist())) for name, part in parts.items()})


def read_number(element: Element | None, attribute: str, default: float) -> float:
    return read_numbers(element, attribute, (default,))[0]


def read_numbers(element: Element | None, attribute: str, default: tuple[float, ...]) -> tuple[float, ...]:
    """As many numbers as `default` has. One may be infinite only where its default is that infinity."""
    if element is None or (text := element.get(attribute)) is None:
        return default
    where = f"{element.tag} {attribute}={text[:80]!r}"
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
    if not all(math.isfinite(value) or value == usual for value, usual in zip(values, default, strict=True)):
        raise UrdfError(f"{where} holds NaN or infinity")
    return values
