"""The parameters that a node was started with, declared or not.

ROS ignores a parameter that no one declares. Some of ours have names that the user chooses, and a misspelt
limit would be no limit at all, so the nodes look at the whole list.
"""

import re
from collections.abc import Collection, Iterable
from difflib import get_close_matches
from typing import Any

from velocity_kinematics.errors import InputError, suggestion
from velocity_kinematics.ros.inbox import InboxNode

FAMILIES = ("workcell", "scene", "controllers", "tool_offset", "moveit_servo", "robot_description_planning")
"""The first words of the parameters whose further words the user chooses."""

_MISSPELT = 0.9  # Likeness of two names that differ by a slip; a shared file holds other nodes' names too.
_MISSPELT_FAMILY = 0.75  # The same for one short word.
_SHAPES = {"planes", "boxes", "spheres", "balls", "cylinders", "meshes"}
_FOREIGN = ("qos_overrides.", "robot_description_kinematics.")  # Of ROS and MoveIt, and no slips of ours.


class ConfiguredNode(InboxNode):
    """A node that knows what it was started with. `options` are those of rclpy's `Node`."""

    def __init__(self, name: str, **options: Any) -> None:
        self.startup: dict[str, Any] = {}
        """Each name and value. An empty list is `None`."""
        self._listing = True
        super().__init__(name, automatically_declare_parameters_from_overrides=True, **options)
        self._listing = False

    def declare_parameters(self, namespace: str, parameters: Any, ignore_override: bool = False) -> Any:
        """rclpy shows the list only by declaring all of it, unchecked. That one call is noted instead."""
        if self._listing and ignore_override:
            self.startup = {name: value for name, value, _ in parameters}
            return []
        return super().declare_parameters(namespace, parameters, ignore_override)

    def family(self, root: str) -> list[str]:
        """The names that start with `root` and a dot, without that start."""
        return [name.removeprefix(f"{root}.") for name in self.startup if name.startswith(f"{root}.")]

    def refuse_misspellings(self, foreign: Iterable[str] = ()) -> None:
        """Call when all is declared. Names that start with one of `foreign` are read in another way."""
        declared, skipped = self.get_parameters_by_prefix(""), (*_FOREIGN, *foreign)
        for name in self.startup:
            if name not in declared and not name.startswith(skipped):
                refuse_misspelling(name, declared)


def refuse_misspelling(name: str, known: Collection[str]) -> None:
    """Raises an error for an unknown name that seems to be meant for this node."""
    root, *rest = re.split(r"[./]", name)
    if rest and root in FAMILIES and name.startswith(f"{root}."):
        raise InputError(f"no parameter {name!r}{suggestion(name, known)}")
    if root in _SHAPES and rest:
        root, rest = FAMILIES[0], [root, *rest]
    cutoff = 0.0 if rest and rest[0] in _SHAPES else _MISSPELT_FAMILY
    families = FAMILIES[:2] if not cutoff else FAMILIES
    if rest and (close := get_close_matches(root.lower(), families, n=1, cutoff=cutoff)):
        raise InputError(f"no parameter {name!r}; did you mean {'.'.join([close[0], *rest])!r}?")
    if close := get_close_matches(name, known, n=1, cutoff=_MISSPELT):
        raise InputError(f"no parameter {name!r}; did you mean {close[0]!r}?")
