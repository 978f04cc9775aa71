"""Every part of a mesh file is read, or the file is refused."""

import itertools
import struct

import numpy as np
import pytest

pytest.importorskip("coal")
pytest.importorskip("collada")

from test_mesh_splitting import held_by, triangles_of

from velocity_kinematics import InputError, Mesh

CUBE = triangles_of([((-0.05,) * 3, (0.05,) * 3)])
TWO_CUBES = np.concatenate([CUBE, CUBE + np.array([0.3, 0, 0])])


def load(folder, name, content):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return Mesh("mesh", folder / name).pieces()[0][0]


def assert_cubes_at(piece, centres):
    corners = np.array(centres)[:, None] + CUBE.reshape(-1, 3)
    assert held_by(piece, corners.reshape(-1, 3)).all()
    assert piece.corners.min(axis=0) == pytest.approx(corners.min(axis=(0, 1)), abs=1e-5)
    assert piece.corners.max(axis=0) == pytest.approx(corners.max(axis=(0, 1)), abs=1e-5)
    assert not held_by(piece, np.mean(list(itertools.combinations(centres, 2)), axis=1)).any()


def text_of(numbers):
    return " ".join(map(str, np.ravel(numbers)))


def ascii_stl(triangles):
    loops = ("".join(f"  vertex {text_of(corner)}\n" for corner in each) for each in triangles)
    facets = "".join(f"facet normal 0 0 0\n outer loop\n{loop} endloop\nendfacet\n" for loop in loops)
    return f"solid Tür\n{facets}endsolid Tür\n"


def binary_stl(triangles, count=None):
    records = b"".join(struct.pack("<12fH", 0, 0, 0, *each.ravel(), 0) for each in triangles)
    return b"solid".ljust(80) + struct.pack("<I", count or len(triangles)) + records


def obj(triangles, indent=""):
    corners = ("".join(f"{indent}v {text_of(corner)}\n" for corner in each) for each in triangles)
    return "".join(f"{each}{indent}f -3/1 -2/1 -1/1\n" for each in corners)


def geometry(name, points, faces=None, kind="triangles", count=None):
    points = np.reshape(points, (-1, 3))
    return f"""<geometry id="{name}"><mesh><source id="{name}-s">
    <float_array id="{name}-a" count="{points.size}">{text_of(points)}</float_array>
    <technique_common><accessor source="#{name}-a" count="{len(points)}" stride="3">
    <param name="X" type="float"/><param name="Y" type="float"/><param name="Z" type="float"/>
    </accessor></technique_common></source>
    <vertices id="{name}-v"><input semantic="POSITION" source="#{name}-s"/></vertices>
    <{kind} count="{count or len(points) // 3}"><input semantic="VERTEX" source="#{name}-v" offset="0"/>
    {faces or f"<p>{text_of(range(len(points)))}</p>"}</{kind}></mesh></geometry>"""


def dae(nodes, geometries=None, library="", asset=""):
    return f"""<?xml version="1.0"?>
    <COLLADA xmlns="http://www.collada.org/2005/11/COLLADASchema" version="1.4.1"><asset>{asset}</asset>
    <library_geometries>{geometries or geometry("cube", CUBE)}</library_geometries>
    <library_nodes>{library}</library_nodes>
    <library_visual_scenes><visual_scene id="w">{nodes}</visual_scene></library_visual_scenes>
    <scene><instance_visual_scene url="#w"/></scene></COLLADA>"""


def node(*inside, at=(0, 0, 0)):
    return f"<node><translate>{text_of(at)}</translate>{''.join(inside)}</node>"


PART = '<instance_geometry url="#cube"/>'
APART = node(PART) + node(PART, at=(0.3, 0, 0))


def test_a_part_in_a_group_node_keeps_its_own_vertices(tmp_path):
    parts = geometry("cube", CUBE) + geometry("other", TWO_CUBES[12:])
    nodes = node(PART) + node(node('<instance_geometry url="#other"/>'), at=(0, 0.2, 0))
    assert_cubes_at(load(tmp_path, "a.dae", dae(nodes, parts)), [(0, 0, 0), (0.3, 0.2, 0)])


def test_each_instance_of_a_node_is_where_its_nodes_put_it(tmp_path):
    library = f'<node id="pair">{node(PART, at=(0.2, 0, 0))}{node(PART, at=(0.5, 0, 0))}</node>'
    pair = '<instance_node url="#pair"/>'
    nodes = node(pair) + node(node("<rotate>0 0 1 90</rotate>", pair), at=(0, 0, 0.4))
    piece = load(tmp_path, "a.dae", dae(nodes, library=library))
    assert_cubes_at(piece, [(0.2, 0, 0), (0.5, 0, 0), (0, 0.2, 0.4), (0, 0.5, 0.4)])


@pytest.mark.parametrize("up", ["X_UP", "Y_UP", "Z_UP"])
def test_the_unit_scales_parts_and_their_places_and_the_up_axis_turns_nothing(tmp_path, up):
    asset = f'<unit meter="0.01"/><up_axis>{up}</up_axis>'
    text = dae(node(PART) + node(PART, at=(10, 20, 30)), geometry("cube", 100 * CUBE), asset=asset)
    assert_cubes_at(load(tmp_path, "a.dae", text), [(0, 0, 0), (0.1, 0.2, 0.3)])


WHOLE = {
    "upper case.stl": ascii_stl(TWO_CUBES).upper(),
    "from Windows.stl": ascii_stl(TWO_CUBES).replace("\n", "\r\n").encode("utf-8-sig"),
    "two solids.stl": (ascii_stl(CUBE) + ascii_stl(TWO_CUBES[12:])).encode("latin-1"),
    "trailing byte.stl": binary_stl(TWO_CUBES) + b"\n",
    "indented.obj": obj(CUBE) + "g second # part\n" + obj(TWO_CUBES[12:], indent="  "),
    "no material.dae": dae(
        APART.replace(
            '"/>',
            '"><bind_material><technique_common><instance_material symbol="a" target="#gone"/>'
            "</technique_common></bind_material></instance_geometry>",
        )
    ),
}


@pytest.mark.parametrize("name", WHOLE)
def test_a_whole_file_loads_however_it_is_written(tmp_path, name):
    assert_cubes_at(load(tmp_path, name, WHOLE[name]), [(0, 0, 0), (0.3, 0, 0)])


BROKEN = {
    "between facets.stl": (ascii_stl(CUBE).partition("endsolid")[0], "cut off"),
    "second solid.stl": (ascii_stl(CUBE) + ascii_stl(CUBE).partition("endsolid")[0], "cut off"),
    "within a facet.stl": (ascii_stl(CUBE)[:-40], "where a whole facet should be"),
    "low count.stl": (binary_stl(TWO_CUBES, count=12), "announces 12 triangles, but it holds 24"),
    "curved.obj": (obj(CUBE) + "surf 0 1 0 1 1 2 3 4\n", "surf 0 1.*no vertex or polygon"),
    "no vertex.obj": (obj(CUBE) + "f 1 2 37\n", "not among its 36"),
    "no part.dae": (dae(APART + node('<instance_geometry url="#gone"/>')), "#gone"),
    "no node.dae": (dae(APART + node('<instance_node url="#gone"/>')), "#gone"),
    "same id.dae": (dae(APART, geometry("cube", CUBE) + geometry("cube", 2 * CUBE)), "id 'cube'"),
    "few faces.dae": (dae(APART, geometry("cube", CUBE, count=13)), "announces 13 faces, but holds 12"),
    "nan.dae": (dae(APART, geometry("cube", CUBE * (1, 1, np.nan))), "NaN"),
    "skin.dae": (dae(APART + node('<instance_controller url="#skin"/>')), "skinned"),
    "lookat.dae": (dae(node("<lookat>1 0 0 0 0 0 0 0 1</lookat>", PART)), "lookat"),
    "a.glb": (b"glTF", r"\.stl, \.obj, \.dae"),
}


@pytest.mark.parametrize("name", BROKEN)
def test_a_file_of_which_a_part_would_be_lost_is_refused(tmp_path, name):
    with pytest.raises(InputError, match=f"{name}: .*{BROKEN[name][1]}"):
        load(tmp_path, name, BROKEN[name][0])


U = 0.1 * np.array([(0, 0), (3, 0), (3, 3), (2, 3), (2, 1), (1, 1), (1, 3), (0, 3)]) @ np.eye(2, 3)
FRAME = 0.1 * np.array([(0, 0), (3, 0), (3, 3), (0, 3), (1, 1), (2, 1), (2, 2), (1, 2)]) @ np.eye(2, 3)
POLYGONS = {
    "concave.obj": "".join(f"v {text_of(corner)}\n" for corner in U) + "f 1 2 3 4 5 6 7 8",
    "concave.dae": dae(
        node(PART), geometry("cube", U, "<vcount>8</vcount><p>0 1 2 3 4 5 6 7</p>", "polylist", 1)
    ),
    "hole.dae": dae(
        node(PART), geometry("cube", FRAME, "<ph><p>0 1 2 3</p><h>4 5 6 7</h></ph>", "polygons", 1)
    ),
}


@pytest.mark.parametrize("name", POLYGONS)
def test_a_polygon_is_whole_and_its_notch_or_hole_stays_open(tmp_path, name):
    squares = np.array([(x, y, 0.0) for y in (0.05, 0.15, 0.25) for x in (0.05, 0.15, 0.25)])
    expected = [1, 1, 1, 1, 0, 1, 1, name == "hole.dae", 1]
    assert held_by(load(tmp_path, name, POLYGONS[name]), squares).tolist() == expected
