"""A `joint_limits.yaml`, as MoveIt and Universal Robots write it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from velocity_kinematics.errors import InputError, listing, suggestion
from velocity_kinematics.model.chain import Chain
from velocity_kinematics.model.limits import JointLimits

_MAX_BYTES = 2**18  # Room for 1,000 joints; PyYAML takes seconds for more.
_MAX_DEPTH = 4  # node, ros__parameters, robot_description_planning, joint_limits
_KEYS = {
    "position": ("min_position", "max_position"),
    "velocity": ("max_velocity",),
    "acceleration": ("max_acceleration",),
}


@dataclass(frozen=True)
class _Degrees:
    text: object


class _Loader(yaml.SafeLoader):
    """With the tags of xacro's `load_yaml` that a file of limits has use for."""


_Loader.add_constructor("!degrees", lambda _, node: _Degrees(node.value))
_Loader.add_constructor("!radians", lambda _, node: node.value)


def read_limits_file(path: Path, chain: Chain) -> Chain:
    """Position limits only tighten the URDF's; velocity limits replace them."""
    robot = chain.robot
    known = robot.joint_names if robot else chain.joint_names
    limits = chain.limits
    lower, upper, velocity = limits.lower.copy(), limits.upper.copy(), limits.velocity.copy()
    acceleration = limits.acceleration.copy()
    for name, entry in _joint_limits(path).items():
        if name not in known:
            raise InputError(
                f"{path.name} has limits for {name!r}, which is no joint of the URDF"
                f"{suggestion(str(name), known)} The chain has {listing(chain.joint_names)}"
            )
        if name not in chain.joint_names:
            continue
        where, index = f"joint {name!r} in {path.name}", chain.joint_names.index(name)
        values = _values(entry, where)
        lower[index] = max(lower[index], values.get("min_position", -math.inf))
        upper[index] = min(upper[index], values.get("max_position", math.inf))
        if lower[index] > upper[index]:
            raise InputError(f"{where}: its position limits are swapped, or outside the URDF's")
        velocity[index] = values.get("max_velocity", velocity[index])
        acceleration[index] = min(acceleration[index], values.get("max_acceleration", math.inf))
    return chain.with_limits(JointLimits(lower, upper, velocity, acceleration, limits.jerk))


def _joint_limits(path: Path) -> Mapping[Any, Any]:
    try:
        with path.open("rb") as file:
            content = file.read(_MAX_BYTES + 1)
        if len(content) > _MAX_BYTES:
            raise InputError(
                f"{path.name} is larger than {_MAX_BYTES // 1024} kB: not a file of joint limits"
            )
        level = [yaml.load(content, _Loader)]
    except OSError as error:
        raise InputError(f"cannot read joint_limits_file {path}: {error.strerror}") from None
    except InputError:
        raise
    except (yaml.YAMLError, RecursionError, ValueError) as error:
        raise InputError(f"{path.name} is not YAML in UTF-8 or UTF-16: {error}") from None
    for _ in range(_MAX_DEPTH):
        mappings = {id(item): item for item in level if isinstance(item, dict)}.values()
        for mapping in mappings:
            if isinstance(found := mapping.get("joint_limits"), dict):
                return found
        level = [item for mapping in mappings for item in mapping.values()]
    raise InputError(f"{path.name} has no joints under 'joint_limits'")


def _values(entry: object, where: str) -> dict[str, float]:
    """The limits that are given and not switched off."""
    if not isinstance(entry, dict):
        raise InputError(f"{where} must hold keys such as max_velocity")
    if not all(isinstance(key, str) for key in entry):  # What YAML makes of {max_velocity: 2,5}.
        raise InputError(f"{where} has a number as a key; use a decimal point, not a comma")
    values = {}
    for kind, keys in _KEYS.items():
        switch = entry.get(f"has_{kind}_limits")
        given = [key for key in keys if key in entry]
        if switch is True and not given and kind != "position":
            raise InputError(f"{where} has has_{kind}_limits but no {keys[0]}")
        for key in given if switch is not False else ():
            values[key] = _number(entry[key], f"{where}: {key}")
            if kind != "position" and values[key] <= 0.0:
                raise InputError(f"{where}: {key} must be positive, not {values[key]:g}")
    return values


def _number(value: object, where: str) -> float:
    text = value.text if isinstance(value, _Degrees) else value
    if not isinstance(text, str | int | float):
        raise InputError(f"{where} must be a number")
    try:
        number = float(str(text))  # YAML reads 1e-3 as text, and a flag must not pass as 1.
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise InputError(f"{where} must be a finite number with a decimal point, not {text!r}")
    return math.radians(number) if isinstance(value, _Degrees) else number
