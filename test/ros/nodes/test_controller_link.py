"""The messages that the controllers get, and several controllers over DDS."""

import math

import numpy as np
import pytest

pytest.importorskip("rclpy", reason="needs ROS 2")

from geometry_msgs.msg import Twist, Vector3
from rclpy.serialization import deserialize_message, serialize_message
from sensor_msgs.msg import JointState
from servo_client import PATIENT
from trajectory_msgs.msg import JointTrajectory

from scenarios.output_rig import SIDEWAYS, OutputRig
from velocity_kinematics import InputError, Status, Tree, bundled_urdf
from velocity_kinematics.control.tail import Waypoint
from velocity_kinematics.msg import ServoStatus
from velocity_kinematics.ros.nodes.servo.controllers import CommandWriter
from velocity_kinematics.runtime.outputs.senders import Trajectory
from velocity_kinematics.runtime.outputs.settings import Controller

TIPS = ["left_hand", "right_hand"]


def nanoseconds(time):
    return time.sec * 10**9 + time.nanosec


def test_each_message_holds_its_own_points_to_the_nanosecond(module_graph):
    rig = OutputRig()
    rig.run(0.1, SIDEWAYS)
    rig.run(0.1)
    writer = CommandWriter(module_graph.node, rig.output.controllers[0])
    for _, commands in rig.sent:
        trajectory = commands[""]._replace(stamp=1.8e9)
        message = deserialize_message(serialize_message(writer.message(trajectory)), JointTrajectory)
        start = nanoseconds(message.header.stamp) - 18 * 10**17
        for point, waypoint in zip(message.points, trajectory.points, strict=True):
            assert start + nanoseconds(point.time_from_start) == round(waypoint.time * 1e9)
            assert (list(point.positions), list(point.velocities)) == (
                waypoint.positions,
                waypoint.velocities,
            )


def test_a_window_that_begins_before_the_start_of_time_still_has_a_stamp(module_graph):
    writer = CommandWriter(module_graph.node, Controller("", "young", ("a",), "trajectory"))
    message = writer.message(Trajectory(0.001, [Waypoint(-0.002, [0.0], [0.0])], []))
    assert nanoseconds(message.header.stamp) > 0
    assert nanoseconds(message.header.stamp) + nanoseconds(message.points[0].time_from_start) == -(10**6)


@pytest.mark.parametrize(
    ("kind", "command"),
    [
        ("velocity", np.array([math.inf])),
        ("trajectory", Trajectory(1.0, [], [Waypoint(0.0, [0.0], [math.nan])])),
        ("trajectory", Trajectory(math.nan, [], [Waypoint(0.0, [0.0], [0.0])])),
    ],
)
def test_nothing_that_is_not_finite_becomes_a_message(module_graph, kind, command):
    with pytest.raises(InputError, match="NaN or infinity"):
        CommandWriter(module_graph.node, Controller("", kind, ("a",), kind)).message(command)


def test_three_controllers_move_a_tree_in_step_at_the_slider_s_speed(graph):
    tree = Tree.from_urdf_file(bundled_urdf("two_arms"), tips=TIPS)
    names = tree.joint_names
    joints = {"waist": names[:1], "left": names[1:8], "right": names[8:]}
    shared = {"urdf_file": "two_arms", "tip_links": TIPS}
    shared["controllers"] = {name: {"joints": own} for name, own in joints.items()}
    sim = graph.start("sim_arm", **shared, rate=50, controller_rate=250, speed_scaling=0.5)
    graph.start("servo_node", **shared, **PATIENT, rate=100)
    states, statuses = (
        graph.record(JointState, "joint_states"),
        graph.record(ServoStatus, "servo_node/status"),
    )
    sent = [graph.record(JointTrajectory, f"{name}/joint_trajectory") for name in joints]
    twists = graph.publisher(Twist, "servo_node/left_hand/cmd_vel")
    graph.wait_for(lambda: states, "joint states")

    def moved(tip):
        return (tree.pose(states[-1].position, tip) - tree.pose(states[0].position, tip))[:3, 3]

    graph.stream(twists, Twist(linear=Vector3(z=0.05)), rate=20)
    graph.wait_for(lambda: statuses and statuses[-1].code == Status.SPEED_SCALING, "the slider")
    assert "50%" in statuses[-1].message
    graph.wait_for(lambda: moved("left_hand")[2] > 0.01 and min(map(len, sent)) > 20, "the left hand")
    assert np.linalg.norm(moved("right_hand")) < 1e-3
    ends = [
        {nanoseconds(m.header.stamp) + nanoseconds(m.points[-1].time_from_start) for m in each}
        for each in sent
    ]
    assert len(set.intersection(*ends)) >= 10
    assert "its joints" not in sim.output


def test_a_joint_in_no_controller_stops_the_start(graph):
    servo = graph.start(
        "servo_node", urdf_file="arm6r", controllers={"arm": {"joints": ["joint1", "joint2"]}}
    )
    assert servo.wait() == 2
    assert "no controller has joint3, joint4, joint5, joint6: controllers.arm.joints" in servo.output
