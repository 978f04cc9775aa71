"""`servo_node` and `sim_arm` with bad parameters, late partners, untidy joint states and simulated time."""

import math
import signal
import sys

import numpy as np
import pytest

pytest.importorskip("rclpy", reason="needs ROS 2")

import rclpy
from geometry_msgs.msg import TwistStamped, WrenchStamped
from rclpy.qos import qos_profile_sensor_data
from rclpy.time import Time
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState
from servo_client import PATIENT, SIM_ARM, ServoClient, twist_message
from servo_rig import START, arm6r
from std_msgs.msg import Float64MultiArray, String
from trajectory_msgs.msg import JointTrajectory

from velocity_kinematics import InputError, Status, bundled_urdf
from velocity_kinematics.msg import ServoStatus
from velocity_kinematics.ros.arm_node import LATCHED
from velocity_kinematics.ros.startup import ConfiguredNode
from velocity_kinematics.ros.workcell_parameters import declare_workcell

BAD_PARAMETERS = [
    ("servo_node", {"output": "torque"}, "Choices: trajectory, position, velocity"),
    ("servo_node", {"output_topic": "no spaces"}, "output_topic"),
    ("servo_node", {"max_linear_sped": 0.01}, "did you mean 'max_linear_speed'"),
    ("servo_node", {"workcell.spheres.hand": [0.0, 0.0, 0.0, 0.1]}, "hand"),
    ("sim_arm", {"initial_positions": [0.0]}, "initial_positions must have 6 values"),
]


def test_a_bad_parameter_ends_the_start_with_one_line(graph):
    processes = [graph.start(node, urdf_file="arm6r", **values) for node, values, _ in BAD_PARAMETERS]
    for process, (node, _, cause) in zip(processes, BAD_PARAMETERS, strict=True):
        assert process.wait() == 2
        assert process.output.startswith(f"{node}: "), process.output
        assert cause in process.output
        assert process.output.count("\n") == 1


def workcell_of(graph, values):
    overrides = [rclpy.Parameter(f"workcell.{name}", value=value) for name, value in values.items()]
    node = ConfiguredNode("cell", context=graph.context, parameter_overrides=overrides)
    try:
        return declare_workcell(node)
    finally:
        node.destroy_node()


def test_the_workcell_s_parameters(graph):
    values = {
        "planes.floor": [0, 0, 1, 0, 0, 2],
        "boxes.bin": [1.0, 2.0, 3.0, 0.4, 0.2, 0.2, 0.0, 0.0, math.pi / 2],
        "spheres.link3": [0.0, 0.0, 0.1, 0.05, 0.2, 0.0, 0.0, 0.06],
    }
    cell = workcell_of(graph, values)
    clearances = {each.name: each.clearance(np.array([1.0, 2.5, 3.0]))[0] for each in cell.obstacles}
    assert clearances == pytest.approx({"floor": 2.0, "bin": 0.3})
    assert [(s.link, s.radius, s.centre[0]) for s in cell.spheres] == [
        ("link3", 0.05, 0),
        ("link3", 0.06, 0.2),
    ]
    for name, cause in [("planes.floor", "not 3 numbers"), ("plane.floor", "Kinds: planes, boxes, spheres")]:
        with pytest.raises(InputError, match=cause):
            workcell_of(graph, {name: [0.0, 0.0, 1.0]})


def test_it_waits_for_its_partners_and_takes_joint_states_as_they_come(graph):
    servo = graph.start("servo_node", output="position", output_topic="arm/commands", **PATIENT)
    graph.node.create_publisher(String, "robot_description", LATCHED).publish(
        String(data=bundled_urdf("arm6r").read_text())
    )
    statuses, names = graph.record(ServoStatus, "servo_node/status"), arm6r().joint_names
    graph.stream(
        graph.publisher(TwistStamped, "servo_node/delta_twist_cmds"), twist_message((0, 0, 0.02)), 50
    )
    q = list(START)

    def part(indices, velocity):
        position = [0.02, *(q[index] for index in indices)]
        return JointState(name=["finger", *(names[i] for i in indices)], position=position, velocity=velocity)

    graph.stream(graph.publisher(JointState, "joint_states"), lambda: part([3, 0, 2], []))
    graph.wait_for(
        lambda: "waiting for joint2, joint5, joint6 on /joint_states" in servo.output, "a reminder"
    )
    graph.wait_for(lambda: statuses, "a status")
    assert statuses[-1].code == Status.NO_JOINT_STATES
    assert math.isnan(statuses[-1].sigma_min)

    graph.node.create_subscription(
        Float64MultiArray, "arm/commands", lambda command: q.__setitem__(slice(None), command.data), 1
    )
    best_effort = graph.node.create_publisher(JointState, "joint_states", qos_profile_sensor_data)
    wrist = graph.stream(best_effort, lambda: part([5, 1, 4], [math.nan] * 4))
    start = arm6r().pose(START)[:3, 3]
    graph.wait_for(lambda: arm6r().pose(q)[2, 3] > start[2] + 0.005, "the tool to rise")
    np.testing.assert_allclose(arm6r().pose(q)[:2, 3], start[:2], atol=1e-4)

    assert graph.set_parameters("servo_node", joint_state_timeout=0.5).successful
    wrist.cancel()
    graph.wait_for(lambda: statuses[-1].message.endswith("states: joint2, joint5, joint6"), "the fault")


def test_simulated_time_that_pauses_or_jumps_back(graph):
    graph.start("sim_arm", **SIM_ARM, use_sim_time=True)
    servo = graph.start("servo_node", urdf_file="arm6r", output="velocity", use_sim_time=True, **PATIENT)
    clock = {"now": 100.0}

    def tick():
        clock["now"] += 0.01
        return Clock(clock=Time(seconds=clock["now"]).to_msg())

    ticking = graph.stream(graph.publisher(Clock, "/clock", subscribers=2), tick)
    client = ServoClient(graph, output="velocity")

    def assert_moves():
        start = client.tool[1, 3]
        client.stream((0, 0.05, 0))
        client.wait_for_status(Status.OK)
        graph.wait_for(lambda: client.tool[1, 3] > start + 0.005, "the tool to move")

    assert_moves()
    ticking.cancel()
    assert "stands still" in client.wait_for_status(Status.CLOCK).message
    graph.wait_for(lambda: not any(client.commands[-1].data), "a velocity of zero")
    ticking.reset()
    assert_moves()

    clock["now"] = 1.0
    graph.wait_for(lambda: any("jumped back" in status.message for status in client.statuses), "the jump")
    assert_moves()

    ticking.cancel()
    assert servo.stop(signal.SIGTERM) == 0
    graph.wait_for(lambda: not any(client.commands[-1].data), "a velocity of zero")


CRASH = """
from velocity_kinematics import Servo
from velocity_kinematics.ros.nodes.servo_node import main
step = Servo.step
def failing(servo, *arguments, **options):
    assert abs(servo.velocity).max() < 0.2, "unforeseen"
    return step(servo, *arguments, **options)
Servo.step = failing
main()
"""


def test_even_an_unforeseen_error_leaves_no_velocity_in_force(graph):
    graph.start("sim_arm", **SIM_ARM)
    parameters = ["-p", "urdf_file:=arm6r", "-p", "output:=velocity"]
    servo = graph.run([sys.executable, "-c", CRASH, "--ros-args", *parameters])
    client = ServoClient(graph, output="velocity")
    graph.processes.remove(servo)  # Else the graph would take its traceback for a failure of this test.
    client.stream((0, 0.2, 0))
    graph.wait_for(lambda: not servo.running, "the error")
    assert "unforeseen" in servo.output
    client.wait_for_states(0.1)
    assert any(client.commands[-2].data)
    assert not any(client.commands[-1].data)


def test_sim_arm_starts_at_zeros_feels_its_surface_and_survives_a_bad_trajectory(graph):
    surface = {"surface_stiffness": 1e4, "surface_point": [0.0, 0.0, 0.3005]}
    sim = graph.start("sim_arm", urdf_file="arm6r", initial_positions=[0] * 6, frame_prefix="a/", **surface)
    states, wrenches = (
        graph.record(JointState, "joint_states"),
        graph.record(WrenchStamped, "servo_node/wrench"),
    )
    trajectories = graph.publisher(JointTrajectory, "joint_trajectory_controller/joint_trajectory")
    graph.stream(trajectories, JointTrajectory(joint_names=arm6r().joint_names), 20)
    graph.wait_for(lambda: "rejected a trajectory command: it has no points" in sim.output, "the refusal")
    states.clear()
    graph.wait_for(lambda: states and wrenches, "states and wrenches")
    assert list(states[-1].position) == [0.0] * 6
    assert wrenches[-1].header.frame_id == "a/tool0"
    assert wrenches[-1].wrench.force.y == pytest.approx(5.0)  # At zeros, the tool's y points up.
