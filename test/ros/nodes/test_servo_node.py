"""The topics, service and parameters of one `servo_node`, in a namespace and with a prefixed TF tree."""

import math
import signal

import numpy as np
import pytest

pytest.importorskip("rclpy", reason="needs ROS 2")

from builtin_interfaces.msg import Time
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from geometry_msgs.msg import PoseStamped, TransformStamped, Twist, Vector3
from rcl_interfaces.srv import DescribeParameters
from servo_client import ARRIVED, PATIENT, SIM_ARM, ServoClient, fitted_velocity, pose_message, twist_message
from servo_rig import START, arm6r
from std_srvs.srv import SetBool

from velocity_kinematics import Status, analyze, bundled_urdf
from velocity_kinematics.ros.conversions import quaternion_to_msg

HOME = arm6r().pose(START)
FLOOR = HOME[2, 3].item() - 0.06
YAWED = [[0, -1, 0], [1, 0, 0], [0, 0, 1]]
HEAD = """<link name="head"/><joint name="neck" type="revolute"><parent link="base_link"/><child link="head"/>
<axis xyz="0 0 1"/><limit lower="1.5708" upper="2" velocity="1"/></joint></robot>"""


@pytest.fixture(scope="module")
def servo(module_graph):
    urdf, limits = module_graph.folder / "arm.urdf", module_graph.folder / "joint_limits.yaml"
    urdf.write_text(bundled_urdf("arm6r").read_text().replace("</robot>", HEAD))
    limits.write_text("joint_limits:\n  joint6: {has_velocity_limits: true, max_velocity: !degrees 30}\n")
    shared = {"urdf_file": urdf, "frame_prefix": "left/"}
    module_graph.start("sim_arm", "left", **SIM_ARM | shared, publish_other_joints=True)
    workcell = {"workcell.planes.table": [0.0, 0.0, FLOOR, 0.0, 0.0, 1.0]}
    return module_graph.start(
        "servo_node", "left", **shared, **PATIENT, **workcell, rate=125, joint_limits_file=limits
    )


@pytest.fixture(scope="module")
def shared_client(module_graph, servo):
    client = ServoClient(module_graph, "/left")
    client.poses = module_graph.publisher(PoseStamped, f"{client.node}/pose_target_cmds")
    return client


@pytest.fixture
def client(shared_client):
    """At home and at rest, under a stream of zeros."""
    shared_client.stream()
    shared_client.send_until(shared_client.poses, pose_message(HOME), Status.POSE_REACHED)
    shared_client.stop()
    return shared_client


def test_one_pose_message_is_enough_and_the_status_says_when_it_is_reached(client):
    target = HOME.copy()
    target[:3, 3] += (0.01, -0.03, 0.02)
    client.poses.publish(pose_message(target, "left/base_link"))
    client.graph.wait_for(lambda: np.allclose(client.tool, target, atol=ARRIVED), "the tool to arrive")
    client.stop()
    status = client.wait_for_status(Status.POSE_REACHED)
    assert (status.header.frame_id, status.message, status.scale) == ("left/base_link", "pose reached", 1.0)
    assert status.sigma_min == pytest.approx(analyze(arm6r(), client.q).singular_values[-1], rel=1e-3)


@pytest.mark.parametrize(
    ("frame", "stamp", "direction"),
    [
        ("", 0, (1, 0, 0)),
        ("left/tool0", 5, HOME[:3, 0]),
        ("/left/tool0", 2_100_000_000, HOME[:3, 0]),
        ("left/head", 0, (0, 1, 0)),
    ],
)
def test_a_twist_in_any_link_is_carried_out_whatever_its_stamp(client, frame, stamp, direction):
    moved = client.move(0.005, (0.05, 0, 0), frame=frame, stamp=Time(sec=stamp))
    np.testing.assert_allclose(moved, direction, atol=0.01)


def test_cmd_vel_is_in_the_command_frame_and_times_out(client):
    graph = client.graph
    assert graph.set_parameters(client.node, command_frame="left/tool0", command_timeout=0.2).successful
    twists, start = graph.publisher(Twist, f"{client.node}/cmd_vel"), client.tool[:3, 3]
    client.send_until(twists, Twist(linear=Vector3(y=0.05)), Status.OK)
    assert client.wait_for_status(Status.COMMAND_TIMEOUT).message.endswith("cmd_vel")
    client.wait_for_states(0.2)
    assert graph.set_parameters(client.node, command_frame="", **PATIENT).successful
    moved = client.tool[:3, 3] - start
    np.testing.assert_allclose(moved / np.linalg.norm(moved), HOME[:3, 1], atol=0.01)


def test_an_unknown_frame_is_named_in_the_status_and_diagnostics_and_once_in_the_log(client, servo):
    diagnostics = client.graph.record(DiagnosticArray, "/diagnostics")
    client.stream((0.05, 0, 0), frame="nowhere")
    assert client.wait_for_status(Status.UNKNOWN_FRAME).message == "unknown frame: 'nowhere'"
    client.graph.wait_for(lambda: diagnostics and "nowhere" in diagnostics[-1].status[0].message, "an error")
    assert diagnostics[-1].status[0].level == DiagnosticStatus.ERROR
    assert diagnostics[-1].status[0].name == "left/servo_node: servo"
    client.wait_for_states(0.2)
    assert servo.output.count("nowhere") == 1
    np.testing.assert_allclose(client.tool, HOME, atol=ARRIVED)


@pytest.mark.parametrize("cause", ["NaN", "infinity", "quaternion is zero"])
def test_a_bad_message_brakes_the_arm_and_the_status_says_why(client, cause):
    client.stream((0, 0.02, 0))
    client.wait_for_status(Status.OK)
    client.fall_silent()
    if cause == "quaternion is zero":
        publisher, message = client.poses, PoseStamped()
        message.pose.orientation.w = 0.0
    else:
        publisher, message = client.twists, twist_message((math.nan if cause == "NaN" else math.inf, 0, 0))
    assert cause in client.send_until(publisher, message, Status.INVALID_COMMAND).message
    client.graph.wait_for(lambda: not any(client.commands[-1].points[-2].velocities), "a command of rest")


def test_a_pause_holds_the_arm_until_it_is_resumed(client):
    def pause(data):
        assert client.graph.call(SetBool, f"{client.node}/pause_servo", SetBool.Request(data=data)).success

    pause(True)
    client.commands.clear()
    client.stream((0, 0.05, 0))
    client.wait_for_status(Status.PAUSED)
    client.wait_for_states(0.2)
    sent = list(client.commands)
    pause(False)  # Or a failure would hold up the other tests of this node.
    assert not sent
    client.wait_for_status(Status.OK)


def test_a_backlog_is_not_replayed(client, servo):
    client.fall_silent()
    assert client.graph.set_parameters(client.node, stall_timeout=0.05, command_timeout=0.1).successful
    servo.signal(signal.SIGSTOP)
    client.commands.clear()
    for _ in range(20):
        client.twists.publish(twist_message((0, 0.2, 0)))
        client.graph.spin_for(0.02)
    servo.signal(signal.SIGCONT)
    client.wait_for_states(0.5)
    assert client.graph.set_parameters(client.node, **PATIENT).successful
    assert not client.commands


def test_a_speed_limit_changes_while_it_moves_and_a_bad_value_is_refused(client):
    graph = client.graph
    client.stream((0, 0.05, 0))
    client.wait_for_status(Status.OK)
    for bad, reason in [
        ({"max_linear_speed": -1}, "max_linear_speed"),
        ({"law": "dampd"}, "did you mean 'damped'"),
        ({"max_acceleration": [1.0, 2.0]}, "6 joints"),
        ({"rate": 500}, "read-only"),
    ]:
        result = graph.set_parameters(client.node, **bad)
        assert not result.successful
        assert reason in result.reason
    assert graph.set_parameters(client.node, max_linear_speed=0.02, pose_gain=15).successful
    assert client.wait_for_status(Status.SPEED_LIMIT).scale < 1.0
    client.wait_for_states(0.1)
    assert fitted_velocity(*client.wait_for_states(0.5))[1] == pytest.approx(0.02, rel=0.05)
    assert graph.set_parameters(client.node, max_linear_speed=0.25).successful


def test_parameters_have_descriptors_with_ranges(client):
    request = DescribeParameters.Request(names=["speed_override", "command_timeout"])
    described = client.graph.call(DescribeParameters, f"{client.node}/describe_parameters", request)
    override, timeout = described.descriptors
    assert (override.floating_point_range[0].from_value, override.floating_point_range[0].to_value) == (0, 1)
    assert timeout.description.endswith("[s]")


def test_the_workcell_and_the_limits_file_are_in_force(client):
    client.stream((0, 0, -0.2))
    assert "table" in client.wait_for_status(Status.WORKCELL).message
    client.graph.wait_for(lambda: client.tool[2, 3] < FLOOR + 0.002, "the tool to reach the table")
    assert client.wait_for_states(0.2)[1][:, 2].min() > FLOOR - 1e-3
    client.stream(angular=(0, 0, 0.9), frame="left/tool0")
    assert client.wait_for_status(Status.VELOCITY_LIMIT).message.endswith("joint6")


def test_two_arms_in_two_namespaces_do_not_disturb_each_other(client):
    graph = client.graph
    others = [
        graph.start("sim_arm", "right", **SIM_ARM),
        graph.start("servo_node", "right", urdf_file="arm6r", **PATIENT),
    ]
    right = ServoClient(graph, "/right")
    right.stop()
    right.stream((0, 0, 0.03))
    np.testing.assert_allclose(client.move(0.02, (0, 0.05, 0)), (0, 1, 0), atol=0.01)
    graph.wait_for(lambda: right.tool[2, 3] > HOME[2, 3] + 0.005, "the right arm to rise")
    np.testing.assert_allclose(right.tool[:2, 3], HOME[:2, 3], atol=1e-3)

    # A killed servo leaves its arm at rest. That is tried here, because this one is not needed any more.
    others[1].signal(signal.SIGKILL)
    graph.wait_for(lambda: not any(right.states[-1].velocity), "the arm to stop")
    assert any(right.commands[-1].points[-2].velocities)
    right.close()
    others[0].stop()


def test_a_jog_moves_the_joints_that_it_names(client):
    messages = pytest.importorskip("control_msgs.msg", reason="needs control_msgs, which the wheels lack")
    jogs = client.graph.publisher(messages.JointJog, f"{client.node}/delta_joint_cmds")
    before = client.q
    client.send_until(jogs, messages.JointJog(joint_names=["joint4"], velocities=[0.2]), Status.OK)
    client.graph.wait_for(lambda: client.q[3] > before[3] + 0.02, "joint4 to turn")
    np.testing.assert_allclose(np.delete(client.q, 3), np.delete(before, 3), atol=1e-6)
    message = messages.JointJog(joint_names=["joint4"], displacements=[0.1])
    assert "displacements" in client.send_until(jogs, message, Status.INVALID_COMMAND).message


def transform(parent, child, rotation, stamp=None):
    message = TransformStamped(child_frame_id=child)
    message.header.frame_id, message.header.stamp = parent, stamp or Time()
    message.transform.rotation = quaternion_to_msg(rotation)
    return message


def test_static_tf_frames_above_the_base_and_on_the_tool(client):
    tf2_ros = pytest.importorskip("tf2_ros", reason="needs tf2_ros, which the wheels lack")
    broadcaster = tf2_ros.StaticTransformBroadcaster(client.graph.node)
    now = client.graph.node.get_clock().now().to_msg()
    now.sec -= 100  # A static transform is never stale.
    broadcaster.sendTransform(
        [transform("map", "left/base_link", YAWED, now), transform("left/tool0", "probe", YAWED, now)]
    )
    np.testing.assert_allclose(client.move(0.005, (0.05, 0, 0), frame="/map"), (0, -1, 0), atol=0.01)
    np.testing.assert_allclose(client.move(0.005, (0.05, 0, 0), frame="probe"), HOME[:3, 1], atol=0.01)


@pytest.mark.parametrize("clock_offset", [0, -1000])
def test_a_moving_tf_frame_is_followed_until_its_transform_is_stale(client, clock_offset):
    tf2_ros = pytest.importorskip("tf2_ros", reason="needs tf2_ros, which the wheels lack")
    node, frame, rotation = client.graph.node, f"turntable{-clock_offset}", np.eye(3)
    broadcaster = tf2_ros.TransformBroadcaster(node)

    def broadcast():
        stamp = node.get_clock().now().to_msg()
        stamp.sec += clock_offset
        broadcaster.sendTransform(transform("left/base_link", frame, rotation, stamp))

    timer = node.create_timer(0.02, broadcast)
    client.stream((0.03, 0, 0), frame=frame)
    client.graph.wait_for(lambda: client.tool[0, 3] > HOME[0, 3] + 0.005, "a move along x")
    rotation = YAWED
    client.graph.wait_for(lambda: client.tool[1, 3] > HOME[1, 3] + 0.005, "a move along y")
    node.destroy_timer(timer)
    assert frame in client.wait_for_status(Status.STALE_TRANSFORM).message
