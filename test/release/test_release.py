"""What a release's docs promised is still there, and their examples still run.

Each folder beside this file is one version. An entry of its tables never changes. 0.1.0 holds both commits
that had this number, 92d9dc6 and 036a861.
"""

import json
import shlex
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
import surface
from arm_zoo import load

from velocity_kinematics import Status
from velocity_kinematics.cli.main import main

RELEASES = sorted(folder for folder in Path(__file__).parent.glob("[0-9]*"))
pytestmark = pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)


def released(release, name):
    return json.loads((release / f"{name}.json").read_bytes())


def lost(then, now):
    """The entries that are gone or have changed. An argument that was required may gain a default."""
    return {
        name: (value, now.get(name))
        for name, value in then.items()
        if name not in now or value not in (now[name], "required")
    }


@pytest.mark.parametrize("read", [surface.python, surface.interfaces, surface.command_line])
def test_no_name_argument_default_field_or_flag_is_lost(release, read):
    assert lost(released(release, read.__name__), read()) == {}


def test_a_released_call_needs_no_new_argument(release):
    then = released(release, "python")
    new = {name for name, value in surface.python().items() if value == "required"}
    new -= {name for name, value in then.items() if value == "required"}
    calls = {name.partition("(")[0] for name in then if "(" in name}
    assert [name for name in new if name.partition("(")[0] in calls] == []


@pytest.mark.parametrize("read", [surface.demo, surface.launch_arguments])
def test_no_launch_argument_or_flag_of_the_demo_is_lost(release, read):
    pytest.importorskip("rclpy", reason="needs ROS 2")
    assert lost(released(release, read.__name__), read()) == {}


def test_no_parameter_topic_or_service_is_lost(release, graph):
    assert lost(released(release, "nodes"), surface.nodes(graph)) == {}
    endpoints = released(release, "endpoints").items()
    then = {name: kind for name, kind in endpoints if find_spec(kind.partition("/")[0])}
    try:
        graph.wait_for(lambda: not lost(then, surface.endpoints(graph)))
    finally:
        assert lost(then, surface.endpoints(graph)) == {}


def plain(value):
    """A message as dictionaries and lists."""
    if hasattr(value, "get_fields_and_field_types"):
        return {name: plain(getattr(value, name)) for name in value.get_fields_and_field_types()}
    return value if isinstance(value, str | float | int) else list(value)


def test_the_messages_of_a_released_bag_are_read_as_they_were_written(release):
    """The bytes come from a bag that rosbags wrote with that release's own definitions."""
    serialization = pytest.importorskip("rclpy.serialization", reason="needs ROS 2")
    from velocity_kinematics import msg

    for name, recorded in released(release, "bag").items():
        message = serialization.deserialize_message(bytes.fromhex(recorded["cdr"]), getattr(msg, name))
        assert plain(message) == recorded["fields"]


def test_the_documented_python_examples_run(release, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pages = released(release, "examples")["python"]
    assert pages
    for page, lines in pages.items():
        exec(compile("\n".join(lines), page, "exec"), {})


def test_the_documented_commands_run(release, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "examples").symlink_to(surface.ROOT / "examples")
    commands = released(release, "examples")["commands"]
    assert {command: main(shlex.split(command)) for command in commands} == dict.fromkeys(commands, 0)


def test_the_documented_node_draws_its_circle_and_so_does_that_of_today(release, graph):
    from servo_client import PATIENT, SIM_ARM, ServoClient

    graph.start("sim_arm", **SIM_ARM)
    graph.start("servo_node", urdf_file="arm6r", **PATIENT)
    client, today = ServoClient(graph), (surface.ROOT / "examples" / "servo_circle.py").read_text("utf-8")
    for program in {"\n".join(released(release, "examples")["node"]).strip(), today.strip()}:
        first, circle = len(client.states), graph.run([sys.executable, "-c", program])
        graph.wait_for(lambda circle=circle: not circle.running, "the end of the circle")
        assert (circle.wait(), "following the command" in circle.output) == (0, True), circle.output
        client.wait_for_status(Status.IDLE)
        points = load("arm6r").pose([state.position for state in client.states[first:]])[:, :3, 3]
        assert np.ptp(points, axis=0) == pytest.approx([0.06, 0.06, 0], abs=0.01)
