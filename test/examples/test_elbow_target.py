"""The elbow's example, as a user runs it."""

import runpy
from pathlib import Path

EXAMPLE = Path(__file__).parents[2] / "examples" / "elbow_target.py"


def test_the_elbow_goes_to_each_side_and_the_tool_stays(capsys):
    runpy.run_path(str(EXAMPLE))
    assert capsys.readouterr().out.splitlines() == [
        "elbow at y = +0.15 m, tool 0.0 mm off",
        "elbow at y = -0.15 m, tool 0.0 mm off",
    ]
