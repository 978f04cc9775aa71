"""The buttons of a gamepad on `joy`, and their parameters."""

from typing import Any

from rclpy.parameter import Parameter
from sensor_msgs.msg import Joy

from velocity_kinematics.declare import declarations
from velocity_kinematics.ros.arm_node import ArmNode
from velocity_kinematics.ros.nodes.servo.commands import subscribe
from velocity_kinematics.ros.parameters import Parameters, settings_parameters
from velocity_kinematics.runtime.commands.gamepad import Gamepad, GamepadSettings
from velocity_kinematics.runtime.supervisor import Supervisor


class RosGamepad:
    """Declares the parameters at once; `attach` adds the rest when the arm is known."""

    def __init__(self, node: ArmNode) -> None:
        self._node = node
        self._gamepad: Gamepad | None = None
        declared = settings_parameters(GamepadSettings, live=declarations(GamepadSettings))
        self._values = Parameters(node, declared, self._change)

    def attach(self, supervisor: Supervisor) -> None:
        self._supervisor, self._gamepad = supervisor, Gamepad(supervisor, GamepadSettings(**self._values))
        subscribe(self._node, supervisor, Joy, "joy", self._on_joy)

    def _change(self, values: dict[str, Any]) -> None:
        if self._gamepad:
            self._gamepad.configure(GamepadSettings(**values))

    def _on_joy(self, message: Joy) -> None:
        if not (self._gamepad and self._values["gamepad"]):
            return
        node = self._node
        presses = self._gamepad.take(message.buttons, node.now())
        if presses.selected_joint:
            node.get_logger().info(f"the gamepad jogs {presses.selected_joint}")
        if presses.switch_axes:
            base, tool = map(node.frame_id, (node.chain.base, node.chain.tip))
            frame = (
                base if node.link_name(self._supervisor.settings.command_frame) == node.chain.tip else tool
            )
            node.set_parameters([Parameter("command_frame", value=frame)])
            node.get_logger().info(f"the sticks move along the axes of {frame}")
