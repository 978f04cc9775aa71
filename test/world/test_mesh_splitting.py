"""The hulls of furniture, bins and rooms contain the mesh and leave its air free."""

import itertools

import numpy as np
import pytest
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

pytest.importorskip("coal")

from velocity_kinematics import Chain, CollisionModel, Mesh

CUBE = np.array(list(itertools.product((0, 1), repeat=3)))
QUADS = [(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)]
FACES = np.array([(quad[0], quad[i], quad[i + 1]) for quad in QUADS for i in (1, 2)])


def triangles_of(boxes):
    """Of boxes that are given by their lowest and highest corners. The faces point outward."""
    return np.concatenate([np.where(CUBE, high, low)[FACES] for low, high in boxes]).astype(float)


def mesh_of(triangles):
    corners = np.arange(3 * len(triangles)).reshape(-1, 3)
    return Mesh.from_triangles("mesh", triangles.reshape(-1, 3).astype(np.float32), corners)


def held_by(piece, points):
    """Which points are in one of the finest hulls."""
    grown = (piece.corners[:, None] + 2e-5 * (CUBE - 0.5)).reshape(-1, 3)  # A flat hull has no inside.
    planes = ConvexHull(grown, qhull_options="QJ").equations
    held = (points @ planes[:, :3].T + planes[:, 3] < 0.0).all(axis=1)
    return held & np.any([held_by(part, points) for part in piece.parts], axis=0) if piece.parts else held


def walls(size, thickness, overlap=True):
    """The six walls around the space from 0 to `size`; the lid is the last."""
    boxes = []
    for axis, far in itertools.product(range(3), (False, True)):
        grown = thickness * (overlap | (np.arange(3) < axis))
        low, high = -grown, size + grown
        low[axis], high[axis] = (size[axis], size[axis] + thickness) if far else (-thickness, 0.0)
        boxes.append((low, high))
    return boxes


def table(random):
    (x, y, z), leg, inset = random.uniform(0.4, 1.4, 3), random.uniform(0.02, 0.08), random.choice([0, 0.05])
    feet = itertools.product((inset, x - inset - leg), (inset, y - inset - leg))
    top = ((0, 0, z), (x, y, z + random.uniform(0.01, 0.06)))
    return [top, *(((u, v, 0), (u + leg, v + leg, z)) for u, v in feet)]


def shelves(random):
    size, board = random.uniform(0.3, 1.2, 3), random.uniform(0.01, 0.03)
    heights = np.linspace(0, size[2], random.integers(3, 6))[1:-1]
    return [*walls(size, board)[1:], *(((0, 0, z), (*size[:2], z + board)) for z in heights)]


def open_bin(random):
    return walls(random.uniform(0.15, 0.6, 3), random.uniform(0.002, 0.02), random.random() < 0.5)[:-1]


def room(random):
    return walls(random.uniform(0.4, 3.0, 3), random.uniform(0.003, 0.1), random.random() < 0.5)


def room_with_a_hatch_and_a_block(random):
    size = random.uniform(1.0, 2.0, 3)
    *others, (low, high) = walls(size, 0.02)
    return [*others, (low + np.array([0.3, 0, 0]), high), (0.3 * size * (1, 1, 0), 0.6 * size)]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("make", [table, shelves, open_bin, room, room_with_a_hatch_and_a_block])
def test_the_hulls_contain_the_mesh_and_leave_its_air_free(make, seed):
    random = np.random.default_rng(seed)
    boxes = np.array(make(random), float)
    triangles = triangles_of(boxes)
    turn = Rotation.from_rotvec(random.normal(size=3) * (seed % 3 == 1))
    if seed % 3 == 2:
        flipped = random.random(len(triangles)) < 0.5
        triangles[flipped] = triangles[flipped, ::-1]
    ((piece, _),) = mesh_of(triangles @ turn.as_matrix().T).pieces()

    low, high = boxes[:, 0].min(axis=0), boxes[:, 1].max(axis=0)
    resolution = 0.005 + 0.01 * (high - low).max()
    faces = (random.dirichlet(np.ones(3), 30) @ triangles).reshape(-1, 3)
    material = random.uniform(boxes[:, 0], boxes[:, 1], (200, len(boxes), 3))
    deep = material[np.minimum(material - boxes[:, 0], boxes[:, 1] - material).min(axis=2) > resolution]
    assert held_by(piece, turn.apply(np.vstack([faces, *triangles, deep]))).all()

    points = random.uniform(low, high, (20_000, 1, 3))
    gaps = np.linalg.norm(points - np.clip(points, boxes[:, 0], boxes[:, 1]), axis=2).min(axis=1)
    air = points[gaps > resolution, 0]
    assert len(air) > 5000 and not held_by(piece, turn.apply(air)).any()


def gap_to(mesh):
    """From a ball of 0.1 m at the base's origin."""
    model = CollisionModel(
        Chain.from_urdf(
            """<robot name="r"><link name="base"/>
            <link name="ball"><collision><geometry><sphere radius="0.1"/></geometry></collision></link>
            <joint name="j" type="continuous"><parent link="base"/><child link="ball"/></joint></robot>"""
        )
    )
    model.add(mesh)
    return model.contacts([0.0], 10.0)[0].distance


SIZE = np.array([1.0, 1.2, 1.4])
SHEET = triangles_of([(-0.5 * SIZE, 0.5 * SIZE)])
CELLS = {
    "a single sheet": SHEET,
    "walls that abut": triangles_of(walls(SIZE, 0.01, overlap=False)) - 0.5 * SIZE,
    "walls that overlap": triangles_of(walls(SIZE, 0.01)) - 0.5 * SIZE,
    "an inner and an outer shell": np.concatenate([SHEET[:, ::-1], 1.02 * SHEET]),
}


@pytest.mark.parametrize("name", CELLS)
def test_an_arm_in_a_closed_cell_is_as_far_from_it_as_from_the_nearest_wall(name):
    assert gap_to(mesh_of(CELLS[name])) == pytest.approx(0.4, abs=0.001)


@pytest.mark.parametrize(
    "triangles",
    [SHEET, np.concatenate([SHEET, SHEET[:, ::-1]]), np.concatenate([SHEET - 0.1, SHEET + 0.1])],
    ids=["one block", "with two-sided faces", "two that overlap"],
)
def test_a_block_is_solid(triangles):
    ((piece, _),) = mesh_of(triangles).pieces()
    assert held_by(piece, np.random.default_rng(0).uniform(-0.35, 0.35, (100, 3))).all()


def test_a_single_sheet_is_a_room_only_around_a_point_in_the_air():
    ((piece, _),) = mesh_of(SHEET).pieces()
    within = np.random.default_rng(0).uniform(-0.499, 0.499, (1000, 3)) * SIZE
    walls_alone = piece.around(np.array([0.2, 0.0, -0.65]))
    assert not held_by(walls_alone, within).any()
    assert held_by(walls_alone, np.vstack([SHEET.mean(axis=1), *SHEET])).all()
    for beside in ([0.0, 0.0, 0.75], [3.0, 0.0, 0.0]):
        assert held_by(piece.around(np.array(beside)), within).all()
