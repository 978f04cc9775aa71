"""A chain's constant geometry, from a URDF or from screw axes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from velocity_kinematics.errors import InputError, UrdfError
from velocity_kinematics.model.arrays import Array, as_floats, as_pose, require_finite
from velocity_kinematics.model.limits import JointLimits, default_velocity
from velocity_kinematics.model.mobile_base import (
    BASE,
    JOINTS_ON_BASE,
    MobileBase,
    base_joint_names,
    base_name,
    put_on_wheels,
    with_planar_joint_split,
)
from velocity_kinematics.model.product import Axis, frame_along
from velocity_kinematics.model.robot import MAX_JOINTS, Robot
from velocity_kinematics.model.se3 import inverse_pose

# A screw's ω, or its pitch, below this is rounding error.
_NEGLIGIBLE = 1e-12
# m. More travel than this is a track or a mobile base, whose whole range no picture or search should cover.
_LONG_RAIL = 10.0


@dataclass(frozen=True, eq=False)
class Geometry:
    """Everything that a `Chain` is made from. Poses are in the base frame, at q = 0."""

    axes: tuple[Axis, ...]
    """One for each moving joint from base to tip, mimic joints included."""
    home: Array
    joint_names: tuple[str, ...]
    prismatic: tuple[bool, ...]
    limits: JointLimits
    base: str = "base"
    tip: str = "tip"
    robot: Robot | None = None
    mobile_base: MobileBase | None = None
    """With one, the first three axes and joints are its x, y and yaw, and `base` is the odometry frame."""

    @property
    def arm_axes(self) -> tuple[Axis, ...]:
        """Without those of a mobile base."""
        return self.axes[JOINTS_ON_BASE] if self.mobile_base else self.axes


def axes_between(robot: Robot, base: str, link: str, joints: Sequence[str]) -> tuple[list[Axis], Array]:
    """The axes that `joints` drive on the way from `base` to `link`, and base_T_link with those at zero.

    Any other joint stands as near to zero as it can.
    """
    columns = {name: column for column, name in enumerate(joints)}
    moving, home = robot.walk(
        base, link, lambda joint: 0.0 if joint.name in columns else joint.nearest_to_zero
    )
    axes = []
    for joint, sign, pose in moving:
        driver, multiplier, _ = robot.driver(joint)
        if driver.name in columns:
            frame = frame_along(pose[:3, :3] @ (joint.screw[:3] + joint.screw[3:]), pose[:3, 3])
            axes.append(
                Axis(frame, joint.kind == "prismatic", columns[driver.name], sign * multiplier, joint.name)
            )
    return axes, home


def drivers_between(robot: Robot, base: str, tip: str) -> list[str]:
    """The independent joints that move `tip` relative to `base`, each once, from the base on."""
    up, down = ([joint for joint in way if joint.kind != "fixed"] for way in robot.route(base, tip))
    if up and not down:
        raise UrdfError(
            f"the base {base!r} is not above the tip {tip!r} in {robot.source}: "
            f"joint {up[-1].name!r} moves the base. Are the two swapped?"
        )
    if not down:
        raise robot.incomplete(
            f"no joint moves between the base {base!r} and the tip {tip!r} in {robot.source}"
        )
    return list(dict.fromkeys(robot.driver(joint)[0].name for joint in [*reversed(up), *down]))


def geometry_of_robot(robot: Robot, base: str | None, tip: str | None) -> Geometry:
    """The chain from `base` to `tip`."""
    return geometries_of_robot(robot, base, [tip])[0]


def geometries_of_robot(robot: Robot, base: str | None, tips: Sequence[str | None]) -> list[Geometry]:
    """The chain to each tip, with the joints of all. A planar joint at their start is an omni base."""
    ends = [robot.ends(base, tip) for tip in tips]
    ways = [up + down for up, down in (robot.names_on_route(*each) for each in ends)]
    first, *others = {next((name for name in way if robot.kind(name) != "fixed"), "") for way in ways}
    planar = first and not others and robot.kind(first) == "planar"
    robot = with_planar_joint_split(robot, first) if planar else robot
    names = tuple(dict.fromkeys(name for each in ends for name in drivers_between(robot, *each)))
    drivers = [robot.joint(name) for name in names]
    prismatic = tuple(joint.kind == "prismatic" for joint in drivers)
    table = [(joint.lower, joint.upper, joint.velocity, joint.acceleration, joint.jerk) for joint in drivers]
    limits, found = JointLimits(*np.array(table).T), []
    for start, tip in ends:
        axes, home = axes_between(robot, start, tip, names)
        found.append(Geometry(tuple(axes), home, names, prismatic, limits, start, tip, robot))
    return [_with_base(each, MobileBase("omni")) for each in found] if planar else found


def on_base(geometries: Sequence[Geometry], base: MobileBase, frame: str) -> list[Geometry]:
    """Chains of one robot on this base, which replaces any that they have."""
    if not isinstance(base, MobileBase):
        raise InputError(f"base must be a MobileBase, such as MobileBase('differential'), not {base!r}")
    old = geometries[0]
    if old.mobile_base:
        return [_with_base(each, base) for each in geometries]
    robot, names = (
        old.robot and put_on_wheels(old.robot, old.base, frame),
        base_joint_names(base_name(old.robot)),
    )
    own = [Axis(frame_along(np.eye(3)[i], np.zeros(3)), i < 2, i, joint=names[i]) for i in range(3)]
    return [
        replace(
            each,
            axes=(*own, *(replace(axis, driver=axis.driver + BASE.stop) for axis in each.axes)),
            joint_names=(*names, *each.joint_names),
            prismatic=(True, True, False, *each.prismatic),
            limits=base.under(each.limits),
            base=frame,
            robot=robot,
            mobile_base=base,
        )
        for each in geometries
    ]


def _with_base(geometry: Geometry, base: MobileBase) -> Geometry:
    """For one whose first three joints are already a base's."""
    if len(geometry.joint_names) == BASE.stop:
        raise UrdfError(f"no joint of an arm lies between the base and the tip {geometry.tip!r}")
    return replace(geometry, limits=base.under(geometry.limits.of(JOINTS_ON_BASE)), mobile_base=base)


def geometry_of_screws(screws: ArrayLike, home: ArrayLike) -> Geometry:
    """A chain of unbounded joints. A screw with pitch becomes a turn and a slide with one driver."""
    rows = as_floats(screws, "screws")
    if rows.ndim != 2 or rows.shape[1] != 6 or not 1 <= len(rows) <= MAX_JOINTS:
        raise InputError(f"screws must be 1 to {MAX_JOINTS:,} rows of (ω, v), not shape {rows.shape}")
    require_finite(rows, "screws")
    axes, prismatic = [], []
    for index, (omega, v) in enumerate(rows.reshape(-1, 2, 3)):
        spin, speed = math.hypot(*omega), math.hypot(*v)
        prismatic.append(spin <= _NEGLIGIBLE)
        if not prismatic[-1]:
            frame = frame_along(omega / spin, np.cross(omega, v) / spin**2)
            axes.append(Axis(frame, False, index, spin))
            if abs(lead := float(omega @ v) / spin) > _NEGLIGIBLE:
                axes.append(Axis(frame, True, index, lead))
        elif speed > _NEGLIGIBLE:
            axes.append(Axis(frame_along(v / speed, np.zeros(3)), True, index, speed))
        else:
            raise InputError(f"screws[{index}] is zero: a joint needs an axis")
    unbounded = np.full(len(rows), np.inf)
    limits = JointLimits(-unbounded, unbounded, np.array([default_velocity(slides) for slides in prismatic]))
    names = tuple(f"joint{index + 1}" for index in range(len(rows)))
    return Geometry(tuple(axes), as_pose(home, "home"), names, tuple(prismatic), limits)


def size_of(geometry: Geometry) -> float:
    """The length of a walk from the tip to the first axis, in m; 1 for a chain that has no extent.

    The walk drops a perpendicular onto each turning axis in turn. It is the same at any posture, and
    wherever along its axis a URDF puts a joint's origin. Slides do not count: their limits are not in the
    Jacobian, so they must not change how singular an arm is.
    """
    point, size = geometry.home[:3, 3], 0.0
    for axis in reversed(geometry.arm_axes):
        if not axis.slides:
            direction, origin = axis.frame[:3, 2], axis.frame[:3, 3]
            foot = origin + direction * (direction @ (point - origin))
            point, size = foot, size + math.dist(point, foot)
    return float(size) if size > 1e-6 else 1.0


def travel_of(geometry: Geometry) -> float:
    """The travel of all the slides together, in m, without the long rails."""
    ranges = geometry.limits.upper - geometry.limits.lower
    slides = [axis for axis in geometry.axes if axis.slides and ranges[axis.driver] <= _LONG_RAIL]
    return float(sum(abs(axis.multiplier) * ranges[axis.driver] for axis in slides))


def wrist_centre_of(geometry: Geometry, tolerance: float) -> Array | None:
    """The point, in the tip frame, that the last three axes all pass within `tolerance` of."""
    wrist = geometry.arm_axes[-3:]
    if len(wrist) < 3 or any(axis.slides for axis in wrist):
        return None
    directions = np.array([axis.frame[:3, 2] for axis in wrist])
    # Neighbours that are parallel make no wrist, even where they lie on one line.
    if np.linalg.norm(np.cross(directions[:-1], directions[1:]), axis=1).min() < 0.05:
        return None
    across = np.eye(3) - directions[:, :, None] * directions[:, None, :]
    feet = np.einsum("aij,aj->ai", across, [axis.frame[:3, 3] for axis in wrist])
    centre = np.linalg.solve(across.sum(axis=0), feet.sum(axis=0))
    if np.linalg.norm(across @ centre - feet, axis=1).max() > tolerance:
        return None
    return np.asarray(inverse_pose(geometry.home)[:3] @ np.append(centre, 1.0))
