"""What is added to a URDF in MuJoCo: drives, tools with their sensors, and the surroundings."""

import math
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from velocity_kinematics.errors import InputError, UrdfError, listing
from velocity_kinematics.model.arrays import Array
from velocity_kinematics.model.chain import Chain
from velocity_kinematics.model.geometry import axes_between
from velocity_kinematics.model.group import JointGroup
from velocity_kinematics.model.product import frame_along
from velocity_kinematics.model.se3 import inverse_pose
from velocity_kinematics.sim.drives import Drives
from velocity_kinematics.sim.mujoco_urdf import (
    LEAST_MASS,
    MujocoUrdf,
    add_hull,
    body_name,
    load_mujoco,
    one_line,
    placed,
)
from velocity_kinematics.world.convex import Piece
from velocity_kinematics.world.shapes import Ball, Box, Capsule, Compound, Cylinder, Mesh, Plane, Shape

TIMESTEP = 0.001  # s
# The prefixes of the bodies that are not links.
SHAPE, SCENE = "shape/", "scene/"
# m/rad. A sliding joint is driven as if by a pinion of this radius, so stiff drives give way by 0.5 mm.
_PINION = 0.1
# rad/s² that full effort gives a motor and its gears alone. A URDF has no rotor inertia, and without one a
# light wrist would chatter. This makes it 0.06 kg m² for a joint of 12 N·m, and 0.75 for one of 150.
_ROTOR_ACCELERATION = 200.0
# MuJoCo's contacts, stops and friction are springs: a time constant in s, and a damping ratio. Its default
# of 20 ms is like rubber, and two steps are the least that is stable.
_HARD = (5 * TIMESTEP, 1.0)
# MuJoCo's highest impedance. With its default, a joint creeps under a load that friction should hold.
_UNYIELDING = (0.9999, 0.9999, 0.001, 0.5, 2.0)
_GRIP = 10.0  # MuJoCo's `impratio`. With its default of 1, a part creeps out of a gripper.
# rad or m. Setpoints are clipped to this. For one beyond 1e10, MuJoCo would send every drive to zero.
_FARTHEST = 1e6


def set_options(spec: Any, gravity: Array) -> None:
    """Call it when the links and the shapes are there. An MJCF file's objects keep their own hardness."""
    mujoco, option = load_mujoco(), spec.option
    option.timestep, option.gravity = TIMESTEP, gravity
    option.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST
    option.cone, option.impratio = mujoco.mjtCone.mjCONE_ELLIPTIC, _GRIP
    for geom in spec.geoms:
        geom.solref = _HARD


def add_drives(
    urdf: MujocoUrdf, arm: JointGroup, drives: Drives, friction: Mapping[str, float], compensated: bool
) -> list[str]:
    """An actuator for each independent joint, named as it is. Returns their names, the arm's first."""
    mujoco, spec, robot = load_mujoco(), urdf.spec, urdf.robot
    for body in spec.bodies[1:]:
        body.gravcomp = float(compensated)
    driven, limp = [], []
    for name in dict.fromkeys([*arm.joint_names, *urdf.efforts]):
        own, joint = robot.joint(name), spec.joint(name)
        leader, multiplier, offset = robot.driver(own)
        radius = _PINION if leader.kind == "prismatic" else 1.0
        effort = min(urdf.efforts.get(leader.name, math.inf), drives.max_effort / radius)
        if math.isinf(effort):
            limp.append(name)
            continue
        joint.armature = effort / (_ROTOR_ACCELERATION * radius)
        joint.frictionloss += friction.get(name, 0.0)
        joint.solref_limit = joint.solref_friction = _HARD
        joint.solimp_limit = joint.solimp_friction = _UNYIELDING
        if own.mimic:
            coupling = spec.add_equality(
                type=mujoco.mjtEq.mjEQ_JOINT, name1=name, name2=leader.name, solref=_HARD, solimp=_UNYIELDING
            )
            coupling.data[:5] = offset, multiplier, 0.0, 0.0, 0.0
            continue
        # The motor holds the arm's weight too, so the limit is on the sum.
        joint.actgravcomp = True
        joint.actfrclimited, joint.actfrcrange = mujoco.mjtLimited.mjLIMITED_TRUE, (-effort, effort)
        gain = effort / (drives.full_effort_error * radius)
        actuator = spec.add_actuator(name=name, target=name, trntype=mujoco.mjtTrn.mjTRN_JOINT)
        # `set_to_position` would add an attribute that the older MuJoCo of mujoco_ros2_control refuses.
        actuator.biastype = mujoco.mjtBias.mjBIAS_AFFINE
        actuator.gainprm[0], actuator.biasprm[1:3] = gain, (-gain, -gain * drives.lag)
        actuator.ctrllimited, actuator.ctrlrange = mujoco.mjtLimited.mjLIMITED_TRUE, (-_FARTHEST, _FARTHEST)
        driven.append(name)
    if needed := [name for name in limp if name in arm.joint_names]:
        raise UrdfError(
            f"physics needs an effort in the <limit> of these joints in {robot.source}: {listing(needed)}"
        )
    if limp:
        urdf.warnings.append(f"these joints have no effort limit, and so no drive: {listing(limp)}")
    return driven


def require_inertias(urdf: MujocoUrdf, arm: JointGroup) -> None:
    """Each link that the arm's joints move must weigh something, unless it is a bare frame between two."""
    robot = urdf.robot
    mass: dict[str, float] = {robot.child(name): 0.0 for name in urdf.efforts}
    solid = set()
    for link, element in robot.links.items():
        if (carrier := _carrier(urdf, link)) in mass:
            mass[carrier] += urdf.spec.body(body_name(link)).mass
            if element.find("collision") is not None or element.find("visual") is not None:
                solid.add(carrier)
    moved = dict.fromkeys(robot.child(a.joint) for each in arm.chains.values() for a in each.geometry.axes)
    weightless = [link for link in moved if mass[link] < LEAST_MASS]
    if lacking := weightless if len(weightless) == len(moved) else [x for x in weightless if x in solid]:
        raise UrdfError(
            f"physics needs an <inertial> with a mass for these links in {robot.source}: {listing(lacking)}"
        )


def add_tool(urdf: MujocoUrdf, chain: Chain) -> None:
    """The bodies `tool/TIP` and `payload/TIP`, and the sensors `force/TIP` and `torque/TIP`.

    The sensors feel all that hangs on the last joint, a gripper included, and report in the tip link's frame.
    """
    mujoco, spec, tip = load_mujoco(), urdf.spec, chain.tip
    _, base_T_tip = axes_between(urdf.robot, chain.base, tip, chain.joint_names)
    tip_T_tool = inverse_pose(base_T_tip) @ chain.geometry.home
    tool = spec.body(body_name(tip)).add_body(name=f"tool/{tip}", **placed(tip_T_tool))
    tool.add_body(name=f"payload/{tip}", mass=LEAST_MASS, ipos=np.zeros(3), explicitinertial=True)
    wrist = _carrier(urdf, tip)
    wrist_T_tip = urdf.robot.relative_pose(wrist, tip, {})
    site = spec.body(body_name(wrist)).add_site(name=f"wrist/{tip}", **placed(wrist_T_tip))
    for name, kind in {
        "force": mujoco.mjtSensor.mjSENS_FORCE,
        "torque": mujoco.mjtSensor.mjSENS_TORQUE,
    }.items():
        spec.add_sensor(name=f"{name}/{tip}", type=kind, objtype=mujoco.mjtObj.mjOBJ_SITE, objname=site.name)


def add_shape(spec: Any, shape: Shape, shoulder: Array) -> None:
    """As a body that stands still. A mesh that is closed around `shoulder` is a room, not a solid."""
    mujoco = load_mujoco()
    kinds = mujoco.mjtGeom

    def add(part: Shape, base_T_parent: Array) -> None:
        match part:
            case Compound():
                for each in part.shapes:
                    add(each, base_T_parent @ part.pose)
                return
            case Mesh():
                for piece, parent_T_mesh in part.pieces():
                    assert isinstance(piece, Piece)
                    base_T_mesh = base_T_parent @ parent_T_mesh
                    for hull in _finest(
                        piece.around(inverse_pose(base_T_mesh)[:3] @ np.append(shoulder, 1.0))
                    ):
                        add_hull(spec, body, base_T_mesh, uservert=hull.corners.ravel())
                return
            case Plane():
                kind, size, pose = kinds.mjGEOM_PLANE, (0.0, 0.0, 1.0), frame_along(part.normal, part.point)
            case Box():
                kind, size, pose = kinds.mjGEOM_BOX, tuple(part.size / 2), part.pose
            case Ball():
                kind, size, pose = kinds.mjGEOM_SPHERE, (part.radius, 0.0, 0.0), part.pose
            case Cylinder() | Capsule():
                kind = kinds.mjGEOM_CYLINDER if isinstance(part, Cylinder) else kinds.mjGEOM_CAPSULE
                size, pose = (part.radius, part.length / 2, 0.0), part.pose
            case _:
                raise InputError(f"physics needs solid shapes, not {part!r}")
        body.add_geom(type=kind, size=size, **placed(base_T_parent @ pose))

    name = SHAPE + getattr(shape, "name", "")
    if spec.body(name) is not None:
        raise InputError(f"two shapes are named {shape.name!r}")
    body = spec.worldbody.add_body(name=name)
    add(shape, np.eye(4))


def add_scene(spec: Any, file: Path) -> None:
    """All that an MJCF file holds, with its world at the base frame. Its `<option>` is not used."""
    try:
        scene = load_mujoco().MjSpec.from_file(str(file.absolute()))
        scene.compile()
    except ValueError as error:
        raise InputError(f"MuJoCo cannot read the scene {file}: {one_line(error)}") from None
    scene.option = spec.option
    spec.attach(scene, prefix=SCENE, frame=spec.worldbody.add_frame())


def add_grasp(spec: Any, tip: str, name: str, object_T_tool: Array) -> None:
    """Weld an object of the scene to a tool."""
    mujoco, place = load_mujoco(), placed(object_T_tool)
    spec.body(SCENE + name).add_site(name="grasp/object", **place)
    spec.body(f"tool/{tip}").add_site(name="grasp/tool")
    weld = spec.add_equality(type=mujoco.mjtEq.mjEQ_WELD, objtype=mujoco.mjtObj.mjOBJ_SITE)
    weld.name1, weld.name2, weld.solref, weld.solimp = "grasp/tool", "grasp/object", _HARD, _UNYIELDING
    weld.data[10] = 1.0  # The scale of its torque.


def _carrier(urdf: MujocoUrdf, link: str) -> str:
    """The link itself, or the nearest above it, that hangs on a moving joint; else the root."""
    while (above := urdf.robot.above(link)) and above[0] not in urdf.efforts:
        link = above[1]
    return link


def _finest(piece: Piece) -> Iterator[Piece]:
    if not piece.parts:
        yield piece
    for part in piece.parts:
        yield from _finest(part)
