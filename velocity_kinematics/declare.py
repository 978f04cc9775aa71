"""Settings whose default, unit, range and meaning are declared once.

Validation, the ROS parameters and the docs' tables all come from the declaration.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, field, fields
from numbers import Real
from typing import Any, Literal

import numpy as np

from velocity_kinematics.errors import InputError, check_choice

Kind = Literal["flag", "integer", "number", "numbers", "number_or_numbers", "name", "names", "name_or_names"]


@dataclass(frozen=True)
class Declaration:
    """What one setting may be. The range and the choices apply to each item of a list.

    A range with a minimum and no maximum includes infinity. `None` is allowed where it is the default.
    """

    default: Any
    kind: Kind
    meaning: str
    unit: str = ""
    minimum: float = -math.inf
    maximum: float = math.inf
    choices: tuple[str, ...] = ()

    def check(self, name: str, value: object) -> object:
        """The value as it is stored: a bool, an int, a float, a str or a tuple of them."""
        if value is None and self.default is None:
            return None
        several = isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.ndim == 1)
        if self.kind == "flag":
            if not isinstance(value, bool | np.bool_):
                raise InputError(f"{name} must be true or false, not {value!r}")
            return bool(value)
        if self.kind == "integer":
            if not self._number(name, value).is_integer():
                raise InputError(f"{name} must be a whole number, not {value!r}")
            return int(value)  # type: ignore[call-overload]
        check_item = self._name if self.kind.startswith("name") else self._number
        if self.kind in ("number", "name") or ("_or_" in self.kind and not several):
            return check_item(name, value)
        if not several:
            raise InputError(f"{name} must be a list, not {value!r}")
        return tuple(check_item(name, item) for item in value)  # type: ignore[attr-defined]

    def _number(self, name: str, value: object) -> float:
        endless = self.minimum > -math.inf and isinstance(value, float) and value == self.maximum
        if isinstance(value, bool) or not isinstance(value, Real) or not (math.isfinite(value) or endless):
            raise InputError(f"{name} must be a finite number, not {value!r}")
        number = float(value)
        if not self.minimum <= number <= self.maximum:
            allowed = f"{self.minimum:g} to {self.maximum:g} {self.unit}".rstrip()
            raise InputError(f"{name} must be in the range {allowed}, not {number:g}")
        return number

    def _name(self, name: str, value: object) -> str:
        if not isinstance(value, str):
            raise InputError(f"{name} must be text, not {value!r}")
        if self.choices:
            check_choice(name, value, self.choices)
        return value


def setting(
    default: object,
    kind: Kind,
    meaning: str,
    unit: str = "",
    within: tuple[float, float] = (-math.inf, math.inf),
    choices: tuple[str, ...] = (),
) -> Any:
    """A field of a `Settings` dataclass."""
    declaration = Declaration(default, kind, meaning, unit, *within, choices)
    return field(default=default, metadata={"declaration": declaration})


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The base of frozen dataclasses of `setting` fields. Change one with `dataclasses.replace`."""

    def __post_init__(self) -> None:
        for name, declaration in declarations(type(self)).items():
            object.__setattr__(self, name, declaration.check(name, getattr(self, name)))


def declarations(settings: type[Settings]) -> dict[str, Declaration]:
    """Each field's declaration, in the order in which they are written."""
    return {entry.name: entry.metadata["declaration"] for entry in fields(settings)}
