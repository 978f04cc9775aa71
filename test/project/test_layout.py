"""The rules of the package's layout."""

import ast
import re
from collections import Counter
from functools import cache
from graphlib import TopologicalSorter
from pathlib import Path
from xml.etree import ElementTree

import pytest

ROOT = Path(__file__).resolve().parents[2]
SOURCE = ROOT / "velocity_kinematics"
MANIFEST = {entry.text for entry in ElementTree.parse(ROOT / "package.xml").iter() if "depend" in entry.tag}

# A folder may import only those before it.
LAYERS = [
    "model",
    "analysis",
    "world",
    "references",
    "control",
    "planning",
    "contact",
    "runtime",
    "sim",
    "display",
    "cli",
    "ros",
    "demo",
]
ROS_PACKAGE = re.compile(r"rclpy|rcl_interfaces|builtin_interfaces|tf2_ros|launch.*|ament_.*|.*_(msgs|srvs)")
OPTIONAL = (
    "tf2_ros",
    "control_msgs",
    "moveit_msgs",
    "interactive_markers",
    "velocity_kinematics.action",
    "velocity_kinematics.msg",
    "velocity_kinematics.srv",
)


@cache
def syntax_of(file):
    kinds = ast.Import, ast.ImportFrom, ast.ClassDef
    return [node for node in ast.walk(ast.parse(file.read_bytes())) if isinstance(node, kinds)]


def imports_in(file):
    """The dotted name of everything that a module imports."""
    for node in syntax_of(file):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{file} has a relative import"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def imports_of(folder):
    return [(file.name, name) for file in folder.rglob("*.py") for name in imports_in(file)]


def test_every_subpackage_is_a_layer():
    assert {file.parent.name for file in SOURCE.glob("*/__init__.py")} <= set(LAYERS)


@pytest.mark.parametrize("layer", LAYERS)
def test_imports_point_one_way(layer):
    banned = tuple(f"velocity_kinematics.{other}" for other in LAYERS[LAYERS.index(layer) + 1 :])
    assert [found for found in imports_of(SOURCE / layer) if found[1].startswith(banned)] == []


def test_no_modules_import_each_other():
    """Not by way of others either, nor for annotations, nor inside a function."""
    files = {
        ".".join(file.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): file
        for file in SOURCE.rglob("*.py")
    }
    graph = {
        module: {name if name in files else name.rpartition(".")[0] for name in imports_in(file)}
        for module, file in files.items()
    }
    order = list(TopologicalSorter(graph).static_order())  # Its error lists the circle.
    assert order.index("velocity_kinematics.model.chain") < order.index("velocity_kinematics.model.tree")


def test_no_two_classes_share_a_name():
    names = Counter(
        node.name.lstrip("_")
        for file in SOURCE.rglob("*.py")
        for node in syntax_of(file)
        if isinstance(node, ast.ClassDef)
    )
    assert [name for name, count in names.items() if count > 1] == []


@pytest.mark.parametrize("layer", LAYERS[:-2])
def test_the_library_and_the_command_line_need_no_ros(layer):
    assert [
        found for found in imports_of(SOURCE / layer) if ROS_PACKAGE.fullmatch(found[1].split(".")[0])
    ] == []


@pytest.mark.parametrize("layer", LAYERS[:-2])
def test_only_the_nodes_and_the_demo_read_a_clock(layer):
    assert [
        found for found in imports_of(SOURCE / layer) if found[1].split(".")[0] in ("time", "datetime")
    ] == []


def test_nodes_import_no_optional_package_themselves():
    assert [found for found in imports_of(SOURCE / "ros") if found[1].startswith(OPTIONAL)] == []


def test_the_manifest_declares_every_ros_package_that_is_imported():
    folders = (SOURCE, ROOT / "launch", ROOT / "examples")
    used = {name.split(".")[0] for folder in folders for _, name in imports_of(folder)}
    assert set(filter(ROS_PACKAGE.fullmatch, used)) - {"tf2_ros"} <= MANIFEST


@pytest.mark.parametrize(
    ("folder", "other"),
    [("test", "benchmarks"), ("benchmarks", "test"), ("scenarios", "test"), ("scenarios", "benchmarks")],
)
def test_the_tests_and_the_benchmarks_keep_their_modules_to_themselves(folder, other):
    banned = {other, *(file.stem for file in (ROOT / other).rglob("*.py"))}
    assert [found for found in imports_of(ROOT / folder) if found[1].split(".")[0] in banned] == []


def test_the_installed_package_needs_no_scenario():
    used = [*imports_of(ROOT / "velocity_kinematics"), *imports_of(ROOT / "examples")]
    assert [found for found in used if found[1].split(".")[0] == "scenarios"] == []
