"""Clouds as real cameras give them: badly calibrated, noisy, and with stray points."""

import numpy as np
import pytest

pytest.importorskip("coal")

from velocity_kinematics import Box, Chain, CollisionModel, Points, Servo, TwistCommand, bundled_urdf

Q = np.array([0.0, -1.0, 1.6, 0.0, np.pi / 2 - 0.6, 0.0])  # The tool points down.
ARM = Chain.from_urdf_file(bundled_urdf("arm6r"))
TOOL, (X, Y, Z) = ARM.pose(Q)[:3, 3], np.eye(3)
PART = Box("part", (0.0, 0.0, 0.03), (0.05, 0.05, 0.06))


@pytest.fixture
def model():
    return CollisionModel(ARM)


def skin_of(model, q=Q):
    """60,000 points all over the arm and what it carries."""
    rng, triangles = np.random.default_rng(0), []
    for link, local in model.surfaces().values():
        pose = model.link_pose(link, q)
        triangles.append(local @ pose[:3, :3].T + pose[:3, 3])
    a, b, c = (triangles := np.concatenate(triangles)).transpose(1, 0, 2)
    areas = np.linalg.norm(np.cross(b - a, c - a), axis=1)
    chosen = triangles[rng.choice(len(areas), 60_000, p=areas / areas.sum())]
    return np.einsum("ki,kij->kj", rng.dirichlet((1, 1, 1), len(chosen)), chosen)


def table_at(centre, spacing=0.003):
    return centre + np.mgrid[-0.15:0.15:spacing, -0.15:0.15:spacing, 0:1].reshape(3, -1).T


def travel(model, velocity, look=None):
    """How far the tool goes in 1 s, with ten clouds from `look` if that is given."""
    servo, q = Servo(ARM, collisions=model), Q
    for step in range(250):
        if look and step % 25 == 0:
            model.add(model.body_filter(q).prepare("camera", look(q)))
        q = servo.step(q, TwistCommand(velocity), 0.004).position
    return np.linalg.norm(ARM.pose(q)[:3, 3] - TOOL)


@pytest.mark.parametrize("error", [0.01 * Y, 0.02 * Y])
def test_an_arm_moves_toward_its_own_misplaced_image(model, error):
    assert travel(model, 0.05 * Y, lambda q: skin_of(model, q) + error) > 0.047


@pytest.mark.parametrize("error", [0.02 * each for each in (X, -X, Y, -Y, Z, -Z, np.ones(3) / 3**0.5)])
def test_the_arm_and_its_part_go_and_the_table_under_them_stays(model, error):
    model.attach(PART, "tool0")
    top = TOOL - 0.1 * Z
    kept = model.body_filter(Q).prepare("camera", np.vstack([skin_of(model), table_at(top)]) + error).xyz
    heights = kept[:, 2] - top[2]
    assert min(error[2], 0.0) - 0.009 < heights.min() and heights.max() < max(error[2], 0.0) + 0.009
    under = np.abs(kept[:, :2] - top[:2]).max(axis=1) < 0.01
    assert np.abs(heights[under]).min() < 0.009  # It is also known where it truly is.


@pytest.mark.parametrize("gap", [0.02, 0.03])
def test_a_table_is_not_taken_for_a_hand_that_the_camera_does_not_see(model, gap):
    table = table_at(TOOL - gap * Z)
    kept = model.body_filter(Q).prepare("camera", table)
    assert sorted(map(tuple, kept.xyz)) == sorted(map(tuple, Points("table", table).xyz))


@pytest.mark.parametrize("prepared", [False, True])
def test_a_stray_point_does_not_stop_the_hand_and_a_rod_does(model, prepared):
    make = model.body_filter(Q).prepare if prepared else Points
    table, ahead = table_at(TOOL - 0.2 * Z), TOOL + 0.1 * Y + 0.01 * Z
    model.add(make("camera", np.vstack([table, ahead])))
    assert travel(model, 0.1 * Y) > 0.095
    model.add(make("camera", np.vstack([table, ahead + np.outer(np.arange(-0.1, 0.1, 0.003), X)])))
    assert travel(model, 0.1 * Y) < 0.06


@pytest.mark.parametrize("spacing", [0.01, 0.02, 0.05])
def test_a_thinned_cloud_keeps_its_surface_and_loses_a_stray_point(model, spacing):
    table = table_at(TOOL - 0.1 * Z, spacing)
    kept = model.body_filter(Q).prepare("camera", np.vstack([table, TOOL + 0.2 * Y + 0.2 * Z]))
    assert sorted(map(tuple, kept.xyz)) == sorted(map(tuple, table))


def test_fingers_are_taken_out_where_they_were():
    model = CollisionModel(Chain.from_urdf_file(bundled_urdf("arm6r_gripper"), tip="tcp"))
    (finger,) = model.other_joints
    joint = model.group.robot.joint(finger)
    model.set_joints({finger: joint.lower})
    seen, then = skin_of(model), model.other_positions
    model.set_joints({finger: joint.upper})
    assert len(model.body_filter(Q).prepare("camera", seen).xyz) > 0
    assert len(model.body_filter(Q, then).prepare("camera", seen).xyz) == 0


@pytest.fixture
def cameras():
    pytest.importorskip("mujoco")
    from scenarios import cameras

    return cameras


@pytest.mark.parametrize(("width", "distance"), [(640, 0.5), (640, 1.0), (640, 1.8), (320, 1.0), (1280, 1.5)])
def test_a_depth_image_shows_a_rod_of_5_mm_and_nothing_else_near_the_arm(cameras, width, distance):
    rig = cameras.CameraRig(
        "arm6r",
        np.random.default_rng(0),
        lambda hand: [cameras.rod_under(hand, 0.06)],
        distance,
        slope=0.5,
        error=0.02,
        width=width,
        noise=min(0.002, 0.003 / distance**2),  # At most 3 mm at the hand.
    )
    rig.model.add(points := rig.look())
    rod = rig.hand - 0.0625 * Z + np.outer(np.linspace(-0.17, 0.17, 35), X)
    assert np.linalg.norm(rod[:, None] - points.xyz[points.xyz[:, 2] > 0.05], axis=2).min(axis=1).max() < 0.02
    near = [each for each in rig.model.contacts(rig.rig.arm.q, 0.02) if "camera" in each.names]
    assert [each.names for each in near if each.points[1][2] > 0.05] == []  # The rest is the floor.


@pytest.mark.parametrize("seed", range(3))
def test_a_camera_on_the_wrist_loses_the_carried_part_and_keeps_the_table(cameras, seed):
    rng = np.random.default_rng(seed)
    rig = cameras.CameraRig(
        "arm6r", rng, lambda hand: [Box("part", hand - 0.03 * Z, PART.size), cameras.table_under(hand, 0.11)]
    )
    rig.model.attach(PART, "tool0")
    rig.camera = cameras.DepthCamera(rig.hand + np.array([0.07, 0.1, 0.1]), rig.hand - 0.1 * Z, width=320)
    rig.base_T_camera = cameras.miscalibrated(rig.camera, 0.02, rng)
    rig.model.add(rig.look())
    gap = min(each.distance for each in rig.model.contacts(rig.rig.arm.q, 0.1) if "camera" in each.names)
    assert 0.012 < gap < 0.055  # It is truly 50 mm.


@pytest.mark.parametrize(
    ("scenario", "options"),
    [
        ("camera-free", {"turned": True}),
        ("camera-landing", {"obstacle": "table", "error": 0.02}),
        ("camera-landing", {"obstacle": "rod", "error": 0.02}),
    ],
)
def test_a_servo_in_physics_that_has_only_a_camera(cameras, scenario, options):
    from scenarios.contract import measure, misses

    assert misses(scenario, measure(scenario, "arm6r", width=320, **options)) == []
