"""The examples that need no ROS, as a user runs them."""

import re
import runpy
from pathlib import Path

EXAMPLES = Path(__file__).parents[2] / "examples"


def output_of(name, capsys):
    runpy.run_path(str(EXAMPLES / name))
    return capsys.readouterr().out


def test_the_tool_follows_each_chunk_of_a_policy(capsys):
    errors = re.findall(r"([\d.]+) mm off, OK", output_of("policy_loop.py", capsys))
    assert len(errors) == 8 and max(map(float, errors)) <= 0.3


def test_the_elbow_goes_to_each_side_and_the_tool_stays(capsys):
    assert output_of("elbow_target.py", capsys).splitlines() == [
        "elbow at y = +0.15 m, tool 0.0 mm off",
        "elbow at y = -0.15 m, tool 0.0 mm off",
    ]
