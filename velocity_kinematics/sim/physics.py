"""An arm with mass, which MuJoCo moves through position drives."""

import math
import os
import warnings
from collections import deque
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from velocity_kinematics.contact.settings import GRAVITY
from velocity_kinematics.errors import InputError, UrdfError, VelocityKinematicsError, listing, suggestion
from velocity_kinematics.model.arrays import Array, as_array, as_floats
from velocity_kinematics.model.group import JointGroup
from velocity_kinematics.model.se3 import inverse_pose, make_pose
from velocity_kinematics.sim import mujoco_model
from velocity_kinematics.sim.drives import DRIVES, Drives
from velocity_kinematics.sim.mujoco_model import SCENE, SHAPE, TIMESTEP
from velocity_kinematics.sim.mujoco_urdf import (
    LEAST_INERTIA,
    LEAST_MASS,
    MujocoUrdf,
    body_name,
    load_mujoco,
    one_line,
)
from velocity_kinematics.world.shapes import Shape

PathLike = str | os.PathLike[str]

_PAYLOAD_RADIUS = 0.05  # m. A payload has the inertia of a solid ball of this size.
_NEAR = 0.001  # m. Links that start this near to each other are built so, as a closed gripper's fingers are.


@dataclass(frozen=True, eq=False)
class ContactForce:
    """Two links, shapes or objects that press on each other. A link comes first."""

    names: tuple[str, str]
    force: Array
    """What the second exerts on the first, friction included: N, in base axes."""
    point: Array
    """The centre of pressure, in the base frame."""


class PhysicsArm:
    """A `Chain` or a `Tree` in MuJoCo, which reads its URDF. It starts at `q`, with its setpoint there.

    `drives` is "stiff", "soft", "hobby" or a `Drives`. `friction` is added to the URDF's, in N·m or N: one
    value, or one for each joint. `shapes` stand still, and `scene` is an MJCF file with loose objects.
    `held` names a body of that scene which the first tool holds rigidly, as they stand at the start.
    `others` has the start of joints off the chain. `noise` is the encoders' standard deviation.
    A `tip` may be left out where there is only one.
    """

    def __init__(
        self,
        chain_or_tree: JointGroup,
        q: ArrayLike,
        drives: str | Drives = "stiff",
        *,
        gravity_compensation: bool = True,
        payload: float = 0.0,
        friction: ArrayLike = 0.0,
        shapes: Iterable[Shape] = (),
        scene: PathLike | None = None,
        held: str = "",
        others: Mapping[str, float] | None = None,
        package_dirs: Iterable[PathLike] | PathLike = (),
        gravity: ArrayLike = GRAVITY,
        noise: float = 0.0,
        seed: int = 0,
    ) -> None:
        self._mujoco = load_mujoco()
        if not isinstance(chain_or_tree, JointGroup) or chain_or_tree.robot is None:
            raise InputError("a PhysicsArm needs a Chain or a Tree that was read from a URDF")
        if chain_or_tree.mobile_base:
            raise InputError("physics has no wheels, so it takes only an arm on a fixed base")
        self._arm, self._robot = arm, robot = chain_or_tree, chain_or_tree.robot
        self._count = len(arm.joint_names)
        if not isinstance(drives, Drives):
            drives = DRIVES[_known(drives, "kind of drives", DRIVES)]
        self.drives = drives
        self._noise, self._random = _amount(noise, "noise"), np.random.default_rng(seed)
        start = as_array(q, (self._count,), "q")

        folders = [package_dirs] if isinstance(package_dirs, str | os.PathLike) else package_dirs
        urdf = MujocoUrdf(arm, robot, [Path(folder).expanduser() for folder in folders])
        self._spec, self._moving = urdf.spec, tuple(urdf.efforts)
        mujoco_model.require_inertias(urdf, arm)
        driven = mujoco_model.add_drives(urdf, arm, drives, self._frictions(friction), gravity_compensation)
        self.other_joints = tuple(driven[self._count :])
        """The joints off the chain that have a drive, such as a gripper's."""
        for chain in arm.chains.values():
            mujoco_model.add_tool(urdf, chain)
        # MuJoCo numbers bodies in this order, so the robot's come first.
        self._links = len(self._spec.bodies)
        for shape in shapes:
            mujoco_model.add_shape(self._spec, shape, arm.chains[arm.tips[0]].joint_origins(start)[0])
        mujoco_model.set_options(self._spec, as_array(gravity, (3,), "gravity"))
        if scene is not None:
            mujoco_model.add_scene(self._spec, Path(scene).expanduser())

        self._setpoint = np.append(start, [robot.joint(name).nearest_to_zero for name in self.other_joints])
        self.grip(others or {})
        self._compile()
        self._exclude_neighbours()
        if held:
            tip, name = arm.tips[0], _known(held, "loose object", self.objects)
            mujoco_model.add_grasp(self._spec, tip, name, inverse_pose(self.pose(name)) @ self.pose(tip))
        self._compile()
        self.time = 0.0
        """The sum of the steps, in s."""
        self._ticks = 0
        for tip in arm.tips:
            self.set_payload(payload, tip=tip)
        self.warnings = (*urdf.warnings, *self._overlaps(), *self._overloads())
        """What is left out, or cannot work. Each was also given to Python's `warnings`."""
        for note in self.warnings:
            warnings.warn(note, stacklevel=2)

    def step(self, position: ArrayLike, dt: float) -> Array:
        """Send the drives this setpoint, let `dt` seconds pass, and return what the encoders read."""
        position, dt = as_array(position, (self._count,), "position"), _amount(dt, "dt")
        self._setpoint = np.concatenate((position, self._setpoint[self._count :]))
        self.time += dt
        controls = self.data.ctrl[: len(self._setpoint)]
        while self._ticks < round(self.time / TIMESTEP):
            self._under_way.append(self._setpoint)
            controls[:] = self._under_way.popleft()
            self._mujoco.mj_step(self.model, self.data)
            self._ticks += 1
        if self._divergence.number:
            raise VelocityKinematicsError(
                f"the physics diverged by {self.time:.3f} s: a force is far too large"
            )
        return self.q + self._random.normal(0.0, self._noise, self._count) if self._noise else self.q

    @property
    def q(self) -> Array:
        """The joints' true positions, without noise."""
        return np.asarray(self.data.qpos[self._addresses[: self._count]])

    @property
    def others(self) -> dict[str, float]:
        """The true positions of `other_joints`."""
        positions = self.data.qpos[self._addresses[self._count :]].tolist()
        return dict(zip(self.other_joints, positions, strict=True))

    @property
    def objects(self) -> list[str]:
        """The names of the scene's bodies that have a joint, and so can move."""
        bodies = self._spec.bodies[self._links :]
        return [name for each in bodies if each.joints and (name := each.name.removeprefix(SCENE))]

    def grip(self, setpoints: Mapping[str, float]) -> None:
        """Send some of `other_joints` to these positions. Fingers squeeze a part that is in their way."""
        setpoint = self._setpoint.copy()
        for name, position in setpoints.items():
            index = self.other_joints.index(_known(name, "joint off the chain", self.other_joints))
            setpoint[self._count + index] = as_array(position, (), f"the position of {name!r}")
        self._setpoint = setpoint

    def set_payload(self, mass: float, centre: ArrayLike = (0.0, 0.0, 0.0), tip: str | None = None) -> None:
        """Let the tool carry this many kg, with their centre in its frame. The drives are not told of it."""
        mass, centre = _amount(mass, "payload"), as_array(centre, (3,), "centre")
        name = f"payload/{self._tip(tip)}"
        for body in (self.model.body(name), self._spec.body(name)):
            body.mass, body.ipos = max(mass, LEAST_MASS), centre
            body.inertia = np.full(3, max(0.4 * mass * _PAYLOAD_RADIUS**2, LEAST_INERTIA))
        self.model.body(name).sameframe = 0  # Or MuJoCo would keep the centre at the origin.
        self._mujoco.mj_setConst(self.model, self._mujoco.MjData(self.model))

    def push(self, force: ArrayLike, moment: ArrayLike = (0.0, 0.0, 0.0), tip: str | None = None) -> None:
        """Exert this on the tool point until the next call: N and N·m, in base axes."""
        wrench = np.append(as_array(force, (3,), "force"), as_array(moment, (3,), "moment"))
        self.data.body(f"tool/{self._tip(tip)}").xfrc_applied = wrench

    def pose(self, name: str | None = None) -> Array:
        """Where a tip's tool, another link or a body of the scene truly is: a 4×4 pose in the base frame."""
        bodies = {link: body_name(link) for link in self._robot.links}
        bodies |= {each.name.removeprefix(SCENE): each.name for each in self._spec.bodies[self._links :]}
        bodies |= {tip: f"tool/{tip}" for tip in self._arm.tips}
        name = self._tip(None) if name is None else _known(name, "link or object", bodies)
        self._mujoco.mj_kinematics(self.model, self.data)
        body = self.data.body(bodies[name])
        return make_pose(body.xmat.reshape(3, 3), body.xpos)

    def wrench(self, tip: str | None = None) -> Array:
        """The wrist sensor: (moment, force) on the tool, about the tip link's origin and in its axes.

        It feels contacts, pushes, the payload and inertia. The weight of the URDF's own links is taken off.
        """
        model, data, tip = self.model, self.data, self._tip(tip)
        self._mujoco.mj_forward(model, data)
        site, payload = data.site(f"wrist/{tip}"), model.body(f"payload/{tip}").id
        wrist = model.site_bodyid[site.id]
        masses = np.array([model.body_subtreemass[wrist], -model.body_mass[payload]])
        levers = np.array([data.subtree_com[wrist], data.xipos[payload]]) - site.xpos
        weight = np.array([np.cross(masses @ levers, model.opt.gravity), masses.sum() * model.opt.gravity])
        on_arm = np.array([data.sensor(f"{name}/{tip}").data for name in ("torque", "force")])
        return np.asarray(-on_arm - weight @ site.xmat.reshape(3, 3)).ravel()

    def contacts(self) -> list[ContactForce]:
        """Each pair that presses together at this moment, the hardest first."""
        self._mujoco.mj_forward(self.model, self.data)
        pairs: dict[tuple[str, str], Array] = {}  # The sums of force, pressure and pressure × point.
        local = np.zeros(6)
        for index, contact in enumerate(self.data.contact):
            self._mujoco.mj_contactForce(self.model, self.data, index, local)
            if local[0] > 0.0:
                first, second = sorted(contact.geom, key=self._rank)
                force = local[:3] @ contact.frame.reshape(3, 3) * (1.0 if first == contact.geom[1] else -1.0)
                sums = pairs.setdefault((self._name(first), self._name(second)), np.zeros(7))
                sums += [*force, local[0], *(local[0] * contact.pos)]
        found = [ContactForce(names, sums[:3], sums[4:] / sums[3]) for names, sums in pairs.items()]
        return sorted(found, key=lambda each: -math.hypot(*each.force))

    def mjcf(self) -> str:
        """The model as MJCF, for other programs. Its keyframe `start` is the start. It has no dead time."""
        spec = self._spec.copy()
        spec.add_key(name="start", qpos=self._start[0], ctrl=self._start[1])
        spec.compile()
        return str(spec.to_xml())

    def _compile(self) -> None:
        """Make the model, and put the arm at rest at its setpoint."""
        try:
            self.model: Any = self._spec.compile()
            """The `mujoco.MjModel`, for all that this class does not offer."""
        except ValueError as error:
            raise UrdfError(f"MuJoCo cannot simulate {self._robot.source}: {one_line(error)}") from None
        self.data: Any = self._mujoco.MjData(self.model)
        """The `mujoco.MjData`."""
        setpoints = dict(zip((*self._arm.joint_names, *self.other_joints), self._setpoint, strict=True))
        for name in self._moving:
            leader, multiplier, offset = self._robot.driver(self._robot.joint(name))
            self.data.joint(name).qpos = (
                multiplier * setpoints.get(leader.name, leader.nearest_to_zero) + offset
            )
        self.data.ctrl[: len(setpoints)] = self._setpoint
        self._start = self.data.qpos.copy(), self.data.ctrl.copy()
        self._addresses = np.array([self.model.joint(name).qposadr[0] for name in setpoints])
        self._under_way = deque([self._setpoint] * round(self.drives.dead_time / TIMESTEP))
        self._divergence = self.data.warning[self._mujoco.mjtWarning.mjWARN_BADQACC]

    def _exclude_neighbours(self) -> None:
        """Links on either side of a joint do not collide, nor do those that touch at the start."""
        model = self.model
        model.geom_margin = _NEAR
        self._mujoco.mj_forward(model, self.data)
        pairs = {tuple(sorted(model.geom_bodyid[contact.geom])) for contact in self.data.contact}
        # MuJoCo sees to the neighbours itself, except where one of them stands still.
        links, carrier = np.arange(1, self._links), model.body_weldid
        still, moving = links[carrier[links] == 0], links[carrier[links] != 0]
        first = moving[carrier[model.body_parentid[carrier[moving]]] == 0]
        pairs |= {tuple(sorted(pair)) for pair in product(still, first)}
        for a, b in sorted(pairs):
            if a > 0 and b < self._links:
                self._spec.add_exclude(bodyname1=model.body(a).name, bodyname2=model.body(b).name)

    def _overlaps(self) -> list[str]:
        self._mujoco.mj_forward(self.model, self.data)
        deep = (sorted(each.geom, key=self._rank) for each in self.data.contact if each.dist < -_NEAR)
        return list(dict.fromkeys(f"{self._name(a)!r} starts inside {self._name(b)!r}" for a, b in deep))

    def _overloads(self) -> list[str]:
        self._mujoco.mj_forward(self.model, self.data)
        driven = (*self._arm.joint_names, *self.other_joints)
        loads = {name: abs(self.data.joint(name).qfrc_bias[0]) for name in driven}
        limits = {name: self.model.jnt_actfrcrange[self.model.joint(name).id, 1] for name in loads}
        return [
            f"the arm falls: {name!r} needs an effort of {load:.3g} to hold it, and has {limits[name]:.3g}"
            for name, load in loads.items()
            if load > limits[name]
        ]

    def _frictions(self, friction: ArrayLike) -> dict[str, float]:
        values = as_floats(friction, "friction")
        if values.shape not in ((), (self._count,)):
            raise InputError(
                f"friction must be one number, or one for each of {listing(self._arm.joint_names)}"
            )
        each = np.broadcast_to(values, self._count).tolist()
        return {
            name: _amount(value, "friction") for name, value in zip(self._arm.joint_names, each, strict=True)
        }

    def _tip(self, tip: str | None) -> str:
        tips = self._arm.tips
        if tip is None and len(tips) > 1:
            raise InputError(f"give the tip: {listing(tips)}")
        return tips[0] if tip is None else _known(tip, "tip", tips)

    def _rank(self, geom: int) -> tuple[bool, bool, int]:
        """Links come first, and then what moves."""
        body = self.model.geom_bodyid[geom]
        return not 0 < body < self._links, self.model.body_weldid[body] == 0, body

    def _name(self, geom: int) -> str:
        """That of its body; in the scene's own world, the geom's."""
        body = self.model.geom_bodyid[geom]
        name = self.model.body(body).name if body else self.model.geom(geom).name or "world"
        return str(name.removeprefix(SHAPE).removeprefix(SCENE))


def _amount(value: float, name: str) -> float:
    amount = float(as_array(value, (), name))
    if amount < 0.0:
        raise InputError(f"{name} must not be negative, but is {amount:g}")
    return amount


def _known(name: str, kind: str, choices: Iterable[str]) -> str:
    names = list(choices)
    if name not in names:
        raise InputError(
            f"no {kind} {name!r}{suggestion(str(name), names)} Choices: {listing(names) or 'none'}"
        )
    return name
