"""TF, and the joints that are off the chain: what `Frames` needs from the ROS graph."""

from collections.abc import Mapping
from contextlib import suppress

import yaml
from rclpy.time import Time

from velocity_kinematics.contact.frames import off_chain_joints
from velocity_kinematics.errors import VelocityKinematicsError
from velocity_kinematics.model.arrays import Array
from velocity_kinematics.ros.arm_node import ArmNode
from velocity_kinematics.ros.conversions import NANOSECONDS, seconds_from_msg, transform_from_msg
from velocity_kinematics.ros.optional import import_optional
from velocity_kinematics.runtime.joint_states import JointStates

_TREE_PERIOD = 0.1  # s between readings of the whole TF tree, which cost more than a cycle.
_OTHER_JOINTS_TIMEOUT = 1.5  # s: a gripper or a head may be reported only once a second.
_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)  # Every frame's name stays text.


class RosSurroundings:
    """Without tf2_ros, no frame outside the URDF is known."""

    def __init__(self, node: ArmNode) -> None:
        self._node = node
        self.link_name = node.link_name
        self._others: JointStates | None = None
        self._parents: dict[str, str] = {}
        self._parents_read = -_TREE_PERIOD
        self._tf = import_optional(node, "tf2_ros")
        if self._tf:
            self._buffer = self._tf.Buffer()
            self._listener = self._tf.TransformListener(self._buffer, node)

    def other_joints(self) -> Mapping[str, float]:
        if self._others is None:  # Few commands need them, so nobody else pays for keeping them.
            names = off_chain_joints(self._node.chain)
            self._others = JointStates(names, [False] * len(names))
        stale = self._others.stale(self._node.now(), _OTHER_JOINTS_TIMEOUT)
        positions = zip(self._others.names, self._others.positions.tolist(), strict=True)
        return {name: position for name, position in positions if name not in stale}

    def parents(self) -> Mapping[str, str]:
        now = self._node.now()
        if self._tf and abs(now - self._parents_read) >= _TREE_PERIOD:
            self._parents_read = now
            with suppress(yaml.YAMLError):  # tf2 does not quote the names in it.
                frames = yaml.load(self._buffer.all_frames_as_yaml(), _LOADER) or {}
                self._parents = {frame: details["parent"] for frame, details in frames.items()}
        return self._parents

    def lookup(self, anchor: str, frame: str, stamp: float | None) -> tuple[Array, float] | None:
        if not self._tf:
            return None
        try:
            found = self._buffer.lookup_transform(
                anchor, frame, Time(nanoseconds=round((stamp or 0) * NANOSECONDS))
            )
            return transform_from_msg(found.transform), seconds_from_msg(found.header.stamp)
        except (self._tf.TransformException, VelocityKinematicsError):
            return None

    def forget(self) -> None:
        if self._tf:
            self._buffer.clear()

    def measure_others(self, positions: Mapping[str, float], received: float) -> None:
        """Take a joint state."""
        if self._others:
            self._others.update(list(positions), list(positions.values()), (), received)
