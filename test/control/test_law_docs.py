"""docs/reference/control-law.md has every constant of the law, with its value."""

import ast
import re
from pathlib import Path

ROOT = Path(__file__).parents[2]


def constants_in_the_code():
    found = {}
    for path in (ROOT / "velocity_kinematics" / "control").rglob("*.py"):
        for node in ast.parse(path.read_text()).body:
            names = (
                re.findall(r"\b[A-Z]\w+", ast.unparse(node.targets)) if isinstance(node, ast.Assign) else []
            )
            if names and (
                values := [each.value for each in ast.walk(node) if isinstance(each, ast.Constant)]
            ):
                found[tuple(names)] = values
    return {names: values for names, values in found.items() if isinstance(values[0], float)}


def constants_in_the_table():
    table = (ROOT / "docs/reference/control-law.md").read_text().partition("## Constants")[2]
    entries = re.findall(r"`([A-Z]\w+)` ([^;|]+)", table)
    return {name: [*map(float, re.findall(r"\d[\d.e-]*", values))] for name, values in entries}


def one_by_one(constants):
    return {
        name: values if len(names) == 1 else [values[index]]
        for names, values in constants.items()
        for index, name in enumerate(names)
    }


def test_the_table_of_constants_is_that_of_the_code():
    assert constants_in_the_table() == one_by_one(constants_in_the_code())
