"""The triangles of an STL, OBJ or DAE file, as (k, 3, 3). A reader gives all of them or raises `ValueError`.

pycollada reads DAE. STL and OBJ are plain lists, of which assimp skips what it does not understand.
"""

import codecs
import io
import re
from collections import Counter
from collections.abc import Callable
from typing import Any
from xml.etree import ElementTree

import numpy as np

from velocity_kinematics.model.arrays import Array
from velocity_kinematics.world.convex import load_optional
from velocity_kinematics.world.polygons import triangulate

MAX_TRIANGLES = 1_000_000

_STL_HEADER_BYTES = 84
_STL_RECORD = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("colour", "<u2")])
_STL_FACET = re.compile(
    rb"facet\s+normal(?:\s+\S+){0,3}?\s+outer\s+loop"
    + rb"\s+vertex\s+(\S+)\s+(\S+)\s+(\S+)" * 3
    + rb"\s+endloop\s+endfacet"
)
_STL_SOLID = re.compile(rb"(?:end ?)?solid[^\r\n]*")
# The statements of an OBJ file that hold no surface.
_OBJ_OTHERS = re.compile(rb"v[tnpc]|[glops]|mg|(?:use|shadow_|trace_)\w+|mtllib|maplib|bevel|[cd]_interp|lod")
# The elements of a DAE file that hold no surface. A fault in one of them must not keep the mesh from loading.
_DAE_OTHERS = re.compile(
    r"library_(?:images|effects|materials|animations|lights|cameras|controllers)|instance_(?:light|camera)"
    r"|asset|bind_material|extra|lines|linestrips"
)


def read_stl(content: bytes) -> Array:
    """A binary file may start with "solid" too, but only it has a zero byte, in its count of triangles."""
    if b"\0" not in content[:_STL_HEADER_BYTES]:
        return _read_ascii_stl(content.removeprefix(codecs.BOM_UTF8).lower())
    count = int.from_bytes(content[_STL_HEADER_BYTES - 4 : _STL_HEADER_BYTES], "little")
    held = max(len(content) - _STL_HEADER_BYTES, 0) // _STL_RECORD.itemsize
    if held != count:
        raise ValueError(f"as a binary STL it announces {count:,} triangles, but it holds {held:,}")
    return np.frombuffer(content[_STL_HEADER_BYTES:], _STL_RECORD, count)["corners"].astype(np.float64)


def _read_ascii_stl(text: bytes) -> Array:
    rest = _STL_FACET.sub(b"\n", text)
    marks = _STL_SOLID.findall(rest)
    if stray := _STL_SOLID.sub(b"", rest).split():
        raise ValueError(f"it has {b' '.join(stray[:8])[:60]!r} where a whole facet should be")
    last_facet, last_end = text.rfind(b"endloop"), text.rfind(marks[-1]) if marks else -1
    if last_end < last_facet or 2 * sum(mark.startswith(b"end") for mark in marks) < len(marks):
        raise ValueError("it is cut off: a solid has no 'endsolid'")
    return np.array([*map(float, (n for facet in _STL_FACET.findall(text) for n in facet))]).reshape(-1, 3, 3)


def read_obj(content: bytes) -> Array:
    vertices: list[tuple[float, float, float]] = []
    corners: list[int] = []
    counts: list[int] = []
    for line in re.sub(rb"\\\r?\n", b" ", content.removeprefix(codecs.BOM_UTF8)).splitlines():
        keyword, *words = line.partition(b"#")[0].split() or [b""]
        if keyword == b"v" and len(words) >= 3:
            vertices.append((float(words[0]), float(words[1]), float(words[2])))
        elif keyword == b"f" and len(words) >= 3:
            numbers = [int(word.partition(b"/")[0]) for word in words]
            corners += [number - 1 if number >= 0 else len(vertices) + number for number in numbers]
            counts.append(len(numbers))
        elif keyword and not _OBJ_OTHERS.fullmatch(keyword):
            raise ValueError(f"it has {line[:60]!r}, which is no vertex or polygon")
    if corners and not 0 <= min(corners) <= max(corners) < len(vertices):
        raise ValueError(f"a face names a vertex that is not among its {len(vertices):,}")
    return triangulate(np.reshape(vertices, (-1, 3))[corners], np.array(counts, int))


def read_dae(content: bytes) -> Array:
    """Every part, where its nodes put it. As in RViz, the unit counts and the up axis does not."""
    collada = load_optional("collada")
    try:
        root = ElementTree.fromstring(content.lstrip())
        unit = root.find("{*}asset/{*}unit")
        metres = 1.0 if unit is None else float(unit.get("meter", "1"))
        if not metres > 0.0:
            raise ValueError(f"its unit is {metres:g} m")
        _keep_only_surfaces(root)
        _refuse_what_would_be_misread(root)
        scene = collada.Collada(io.BytesIO(ElementTree.tostring(root))).scene
        if scene is None:
            raise ValueError("it has no <scene>")
        parts, count = [np.empty((0, 3, 3))], 0
        for placed in scene.objects("geometry"):
            for triangles in map(_triangles_of, placed.original.primitives):
                if (count := count + len(triangles)) > MAX_TRIANGLES:  # Instances of instances multiply.
                    raise ValueError(f"it has more triangles than the limit of {MAX_TRIANGLES:,}")
                parts.append(triangles @ placed.matrix[:3, :3].T + placed.matrix[:3, 3])
    except Exception as error:  # Besides its own errors, pycollada lets out whatever a broken file causes.
        raise ValueError(str(error)) from None
    return metres * np.concatenate(parts)


def _keep_only_surfaces(root: ElementTree.Element) -> None:
    for parent in list(root.iter()):
        parent[:] = [child for child in parent if not _DAE_OTHERS.fullmatch(child.tag.rpartition("}")[2])]
    # pycollada skips a polygon with holes. An edge to each hole and back makes it an ordinary one.
    for polygons in root.iterfind(".//{*}polygons"):
        stride = 1 + max(int(each.get("offset", "0")) for each in polygons.iterfind("{*}input"))
        for holed in polygons.findall("{*}ph"):
            rings = [(ring.text or "").split() for ring in holed]
            holed.text = " ".join(n for ring in rings for n in (*ring, *ring[:stride], *rings[0][:stride]))
            holed.tag = holed.tag.removesuffix("h")


def _refuse_what_would_be_misread(root: ElementTree.Element) -> None:
    if root.find(".//{*}instance_controller") is not None:
        raise ValueError("it has a skinned or morphed part; export it as a plain mesh")
    for node in root.iterfind(".//{*}lookat/.."):
        if node.findall(".//{*}instance_geometry") or node.findall(".//{*}instance_node"):
            raise ValueError("a part is placed by <lookat>; export it with matrices")
    for kind in ("geometry", "node"):
        names = Counter(f"#{each.get('id')}" for each in root.iterfind(f".//{{*}}{kind}"))
        for instance in root.iterfind(f".//{{*}}instance_{kind}"):
            if names[url := instance.get("url", "")] > 1:
                raise ValueError(f"more than one <{kind}> has the id {url[1:]!r}")
    for mesh in root.iterfind(".//{*}mesh"):
        used = [each.get("source") for each in mesh.iterfind("{*}vertices/{*}input[@semantic='POSITION']")]
        for source in (each for each in mesh.iterfind("{*}source") if f"#{each.get('id')}" in used):
            if "nan" in source.findtext("{*}float_array", "").lower():
                raise ValueError(f"the positions {source.get('id')!r} hold NaN")
            for layout in source.iterfind(".//{*}accessor"):
                if (layout.get("offset", "0"), layout.get("stride", "3")) != ("0", "3"):
                    raise ValueError(f"the positions {source.get('id')!r} are not plain rows of x, y and z")


def _triangles_of(primitive: Any) -> Array:
    announced = int(primitive.xmlnode.get("count", "0"))
    if len(primitive) < announced:
        raise ValueError(f"a part announces {announced:,} faces, but holds {len(primitive):,}")
    if not len(primitive):
        return np.empty((0, 3, 3))
    if primitive.vertex_index.min() < 0:
        raise ValueError("a face names a vertex by a negative number")
    corners: Array = primitive.vertex[primitive.vertex_index].astype(np.float64)
    return corners if corners.ndim == 3 else triangulate(corners, primitive.vcounts)


READERS: dict[str, Callable[[bytes], Array]] = {".stl": read_stl, ".obj": read_obj, ".dae": read_dae}
