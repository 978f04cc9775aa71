"""The demo's client: it commands the servo, shows live what happens, and keeps what the picture needs."""

import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, SupportsFloat

import numpy as np
import rclpy
from geometry_msgs.msg import TwistStamped
from nav_msgs.msg import Odometry
from numpy.typing import ArrayLike
from PIL.Image import Image
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions
from rich.console import Console
from rich.live import Live
from rich.text import Text
from sensor_msgs.msg import JointState
from visualization_msgs.msg import MarkerArray

from velocity_kinematics.analysis.scaling import structural_rank
from velocity_kinematics.demo.nodes import DemoNodes, NodeParameters
from velocity_kinematics.display.glyphs import Glyph
from velocity_kinematics.errors import VelocityKinematicsError
from velocity_kinematics.model.arrays import Array
from velocity_kinematics.model.chain import Chain
from velocity_kinematics.model.mobile_base import MobileBase
from velocity_kinematics.msg import ServoStatus
from velocity_kinematics.ros.arm_node import JOINT_STATE_QOS
from velocity_kinematics.ros.base import joint_state_of
from velocity_kinematics.ros.conversions import NANOSECONDS, seconds_from_msg, twist_to_msg, vector_from_msg
from velocity_kinematics.ros.markers import shapes_from_markers
from velocity_kinematics.runtime.joint_states import JointStates
from velocity_kinematics.srv import GetJacobians

COMMAND_PERIOD = 0.02  # s: a fifth of the servo's command timeout.
READING_PERIOD = 0.1  # s between updates of the live line.
LOG_PERIOD = 1.0  # s between lines where the output is no terminal, and a line cannot be redrawn.
SETTLING = 0.2  # s by which the arm and its joint states may trail the servo.
PATIENCE = 60.0  # s to wait for a node: four Python processes start slowly on a busy machine.

Results = list[dict[str, str]]
"""The rows of the closing table, each by the columns' titles."""


def figure_rows(figures: Mapping[str, SupportsFloat]) -> Results:
    """A row for each figure, by its name with the unit."""
    return [{"figure": name, "measured": f"{float(value):.3f}"} for name, value in figures.items()]


@dataclass(frozen=True)
class Demo:
    """What a demo module provides: its nodes' parameters for a chain, and the client's script."""

    summary: str
    parameters: Callable[[Chain], NodeParameters]
    run: Callable[["DemoClient"], Results]
    urdf: str = "arm6r"
    """The bundled robot that it takes by default. In place of arm7r, it needs one with a spare joint."""
    tip: str = ""
    """If given, the demo runs on no other robot, and the client's chain leads to this link."""
    base: MobileBase | None = None


@dataclass(frozen=True)
class Reading:
    """What the live line showed at one time, in s from the start: each number by its label with the unit."""

    time: float
    phase: str
    numbers: dict[str, float]


class DemoClient:
    """A node, `node`, that spins only inside `wait_for` and the methods that take time.

    A demo may add its own publishers to `node`, and to `gauges` a number to show live and in the picture.
    """

    def __init__(self, nodes: DemoNodes, chain: Chain, console: Console, several_tips: bool = False) -> None:
        self.chain, self._tip = chain, f"{chain.tip}/" if several_tips else ""
        self.postures: list[Array] = []  # From every joint state.
        self.stamps: list[float] = []  # Theirs, in s.
        self.readings: list[Reading] = []
        self.snapshots: dict[str, tuple[list[Glyph], int]] = {}  # With the number of postures until then.
        self.gauges: dict[str, Callable[[], float]] = {}
        self.plots: dict[str, tuple[Array, dict[str, Array]]] = {}  # Times from the start, and named curves.
        self.animation: Iterator[Image] | None = None  # Frames, in place of the picture.
        self.status = ServoStatus()
        self._nodes, self._console = nodes, console
        self._live = Live(console=console, auto_refresh=False, transient=True)
        self._states = JointStates(chain.joint_names)
        self._base: JointState | None = None
        self._markers: MarkerArray | None = None
        self._jacobians: Any = None
        self._phase = ""
        self._logged_at = 0.0

    def __enter__(self) -> "DemoClient":
        rclpy.init(args=[], domain_id=self._nodes.domain, signal_handler_options=SignalHandlerOptions.NO)
        self.node = node = rclpy.create_node("demo")
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(node)
        node.create_subscription(JointState, "joint_states", self._on_joint_state, JOINT_STATE_QOS)
        node.create_subscription(Odometry, "diff_drive_controller/odom", self._on_odometry, JOINT_STATE_QOS)
        node.create_subscription(ServoStatus, "servo_node/status", self._on_status, 1)
        node.create_subscription(MarkerArray, "singularity_monitor/markers", self._on_markers, 1)
        self._twists = self.publisher(TwistStamped, f"servo_node/{self._tip}delta_twist_cmds")
        service = node.create_client(GetJacobians, f"jacobian_node/{self._tip}get_jacobians")
        self.wait_for(lambda: service.service_is_ready() and self.postures and self._markers, "the nodes")
        self.wait_until_at_rest()
        node.create_timer(
            READING_PERIOD, lambda: service.call_async(GetJacobians.Request()).add_done_callback(self._read)
        )
        self.wait_for(lambda: self._jacobians, "jacobian_node's first answer")  # It can take seconds.
        self._start, self._first_stamp = time.monotonic(), self.stamps[-1]
        self._live.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._live.stop()
        rclpy.try_shutdown()

    @property
    def pose(self) -> Array:
        """base_T_tip, now."""
        return self.chain.pose(self.postures[-1])

    @property
    def now(self) -> float:
        """s on the nodes' clock."""
        return float(self.node.get_clock().now().nanoseconds / NANOSECONDS)

    def publisher(self, message_type: type, topic: str) -> Any:
        """A publisher, once a node listens to it."""
        publisher = self.node.create_publisher(message_type, topic, 1)
        self.wait_for(publisher.get_subscription_count, f"a subscriber to {topic}")
        return publisher

    def call(self, service_type: Any, name: str, **request: object) -> None:
        """Call a service that answers with `success` and `message`, and raise an error if it refuses."""
        client = self.node.create_client(service_type, name)
        self.wait_for(client.service_is_ready, name)
        answer = client.call_async(service_type.Request(**request))
        self.wait_for(answer.done, name)
        if not answer.result().success:
            raise VelocityKinematicsError(answer.result().message)
        self._console.print(f"{name}: {answer.result().message}")

    def wait_for(self, condition: Callable[[], object], what: str, patience: float = PATIENCE) -> None:
        deadline = time.monotonic() + patience
        while not condition():
            self._nodes.check()
            if time.monotonic() > deadline:
                raise VelocityKinematicsError(f"gave up waiting for {what}. The servo: {self.status.message}")
            self._executor.spin_once(COMMAND_PERIOD)

    def wait_until_at_rest(self) -> None:
        self.wait_for(lambda: self.status.message and self.status.code == ServoStatus.IDLE, "the arm to rest")
        settled = self.now + SETTLING
        self.wait_for(lambda: self.stamps[-1] >= settled, "joint states")

    def run_phase(self, phase: str, seconds: float, tick: Callable[[], object]) -> Array:
        """Call `tick`, which publishes commands, at 50 Hz for a time. Returns the postures meanwhile."""
        self._phase, first, end = phase, len(self.postures) - 1, time.monotonic() + seconds
        self._console.print(phase, style="bold")
        timer = self.node.create_timer(COMMAND_PERIOD, tick)
        self.wait_for(lambda: time.monotonic() >= end, phase, seconds + PATIENCE)
        self.node.destroy_timer(timer)
        return np.array(self.postures[first:])

    def run_script(self, file: Path) -> None:
        """Let a Python program command the arm, and raise an error if it fails."""
        self._console.print(file.name, style="bold")
        script = self._nodes.start_script(file)
        self.wait_for(lambda: not script.running, file.name, 2.0 * PATIENCE)
        if script.wait():
            raise VelocityKinematicsError(f"{file.name} has failed. It said:\n{script.output}")

    def send_twist(self, twist: ArrayLike, frame: str) -> None:
        """Publish (ω, v) once, in the axes of a link."""
        message = TwistStamped(twist=twist_to_msg(twist))
        message.header.frame_id = frame
        self._twists.publish(message)

    def snapshot(self, title: str, *objects: Glyph) -> None:
        """Keep the monitor's newest markers for the picture; with `objects` to show, only the arm's."""
        shapes = [
            each
            for each in shapes_from_markers(self._markers)
            if not objects or each.namespace.endswith("arm")
        ]
        self.snapshots[title] = [*shapes, *objects], len(self.postures)

    def plot(self, label: str, stamps: Array, **curves: Array) -> None:
        """Add a row to the picture, with these curves over the joint states' stamps."""
        self.plots[label] = stamps - self._first_stamp, curves

    def _on_odometry(self, message: Odometry) -> None:
        self._base = joint_state_of(message, self.chain, "", "")

    def _on_joint_state(self, message: JointState) -> None:
        if base := self._base:  # Where it is at this message's time.
            since = seconds_from_msg(message.header.stamp) - seconds_from_msg(base.header.stamp)
            self._states.update(base.name, np.multiply(base.velocity, since) + base.position, (), now=0.0)
        if self._states.update(message.name, message.position, (), now=0.0) and self._states.complete:
            self.postures.append(self._states.positions)
            self.stamps.append(seconds_from_msg(message.header.stamp))

    def _on_status(self, message: ServoStatus) -> None:
        self.status = message

    def _on_markers(self, message: MarkerArray) -> None:
        self._markers = message

    def _read(self, answer: Any) -> None:
        """Make a reading of jacobian_node's answer, and show it."""
        if not answer.result().success:
            return
        new, old = answer.result().jacobians, self._jacobians or answer.result().jacobians
        span = seconds_from_msg(new.header.stamp) - seconds_from_msg(old.header.stamp)
        self._jacobians = new
        if span <= 0.0:
            return
        travel = vector_from_msg(new.pose.position) - vector_from_msg(old.pose.position)
        numbers = {
            "speed (m/s)": float(np.linalg.norm(travel)) / span,
            "σ min (m)": new.singular_values[structural_rank(self.chain) - 1],
            **{label: gauge() for label, gauge in self.gauges.items()},
        }
        now = time.monotonic() - self._start
        self.readings.append(Reading(now, self._phase, numbers))
        shown = "  ".join(f"{label} {number:.3f}" for label, number in numbers.items())
        line = Text(f"{now:5.1f} s  {shown}  {self.status.message}")
        if self._console.is_terminal:
            self._live.update(line, refresh=True)
        elif now >= self._logged_at + LOG_PERIOD:
            self._logged_at = now
            self._console.print(line, soft_wrap=True)
