"""What `Chain` and `Tree` share: some of a robot's joints."""

import numpy as np
from numpy.typing import NDArray

from velocity_kinematics.model.geometry import Geometry
from velocity_kinematics.model.limits import JointLimits
from velocity_kinematics.model.mobile_base import JOINTS_ON_BASE, MobileBase
from velocity_kinematics.model.robot import Robot


class JointSet:
    """A view of the robot. It never changes."""

    def __init__(self, geometry: Geometry) -> None:
        self._joints = geometry
        self._shape = (len(geometry.joint_names),)

    @property
    def robot(self) -> Robot | None:
        """The whole robot; `None` for a chain that is made from screws."""
        return self._joints.robot

    @property
    def base(self) -> str:
        """The name of the base link; on a mobile base, of the odometry frame."""
        return self._joints.base

    @property
    def mobile_base(self) -> MobileBase | None:
        """With one, a posture begins with its x, y and yaw."""
        return self._joints.mobile_base

    @property
    def joint_names(self) -> tuple[str, ...]:
        """The independent joints, base to tip. A mimic joint is folded into its driver."""
        return self._joints.joint_names

    @property
    def arm_joint_names(self) -> tuple[str, ...]:
        """Without those of a mobile base."""
        return self.joint_names[JOINTS_ON_BASE] if self.mobile_base else self.joint_names

    @property
    def prismatic(self) -> tuple[bool, ...]:
        """Whether each joint slides (m) instead of turning (rad)."""
        return self._joints.prismatic

    @property
    def continuous(self) -> NDArray[np.bool_]:
        """Whether each joint turns without limits, so that a whole turn makes no difference."""
        limits = self.limits
        return np.asarray(np.isinf(limits.lower) & np.isinf(limits.upper) & ~np.array(self.prismatic))

    @property
    def limits(self) -> JointLimits:
        """The joints' limits."""
        return self._joints.limits
