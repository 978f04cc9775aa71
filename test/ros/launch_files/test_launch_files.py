"""demo.launch.py and servo.launch.py, through the real `ros2 launch`."""

import os
import re
import signal

import numpy as np
import pytest

pytest.importorskip("launch_ros", reason="needs launch_ros, which the ROS 2 wheels lack")

from geometry_msgs.msg import Twist, Vector3
from rcl_interfaces.srv import GetParameters
from rclpy.time import Time
from std_msgs.msg import String
from tf2_ros import Buffer, TransformListener
from visualization_msgs.msg import MarkerArray

from scenarios.ros_graph import uses_shared_memory
from velocity_kinematics import InputError, bundled_urdf
from velocity_kinematics.msg import Jacobians
from velocity_kinematics.ros.arm_node import LATCHED
from velocity_kinematics.ros.launch.actions import DRIVERS, config_file, parameter_files


def launch(graph, file, **arguments):
    words = [f"{name}:={value}" for name, value in arguments.items()]
    return graph.run(["ros2", "launch", "velocity_kinematics", file, *words])


def hide(graph, package, prefix):
    """Whether or not it is installed, an empty package of its name is now found first."""
    index = prefix / "share" / "ament_index" / "resource_index" / "packages"
    index.mkdir(parents=True)
    (index / package).touch()
    path = f"{prefix}{os.pathsep}{graph.environment['AMENT_PREFIX_PATH']}"
    graph.environment = graph.environment | {"AMENT_PREFIX_PATH": path}


def assert_that_a_twist_lifts_the_tool(graph, namespace):
    """Returns the newest Jacobians."""
    states = graph.record(Jacobians, f"{namespace}/jacobian_node/jacobians", qos=1)
    markers = graph.record(MarkerArray, f"{namespace}/singularity_monitor/markers", qos=1)
    graph.wait_for(lambda: states and markers, "Jacobians and markers")
    start = states[0].pose.position
    twists = graph.publisher(Twist, f"{namespace}/servo_node/cmd_vel")
    stream = graph.stream(twists, Twist(linear=Vector3(z=0.05)), rate=50)
    graph.wait_for(lambda: states[-1].pose.position.z > start.z + 0.02, "the tool to rise")
    stream.cancel()
    assert states[-1].pose.position.x == pytest.approx(start.x, abs=1e-3)
    return states[-1]


def assert_that_ctrl_c_ends_it_cleanly(process, nodes):
    os.killpg(process.popen.pid, signal.SIGINT)  # As a terminal does; launch then sends it a second time.
    assert process.wait() == 0
    clean = re.findall(r"\[(\w+)-\d+\]: process has finished cleanly", process.output)
    # The second signal sometimes kills robot_state_publisher while it exits.
    assert len(set(clean) - {"robot_state_publisher"}) == nodes, process.output


def test_the_demo_launch_brings_up_an_arm_that_moves_with_its_tf_also_without_rviz(graph, tmp_path):
    hide(graph, "rviz2", tmp_path)
    xacro = tmp_path / "arm.urdf.xacro"
    text = bundled_urdf("arm6r").read_text("utf-8").replace('"base_link"', '"$(arg root)"')
    xacro.write_text(text.replace("<robot ", '<robot xmlns:xacro="http://ros.org/wiki/xacro" '), "utf-8")
    process = launch(graph, "demo.launch.py", urdf_file=xacro, xacro_args="root:=stand unused:='a b'")
    buffer = Buffer()
    listener = TransformListener(buffer, graph.node)
    state = assert_that_a_twist_lifts_the_tool(graph, "")
    assert state.rank == 6
    graph.wait_for(lambda: buffer.can_transform("stand", "tool0", Time()), "TF")
    tool = buffer.lookup_transform("stand", "tool0", Time()).transform.translation
    assert tool.x == pytest.approx(state.pose.position.x, abs=1e-3)
    listener.unregister()
    assert "going on without RViz" in process.output
    assert_that_ctrl_c_ends_it_cleanly(process, nodes=4)


def test_the_servo_launch_works_beside_a_driver_and_its_arguments_win_over_the_file(graph, tmp_path):
    urdf = tmp_path / "my arm.urdf"
    urdf.write_text(bundled_urdf("arm7r").read_text())
    params = tmp_path / "my params.yaml"
    params.write_text(
        "/**:\n  ros__parameters:\n    tip_link: link3\n    frame_prefix: left/\n"
        "/left/jacobian_node:\n  ros__parameters:\n    tip_link: link4\n    characteristic_length: 2\n"
    )
    posture = [0.0, -0.9, 0.0, 1.6, 0.0, 0.8, 0.0]
    graph.start("sim_arm", "left", urdf_file=urdf, initial_positions=posture)
    process = launch(
        graph, "servo.launch.py", urdf_file=urdf, tip_link="link7", namespace="left", params_file=params
    )
    state = assert_that_a_twist_lifts_the_tool(graph, "/left")
    assert (state.tip_frame, state.characteristic_length) == ("left/link7", 2.0)
    np.testing.assert_allclose(state.positions, posture, atol=0.5)
    assert_that_ctrl_c_ends_it_cleanly(process, nodes=3)


def test_rviz_gets_the_root_of_a_urdf_that_comes_on_its_topic_and_the_handle_is_off(graph, tmp_path):
    hide(graph, "rviz2", tmp_path)
    rviz = tmp_path / "lib" / "rviz2" / "rviz2"
    rviz.parent.mkdir(parents=True)
    rviz.write_text(f'#!/bin/sh\necho "$1 $2" > "{tmp_path}/arguments"\n')
    rviz.chmod(0o755)
    description = graph.node.create_publisher(String, "left/robot_description", LATCHED)
    description.publish(
        String(data=bundled_urdf("arm6r").read_text("utf-8").replace("base_link", "pedestal"))
    )
    process = launch(graph, "servo.launch.py", launch_rviz="true", namespace="left")
    graph.wait_for(lambda: re.search(r"rviz2-\d\]: process has", process.output), "RViz to start")
    assert (tmp_path / "arguments").read_text() == "-f pedestal\n"
    handle = graph.call(
        GetParameters, "left/servo_node/get_parameters", GetParameters.Request(names=["handle"])
    )
    assert [value.bool_value for value in handle.values] == [False]


@pytest.mark.parametrize(
    ("file", "arguments", "reason"),
    [
        ("servo.launch.py", {"params_file": "missing.yaml"}, "cannot read params_file"),
        ("servo.launch.py", {"urdf_file": "missing.urdf"}, "cannot read missing.urdf"),
        ("demo.launch.py", {"tip_link": "tool", "launch_rviz": "false"}, "did you mean 'tool0'"),
    ],
)
def test_a_mistake_ends_the_launch_with_its_reason(graph, file, arguments, reason):
    process = launch(graph, file, **arguments)
    process.wait()
    assert reason in process.output


@pytest.mark.parametrize(
    ("file", "arguments", "package"),
    [
        ("demo.launch.py", {}, "robot_state_publisher"),
        ("ros2_control.launch.py", {}, "controller_manager"),
        ("teleop.launch.py", {"device": "spacemouse"}, "spacenav"),
    ],
)
def test_a_missing_program_is_named_before_anything_starts(graph, tmp_path, file, arguments, package):
    hide(graph, package, tmp_path)
    process = launch(graph, file, **arguments)
    assert process.wait() != 0
    assert f"of the ROS package {package}, is not installed" in process.output
    assert "process started" not in process.output


def test_a_driver_s_file_wins_over_ours_and_loses_to_the_user_s():
    def names(*arguments):
        return [file.name for file in parameter_files(*arguments)]

    assert names(config_file("nodes.yaml"), "", "jazzy") == ["nodes.yaml"]
    assert names(config_file("nodes.yaml"), "ur", "jazzy") == ["nodes.yaml", "ur.yaml"]
    assert names("mine.yaml", "ur", "rolling") == ["ur.yaml", "ur.lyrical.yaml", "mine.yaml"]
    assert all(parameter_files("", driver, "")[0].is_file() for driver in DRIVERS)
    with pytest.raises(InputError, match="did you mean 'franka'"):
        parameter_files("", "frank", "jazzy")


def test_arm_chooses_the_driver_s_controller_and_no_node_uses_shared_memory(graph):
    process = launch(graph, "demo.launch.py", arm="xarm", launch_rviz="false")
    assert_that_a_twist_lifts_the_tool(graph, "")
    assert graph.node.count_publishers("xarm6_traj_controller/joint_trajectory") == 1
    pids = re.findall(r"process started with pid \[(\d+)", process.output)
    assert len(pids) == 5
    assert not any(map(uses_shared_memory, pids))
