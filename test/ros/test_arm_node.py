"""What all nodes share, through jacobian_node's real process."""

import math
import signal

import pytest

pytest.importorskip("rclpy", reason="needs ROS 2")

from sensor_msgs.msg import JointState
from std_msgs.msg import String

from velocity_kinematics import bundled_urdf
from velocity_kinematics.ros.arm_node import LATCHED
from velocity_kinematics.srv import GetJacobians

URDF = bundled_urdf("arm6r").read_text()


def at_zero(graph, joints=6):
    state = JointState(name=[f"joint{number + 1}" for number in range(joints)], position=[0.0] * joints)
    return graph.call(GetJacobians, "jacobian_node/get_jacobians", GetJacobians.Request(joint_state=state))


def test_the_links_the_tool_and_the_prefix_shape_the_arm_and_sigterm_ends_it_quietly(graph):
    node = graph.start(
        "jacobian_node",
        robot_description=URDF,
        base_link="link1",
        tip_link="link5",
        tool_offset=[0.1, 0.02, 0.0, 0.0, 0.0, math.pi / 2],
        frame_prefix="y",
    )
    jacobians = at_zero(graph).jacobians
    position, turn = jacobians.pose.position, jacobians.pose.orientation
    assert (jacobians.header.frame_id, jacobians.tip_frame) == ("ylink1", "ylink5")
    assert (position.x, position.y, position.z) == pytest.approx((0.9, 0.02, 0.2))
    assert (turn.z, turn.w) == pytest.approx((math.sqrt(0.5), math.sqrt(0.5)))
    assert node.stop(signal.SIGTERM) == 0
    assert "Traceback" not in node.output


def test_it_says_what_it_waits_for_and_takes_the_latched_topic_without_xacro(graph):
    node, idle = graph.start("jacobian_node"), graph.start("jacobian_node", "idle")
    graph.wait_for(lambda: "waiting for a URDF on /idle/robot_description" in idle.output, "a reminder")
    assert idle.stop(signal.SIGINT) == 0

    publisher = graph.publisher(String, "robot_description", LATCHED)
    unexpandable = '<xacro:include filename="$(find nothing)/nothing.xacro"/></robot>'
    publisher.publish(String(data=URDF.replace("</robot>", unexpandable)))
    assert at_zero(graph).success
    publisher.publish(String(data="not XML"))
    graph.wait_for(lambda: "robot_description has changed" in node.output, "a warning")
    assert at_zero(graph).success


def test_a_bad_configuration_gets_one_line_and_status_2(graph):
    cases = {
        "No such file": {"urdf_file": "missing.urdf"},
        "did you mean 'tool0'": {"urdf_file": "arm6r", "tip_link": "tool"},
        "not valid XML": {"robot_description": "<robot"},
        "tool_offset must be x, y, z": {"urdf_file": "arm6r", "tool_offset": [0.1, 0.2]},
        "characteristic_length must be in the range": {"urdf_file": "arm6r", "characteristic_length": -1.0},
    }
    nodes = {reason: graph.start("jacobian_node", **parameters) for reason, parameters in cases.items()}
    for reason, node in nodes.items():
        assert node.wait() == 2
        (line,) = node.output.splitlines()
        assert line.startswith("jacobian_node: ")
        assert reason in line
