import json
import os
import subprocess
import sys
from importlib.metadata import version

import numpy as np
import pytest
from arm_zoo import HEALTHY, load
from matplotlib.image import imread
from numpy.testing import assert_allclose
from PIL import Image

from velocity_kinematics import bundled_urdf
from velocity_kinematics.cli.main import main

Q = " ".join(map(str, HEALTHY))
SPINNER = """<robot name="r" xmlns:xacro="http://www.ros.org/wiki/xacro"><xacro:arg name="reach" default="1"/>
<link name="a"/><link name="b"/><link name="c"/>
<joint name="j" type="continuous"><parent link="a"/><child link="b"/><axis xyz="0 0 1"/></joint>
<joint name="end" type="fixed"><parent link="b"/><child link="c"/><origin xyz="$(arg reach) 0 0"/></joint>
</robot>"""


@pytest.fixture
def text(capsys):
    def run(line, *more):
        assert main([*line.split(), *map(str, more)]) == 0
        output = capsys.readouterr()
        assert output.err == ""
        return output.out

    return run


@pytest.fixture
def data(text):
    return lambda line, *more: json.loads(text(line, *more, "--json"), parse_constant=pytest.fail)


def test_inspect_lists_the_joints_and_suggests_a_posture(text, data):
    assert data("inspect arm6r")["joints"][2] == {
        "name": "joint3",
        "type": "revolute",
        "lower": -2.7,
        "upper": 2.7,
        "velocity": 3.0,
        "screw": pytest.approx([0, 1, 0, -0.3, 0, 0.4]),
    }
    suggested = text("inspect arm6r").partition("such as:")[2]
    assert "healthy" in text(f"inspect arm6r {suggested}")


def test_inspect_gives_four_jacobians_and_checks_them(data):
    result, arm = data(f"inspect arm6r --q {Q} --length 1 --point tip"), load("arm6r")
    for name in ("space", "body", "hybrid", "analytic"):
        assert_allclose(result["jacobians"][name], getattr(arm, f"{name}_jacobian")(HEALTHY))
    assert all(0 < error < 1e-8 for error in result["finite_difference_error"].values())
    assert_allclose(result["analysis"]["singular_values"], np.linalg.svd(arm.body_jacobian(HEALTHY))[1])


def test_inspect_puts_a_singularity_in_words_and_its_infinity_as_null(text, data):
    line = "inspect arm6r --degrees --q 0 -45 0 0 170 0"
    assert "elbow: cannot move along (0.71, 0, 0.71)" in text(line)
    assert "stretched" in text(line) and "Outside the joint limits: joint5" in text(line)
    assert data(line)["analysis"]["condition_number"] is None


def test_gimbal_lock_is_told_apart_from_a_singularity(text, data):
    line = "inspect arm6r --degrees --q 0 -60 100 0 -40 90"
    assert "gimbal lock" in text(line)
    assert (data(line)["jacobians"]["analytic"], data(line)["analysis"]["families"]) == (None, [])


@pytest.mark.parametrize(
    "words", ["-1e-3 -.5 -2 0 1 -1.", "-1e-3,-.5,-2,0,1,-1", "[-0.001, -0.5, -2, 0, 1, -1]"]
)
def test_negative_numbers_work_in_every_form(data, words):
    assert data(f"inspect arm6r --q {words}")["q"] == [-0.001, -0.5, -2, 0, 1, -1]


def test_xacro_arguments_and_a_joint_without_limits(data, tmp_path):
    (file := tmp_path / "my arm.xacro").write_text(SPINNER)
    result = data("inspect --xacro-arg reach:=0.25", file, "--q", 90, "--degrees")
    assert (result["joints"][0]["lower"], result["joints"][0]["upper"]) == (None, None)
    assert_allclose(np.array(result["pose"])[:3, 3], (0, 0.25, 0), atol=1e-12)


def test_a_name_stays_text_in_a_table_and_a_plot(text, tmp_path):
    name = r"_[/red]:smile:$\nonsense$"
    (file := tmp_path / "odd.urdf").write_text(bundled_urdf("arm6r").read_text().replace("joint1", name))
    assert text("inspect", file, "--q", *HEALTHY, "--plot", tmp_path / "odd.svg").count(name) == 5
    assert name in (tmp_path / "odd.svg").read_text()
    (seam := tmp_path / "seam.csv").write_text("x,y,z\n0.5,0,0.2\n0.5,0.1,0.2")
    assert name in text("check", file, seam, "--controlled-axes", "x,y,z", "--plot", tmp_path / "odd.png")


def test_sweep_along_a_path_finds_where_the_determinant_changes_sign(data):
    result = data("sweep arm6r --degrees --q 0 -40 70 0 -10 0 --to 0 -40 70 0 30 0 --steps 5")
    assert [np.sign(round(sample["determinant"], 12)) for sample in result["samples"]] == [-1, 0, 1, 1, 1]
    assert result["samples"][result["nearest"]]["families"] == ["wrist"]


@pytest.mark.parametrize("arm", ["arm6r", "arm7r"])
def test_sweep_through_a_family(text, arm):
    assert "Nearest at s = 0, " in (output := text(f"sweep {arm} --family elbow"))
    assert "elbow: cannot move along" in output.splitlines()[-1]


def test_a_slice_maps_the_reach_and_its_best_place_is_healthy(data, text):
    result = data("sweep arm6r --slice z=0.2 --steps 8 --degrees --q 0 -50 90 0 50 0")
    radius = np.hypot(*np.meshgrid(result["columns"]["at"], result["rows"]["at"]))
    margin = np.array(result["margin"], dtype=float)
    assert np.isnan(margin[radius > 0.8]).all() and (margin[(radius > 0.4) & (radius < 0.6)] > 0.3).all()
    assert_allclose(load("arm6r").pose(result["best"]["q"])[:3, 3], result["best"]["position"], atol=1e-4)
    assert "No point of this plane" in text("sweep arm6r --slice x=-9 --steps 3")


def test_simulate_sets_the_laws_side_by_side(data, text):
    line = "simulate arm6r --linear 0.3 0 0 --dt 0.02"
    laws = data(line)["laws"]
    assert laws["path"]["max_path_error"] < 1e-3 < laws["damped"]["max_path_error"]
    assert laws["path"]["max_rate_share"] <= 1 < laws["pseudo_inverse"]["max_rate_share"]
    assert data(f"{line} --law path --controlled-axes x y z")["laws"]["path"]["max_turn_error"] > 0.1
    assert "singularity: elbow" in text(f"{line} --law path")
    assert list(data(f"{line} --law damped --law pseudo_inverse")["laws"]) == ["damped", "pseudo_inverse"]


@pytest.mark.parametrize(
    "line",
    [
        "inspect arm7r",
        "sweep arm6r --family wrist --steps 11",
        "sweep arm7r --slice y=0 --steps 4",
        "sweep arm6r --slice z=9 --steps 3",
        "simulate arm6r --angular 0 0 -0.5 --frame tool --duration 0.2 --dt 0.02",
    ],
)
def test_each_command_draws(text, tmp_path, line):
    text(line, "--plot", tmp_path / "plot.png")
    assert (imread(tmp_path / "plot.png")[..., :3] < 0.9).mean() > 0.01


def test_simulate_draws_the_arm_moving(text, tmp_path):
    text("simulate arm6r --linear 0.2 0 0 --duration 0.2 --dt 0.02 --law path --plot", tmp_path / "arm.gif")
    with Image.open(tmp_path / "arm.gif") as animation:
        assert animation.n_frames >= 4


def test_a_tool_and_free_axes_change_the_analysis(data):
    line = f"inspect arm6r --q {Q} --tool 0 0.1 0.2 --controlled-axes x,y z"
    linear = load("arm6r").hybrid_jacobian(HEALTHY, point=(0, 0.1, 0.2))[3:]
    assert_allclose(data(line)["analysis"]["singular_values"], np.linalg.svd(linear)[1])


def test_a_joint_at_its_limit_but_for_rounding_is_not_outside(data):
    assert data("inspect arm6r --q 0 0 2.7000000000000006 0 0 3.2e3")["outside_limits"] == ["joint6"]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("", "required"),
        ("inspect nowhere.urdf", "nowhere.urdf"),
        ("inspect arm6r --tip tool", "did you mean 'tool0'"),
        ("inspect arm6r --q 0 0", "--q needs 6 values (joint1"),
        ("inspect arm6r --q 0 0 0 0 0 nan", "'nan' is not a finite number"),
        ("inspect arm6r --q 0,5 0,3 0,1", "write a decimal as 0.5"),
        ("inspect arm6r --length -1", "length must be positive"),
        ("inspect arm6r --xacro-arg reach", "NAME:=VALUE"),
        ("inspect arm6r --plot picture", ".png"),
        ("inspect arm6r --plot nowhere/picture.png", "no folder"),
        ("inspect arm6r --plot picture.gif", ".png"),
        ("inspect arm6r --tool 0 0", "--tool needs x y z"),
        ("inspect arm6r --controlled-axes x w", "cannot be 'w'"),
        ("sweep arm6r", "--to --family --slice"),
        ("sweep arm6r --family knee", "shoulder"),
        (f"sweep arm6r --family wrist --q {Q}", "its own posture"),
        ("sweep arm6r --slice w=1", "such as z=0.2"),
        ("sweep arm6r --slice --steps 100000", "2 to 301"),
        ("simulate arm6r", "give a twist"),
        ("simulate arm6r --linear 1 0", "linear must have 3"),
        ("simulate arm6r --linear 1 0 0 --duration 1e5", "100,000 steps"),
    ],
)
def test_a_mistake_gets_one_line_and_status_2(capsys, line, words):
    assert main(line.split()) == 2
    output = capsys.readouterr()
    assert output.out == "" and output.err.count("\n") == 1 and words in output.err


def test_a_terminal_shows_progress_and_may_lack_greek():
    code = "import sys; from velocity_kinematics.cli.main import main; sys.exit(main())"
    command = [sys.executable, "-c", code, "sweep", "arm6r", "--family", "wrist", "--steps", "3"]
    environment = os.environ | {"PYTHONIOENCODING": "ascii", "FORCE_COLOR": "1", "TERM": "xterm"}
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
    assert "wrist: cannot turn" in done.stdout
    assert "Sweeping" in done.stderr or int(version("rich").split(".")[0]) < 13  # It ignores FORCE_COLOR.
