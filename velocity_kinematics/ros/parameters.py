"""ROS parameters whose descriptor and validation come from one `Declaration`."""

import math
from array import array
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any
from weakref import WeakKeyDictionary

import rclpy.parameter
from rcl_interfaces.msg import FloatingPointRange, IntegerRange, ParameterDescriptor, SetParametersResult
from rclpy.exceptions import InvalidParameterValueException, InvalidTopicNameException
from rclpy.node import Node

from velocity_kinematics.declare import Declaration, Kind, Settings, declarations
from velocity_kinematics.errors import InputError, VelocityKinematicsError

_SCALAR_KINDS: dict[type, Kind] = {bool: "flag", int: "integer", float: "number", str: "name"}
_UNBOUNDED = (-math.inf, math.inf)


class DeclaredParameter:
    """A declaration under a name. Unless it is `live`, it cannot change while the node runs."""

    def __init__(self, name: str, declaration: Declaration, live: bool = False) -> None:
        self.name = name
        self.declaration = declaration
        self.live = live

    def declare(self, node: Node) -> Any:
        """Declare it on the node, and return the checked value that the node was started with."""
        declaration = self.declaration
        default = list(declaration.default) if isinstance(declaration.default, tuple) else declaration.default
        default = 0.0 if default is None else default  # ROS has no "none".
        try:
            return self.checked(node.declare_parameter(self.name, default, self._descriptor()).value)
        except InvalidParameterValueException as error:  # rclpy checks the descriptor's range before we can.
            allowed = f"{declaration.minimum:g} to {declaration.maximum:g} {declaration.unit}".rstrip()
            raise InputError(f"parameter {self.name} must be in the range {allowed}") from error

    def checked(self, value: Any) -> Any:
        """The value as the code wants it, with an int made a float and a list a tuple; or an error."""
        if value is None and self.declaration.kind in ("numbers", "names", "name_or_names"):
            value = ()  # What ROS makes of [] in a parameter file.
        return self.declaration.check(
            f"parameter {self.name}", list(value) if isinstance(value, array) else value
        )

    def _descriptor(self) -> ParameterDescriptor:
        declaration = self.declaration
        descriptor = ParameterDescriptor(
            description=declaration.meaning + (f" [{declaration.unit}]" if declaration.unit else ""),
            additional_constraints=f"Choices: {', '.join(declaration.choices)}"
            if declaration.choices
            else "",
            read_only=not self.live,
            dynamic_typing=True,  # Else ROS refuses `rate: 500` for a float. `checked` holds the type.
        )
        low, high = float(declaration.minimum), float(declaration.maximum)
        if declaration.kind == "integer" and math.isfinite(high - low):
            descriptor.integer_range = [IntegerRange(from_value=int(low), to_value=int(high))]
        elif (low, high) != _UNBOUNDED:
            descriptor.floating_point_range = [FloatingPointRange(from_value=low, to_value=high)]
        return descriptor


class Parameter(DeclaredParameter):
    """A parameter that only a node has. Its type is its default's, and a tuple makes it a list.

    `kind=str` marks an empty list as one of text. `per_joint` takes either one number or a list.
    """

    def __init__(
        self,
        name: str,
        default: Any,
        description: str,
        unit: str = "",
        range: tuple[float, float] = _UNBOUNDED,
        choices: Sequence[str] = (),
        live: bool = False,
        kind: type | None = None,
        per_joint: bool = False,
    ) -> None:
        declared: Kind
        if per_joint:
            declared = "number_or_numbers"
        elif isinstance(default, tuple):
            declared = "names" if str in (kind, *map(type, default)) else "numbers"
        else:
            declared = _SCALAR_KINDS[type(default)]
        super().__init__(
            name, Declaration(default, declared, description, unit, *range, tuple(choices)), live
        )


def settings_parameters(settings: type[Settings], live: Container[str] = ()) -> list[DeclaredParameter]:
    """A parameter for each field of a settings class. `live` names those that may change while running."""
    return [DeclaredParameter(name, each, name in live) for name, each in declarations(settings).items()]


class Parameters(Mapping[str, Any]):
    """Declares a group of parameters on a node, and holds their checked values.

    When a live one is set, `on_change` gets all the group's values as they would then be. It applies them,
    or raises a `VelocityKinematicsError`, whose text the caller gets as the reason for the refusal. If
    another group refuses its part of the same request, `on_change` gets the old values again.
    """

    def __init__(
        self,
        node: Node,
        parameters: Iterable[DeclaredParameter],
        on_change: Callable[[dict[str, Any]], None] | None = None,
    ) -> None:
        self._declared = {parameter.name: parameter for parameter in parameters}
        self._values = {name: parameter.declare(node) for name, parameter in self._declared.items()}
        self._on_change = on_change
        if node not in _GROUPS:
            groups = _GROUPS[node] = []
            node.add_on_set_parameters_callback(lambda changes: _set_all_or_none(groups, changes))
        _GROUPS[node].append(self)

    def __getitem__(self, name: str) -> Any:
        return self._values[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def changed(self, changes: Iterable[rclpy.parameter.Parameter]) -> dict[str, Any]:
        """The checked values of those changes that are this group's."""
        ours = [change for change in changes if change.name in self._declared]
        return {change.name: self._declared[change.name].checked(change.value) for change in ours}

    def apply(self, values: Mapping[str, Any]) -> None:
        """Put some checked values in force, or raise an error and change nothing."""
        every = {**self._values, **values}
        if self._on_change:
            self._on_change(every)
        self._values = every


_GROUPS: WeakKeyDictionary[Node, list[Parameters]] = WeakKeyDictionary()


def _set_all_or_none(
    groups: list[Parameters], changes: list[rclpy.parameter.Parameter]
) -> SetParametersResult:
    """The group that was declared first is applied last, so it is never asked to take a change back."""
    applied: list[tuple[Parameters, dict[str, Any]]] = []
    try:
        for group, values in [(group, group.changed(changes)) for group in reversed(groups)]:
            if values:
                before = dict(group)
                group.apply(values)
                applied.append((group, before))
    except VelocityKinematicsError as error:
        for group, before in reversed(applied):
            group.apply(before)
        return SetParametersResult(successful=False, reason=str(error))
    return SetParametersResult(successful=True)


@contextmanager
def topic_errors(what: str, topic: str) -> Iterator[None]:
    """Around the making of a publisher or a subscription on a topic that the user has named."""
    try:
        yield
    except (InvalidTopicNameException, ValueError):
        raise InputError(f"{what} is not the name of a topic: {topic!r}") from None
