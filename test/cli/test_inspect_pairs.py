"""What `inspect` says of collisions."""

import json

import pytest

pytest.importorskip("coal")

from velocity_kinematics import bundled_urdf
from velocity_kinematics.cli.main import main


def test_skipped_and_nearest_pairs_are_listed(capsys):
    assert not main(["inspect", "arm6r", "--q", "0", "0", "0", "0", "0", "0", "--json"])
    found = json.loads(capsys.readouterr().out)["collisions"]
    assert {"names": ["link2", "link3"], "reason": "adjacent"} in found["skipped"]
    # link5 is 0.06 m long, and lies between them.
    assert (found["nearest"][0]["names"], found["nearest"][0]["distance"]) == (
        ["link4", "link6"],
        pytest.approx(0.06),
    )


def test_a_missing_mesh_is_a_note_unless_collisions_are_asked_for(tmp_path, capsys):
    urdf = tmp_path / "arm.urdf"
    urdf.write_text(bundled_urdf("arm6r").read_text().replace("<box ", '<mesh filename="[red]lost.stl" '))
    assert not main(["inspect", str(urdf)])
    assert "[red]lost.stl" in capsys.readouterr().out
    assert main(["inspect", str(urdf), "--collisions"]) == 2
    assert "link 'link6'" in capsys.readouterr().err
