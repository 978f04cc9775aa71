"""The near places of a moving arm, against fresh measurements and closed forms."""

import itertools

import numpy as np
import pytest
from arm_zoo import load
from scipy.spatial import ConvexHull

pytest.importorskip("coal")

from velocity_kinematics import Ball, Box, CollisionModel, Mesh, Plane, Sphere, Workcell
from velocity_kinematics.world import narrow_phase
from velocity_kinematics.world.proximity import Proximity

ARM = load("arm6r")
DOWN = np.array([0.0, -0.9, 1.3, 0.0, np.pi / 2 - 0.4, 0.0])  # The flange faces down.
TOOL = ARM.pose(DOWN)[:3, 3]
MARGINS, REST = (0.01, 0.005), np.zeros(6)


def model_with(*shapes):
    model = CollisionModel(ARM)
    for shape in shapes:
        model.add(shape)
    return model


def among_balls(rng):
    centres = rng.uniform((-0.8, -0.8, 0.4), (0.8, 0.8, 1.0), (60, 3))
    return model_with(*(Ball(f"ball{number}", centre, 0.05) for number, centre in enumerate(centres)))


def wander(rng, steps):
    """Postures, each with the motion to the next."""
    q = DOWN
    for step in range(steps):
        if step % 40 == 0:
            motion = (rng.normal(DOWN, 0.8) - q) / 40
        yield (q := q + motion), motion


def rows_of(places, names):
    start = "{} and {},".format(*names)
    return [row for row in range(len(places.gaps)) if places.describe(row).startswith(start)]


def table(depth):
    return Box("table", TOOL - (0.0, 0.0, depth + 0.05), (0.6, 0.6, 0.1))


def test_gaps_and_gradients_at_the_margin_are_those_of_fresh_measurements():
    model, checked = among_balls(rng := np.random.default_rng(0)), 0
    proximity = Proximity(ARM, model, None, *MARGINS)
    for q, motion in wander(rng, 400):
        places = proximity.near(q, REST, 0.0, 0.0)
        for contact in model.violations(q, *MARGINS):
            if contact.distance > 0.0 and contact.names[1] in model.scene:
                row = min(rows_of(places, contact.names), key=places.gaps.item)
                nudged = next(c for c in model.contacts(q + 0.01 * motion, 0.02) if c.names == contact.names)
                change = pytest.approx(nudged.distance - contact.distance, abs=3e-6)
                assert places.gaps[row] == pytest.approx(contact.distance - 0.01, abs=1e-5)
                assert 0.01 * places.gradients[row] @ motion == change
                assert places.after(0.01 * motion)[row] - places.gaps[row] == change
                checked += 1
    assert checked >= 30


def test_every_pair_that_the_motion_takes_into_its_margin_is_found_beforehand():
    model, checked = among_balls(rng := np.random.default_rng(1)), 0
    proximity = Proximity(ARM, model, None, *MARGINS)
    for q, motion in wander(rng, 240):
        places = proximity.near(q, 50.0 * motion, 0.2, 0.1)
        ahead = q + rng.random() * 0.2 * (50.0 * motion + rng.choice([-0.1, 0.1], 6))
        for contact in model.violations(ahead, *MARGINS):
            assert rows_of(places, contact.names)
            checked += 1
    assert checked >= 50


def test_a_flat_flange_that_slides_on_a_table_has_places_all_round_with_exact_gradients():
    proximity, q = Proximity(ARM, model_with(table(0.0102)), None, *MARGINS), DOWN
    for _ in range(200):
        inverse = np.linalg.inv(ARM.hybrid_jacobian(q))
        places = proximity.near(q, inverse @ [0, 0, 0, 0.05, 0.05, 0], 0.1, 0.1)
        # Per unit twist of the tool: a place at (x, y) from it rises by (y, −x, 0, 0, 0, 1).
        rises = places.gradients[rows_of(places, ("link6", "table"))] @ inverse
        assert rises[:, 2:] == pytest.approx(np.tile([0, 0, 0, 1], (len(rises), 1)), abs=1e-4)
        assert (rises[:, :2].min(axis=0) < -0.02).all() and (rises[:, :2].max(axis=0) > 0.02).all()
        q = q + inverse @ [0, 0, 0, 1e-4, 1e-4, 0]


def test_a_flange_that_slides_off_a_table_or_tilts_on_it_keeps_true_gaps():
    model = model_with(Box("table", TOOL - (0.0, 0.0, 0.0602), (0.6, 0.02, 0.1)))
    for twist in ([0, 0, 0, 0, 0.1, 0], [0.3, 0.2, 0, 0, 0.01, 0]):
        proximity, q = Proximity(ARM, model, None, *MARGINS), DOWN
        for _ in range(250):
            velocity = np.linalg.solve(ARM.hybrid_jacobian(q), twist)
            places = proximity.near(q := q + 0.002 * velocity, velocity, 0.1, 0.1)
            true = next(each.distance for each in model.contacts(q, 0.02) if "table" in each.names) - 0.01
            if true < 0.001:
                least = places.gaps[rows_of(places, ("link6", "table"))].min()
                assert least == pytest.approx(true, abs=3e-4) and least < true + 2e-5


def test_in_a_hollow_mesh_the_hulls_hide_nothing_and_forbid_no_free_motion():
    cube = np.array(list(itertools.product((-0.5, 0.5), repeat=3)))
    slabs = [((0, 0, -0.04), (0.3, 0.2, 0.02)), *(((0, y, 0), (0.3, 0.02, 0.1)) for y in (-0.09, 0.09))]
    corners = np.concatenate([(cube * size + centre)[ConvexHull(cube).simplices] for centre, size in slabs])
    trough = Mesh.from_triangles("trough", corners.reshape(-1, 3), np.arange(108).reshape(-1, 3), TOOL)
    model, rng, q, checked = model_with(trough), np.random.default_rng(0), DOWN, 0
    proximity = Proximity(ARM, model, None, *MARGINS)
    for step in range(300):
        if step % 30 == 0:
            velocity = (rng.normal(DOWN, 0.05) - q) / 0.3
        places = proximity.near(q := q + 0.01 * velocity, velocity, 0.1, 0.0)
        now, ahead = (model.violations(each, 0.01, 0.0) for each in (q, q + 0.1 * velocity))
        for contact in ahead:
            assert rows_of(places, contact.names)
            checked += 1
        assert bool(now) == bool(places and places.gaps.min() < 0.0)
    assert checked >= 30


def test_a_workcell_and_a_model_give_their_rows_together():
    arm = ARM.with_tool(np.array([[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 1, 0.1], [0, 0, 0, 1.0]]))
    roof = (model := model_with(table(0.011))).link_pose("link3", DOWN)[2, 3] + 0.051
    walls = [Plane("floor", TOOL - (0, 0, 0.1005), (0, 0, 1)), Plane("roof", (0, 0, roof), (0, 0, -1))]
    proximity = Proximity(arm, model, Workcell(walls, [Sphere("link3", 0.05)]), *MARGINS)
    places = proximity.near(DOWN, REST, 0.0, 0.0)
    found = {places.describe(row): (gap, places.in_workcell(row)) for row, gap in enumerate(places.gaps)}
    assert found == {
        "link6 and table, 11 mm apart": (pytest.approx(0.001, abs=1e-5), False),
        "floor": (pytest.approx(0.0005), True),
        "roof (link3)": (pytest.approx(0.001), True),
    }
    assert proximity.clearance(DOWN) == pytest.approx(0.0005)


def test_the_clearance_of_a_moving_arm_is_that_of_its_nearest_pair():
    model = among_balls(rng := np.random.default_rng(2))
    proximity = Proximity(ARM, model, None, *MARGINS)
    for q, motion in wander(rng, 80):
        proximity.near(q, 50.0 * motion, 0.1, 0.1)
        assert proximity.clearance(q) == pytest.approx(model.contacts(q, 0.1)[0].distance, abs=1e-5)


def test_far_obstacles_cost_no_queries_and_nor_does_replacing_one(monkeypatch):
    queries, measure = [], narrow_phase.piece_place
    monkeypatch.setattr(narrow_phase, "piece_place", lambda *given: queries.append(1) or measure(*given))

    def count(far):
        model = model_with(table(0.04), *far)
        proximity, before = Proximity(ARM, model, None, *MARGINS), len(queries)
        for step in range(100):
            for shape in far[:1]:
                model.add(shape)
            proximity.near(DOWN + 1e-4 * step, np.full(6, 0.05), 0.1, 0.1)
        return len(queries) - before

    assert 0 < count([Box(f"far{x}", (x, 1.0, 0.0), (0.1, 0.1, 0.1)) for x in range(100)]) <= count([]) + 5
