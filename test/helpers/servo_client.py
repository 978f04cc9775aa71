"""A user's side of `servo_node`, over DDS."""

from contextlib import contextmanager

import numpy as np
from geometry_msgs.msg import PoseStamped, TwistStamped
from rclpy.action import ActionClient
from sensor_msgs.msg import JointState
from servo_rig import START, arm6r
from std_msgs.msg import Float64MultiArray, Header
from trajectory_msgs.msg import JointTrajectory

from velocity_kinematics import Status
from velocity_kinematics.msg import ServoStatus
from velocity_kinematics.ros.conversions import pose_to_msg, seconds_from_msg, twist_to_msg
from velocity_kinematics.runtime.outputs.settings import CONTROLLER_TOPICS

# So that a loaded machine does not raise the faults that a test is not about.
PATIENT = {"stall_timeout": 2.0, "command_timeout": 2.0, "joint_state_timeout": 2.0, "planning_timeout": 30.0}
# For a fast arm, whose process a loaded machine may leave far behind its commands.
LENIENT = PATIENT | {"max_following_error": 1.0, "rest_tolerance": 0.5}
# The default pose_tolerance, in m. A simulator that is held up looks like an arm that sags, and is trimmed.
ARRIVED = 2e-3
SIM_ARM = {"urdf_file": "arm6r", "initial_positions": list(START), "rate": 100}


def twist_message(linear=(0, 0, 0), angular=(0, 0, 0), frame="", **header):
    return TwistStamped(header=Header(frame_id=frame, **header), twist=twist_to_msg([*angular, *linear]))


def pose_message(pose, frame=""):
    return PoseStamped(header=Header(frame_id=frame), pose=pose_to_msg(pose))


@contextmanager
def send_goal(graph, kind, name, goal, feedback=None):
    """The goal's handle. `feedback` is a list that grows."""
    client = ActionClient(graph.node, kind, name)
    graph.wait_for(client.server_is_ready, name)
    sent = client.send_goal_async(goal, lambda each: feedback is None or feedback.append(each.feedback))
    graph.wait_for(sent.done, f"{name} to take the goal")
    yield sent.result()
    client.destroy()


def act(graph, *goal):
    """The same, to its end. Returns the `status` and the `result`."""
    with send_goal(graph, *goal) as handle:
        graph.wait_for((ended := handle.get_result_async()).done, "the goal's end")
    return ended.result()


class ServoClient:
    """Records the states, commands and statuses of one arm6r, and sends it twists."""

    def __init__(self, graph, namespace="", output="trajectory"):
        self.graph, self.output, self.namespace = graph, output, namespace
        self.node = f"{namespace}/servo_node"
        self._before = set(graph.node.subscriptions), set(graph.node.publishers)
        self.states = []
        graph.node.create_subscription(JointState, f"{namespace}/joint_states", self._on_state, 1000)
        self.statuses = graph.record(ServoStatus, f"{self.node}/status")
        message_type = JointTrajectory if output == "trajectory" else Float64MultiArray
        self.commands = graph.record(message_type, f"{namespace}/{CONTROLLER_TOPICS[output]}")
        self._command_topic = list(graph.node.subscriptions)[-1]
        self.twists = graph.publisher(TwistStamped, f"{self.node}/delta_twist_cmds")
        self._message = None
        self._stream = graph.node.create_timer(0.02, self._send)
        graph.wait_for(lambda: self.states and self._command_topic.get_publisher_count(), "the nodes")

    def close(self):
        node = self.graph.node
        node.destroy_timer(self._stream)
        for subscription in set(node.subscriptions) - self._before[0]:
            node.destroy_subscription(subscription)
        for publisher in set(node.publishers) - self._before[1]:
            node.destroy_publisher(publisher)

    @property
    def q(self):
        return self._posture(self.states[-1])

    @property
    def tool(self):
        return arm6r().pose(self.q)

    def stream(self, *twist, **named):
        """Send this twist from now on; with no arguments, zeros."""
        self._message = twist_message(*twist, **named)

    def fall_silent(self):
        self._message = None

    def wait_for_status(self, *statuses):
        """The first message from now on that has one of these."""
        self.statuses.clear()
        found = lambda: next((each for each in self.statuses if each.code in statuses), None)  # noqa: E731
        return self.graph.wait_for(found, " or ".join(status.name for status in statuses))

    def send_until(self, publisher, message, status):
        """The commands' topics are best-effort, so one that is sent during discovery may be lost."""
        timer = self.graph.stream(publisher, message, rate=20)
        try:
            return self.wait_for_status(status)
        finally:
            self.graph.node.destroy_timer(timer)

    def move(self, distance, *twist, **named):
        """Stream a twist until the tool has gone this far, stop, and return the direction that it went in."""
        start = self.tool[:3, 3]
        self.stream(*twist, **named)
        self.graph.wait_for(lambda: np.linalg.norm(self.tool[:3, 3] - start) > distance, "the tool to move")
        self.stop()
        moved = self.tool[:3, 3] - start
        return moved / np.linalg.norm(moved)

    def stop(self):
        """Send zeros until the servo is at rest and the arm's states have caught up."""
        self.stream()
        idle = self.wait_for_status(Status.IDLE, Status.POSE_REACHED)
        self.wait_for_states(0.05, since=seconds_from_msg(idle.header.stamp))

    def wait_for_states(self, seconds, since=None):
        """Times and tool positions, over this span of the arm's own clock."""
        first = len(self.states) - 1
        end = (since or self.graph.node.get_clock().now().nanoseconds * 1e-9) + seconds
        self.graph.wait_for(lambda: seconds_from_msg(self.states[-1].header.stamp) >= end, "joint states")
        times = np.array([seconds_from_msg(state.header.stamp) for state in self.states[first:]])
        postures = np.array([self._posture(state) for state in self.states[first:]])
        return times - times[0], arm6r().pose(postures)[:, :3, 3]

    def _on_state(self, state):
        if "joint1" in state.name:  # A gripper's joints may come in messages of their own.
            self.states.append(state)

    def _posture(self, state):
        positions = dict(zip(state.name, state.position, strict=True))
        return np.array([positions[name] for name in arm6r().joint_names])

    def _send(self):
        if self._message:
            self.twists.publish(self._message)


def fitted_velocity(times, points):
    """Of the line that most of the points lie on: a process that was held up makes outliers."""
    half = len(times) // 2
    return np.median((points[-half:] - points[:half]) / (times[-half:] - times[:half])[:, None], axis=0)
