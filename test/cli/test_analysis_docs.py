"""The reference tables of the analysis, the monitor and the command line are complete."""

import re
from pathlib import Path

import pytest

from velocity_kinematics import Analysis
from velocity_kinematics.cli.main import main
from velocity_kinematics.display.arm_view import NAMESPACES

DOCS = Path(__file__).resolve().parents[2] / "docs"


def test_every_field_and_namespace_is_documented():
    page = (DOCS / "reference/analysis.md").read_text(encoding="utf-8")
    names = [name for name in vars(Analysis) if not name.startswith("_")]
    assert [name for name in (*names, *NAMESPACES) if f"`{name}" not in page] == []


@pytest.mark.parametrize("command", ["inspect", "sweep", "simulate", "check"])
def test_every_flag_is_documented(command, capsys):
    with pytest.raises(SystemExit):
        main([command, "--help"])
    flags = set(re.findall(r"(?<=[ \[(])--[a-z-]+", capsys.readouterr().out.partition("\n\n")[0]))
    page = "".join(
        (DOCS / name).read_text(encoding="utf-8")
        for name in ("reference/command-line.md", "jobs/check-a-path.md")
    )
    assert flags and [flag for flag in flags if f"`{flag}" not in page] == []
