"""The trajectory output on the real joint_trajectory_controller, with mock hardware and jitter in arrival.

The controller runs on a simulated clock, one cycle at a time, so the figures do not depend on the machine.
Only the last table runs in real time, with `servo_node` itself.
"""

import random
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
from arm_zoo import HEALTHY, load
from control_msgs.msg import JointTrajectoryControllerState
from geometry_msgs.msg import Twist, Vector3
from mock_control import JTC, MockControl, stamp_of, trajectory_controller, with_jitter
from output_rig import OutputRig
from rclpy.serialization import deserialize_message
from rich.table import Table
from ros_graph import Graph
from servo_client import PATIENT
from trajectory_msgs.msg import JointTrajectory

from velocity_kinematics import ServoSettings, Status, TwistCommand
from velocity_kinematics.msg import ServoStatus
from velocity_kinematics.sim.arm import SimArm
from velocity_kinematics.sim.settings import SimArmSettings

RATES = (100, 500, 1000)  # Hz
JITTER = 0.004  # s
SPEED = 0.1  # m/s
FRANKA_GAINS = {"p": 600.0, "d": 30.0}  # Those of its four large joints.


class Figures(NamedTuple):
    speed_error: float
    """The largest, as a share of the speed."""
    acceleration: float
    """The largest, as a share of the limit."""
    latency: float
    """Seconds by which the controller's setpoint trails the servo's position."""
    from_sim_arm: float
    """The largest difference between the real controller's command and that of `sim_arm`, in rad."""


def stroke(cruise, **settings):
    """The tool goes sideways, turns back, and stops. Returns the rig, and from when to when it cruises."""
    rig = OutputRig(**settings)
    rig.run(0.08, TwistCommand(linear=(0, SPEED, 0)))
    begin = rig.now
    rig.run(cruise, TwistCommand(linear=(0, SPEED, 0)))
    end = rig.now
    rig.run(0.08, TwistCommand(linear=(0, -SPEED, 0)))
    rig.run(0.1)
    return rig, begin, end


def play(graph, rig, rate, interface="position", **gains):
    """The controller's state in each cycle, and the trajectories as they arrived."""
    controllers = {JTC: trajectory_controller(interface, **gains)}
    control = MockControl(graph, controllers, rate, sim_time=True, dynamics=interface != "effort")
    control.switch(on=[JTC])
    control.stop_blending()  # As servo_node does.
    arrivals = with_jitter(rig.sent, JITTER)
    states = control.play(arrivals, rig.now)
    assert "ERROR" not in control.process.output, control.process.output
    return states, arrivals


def simulated(arm, arrivals, times, rate, **settings):
    """What `sim_arm` commands at these times."""
    sim = SimArm(arm, np.array(HEALTHY), SimArmSettings(controller_rate=rate, **settings))
    sim.advance(times[0])
    for arrival, trajectory in arrivals:
        sim.obey({"": trajectory}, sim.controllers, arrival)
    commands = []
    for now in times:
        sim.advance(now)
        commands.append(sim.setpoint().position)
    return np.array(commands)


def smoothness(graph, rate, cruise=1.0, **settings):
    rig, begin, end = stroke(cruise, **settings)
    states, arrivals = play(graph, rig, rate)
    times = np.array([stamp_of(state) for state in states])
    commands = np.array([state.output.positions for state in states])
    velocities = np.diff(commands, axis=0) / np.diff(times)[:, None]
    accelerations = np.diff(velocities, axis=0) / ((times[2:] - times[:-2]) / 2)[:, None]
    cruising = (begin < times) & (times < end)
    ways = rig.group.pose(commands[cruising])[:, 1, 3]
    reference = rig.group.pose([state.reference.positions for state in states])[cruising, 1, 3]
    servo = np.interp(
        times[cruising],
        [now for now, _ in rig.steps],
        [rig.group.pose(step.position)[1, 3] for _, step in rig.steps],
    )
    return Figures(
        np.abs(np.diff(ways) / np.diff(times[cruising]) / SPEED - 1).max(),
        (np.abs(accelerations) / rig.servo.limits.acceleration).max(),
        np.mean(servo - reference) / SPEED,
        np.abs(commands - simulated(rig.group, arrivals, times, rate)).max(),
    )


def speed_on_the_velocity_interface(graph, rate, cruise=1.0):
    """The hardware's, as a share of the command, with feedback alone."""
    rig, _, end = stroke(cruise)
    states, _ = play(graph, rig, rate, "velocity", p=20.0, ff_velocity_scale=0.0)
    first, last = (next(each for each in states if stamp_of(each) > end - before) for before in (0.1, 0.0))
    way = np.diff(rig.group.pose([first.feedback.positions, last.feedback.positions])[:, 1, 3]).item()
    return way / (stamp_of(last) - stamp_of(first)) / SPEED


def cycles_with_torque(graph, rate, cruise=1.0):
    """The share of cycles in which the effort is the gains' answer to our path. The mock does not move."""
    rig, begin, end = stroke(cruise)
    states, _ = play(graph, rig, rate, "effort", **FRANKA_GAINS)
    states = [state for state in states if begin < stamp_of(state) < end]
    times = [now + rig.output.latency for now, _ in rig.steps]
    ways, speeds = np.transpose([(step.position[0] - HEALTHY[0], step.velocity[0]) for _, step in rig.steps])
    torques = FRANKA_GAINS["p"] * (ways - speeds * rig.period / 2) + FRANKA_GAINS["d"] * speeds
    expected = np.interp([stamp_of(state) for state in states], times, torques)
    return np.isclose([state.output.effort[0] for state in states], expected, rtol=0.01).mean()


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
