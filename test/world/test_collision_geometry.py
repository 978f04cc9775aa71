"""Reading a URDF's collision geometry, and the hulls that stand for its meshes."""

import itertools
import struct
import subprocess
import sys

import numpy as np
import pytest
from scipy.spatial import ConvexHull

pytest.importorskip("coal")

from velocity_kinematics import Ball, Chain, CollisionModel, InputError, Mesh, Plane, UrdfError

CUBE = np.array(list(itertools.product((-0.5, 0.5), repeat=3)))
FACES = ConvexHull(CUBE).simplices


def boxes(*each):
    """The triangles of some (centre, size)."""
    return np.concatenate([(CUBE * size + centre)[FACES] for centre, size in each])


def stl(triangles):
    records = (struct.pack("<12fH", 0, 0, 0, *each.ravel(), 0) for each in triangles)
    return b"solid, but binary".ljust(80) + struct.pack("<I", len(triangles)) + b"".join(records)


def obj(triangles):
    vertices = (f"v {x} {y} {z}\r\n" for x, y, z in triangles.reshape(-1, 3))
    faces = (f"f {3 * i + 1} {3 * i + 2} {3 * i + 3}\r\n" for i in range(len(triangles)))
    return "".join([*vertices, *faces]).encode()


def dae(triangles, unit):
    count = 3 * len(triangles)
    return f"""<?xml version="1.0"?>
<COLLADA xmlns="http://www.collada.org/2005/11/COLLADASchema" version="1.4.1">
<asset><unit meter="{unit}"/><up_axis>Z_UP</up_axis></asset>
<library_geometries><geometry id="g"><mesh><source id="s">
<float_array id="a" count="{3 * count}">{" ".join(map(str, triangles.ravel() / unit))}</float_array>
<technique_common><accessor source="#a" count="{count}" stride="3">
<param name="X" type="float"/><param name="Y" type="float"/><param name="Z" type="float"/>
</accessor></technique_common></source><vertices id="v"><input semantic="POSITION" source="#s"/></vertices>
<triangles count="{len(triangles)}"><input semantic="VERTEX" source="#v" offset="0"/>
<p>{" ".join(map(str, range(count)))}</p></triangles></mesh></geometry></library_geometries>
<library_visual_scenes><visual_scene id="w"><node><instance_geometry url="#g"/></node></visual_scene>
</library_visual_scenes><scene><instance_visual_scene url="#w"/></scene></COLLADA>""".encode()


def turntable(folder, shape, **options):
    """A model of one link, "plate"."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "arm.urdf").write_text(
        f"""<robot name="r"><link name="base"/>
        <link name="plate"><collision><geometry>{shape}</geometry></collision></link>
        <joint name="j" type="continuous"><parent link="base"/><child link="plate"/></joint>
        </robot>"""
    )
    return CollisionModel(Chain.from_urdf_file(folder / "arm.urdf"), **options)


def distance_to(model, shape):
    model.add(shape)
    return model.contacts([0.0], 10.0)[0].distance


def half_extents(model):
    return [1.0 - distance_to(model, Plane("wall", axis, -axis)) for axis in np.eye(3)]


BRICK = boxes((0.0, (0.02, 0.04, 0.06)))
FILES = {
    "a.stl": (stl(BRICK), "1 1 1"),
    "in mm.STL": (stl(1000 * BRICK), "0.001 0.001 0.001"),
    "mirrored.stl": (stl(BRICK * (2, 1, 1)), "0.5 -1 1"),
    "a.obj": (obj(BRICK), "1 1 1"),
    "a.dae": (dae(BRICK, 1.0), "1 1 1"),
    "inches.DAE": (dae(2 * BRICK, 0.0254), "0.5 0.5 0.5"),
}


@pytest.mark.parametrize("name", FILES)
def test_a_mesh_has_its_size_in_every_format_scale_and_unit(tmp_path, name):
    (tmp_path / name).write_bytes(FILES[name][0])
    model = turntable(tmp_path, f'<mesh filename="{name}" scale="{FILES[name][1]}"/>')
    assert half_extents(model) == pytest.approx([0.01, 0.02, 0.03], abs=1e-6)


@pytest.mark.parametrize(
    ("shape", "expected"),
    [
        ('<box size="0.2 0.4 0.6"/>', [0.1, 0.2, 0.3]),
        ('<sphere radius="0.1"/>', [0.1, 0.1, 0.1]),
        ('<cylinder radius="0.1" length="0.6"/>', [0.1, 0.1, 0.3]),
        ('<drake:capsule radius="0.1" length="0.6"/>', [0.1, 0.1, 0.4]),
    ],
)
def test_a_primitive_has_its_size(tmp_path, shape, expected):
    assert half_extents(turntable(tmp_path, shape)) == pytest.approx(expected)


@pytest.mark.parametrize(
    "where", ["dir/pkg", "dir", "dir/repo/pkg", "prefix/share/pkg", "above/pkg", "above/clone"]
)
def test_a_package_is_found(tmp_path, monkeypatch, where):
    (tmp_path / where).mkdir(parents=True)
    (tmp_path / where / "a.stl").write_bytes(stl(BRICK))
    (tmp_path / where / "package.xml").write_text("<package><name>pkg</name></package>")
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(tmp_path / "prefix"))
    model = turntable(
        tmp_path / "above/clone/urdf",
        '<mesh filename="package://pkg/a.stl"/>',
        package_dirs=[tmp_path / "dir"],
    )
    assert half_extents(model)[0] == pytest.approx(0.01, abs=1e-6)


@pytest.mark.parametrize(
    ("content", "shape", "message"),
    [
        (
            b"",
            '<mesh filename="package://pkg/b.stl"/>',
            r"'package://pkg/b.stl' was not found.*nowhere/pkg/b.stl",
        ),
        (b"", '<mesh filename="a.stl"/>', "cannot read the mesh .*a.stl: .*empty"),
        (stl(BRICK)[:-30], '<mesh filename="a.stl"/>', "cannot read the mesh .*a.stl"),
        (stl(1e5 * BRICK), '<mesh filename="a.stl"/>', "scale of 0.001"),
        (b"", '<box size="1 1"/>', "2 numbers, not 3"),
        (b"", '<cylinder radius="1"/>', "has no length"),
        (b"", "<torus/>", "<torus> is not"),
    ],
    ids=["missing", "empty", "cut short", "in mm", "size", "length", "torus"],
)
def test_bad_geometry_is_an_error_that_names_the_link(tmp_path, content, shape, message):
    (tmp_path / "a.stl").write_bytes(content)
    with pytest.raises(UrdfError, match=f"link 'plate' in arm.urdf: .*{message}"):
        turntable(tmp_path, shape, package_dirs=tmp_path / "nowhere")


def test_too_many_triangles_are_refused_unread(tmp_path):
    with (tmp_path / "a.stl").open("wb") as file:
        file.write(bytes(80) + struct.pack("<I", 1_500_000))
        file.truncate(84 + 50 * 1_500_000)
    with pytest.raises(InputError, match="1,500,000 triangles; the limit is 1,000,000"):
        Mesh("big", tmp_path / "a.stl")


def test_the_hulls_of_a_concave_mesh_contain_it_and_leave_its_hollow_free(tmp_path):
    parts = [((0, 0, -0.09), (0.2, 0.1, 0.02)), *(((x, 0, 0), (0.02, 0.1, 0.2)) for x in (-0.09, 0.09))]
    (tmp_path / "u.stl").write_bytes(stl(boxes(*parts)))
    model = turntable(tmp_path, '<mesh filename="u.stl"/>')
    for point in np.random.default_rng(0).uniform(-0.12, 0.12, (200, 3)):
        exact = min(
            np.linalg.norm(np.maximum(np.abs(point - at) - np.divide(size, 2), 0)) for at, size in parts
        )
        found = max(distance_to(model, Ball("dot", point, 1e-9)), 0.0)
        assert exact - 0.005 <= found <= exact + 1e-6


@pytest.mark.parametrize("height", [0.0, 0.05])
def test_a_flat_disc_and_a_finely_divided_cone_are_meshes_too(tmp_path, height):
    angles = np.linspace(0, 2 * np.pi, 600, endpoint=False)
    vertices = np.vstack([0.03 * np.c_[np.cos(angles), np.sin(angles), 0 * angles], (0, 0, height)])
    fan = [(i, (i + 1) % 600, 600) for i in range(600)]
    cone = Mesh.from_triangles("cone", vertices, fan, centre=(0, 0, -0.3))
    assert distance_to(turntable(tmp_path, '<sphere radius="0.1"/>'), cone) == pytest.approx(
        0.2 - height, abs=1e-5
    )


def test_without_coal_the_package_works_and_the_error_names_the_extra():
    program = """import sys; sys.modules["coal"] = None
from velocity_kinematics import *
arm = Chain.from_urdf_file(bundled_urdf("arm6r"))
Servo(arm, workcell=Workcell([Box("table", (0, 0, -1), (1, 1, 1))]))
CollisionModel(arm)"""
    last = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True
    ).stderr.splitlines()[-1]
    assert "MissingDependencyError" in last and "velocity_kinematics[collision]" in last
