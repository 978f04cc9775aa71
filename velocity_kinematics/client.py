"""A running `servo_node`, for a script. This module needs ROS 2 and the package's own interfaces."""

import math
import threading
import time
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from geometry_msgs.msg import PoseStamped, TwistStamped
from nav_msgs.msg import Path
from numpy.typing import ArrayLike
from rclpy import signals
from rclpy.action import ActionClient
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from std_msgs.msg import Header
from std_srvs.srv import Trigger

from velocity_kinematics.action import FollowPath, MoveGripper, MoveTo
from velocity_kinematics.control.status import Status
from velocity_kinematics.errors import InputError, VelocityKinematicsError
from velocity_kinematics.model.arrays import Array, as_array, as_floats, as_pose
from velocity_kinematics.model.product import frame_along
from velocity_kinematics.model.se3 import make_pose
from velocity_kinematics.msg import ServoState, ServoStatus
from velocity_kinematics.ros.arm_node import topic_word
from velocity_kinematics.ros.conversions import (
    NANOSECONDS,
    floats_to_msg,
    pose_from_msg,
    pose_to_msg,
    twist_to_msg,
)
from velocity_kinematics.srv import ChangeScene
from velocity_kinematics.world.shapes import Ball, Box, Capsule, Cylinder, Plane, Shape

__all__ = ["Arm", "ServoError"]

_POLL = 0.02  # s between looks at a condition, and between two twists.
_STATUS_DELAY = 0.25  # s after which the status is about our twist, and not about what came before it.
_DEPTH = 10
_RESTING = 0.02  # rad/s: above the noise of a measured velocity.
# While the servo reports one of these, it is starting up, and would drop a goal.
_STARTING = (Status.NO_JOINT_STATES, Status.NO_CONTROLLER, Status.STALE_CLOUD, Status.CLOCK)
_NO_END_OF_A_TWIST = (Status.COMMAND_TIMEOUT, Status.ARM_MOVED)

Target = ArrayLike | Mapping[str, float]
"""A 4×4 pose, a position at which the tool keeps its orientation, or joint positions by name."""


class ServoError(VelocityKinematicsError):
    """The servo has not done what was asked. `status` is its reason, and `result` the action's, if any."""

    def __init__(self, message: str, status: Status | None = None, result: Any = None) -> None:
        super().__init__(message)
        self.status, self.result = status, result


class Arm:
    """Each call waits until it is done, and else raises `ServoError`. `node` need not be spun.

    `servo` is the node's name, and `timeout` the seconds that it may take to appear or to answer. Poses are
    in the base frame unless a `frame` is named. With several tips, make an `Arm` for each `tip`.
    """

    def __init__(self, node: Node, servo: str = "servo_node", tip: str = "", timeout: float = 30.0) -> None:
        self._servo, self._tip, self._timeout = node.resolve_topic_name(servo), tip, timeout
        # A node of its own, so that a call can wait inside a callback, or while another thread spins `node`.
        self._node = Node(
            f"_arm_{uuid.uuid4().hex[:8]}",
            context=node.context,
            use_global_arguments=False,
            start_parameter_services=False,
            enable_rosout=False,
        )
        self._spinning = threading.Lock()
        self._executor = SingleThreadedExecutor(context=node.context)
        self._executor.add_node(self._node)
        self._move, self._path, self._fingers = (
            ActionClient(self._node, kind, f"{self._servo}/{name}")
            for kind, name in (
                (MoveTo, "move_to"),
                (FollowPath, "follow_path"),
                (MoveGripper, "move_gripper"),
            )
        )
        self._scene = self._node.create_client(ChangeScene, f"{self._servo}/change_scene")
        self._stop = self._node.create_client(Trigger, f"{self._servo}/stop")
        twists = "/".join(filter(None, (self._servo, tip and topic_word(tip), "delta_twist_cmds")))
        self._twists = self._node.create_publisher(TwistStamped, twists, 1)
        self._status: Any = None
        self._node.create_subscription(ServoStatus, f"{self._servo}/status", self._on_status, _DEPTH)
        try:
            self._wait(lambda: self._status and self._status.code not in _STARTING, "become ready")
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._executor.shutdown()
        for client in (self._move, self._path, self._fingers):
            client.destroy()
        self._node.destroy_node()

    def pose(self) -> Array:
        """The measured base_T_tool."""
        return pose_from_msg(self._state().measured_pose)

    def move_to(self, target: Target, speed: float = 1.0, frame: str = "") -> Any:
        """Go by a planned route, at this share of the speed limits. Returns the `MoveTo.Result`."""
        return self._run(self._move, self._move_goal(target, speed, frame, straight=False))

    def move_line(self, target: Target, speed: float = 1.0, frame: str = "") -> Any:
        """The same along a straight line."""
        return self._run(self._move, self._move_goal(target, speed, frame, straight=True))

    def follow(
        self, poses: ArrayLike, times: ArrayLike | None = None, speed: float = 1.0, frame: str = ""
    ) -> Any:
        """Pass through k×4×4 poses at `times`, in s from the start, or else at the node's `path_speed`."""
        matrices = as_floats(poses, "poses")
        matrices = as_pose(matrices, "poses", matrices.shape[:1])
        path = Path(
            header=self._header(frame), poses=[PoseStamped(pose=pose_to_msg(each)) for each in matrices]
        )
        if times is not None:
            seconds = as_array(times, (len(matrices),), "times")
            if (np.diff(seconds) <= 0.0).any():
                raise InputError("times must increase")
            for each, since in zip(path.poses, (seconds - seconds[:1]).tolist(), strict=True):
                each.header.stamp.sec, each.header.stamp.nanosec = divmod(
                    round(since * NANOSECONDS), NANOSECONDS
                )
        return self._run(self._path, FollowPath.Goal(path=path, tip=self._tip, speed=_share(speed)))

    def grip(self, position: float, max_effort: float = 0.0) -> Any:
        """Move the gripper's joint. The result's `stalled` says whether the fingers have met a part."""
        goal = MoveGripper.Goal(position=float(position), max_effort=float(max_effort), tip=self._tip)
        return self._run(self._fingers, goal)

    def twist(
        self,
        linear: ArrayLike = (0, 0, 0),
        angular: ArrayLike = (0, 0, 0),
        *,
        seconds: float,
        frame: str = "",
    ) -> None:
        """Move at these m/s and rad/s for so long, and come to rest. An obstacle only slows it."""
        rates = np.append(as_array(angular, (3,), "angular"), as_array(linear, (3,), "linear"))
        message = TwistStamped(header=self._header(frame), twist=twist_to_msg(rates))
        self._wait(self._twists.get_subscription_count, f"subscribe to {self._twists.topic_name}")
        began = time.monotonic()
        try:
            while (sent := time.monotonic()) - began < seconds:
                if sent - began > _STATUS_DELAY:
                    self._raise_if_braking()
                self._twists.publish(message)
                self._wait(lambda sent=sent: time.monotonic() - sent >= _POLL)  # type: ignore[misc]
        finally:
            if self._node.context.ok():
                self._twists.publish(TwistStamped())
        self._rest()
        self._raise_if_braking()

    def stop(self) -> None:
        """End whatever moves the arm, whoever asked for it, and come to rest. Any thread may call this."""
        self._call(self._stop, Trigger.Request())
        self._rest()

    def add(self, shape: Shape, frame: str = "", velocity: ArrayLike | None = None) -> None:
        """Put a `Box`, `Ball`, `Cylinder`, `Capsule` or `Plane` into the scene. It replaces its namesake.

        `velocity` is in m/s along the frame's axes. Without it, the shape follows a frame that moves.
        """
        match shape:
            case Box():
                kind, pose, size = "box", shape.pose, shape.size.tolist()
            case Ball():
                kind, pose, size = "ball", shape.pose, [shape.radius]
            case Cylinder() | Capsule():
                kind = "cylinder" if isinstance(shape, Cylinder) else "capsule"
                pose, size = shape.pose, [shape.radius, shape.length]
            case Plane():
                kind, pose, size = "plane", frame_along(shape.normal, shape.point), []
            case _:
                raise InputError(f"only a Box, Ball, Cylinder, Capsule or Plane can be sent, not {shape!r}")
        where = PoseStamped(header=self._header(frame), pose=pose_to_msg(pose))
        rates = floats_to_msg([] if velocity is None else as_array(velocity, (3,), "velocity"))
        self._change(
            ChangeScene.Request.ADD,
            shape.name,
            shape=kind,
            pose=where,
            size=floats_to_msg(size),
            velocity=rates,
        )

    def attach(self, name: str, link: str = "") -> None:
        """Carry a shape of the scene with a link, by default the tip, from where it is now."""
        self._change(ChangeScene.Request.ATTACH, name, link=link or self._tip)

    def detach(self, name: str) -> None:
        """Leave a carried shape in the scene, where it is now."""
        self._change(ChangeScene.Request.DETACH, name)

    def remove(self, name: str) -> None:
        self._change(ChangeScene.Request.REMOVE, name)

    def set_margin(self, name: str, others: str | Sequence[str], metres: float) -> None:
        """How near a shape or a link may come to one or several others."""
        names = [others] if isinstance(others, str) else list(others)
        self._change(ChangeScene.Request.SET_MARGIN, name, others=names, margin=float(metres))

    def _move_goal(self, target: Target, speed: float, frame: str, straight: bool) -> Any:
        goal = MoveTo.Goal(tip=self._tip, speed=_share(speed), straight=straight)
        if isinstance(target, Mapping):
            if not target:
                raise InputError("the target names no joint")
            goal.joint_names, goal.positions = list(target), floats_to_msg(list(target.values()))
            return goal
        pose = as_floats(target, "target")
        if pose.shape == (3,):
            if frame:
                raise InputError("a target in another frame must be a 4×4 pose")
            pose = make_pose(self.pose()[:3, :3], pose)
        goal.pose = PoseStamped(header=self._header(frame), pose=pose_to_msg(as_pose(pose, "target")))
        return goal

    def _run(self, client: ActionClient, goal: Any) -> Any:
        self._wait(client.server_is_ready, "offer its actions")
        with _plain_interrupt():
            sent = client.send_goal_async(goal)
            try:
                self._wait(sent.done, "take the goal")
                ended = sent.result().get_result_async()
                self._wait(lambda: ended.done() or not client.server_is_ready())
            except KeyboardInterrupt:
                self._wait(sent.done, "take the goal")
                self._wait(sent.result().cancel_goal_async().done, "cancel the goal")
                raise
        if not ended.done():
            raise ServoError(f"{self._servo} has gone before the goal ended")
        if not (result := ended.result().result).reached:
            raise ServoError(result.message, Status(result.code), result)
        return result

    def _change(self, operation: int, name: str, **fields: Any) -> None:
        self._call(self._scene, ChangeScene.Request(operation=operation, name=name, **fields))

    def _call(self, client: Any, request: Any) -> None:
        self._wait(client.service_is_ready, f"offer {client.srv_name}")
        answer = client.call_async(request)
        self._wait(answer.done, f"answer on {client.srv_name}")
        if not answer.result().success:
            raise ServoError(answer.result().message)

    def _state(
        self, wanted: Callable[[Any], bool] = lambda state: True, what: str = "report the tool"
    ) -> Any:
        """The next such state of our tip. The servo works for this topic only while it has a subscriber."""
        states: list[Any] = []

        def take(state: Any) -> None:
            if (not self._tip or _is_about(state, self._tip)) and wanted(state):
                states.append(state)

        subscription = self._node.create_subscription(ServoState, f"{self._servo}/state", take, _DEPTH)
        try:
            self._wait(lambda: states, what)
        finally:
            with self._spinning:
                self._node.destroy_subscription(subscription)
        return states[0]

    def _rest(self) -> None:
        def rests(state: Any) -> bool:
            return not any(state.commanded.velocity) and all(
                abs(v) < _RESTING for v in state.measured.velocity
            )

        self._state(rests, "bring the arm to rest")

    def _raise_if_braking(self) -> None:
        if (status := Status(self._status.code)).brakes and status not in _NO_END_OF_A_TWIST:
            raise ServoError(self._status.message, status)

    def _on_status(self, status: Any) -> None:
        self._status = status

    def _header(self, frame: str) -> Header:
        return Header(frame_id=frame or self._status.header.frame_id)

    def _wait(self, condition: Callable[[], object], what: str = "") -> None:
        """Spin until the condition holds. With `what` the servo is to do, no longer than the timeout."""
        deadline = time.monotonic() + self._timeout if what else math.inf
        while not condition():
            if time.monotonic() > deadline:
                last = f": {self._status.message}" if self._status else ""
                raise ServoError(f"{self._servo} did not {what} within {self._timeout:g} s{last}")
            if self._spinning.acquire(timeout=_POLL):  # Else another thread spins for us.
                try:
                    self._executor.spin_once(_POLL)
                finally:
                    self._spinning.release()


def _is_about(state: Any, tip: str) -> bool:
    """What stands before the tip's name must be the `frame_prefix`, so that "left_hand" is not "hand"."""
    return bool(
        state.tip_frame.endswith(tip) and state.header.frame_id.startswith(state.tip_frame[: -len(tip)])
    )


def _share(speed: float) -> float:
    """In a message, zero would mean full speed."""
    if not 0.0 < speed <= 1.0:
        raise InputError(f"speed is a share of the limits, above 0 and at most 1, not {speed:g}")
    return float(speed)


@contextmanager
def _plain_interrupt() -> Iterator[None]:
    """rclpy answers Ctrl-C by shutting down, after which a goal could not be cancelled."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    options = signals.get_current_signal_handlers_options()
    signals.uninstall_signal_handlers()
    try:
        yield
    finally:
        signals.install_signal_handlers(options)
