"""A chain's `Bodies`, asked for one link at a time, such as the frame that a message names."""

from collections.abc import Mapping
from dataclasses import dataclass

from velocity_kinematics.errors import InputError
from velocity_kinematics.model.arrays import Array
from velocity_kinematics.model.bodies import Bodies
from velocity_kinematics.model.chain import Chain
from velocity_kinematics.model.product import pose_in
from velocity_kinematics.model.robot import Robot


@dataclass(frozen=True, eq=False)
class Mount:
    """How a link is fixed to the chain."""

    frame: int
    """The number of axes that move it: 0 on the base."""
    frame_T_link: Array
    on_tool: bool
    """Whether it is rigid with the tip."""


class Links:
    """The links of the URDF that a chain came from. A chain of screws has none."""

    def __init__(self, chain: Chain) -> None:
        self._chain = chain
        self.robot: Robot | None = chain.robot
        self._mounts: dict[str, Mount | None] = {}

    def __contains__(self, link: str) -> bool:
        return self.robot is not None and link in self.robot

    def mount(self, link: str) -> Mount | None:
        """`None` for a link that a joint off the chain moves, such as a finger or a second arm."""
        if link not in self._mounts:
            self._mounts[link] = self._find_mount(link)
        return self._mounts[link]

    def pose(self, link: str, q: Array, others: Mapping[str, float] | None = None) -> Array:
        """base_T_link. `others` has the positions of joints off the chain, for a link that needs them."""
        mount = self.mount(link)
        if mount is None:
            positions = {**(others or {}), **dict(zip(self._chain.joint_names, q.tolist(), strict=True))}
            return self._tree().relative_pose(self._chain.base, link, positions)
        if mount.frame == 0:
            return mount.frame_T_link.copy()
        return pose_in(self._chain.product.frames(q), mount.frame) @ mount.frame_T_link

    def _tree(self) -> Robot:
        if self.robot is None:
            raise InputError("a chain that is made from screws has no links")
        return self.robot

    def _find_mount(self, link: str) -> Mount | None:
        robot, axes = self._tree(), len(self._chain.geometry.axes)
        body, body_T_link = Bodies(self._chain, [link]).mounts[link]  # The chain's own bodies come first.
        moving = sum(joint.kind != "fixed" for way in robot.route(self._chain.base, link) for joint in way)
        return Mount(body, body_T_link, body == axes) if moving == body <= axes else None
