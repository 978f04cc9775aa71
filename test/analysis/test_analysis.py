import math

import numpy as np
import pytest
from arm_zoo import HEALTHY, X, Y, Z, assert_parallel, changed, from_axes, load, planar, scara
from numpy.testing import assert_allclose

from velocity_kinematics import Chain, InputError, analyze, bundled_urdf, exp_twist

ARM = load("arm6r")
STRETCHED = changed(HEALTHY, q1=0, q2=-np.pi / 4, q3=0)
TIP = (0, 0, 0)


def test_with_a_length_of_one_at_the_tip_the_values_are_the_body_jacobians():
    for arm, q in ((ARM, HEALTHY), (scara(), (0.1, 1.0, 0.2, 0.3))):
        expected = np.linalg.svd(arm.body_jacobian(q), compute_uv=False)
        assert_allclose(analyze(arm, q, length=1.0, point=TIP).singular_values, expected)


def test_the_defaults_are_the_wrist_centre_and_a_third_of_the_size():
    report = analyze(ARM, HEALTHY)
    assert report.length == pytest.approx(0.3)
    assert_allclose(report.point, (0, 0, -0.1), atol=1e-12)
    assert_allclose(analyze(planar(0.4, 0.3), (0, 1)).point, 0)


@pytest.mark.parametrize("length", [0.05, 0.3, 2.0])
@pytest.mark.parametrize("point", [None, TIP, (0.2, -0.1, 0.4)])
def test_the_determinant_is_the_closed_form_at_any_point(length, point):
    _, q2, q3, _, q5, _ = HEALTHY
    expected = length**3 * 0.4 * 0.4 * np.sin(q3) * 0.4 * (np.cos(q2) + np.cos(q2 + q3)) * np.sin(q5)
    report = analyze(ARM, HEALTHY, length, point)
    assert report.determinant == pytest.approx(expected)
    assert report.manipulability == pytest.approx(abs(expected))


def test_weights_scale_the_rows():
    weights = np.array([1.0, 2.0, 4.0, 0.5, 10.0, 25.0])
    matrix = weights[:, None] * ARM.hybrid_jacobian(HEALTHY)
    report = analyze(ARM, HEALTHY, point=TIP, weights=weights)
    assert_allclose(report.singular_values, np.linalg.svd(matrix, compute_uv=False))
    assert report.condition_number == pytest.approx(np.linalg.cond(matrix))
    assert report.length == pytest.approx(0.4)


def test_a_length_is_one_choice_of_weights_and_their_common_factor_leaves_the_margin():
    arm, q = scara(), (0.1, 1.0, 0.2, 0.3)
    by_length = analyze(arm, q, length=0.2)
    assert_allclose(analyze(arm, q, weights=[0.2] * 3 + [1] * 3).singular_values, by_length.singular_values)
    assert analyze(arm, q, weights=[2] * 3 + [10] * 3).margin == pytest.approx(by_length.margin)


def test_the_margin_is_the_same_on_a_small_arm_and_a_large_one():
    small, large = (analyze(scara(scale), (0.1, 0.2, 0.2 * scale, 0.3)) for scale in (0.1, 10.0))
    assert_allclose(small.singular_values / small.length, large.singular_values / large.length)


@pytest.mark.parametrize("length", [1e-6, 0.3, 1e6])
def test_rank_and_families_do_not_depend_on_the_length_or_the_point(length):
    for q, rank, families in ((HEALTHY, 6, ()), (STRETCHED, 5, ("elbow",)), ([0] * 6, 4, ("elbow", "wrist"))):
        report = analyze(ARM, q, length, (1.0, 2.0, 3.0))
        assert (report.rank, report.families) == (rank, families)


@pytest.mark.parametrize(
    ("arm", "q", "rank"),
    [
        (ARM, HEALTHY, 6),
        (ARM, changed(HEALTHY, q5=0), 5),
        (ARM, [0] * 6, 4),
        (load("arm7r"), (*HEALTHY, 0.2), 6),
        (scara(), (0.1, 0.0, 0.2, 0.3), 3),
        (from_axes([(X, None), (Y, 0 * X), (Y, Z), (X, None), (Y, 2 * Z)], 3 * Z), (0, 1, 1, 0, 1), 3),
    ],
)
@pytest.mark.parametrize("scales", [{}, {"weights": (1, 2, 3, 4, 5, 6)}])
def test_lost_twists_resisted_wrenches_and_self_motions(arm, q, rank, scales):
    point = (0.1, 0.2, -0.1)
    report, jacobian = analyze(arm, q, point=point, **scales), arm.hybrid_jacobian(q, point)
    assert report.rank == rank
    assert report.lost_twists.shape == report.resisted_wrenches.shape == (6 - rank, 6)
    assert np.linalg.matrix_rank(np.hstack([jacobian, report.lost_twists.T]), 1e-9) == 6
    assert_allclose(report.resisted_wrenches @ jacobian, 0, atol=1e-12)
    assert_allclose(jacobian @ report.null_space.T, 0, atol=1e-12)
    assert_allclose(report.null_space @ report.null_space.T, np.eye(len(q) - rank), atol=1e-12)


def test_a_stretched_arm_cannot_move_along_itself_and_carries_a_push_for_free():
    report = analyze(ARM, STRETCHED)
    assert_allclose(report.lost_twists, [np.r_[0, 0, 0, 1, 0, 1] / np.sqrt(2)], atol=1e-12)
    assert_allclose(report.resisted_wrenches, report.lost_twists, atol=1e-12)
    assert report.describe() == "elbow: cannot move along (0.71, 0, 0.71)"
    assert report.condition_number == math.inf


def test_of_two_lost_directions_the_translation_comes_first():
    assert analyze(ARM, [0] * 6).describe() == "elbow and wrist: cannot move along (1, 0, 0)"


def test_the_weakest_direction_has_a_kind_also_at_full_rank():
    near = analyze(ARM, changed(STRETCHED, q3=0.02))
    assert (near.rank, near.weakest.kind) == (6, "translation")
    assert_parallel(near.weakest.twist[3:], (1, 0, 1), atol=0.02)
    gantry = from_axes([(X, None), (Y, None), (Z, None), (X, 0 * X), (Y, 0 * X), (X, 0 * X)], 0.1 * X)
    assert analyze(gantry, (0, 0, 0, 0, 0, 0)).describe() == "wrist: cannot turn about (0, 0, 1)"
    assert analyze(ARM, changed(HEALTHY, q5=0.3)).weakest.kind == "mixture"
    assert analyze(ARM, HEALTHY).describe().startswith("healthy: hardest to")


def test_an_arm_of_few_joints_is_judged_by_the_most_rank_that_it_has():
    arm = planar(0.4, 0.3, 0.2, 0.1)
    bent, straight = (
        analyze(arm, (0.0, 1.0, 1.0, 1.0)),
        analyze(arm, (np.pi / 4, 0.0, 0.0, 1.0), point=(-0.1, 0, 0)),
    )
    assert (bent.structural_rank, bent.rank, bent.families, bent.determinant) == (3, 3, (), None)
    assert len(bent.singular_values) == 4
    assert bent.sigma_min == bent.singular_values[2] > 0.01
    assert straight.rank == 2
    # Not one of the three directions that a planar arm never has.
    assert straight.describe() == "elbow: cannot move along (0.71, 0.71, 0)"


def test_a_rounded_right_angle_does_not_count_as_another_direction():
    tilted = np.array([0.0, np.cos(1.5708), np.sin(1.5708)])
    arm = from_axes([(Z, 0 * X), (tilted, 0.3 * X), (Z, 0.6 * X), (Z, 0.9 * X)], X)
    assert analyze(arm, (0, 1, 1, 1)).families == ()


def test_the_ellipsoids_are_each_blocks_own():
    report, jacobian = analyze(ARM, HEALTHY, length=5.0, point=TIP), ARM.hybrid_jacobian(HEALTHY)
    for ellipsoid, block in (
        (report.angular_ellipsoid, jacobian[:3]),
        (report.linear_ellipsoid, jacobian[3:]),
    ):
        assert_allclose(ellipsoid.axes * ellipsoid.radii**2 @ ellipsoid.axes.T, block @ block.T, atol=1e-12)
        assert np.linalg.det(ellipsoid.axes) == pytest.approx(1)
    assert_allclose(analyze(planar(0.5), [0]).linear_ellipsoid.radii, (0.5, 0, 0), atol=1e-12)


def test_a_report_does_not_follow_later_changes_to_q():
    q = np.array(STRETCHED)
    report = analyze(ARM, q, length=1.0)
    q[2] = 1.0
    assert report.families == ("elbow",)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"q": [0] * 5}, "6 values"),
        ({"q": [np.nan] * 6}, "NaN"),
        ({"q": [1e300] * 6}, "within"),
        ({"q": np.zeros((2, 6))}, "one posture"),
        ({"length": 0}, "length must be positive"),
        ({"length": np.inf}, "length must be finite"),
        ({"length": "long"}, "length must be numbers"),
        ({"point": (0, 0)}, "point must have 3"),
        ({"weights": [1] * 5}, "weights must have 6"),
        ({"weights": [1] * 5 + [-1]}, "weights must be positive"),
        ({"weights": [1] * 6, "length": 1}, "not both"),
    ],
)
def test_bad_input_names_its_cause(arguments, words):
    with pytest.raises(InputError, match=words):
        analyze(ARM, **{"q": HEALTHY} | arguments)


@pytest.mark.parametrize("frame", ["base", "tool"])
def test_only_the_controlled_rows_count(frame):
    arm = load("arm6r")
    jacobian = arm.hybrid_jacobian(HEALTHY) if frame == "base" else arm.body_jacobian(HEALTHY)
    rows = jacobian[[0, 3, 5]] * [[0.3], [1], [1]]
    report = analyze(arm, HEALTHY, 0.3, controlled_axes=["z", "x", "rx"], controlled_axes_frame=frame)
    assert_allclose(report.singular_values, np.linalg.svd(rows, compute_uv=False))
    assert (report.rank, report.structural_rank, len(report.lost_twists)) == (3, 3, 0)
    assert_allclose(rows @ report.null_space.T, np.zeros((3, 3)), atol=1e-12)


def test_a_bent_torch_that_may_spin_has_no_wrist_singularity_but_still_an_elbow():
    arm = load("arm6r").with_tool(exp_twist([0.8, 0, 0, 0, 0, 0]))
    free = {"controlled_axes": ["x", "y", "z", "rx", "ry"], "controlled_axes_frame": "tool"}
    straight_wrist = changed(HEALTHY, q5=0, q6=0)
    assert analyze(arm, straight_wrist).families == ("wrist",)
    assert analyze(arm, straight_wrist, **free).margin > 0.2
    stretched = analyze(load("arm6r"), np.zeros(6), controlled_axes=["x", "y", "z"])
    assert_allclose(stretched.lost_twists, [[0, 0, 0, 1, 0, 0]], atol=1e-9)


def test_axes_that_no_joint_moves_are_refused():
    with pytest.raises(InputError, match="no joint moves the tool along z"):
        analyze(planar(0.4, 0.3), (0, 1), controlled_axes=["z"])


def on_slides(travel):
    """arm6r on a slide along x and one along y."""
    slides = "".join(
        f'<link name="{parent}"/><joint name="{parent}_slide" type="prismatic"><parent link="{parent}"/>'
        f'<child link="{child}"/><axis xyz="{axis}"/><limit upper="{travel}" velocity="1"/></joint>'
        for parent, child, axis in (("floor", "bridge", "1 0 0"), ("bridge", ARM.base, "0 1 0"))
    )
    return Chain.from_urdf(bundled_urdf("arm6r").read_text("utf-8").replace("</robot>", f"{slides}</robot>"))


@pytest.mark.parametrize("travel", [0.5, 9.9, 10.1])
def test_a_slides_travel_does_not_change_how_singular_an_arm_is(travel):
    arm, endless, q = on_slides(travel), on_slides(1000.0), (0.2, 0.3, *HEALTHY)
    assert arm.size == pytest.approx(ARM.size)
    assert analyze(arm, q).margin == pytest.approx(analyze(endless, q).margin)
    assert analyze(arm, q).margin >= analyze(ARM, HEALTHY).margin  # More joints lose no direction.
