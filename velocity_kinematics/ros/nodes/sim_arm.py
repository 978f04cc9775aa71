"""`sim_arm`: stands in for ros2_control and the arm behind it."""

import warnings
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from geometry_msgs.msg import PoseStamped, WrenchStamped
from rcl_interfaces.msg import SetParametersResult
from rcl_interfaces.srv import GetParameters, SetParameters
from rclpy.parameter import Parameter
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64, Float64MultiArray, Header
from trajectory_msgs.msg import JointTrajectory

from velocity_kinematics.contact.frames import off_chain_joints
from velocity_kinematics.control.tail import Waypoint
from velocity_kinematics.declare import declarations
from velocity_kinematics.errors import InputError, VelocityKinematicsError
from velocity_kinematics.model.arrays import Array
from velocity_kinematics.model.chain import Chain
from velocity_kinematics.model.mobile_base import JOINTS_ON_BASE
from velocity_kinematics.model.tree import Tree
from velocity_kinematics.ros.arm_node import REMINDER_PERIOD, ArmNode
from velocity_kinematics.ros.conversions import (
    NANOSECONDS,
    floats_to_msg,
    pose_to_msg,
    seconds_from_msg,
    wrench_from_msg,
    wrench_to_msg,
)
from velocity_kinematics.ros.nodes.servo.controller_watch import state_topic
from velocity_kinematics.ros.nodes.servo.controllers import declare_controllers, publisher_for
from velocity_kinematics.ros.nodes.servo.trajectory_blending import BLENDING, controller_node
from velocity_kinematics.ros.nodes.sim_base import ODOMETRY_PERIOD, RosSimBase
from velocity_kinematics.ros.optional import import_optional
from velocity_kinematics.ros.parameters import Parameters, settings_parameters, topic_errors
from velocity_kinematics.ros.scene.parameters import COLLISION_PARAMETERS, declare_shapes
from velocity_kinematics.ros.spin import run_node
from velocity_kinematics.runtime.outputs.settings import CONTROLLER_TOPICS, TWIST, Controller, OutputSettings
from velocity_kinematics.sim.arm import SimArm
from velocity_kinematics.sim.physics import PhysicsArm
from velocity_kinematics.sim.physics_rig import PhysicsSensor, PhysicsSimArm
from velocity_kinematics.sim.sensor import SimSensor, SimSensorSettings
from velocity_kinematics.sim.settings import PhysicsSettings, SimArmSettings
from velocity_kinematics.sim.start import start_posture

_CONTROLLER_QOS = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
_STATE_DEPTH = 10  # Joint states kept for a reliable subscriber that is a little behind.
_REPORT_PERIOD = 0.04  # s between reports of the controllers' setpoints, the speed slider and loose objects.


class SimArmNode(ArmNode):
    def __init__(self) -> None:
        super().__init__("sim_arm")
        self._settings = SimArmSettings(**Parameters(self, settings_parameters(SimArmSettings)))
        self._sensor_settings = SimSensorSettings(**Parameters(self, settings_parameters(SimSensorSettings)))
        self._named = declare_controllers(self)
        self._physics: PhysicsArm | None = None
        self._physics_parameters = Parameters(
            self, settings_parameters(PhysicsSettings, live=["payload"]), self._change_payload
        )
        if self._physics_parameters["physics"]:
            self._shapes = declare_shapes(self)
            folders = [each for each in COLLISION_PARAMETERS if each.name == "package_dirs"]
            self._package_dirs = Parameters(self, folders)["package_dirs"]
        else:
            _require_defaults(self._physics_parameters)
        # The simulation's time counts from here: seconds since 1970 have too few digits left for a spline.
        self._epoch = self.get_clock().now().nanoseconds

    def on_arm(self, arm: Chain | Tree) -> None:
        settings = self._settings
        start = np.array(settings.initial_positions) if settings.initial_positions else start_posture(arm)
        if self._physics_parameters["physics"]:
            self._start_physics(arm, start)
        else:
            self._sim = SimArm(arm, start, settings, self._named)
            self._sensor = SimSensor(self.chain, self._sensor_settings, settings.seed, self._posture)
        sim = self._sim
        others = off_chain_joints(arm) if settings.publish_other_joints else {}
        others = {name: position for name, position in others.items() if name not in sim.joints}
        self._others = floats_to_msg(list(others.values())), floats_to_msg([0.0] * len(others))
        self._reported = JOINTS_ON_BASE if sim.base else slice(None)
        self._state = JointState(name=[*sim.joints[self._reported], *others])
        if sim.base:
            self.create_timer(ODOMETRY_PERIOD, partial(self._publish_odometry, RosSimBase(self, sim.base)))
        state_topics = [self.joint_states_topic, *(["joint_states"] if self.has_relay else [])]
        self._states = [self.create_publisher(JointState, topic, _STATE_DEPTH) for topic in state_topics]
        self.create_timer(1 / settings.rate, self._publish_state)

        topics = CONTROLLER_TOPICS | {
            "trajectory": settings.trajectory_topic or CONTROLLER_TOPICS["trajectory"]
        }
        usual = [replace(sim.controllers[0], topic=topic, output=kind) for kind, topic in topics.items()]
        for controller in sim.controllers if self._named else usual:
            if controller.output != TWIST:
                self._serve(controller)
        if settings.speed_scaling < 1.0:
            slider = self.create_publisher(Float64, OutputSettings().speed_scaling_topic, 1)
            self.create_timer(
                _REPORT_PERIOD, lambda: slider.publish(Float64(data=100 * settings.speed_scaling))
            )

        sensor = self._sensor_settings
        if sensor.surface_stiffness or sensor.force_sensor or self._physics:
            self._obey(WrenchStamped, "push", "~/push", self._take_push)
        if sensor.surface_stiffness or sensor.force_sensor:
            self._wrenches = publisher_for(self, WrenchStamped, sensor.wrench_topic, "wrench_topic")
            self.create_timer(1 / sensor.wrench_rate, self._publish_wrench)

    def _start_physics(self, arm: Chain | Tree, start: Array) -> None:
        settings, physics = self._settings, PhysicsSettings(**self._physics_parameters)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", UserWarning)  # They go to the log instead.
            sim = PhysicsSimArm(arm, start, settings, physics, self._named, self._shapes, self._package_dirs)
        for warning in sim.physics.warnings:
            self.get_logger().warning(warning)
        self._sim, self._physics = sim, sim.physics
        self._sensor = PhysicsSensor(sim.physics, self.chain, self._sensor_settings, settings.seed)
        for name in sim.physics.objects:
            self._report_object(sim.physics, name)

    def _report_object(self, physics: PhysicsArm, name: str) -> None:
        with topic_errors("a body of physics_scene", name):
            publisher = self.create_publisher(PoseStamped, f"~/objects/{name}", 1)
        header = Header(frame_id=self.frame_id(self.arm.base))

        def report() -> None:
            header.stamp = self._state.header.stamp
            publisher.publish(PoseStamped(header=header, pose=pose_to_msg(physics.pose(name))))

        self.create_timer(_REPORT_PERIOD, report)

    def _change_payload(self, values: dict[str, Any]) -> None:
        if not values["physics"]:
            _require_defaults(values)
        if self._physics:
            for tip in self.arm.tips:
                self._physics.set_payload(values["payload"], tip=tip)

    @property
    def _posture(self) -> Array:
        return self._sim.positions[: len(self.arm.joint_names)]

    def _time(self) -> float:
        return float((self.get_clock().now().nanoseconds - self._epoch) / NANOSECONDS)

    def _serve(self, controller: Controller) -> None:
        sim, name, kind = self._sim, controller.name, controller.output
        if kind == "trajectory":
            topic = self._obey(JointTrajectory, kind, controller.topic, partial(self._take_trajectory, name))
            self._report_setpoints(controller, topic)
            if sim.blends(name):
                self._serve_blending(name, controller_node(topic))
        else:
            forward = sim.command_velocities if kind == "velocity" else sim.command_positions
            self._obey(
                Float64MultiArray,
                kind,
                controller.topic,
                lambda array: forward(array.data, self._time(), name),
            )

    def _obey(self, message_type: type, kind: str, topic: str, take: Callable[[Any], None]) -> str:
        """Returns the topic's full name."""

        def on_message(message: Any) -> None:
            try:
                take(message)
            except VelocityKinematicsError as error:
                refusal = f"rejected a {kind} command: {error}"
                self.get_logger().error(refusal, throttle_duration_sec=REMINDER_PERIOD)

        with topic_errors(f"the {kind} topic", topic):
            subscription = self.create_subscription(message_type, topic, on_message, _CONTROLLER_QOS)
        return str(subscription.topic_name)

    def _report_setpoints(self, controller: Controller, command_topic: str) -> None:
        if not (messages := import_optional(self, "control_msgs.msg")):
            return
        state = messages.JointTrajectoryControllerState(joint_names=controller.joints)
        publisher = self.create_publisher(type(state), state_topic(command_topic), 1)

        def report() -> None:
            state.header.stamp = self._state.header.stamp
            setpoint = self._sim.setpoint(controller.name)
            state.reference.positions, state.reference.velocities = map(floats_to_msg, setpoint)
            publisher.publish(state)

        self.create_timer(_REPORT_PERIOD, report)

    def _serve_blending(self, controller: str, node: str) -> None:
        """The one parameter of the controller's own node that `servo_node` changes."""

        def on_get(request: GetParameters.Request, response: GetParameters.Response) -> Any:
            if request.names == [BLENDING]:
                response.values = [
                    Parameter(BLENDING, value=self._sim.blends(controller)).get_parameter_value()
                ]
            return response

        def on_set(request: SetParameters.Request, response: SetParameters.Response) -> Any:
            for each in request.parameters:
                if each.name == BLENDING:
                    self._sim.set_blending(each.value.bool_value, controller)
                response.results.append(SetParametersResult(successful=each.name == BLENDING))
            return response

        self.create_service(GetParameters, f"{node}/get_parameters", on_get)
        self.create_service(SetParameters, f"{node}/set_parameters", on_set)

    def _take_trajectory(self, controller: str, message: JointTrajectory) -> None:
        stamp = message.header.stamp.sec * NANOSECONDS + message.header.stamp.nanosec
        names = message.joint_names
        points = [
            Waypoint(
                seconds_from_msg(each.time_from_start),
                each.positions,
                each.velocities,
                each.accelerations,
                each.effort,
            )
            for each in message.points
        ]
        start = (stamp - self._epoch) / NANOSECONDS if stamp else 0.0
        self._sim.command_trajectory(names, points, start, self._time(), controller)

    def _take_push(self, message: WrenchStamped) -> None:
        link = self.link_name(message.header.frame_id)
        self._sensor.push(wrench_from_msg(message.wrench), link, self._posture, self._time())

    def _advance(self, message: JointState | WrenchStamped) -> None:
        """Move the arm on to the present, and stamp the message with the controllers' last cycle."""
        self._sensor.exert(self._time())
        self._sim.advance(self._time())
        nanoseconds = self._epoch + round(self._sim.time * NANOSECONDS)
        message.header.stamp.sec, message.header.stamp.nanosec = divmod(nanoseconds, NANOSECONDS)

    def _publish_state(self) -> None:
        self._advance(self._state)
        self._state.position = floats_to_msg(self._sim.measure()[self._reported]) + self._others[0]
        self._state.velocity = floats_to_msg(self._sim.velocities[self._reported]) + self._others[1]
        for publisher in self._states:
            publisher.publish(self._state)

    def _publish_odometry(self, base: RosSimBase) -> None:
        self._advance(self._state)
        base.publish(self._state.header)

    def _publish_wrench(self) -> None:
        if self._wrenches.get_subscription_count():
            message = WrenchStamped()
            self._advance(message)
            message.header.frame_id = self.frame_id(self.chain.tip)
            message.wrench = wrench_to_msg(self._sensor.read(self._posture, self._time()))
            self._wrenches.publish(message)


def _require_defaults(values: Mapping[str, Any]) -> None:
    """Without physics these would do nothing. `gravity` may be meant for `servo_node`."""
    for name, declaration in declarations(PhysicsSettings).items():
        if name != "gravity" and values[name] != declaration.default:
            raise InputError(f"parameter {name} needs physics:=true")


def main() -> int:
    return run_node(SimArmNode)
