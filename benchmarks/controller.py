"""The trajectory output on the real joint_trajectory_controller, on a simulated clock and in real time."""

import random
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from control_msgs.msg import JointTrajectoryControllerState
from geometry_msgs.msg import Twist, Vector3
from rclpy.serialization import deserialize_message
from rich.table import Table
from trajectory_msgs.msg import JointTrajectory

from scenarios.arms import load
from scenarios.controller import (
    JITTER,
    SPEED,
    cycles_with_torque,
    smoothness,
    speed_on_the_velocity_interface,
)
from scenarios.mock_control import JTC, MockControl, stamp_of, trajectory_controller
from scenarios.ros_graph import Graph
from velocity_kinematics import ServoSettings, Status
from velocity_kinematics.msg import ServoStatus

RATES = (100, 500, 1000)  # Hz
# s. So that a loaded machine raises no fault.
PATIENT = {"stall_timeout": 2.0, "command_timeout": 2.0, "joint_state_timeout": 2.0}


def in_real_time(graph, rate, cruise=1.5):
    """`servo_node` behind a relay that adds the jitter: the setpoint's speed error and acceleration."""
    control = MockControl(graph, {JTC: trajectory_controller(), "states": ("states", {})}, rate)
    control.switch(on=[JTC, "states"])
    control.stop_blending()  # The relay hides the controller's name from servo_node.
    graph.start("servo_node", output_topic="relay/joint_trajectory", **PATIENT)
    onward, raw = graph.publisher(JointTrajectory, f"{JTC}/joint_trajectory", 1), []

    def relay(message):
        time.sleep(random.uniform(0.0, JITTER))
        onward.publish(message)

    relayed = graph.node.create_subscription(JointTrajectory, "relay/joint_trajectory", relay, 1, raw=True)
    twists = graph.publisher(Twist, "servo_node/cmd_vel")
    statuses = graph.record(ServoStatus, "servo_node/status")
    graph.wait_for(relayed.get_publisher_count)
    graph.wait_for(lambda: len(statuses) > 20 and statuses[-1].code == Status.IDLE, "an idle servo")
    graph.node.create_subscription(
        JointTrajectoryControllerState, f"{JTC}/controller_state", raw.append, 5000, raw=True
    )
    graph.wait_for(lambda: raw)
    for speed, seconds in ((SPEED, cruise), (0.0, 1.0)):
        twists.publish(Twist(linear=Vector3(y=speed)))
        graph.spin_for(seconds)
    states = [deserialize_message(each, JointTrajectoryControllerState) for each in raw]
    times, setpoints = np.array([stamp_of(each) for each in states]), [each.reference for each in states]
    ways = load("arm6r").pose([each.positions for each in setpoints])[:, 1, 3]
    share = (ways - ways[0]) / (ways[-1] - ways[0])
    cruising = (share > 0.1) & (share < 0.9)
    errors = np.abs(np.diff(ways[cruising]) / np.diff(times[cruising]) / SPEED - 1)
    hardest = np.abs([each.accelerations for each in setpoints]).max() / ServoSettings().max_acceleration
    return np.percentile(errors, 99), errors.max(), hardest


@contextmanager
def private_graph():
    with tempfile.TemporaryDirectory() as folder:
        graph = Graph(Path(folder))
        try:
            yield graph
        finally:
            graph.close()


def in_a_graph(measure, *arguments, **settings):
    with private_graph() as graph:
        return measure(graph, *arguments, **settings)


def tables():
    title = f"joint_trajectory_controller on mock hardware, {SPEED} m/s, 0 to {JITTER * 1e3:g} ms of jitter"
    header = "controller", "stamps", "speed error (≤ 5%)", "accel. ÷ limit (≤ 1.1)", "latency (< 25 ms)"
    positions = Table(*header, "from sim_arm", title=title)
    others = Table(
        "controller", "velocity interface: speed", "effort interface: cycles with the right torque"
    )
    live = Table(
        "controller", "speed error, 99% of cycles", "the worst", "acceleration", title="In real time"
    )
    for rate in RATES:
        usual, worst, hardest = in_a_graph(in_real_time, rate)
        live.add_row(f"{rate} Hz", f"{usual:.1%}", f"{worst:.1%}", f"{hardest:.2f}")
        for stamps in ("auto", "never"):
            error, hardest, latency, difference = in_a_graph(smoothness, rate, trajectory_stamps=stamps)
            figures = f"{error:.3%}", f"{hardest:.2f}", f"{latency * 1e3:.1f} ms", f"{difference:.0e} rad"
            positions.add_row(f"{rate} Hz", stamps, *figures)
        shares = (in_a_graph(each, rate) for each in (speed_on_the_velocity_interface, cycles_with_torque))
        others.add_row(f"{rate} Hz", *(f"{share:.1%}" for share in shares))
    return positions, others, live
