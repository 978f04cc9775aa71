import numpy as np
import pytest
from arm_zoo import HEALTHY, X, Z, assert_parallel, changed, load, planar, scara
from matplotlib.figure import Figure
from numpy.testing import assert_allclose

from velocity_kinematics import InputError, analyze, draw_arm
from velocity_kinematics.analysis.monitor import MonitorSettings
from velocity_kinematics.display.arm_view import NAMESPACES, ArmView
from velocity_kinematics.display.drawing import draw_shapes
from velocity_kinematics.display.glyphs import BLUE, VERMILION, Glyph

ARM = load("arm6r")
RATES = np.array([0.3, -0.2, 0.4, 0.5, 0.6, 0.0])


def scene(arm, q, rates=None, **settings):
    report = analyze(arm, q)
    shapes = ArmView(
        arm, np.array(q, dtype=float), report, MonitorSettings(**settings), bool(report.families), rates
    ).shapes()
    assert len({(shape.namespace, shape.number) for shape in shapes}) == len(shapes)
    return {name: [shape for shape in shapes if shape.namespace == name] for name in NAMESPACES}


def test_each_axis_is_a_line_through_its_joint_in_a_colour_of_its_own():
    axes = scene(ARM, changed([0] * 6, q1=np.pi / 2))["screw_axes"]
    middles = [(0, 0, 0.1), *((0, y, 0.3) for y in (0, 0.4, 0.6, 0.8, 0.86))]
    assert_allclose([axis.points.mean(axis=0) for axis in axes], middles, atol=1e-12)
    assert ["xyz"[np.ptp(axis.points, axis=0).argmax()] for axis in axes] == list("zxxyxy")
    assert len({axis.colour for axis in axes}) == 6


def test_a_slide_is_a_direction():
    axes = scene(scara(), (0, 1, 0, 0))["screw_axes"]
    assert [axis.kind for axis in axes] == ["line", "line", "arrow", "line"]
    assert_parallel(np.diff(axes[2].points, axis=0)[0], Z)


def test_the_shares_run_head_to_tail_to_the_total():
    shown = scene(ARM, HEALTHY, RATES, velocity_scale=2.0)
    shares, (linear, angular) = shown["velocity_shares"], shown["tool_velocity"]
    assert [share.number for share in shares] == [0, 1, 2, 3, 4]
    assert_allclose([share.points[0] for share in shares[1:]], [share.points[1] for share in shares[:-1]])
    tip, later = (ARM.pose(HEALTHY + time * RATES)[:3, 3] for time in (0.0, 1e-7))
    assert_allclose(linear.points, [tip, tip + 2.0 * (later - tip) / 1e-7], atol=1e-6)
    assert_allclose(shares[-1].points[1], linear.points[1])
    assert_parallel(np.diff(angular.points, axis=0)[0], ARM.space_jacobian(HEALTHY)[:3] @ RATES)


def test_the_tools_screw_has_its_pitch():
    axis, words = scene(scara(), (0, 1, 0, 0), np.array([0, 2, 0.1, 0]))["tool_screw"]
    assert_allclose(axis.points[:, :2], [(0.4, 0)] * 2, atol=1e-12)
    assert words.text == "pitch 0.05 m/rad"
    assert scene(scara(), (0, 1, 0, 0), np.array([0, 0, 0.1, 0]))["tool_screw"][1].text == "translation"


def test_what_does_not_apply_is_not_shown():
    shown = scene(ARM, HEALTHY, np.zeros(6))
    assert [name for name in NAMESPACES if shown[name]] == [
        "arm",
        "screw_axes",
        "linear_ellipsoid",
        "angular_ellipsoid",
    ]
    assert shown["linear_ellipsoid"][0].colour == BLUE


def test_at_full_stretch_the_ellipsoid_is_a_disc_at_the_wrist_and_the_arrow_its_normal():
    shown = scene(ARM, (0, 0, 0, 0, 1, 0), ellipsoid_scale=1.0)
    (disc,), (arrow,), (label,) = shown["linear_ellipsoid"], shown["lost_direction"], shown["label"]
    assert_allclose(disc.points, [(0.8, 0, 0.3)])
    assert_allclose(disc.radii[:2], (np.hypot(0.8, 0.4), 0.8))
    assert 0 < disc.radii[2] < 0.01 and disc.colour == VERMILION
    assert_parallel(disc.rotation[:, 2], X)
    assert_parallel(np.diff(arrow.points, axis=0)[0], X)
    assert label.text == "elbow: cannot move along (1, 0, 0)"


def test_focus_picks_out_one_axis():
    axes = scene(ARM, HEALTHY, focus_joint="joint3")["screw_axes"]
    assert [axis.opacity == 1 for axis in axes] == [False, False, True, False, False, False]
    with pytest.raises(InputError, match="did you mean 'joint3'"):
        draw_arm(Figure().add_subplot(projection="3d"), ARM, HEALTHY, focus_joint="joint_3")


def test_drawing_shows_what_was_asked_for_at_one_scale():
    axes = Figure().add_subplot(projection="3d")
    draw_arm(axes, planar(0.4, 0.3), (0, np.pi / 2), show=["arm"])
    (line,) = axes.lines
    assert_allclose(np.transpose(line.get_data_3d())[-2:], [(0.4, 0, 0), (0.4, 0.3, 0)], atol=1e-12)
    scales = np.ptp([axes.get_xlim(), axes.get_ylim(), axes.get_zlim()], axis=1) / axes.get_box_aspect()
    assert_allclose(scales, scales[0])
    with pytest.raises(InputError, match="did you mean 'label'"):
        draw_arm(axes, ARM, HEALTHY, show=["labels"])


def test_text_is_not_read_as_mathematics(tmp_path):
    figure = Figure()
    axes = figure.add_subplot(projection="3d")
    draw_shapes(axes, [Glyph("label", 0, "text", np.zeros((1, 3)), BLUE, 0.1, text=r"$\nonsense$")])
    figure.savefig(tmp_path / "text.png")
    assert axes.texts[0].get_text() == r"$\nonsense$"
