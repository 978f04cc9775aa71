"""The jobs' launch files, with the real `ros2 launch`, teleoperation nodes, TF and `ros2 bag`."""

import os
import signal
import socket
import struct
import sys

import numpy as np
import pytest

pytest.importorskip("launch_ros", reason="needs launch_ros, which the ROS 2 wheels lack")

from ament_index_python import get_packages_with_prefixes
from geometry_msgs.msg import PoseStamped, TransformStamped, Twist, WrenchStamped
from job_client import ROOT, wrench_message
from job_rig import CAMERA
from rclpy.time import Time
from sensor_msgs.msg import Joy
from servo_client import LENIENT, PATIENT, ServoClient, pose_message
from servo_rig import arm6r
from std_srvs.srv import SetBool, Trigger
from tf2_ros import Buffer, StaticTransformBroadcaster, TransformBroadcaster, TransformListener

from velocity_kinematics import Status
from velocity_kinematics.demo.figures import aim_error
from velocity_kinematics.model.links import Links
from velocity_kinematics.msg import ServoState
from velocity_kinematics.ros.conversions import (
    pose_from_msg,
    transform_from_msg,
    twist_from_msg,
    vector_to_msg,
    wrench_from_msg,
)

START_BUTTON, LEFT_SHOULDER, RIGHT_SHOULDER = 6, 9, 10


def require(package):
    if package not in get_packages_with_prefixes():
        pytest.skip(f"needs {package}")


def launch_command(file, **arguments):
    words = [f"{name}:={value}" for name, value in arguments.items()]
    return ["ros2", "launch", "velocity_kinematics", file, "launch_rviz:=false", *words]


def connect(graph, namespace=""):
    client = ServoClient(graph, namespace)
    assert graph.set_parameters(client.node, **PATIENT, wrench_timeout=2.0).successful
    return client


def wait_for_twist(graph, twists, expected):
    """(ω, v) on `cmd_vel`."""
    twists.clear()
    graph.wait_for(lambda: any(np.allclose(twist_from_msg(each), expected) for each in twists), expected)


def wait_for_motion(client, direction):
    start = client.tool[:3, 3]
    client.graph.wait_for(lambda: (client.tool[:3, 3] - start) @ direction > 0.01, "the tool to move")


def test_a_gamepad_drives_six_axes_but_only_while_a_shoulder_button_is_held(graph):
    require("teleop_twist_joy")
    graph.run(launch_command("teleop.launch.py", device="gamepad", launch_joy="false", namespace="left"))
    client, twists = connect(graph, "/left"), graph.record(Twist, "left/servo_node/cmd_vel")
    joy = Joy(axes=[0.25, 0.5, -0.5, 1.0, 0.0, 0.0])
    graph.stream(graph.publisher(Joy, "left/joy"), joy, rate=50)

    def hold(*buttons):
        joy.buttons = [int(index in buttons) for index in range(21)]

    hold()
    graph.spin_for(0.3)
    assert client.commands == []
    home = client.q
    hold(LEFT_SHOULDER)
    wait_for_twist(graph, twists, [0, 0, 0, 0.05, 0.025, 0.1])
    wait_for_motion(client, [0, 0, 1])
    hold(RIGHT_SHOULDER)
    wait_for_twist(graph, twists, [-0.1, 0.2, -0.2, 0, 0, 0])
    joy.axes = [0.0] * 6
    hold(LEFT_SHOULDER, START_BUTTON)
    graph.wait_for(lambda: np.allclose(client.q, home, atol=1e-3), "the way home")


def test_a_stream_moves_the_tool_only_under_the_clutch(graph):
    graph.run(launch_command("teleop.launch.py", device="stream", stream_topic="/vr/pose"))
    client, states, hand = connect(graph), graph.record(ServoState, "servo_node/state"), np.eye(4)
    graph.stream(graph.publisher(PoseStamped, "/vr/pose"), lambda: pose_message(hand), rate=30)
    graph.spin_for(0.3)
    assert client.commands == []
    assert graph.call(SetBool, "servo_node/clutch", SetBool.Request(data=True)).success
    graph.wait_for(lambda: states and states[-1].command == ServoState.STREAM, "the stream")
    hand[2, 3] = 0.02
    wait_for_motion(client, [0, 0, 1])


def test_a_spacemouse_drives_six_axes(graph, tmp_path_factory):
    require("spacenav")
    path = graph.environment["SPNAV_SOCKET"] = str(tmp_path_factory.mktemp("s") / "s")
    with socket.socket(socket.AF_UNIX) as daemon:
        daemon.bind(path)
        daemon.listen()
        daemon.settimeout(60.0)
        graph.run(launch_command("teleop.launch.py", device="spacemouse"))
        with daemon.accept()[0] as device:
            client, twists = connect(graph), graph.record(Twist, "servo_node/cmd_vel")
            wait_for_twist(graph, twists, np.zeros(6))
            assert client.commands == []
            # spacenavd's motion event: x to the right, y up and z forward, then the turns, and a period.
            event = struct.pack("8i", 0, -70, 175, 35, -35, 70, 105, 16)
            pushing = graph.node.create_timer(0.016, lambda: device.sendall(event))
            wait_for_twist(graph, twists, [0.12, 0.04, 0.08, 0.01, 0.02, 0.05])
            wait_for_motion(client, [0, 0, 1])
            pushing.cancel()
            client.wait_for_status(Status.IDLE)


def test_the_keyboard_works_in_the_launch_s_own_terminal_and_ctrl_c_ends_all(graph):
    require("teleop_twist_keyboard")
    keys, terminal = os.openpty()
    # The first terminal that a session's leader opens becomes its own.
    on_terminal = ["sh", "-c", 'exec "$@" <"$0"', os.ttyname(terminal)]
    process = graph.run([*on_terminal, *launch_command("teleop.launch.py")])
    client, twists = connect(graph), graph.record(Twist, "servo_node/cmd_vel")
    repeating = graph.node.create_timer(1 / 30, lambda: os.write(keys, b"t"))
    wait_for_twist(graph, twists, [0, 0, 0, 0, 0, 0.05])
    wait_for_motion(client, [0, 0, 1])
    assert graph.set_parameters("servo_node", command_frame="tool0").successful
    wait_for_motion(client, client.tool[:3, 2])
    repeating.cancel()
    graph.spin_for(0.5)  # Between two keys the terminal is not raw, and would turn Ctrl-C into a signal.
    os.write(keys, b"\x03")
    graph.wait_for(lambda: not process.running, "the launch to end")
    assert (process.wait(), "Traceback" in process.output) == (0, False), process.output
    os.close(keys)
    os.close(terminal)


def test_the_press_launch_presses_with_a_sensor_on_another_topic(graph):
    graph.run(launch_command("press.launch.py", wrench_topic="/gauge/wrench"))
    client, readings = connect(graph), graph.record(WrenchStamped, "/gauge/wrench")
    graph.stream(graph.publisher(WrenchStamped, "servo_node/wrench_cmds"), wrench_message((0, 0, -5)), 50)
    client.wait_for_status(Status.PRESSING)

    def upward_force():
        return (
            client.tool[:3, :3] @ np.mean([wrench_from_msg(each.wrench)[3:] for each in readings[-60:]], 0)
        )[2]

    graph.wait_for(lambda: abs(upward_force() - 5.0) < 0.1, "5 N")


def test_a_guided_motion_is_recorded_with_ros2_bag_and_replayed(graph, tmp_path):
    require("ros2bag")
    graph.run(launch_command("guide.launch.py"))
    client, topic = connect(graph), "/jacobian_node/jacobians"
    hand = graph.publisher(WrenchStamped, "sim_arm/push")
    graph.wait_for(lambda: graph.call(Trigger, "servo_node/tare").success, "a tare")
    assert graph.call(SetBool, "servo_node/guide", SetBool.Request(data=True)).success
    recorder = graph.run(["ros2", "bag", "record", "-o", "taught", "--topics", topic])
    graph.wait_for(lambda: topic in recorder.output, "the recording")
    for direction in np.eye(3)[1:]:
        pushing = graph.stream(hand, wrench_message(10 * direction), 50)
        for _ in range(3):
            wait_for_motion(client, direction)
        pushing.cancel()
    graph.spin_for(1.0)
    assert graph.call(SetBool, "servo_node/guide", SetBool.Request(data=False)).success
    assert recorder.stop(signal.SIGINT) == 0
    taught = client.tool

    client.move(0.03, (-0.1, 0, 0))
    client.fall_silent()
    graph.run([sys.executable, ROOT / "examples" / "replay_taught.py"])
    graph.wait_for(lambda: graph.node.count_subscribers("taught"), "the example")
    client.states.clear()
    player = graph.run(["ros2", "bag", "play", "taught", "--delay", "4", "--remap", f"{topic}:=/taught"])
    graph.wait_for(lambda: not player.running and np.allclose(client.tool, taught, atol=1e-3), "the replay")
    assert arm6r().pose([each.position for each in client.states])[:, 2, 3].min() < taught[2, 3] - 0.02


def test_the_look_launch_follows_a_marker_that_a_detector_puts_on_tf(graph):
    graph.run(launch_command("look.launch.py"))
    client, links, broadcaster = connect(graph), Links(arm6r()), TransformBroadcaster(graph.node)
    first, start, late, errors = links.pose(CAMERA, client.q), graph.node.get_clock().now(), [], []

    def detect():
        stamp, camera = client.states[-1].header.stamp, links.pose(CAMERA, client.q)
        elapsed = stamp.sec + 1e-9 * (stamp.nanosec - start.nanoseconds)
        target = (first @ [0.1 * elapsed - 0.15, 0, 0.5, 1])[:3]
        errors.append(aim_error(camera, target))
        late.append(TransformStamped(child_frame_id="marker"))
        late[-1].header.frame_id, late[-1].header.stamp = CAMERA, stamp
        late[-1].transform.translation = vector_to_msg((target - camera[:3, 3]) @ camera[:3, :3])
        if len(late) > 2:
            broadcaster.sendTransform(late.pop(0))

    assert graph.set_parameters("servo_node", look_at_frame="marker").successful
    assert "unknown frame: 'marker'" in client.wait_for_status(Status.TARGET_LOST).message
    detector = graph.node.create_timer(1 / 30, detect)
    graph.wait_for(lambda: len(errors) > 90, "3 s of sightings")
    print(f"looking at a TF frame: {max(errors[-30:]):.3f}°")
    assert np.median(errors[-30:]) < 1.0
    detector.cancel()
    client.wait_for_status(Status.TARGET_LOST)


def test_the_tray_launch_carries_with_a_controller_for_each_arm(graph):
    graph.run(launch_command("tray.launch.py"))
    states = graph.record(ServoState, "servo_node/state")

    def hands():
        places = {each.tip_frame: pose_from_msg(each.measured_pose)[:3, 3] for each in states[-2:]}
        return len(places) == 2 and places

    graph.wait_for(lambda: hands() and hands()["right_hand"][1] > -0.17, "the locked hand to move sideways")
    assert np.linalg.norm(np.subtract(*hands().values())) == pytest.approx(0.44, abs=3e-3)


def test_the_pick_launch_has_the_cell_that_its_script_needs(graph):
    pytest.importorskip("mujoco", reason="needs mujoco")
    pytest.importorskip("ompl", reason="needs ompl")
    graph.run(launch_command("pick.launch.py"))
    cubes = graph.record(PoseStamped, "sim_arm/objects/cube")
    connect(graph)
    script = graph.run([sys.executable, ROOT / "examples" / "pick_and_place.py"])
    graph.wait_for(lambda: not script.running, "the script to end")
    assert script.wait() == 0, script.output
    assert pose_from_msg(cubes[-1].pose)[:3, 3] == pytest.approx([0.5, -0.22, 0.02], abs=2e-3)


def test_the_mobile_launch_takes_the_hand_to_a_pose_in_a_map(graph):
    graph.run(launch_command("mobile.launch.py"))
    states, buffer = graph.record(ServoState, "servo_node/state"), Buffer()
    TransformListener(buffer, graph.node)
    graph.wait_for(lambda: states, "the servo")
    assert graph.set_parameters("servo_node", **LENIENT).successful
    odom_in_map = TransformStamped(child_frame_id="odom")
    odom_in_map.header.frame_id, odom_in_map.transform.translation.y = "map", 5.0
    StaticTransformBroadcaster(graph.node).sendTransform(odom_in_map)
    goal = pose_from_msg(states[-1].measured_pose)
    goal[:2, 3] += (0.5, 5.3)
    graph.stream(graph.publisher(PoseStamped, "servo_node/pose_target_cmds"), pose_message(goal, "map"), 2)

    def arrived():
        if buffer.can_transform("map", "tool0", Time()):
            tool = transform_from_msg(buffer.lookup_transform("map", "tool0", Time()).transform)
            return np.abs(tool - goal).max() < 2e-3

    graph.wait_for(arrived, "the tool's own transform to show it there")
