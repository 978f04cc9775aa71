import json
import tracemalloc

import numpy as np
import pytest
from arm_zoo import HEALTHY, ROBOTS, load
from numpy.testing import assert_allclose
from scipy.linalg import expm
from scipy.spatial.transform import Rotation
from test_se3 import hat

from scenarios.generated import joint_xml, random_urdf, robot_xml
from velocity_kinematics import Chain, GimbalLockError, InputError, JointLimits, exp_twist
from velocity_kinematics.model.links import Links
from velocity_kinematics.model.posture import Posture

MANUFACTURERS = (
    "abb_irb120 baxter dobot_mg400 franka_panda kinova_gen3 kuka_iiwa14 kuka_kr16_2 scara so101 stretch_se3 "
    "ur5e xarm6"
)
READINGS = ("pose", "space_jacobian", "body_jacobian", "hybrid_jacobian", "analytic_jacobian")
STEP = 1e-6


def generated(seed, mimics=False):
    rng = np.random.default_rng(seed)
    kinds = ["revolute", *rng.choice(["revolute", "continuous", "prismatic", "fixed"], rng.integers(0, 12))]
    text = random_urdf(rng, kinds + ["revolute", "prismatic"] * mimics)
    for index, leader in [(len(kinds) + 1, 1), (len(kinds) + 2, len(kinds) + 1)] * mimics:
        parent = f'<parent link="l{index - 1}"/>'
        text = text.replace(parent, f'{parent}<mimic joint="j{leader}" multiplier="-0.7" offset="0.2"/>')
    chain = Chain.from_urdf(text)
    return text, chain, rng.uniform(-3, 3, len(chain.joint_names))


def derivative(function, q):
    """By central differences, with the joints on the last axis."""
    return np.stack([(function(q + d) - function(q - d)) / (2 * STEP) for d in STEP * np.eye(len(q))], -1)


@pytest.mark.parametrize("name", MANUFACTURERS.split())
def test_manufacturers_arms_match_their_reference_values(name):
    chain = load(name)
    reference = json.loads((ROBOTS / f"{name}.json").read_text())
    assert list(chain.joint_names) == reference["joints"]
    for case in reference["cases"]:
        for reading in READINGS[:4]:
            assert_allclose(
                getattr(chain, reading)(case["q"]), case[reading.split("_")[0]], rtol=0, atol=1e-9
            )


@pytest.mark.parametrize("seed", range(20))
def test_generated_chains_match_pinocchio(seed):
    pin = pytest.importorskip("pinocchio", reason="needs Pinocchio")
    text, chain, q = generated(seed)
    model = pin.buildModelFromXML(text)
    data, tip = model.createData(), model.getFrameId(chain.tip)
    configuration = pin.integrate(model, pin.neutral(model), q)
    frames = {"space": pin.WORLD, "body": pin.LOCAL, "hybrid": pin.LOCAL_WORLD_ALIGNED}
    for name, frame in frames.items():
        linear_first = pin.computeFrameJacobian(model, data, configuration, tip, frame).reshape(6, -1)
        assert_allclose(
            getattr(chain, f"{name}_jacobian")(q), np.roll(linear_first, 3, 0), rtol=0, atol=1e-12
        )
    pin.framesForwardKinematics(model, data, configuration)
    for index in range(int(chain.tip[1:]) + 1):
        expected = data.oMf[model.getFrameId(f"l{index}")].homogeneous
        assert_allclose(Links(chain).pose(f"l{index}", q), expected, rtol=0, atol=1e-12)
    assert_allclose(chain.pose(q), expected, rtol=0, atol=1e-12)


@pytest.mark.parametrize("seed", range(20))
def test_jacobians_match_finite_differences_with_mimics(seed):
    _, chain, q = generated(seed, mimics=True)
    pose, rates, point = (
        chain.pose(q),
        np.moveaxis(derivative(chain.pose, q), -1, 0),
        np.array([0.1, -0.2, 0.3]),
    )
    assert_allclose([hat(s) for s in chain.space_jacobian(q).T], rates @ np.linalg.inv(pose), atol=1e-7)
    assert_allclose([hat(s) for s in chain.body_jacobian(q).T], np.linalg.inv(pose) @ rates, atol=1e-7)
    assert_allclose(chain.hybrid_jacobian(q, point)[3:].T, rates[:, :3] @ np.r_[point, 1], atol=1e-7)

    def coordinates(q):
        return np.r_[chain.pose(q)[:3, 3], Rotation.from_matrix(chain.pose(q)[:3, :3]).as_euler("ZYX")]

    assert_allclose(chain.analytic_jacobian(q), derivative(coordinates, q), atol=1e-6)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("turning", [False, True])
def test_the_jacobians_derivatives_match_finite_differences(seed, turning):
    _, chain, q = generated(seed, mimics=True)
    posture, wrenches = Posture(chain, q), np.random.default_rng(seed).normal(size=(6, len(q)))
    expected = derivative(chain.body_jacobian if turning else chain.hybrid_jacobian, q)
    if turning:
        expected = np.tensordot(np.kron(np.eye(2), posture.rotation), expected, 1)
    assert_allclose(
        posture.hessian(wrenches, turning), np.einsum("ri,rij->ij", wrenches, expected), atol=1e-6
    )


@pytest.mark.parametrize("reading", READINGS)
def test_a_batch_is_its_postures_one_by_one(reading):
    _, chain, q = generated(3, mimics=True)
    read = getattr(chain, reading)
    batch = np.random.default_rng(0).uniform(-3, 3, (2, 1500, len(q)))
    assert_allclose(read(batch)[1, ::149], [read(one) for one in batch[1, ::149]], rtol=1e-10, atol=1e-12)
    assert read(batch[:0]).shape == (0, 1500, *read(q).shape)


def test_a_batch_takes_little_more_memory_than_its_result():
    chain, batch = load("arm7r"), np.zeros((50_000, 7))
    tracemalloc.start()
    result = chain.hybrid_jacobian(batch, (0, 0, 0.1))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.25 * result.nbytes


def test_screws_give_the_product_of_exponentials_also_with_pitch():
    rng = np.random.default_rng(0)
    screws, home, q = rng.normal(size=(4, 6)), exp_twist(rng.normal(size=6)), rng.normal(size=4)
    screws[2, :3] = 0.0
    chain = Chain.from_screws(screws, home)
    factors = [expm(hat(screw * angle)) for screw, angle in zip(screws, q, strict=True)]
    assert_allclose(chain.pose(q), np.linalg.multi_dot([*factors, home]), atol=1e-12)
    assert_allclose(chain.space_jacobian(np.zeros(4)).T, screws, atol=1e-12)
    assert chain.prismatic == (False, False, True, False)


def test_a_tool_moves_the_tip_and_leaves_the_wrist_where_it_is():
    arm, offset = load("arm6r"), exp_twist([0.3, 0.2, -0.5, 0.05, 0.0, 0.2])
    tooled = arm.with_tool(offset)
    assert_allclose(tooled.pose(HEALTHY), arm.pose(HEALTHY) @ offset, atol=1e-12)
    assert_allclose(tooled.pose(np.zeros(6)) @ np.r_[tooled.wrist_centre, 1], [0.8, 0, 0.3, 1], atol=1e-12)
    assert arm.size == pytest.approx(0.9)


@pytest.mark.parametrize("name", ["ur5e", "xarm6", "franka_panda", "scara"])
def test_axes_that_do_not_meet_have_no_wrist_centre(name):
    assert load(name).wrist_centre is None


def test_a_link_off_the_chain_needs_its_own_joint():
    finger = joint_xml(3, "prismatic", (0, 0, 0), axis=(0, 1, 0)).replace('"l2"', '"l1"')
    links = Links(Chain.from_urdf(robot_xml(joint_xml(1), joint_xml(2), finger), tip="l2"))
    assert_allclose(
        links.pose("l3", np.array([np.pi / 2, 1.0]), {"j3": 0.04})[:3, 3], [0.06, 0, 0.1], atol=1e-12
    )
    with pytest.raises(InputError, match="'j3'"):
        links.pose("l3", np.zeros(2))


def test_gimbal_lock_is_not_blamed_on_the_arm():
    chain = Chain.from_screws([[0, 1, 0, 0, 0, 0]], np.eye(4))
    with pytest.raises(GimbalLockError, match="not a singularity of the arm"):
        chain.analytic_jacobian([[0.0], [np.pi / 2]])


@pytest.mark.parametrize(
    ("q", "cause"),
    [
        (np.zeros(5), r"6 values \(joint1, .*shape \(5,\)"),
        (0.0, "6 values"),
        (None, "6 values"),
        ([0, 0, np.nan, 0, 0, 0], r"q\[2\] is NaN"),
        ([np.zeros(6), np.full(6, np.inf)], r"q\[1, 0\] is infinite"),
        (["a"] * 6, "must be numbers"),
    ],
)
def test_a_bad_posture_is_refused(q, cause):
    for reading in READINGS:
        with pytest.raises(InputError, match=cause):
            getattr(load("arm6r"), reading)(q)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: Chain.from_screws(np.zeros((1, 6)), np.eye(4)), "is zero"),
        (lambda: Chain.from_screws(np.ones((6, 3)), np.eye(4)), "rows of"),
        (lambda: Chain.from_screws(np.ones((1001, 6)), np.eye(4)), "1,000"),
        (lambda: JointLimits([1.0], [0.0], [1.0]), "must not be above"),
        (lambda: load("arm6r").with_limits(JointLimits([0.0], [1.0], [1.0])), "joint6"),
    ],
)
def test_bad_parts_make_no_chain(make, cause):
    with pytest.raises(InputError, match=cause):
        make()
