"""Which pairs count, their distances, and changes to the scene."""

import itertools
import pickle
import re

import numpy as np
import pytest
from arm_zoo import ROBOTS, load

pytest.importorskip("coal")

from velocity_kinematics import (
    Ball,
    Box,
    Chain,
    CollisionModel,
    Compound,
    Cylinder,
    InputError,
    Plane,
    Points,
    Srdf,
    bundled_urdf,
)
from velocity_kinematics.world import scene

ZERO = np.zeros(6)  # arm6r lies along x at a height of 0.3 m, and its flange is at x = 0.9 m.
TEXT = bundled_urdf("arm6r").read_text()


@pytest.fixture
def model():
    return CollisionModel(load("arm6r"))


def gaps(model, name, q=ZERO, within=0.2):
    """From each link or shape to the one of this name."""
    return {
        next(iter(set(c.names) - {name})): c.distance for c in model.contacts(q, within) if name in c.names
    }


def test_contacts_come_nearest_first_with_their_points(model):
    model.add(Ball("ball", (1.0, 0.0, 0.3), 0.098))
    first, *rest = model.contacts(ZERO, 0.1)
    assert first.names == ("link6", "ball") and first.distance == pytest.approx(0.002)
    np.testing.assert_allclose(first.points, [(0.9, 0, 0.3), (0.902, 0, 0.3)], atol=1e-6)
    distances = [each.distance for each in rest]
    assert len(distances) > 1 and distances == sorted(distances) and max(distances) < 0.1


@pytest.mark.parametrize("name", ["arm7r", "franka_panda", "xarm6"])
def test_distances_are_those_of_the_triangles_or_a_little_less(name):
    pytest.importorskip("pinocchio")
    from scenarios import clearance

    load(name)
    cell, rng = clearance.cell(name), np.random.default_rng(1)
    cell.set_scene([])
    errors = []
    for _ in range(8):
        q = clearance.random_posture(cell.arm, rng)
        near = (each for each in cell.model.contacts(q, 0.12) if each.distance > 0.0)
        errors += [cell.judge.distance(q, *each.names) - each.distance for each in near]
    assert len(errors) > 10 and min(errors) > -1e-5 and max(errors) < 0.007


def test_only_adjacent_links_are_skipped_on_the_bundled_arm(model):
    links = ["base_link", *(f"link{number}" for number in range(1, 7))]
    assert model.skipped == dict.fromkeys(itertools.pairwise(links), "adjacent")
    assert not model.warnings


def test_the_srdf_and_allow_and_an_overlap_skip_a_pair():
    swollen = TEXT.replace('radius="0.035" length="0.04"', 'radius="0.035" length="0.2"')
    srdf = Srdf.from_text(
        '<robot><disable_collisions link1="link2" link2="base_link" reason="Never"/></robot>'
    )
    model = CollisionModel(Chain.from_urdf(swollen), srdf=srdf)
    model.allow("link5", "link1")
    reasons = {
        ("link4", "link6"): "overlap in most postures",
        ("base_link", "link2"): "SRDF: Never",
        ("link1", "link5"): "allowed",
    }
    assert reasons.items() <= model.skipped.items()
    listed = {each.names for each in model.contacts(ZERO, 2.0)}
    assert len(listed) == 21 - 6 - 3 and not listed & reasons.keys()


def test_a_moving_link_without_geometry_gets_a_warning():
    bare = re.sub(r'(<link name="link5">).*?(</link>)', r"\1\2", TEXT, flags=re.DOTALL)
    with pytest.warns(UserWarning, match="no collision geometry.*: link5$"):
        model = CollisionModel(Chain.from_urdf(bare))
    assert model.skipped["link4", "link6"] == "adjacent"


def test_the_base_is_not_checked_against_the_floor_that_it_stands_on(model):
    model.add(Plane("floor", (0, 0, 0), (0, 0, 1)))
    assert gaps(model, "floor") == pytest.approx({"link1": 0.1})


def test_a_shape_is_replaced_attached_allowed_and_removed(model):
    model.add(Box("wall", (1.15, 0, 0.3), (0.1, 1, 1)))
    model.add(Ball("part", (0, 0, 2), 0.1))
    model.attach(Cylinder("part", (0, 0, 0.075), 0.01, 0.15), "tool0")
    assert list(model.scene) == ["wall"] and model.attached["part"][1] == "tool0"
    assert gaps(model, "part", within=0.06) == pytest.approx({"link5": 0.04, "wall": 0.05}, abs=1e-6)
    model.allow("wall", "part")
    model.add(Compound("wall", [Ball("", (0, 0, 0), 0.1)], np.eye(4) + 1.1 * np.eye(4, k=3)))
    assert "wall" not in gaps(model, "part")
    model.forbid("part", "wall")
    assert gaps(model, "part")["wall"] == pytest.approx(np.hypot(0.05, 0.29) - 0.1, abs=1e-5)
    model.remove("part")
    assert gaps(model, "part") == {}


def test_joints_that_are_not_driven_move_their_links():
    model = CollisionModel(Chain.from_urdf(TEXT, tip="link4"))
    model.add(Plane("floor", (0, 0, 0.1), (0, 0, 1)))
    assert model.other_joints == ("joint5", "joint6")
    assert gaps(model, "floor", ZERO[:4])["link6"] == pytest.approx(0.2 - 0.035)
    model.set_joints({"joint5": np.pi / 2, "joint1": 9.0})
    assert gaps(model, "floor", ZERO[:4])["link6"] == pytest.approx(0.2 - 0.1)


def test_a_mimic_finger_follows_its_leader():
    arm, q = load("franka_panda"), np.array([0, 0, 0, -1.5, 0, 1.5, 0])
    model = CollisionModel(arm, [ROBOTS / "packages"], ROBOTS / "franka_panda.srdf")
    model.set_joints({"panda_finger_joint1": 0.03})
    left, right = (model.link_pose(f"panda_{side}finger", q)[:3, 3] for side in ("left", "right"))
    assert np.linalg.norm(left - right) == pytest.approx(0.06)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda m: m.remove("tabel"), "did you mean 'table'"),
        (lambda m: m.allow("link6", "tabel"), "did you mean 'table'"),
        (lambda m: m.attach(Ball("table", (0, 0, 0), 1), "tool"), "did you mean 'tool0'"),
        (lambda m: m.attach(Plane("table", (0, 0, 0), (0, 0, 1)), "tool0"), "cannot be attached"),
        (lambda m: m.add(Ball("link3", (0, 0, 0), 1)), "a name that no link has"),
        (lambda m: m.attach(Box("table", (2, 0, 0), (1e30, 1e30, 0.1)), "tool0"), "limit of 10,000 m"),
        (lambda m: m.add(Ball("table", (1e200, 0, 0), 1)), "limit of 10,000 m"),
        (lambda m: m.add("table"), "a shape is a Box"),
        (lambda m: m.add(Ball("table", (0, 0, 0), -1)), "radius of ball 'table' must be positive"),
        (lambda m: m.add(Points("table", np.zeros((5, 2)))), "rows of 3"),
        (lambda m: m.add(Points("table", np.broadcast_to(0.0, (10_000_001, 3)))), "the limit is 10,000,000"),
        (
            lambda m: m.add(Compound("table", [Ball("", (0, 0, 0), 1)] * (scene.MAX_SHAPES + 1))),
            "limit of 10,000",
        ),
        (lambda m: m.set_joints({"joint_6": 0.0}), "did you mean 'joint6'"),
        (lambda m: m.contacts(ZERO, np.nan), "within must be"),
        (lambda m: m.contacts([0.0], 0.1), "q must have 6 values"),
    ],
)
def test_a_bad_change_is_refused_and_the_scene_is_kept(model, change, message):
    model.add(table := Box("table", (0, 0, -1), (1, 1, 1)))
    with pytest.raises(InputError, match=message):
        change(model)
    assert model.scene == {"table": table}


@pytest.mark.parametrize(("count", "slack"), [(300, 0.004), (20_000, 0.02)])
def test_a_cloud_is_never_further_than_its_nearest_point(model, count, slack):
    rng = np.random.default_rng(0)
    for _ in range(5):
        xyz = rng.uniform((0.93, -0.2, 0.1), (1.2, 0.2, 0.5), (count, 3))
        xyz = xyz[
            np.abs(xyz[:, 2] - 0.36) > 0.08 * (xyz[:, 0] < 1.0)
        ]  # The flange is nearest, not the camera.
        model.add(Points("cloud", np.vstack([xyz, [np.nan, 0, 0], [np.inf, 0, 0], [1e30, 0, 0]])))
        aside = np.maximum(np.hypot(xyz[:, 1], xyz[:, 2] - 0.3) - 0.035, 0.0)
        exact = np.hypot(xyz[:, 0] - 0.9, aside).min()
        assert exact - slack <= gaps(model, "cloud")["link6"] <= exact + 1e-9


def test_the_arm_is_taken_out_of_a_cloud_and_a_table_at_the_margin_is_not(model):
    q = np.array([0.0, -0.9, 1.3, 0.0, np.pi / 2 - 0.4, 0.0])
    model.attach(Ball("part", (0, 0, 0.03), 0.03), "tool0")
    rng, seen = np.random.default_rng(0), []
    for link, triangles in model.surfaces().values():
        points = np.einsum("ski,kij->skj", rng.dirichlet((1, 1, 1), (20, len(triangles))), triangles).reshape(
            -1, 3
        )
        seen.append(points @ model.link_pose(link, q)[:3, :3].T + model.link_pose(link, q)[:3, 3])
    x, _, z = model.link_pose("tool0", q)[:3, 3]
    table = np.c_[rng.uniform(-0.1, 0.1, (9000, 2)) + np.array([x, 0]), np.full(9000, z - 0.06 - 0.024)]
    base_T_camera = np.array([[0, 0, 1, -1], [1, 0, 0, 0.2], [0, 1, 0, 0.5], [0, 0, 0, 1.0]])
    xyz = (np.vstack([*seen, table]) - base_T_camera[:3, 3]) @ base_T_camera[:3, :3]
    body = pickle.loads(pickle.dumps(model.body_filter(q)))
    kept = pickle.loads(pickle.dumps(body.prepare("camera", xyz, base_T_camera)))
    assert sorted(map(tuple, kept.xyz)) == sorted(map(tuple, Points("table", table).xyz))
