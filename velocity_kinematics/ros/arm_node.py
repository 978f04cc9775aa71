"""What the four nodes share: where the arm comes from, its frames' names, and its joint states."""

import re
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from nav_msgs.msg import Odometry
from rclpy.executors import Executor
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.task import Future
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import JointState
from std_msgs.msg import String

from velocity_kinematics.bundled import locate_urdf
from velocity_kinematics.declare import Declaration
from velocity_kinematics.errors import InputError, VelocityKinematicsError, listing, suggestion
from velocity_kinematics.model.arrays import Array
from velocity_kinematics.model.chain import Chain
from velocity_kinematics.model.geometry import geometry_of_robot
from velocity_kinematics.model.robot import Robot
from velocity_kinematics.model.se3 import make_pose
from velocity_kinematics.model.tree import Tree
from velocity_kinematics.ros.base import BaseParameters, joint_state_of
from velocity_kinematics.ros.conversions import NANOSECONDS
from velocity_kinematics.ros.launch.viewer import parse_xacro_args
from velocity_kinematics.ros.parameters import DeclaredParameter, Parameter, Parameters, topic_errors
from velocity_kinematics.ros.schedule import Schedule
from velocity_kinematics.ros.startup import ConfiguredNode
from velocity_kinematics.runtime.joint_states import JointStates

REMINDER_PERIOD = 3.0  # s between reports of what a node waits for; discovery usually takes less.
SPIN_TIMEOUT = 0.05  # s: the longest that an idle node takes to notice a signal.
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
# Best-effort matches every publisher. The depth keeps one of each of a split state's messages.
JOINT_STATE_QOS = QoSProfile(depth=10, reliability=ReliabilityPolicy.BEST_EFFORT)

ARM_PARAMETERS = (
    Parameter("urdf_file", "", "A URDF or xacro file, or a bundled arm such as arm6r"),
    Parameter(
        "robot_description", "", "The URDF as text, if there is no urdf_file. With neither, the topic."
    ),
    DeclaredParameter(
        "xacro_args", Declaration("", "name_or_names", "For a xacro file: name:=value, as a list or one line")
    ),
    Parameter("base_link", "", "The link that the chain starts from. Empty: the URDF's root."),
    Parameter("tip_link", "", "The link that the chain ends at. Empty: tool0, else the only leaf."),
    Parameter("tip_links", (), "In place of tip_link: several tips, such as two hands", kind=str),
    Parameter("tool_offset", (), "The tool in tip_link: x, y, z, and optionally roll, pitch, yaw", "m, rad"),
    Parameter("frame_prefix", "", "What TF puts before each link's name, as in robot_state_publisher"),
    Parameter(
        "joint_states_topic",
        "joint_states",
        "The driver's own topic. Joints that it lacks come from joint_states.",
    ),
)


class ArmNode(ConfiguredNode):
    """A node about one robot. `run_node` calls `on_arm` once the arm is known, and the shutdown hooks."""

    arm: Chain | Tree
    """A `Tree` only with more than one of `tip_links`."""
    chain: Chain
    """The chain to the first tip."""

    def __init__(self, name: str, **options: Any) -> None:
        super().__init__(name, **options)
        self._arm = Parameters(self, ARM_PARAMETERS)
        self.base = BaseParameters(self)
        self._xacro_args = parse_xacro_args(self._arm["xacro_args"])
        offsets = [f"tool_offset.{tip}" for tip in self.family("tool_offset")]
        own = Parameters(
            self, [Parameter(name, (), "The tool_offset of this tip", "m, rad") for name in offsets]
        )
        given = {"tool_offset": self._arm["tool_offset"], **own}
        self._tools = {name.partition(".")[2]: _tool_pose(name, each) for name, each in given.items() if each}
        self._frame_prefix: str = self._arm["frame_prefix"].lstrip("/")
        self.description: str = self._arm["robot_description"]
        """The URDF's text, unless it comes from a file."""
        self.joint_states = JointStates(())
        with topic_errors("parameter joint_states_topic", topic := self._arm["joint_states_topic"]):
            self.joint_states_topic: str = self.resolve_topic_name(topic)
        self.has_relay = self.joint_states_topic != self.resolve_topic_name("joint_states")
        """Whether `joint_states` is not the driver's own, and so may hold old values or zeros."""
        if not (self._arm["urdf_file"] or self.description):
            self.create_subscription(String, "robot_description", self._on_description, LATCHED)
        self.schedule = Schedule()
        self.schedule.every(REMINDER_PERIOD, self._remind)

    def load_arm(self) -> bool:
        """Set `arm` and call `on_arm`; or return False while the URDF is still to come."""
        if self._arm["urdf_file"]:
            robot = Robot.from_file(locate_urdf(self._arm["urdf_file"]), self._xacro_args)
        elif self.description:
            robot = Robot.from_text(self.description)
        else:
            return False
        self.arm = arm = self.base.under(self._with_tools(self.choose_arm(robot)))
        self.chain = arm.chains[arm.tips[0]]
        self.on_arm(arm)
        self.get_logger().info(f"ready: {len(arm.joint_names)} joints from {arm.base} to {listing(arm.tips)}")
        return True

    def choose_arm(self, robot: Robot) -> Chain | Tree:
        """The part of the robot that this node is about."""
        base, tip = self._arm["base_link"] or None, self._arm["tip_link"] or None
        tips = self._arm["tip_links"]
        if tip and tips:
            raise InputError("set either tip_link or tip_links, not both")
        if len(tips) > 1:
            return Tree.from_robot(robot, base, tips)
        return Chain(geometry_of_robot(robot, base, tips[0] if tips else tip))

    def tip_namespaces(self) -> dict[str, str]:
        """The start of the topics that belong to a tip, and that tip: `~/` for the only one, and `~/TIP/`.

        In TIP, a character that no topic may hold becomes an underscore.
        """
        tips = self.arm.tips
        if len(tips) == 1 and not self._arm["tip_links"]:
            return {"~/": tips[0]}
        words = [topic_word(tip) for tip in tips]
        if len(set(words)) < len(words):
            raise InputError(f"the tips {listing(tips)} would share their topics; rename one of these links")
        own = {f"~/{word}/": tip for word, tip in zip(words, tips, strict=True)}
        return own if len(tips) > 1 else {"~/": tips[0], **own}

    def on_arm(self, arm: Any) -> None:
        """Make the publishers, subscriptions and timers. An error raised here ends the process."""
        raise NotImplementedError

    def waiting_for(self) -> str | None:
        """What the node cannot work without, if anything: logged every few seconds."""
        if not hasattr(self, "chain"):
            return (
                f"a URDF on {self.resolve_topic_name('robot_description')} (or set the parameter urdf_file)"
            )
        missing = self.joint_states.missing()
        if joints := [name for name in missing if name in self.arm.arm_joint_names]:
            return f"{', '.join(joints)} on {self.joint_states_topic}"
        return f"odometry on {self.resolve_topic_name(self.base.odom_topic)}" if missing else None

    def spin_briefly(self, executor: Executor) -> None:
        # On the Jazzy wheels `spin()` can hang without firing a timer. `spin_once` costs more per callback.
        wait = min(max(self.schedule.deadline - time.monotonic(), 0.0), SPIN_TIMEOUT)
        executor.spin_until_future_complete(Future(), wait)
        self.schedule.run()

    def begin_shutdown(self) -> None:
        """Called on SIGINT or SIGTERM. The node then spins on until it is `ready_to_exit`."""

    def ready_to_exit(self) -> bool:
        return True

    def now(self, ago: float = 0.0) -> float:
        """The node's clock in seconds. Simulated time has its own pace, and ignores `ago`."""
        if not self.get_parameter("use_sim_time").value:
            return time.time() - ago  # The same clock as rclpy's, without building a Time.
        return float(self.get_clock().now().nanoseconds / NANOSECONDS)

    def is_remapped(self, topic: str) -> bool:
        """Whether the user has connected one of our topics to another name."""
        return bool(self.resolve_topic_name(topic) != self.resolve_topic_name(topic, only_expand=True))

    def frame_id(self, link: str) -> str:
        """What TF calls a link of the URDF."""
        return f"{self._frame_prefix}{link}"

    def link_name(self, frame_id: str) -> str:
        """What the URDF would call a TF frame."""
        return frame_id.lstrip("/").removeprefix(self._frame_prefix)

    def listen_to_joint_states(self, callback: Callable[[JointState], None]) -> JointStates:
        """Keep the returned state up to date. Once it is complete, `callback` follows each update."""
        self.joint_states = JointStates(self.arm.joint_names, self.arm.continuous)

        def on_message(message: JointState) -> None:
            if self.take_joint_state(message, self.now()):
                callback(message)

        def on_odometry(message: Odometry) -> None:
            if state := self.joint_state_of(message):
                on_message(state)

        self.create_subscription(JointState, self.joint_states_topic, on_message, JOINT_STATE_QOS)
        if topic := self.base.odom_topic:
            with topic_errors("parameter base.odom_topic", topic):
                self.create_subscription(Odometry, topic, on_odometry, JOINT_STATE_QOS)
        return self.joint_states

    def joint_state_of(self, message: Odometry) -> JointState | None:
        """The base's place as the state of its three joints, unless the message is of no use."""
        frames = (self.link_name(each) for each in (message.header.frame_id, message.child_frame_id))
        try:
            return joint_state_of(message, self.arm, *frames)
        except VelocityKinematicsError as error:
            self.get_logger().warning(f"odometry ignored: {error}", throttle_duration_sec=REMINDER_PERIOD)
            return None

    def take_joint_state(self, message: JointState, received: float) -> bool:
        """Whether it has updated `joint_states`, and those are complete."""
        try:
            updated = self.joint_states.update(message.name, message.position, message.velocity, received)
        except VelocityKinematicsError as error:
            self.get_logger().warning(f"ignored: {error}", throttle_duration_sec=REMINDER_PERIOD)
            return False
        return updated and self.joint_states.complete

    def _with_tools(self, arm: Chain | Tree) -> Chain | Tree:
        for tip in self._tools.keys() - {"", *arm.tips}:
            hint = suggestion(tip, arm.tips)
            raise InputError(f"parameter tool_offset.{tip} names no tip{hint} Tips: {listing(arm.tips)}")
        for tip in arm.tips:
            if (offset := self._tools.get(tip, self._tools.get(""))) is not None:
                arm = arm.with_tool(offset, tip) if isinstance(arm, Tree) else arm.with_tool(offset)
        return arm

    def _on_description(self, message: String) -> None:
        if not hasattr(self, "chain"):
            self.description = message.data
        elif message.data != self.description:
            self.get_logger().warning("robot_description has changed; restart this node to use the new one")

    def _remind(self) -> None:
        if subject := self.waiting_for():
            self.get_logger().warning(f"waiting for {subject}")


def topic_word(link: str) -> str:
    """A link's name as a part of a topic's."""
    return re.sub(r"[^A-Za-z0-9]+|^(?=\d)", "_", link)


def _tool_pose(name: str, offset: tuple[float, ...]) -> Array:
    if len(offset) not in (0, 3, 6):
        raise InputError(
            f"parameter {name} must be x, y, z or x, y, z, roll, pitch, yaw, not {len(offset)} numbers"
        )
    xyz, rpy = np.pad(offset, (0, 6 - len(offset))).reshape(2, 3)
    return make_pose(Rotation.from_euler("xyz", rpy).as_matrix(), xyz)
