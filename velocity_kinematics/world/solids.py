"""The arm's collision geometry on its moving bodies, and how fast the joints can move each part of it."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from velocity_kinematics.errors import InputError
from velocity_kinematics.model.arrays import Array
from velocity_kinematics.model.bodies import Bodies
from velocity_kinematics.model.group import JointGroup
from velocity_kinematics.model.mobile_base import JOINTS_ON_BASE
from velocity_kinematics.model.se3 import inverse_pose, make_pose, transform_points
from velocity_kinematics.world.cloud import Cloud
from velocity_kinematics.world.convex import MAX_LENGTH, Piece, load_coal
from velocity_kinematics.world.shapes import Box, Plane

# m. The travel that is assumed of a slide without limits.
_LONGEST_SLIDE = 100.0
# m. The first joint may lie in the surface that the arm stands on; a point this far above it does not.
_ABOVE_THE_FLOOR = 0.05


@dataclass(frozen=True, eq=False)
class Solid:
    """One piece of a link or a shape, fixed to a body. The scene is fixed to body 0."""

    name: str
    piece: Piece
    body: int
    body_T_piece: Array
    levers: Array
    """For each axis, the most that a point of the solid moves, in m per rad or per m, at any posture."""

    @cached_property
    def transform(self) -> Any:
        """`body_T_piece`, as coal's."""
        return load_coal().Transform3s(self.body_T_piece[:3, :3].copy(), self.body_T_piece[:3, 3].copy())

    @cached_property
    def box(self) -> Array:
        """The centre and the three half edges of a box around the piece, as rows in the body's frame."""
        half = 0.5 * np.ptp(self.piece.corners, axis=0)
        return np.vstack([self.centre, (self.body_T_piece[:, :3] * half).T])

    @cached_property
    def centre(self) -> Array:
        """The centre of the piece's bounding ball, in the body's frame, as (x, y, z, 1)."""
        return np.asarray(self.body_T_piece.dot([*self.piece.centre.tolist(), 1.0]))


@dataclass(frozen=True, eq=False)
class CloudSolid:
    """A point cloud of the scene."""

    name: str
    cloud: Cloud
    _parts: dict[float, CloudSolid] = field(default_factory=dict)
    body = 0

    def above(self, height: float) -> CloudSolid:
        """Its points above this height. It is the same object each time, so that their distance is kept."""
        if height not in self._parts:
            self._parts[height] = CloudSolid(self.name, self.cloud.above(height))
        return self._parts[height]


@dataclass(frozen=True, eq=False)
class Wall:
    """A plane or a box of the workcell. Only spheres are checked against it, which needs no coal."""

    name: str
    shape: Plane | Box
    body = 0


Obstacle = Solid | CloudSolid | Wall


class Placement:
    """Where the bodies are at one posture."""

    def __init__(self, positions: Array, table: Array) -> None:
        self.positions, self.table = positions, table
        self.frames = table.reshape(-1, 4, 3)
        """For each body, its x, y, z and origin in the base frame."""
        self._transforms: dict[int, Any] = {}

    def transform(self, a: int, b: int) -> Any:
        """a_T_b for two bodies, as coal's."""
        return self._transform(a).inverseTimes(self._transform(b)) if a else self._transform(b)

    def pose(self, body: int) -> Array:
        """base_T_body."""
        return make_pose(self.frames[body, :3].T, self.frames[body, 3])

    def shifted(self, way: Array) -> Placement:
        """With all that moves shifted by this much."""
        frames = self.frames.copy()
        frames[1:, 3] += way
        return Placement(self.positions, frames.reshape(self.table.shape))

    def _transform(self, body: int) -> Any:
        if body not in self._transforms:
            rows = self.frames[body]
            self._transforms[body] = load_coal().Transform3s(rows[:3].T, rows[3])
        return self._transforms[body]


class Linkage:
    """A group's tips and these links, moved by its joints and then by `others`, which it does not drive."""

    def __init__(self, group: JointGroup, links: Iterable[str] = ()) -> None:
        links, robot, self.driven = list(links), group.robot, len(group.joint_names)
        self.others: tuple[str, ...] = ()
        self._mobile = group.mobile_base is not None
        ranges = list(zip(group.limits.lower, group.limits.upper, strict=True))
        if robot is not None:
            routes = (way for link in links for way in robot.route(group.base, link))
            drivers = (
                robot.driver(joint)[0].name for way in routes for joint in way if joint.kind != "fixed"
            )
            self.others = tuple(name for name in dict.fromkeys(drivers) if name not in group.joint_names)
            ranges += [(joint.lower, joint.upper) for joint in map(robot.joint, self.others)]
        self.joints = (*group.joint_names, *self.others)
        self.bodies = Bodies(group, links, self.others)
        self._ranges, axes = np.array(ranges), self.bodies.axes
        self._coupling = np.eye(len(axes)) if self.bodies.coupling is None else np.abs(self.bodies.coupling)
        self._driven = self._coupling[:, : self.driven].any(axis=1)
        strokes = np.minimum(np.abs(self._ranges).max(axis=1), _LONGEST_SLIDE)
        self._strokes = self._coupling @ strokes * [axis.slides for axis in axes]

    def place(self, positions: Array) -> Placement:
        return Placement(positions, self.bodies.frames(positions))

    def driven_between(self, first: int, second: int) -> bool:
        """Whether one of the group's joints moves one body relative to the other."""
        return bool((self.bodies.carried[first] != self.bodies.carried[second]).dot(self._driven))

    def rides_level(self, body: int) -> bool:
        """Whether a body is part of a mobile base, so that none of the arm's joints moves it."""
        return self._mobile and not (self.bodies.carried[body] * self._driven)[JOINTS_ON_BASE].any()

    def foreign_joints(self) -> Array:
        """For each of `others`, 1 if it is of another limb; and 0 for a finger, or a mobile base's wheel."""
        tools = [body for body, _ in self.bodies.tools.values()]
        carried = self.bodies.carried
        in_hand = [
            any((carried[body] >= carried[tool]).all() for tool in tools) for body in range(1, len(carried))
        ]
        foreign = np.logical_not(in_hand) @ self._coupling[:, self.driven :] > 0.0
        wheels = np.isinf(self._ranges[self.driven :]).all(axis=1) & self._mobile
        return np.asarray(foreign & ~wheels, float)

    def joint_levers(self, levers: Array) -> Array:
        """From a lever for each axis to one for each joint."""
        return levers @ self._coupling

    def solid(self, name: str, piece: Piece, link: str | None, link_T_piece: Array) -> Solid:
        """A piece on a link, or in the base frame."""
        body, body_T_link = (0, np.eye(4)) if link is None else self.bodies.mounts[link]
        return self.solid_on(name, piece, body, body_T_link @ link_T_piece)

    def solid_on(self, name: str, piece: Piece, body: int, pose: Array) -> Solid:
        """A piece on a body, where `pose` is body_T_piece."""
        if not max(np.abs(piece.corners).max(initial=piece.rounding), *np.abs(pose[:3, 3])) <= MAX_LENGTH:
            raise InputError(f"{name!r} is larger or further away than the limit of {MAX_LENGTH:,.0f} m")
        if not body:
            shoulder = self.bodies.axes[0].frame[:3, 3] + (0.0, 0.0, _ABOVE_THE_FLOOR)
            piece = piece.around((shoulder - pose[:3, 3]) @ pose[:3, :3])
            return Solid(name, piece, body, pose, np.zeros(len(self.bodies.axes)))
        corners = transform_points(pose, piece.corners)
        return Solid(name, piece, body, pose, self._levers(body, corners, piece.rounding))

    def reach(self, solid: Solid) -> float:
        """No point of the solid gets further than this from the base's origin, in m."""
        reach, body = float(np.linalg.norm(solid.centre[:3])) + solid.piece.radius, solid.body
        while body:
            reach += float(np.linalg.norm(self._origin(body))) + self._strokes[body - 1]
            body = self.bodies.parents[body - 1]
        return reach

    def sweep(self, solid: Solid, joints: Collection[str]) -> float:
        """The most that these joints move a point of the solid from where it is with them at zero, in m."""
        lower, upper = self._ranges.T
        zero = np.clip(0.0, lower, upper)
        travels = np.where(
            [name in joints for name in self.joints], np.maximum(upper - zero, zero - lower), 0.0
        )
        by_axis = self._coupling @ np.minimum(travels, _LONGEST_SLIDE)
        # However far it turns, a point stays within the diameter of its circle.
        most = [_LONGEST_SLIDE if axis.slides else 2.0 for axis in self.bodies.axes]
        return float(solid.levers @ np.minimum(by_axis, most))

    def _levers(self, body: int, points: Array, beyond: float) -> Array:
        """Up the tree: the solid stays within `beyond` of `points`, which are in the body's frame."""
        levers = np.zeros(len(self.bodies.axes))
        while body:
            slides = self.bodies.axes[body - 1].slides
            levers[body - 1] = 1.0 if slides else np.hypot(points[:, 0], points[:, 1]).max() + beyond
            beyond += float(np.linalg.norm(points, axis=1).max()) + self._strokes[body - 1]
            points, body = self._origin(body)[None], self.bodies.parents[body - 1]
        return levers

    def _origin(self, body: int) -> Array:
        """A body's origin in its parent's frame, with the joint between them at zero."""
        axes, parent = self.bodies.axes, self.bodies.parents[body - 1]
        parent_T_base = inverse_pose(axes[parent - 1].frame) if parent else np.eye(4)
        return np.asarray(parent_T_base[:3] @ axes[body - 1].frame[:, 3])
