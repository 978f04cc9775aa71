"""What a twist, a jog or a pose means to MoveIt Servo: its unit, its age and its speed limits."""

import math
from collections.abc import Mapping, Sequence
from enum import IntEnum
from typing import Any

import numpy as np

from velocity_kinematics.errors import InputError
from velocity_kinematics.model.arrays import Array
from velocity_kinematics.model.se3 import adjoint
from velocity_kinematics.references.commands import TwistCommand
from velocity_kinematics.ros.moveit.parameters import NO_SPEED_LIMIT
from velocity_kinematics.runtime.commands.requests import RequestContext, TwistRequest


class CommandType(IntEnum):
    """The constants of `moveit_msgs/ServoCommandType`."""

    JOINT_JOG = 0
    TWIST = 1
    POSE = 2


class AdjointTwistRequest(TwistRequest):
    """A twist in another frame than the base, without `apply_twist_commands_about_ee_frame`.

    MoveIt multiplies (v, ω) by an adjoint that is laid out for (ω, v), so the two halves change places. A
    client that works with MoveIt has allowed for that. The scales apply to the product.
    """

    def __init__(self, twist: Array, frame_id: str, moveit: Mapping[str, Any]) -> None:
        super().__init__(twist, frame_id)
        self._moveit = moveit

    def command(self, context: RequestContext) -> TwistCommand:
        base_T_frame = context.frames.base_T_frame(self.frame_id, context.commanded, context.now)
        twist = twist_in_speed_units(adjoint(base_T_frame) @ np.roll(self.rates, 3), self._moveit, False)
        return TwistCommand(twist[3:], twist[:3])

    def is_constant(self, context: RequestContext) -> bool:
        return False


def twist_in_speed_units(twist: Array, moveit: Mapping[str, Any], humble: bool) -> Array:
    """(ω, v) in rad/s and m/s. MoveIt limits ω and v each by itself, and on Humble neither."""
    halves, scales = twist.reshape(2, 3), (moveit["scale.rotational"], moveit["scale.linear"])
    if moveit["command_in_type"] == "unitless":
        largest = np.abs(twist).max()
        if humble and largest > 1.0:
            raise InputError(f"a unitless twist must lie within -1 to 1, and this one has {largest:g}")
        return np.asarray(twist / max(largest, 1.0) * np.repeat(scales, 3))
    if humble:
        return twist
    return np.concatenate([_capped(half, scale) for half, scale in zip(halves, scales, strict=True)])


def jog_in_speed_units(rates: Sequence[float], moveit: Mapping[str, Any]) -> list[float]:
    scale = moveit["scale.joint"] if moveit["command_in_type"] == "unitless" else 1.0
    return [scale * rate for rate in rates]


def time_of(stamp: float, now: float, moveit: Mapping[str, Any]) -> float:
    """When a command's life began. MoveIt counts from its stamp; one with no stamp counts from now."""
    if stamp and now - stamp >= moveit["incoming_command_timeout"]:
        raise InputError(f"its stamp is {now - stamp:.3g} s old, which is past incoming_command_timeout")
    return min(stamp or now, now)


def parameters_during(kind: CommandType | None, moveit: Mapping[str, Any]) -> dict[str, Any]:
    """What a command of this type changes of our parameters, while it is in force.

    A twist has been limited already, and MoveIt does not limit the tool's speed during a jog.
    """
    halts_all = {
        CommandType.TWIST: moveit["halt_all_joints_in_cartesian_mode"],
        CommandType.JOINT_JOG: moveit["halt_all_joints_in_joint_mode"],
    }
    if kind not in halts_all:
        return {"on_limit": "stop"}
    on_limit = "stop" if halts_all[kind] else "slide"
    return {"on_limit": on_limit, "max_linear_speed": NO_SPEED_LIMIT, "max_angular_speed": NO_SPEED_LIMIT}


def _capped(vector: Array, most: float) -> Array:
    """A limit of zero is none."""
    size = math.hypot(*vector)
    return vector * (most / size) if 0.0 < most < size else vector
