"""Asks a controller's manager whether that controller will obey."""

from types import ModuleType
from typing import Any

from rcl_interfaces.srv import GetParameters
from rclpy.node import Node
from rclpy.publisher import Publisher

from velocity_kinematics.ros.nodes.servo.question import Question
from velocity_kinematics.ros.nodes.servo.trajectory_blending import controller_node
from velocity_kinematics.runtime.outputs.controller_check import Loaded, refusal
from velocity_kinematics.runtime.outputs.settings import Controller

_PERIOD = 1.0  # s between questions while all is well; as often as rqt's controller manager asks.
_PERIOD_IN_TROUBLE = 0.1  # s: so that the arm is free soon after a controller has been activated.


class ManagerClient:
    """By ros2_control's rule, the topic NS/NAME/... is the controller NAME of NS/controller_manager."""

    def __init__(
        self, node: Node, services: ModuleType, controller: Controller, publisher: Publisher
    ) -> None:
        self.refusal = ""
        self._controller, self._publisher = controller, publisher
        full_name = controller_node(publisher.topic_name)
        namespace, _, name = full_name.rpartition("/")
        self._name = name or publisher.topic_name
        self._list = Question(
            node.create_client(services.ListControllers, f"{namespace}/controller_manager/list_controllers"),
            services.ListControllers.Request(),
        )
        self._parameters = Question(
            node.create_client(GetParameters, f"{full_name}/get_parameters"),
            GetParameters.Request(names=["joints", "allow_partial_joints_goal"]),
        )

    def poll(self) -> None:
        period = _PERIOD_IN_TROUBLE if self.refusal else _PERIOD
        if self._controller.output == "trajectory":
            self._parameters.poll(period)
        if self._list.poll(period):
            loaded = [self._loaded(each) for each in self._list.answer.controller]
            heard = self._publisher.get_subscription_count() > 0
            self.refusal = refusal(self._controller, self._name, loaded, heard)
        elif self._list.answer is None:
            self.refusal = ""

    def _loaded(self, state: Any) -> Loaded:
        if state.name == self._name and self._parameters.answer and self._parameters.answer.values:
            joints, takes_some = self._parameters.answer.values
            return Loaded(state.name, state.state, tuple(joints.string_array_value), takes_some.bool_value)
        claimed = (self._joint_of(interface) for interface in state.claimed_interfaces)
        return Loaded(state.name, state.state, tuple(dict.fromkeys(filter(None, claimed))))

    def _joint_of(self, interface: str) -> str:
        """It is JOINT/KIND, or CONTROLLER/JOINT/KIND in a chain of controllers. Speed scaling is no joint."""
        owner, _, kind = interface.rpartition("/")
        if kind not in ("position", "velocity", "effort"):
            return ""
        return next((name for name in self._controller.joints if f"/{owner}".endswith(f"/{name}")), owner)
