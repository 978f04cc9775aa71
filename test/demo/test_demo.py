"""The demo as a user runs it."""

import re
import signal
import sys
from pathlib import Path

import pytest
from matplotlib.image import imread

pytest.importorskip("rclpy", reason="needs ROS 2")

DEMO = [sys.executable, "-m", "velocity_kinematics.demo", "--no-rviz"]
ROW = re.compile(r"│ (A line|A screw|A push|And back)[^│]*│" + r"\s*([\d.]+)\s*│" * 4)


def children_of(process):
    pid = process.popen.pid
    return [Path("/proc", child) for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def start_moving(graph, *arguments):
    graph.environment["COLUMNS"] = "200"
    demo = graph.run([*DEMO, *arguments])
    graph.wait_for(lambda: "A line in the base frame" in demo.output or not demo.running, "the tour to start")
    assert demo.running, demo.output
    nodes = children_of(demo)
    assert len(nodes) == 4
    return demo, nodes


@pytest.mark.demos
def test_the_tour_stays_on_its_path_and_ends_with_a_picture(graph, tmp_path):
    demo, nodes = start_moving(graph)
    assert demo.wait(timeout=120) == 0, demo.output
    rows = {name: list(map(float, numbers)) for name, *numbers in ROW.findall(demo.output)}
    assert len(rows) == 4, demo.output
    for _, moved, millimetres_off, milliradians_off in rows.values():
        assert moved > 0.05 and millimetres_off < 1.0 and milliradians_off < 5.0, demo.output
    asked, moved, *_ = rows["A push"]
    assert moved < 0.8 * asked
    assert "elbow" in demo.output
    assert imread(tmp_path / "demo.png").std() > 0.05
    assert not any(node.exists() for node in nodes)


def test_ctrl_c_leaves_no_process_behind(graph):
    demo, nodes = start_moving(graph, "--urdf", "arm7r")
    assert demo.stop(signal.SIGINT) == 0
    assert "Traceback" not in demo.output
    assert not any(node.exists() for node in nodes)


def test_a_mistake_gets_one_line(graph):
    demo = graph.run([*DEMO, "--tip", "tool"])
    assert demo.wait() == 2
    (line,) = demo.output.splitlines()
    assert "did you mean 'tool0'" in line
