"""`~/state`: the command, the joints and the tool in one message, for recording."""

import math
from typing import Any

import numpy as np
from sensor_msgs.msg import JointState

from velocity_kinematics.control.status import Status
from velocity_kinematics.model.arrays import Array
from velocity_kinematics.model.chain import Chain
from velocity_kinematics.model.se3 import pose_error
from velocity_kinematics.references.commands import (
    JOINTS,
    Command,
    HoldCommand,
    JogCommand,
    PathCommand,
    PoseCommand,
    PostureCommand,
    RouteCommand,
    TrackCommand,
    TwistCommand,
)
from velocity_kinematics.ros.arm_node import ArmNode
from velocity_kinematics.ros.conversions import floats_to_msg, pose_to_msg, twist_to_msg
from velocity_kinematics.runtime.supervisor import Supervisor

_DEPTH = 100  # Messages kept for a recorder that is busy with its disk.
_KINDS = {
    type(None): "NONE",
    TwistCommand: "TWIST",
    PoseCommand: "POSE",
    TrackCommand: "STREAM",
    PathCommand: "PATH",
    JogCommand: "JOG",
    PostureCommand: "POSTURE",
    RouteCommand: "POSTURE",
    HoldCommand: "LOCKED",
}


class StatePublisher:
    """Nothing is computed while no one subscribes, or before the first joint state."""

    def __init__(self, node: ArmNode, supervisor: Supervisor, message_type: type) -> None:
        self._node, self._supervisor, self._type = node, supervisor, message_type
        self._publisher = node.create_publisher(message_type, "~/state", _DEPTH)

    def publish(self) -> None:
        supervisor, step = self._supervisor, self._supervisor.last_step
        if step is None or not supervisor.states.complete or not self._publisher.get_subscription_count():
            return
        states, others = supervisor.states, supervisor.output.others.values()
        stamp, measured = self._node.get_clock().now().to_msg(), states.positions
        names = [*states.names, *supervisor.output.others]
        commanded_joints = _joints(
            names,
            [*step.position, *(each.commanded for each in others)],
            [*step.velocity, *(each.velocity for each in others)],
        )
        measured_joints = _joints(
            names, [*measured, *(each.measured for each in others)], [] if others else [*states.velocities]
        )
        commands = {**supervisor.runner.commands, **supervisor.arbiter.locks}
        for tip, chain in supervisor.arm.chains.items():
            message = self._tool(chain, commands.get(tip, commands.get(JOINTS)), step.position, measured)
            message.commanded, message.measured = commanded_joints, measured_joints
            for part in (message, commanded_joints, measured_joints):
                part.header.stamp = stamp
            message.header.frame_id, message.tip_frame = map(self._node.frame_id, (chain.base, tip))
            message.code = status = int(supervisor.report.status)
            message.progress = 1.0 if status == Status.PATH_DONE else float(step.progress or 0.0)
            message.clearance = float(supervisor.servo.clearance)
            self._publisher.publish(message)

    def _tool(self, chain: Chain, command: Command | None, commanded: Array, measured: Array) -> Any:
        message = self._type(command=getattr(self._type, _KINDS[type(command)]))
        target, tool = chain.pose(np.array([commanded, measured]))
        message.commanded_pose, message.measured_pose = pose_to_msg(target), pose_to_msg(tool)
        if isinstance(command, TwistCommand):
            axes = target[:3, :3] if command.frame == "tool" else np.eye(3)
            message.twist = twist_to_msg([axes @ command.angular, axes @ command.linear])
        elif isinstance(command, JogCommand):
            message.twist = twist_to_msg(chain.hybrid_jacobian(commanded) @ command.velocity)
        elif isinstance(command, PostureCommand | RouteCommand):
            end = command.position if isinstance(command, PostureCommand) else command.positions[-1]
            target, message.joint_target = chain.pose(end), floats_to_msg(end)
        elif isinstance(command, PoseCommand | TrackCommand):
            target = command.pose
        error = pose_error(tool[:3, :3], tool[:3, 3], target[:3, :3], target[:3, 3])
        message.target = pose_to_msg(target)
        message.orientation_error, message.position_error = math.hypot(*error[:3]), math.hypot(*error[3:])
        return message


def _joints(names: list[str], positions: list[float], velocities: list[float]) -> JointState:
    """Velocities that are not all known are left out, as a driver would leave them."""
    known = all(map(math.isfinite, velocities))
    return JointState(
        name=names, position=floats_to_msg(positions), velocity=floats_to_msg(velocities if known else [])
    )
