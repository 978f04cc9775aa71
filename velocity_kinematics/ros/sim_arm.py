"""`sim_arm`: stands in for ros2_control and the arm behind it."""

from collections.abc import Callable
from typing import Any

import numpy as np
from geometry_msgs.msg import WrenchStamped
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray
from trajectory_msgs.msg import JointTrajectory

from velocity_kinematics.analysis.good_posture import good_posture
from velocity_kinematics.errors import VelocityKinematicsError
from velocity_kinematics.jobs.frames import off_chain_joints
from velocity_kinematics.model.chain import Chain
from velocity_kinematics.ros.arm_node import REMINDER_PERIOD, ArmNode
from velocity_kinematics.ros.controllers import CONTROLLER_TOPICS, publisher_for, waypoints_from_msg
from velocity_kinematics.ros.conversions import (
    NANOSECONDS,
    floats_to_msg,
    seconds_from_msg,
    wrench_from_msg,
    wrench_to_msg,
)
from velocity_kinematics.ros.parameters import Parameters, settings_parameters
from velocity_kinematics.ros.spin import run_node
from velocity_kinematics.sim.arm import SimArm, SimArmSettings
from velocity_kinematics.sim.sensor import SimSensor, SimSensorSettings

_CONTROLLER_QOS = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
_STATE_DEPTH = 10  # Joint states kept for a reliable subscriber that is a little behind.


class SimArmNode(ArmNode):
    def __init__(self) -> None:
        super().__init__("sim_arm")
        self._settings = SimArmSettings(**Parameters(self, settings_parameters(SimArmSettings)))
        self._sensor_settings = SimSensorSettings(**Parameters(self, settings_parameters(SimSensorSettings)))

    def on_arm(self, chain: Chain) -> None:
        settings = self._settings
        start = np.array(settings.initial_positions) if settings.initial_positions else good_posture(chain)
        self._sim = SimArm(chain.joint_names, start, settings)
        others = off_chain_joints(chain) if settings.publish_other_joints else {}
        self._others = floats_to_msg(list(others.values())), floats_to_msg([0.0] * len(others))
        self._state = JointState(name=[*chain.joint_names, *others])
        self._states = self.create_publisher(JointState, "joint_states", _STATE_DEPTH)
        self.create_timer(1 / settings.rate, self._publish_state)

        self._obey(JointTrajectory, "trajectory", self._take_trajectory)
        self._obey(
            Float64MultiArray, "position", lambda array, now: self._sim.command_positions(array.data, now)
        )
        self._obey(
            Float64MultiArray, "velocity", lambda array, now: self._sim.command_velocities(array.data, now)
        )

        sensor = self._sensor_settings
        self._sensor = SimSensor(chain, sensor, settings.seed, start)
        if sensor.surface_stiffness or sensor.force_sensor:
            self._obey(WrenchStamped, "push", self._take_push, "~/push")
            self._wrenches = publisher_for(self, WrenchStamped, sensor.wrench_topic, "wrench_topic")
            self.create_timer(1 / sensor.wrench_rate, self._publish_wrench)

    def _obey(
        self, message_type: type, kind: str, command: Callable[[Any, float], None], topic: str = ""
    ) -> None:
        def on_message(message: Any) -> None:
            try:
                command(message, self.now())
            except VelocityKinematicsError as error:
                refusal = f"rejected a {kind} command: {error}"
                self.get_logger().error(refusal, throttle_duration_sec=REMINDER_PERIOD)

        self.create_subscription(message_type, topic or CONTROLLER_TOPICS[kind], on_message, _CONTROLLER_QOS)

    def _take_trajectory(self, message: JointTrajectory, now: float) -> None:
        stamp = seconds_from_msg(message.header.stamp)
        self._sim.command_trajectory(message.joint_names, waypoints_from_msg(message), stamp, now)

    def _take_push(self, message: WrenchStamped, now: float) -> None:
        link = self.link_name(message.header.frame_id)
        self._sensor.push(wrench_from_msg(message.wrench), link, self._sim.positions, now)

    def _advance(self, message: JointState | WrenchStamped) -> None:
        """Move the arm on to the present, and stamp the message with it."""
        nanoseconds = self.get_clock().now().nanoseconds
        self._sim.advance(nanoseconds / NANOSECONDS)
        message.header.stamp.sec, message.header.stamp.nanosec = divmod(nanoseconds, NANOSECONDS)

    def _publish_state(self) -> None:
        self._advance(self._state)
        self._state.position = floats_to_msg(self._sim.measure()) + self._others[0]
        self._state.velocity = floats_to_msg(self._sim.velocities) + self._others[1]
        self._states.publish(self._state)

    def _publish_wrench(self) -> None:
        if self._wrenches.get_subscription_count():
            message = WrenchStamped()
            self._advance(message)
            message.header.frame_id = self.frame_id(self.chain.tip)
            message.wrench = wrench_to_msg(self._sensor.read(self._sim.positions, self.now()))
            self._wrenches.publish(message)


def main() -> int:
    return run_node(SimArmNode)
