"""A `joint_limits.yaml`, as MoveIt, ros2_control and Universal Robots write it."""

import logging
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Any

import yaml

from velocity_kinematics.errors import InputError
from velocity_kinematics.model.limits_table import Group, Unevaluated, apply_limits, joints_of_robot

_LOG = logging.getLogger(__name__)
_MAX_BYTES = 2**18  # Room for 1,000 joints; PyYAML takes seconds for more.
_MAX_DEPTH = 4  # node, ros__parameters, robot_description_planning, joint_limits


def read_limits_file(path: Path, group: Group, log: Callable[[str], object] = _LOG.warning) -> Group:
    """The chain or tree with the file's limits, as `apply_limits` gives it."""
    table = _find_table(_load(path), path.name, joints_of_robot(group))
    return apply_limits(table, group, path.name, log)


class _Loader(yaml.SafeLoader):
    """Refuses a repeated key, of which PyYAML keeps only the last, and knows xacro's tags for units."""

    def compose_node(self, parent: Any, index: Any) -> Any:
        is_alias = self.check_event(yaml.AliasEvent)  # type: ignore[no-untyped-call]
        node = super().compose_node(parent, index)
        if isinstance(node, yaml.MappingNode) and not is_alias:
            seen = set()
            for key in (key for key, _ in node.value if isinstance(key, yaml.ScalarNode)):
                if key.value in seen and key.value != "<<":
                    under = f" under {index.value!r}" if isinstance(index, yaml.ScalarNode) else ""
                    raise InputError(f"line {key.start_mark.line + 1} lists {key.value!r} twice{under}")
                seen.add(key.value)
        return node

    def construct_quantity(self, tag: str, node: yaml.Node) -> Unevaluated:
        """`!degrees 90` or `!radians pi/4`. xacro evaluates it, and only if the value is used."""

        def evaluate() -> float:
            import xacro  # Slow to import, and most files do not need it.

            unit = {unit.value.tag: unit for unit in xacro.ConstructUnits}[node.tag]
            return float(unit.constructor(self, node))

        return Unevaluated(f"{node.tag} {node.value if isinstance(node, yaml.ScalarNode) else '…'}", evaluate)


_Loader.add_multi_constructor("!", _Loader.construct_quantity)  # type: ignore[no-untyped-call]


def _load(path: Path) -> object:
    try:
        with path.open("rb") as file:
            content = file.read(_MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read joint_limits_file {path}: {error.strerror}") from None
    if len(content) > _MAX_BYTES:
        raise InputError(f"{path.name} is larger than {_MAX_BYTES // 1024} kB: not a file of joint limits")
    try:
        return yaml.load(content, _Loader)
    except InputError as error:
        raise InputError(f"{path.name}: {error}") from None
    except yaml.reader.ReaderError as error:
        line = content.count(b"\n", 0, error.position) + 1
        raise InputError(
            f"{path.name} has an unreadable character in line {line}; save it as UTF-8"
        ) from None
    except (yaml.YAMLError, RecursionError, ValueError) as error:
        raise InputError(f"{path.name} is not YAML: {' '.join(str(error).split())}") from None


def _find_table(document: object, source: str, joints: Collection[str]) -> Mapping[Any, Any]:
    """What stands under `joint_limits`, at the top or as deep as in a parameter file."""
    level, tables = [document], []
    for _ in range(_MAX_DEPTH):
        mappings = {id(item): item for item in level if isinstance(item, dict)}.values()
        for mapping in (mapping for mapping in mappings if "joint_limits" in mapping):
            if strays := [key for key in mapping if key in joints]:
                raise InputError(f"joint {strays[0]!r} in {source} must be indented under 'joint_limits'")
            if isinstance(table := mapping["joint_limits"], dict):
                tables.append(table)
        level = [item for mapping in mappings for item in mapping.values()]
    if any(table is not tables[0] for table in tables):
        raise InputError(f"{source} has 'joint_limits' in {len(tables)} places; keep one")
    if tables:
        return tables[0]
    entries = document.values() if isinstance(document, dict) else ()
    if any(isinstance(entry, dict) and "limit" in entry for entry in entries):
        raise InputError(
            f"{source} is in Franka's own format, from which their URDF is made. "
            "The URDF already has these limits, so leave this file out"
        )
    raise InputError(f"{source} has no joints under 'joint_limits'")
