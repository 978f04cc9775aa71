"""A robot with several tips, such as two arms on one waist."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace

from numpy.typing import ArrayLike

from velocity_kinematics.errors import InputError, listing, suggestion
from velocity_kinematics.model.arrays import Array
from velocity_kinematics.model.chain import Chain
from velocity_kinematics.model.geometry import geometries_of_robot, on_base
from velocity_kinematics.model.joint_set import JointSet
from velocity_kinematics.model.limits import JointLimits
from velocity_kinematics.model.mobile_base import MobileBase
from velocity_kinematics.model.robot import Robot
from velocity_kinematics.model.se3 import inverse_pose


class Tree(JointSet):
    """The joints that lead to any tip, each once, in the order of `tips` and from base to tip.

    Poses and Jacobians are those of `Chain`, with a column for each of the tree's joints.
    """

    def __init__(self, chains: Sequence[Chain]) -> None:
        super().__init__(chains[0].geometry)
        self._chains = {chain.tip: chain for chain in chains}

    @classmethod
    def from_urdf_file(
        cls,
        path: str | os.PathLike[str],
        base: str | None = None,
        tips: Sequence[str] = (),
        *,
        xacro_args: Mapping[str, str] | None = None,
    ) -> Tree:
        """Read a URDF or a `.xacro` file, as `Chain.from_urdf_file` does."""
        return cls.from_robot(Robot.from_file(path, xacro_args), base, tips)

    @classmethod
    def from_urdf(cls, text: str | bytes, base: str | None = None, tips: Sequence[str] = ()) -> Tree:
        """Read a URDF from its text."""
        return cls.from_robot(Robot.from_text(text), base, tips)

    @classmethod
    def from_robot(cls, robot: Robot, base: str | None, tips: Sequence[str]) -> Tree:
        if isinstance(tips, str) or not tips:
            raise InputError(f"tips must be a list of one or more links, not {tips!r}")
        if twice := [tip for index, tip in enumerate(tips) if tip in tips[:index]]:
            raise InputError(f"the tip {twice[0]!r} is named twice")
        return cls([*map(Chain, geometries_of_robot(robot, base, tips))])

    @property
    def chains(self) -> Mapping[str, Chain]:
        """The chain to each tip. Each has all of the tree's joints, also those that do not move it."""
        return self._chains

    @property
    def tips(self) -> tuple[str, ...]:
        """The names of the tip links."""
        return tuple(self._chains)

    @property
    def size(self) -> float:
        """The largest `Chain.size` of the tips, in m."""
        return max(chain.size for chain in self._chains.values())

    def chain(self, tip: str) -> Chain:
        """The chain to one tip. It has all of the tree's joints."""
        if tip not in self._chains:
            raise InputError(f"no tip {tip!r}{suggestion(str(tip), self.tips)} Tips: {listing(self.tips)}")
        return self._chains[tip]

    def between(self, start: str, end: str) -> Chain:
        """The chain from one tip to another, whose pose is start_T_end. It has all of the tree's joints."""
        first, second = self.chain(start).geometry, self.chain(end).geometry
        shared = sum(a.joint == b.joint for a, b in zip(first.axes, second.axes, strict=False))
        start_T_base = inverse_pose(first.home)
        up = [replace(axis, multiplier=-axis.multiplier) for axis in reversed(first.axes[shared:])]
        axes = tuple(replace(axis, frame=start_T_base @ axis.frame) for axis in [*up, *second.axes[shared:]])
        if not axes:
            raise InputError(f"no joint moves between the tips {start!r} and {end!r}")
        return Chain(
            replace(second, axes=axes, home=start_T_base @ second.home, base=start, mobile_base=None)
        )

    def with_tool(self, offset: ArrayLike, tip: str) -> Tree:
        """The same tree with one tip moved by the 4×4 pose tip_T_tool."""
        return Tree(list({**self._chains, tip: self.chain(tip).with_tool(offset)}.values()))

    def with_limits(self, limits: JointLimits) -> Tree:
        """The same tree with other joint limits."""
        return Tree([chain.with_limits(limits) for chain in self._chains.values()])

    def on_base(self, base: MobileBase, frame: str = "odom") -> Tree:
        """The same robot on wheels, as for `Chain.on_base`."""
        return Tree([*map(Chain, on_base([each.geometry for each in self._chains.values()], base, frame))])

    def pose(self, q: ArrayLike, tip: str) -> Array:
        """base_T_tip, (..., 4, 4)."""
        return self.chain(tip).pose(q)

    def space_jacobian(self, q: ArrayLike, tip: str) -> Array:
        return self.chain(tip).space_jacobian(q)

    def body_jacobian(self, q: ArrayLike, tip: str) -> Array:
        return self.chain(tip).body_jacobian(q)

    def hybrid_jacobian(self, q: ArrayLike, tip: str, point: ArrayLike | None = None) -> Array:
        return self.chain(tip).hybrid_jacobian(q, point)

    def __repr__(self) -> str:
        return f"<Tree {self.base!r} to {listing(map(repr, self.tips))}, {len(self.joint_names)} joints>"
