"""The policy loop, as a user runs it."""

import re
import runpy
from pathlib import Path

EXAMPLE = Path(__file__).parents[2] / "examples" / "policy_loop.py"


def test_the_tool_follows_each_chunk(capsys):
    runpy.run_path(str(EXAMPLE))
    errors = [float(each) for each in re.findall(r"([\d.]+) mm off, OK", capsys.readouterr().out)]
    assert len(errors) == 8 and max(errors) <= 0.3
