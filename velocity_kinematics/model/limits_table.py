"""Joint limits by name, `{joint: {"max_velocity": 1.0, ...}}`, from a file or from MoveIt's parameters."""

import math
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np

from velocity_kinematics.errors import InputError, listing, suggestion
from velocity_kinematics.model.chain import Chain
from velocity_kinematics.model.limits import JointLimits
from velocity_kinematics.model.tree import Tree

Group = TypeVar("Group", Chain, Tree, Chain | Tree)

# Each switch, and the keys that it turns off.
_POSITIONS = {
    "has_position_limits": ("min_position", "max_position"),
    "has_soft_limits": ("soft_lower_limit", "soft_upper_limit"),
}
_RATES = {
    f"has_{rate}_limits": (f"max_{rate}",) for rate in ("velocity", "acceleration", "deceleration", "jerk")
}
_SWITCHES = _POSITIONS | _RATES
_UNUSED = ("has_effort_limits", "max_effort", "angle_wraparound", "k_position", "k_velocity")
_KEYS = (*_SWITCHES, *(key for keys in _SWITCHES.values() for key in keys), *_UNUSED)
_FLAGS = {"true": True, "1": True, "false": False, "0": False}
# MoveIt's names for the coordinates of a planar or a floating joint.
_VIRTUAL = re.compile(r".+/(x|y|theta|trans_[xyz]|rot_[xyzw])")


@dataclass(frozen=True)
class Unevaluated:
    """A number that is still an expression."""

    text: str
    evaluate: Callable[[], float] = field(repr=False)


def joints_of_robot(group: Chain | Tree) -> tuple[str, ...]:
    """The joints that a table may name: all of the URDF's."""
    return group.robot.joint_names if group.robot else group.joint_names


def apply_limits(table: Mapping[Any, Any], group: Group, source: str, log: Callable[[str], object]) -> Group:
    """A velocity limit replaces the URDF's, and every other limit can only tighten it.

    Errors name the `source`. `log` gets a line for each entry that is skipped.
    """
    known, old = joints_of_robot(group), group.limits
    rows = np.array([old.lower, old.upper, old.velocity, old.acceleration, old.jerk]).T.tolist()
    for name, entry in table.items():
        where = f"joint {name!r} in {source}"
        if name not in known and not _VIRTUAL.fullmatch(str(name)):
            raise InputError(
                f"{source} has limits for {name!r}, which is no joint of the URDF"
                f"{suggestion(str(name), known)} The arm has {listing(group.joint_names)}"
            )
        _check_keys(entry, where, known)
        if name in group.joint_names:
            index = group.joint_names.index(name)
            rows[index] = _tightened(rows[index], _values(entry, where), where)
        elif name not in known:
            log(f"Skipped the limits of {name!r} in {source}: it is a virtual joint, which the URDF lacks")
    return group.with_limits(JointLimits(*np.array(rows).T))


def _check_keys(entry: object, where: str, joints: Collection[str]) -> None:
    if not isinstance(entry, Mapping):
        raise InputError(f"{where} must hold keys such as max_velocity")
    for key in entry:
        if not isinstance(key, str):  # What YAML makes of {max_velocity: 2,5}.
            raise InputError(f"{where} has a number as a key; use a decimal point, not a comma")
        if key in joints:
            raise InputError(f"{where} has the joint {key!r} indented under it")
        if key not in _KEYS:
            raise InputError(f"{where} has the unknown key {key!r}{suggestion(key, _KEYS)}")


def _tightened(limits: list[float], values: Mapping[str, float], where: str) -> list[float]:
    lower, upper, velocity, acceleration, jerk = limits
    lower = max(lower, values.get("min_position", lower), values.get("soft_lower_limit", lower))
    upper = min(upper, values.get("max_position", upper), values.get("soft_upper_limit", upper))
    if lower > upper:
        raise InputError(f"{where}: its position limits are swapped, or outside the URDF's")
    # The servo speeds up and brakes within one limit, so the lower of the two holds for both.
    for key in ("max_acceleration", "max_deceleration"):
        acceleration = min(acceleration, values.get(key, acceleration))
    jerk = min(jerk, values.get("max_jerk", jerk))
    return [lower, upper, values.get("max_velocity", velocity), acceleration, jerk]


def _values(entry: Mapping[str, object], where: str) -> dict[str, float]:
    """The limits that are given and not switched off."""
    values = {}
    for switch, keys in _SWITCHES.items():
        flag = entry.get(switch, True)
        switched_on = _FLAGS.get(str(flag).lower()) if isinstance(flag, int | str) else None
        if switched_on is None:
            raise InputError(f"{where}: {switch} must be true or false")
        for key in keys if switched_on else ():
            if key in entry:
                number = _number(entry[key], f"{where}: {key}")
                values[key] = abs(number) if key == "max_deceleration" else number  # Pilz's is negative.
                if switch in _RATES and values[key] <= 0.0:
                    raise InputError(f"{where}: {key} must be positive, not {number:g}")
            elif switch in entry and switch in _RATES:
                raise InputError(f"{where} has {switch} but no {key}")
    return values


def _number(value: object, where: str) -> float:
    if not isinstance(value, Unevaluated | str | int | float):
        raise InputError(f"{where} must be a number")
    try:
        # YAML reads 1e-3 as text, and a flag must not pass as 1.
        number = value.evaluate() if isinstance(value, Unevaluated) else float(str(value))
    except Exception:  # xacro evaluates a Python expression, which may raise anything.
        number = math.nan
    if not math.isfinite(number):
        text = value.text if isinstance(value, Unevaluated) else value
        raise InputError(f"{where} must be a finite number with a decimal point, not {text!r}")
    return number
