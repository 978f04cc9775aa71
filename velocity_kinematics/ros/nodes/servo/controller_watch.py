"""What ros2_control says of the controllers: whether they will obey, their goals and setpoints, a slider."""

import math
import time
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from action_msgs.msg import GoalStatus, GoalStatusArray
from action_msgs.srv import CancelGoal
from rclpy.node import Node
from rclpy.publisher import Publisher
from rclpy.qos import qos_profile_action_status_default
from rclpy.serialization import deserialize_message
from std_msgs.msg import Float64

from velocity_kinematics.contact.reports import Report
from velocity_kinematics.control.status import Status
from velocity_kinematics.ros.arm_node import ArmNode
from velocity_kinematics.ros.inbox import Inbox
from velocity_kinematics.ros.nodes.servo.controller_manager import ManagerClient
from velocity_kinematics.ros.nodes.servo.trajectory_blending import BlendingSwitch, controller_node
from velocity_kinematics.ros.optional import import_optional
from velocity_kinematics.ros.parameters import topic_errors
from velocity_kinematics.runtime.outputs.output import Output
from velocity_kinematics.runtime.outputs.settings import TWIST, Controller

_PERIOD = 0.05  # s between looks: a hand on a slider notices no less.
_FRESH = 0.1  # s for which a controller's state counts.
_PLAYED_OUT = 0.1  # s after our last command and its latency, by when the controller's state shows its end.
_SCALE_DIGITS = 2  # A slider has whole percents, and each change makes the servo take new settings.
# Not CANCELING: the controller has let go of such a goal, and one that ends just then stays so for ever.
_IN_FORCE = (GoalStatus.STATUS_ACCEPTED, GoalStatus.STATUS_EXECUTING)


def state_topic(command_topic: str) -> str:
    """Where the trajectory controller that listens to this topic reports its state."""
    return f"{controller_node(command_topic)}/controller_state"


class ControllerWatch:
    """Keeps an `Output`'s knowledge of its controllers up to date."""

    def __init__(self, node: ArmNode, output: Output, publishers: Mapping[Controller, Publisher]) -> None:
        self.last_sent = -math.inf
        """When the last command was sent, by `time.monotonic`."""
        self._node, self._output, self._publishers = node, output, publishers
        self._slider = 1.0
        self._clocks_agreed = True
        services = import_optional(node, "controller_manager_msgs.srv")
        arms = [each for each in publishers.items() if each[0].output != TWIST]
        self._managers = [ManagerClient(node, services, *each) for each in arms if services]
        messages = import_optional(node, "control_msgs.msg")
        topics = [publishers[each].topic_name for each in publishers if each.output == "trajectory"]
        self._states = [
            _NewestState(node, messages.JointTrajectoryControllerState, topic) for topic in topics if messages
        ]
        self._switches = [BlendingSwitch(node, topic) for topic in topics]
        self._actions = [_ActionGoals(node, topic, self._on_goals) for topic in topics]
        output.read_setpoints, output.read_unsettled = self._setpoints, self._unsettled
        self._slider_messages: Iterable[tuple[Float64, float]] = ()
        if topic := output.settings.speed_scaling_topic:
            with topic_errors("parameter speed_scaling_topic", topic):
                self._slider_messages = Inbox(node, Float64, topic, 1)
        node.schedule.every(_PERIOD, self._look)

    def _on_goals(self) -> None:
        self._output.running_goal = next((each.name for each in self._actions if each.running), "")
        if self._output.sends_trajectories:  # Those replace the goal's own, and it would yet end in success.
            for action in self._actions:
                action.cancel()

    def _look(self) -> None:
        output = self._output
        for action in self._actions:
            action.watch_server()
        checks: list[ManagerClient | BlendingSwitch] = [*self._managers, *self._switches]
        for check in checks:
            check.poll()
        output.refusal = next((each.refusal for each in checks if each.refusal), "")
        silent = (each.topic_name for each in self._publishers.values() if not each.get_subscription_count())
        output.unheard = next(silent, "")
        for message, _ in self._slider_messages:
            if math.isfinite(message.data):
                self._slider = message.data / 100
        scales = [self._slider, *(each.speed_scale() for each in self._states)]
        output.speed_scale = round(min(max(min(scales), 0.0), 1.0), _SCALE_DIGITS)
        agreed, self._clocks_agreed = self._clocks_agreed, not output.clock_warning
        if agreed and not self._clocks_agreed:
            self._node.get_logger().warning(
                f"{output.clock_warning}, so trajectories go without stamps and the arm moves less smoothly. "
                "Synchronise the computers' clocks, or check use_sim_time."
            )

    def _setpoints(self) -> dict[str, float]:
        """Of the trajectory controllers that are at rest."""
        setpoints: dict[str, float] = {}
        if self._played_out:
            for state in filter(None, (each.fresh() for each in self._states if not each.moves())):
                positions = state.reference.positions
                if len(positions) == len(state.joint_names) and math.isfinite(sum(positions)):
                    setpoints.update(zip(state.joint_names, positions, strict=True))
        return setpoints

    def _unsettled(self) -> Report | None:
        for state in self._states if self._played_out else ():
            if state.moves():
                return Report(Status.CONTROLLER_BUSY, f"the setpoint on {state.topic} moves")
            if not state.fresh() and self._node.count_publishers(state.topic):
                return Report(Status.NO_CONTROLLER, f"{state.topic} is silent")
        return None

    @property
    def _played_out(self) -> bool:
        return time.monotonic() > self.last_sent + self._output.latency + _PLAYED_OUT


class _ActionGoals:
    """Whether a trajectory controller's action has a goal in force. Our messages would replace its motion."""

    def __init__(self, node: Node, command_topic: str, on_change: Callable[[], None]) -> None:
        self.name = f"{controller_node(command_topic)}/follow_joint_trajectory"
        self.running = False
        self._node, self._topic, self._on_change = node, f"{self.name}/_action/status", on_change
        self._servers: set[bytes] = set()
        self._cancel = node.create_client(CancelGoal, f"{self.name}/_action/cancel_goal")
        node.create_subscription(
            GoalStatusArray, self._topic, self._on_status, qos_profile_action_status_default
        )

    def cancel(self) -> None:
        if self.running and self._cancel.service_is_ready():
            self._cancel.call_async(CancelGoal.Request())  # One that names no goal is for all.

    def watch_server(self) -> None:
        """A server that is killed never says that its goal has ended."""
        if self.running:
            before, self._servers = self._servers, self._find_servers()
            self.running = before <= self._servers
            self._on_change()

    def _on_status(self, message: GoalStatusArray) -> None:
        self.running = any(goal.status in _IN_FORCE for goal in message.status_list)
        self._servers = self._find_servers()
        self._on_change()

    def _find_servers(self) -> set[bytes]:
        return {bytes(each.endpoint_gid) for each in self._node.get_publishers_info_by_topic(self._topic)}


class _NewestState:
    """A trajectory controller's state. One comes in each of its cycles, so it is decoded only on demand."""

    def __init__(self, node: ArmNode, message_type: type, command_topic: str) -> None:
        self.topic, self._type = state_topic(command_topic), message_type
        self._newest: Any = None
        self._previous: Any = None
        self._received = -math.inf
        self._has_scaled = False
        self._messages = Inbox(node, message_type, self.topic, 2, raw=True)

    def fresh(self) -> Any:
        for message, waited in self._messages:
            self._previous, self._newest, self._received = self._newest, message, time.monotonic() - waited
        if time.monotonic() > self._received + _FRESH:
            return None
        self._newest = self._decoded(self._newest)
        return self._newest

    def moves(self) -> bool:
        """The velocities alone do not tell: a controller goes on reporting those of its last point."""
        if not (state := self.fresh()) or not any(state.reference.velocities):
            return False
        self._previous = self._decoded(self._previous)
        return self._previous is None or bool(self._previous.reference.positions != state.reference.positions)

    def speed_scale(self) -> float:
        """A controller that does not know this field leaves it at zero, or is too old to have it."""
        if state := self.fresh():
            scale = float(getattr(state, "speed_scaling_factor", 0.0))
            self._has_scaled = self._has_scaled or scale > 0.0
            if self._has_scaled and math.isfinite(scale):
                return scale
        return 1.0

    def _decoded(self, message: Any) -> Any:
        return deserialize_message(message, self._type) if isinstance(message, bytes) else message
