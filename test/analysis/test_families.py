"""Each expected posture is worked out from the arm's dimensions, not from its Jacobian."""

import numpy as np
import pytest
from arm_zoo import HEALTHY, X, Y, Z, changed, from_axes, load, planar, scara
from scipy.optimize import brentq
from scipy.spatial.transform import Rotation

from velocity_kinematics import analyze, find_singularity
from velocity_kinematics.analysis.families import conditions_of
from velocity_kinematics.analysis.lines import AxisLines

RIGHT = np.pi / 2
SEVEN = (0.3, 0.8, 0.4, -1.2, 0.3, 0.9, 0.2)
UR = (0.3, -1.0, 1.3, -1.9, -1.2, 0.4)
IRB = (0.3, 0.5, 0.2, 0.4, 0.8, -0.5)


def upright(a, b, elbow):
    """The shoulder angle, about y, that puts the end of links a and b (x + iz) straight above it."""
    return np.angle(a + b * np.exp(-1j * elbow)) - RIGHT


@pytest.mark.parametrize(
    ("name", "q", "families", "rank"),
    [
        ("arm6r", HEALTHY, "", 6),
        ("arm6r", changed(HEALTHY, q3=0), "elbow", 5),
        ("arm6r", changed(HEALTHY, q3=0.03), "elbow", 6),
        ("arm6r", changed(HEALTHY, q5=0), "wrist", 5),
        ("arm6r", changed(HEALTHY, q5=np.pi), "wrist", 5),
        ("arm6r", changed(HEALTHY, q5=-0.03), "wrist", 6),
        ("arm6r", changed(HEALTHY, q2=-RIGHT - 0.6), "shoulder", 5),
        ("arm6r", changed(HEALTHY, q2=-RIGHT, q3=0, q5=0), "shoulder elbow wrist", 4),
        ("arm7r", changed(SEVEN, q4=0), "elbow", 5),
        ("arm7r", changed(SEVEN, q6=0), "", 6),
        ("arm7r", changed(SEVEN, q2=-RIGHT, q3=RIGHT), "shoulder", 5),
        ("abb_irb120", changed(IRB, q3=0), "", 6),
        ("abb_irb120", changed(IRB, q3=-RIGHT), "", 6),
        ("abb_irb120", changed(IRB, q3=-np.arctan2(0.302, 0.07)), "elbow", 5),
        ("abb_irb120", changed(IRB, q2=upright(0.27j, 0.302 + 0.07j, 0.2)), "shoulder", 5),
        ("abb_irb120", [0] * 6, "wrist", 5),
        ("kuka_kr16_2", changed(HEALTHY, q3=-np.arctan2(0.035, 0.67)), "elbow", 5),
        ("kuka_kr16_2", changed(HEALTHY, q5=0), "wrist", 5),
        ("ur5e", UR, "", 6),
        ("ur5e", changed(UR, q5=0), "wrist", 5),
        ("ur5e", changed(UR, q3=0), "elbow", 5),
        ("ur5e", [0] * 6, "elbow wrist", 5),
        ("kuka_iiwa14", changed(SEVEN, q2=0), "", 6),
        ("kuka_iiwa14", changed(SEVEN, q6=0), "", 6),
        ("kuka_iiwa14", changed(SEVEN, q4=0), "elbow", 5),
        ("kuka_iiwa14", changed(SEVEN, q4=0, q2=0), "elbow", 5),
        ("kuka_iiwa14", changed(SEVEN, q2=0, q3=RIGHT), "shoulder", 5),
        ("kuka_iiwa14", changed(SEVEN, q6=0, q5=RIGHT), "wrist", 5),
        ("kuka_iiwa14", changed(SEVEN, q2=0, q6=0), "shoulder wrist", 5),
        ("kinova_gen3", changed(SEVEN, q4=0), "elbow", 6),
        ("franka_panda", (0, -0.8, 0, -2.3, 0, 1.6, 0.8), "", 6),
        (
            "franka_panda",
            (0, 0.5, 0, -np.arctan(0.0825 / 0.316) - np.arctan(0.0825 / 0.384), 0, 2, 0),
            "elbow",
            5,
        ),
        ("xarm6", (0.3, 0.1, -0.8, 0.0, 0.0, 0.0), "", 6),
        ("xarm6", [0] * 6, "wrist", 5),
        ("so101", [0] * 5, "", 5),
        ("scara", [0] * 3, "", 3),
        ("dobot_mg400", [0] * 4, "", 4),
        ("stretch_se3", [0] * 8, "", 5),
    ],
)
def test_known_postures(name, q, families, rank):
    report = analyze(load(name), q)
    assert (report.families, report.rank) == (tuple(families.split()), rank)


def test_a_urs_shoulder_has_the_wrist_beside_the_first_axis():
    def ahead(q2):  # Of the point where axes 5 and 6 meet, from the UR5e's dimensions.
        return 0.425 * np.cos(q2) + 0.3922 * np.cos(q2 + UR[2]) - 0.0997 * np.sin(q2 + UR[2] + UR[3])

    assert analyze(load("ur5e"), changed(UR, q2=brentq(ahead, -3.0, -1.0))).families == ("shoulder",)


@pytest.mark.parametrize(
    ("joint", "between", "family"),
    [(4, (-0.5, 0.5), "wrist"), (2, (-0.5, 0.5), "elbow"), (1, (-2.6, -1.7), "shoulder")],
)
def test_an_offset_wrist_moves_each_singularity_but_keeps_its_name(joint, between, family):
    wrist = 0.8 * X
    axes = [(Z, 0 * X), (Y, 0 * X), (Y, 0.4 * X), (X, wrist), (Y, wrist), (X, wrist + 0.07 * Z)]
    arm = from_axes(axes, 0.9 * X + 0.07 * Z)

    def at(angle):
        return changed(HEALTHY, **{f"q{joint + 1}": angle})

    singular = brentq(lambda angle: np.linalg.det(arm.space_jacobian(at(angle))), *between)
    assert analyze(arm, at(singular)).families == analyze(arm, at(singular + 0.03)).families == (family,)
    assert analyze(arm, find_singularity(arm, family).posture).rank == 5


def test_a_parallelogram_arm_has_an_elbow():
    straight = np.arctan2(0.0032, 0.175) - np.arctan2(0.175, -0.0011)
    assert analyze(load("dobot_mg400"), (0.0, 1.0, 1.0 + straight, 0.0)).families == ("elbow",)


def test_the_elbow_is_stretched_or_folded():
    for bend, word in ((0.0, "stretched"), (np.pi, "folded"), (1.0, None)):
        assert analyze(scara(), (0.3, bend, 0.1, 0.2)).elbow == word
    assert analyze(planar(0.4, 0.3, 0.1), (0, np.pi, 1)).elbow == "folded"
    assert analyze(load("arm6r"), changed(HEALTHY, q5=0)).elbow is None


def disguised(axes, tip, rng, miss):
    """The same arm at another size, place and zero, with some axes reversed and each moved by `miss` m.

    Returns it, and the function that translates a posture.
    """
    scale, turn, shift = rng.uniform(0.3, 3.0), Rotation.from_rotvec(rng.normal(size=3)), rng.normal(size=3)
    signs, zero = rng.choice([-1.0, 1.0], len(axes)), rng.uniform(-3, 3, len(axes))
    plain = from_axes(axes, tip)
    moved = []
    for sign, column in zip(signs, plain.space_jacobian(zero).T, strict=True):
        along, at = column[:3], np.cross(column[:3], column[3:])
        at = at + miss * Rotation.from_rotvec(rng.normal(size=3)).apply(X)
        tilted = Rotation.from_rotvec(miss * rng.uniform(-1, 1, 3)).apply(along)
        moved.append((sign * turn.apply(tilted), scale * turn.apply(at) + shift))
    arm = from_axes(moved, scale * turn.apply(plain.pose(zero)[:3, 3]) + shift)
    return arm, lambda q: signs * (q - zero)


@pytest.mark.parametrize("miss", [0.0, 0.002])
@pytest.mark.parametrize("seed", range(15))
def test_generated_industrial_arms_with_every_offset(seed, miss):
    rng = np.random.default_rng(seed)
    forward, aside, raised = rng.uniform(0, 0.15, 3) * rng.integers(2, size=3)
    upper, fore = rng.uniform(0.5, 0.6), rng.uniform(0.3, 0.4)
    centre = np.array([forward + upper + fore, aside, raised])
    axes = [(Z, 0 * X), (Y, forward * X), (Y, (forward + upper) * X), (X, centre), (Y, centre), (X, centre)]
    arm, posture = disguised(axes, centre + 0.1 * X, rng, miss)

    straight, forearm = np.arctan2(raised, fore), fore + 1j * raised
    q = changed(
        rng.uniform(-3, 3, 6), q2=-0.5, q3=straight + 1.2, q5=rng.choice([-1, 1]) * rng.uniform(0.6, 2)
    )
    over = brentq(
        lambda q2: forward + ((upper + forearm * np.exp(-1j * q[2])) * np.exp(-1j * q2)).real, -3, -1
    )
    for joints, families, elbow in (
        ({}, (), None),
        ({"q3": straight}, ("elbow",), "stretched"),
        ({"q3": straight + np.pi}, ("elbow",), "folded"),
        ({"q5": 0}, ("wrist",), None),
        ({"q2": over}, ("shoulder",), None),
        ({"q2": over, "q5": 0}, ("shoulder", "wrist"), None),
    ):
        report = analyze(arm, posture(changed(q, **joints)))
        assert (report.families, report.elbow) == (families, elbow), joints


@pytest.mark.parametrize("miss", [0.0, 0.002])
@pytest.mark.parametrize("seed", range(10))
def test_generated_arms_with_three_parallel_axes(seed, miss):
    rng = np.random.default_rng(seed)
    upper, fore, aside, drop = *rng.uniform(0.35, 0.5, 2), *rng.uniform(0.08, 0.15, 2)
    end = np.array([upper + fore, aside, -drop])
    axes = [(Z, 0 * X), (Y, 0 * X), (Y, upper * X), (Y, (upper + fore) * X), (Z, end), (Y, end)]
    arm, posture = disguised(axes, end + 0.1 * Y, rng, miss)
    over = upright(upper, fore - 1j * drop * np.exp(-1j * UR[3]), UR[2])
    for joints, families in (
        ({}, ()),
        ({"q3": 0}, ("elbow",)),
        ({"q5": 0}, ("wrist",)),
        ({"q2": over}, ("shoulder",)),
    ):
        assert analyze(arm, posture(changed(UR, **joints))).families == families, joints


@pytest.mark.parametrize("miss", [0.0, 0.002])
@pytest.mark.parametrize("seed", range(10))
def test_generated_arms_with_seven_joints(seed, miss):
    rng = np.random.default_rng(seed)
    elbow, wrist = np.cumsum(rng.uniform(0.35, 0.5, 2))[:, None] * Z
    axes = [(Z, 0 * Z), (Y, 0 * Z), (Z, 0 * Z), (Y, elbow), (Z, wrist), (Y, wrist), (Z, wrist)]
    arm, posture = disguised(axes, wrist + 0.1 * Z, rng, miss)
    for joints, families in (
        ({"q2": 0}, ()),
        ({"q6": 0}, ()),
        ({"q4": 0}, ("elbow",)),
        ({"q2": 0, "q3": RIGHT}, ("shoulder",)),
        ({"q6": 0, "q5": -RIGHT}, ("wrist",)),
    ):
        assert analyze(arm, posture(changed(SEVEN, **joints))).families == families, joints


@pytest.mark.parametrize("seed", range(10))
def test_an_arm_of_random_axes_has_only_other_singularities(seed):
    rng = np.random.default_rng(seed)
    along = Rotation.from_rotvec(rng.normal(size=(6, 3)) * 3).apply(X)
    arm = from_axes(list(zip(along, rng.normal(size=(6, 3)), strict=True)), rng.normal(size=3))
    postures = rng.uniform(-3, 3, (50, 6))
    determinants = np.linalg.det(arm.space_jacobian(postures))
    a, b = postures[determinants.argmin()], postures[determinants.argmax()]
    s = brentq(lambda s: np.linalg.det(arm.space_jacobian(a + s * (b - a))), 0, 1)
    assert analyze(arm, a + s * (b - a)).families == ("other",)


def test_a_rail_under_the_arm_rescues_its_elbow_unless_it_runs_across():
    wrist = 0.8 * X
    arm = from_axes([(X, None), (Z, 0 * X), (Y, 0 * X), (Y, 0.4 * X), (X, wrist), (Y, wrist), (X, wrist)], X)
    assert analyze(arm, (0, 0, -0.5, 0, 0.3, 1, 0)).families == ()
    assert analyze(arm, (0, RIGHT, -0.5, 0, 0.3, 1, 0)).families == ("elbow",)


def test_every_name_near_a_singularity_has_its_cause_nearby():
    arm, named = load("arm6r"), 0
    for q in np.random.default_rng(0).uniform(-np.pi, np.pi, (1500, 6)):
        causes = {
            "shoulder": np.cos(q[1]) + np.cos(q[1] + q[2]),
            "elbow": np.sin(q[2]),
            "wrist": np.sin(q[4]),
        }
        families = analyze(arm, q).families
        named += bool(families)
        assert all(abs(causes[family]) < 0.5 for family in families), q
        assert {family for family, cause in causes.items() if abs(cause) < 0.02} <= set(families), q
    assert named > 100


def test_a_condition_that_is_met_always_costs_a_direction():
    """On arms whose axes lie on a lattice, so that many are parallel or meet by chance."""
    rng, met = np.random.default_rng(0), 0
    for count in rng.integers(3, 9, 400):
        points = np.cumsum(
            rng.uniform(-0.4, 0.4, (count + 1, 3)) * (rng.random((count + 1, 3)) < 0.15), axis=0
        )
        axes = [(np.eye(3)[rng.integers(3)], None if rng.random() < 0.05 else at) for at in points[:-1]]
        arm = from_axes(axes, points[-1])
        postures = rng.choice([0, 0, RIGHT, np.pi, 0.7, -1.1], (8, count))
        for q in postures if conditions_of(arm) else ():
            if any(condition.distance(AxisLines(arm, q)) < 1e-9 for condition in conditions_of(arm)):
                met += 1
                most = np.linalg.matrix_rank(arm.space_jacobian(rng.uniform(-3, 3, count)), 1e-7)
                assert np.linalg.matrix_rank(arm.space_jacobian(q), 1e-7) < most, (axes, q)
    assert met > 100
