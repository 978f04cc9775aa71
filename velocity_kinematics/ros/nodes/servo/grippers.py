"""Each tip's gripper, and the client of one that has an action of its own."""

import math
import time
from collections.abc import Callable
from types import ModuleType
from typing import Any

from action_msgs.msg import GoalStatus
from rclpy.action import ActionClient, get_action_names_and_types
from rclpy.task import Future

from velocity_kinematics.contact.reports import Fault
from velocity_kinematics.control.status import Status
from velocity_kinematics.declare import Declaration
from velocity_kinematics.errors import InputError, listing
from velocity_kinematics.ros.arm_node import ArmNode
from velocity_kinematics.ros.optional import import_optional
from velocity_kinematics.ros.parameters import DeclaredParameter, Parameters, topic_errors
from velocity_kinematics.runtime.commands.goals import Steps
from velocity_kinematics.runtime.commands.grip_goal import Grasp, Gripper
from velocity_kinematics.runtime.supervisor import Supervisor

_ACTION = "The gripper's own action: one for each tip. Empty: its joint is in the arm's controller"
_JOINT = "The joint that a grip moves: one for each tip. Empty: the only one that hangs on the tool"
GRIPPER_PARAMETERS = (
    DeclaredParameter("gripper_action", Declaration("", "name_or_names", _ACTION)),
    DeclaredParameter("gripper_joint", Declaration("", "name_or_names", _JOINT)),
)
_KINDS = ("GripperCommand", "ParallelGripperCommand")
_PATIENCE = 3.0  # s for the server to be discovered, and again for it to accept a goal.


def make_grippers(node: ArmNode, supervisor: Supervisor, parameters: Parameters) -> dict[str, Gripper]:
    """By tip."""
    tips = supervisor.arm.tips

    def for_each_tip(name: str) -> list[str]:
        given = parameters[name] or [""] * len(tips)
        if len(names := [given] if isinstance(given, str) else list(given)) != len(tips):
            raise InputError(f"{name} must have one name for each of {listing(tips)}, not {len(names)}")
        return names

    return {
        tip: Gripper(supervisor, tip, joint, GripperAction(node, action).move if action else None)
        for tip, joint, action in zip(
            tips, *map(for_each_tip, ("gripper_joint", "gripper_action")), strict=True
        )
    }


class GripperAction:
    """The graph says which of the two types it has."""

    def __init__(self, node: ArmNode, name: str) -> None:
        with topic_errors("parameter gripper_action", name):
            self._node, self._name = node, node.resolve_topic_name(name)
        if self._name.startswith(f"{node.get_fully_qualified_name()}/"):
            raise InputError(f"gripper_action must be the gripper's own action, not our {self._name}")
        self._client: Any = None
        self._kind: Any = None

    def move(self, position: float, max_effort: float) -> Steps[Grasp]:
        if not (actions := import_optional(self._node, "control_msgs.action")):
            raise self._failure("needs control_msgs")
        yield from self._within_patience(lambda: self._is_ready(actions), "has no server")
        goal = self._kind.Goal()
        if parallel := self._kind.__name__ == _KINDS[1]:
            goal.command.position, goal.command.effort = [position], [max_effort] if max_effort else []
        else:
            goal.command.position, goal.command.max_effort = position, max_effort
        sent, ended = self._client.send_goal_async(goal), Future()
        try:
            yield from self._within_patience(sent.done, "does not answer")
            if not sent.result().accepted:
                raise self._failure("has refused the goal")
            ended = sent.result().get_result_async()
            while not ended.done():
                if not self._client.server_is_ready():
                    raise self._failure("has lost its server")
                yield
        finally:
            if not ended.done():
                sent.add_done_callback(_cancel)
        result = ended.result().result
        if not (result.stalled or ended.result().status == GoalStatus.STATUS_SUCCEEDED):
            raise self._failure("has given up the goal")
        if parallel:
            state = result.state
            return Grasp(next(iter(state.position), math.nan), next(iter(state.effort), 0.0), result.stalled)
        return Grasp(result.position, result.effort, result.stalled)

    def _is_ready(self, actions: ModuleType) -> bool:
        if self._client is None:
            types = dict(get_action_names_and_types(self._node)).get(self._name, [])
            known = [
                kind for kind in _KINDS if f"control_msgs/action/{kind}" in types and hasattr(actions, kind)
            ]
            if types and not known:
                raise self._failure(f"is a {types[0]}, and not a {' or a '.join(_KINDS)}")
            if known:
                self._kind = getattr(actions, known[0])
                self._client = ActionClient(self._node, self._kind, self._name)
        return bool(self._client and self._client.server_is_ready())

    def _within_patience(self, condition: Callable[[], bool], trouble: str) -> Steps[None]:
        deadline = time.monotonic() + _PATIENCE
        while not condition():
            if time.monotonic() > deadline:
                raise self._failure(trouble)
            yield

    def _failure(self, trouble: str) -> Fault:
        return Fault(Status.GRIPPER_FAILED, f"{self._name} {trouble}")


def _cancel(sent: Future) -> None:
    if sent.result().accepted:
        sent.result().cancel_goal_async()
