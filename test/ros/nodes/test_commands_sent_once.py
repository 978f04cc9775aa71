"""Paths, poses and joint targets arrive once, from reliable and from best-effort publishers."""

import numpy as np
import pytest

from scenarios import hands

pytest.importorskip("rclpy", reason="needs ROS 2")

from geometry_msgs.msg import PoseStamped
from nav_msgs.msg import Path
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.serialization import serialize_message
from rclpy.time import Time
from sensor_msgs.msg import JointState
from servo_client import ARRIVED, PATIENT, SIM_ARM, ServoClient, pose_message
from servo_rig import START, Rig
from std_srvs.srv import SetBool

from velocity_kinematics import InputError, Status
from velocity_kinematics.model.se3 import make_pose
from velocity_kinematics.ros.nodes.servo.paths import read_path
from velocity_kinematics.ros.reliable import Copies

# With this name a path of 5,000 poses outgrows the buffers of shared memory, as it does those of UDP anyway.
LONG_NAME = "/" * 200 + "base_link"


@pytest.fixture(scope="module")
def client(module_graph):
    module_graph.start("sim_arm", **SIM_ARM)
    module_graph.start("servo_node", urdf_file="arm6r", rate=100, accumulate_poses=True, **PATIENT)
    client = ServoClient(module_graph)
    client.wait_for_status(Status.IDLE)
    return client


def shift(x, y, z):
    return make_pose(np.eye(3), (x, y, z))


def arrives(client, pose):
    client.graph.wait_for(lambda: np.allclose(client.tool, pose, atol=ARRIVED), "the tool", timeout=20.0)
    client.wait_for_status(Status.POSE_REACHED, Status.PATH_DONE)
    client.graph.wait_for(lambda: np.ptp(client.wait_for_states(0.1)[1], axis=0).max() < 1e-8, "it to rest")


def test_large_paths_arrive(client):
    paths = client.graph.publisher(Path, "servo_node/path_cmds", subscribers=2)
    poses = np.linspace(client.tool, shift(0, 0, 0.01) @ client.tool, 5000)
    messages = [pose_message(pose, LONG_NAME) for pose in poses]
    for way in (1, -1):
        paths.publish(Path(poses=messages[::way]))
        arrives(client, poses[::way][-1])


@pytest.mark.parametrize("later", ["pose", "pause"])
def test_what_comes_while_a_path_is_being_read_wins(client, later):
    graph, start = client.graph, client.tool
    paths = graph.publisher(Path, "servo_node/path_cmds", subscribers=2)
    poses = graph.publisher(PoseStamped, "servo_node/pose_target_cmds", subscribers=2)
    paths.publish(Path(poses=[pose_message(shift(0, 0, 0.05) @ start)] * 5000))
    graph.spin_for(0.03)
    if later == "pose":
        poses.publish(pose_message(start))
    else:
        for paused in (True, False):
            graph.call(SetBool, "servo_node/pause_servo", SetBool.Request(data=paused))
    graph.spin_for(1.0)
    np.testing.assert_allclose(client.tool, start, atol=0.01)


@pytest.mark.parametrize("frame", ["", "tool0", "base_link", "link3"])
def test_a_path_s_poses_are_placed_by_their_frames_and_timed_by_their_stamps(frame):
    rig = Rig()
    frames, stamps = ["link1", "", "base_link", "tool0"], 5e8 + np.array([0.5, 1.0, 1.25, 2.0])
    poses = hands.displaced(np.eye(4), np.random.default_rng(0).normal(size=(4, 6)))
    message = Path(poses=[pose_message(*each) for each in zip(poses, frames, strict=True)])
    message.header.frame_id = frame
    for each, stamp in zip([message, *message.poses], [5e8, *stamps], strict=True):
        each.header.stamp = Time(nanoseconds=round(stamp * 4) * 250_000_000).to_msg()
    rig.submit(read_path(serialize_message(message)))
    rig.run(rig.period)
    command = rig.supervisor.runner.commands["tool0"]
    placed = [rig.frames.base_T_frame(name or frame, np.array(START), rig.now) for name in frames]
    np.testing.assert_allclose(command.poses, placed @ poses, atol=1e-9)
    np.testing.assert_allclose(command.times - rig.servo.time, stamps - 5e8, atol=0.05)


def test_a_path_that_is_cut_off_or_holds_no_pose_is_refused():
    message = Path(poses=[pose_message(np.eye(4)), pose_message(np.eye(4))])
    with pytest.raises(InputError, match="cannot be read"):
        read_path(serialize_message(message)[:-20])
    message.poses[1].pose.orientation.w = 0.0
    with pytest.raises(InputError, match="quaternion of pose 1 is zero"):
        read_path(serialize_message(message))
    message.poses[0].pose.position.x = np.nan
    with pytest.raises(InputError, match="pose 0 holds NaN"):
        read_path(serialize_message(message))


@pytest.mark.parametrize(("policy", "matched"), [("RELIABLE", 2), ("BEST_EFFORT", 1)])
def test_a_relative_move_counts_once_each_time_that_it_is_sent(client, policy, matched):
    qos = QoSProfile(depth=1, reliability=ReliabilityPolicy[policy])
    poses = client.graph.publisher(PoseStamped, "servo_node/pose_target_cmds", qos, matched)
    client.graph.spin_for(0.5)  # The node learns of a best-effort publisher in its own time.
    start = client.tool
    for count in (1, 2):
        poses.publish(pose_message(shift(0.005, 0, 0), "tool0"))
        arrives(client, start @ shift(0.005 * count, 0, 0))
        client.graph.spin_for(0.3)
    np.testing.assert_allclose(client.tool, start @ shift(0.01, 0, 0), atol=ARRIVED)


def test_joint_targets_are_subscribed_to_in_both_ways(client):
    client.graph.publisher(JointState, "servo_node/joint_target_cmds", subscribers=2)
    found = client.graph.node.get_subscriptions_info_by_topic("/servo_node/joint_target_cmds")
    policies = {each.qos_profile.reliability for each in found}
    assert policies == {ReliabilityPolicy.RELIABLE, ReliabilityPolicy.BEST_EFFORT}


@pytest.mark.parametrize(
    ("arrivals", "taken"),
    [("aA", "a"), ("Aa", "a"), ("aAAa", "aa"), ("aa", "aa"), ("abAB", "ab"), ("bAB", "bab")],
)
def test_each_message_is_taken_once_and_the_newest_last(arrivals, taken):
    """A capital is the reliable copy."""
    copies = Copies()
    new = [each.lower() for each in arrivals if copies.is_new(each.lower().encode(), each.isupper(), 0.0)]
    assert "".join(new) == taken


def test_a_far_stream_stays_in_the_status(client):
    start, graph = client.tool, client.graph
    timer = graph.stream(graph.publisher(PoseStamped, "servo_node/pose_stream"), pose_message(np.eye(4)), 30)
    client.wait_for_status(Status.STREAM_TOO_FAR)
    graph.spin_for(1.5)
    assert "stream_start_distance" in client.wait_for_status(Status.STREAM_TOO_FAR).message
    timer.cancel()
    np.testing.assert_allclose(client.tool, start, atol=1e-6)
