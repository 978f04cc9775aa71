import json
from pathlib import Path

import numpy as np
import pytest
from arm_zoo import load
from matplotlib.image import imread
from numpy.testing import assert_allclose

from velocity_kinematics import InputError, check_path
from velocity_kinematics.cli.main import main
from velocity_kinematics.cli.path_file import read_path_file

SEAM = Path(__file__).resolve().parents[2] / "examples" / "seam.csv"
CLEAN = "x,y,z,roll,pitch,yaw\n500.5,-100,200,180,0,90\n500.5,100,200,180,0,90\n"
POSES = [[[0, 1, 0, 0.5005], [1, 0, 0, y], [0, 0, -1, 0.2], [0, 0, 0, 1]] for y in (-0.1, 0.1)]


def read(tmp_path, content, unit="mm", degrees=True):
    (file := tmp_path / "seam.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_path_file(file, unit, degrees)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace("\n", "\r"),
        "sep=;\n" + CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t"),
        CLEAN.replace("500.5", '"500,5"').replace("x,y", '"X", "Y"'),
        ("Naht für Träger 3,,\n\n" + CLEAN.replace("\n", ",,\n,,,\n")).encode(),
        "# " + CLEAN.replace("-", "−").replace("200", "2.0E+02") + "# the end",
        'yaw,note,z,y,x,pitch,roll\n90,"a, b",200,-100,500.5,0,180\n90,,200,100,500.5,0,180',
        "x,y,z,qw,qx,qy,qz\n500.5,-100,200,0,0.707,0.707,0\n500.5,100,200,0,-0.707,-0.707,0",
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, content):
    assert_allclose(read(tmp_path, content).poses, POSES, atol=1e-12)


def test_units_in_the_headings_need_no_flags(tmp_path):
    content = CLEAN.replace("x,y,z,roll,pitch,yaw", "x (mm),y [mm],z_mm,roll (°),pitch,yaw_deg")
    assert_allclose(read(tmp_path, content, None, False).poses, POSES, atol=1e-12)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no line names the columns"),
        (CLEAN.encode("utf-16"), "UTF-8"),
        ("x,y,z\n\n", "no poses below the names in line 1"),
        (CLEAN.replace("pitch", "x"), "line 1 names the column x twice"),
        (CLEAN.replace("pitch", "tilt"), "line 1 lacks the column pitch"),
        (CLEAN.replace("yaw", "yaw,qw"), "both a quaternion and angles"),
        (CLEAN.replace("x,", "x (ft),"), "line 1 gives x in"),
        (CLEAN.replace("roll", "roll (°)").encode("cp1252"), "not UTF-8"),
        (CLEAN.replace("500.5,100", "500,5,100"), "line 3 has more values"),
        (CLEAN.replace("500.5,100", "#N/A,100"), "line 3 has '#N/A' for x"),
        (CLEAN.replace("-100", "nan"), "line 2 has 'nan' for y"),
        (CLEAN.replace("-100", '"1,234"'), "line 2 has '1,234' for y"),
        ("x;y;z\n1.234;0;0", "line 2 has '1.234' for x"),
        (CLEAN + "\n1,2", "line 5 has '' for z"),
        (CLEAN + '"1,2', "line 4"),
        ("x,y,z,qx,qy,qz,qw\n0,0,0,0,0,0,0", "line 2 has a quaternion of length 0"),
        (" " * 5_000_000, "limit of 4 MB"),
    ],
    ids=lambda value: repr(value[-25:]),
)
def test_a_fault_in_the_file_is_named_with_its_line(tmp_path, content, cause):
    with pytest.raises(InputError, match=f"seam.csv: .*{cause}"):
        read(tmp_path, content)


def run(capsys, *words, status=0):
    assert main(["check", "arm6r", *map(str, words)]) == status
    output = capsys.readouterr()
    return output.out + output.err


def test_check_gives_the_librarys_answer_and_draws_it(capsys, tmp_path):
    (file := tmp_path / "line.csv").write_text(CLEAN)
    flags = "--units", "mm", "--degrees", "--json", "--plot", tmp_path / "check.png"
    result = json.loads(run(capsys, file, *flags))
    assert result["feasible"] and result["max_speed"] == pytest.approx(
        check_path(load("arm6r"), POSES).max_speed
    )
    assert_allclose(load("arm6r").pose(result["positions"]), POSES, atol=1e-6)
    assert (imread(tmp_path / "check.png")[..., :3] < 0.9).mean() > 0.01


def test_forgotten_units_and_columns_are_pointed_out(capsys, tmp_path):
    (file := tmp_path / "line.csv").write_text(CLEAN)
    assert "line 2 has an angle of more than 2π; add --degrees" in run(capsys, file, status=2)
    output = run(capsys, file, "--degrees", "--plot", tmp_path / "nothing.svg")
    assert "out of reach" in output and "line 2" in output and "add --units mm" in output
    file.write_text("x,y,z\n0.5,0,0.2\n0.5,0.1,0.2")
    assert "--controlled-axes x y z" in run(capsys, file, status=2)
    assert "Feasible" in run(capsys, file, "--controlled-axes", "x", "y", "z")


def test_the_best_place_is_the_fastest_of_the_map_and_is_feasible(capsys, tmp_path):
    flags = "--place", "--steps", 3, "--area", 0.2, 0.9, -0.3, 0.3, "--json", "--plot", tmp_path / "map.png"
    result = json.loads(run(capsys, SEAM, *flags))
    speeds, best = np.array(result["max_speed"], dtype=float), result["best"]
    assert np.isnan(speeds[:, 2]).all() and best["position"] == pytest.approx([0.55, 0.0])
    assert best["max_speed"] == pytest.approx(np.nanmax(speeds), rel=0.01)
    poses = read_path_file(SEAM, None, False).poses
    poses[:, :2, 3] += best["shift"]
    assert check_path(load("arm6r"), poses, start=best["q"]).max_speed == pytest.approx(best["max_speed"])
