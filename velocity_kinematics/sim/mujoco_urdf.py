"""A user's URDF, made fit for MuJoCo's own reader."""

import importlib
import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

import numpy as np
from scipy.spatial.transform import Rotation

from velocity_kinematics.errors import InputError, MissingDependencyError, UrdfError, listing
from velocity_kinematics.model.arrays import Array
from velocity_kinematics.model.group import JointGroup
from velocity_kinematics.model.robot import Robot
from velocity_kinematics.model.se3 import inverse_pose
from velocity_kinematics.model.urdf_values import read_number, read_numbers, read_origin
from velocity_kinematics.world.mesh_files import find_mesh
from velocity_kinematics.world.mesh_formats import READERS

# kg and kg m². MuJoCo moves no body without mass, so a link that only marks a frame gets this much.
LEAST_MASS, LEAST_INERTIA = 1e-6, 1e-9
# A binary STL has a header, which ends with the number of triangles, and then a record for each. In bytes.
_STL_HEADER, _STL_RECORD = 84, 50
_MOST_STL_TRIANGLES = 200_000  # That MuJoCo reads.


def load_mujoco() -> Any:
    try:
        return importlib.import_module("mujoco")
    except ImportError as error:
        raise MissingDependencyError(
            f"physics needs mujoco ({error}): pip install 'velocity_kinematics[physics]'"
        ) from None


def body_name(link: str) -> str:
    """MuJoCo's own `world` is the base frame, which a URDF's `world` need not be."""
    return "urdf/world" if link == "world" else link


def placed(pose: Array) -> dict[str, Array]:
    """A 4×4 pose as the `pos` and `quat` of a MuJoCo element."""
    return {"pos": pose[:3, 3], "quat": np.roll(Rotation.from_matrix(pose[:3, :3].copy()).as_quat(), 1)}


def one_line(error: Exception) -> str:
    return " ".join(str(error).removeprefix("Error:").split())


class MujocoUrdf:
    """All links that are joined to the arm's base, as a `mujoco.MjSpec` whose world is the base frame."""

    def __init__(self, arm: JointGroup, robot: Robot, package_dirs: Sequence[Path]) -> None:
        self.robot, self._package_dirs = robot, package_dirs
        self.efforts: dict[str, float] = {}
        """Each moving joint's effort limit, in N·m or N; infinite where the URDF has none."""
        self.warnings: list[str] = []
        self._meshes: dict[str, list[tuple[Path, Element, Array]]] = {}
        self._absent: dict[str, str] = {}

        above_base = dict(self._way_up(arm.base))
        root = [arm.base, *above_base.values()][-1]
        if moving := [name for name in arm.joint_names if name in above_base]:
            raise UrdfError(f"physics needs a base that stands still, but {moving[0]!r} moves {arm.base!r}")
        urdf = Element("robot", name=robot.name)
        SubElement(SubElement(urdf, "mujoco"), "compiler", fusestatic="false")
        urdf.append(self._link(root))
        for link in robot.links:
            if (way := list(self._way_up(link))) and way[-1][1] == root:
                name, parent = way[0]
                fixed = name in above_base or not robot.has_one_position(name)
                urdf.extend([self._link(link), self._joint(name, parent, link, fixed)])
        if self._absent:
            self.warnings.append(
                f"these links lack a mesh, which therefore does not collide: {listing(self._absent)}. "
                f"For one, {next(iter(self._absent.values()))}"
            )

        mujoco = load_mujoco()
        try:
            self.spec = spec = mujoco.MjSpec.from_string(ElementTree.tostring(urdf, encoding="unicode"))
        except ValueError as error:
            raise UrdfError(f"MuJoCo cannot read {robot.source}: {one_line(error)}") from None
        spec.compiler.inertiafromgeom = mujoco.mjtInertiaFromGeom.mjINERTIAFROMGEOM_FALSE
        spec.compiler.boundmass, spec.compiler.boundinertia = LEAST_MASS, LEAST_INERTIA
        spec.compiler.balanceinertia = True
        base_T_root = np.eye(4)
        for name in above_base:
            base_T_root = base_T_root @ inverse_pose(read_origin(self._element(name)))
        top = spec.body(body_name(root))
        top.pos, top.quat = placed(base_T_root).values()
        for link, meshes in self._meshes.items():
            for mesh in meshes:
                self._add_mesh(link, *mesh)

    def _way_up(self, link: str) -> Iterator[tuple[str, str]]:
        while above := self.robot.above(link):
            yield above
            link = above[1]

    def _element(self, joint: str) -> Element:
        return self.robot._elements[joint][0]

    def _joint(self, name: str, parent: str, child: str, fixed: bool) -> Element:
        own, kind = self._element(name), "fixed" if fixed else self.robot.joint(name).kind
        joint = Element("joint", name=name, type=kind)
        SubElement(joint, "parent", link=body_name(parent))
        SubElement(joint, "child", link=body_name(child))
        joint.append(_origin(own))
        if kind != "fixed":
            joint.extend(each for each in own if each.tag in ("axis", "dynamics"))
            limit = own.find("limit")
            if kind != "continuous" and limit is not None:
                ends = {end: read_number(limit, end, 0.0) for end in ("lower", "upper")}
                if ends["lower"] < ends["upper"]:
                    SubElement(joint, "limit", {end: repr(value) for end, value in ends.items()})
            self.efforts[name] = abs(read_number(limit, "effort", math.inf)) or math.inf
        return joint

    def _link(self, name: str) -> Element:
        own, link = self.robot.links.get(name, Element("link")), Element("link", name=body_name(name))
        try:
            inertial = own.find("inertial")
            if inertial is not None and read_number(inertial.find("mass"), "value", 0.0):
                parts = (each for each in inertial if each.tag in ("mass", "inertia"))
                SubElement(link, "inertial").extend([_origin(inertial), *parts])
            for collision in own.findall("collision"):
                for shape in collision.findall("geometry/*"):
                    if shape.tag == "mesh":
                        self._find_mesh(name, shape, read_origin(collision))
                    elif _has_volume(shape):
                        solid = SubElement(link, "collision")
                        solid.append(_origin(collision))
                        kind = shape.tag.rpartition(":")[2]  # Drake writes <drake:capsule>.
                        SubElement(SubElement(solid, "geometry"), kind, shape.attrib)
        except UrdfError as error:
            raise UrdfError(f"link {name!r} in {self.robot.source}: {error}") from None
        return link

    def _find_mesh(self, link: str, shape: Element, link_T_mesh: Array) -> None:
        try:
            file = find_mesh(shape.get("filename", ""), self.robot.folder, self._package_dirs)
        except InputError as error:
            self._absent.setdefault(link, str(error))
        else:
            self._meshes.setdefault(link, []).append((file.absolute(), shape, link_T_mesh))

    def _add_mesh(self, link: str, file: Path, shape: Element, link_T_mesh: Array) -> None:
        """MuJoCo collides with a mesh's convex hull."""
        scale = read_numbers(shape, "scale", (1.0, 1.0, 1.0))
        try:
            source = {"file": str(file)} if _mujoco_reads(file) else {"uservert": _vertices(file).ravel()}
        except (OSError, ValueError) as error:
            raise UrdfError(f"link {link!r}: cannot read the mesh {file}: {error}") from None
        add_hull(self.spec, self.spec.body(body_name(link)), link_T_mesh, scale=scale, **source)


def add_hull(spec: Any, body: Any, body_T_mesh: Array, **mesh: Any) -> Any:
    """Returns the new geom."""
    mujoco, name = load_mujoco(), f"mesh{len(spec.meshes)}"
    spec.add_mesh(name=name, inertia=mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL, **mesh)
    return body.add_geom(type=mujoco.mjtGeom.mjGEOM_MESH, meshname=name, **placed(body_T_mesh))


def _mujoco_reads(file: Path) -> bool:
    """It reads no DAE and no STL that is text, and of an OBJ only the first object."""
    if file.suffix.lower() != ".stl":
        return False
    with file.open("rb") as stream:
        count = int.from_bytes(stream.read(_STL_HEADER)[-4:], "little")
    return count <= _MOST_STL_TRIANGLES and file.stat().st_size == _STL_HEADER + _STL_RECORD * count


def _vertices(file: Path) -> Array:
    if file.suffix.lower() not in READERS:
        raise ValueError(f"its name must end in one of {listing(READERS)}")
    return np.unique(READERS[file.suffix.lower()](file.read_bytes()).reshape(-1, 3), axis=0)


def _has_volume(shape: Element) -> bool:
    """A size of zero is common on a link that only marks a frame."""
    sizes = read_numbers(shape, "size", (1.0, 1.0, 1.0))
    return all((*sizes, read_number(shape, "radius", 1.0), read_number(shape, "length", 1.0)))


def _origin(parent: Element) -> Element:
    """MuJoCo would ignore `quat_xyzw`."""
    pose, origin = read_origin(parent), parent.find("origin")
    if origin is None or "quat_xyzw" not in origin.attrib:
        return Element("origin") if origin is None else origin
    angles = Rotation.from_matrix(pose[:3, :3]).as_euler("xyz")
    return Element("origin", xyz=origin.get("xyz", "0 0 0"), rpy=" ".join(map(repr, angles.tolist())))
