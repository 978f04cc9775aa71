"""A serial arm: its pose and its Jacobians, for one posture or a batch."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial

import numpy as np
from numpy.typing import ArrayLike

from velocity_kinematics.errors import InputError, listing
from velocity_kinematics.model.arrays import Array, as_array, as_floats, as_pose, frozen, require_finite
from velocity_kinematics.model.batch import fill_origins, fill_poses, fill_screws, in_slices
from velocity_kinematics.model.euler import euler_rates
from velocity_kinematics.model.geometry import (
    Geometry,
    geometry_of_robot,
    geometry_of_screws,
    on_base,
    size_of,
    travel_of,
    wrist_centre_of,
)
from velocity_kinematics.model.joint_set import JointSet
from velocity_kinematics.model.limits import JointLimits
from velocity_kinematics.model.mobile_base import BASE, MobileBase
from velocity_kinematics.model.product import Axis, Product, coupling_of, pose_in
from velocity_kinematics.model.robot import Robot
from velocity_kinematics.model.se3 import inverse_pose

_ORIGIN = frozen(np.zeros(3))
# Share of the arm's size by which a calibrated wrist's axes may miss their centre: 5 mm on a 1 m arm.
_WRIST_TOLERANCE = 0.005


class Chain(JointSet):
    """The joints from a base link to a tip link. Make one with a `from_` method; it never changes.

    `q` is one posture, (n,), or a batch, (..., n). A Jacobian is (..., 6, n): rows 0-2 are rad/s per unit
    joint rate, rows 3-5 m/s.
    """

    def __init__(self, geometry: Geometry) -> None:
        super().__init__(geometry)
        self.geometry = geometry
        self.product = Product(geometry.axes, geometry.home)
        # The body Jacobian is the space Jacobian of the chain that runs from the tip back to the base.
        tip_T_base = inverse_pose(geometry.home)
        backward = [_from_tip(axis, tip_T_base) for axis in reversed(geometry.axes)]
        self._backward = Product(backward, tip_T_base)
        self.coupling = coupling_of(geometry.axes, len(geometry.joint_names))

    @classmethod
    def from_urdf_file(
        cls,
        path: str | os.PathLike[str],
        base: str | None = None,
        tip: str | None = None,
        *,
        xacro_args: Mapping[str, str] | None = None,
    ) -> Chain:
        """Read a URDF, or expand a `.xacro` file, in which `xacro_args` override the arguments' defaults.

        `base` defaults to the root, and `tip` to `tool0` or else the only leaf.
        """
        return cls(geometry_of_robot(Robot.from_file(path, xacro_args), base, tip))

    @classmethod
    def from_urdf(cls, text: str | bytes, base: str | None = None, tip: str | None = None) -> Chain:
        """Read a URDF from its text, which is never run through xacro."""
        return cls(geometry_of_robot(Robot.from_text(text), base, tip))

    @classmethod
    def from_screws(cls, screws: ArrayLike, home: ArrayLike) -> Chain:
        """T(q) = exp(S₁q₁)⋯exp(Sₙqₙ) M, from the rows Sᵢ = (ω, v) in the base frame and the pose M."""
        return cls(geometry_of_screws(screws, home))

    def with_tool(self, offset: ArrayLike) -> Chain:
        """The same chain with its tip moved by the 4×4 pose tip_T_tool."""
        return Chain(replace(self.geometry, home=self.geometry.home @ as_pose(offset, "offset")))

    def with_limits(self, limits: JointLimits) -> Chain:
        """The same chain with other joint limits."""
        if limits.lower.shape != self._shape:
            raise InputError(f"limits must have one value for each of {listing(self.joint_names)}")
        return Chain(replace(self.geometry, limits=limits))

    def on_base(self, base: MobileBase, frame: str = "odom") -> Chain:
        """The same arm on wheels. Its q is (x, y, yaw, the joints), and its base is the odometry `frame`."""
        return Chain(*on_base([self.geometry], base, frame))

    @cached_property
    def without_base(self) -> Chain:
        """The arm's own joints, with a mobile base standing at the origin."""
        return self.over(range(BASE.stop, len(self.joint_names))) if self.mobile_base else self

    def over(self, joints: Sequence[int]) -> Chain:
        """The same chain with only these of its joints, and the others at zero."""
        old = self.geometry
        if len(joints) == len(old.joint_names):
            return self
        return Chain(
            replace(
                old,
                axes=tuple(
                    replace(axis, driver=joints.index(axis.driver))
                    for axis in old.axes
                    if axis.driver in joints
                ),
                joint_names=tuple(old.joint_names[joint] for joint in joints),
                prismatic=tuple(old.prismatic[joint] for joint in joints),
                limits=old.limits.of([*joints]),
                mobile_base=old.mobile_base if 0 in joints else None,
            )
        )

    @property
    def chains(self) -> Mapping[str, Chain]:
        """Itself under its tip's name, so that it can stand where a `Tree` can."""
        return {self.tip: self}

    @property
    def tips(self) -> tuple[str, ...]:
        return (self.tip,)

    @property
    def tip(self) -> str:
        """The name of the tip link. `with_tool` moves the tip away from it."""
        return self.geometry.tip

    @cached_property
    def size(self) -> float:
        """The scale of every threshold, in m: the perpendiculars from one turning axis to the next."""
        return size_of(self.geometry)

    @cached_property
    def extent(self) -> float:
        """`size` plus the slides' travel, in m: about how much room a picture or a search must cover."""
        return self.size + travel_of(self.geometry)

    @cached_property
    def wrist_centre(self) -> Array | None:
        """Where the last three axes meet, in the tip frame; `None` if one misses by over 0.5% of `size`."""
        centre = wrist_centre_of(self.geometry, _WRIST_TOLERANCE * self.size)
        return None if centre is None else frozen(centre)

    def pose(self, q: ArrayLike) -> Array:
        """base_T_tip, (..., 4, 4)."""
        q = self._checked(q)
        if q.ndim > 1:
            return in_slices(q, (4, 4), partial(fill_poses, self.product))
        return pose_in(self.product.frames(q))

    def space_jacobian(self, q: ArrayLike) -> Array:
        """Joint rates to the tip's twist about the base origin, in base axes. Column i is screw axis i."""
        return self.fold(_screws(self.product, self._checked(q)))

    def body_jacobian(self, q: ArrayLike) -> Array:
        """Joint rates to the tip's twist in its own frame: J_b = Ad(T⁻¹) J_s."""
        return self.fold(_screws(self._backward, self._checked(q))[..., ::-1])

    def hybrid_jacobian(self, q: ArrayLike, point: ArrayLike | None = None) -> Array:
        """Joint rates to ω and the velocity of `point` (in the tip frame, or its origin), in base axes."""
        q, product = self._checked(q), self.product
        offset = _ORIGIN if point is None else as_array(point, (3,), "point")
        if q.ndim > 1:
            return self.fold(
                in_slices(q, (6, len(product.axes)), partial(fill_screws, product, point=offset))
            )
        table = product.frames(q)
        centre = table[-1] if point is None else table[-1] + offset.dot(table[-4:-1])
        return self.fold(product.screws(table, centre))

    def analytic_jacobian(self, q: ArrayLike) -> Array:
        """Joint rates to (ṗ, ψ̇, θ̇, φ̇): the tip's velocity, then its ZYX yaw, pitch and roll rates.

        Raises `GimbalLockError` at a pitch of ±90°.
        """
        hybrid = self.hybrid_jacobian(q)
        rates = euler_rates(self.pose(q)[..., :3, :3], hybrid[..., :3, :])
        return np.concatenate([hybrid[..., 3:, :], rates], axis=-2)

    def joint_origins(self, q: ArrayLike) -> Array:
        """A point on each moving joint's axis, mimic joints included, in the base frame: (..., m, 3)."""
        q = self._checked(q)
        if q.ndim > 1:
            return in_slices(q, (len(self.product.axes), 3), partial(fill_origins, self.product))
        return self.product.frames(q)[7:-4:4]

    def __repr__(self) -> str:
        return f"<Chain {self.base!r} to {self.tip!r}, {len(self.joint_names)} joints>"

    def _checked(self, q: ArrayLike) -> Array:
        postures = as_floats(q, "q")
        if postures.shape[-1:] != self._shape:
            names = listing(self.joint_names)
            raise InputError(f"q must have {self._shape[0]} values ({names}), not shape {postures.shape}")
        require_finite(postures, "q")
        return postures

    def fold(self, screws: Array) -> Array:
        """From a column for each axis to a column for each independent joint."""
        return screws if self.coupling is None else screws @ self.coupling


def _screws(product: Product, q: Array) -> Array:
    if q.ndim > 1:
        return in_slices(q, (6, len(product.axes)), partial(fill_screws, product))
    return product.screws(product.frames(q))


def _from_tip(axis: Axis, tip_T_base: Array) -> Axis:
    """Seen from the tip, the base turns the other way."""
    return replace(axis, frame=tip_T_base @ axis.frame, multiplier=-axis.multiplier)
