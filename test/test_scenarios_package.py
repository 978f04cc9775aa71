"""The tests and the benchmarks share `scenarios/`, and nothing else."""

from pathlib import Path

import pytest
from test_layout import ROOT, imports_of


@pytest.mark.parametrize(
    ("folder", "other"),
    [("test", "benchmarks"), ("benchmarks", "test"), ("scenarios", "test"), ("scenarios", "benchmarks")],
)
def test_the_tests_and_the_benchmarks_keep_their_modules_to_themselves(folder, other):
    banned = {other, *(file.stem for file in Path(ROOT, other).rglob("*.py"))}
    assert [found for found in imports_of(ROOT / folder) if found[1].split(".")[0] in banned] == []


def test_the_installed_package_needs_no_scenario():
    used = [*imports_of(ROOT / "velocity_kinematics"), *imports_of(ROOT / "examples")]
    assert [found for found in used if found[1].split(".")[0] == "scenarios"] == []
