"""What the four nodes share: where the arm comes from, its frames' names, and its joint states."""

from collections.abc import Callable

import numpy as np
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import JointState
from std_msgs.msg import String

from velocity_kinematics.bundled import locate_urdf
from velocity_kinematics.errors import InputError, VelocityKinematicsError
from velocity_kinematics.model.arrays import Array
from velocity_kinematics.model.chain import Chain
from velocity_kinematics.model.se3 import make_pose
from velocity_kinematics.ros.conversions import NANOSECONDS
from velocity_kinematics.ros.parameters import Parameter, Parameters
from velocity_kinematics.supervision.joint_states import JointStates

REMINDER_PERIOD = 3.0  # s between reports of what a node waits for; discovery usually takes less.
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
# Best-effort matches every publisher. The depth keeps one of each of a split state's messages.
JOINT_STATE_QOS = QoSProfile(depth=10, reliability=ReliabilityPolicy.BEST_EFFORT)

ARM_PARAMETERS = (
    Parameter("urdf_file", "", "A URDF or xacro file, or a bundled arm: arm6r or arm7r"),
    Parameter(
        "robot_description", "", "The URDF as text, if there is no urdf_file. With neither, the topic."
    ),
    Parameter("base_link", "", "The link that the chain starts from. Empty: the URDF's root."),
    Parameter("tip_link", "", "The link that the chain ends at. Empty: tool0, else the only leaf."),
    Parameter("tool_offset", (), "The tool in tip_link: x, y, z, and optionally roll, pitch, yaw", "m, rad"),
    Parameter("frame_prefix", "", "What TF puts before each link's name, as in robot_state_publisher"),
)


class ArmNode(Node):
    """A node about one arm. `run_node` calls `on_arm` once the arm is known, and the shutdown hooks."""

    chain: Chain

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._arm = Parameters(self, ARM_PARAMETERS)
        self._tip_T_tool = _tool_pose(self._arm["tool_offset"])
        self._frame_prefix: str = self._arm["frame_prefix"].lstrip("/")
        self._description: str = self._arm["robot_description"]
        self._joint_states: JointStates | None = None
        if not (self._arm["urdf_file"] or self._description):
            self.create_subscription(String, "robot_description", self._on_description, LATCHED)
        # On the steady clock, since simulated time may be the very thing that has not started.
        self.create_timer(REMINDER_PERIOD, self._remind, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def load_arm(self) -> bool:
        """Set `chain` and call `on_arm`; or return False while the URDF is still to come."""
        links = {"base": self._arm["base_link"] or None, "tip": self._arm["tip_link"] or None}
        if self._arm["urdf_file"]:
            chain = Chain.from_urdf_file(locate_urdf(self._arm["urdf_file"]), **links)
        elif self._description:
            chain = Chain.from_urdf(self._description, **links)
        else:
            return False
        self.chain = chain.with_tool(self._tip_T_tool) if self._arm["tool_offset"] else chain
        self.on_arm(self.chain)
        self.get_logger().info(f"ready: {len(chain.joint_names)} joints from {chain.base} to {chain.tip}")
        return True

    def on_arm(self, chain: Chain) -> None:
        """Make the publishers, subscriptions and timers. An error raised here ends the process."""
        raise NotImplementedError

    def waiting_for(self) -> str | None:
        """What the node cannot work without, if anything: logged every few seconds."""
        if not hasattr(self, "chain"):
            return (
                f"a URDF on {self.resolve_topic_name('robot_description')} (or set the parameter urdf_file)"
            )
        if self._joint_states and (missing := self._joint_states.missing()):
            return f"{', '.join(missing)} on {self.resolve_topic_name('joint_states')}"
        return None

    def begin_shutdown(self) -> None:
        """Called on SIGINT or SIGTERM. The node then spins on until it is `ready_to_exit`."""

    def ready_to_exit(self) -> bool:
        return True

    def now(self) -> float:
        """The node's clock in seconds: simulated time under `use_sim_time`."""
        return float(self.get_clock().now().nanoseconds / NANOSECONDS)

    def frame_id(self, link: str) -> str:
        """What TF calls a link of the URDF."""
        return f"{self._frame_prefix}{link}"

    def link_name(self, frame_id: str) -> str:
        """What the URDF would call a TF frame."""
        return frame_id.lstrip("/").removeprefix(self._frame_prefix)

    def listen_to_joint_states(self, callback: Callable[[JointState], None] | None = None) -> JointStates:
        """Keep the returned state up to date. Once it is complete, `callback` follows each update."""
        limits = self.chain.limits
        states = JointStates(self.chain.joint_names, np.isinf(limits.lower) & np.isinf(limits.upper))
        self._joint_states = states

        def on_message(message: JointState) -> None:
            try:
                updated = states.update(message.name, message.position, message.velocity, self.now())
            except VelocityKinematicsError as error:
                self.get_logger().warning(f"ignored: {error}", throttle_duration_sec=REMINDER_PERIOD)
                return
            if callback and updated and states.complete:
                callback(message)

        self.create_subscription(JointState, "joint_states", on_message, JOINT_STATE_QOS)
        return states

    def _on_description(self, message: String) -> None:
        if not hasattr(self, "chain"):
            self._description = message.data
        elif message.data != self._description:
            self.get_logger().warning("robot_description has changed; restart this node to use the new one")

    def _remind(self) -> None:
        if subject := self.waiting_for():
            self.get_logger().warning(f"waiting for {subject}")


def _tool_pose(offset: tuple[float, ...]) -> Array:
    if len(offset) not in (0, 3, 6):
        raise InputError(
            f"parameter tool_offset must be x, y, z or x, y, z, roll, pitch, yaw, not {len(offset)} numbers"
        )
    xyz, rpy = np.pad(offset, (0, 6 - len(offset))).reshape(2, 3)
    return make_pose(Rotation.from_euler("xyz", rpy).as_matrix(), xyz)
