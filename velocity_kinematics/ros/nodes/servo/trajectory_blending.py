"""Switches off a trajectory controller's blending of one message into the next.

With `allow_trajectory_replacement`, which is on by default after ros2_controllers 6.9.0, a message with a
past stamp is played from its beginning. One with a future stamp starts from the measured state, and repeats a
cycle of the old. So no stream of messages is played on time, whatever its stamps.
"""

from rcl_interfaces.msg import ParameterType
from rcl_interfaces.srv import GetParameters, SetParameters
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.task import Future

from velocity_kinematics.ros.nodes.servo.question import Question

BLENDING = "allow_trajectory_replacement"
_PERIOD = 0.5  # s between questions, because a controller that is loaded anew blends again.


def controller_node(command_topic: str) -> str:
    """The full name of the controller that listens to this topic."""
    return command_topic.rpartition("/")[0]


class BlendingSwitch:
    """For one controller. One that does not have the parameter is left alone."""

    def __init__(self, node: Node, command_topic: str) -> None:
        self.refusal = ""
        """Why the controller must not be commanded, for as long as it blends."""
        self._logger, self._name = node.get_logger(), controller_node(command_topic)
        self._get = node.create_client(GetParameters, f"{self._name}/get_parameters")
        self._set = node.create_client(SetParameters, f"{self._name}/set_parameters")
        self._question = Question(self._get, GetParameters.Request(names=[BLENDING]))
        self._may_blend = True  # An older controller does not, and may log a warning for each question.

    def poll(self) -> None:
        """Call often. It never waits for an answer."""
        if not self._get.service_is_ready():
            self.refusal, self._may_blend = "", True
        elif self._may_blend and self._question.poll(_PERIOD):
            answered = self._question.answer.values
            self._switch_off(
                [each.bool_value for each in answered if each.type == ParameterType.PARAMETER_BOOL]
            )

    def _switch_off(self, values: list[bool]) -> None:
        self._may_blend = bool(values)
        self.refusal = f"{self._name} would jolt the arm; set its {BLENDING} to false" if any(values) else ""
        if self.refusal and self._set.service_is_ready():
            request = SetParameters.Request(parameters=[Parameter(BLENDING, value=False).to_parameter_msg()])
            self._set.call_async(request).add_done_callback(self._on_set)

    def _on_set(self, answer: Future) -> None:
        if all(result.successful for result in answer.result().results):
            self.refusal = ""
            self._logger.info(f"switched off {BLENDING} of {self._name}, so that it keeps to our stamps")
