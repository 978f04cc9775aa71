"""What the labs show, each claim against a closed form or finite differences."""

import ast
import importlib
import subprocess
import sys
from functools import partial
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pytest
from arm_zoo import HEALTHY, Z, assert_parallel, load
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

import velocity_kinematics
from velocity_kinematics import (
    TwistCommand,
    analyze,
    euler_rate_matrix,
    good_posture,
    simulate,
    velocity_at,
    velocity_shares,
)

ARM = load("arm6r")
EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
NAMES = sorted(file.stem for file in EXAMPLES.glob("lab[0-9]*.py"))
with pytest.MonkeyPatch.context() as patch:
    patch.syspath_prepend(EXAMPLES)
    lab_window, lab0, lab1, lab2, lab3, lab4, lab5 = map(importlib.import_module, ["lab_window", *NAMES])


@pytest.mark.parametrize("lab", [lab0, lab1, lab2, lab3, lab4, lab5])
def test_a_lab_uses_only_the_public_library_and_its_controls_change_the_readout(lab):
    for node in ast.walk(ast.parse(Path(lab.__file__).read_bytes())):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("velocity_kinematics"):
            assert {alias.name for alias in node.names} <= set(velocity_kinematics.__all__)
    on_any_arm = hasattr(lab, "controls")
    sliders, choices = lab.controls(ARM) if on_any_arm else (lab.SLIDERS, lab.CHOICES)
    draw = partial(lab.draw, arm=ARM) if on_any_arm else lab.draw
    window, controls = lab_window.open_window(draw, lab.__doc__, sliders, choices)
    assert [line[:2] for line in window.subfigs[2].texts[0].get_text().splitlines()] == ["1.", "2."]
    readout, slider = window.subfigs[1].texts[0], controls[next(iter(sliders))]
    readings = [readout.get_text()]
    for control in (slider, *(controls[name] for name in choices)):
        control.drawon, window.canvas.draw_idle = False, lambda: None
        control.set_val(slider.valmax / 2 + 0.01) if control is slider else control.set_active(1)
        readings.append(readout.get_text())
    window.canvas.draw()
    plt.close(window)
    assert len(set(readings)) == len(readings)


def test_a_lab_saves_a_picture_with_no_display(tmp_path):
    subprocess.run([sys.executable, lab1.__file__, "--save", tmp_path / "lab.png"], check=True)
    assert plt.imread(tmp_path / "lab.png").std() > 0.02


def test_flags_choose_the_arm_and_set_the_controls(tmp_path, monkeypatch, capsys):
    seen = []

    def run(*flags):
        monkeypatch.setattr(sys, "argv", ["lab", *flags, "--save", str(tmp_path / "lab.png")])
        lab_window.run_on_arm(lambda _, **values: seen.append(values) or [], lab2.__doc__, lab2.controls)

    run("--urdf", "arm7r", "--q7", "-33.3", "--focus", "joint7")
    plt.close("all")
    assert (len(seen[0]["arm"].joint_names), seen[0]["q7"], seen[0]["focus"]) == (7, -33.3, "joint7")
    for flags, cause in ((["--q1", "nan"], "--q1 must be from"), (["--tip", "tool"], "did you mean 'tool0'")):
        with pytest.raises(SystemExit):
            run(*flags)
        assert cause in capsys.readouterr().err


def test_two_links_have_the_textbooks_jacobian():
    (s1, s12), (c1, c12) = np.sin([0.3, 1.4]), np.cos([0.3, 1.4])
    expected = [[-0.5 * s1 - 0.4 * s12, -0.4 * s12], [0.5 * c1 + 0.4 * c12, 0.4 * c12]]
    assert_allclose(lab0.planar_jacobian(lab0.two_links(0.5, 0.4), [0.3, 1.1]), expected)


@pytest.mark.parametrize(("distance", "heading"), [(0.3, 0), (-0.2, 70), (0.0, 30)])
def test_two_skew_rotations_add_up_to_a_screw_with_pitch(distance, heading):
    a, b, total = lab1.screws(distance, heading, 2.0, 1.0)
    assert a.pitch == b.pitch == 0
    assert total.pitch == pytest.approx(-distance * 2.0 * 1.0 / (2.0**2 + 1.0**2))
    assert_allclose(velocity_at(total.twist, total.point), total.pitch * (2 * Z + b.direction), atol=1e-12)
    point = np.array([0.3, -0.7, 0.2])
    assert_allclose(
        velocity_at(total.twist, point), np.cross(2 * Z, point) + np.cross(b.direction, point - b.point)
    )


def test_a_column_is_its_axis_as_carried_by_the_joints_before_it():
    q1, q2 = HEALTHY[:2]
    along = (-np.sin(q1), np.cos(q1), 0)
    elbow = 0.3 * Z + 0.4 * np.array([np.cos(q1) * np.cos(q2), np.sin(q1) * np.cos(q2), -np.sin(q2)])
    jacobian = ARM.space_jacobian(HEALTHY)
    assert_allclose(jacobian[:, 2], [*along, *-np.cross(along, elbow)], atol=1e-12)
    for column, joint in zip(jacobian.T, ARM.joint_origins(HEALTHY), strict=True):
        assert_allclose(velocity_at(column, joint), 0, atol=1e-12)
    assert_allclose(lab2.finite_differences(ARM, np.array(HEALTHY)), jacobian, atol=1e-8)


def test_the_shares_end_at_the_tools_velocity():
    rates = np.array(lab2.MIXED_RATES)
    before, after = ARM.pose(HEALTHY + np.outer([-1e-6, 1e-6], rates))
    turn = Rotation.from_matrix(after[:3, :3] @ before[:3, :3].T).as_rotvec()
    moved = np.r_[turn, after[:3, 3] - before[:3, 3]]
    assert_allclose(velocity_shares(ARM, HEALTHY, rates).sum(axis=0), moved / 2e-6, atol=1e-8)


@pytest.mark.parametrize("family", ["shoulder", "elbow", "wrist"])
@pytest.mark.parametrize("length", [0.05, 1.0])
@pytest.mark.parametrize("point", lab3.POINTS.values())
def test_the_last_value_vanishes_and_the_determinant_changes_sign(family, length, point):
    before, at, after = (analyze(ARM, lab3.posture(ARM, family, s), length, point) for s in (-1, 0, 1))
    assert at.singular_values[5] < 1e-10 < 1e-3 < at.singular_values[4]
    assert before.determinant * after.determinant < 0


def test_what_each_family_is_and_loses():
    _, q2, q3, *_ = q = lab3.posture(ARM, "shoulder", 0)
    assert np.cos(q2) + np.cos(q2 + q3) == pytest.approx(0, abs=1e-9)
    assert_parallel(analyze(ARM, q).lost_twists[0], (0, 0, 0, -np.sin(q[0]), np.cos(q[0]), 0))
    assert analyze(ARM, q).linear_ellipsoid.radii[2] < 1e-9

    _, q2, q3, *_ = q = lab3.posture(ARM, "elbow", 0)
    assert q3 == pytest.approx(0, abs=1e-9)
    assert_parallel(analyze(ARM, q).lost_twists[0], (0, 0, 0, np.cos(q2), 0, -np.sin(q2)))

    _, q2, q3, _, q5, _ = q = lab3.posture(ARM, "wrist", 0)
    report = analyze(ARM, q)
    assert q5 == pytest.approx(0, abs=1e-9)
    assert_parallel(report.null_space[0], (0, 0, 0, 1, 0, -1))
    assert_parallel(report.lost_twists[0, :3], (np.sin(q2 + q3), 0, np.cos(q2 + q3)))
    assert report.linear_ellipsoid.radii[2] > 0.1


def test_the_length_changes_the_smallest_value_and_the_lost_direction():
    short, long = (analyze(ARM, lab3.posture(ARM, "wrist", 0.2), length) for length in (0.05, 1.0))
    assert long.sigma_min > 3 * short.sigma_min
    short, long = (analyze(ARM, lab3.posture(ARM, "wrist", 0), length) for length in (0.05, 1.0))
    assert (short.weakest.kind, long.weakest.kind) == ("rotation", "mixture")


def test_at_the_tip_the_lost_direction_takes_in_the_lever_from_the_wrist():
    q = lab3.posture(ARM, "elbow", 0)
    force, lever = np.array([np.cos(q[1]), 0, -np.sin(q[1])]), -0.1 * ARM.pose(q)[:3, 2]
    report = analyze(ARM, q, point=(0, 0, 0))
    assert_parallel(report.resisted_wrenches[0], np.r_[np.cross(lever, force), force])
    assert report.weakest.kind == "mixture"


@pytest.mark.parametrize("pitch", [10, 60, 89])
def test_three_readings_of_one_motion(pitch):
    q, rates = lab4.posture(pitch), np.array(lab4.RATES["all"])
    before, pose, after = lab4.ARM.pose(q + np.outer([-1e-7, 0, 1e-7], rates))
    angles = Rotation.from_matrix([each[:3, :3] for each in (before, pose, after)]).as_euler("ZYX")
    assert_allclose(angles[1], (q[0], q[1] + q[2] + q[4], q[5]))

    space, body, analytic = lab4.readings(pitch, rates)
    rotation, velocity = pose[:3, :3], (after - before)[:3, 3] / 2e-7
    assert_allclose(analytic, np.r_[velocity, (angles[2] - angles[0]) / 2e-7], atol=1e-5)
    assert_allclose(space[:3], euler_rate_matrix(angles[1]) @ analytic[3:])
    assert_allclose(space[3:], velocity - np.cross(space[:3], pose[:3, 3]), atol=1e-7)
    assert_allclose(body, np.r_[space[:3] @ rotation, velocity @ rotation], atol=1e-7)
    assert np.linalg.det(euler_rate_matrix(angles[1])) == pytest.approx(-np.cos(np.radians(pitch)))


def test_euler_rates_blow_up_at_gimbal_lock_while_the_arm_is_healthy():
    rates = lab4.RATES["joint4"]
    for pitch in (80, 89, 89.999):  # Joint 4 is 0.8 rad from the tool's x, and turns at 0.5 rad/s.
        assert lab4.readings(pitch, rates)[2][3] == pytest.approx(
            0.5 * np.sin(0.8) / np.cos(np.radians(pitch))
        )
    space, body, analytic = lab4.readings(90, rates)
    assert np.isnan(analytic).all() and np.linalg.norm([space[:3], body[:3]], axis=1) == pytest.approx(
        [0.5, 0.5]
    )
    assert_parallel(*euler_rate_matrix((lab4.YAW, np.pi / 2, lab4.ROLL)).T[::2])
    assert all(analyze(lab4.ARM, lab4.posture(pitch)).families == () for pitch in range(0, 121, 10))


def end_error(run):
    return np.linalg.norm(run.tool[-1] - run.reference[-1])


@pytest.mark.parametrize(("frame", "column"), [("base", None), ("tool", 2), ("mismatched", 0)])
def test_the_frame_decides_where_the_tool_goes(frame, column):
    run = lab5.rollouts(ARM, 0.05, 0.05, 10, frame)["pseudo-inverse"]
    direction = np.eye(3)[0] if column is None else ARM.pose(good_posture(ARM))[:3, column]
    assert_allclose(run.tool[-1] - run.tool[0], 0.1 * direction, atol=5e-4)


def test_the_pseudo_inverse_drifts_in_proportion_to_the_step():
    command = TwistCommand((0.05, 0, 0))
    coarse, fine = (
        simulate(ARM, good_posture(ARM), command, 2, dt, law="pseudo_inverse") for dt in (0.02, 0.01)
    )
    assert end_error(coarse) / end_error(fine) == pytest.approx(2, rel=0.02)


def test_damping_adds_the_larger_error_and_feedback_removes_most_of_it():
    runs = lab5.rollouts(ARM, 0.05, 0.05, 10, "base")
    damped, jacobians = runs["damped"], ARM.hybrid_jacobian(runs["damped"].postures[:-1])
    # Each step falls short by λ²(JJᵀ + λ²I)⁻¹ξ.
    short = (
        0.05**2 * np.linalg.inv(jacobians @ jacobians.swapaxes(1, 2) + 0.05**2 * np.eye(6))[:, 3:, 3] * 0.05
    )
    assert end_error(damped) == pytest.approx(np.linalg.norm(short.sum(axis=0)) * lab5.DT, rel=0.1)
    assert end_error(damped) > 10 * max(
        end_error(runs["pseudo-inverse"]), end_error(runs["damped, with feedback"])
    )


def test_the_rush_to_full_stretch():
    runs = lab5.rollouts(ARM, 0.25, 0.05, 10, "base")
    fastest = {name: np.linalg.norm(run.rates, axis=1).max() for name, run in runs.items()}
    assert fastest["damped"] <= 0.25 / (2 * 0.05) < 10 < fastest["pseudo-inverse"]
    assert runs["path"].path_error.max() < 1e-3 < runs["damped"].path_error.max()
    assert (np.abs(runs["path"].rates) <= ARM.limits.velocity).all()
