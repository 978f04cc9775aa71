"""The library's errors. Each names its cause in one line."""

from collections.abc import Collection, Iterable
from difflib import get_close_matches

# More names than this no longer fit on a line that someone reads.
_MOST_NAMES_LISTED = 12


class VelocityKinematicsError(Exception):
    """The base of every error that the library raises."""


class UrdfError(VelocityKinematicsError, ValueError):
    """A robot description cannot be read, or does not hold the chain that was asked for."""


class InputError(VelocityKinematicsError, ValueError):
    """An argument, a command or a setting has the wrong size, type or value."""


class GimbalLockError(VelocityKinematicsError, ArithmeticError):
    """Euler rates do not exist at this orientation. The arm itself may be healthy."""


class MissingDependencyError(VelocityKinematicsError, ImportError):
    """An optional package is needed and not installed."""


class NoRouteError(VelocityKinematicsError):
    """No route was found. `reason` is "out_of_reach", "in_collision" or "timeout"."""

    def __init__(self, reason: str, message: str) -> None:
        super().__init__(reason, message)
        self.reason = reason

    def __str__(self) -> str:
        return str(self.args[1])


def listing(names: Iterable[str]) -> str:
    """Names for an error message, cut off where they are too many to read."""
    every = list(names)
    shown = ", ".join(every[:_MOST_NAMES_LISTED])
    hidden = len(every) - _MOST_NAMES_LISTED
    return f"{shown} and {hidden} more" if hidden > 0 else shown


def suggestion(name: str, choices: Iterable[str]) -> str:
    """What follows a misspelt name in a message: "; did you mean 'tool0'?", or just a full stop."""
    close = get_close_matches(name, list(choices), n=1)
    return f"; did you mean {close[0]!r}?" if close else "."


def check_choice(what: str, name: object, choices: Collection[str]) -> None:
    """Raise an `InputError` that lists the choices, unless `name` is one of them."""
    if not isinstance(name, str) or name not in choices:
        hint = suggestion(str(name), choices)
        raise InputError(f"{what} cannot be {name!r}{hint} Choices: {listing(choices)}")
