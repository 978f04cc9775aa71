"""An arm on wheels over DDS: with sim_arm, and with the real diff_drive_controller."""

import signal

import numpy as np
import pytest

pytest.importorskip("rclpy", reason="needs ROS 2")

from ament_index_python import get_packages_with_prefixes
from arm_zoo import load
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import Twist, TwistStamped
from nav_msgs.msg import Odometry
from servo_client import LENIENT, pose_message, twist_message

from velocity_kinematics import MobileBase, Status, bundled_urdf, good_posture
from velocity_kinematics.msg import ServoStatus
from velocity_kinematics.ros.conversions import pose_from_msg
from velocity_kinematics.srv import GetJacobians

ROBOT = {"urdf_file": "mobile_arm", "base.kind": "differential"}
SERVO = {**LENIENT, "rate": 100}


def jacobians(graph):
    ask = lambda: graph.call(GetJacobians, "jacobian_node/get_jacobians")  # noqa: E731
    return graph.wait_for(lambda: (answer := ask()).success and answer.jacobians, "a posture")


def reaches_a_far_pose(graph):
    """Returns how far the base has driven."""
    statuses, goal = graph.record(ServoStatus, "servo_node/status"), pose_from_msg(jacobians(graph).pose)
    goal[:3, 3] += (0.3, 0.7, 0.1)
    graph.stream(
        graph.publisher(type(pose_message(goal)), "servo_node/pose_target_cmds"),
        pose_message(goal, "odom"),
        2,
    )
    graph.wait_for(lambda: statuses and statuses[-1].code == Status.POSE_REACHED, "the pose")
    graph.wait_for(
        lambda: np.abs(pose_from_msg(jacobians(graph).pose) - goal).max() < 2e-3, "the measured pose"
    )
    return np.hypot(*jacobians(graph).positions[:2])


def ends_with_zeros_when_shut_down(graph, servo, commands):
    twist_of = lambda message: getattr(message, "twist", message)  # noqa: E731
    commands.clear()
    graph.stream(graph.publisher(TwistStamped, "servo_node/delta_twist_cmds"), twist_message((0, 0.2, 0)), 50)
    graph.wait_for(lambda: commands and abs(twist_of(commands[-1]).linear.x) > 0.15, "the base to drive")
    servo.popen.send_signal(signal.SIGINT)
    graph.wait_for(lambda: not servo.running, "the node to end")
    graph.wait_for(lambda: twist_of(commands[-1]) == Twist(), "zeros")


def test_all_four_nodes_work_with_the_base(graph):
    robot = {
        **ROBOT,
        "base.cmd_vel_topic": "cmd_vel",
        "base.cmd_vel_stamped": False,
        "base.odom_topic": "odom",
    }
    graph.start("sim_arm", base_lag=0.1, base_slip=0.03, rate=100, **robot)
    servo = graph.start("servo_node", **SERVO, **robot)
    graph.start("jacobian_node", **robot)
    graph.start("singularity_monitor", **robot)
    commands, reports = graph.record(Twist, "cmd_vel"), graph.record(DiagnosticArray, "/diagnostics")

    answer = jacobians(graph)
    assert (answer.header.frame_id, answer.joint_names[:4]) == (
        "odom",
        ["base_x", "base_y", "base_yaw", "joint1"],
    )
    assert np.reshape(answer.hybrid, (6, 10))[3:5, :2] == pytest.approx(np.eye(2))
    graph.wait_for(
        lambda: any(s.message == "healthy" for each in reports for s in each.status), "the monitor"
    )
    assert reaches_a_far_pose(graph) > 0.3
    ends_with_zeros_when_shut_down(graph, servo, commands)


@pytest.mark.parametrize(
    ("frames", "advice"),
    [(("map", "base_footprint"), "set base.odom_frame"), (("odom", "cart"), "set base_link")],
)
def test_odometry_of_other_frames_is_not_used(graph, frames, advice):
    node, message = graph.start("jacobian_node", **ROBOT), Odometry(child_frame_id=frames[1])
    message.header.frame_id = frames[0]
    graph.stream(graph.publisher(Odometry, "diff_drive_controller/odom"), message, 20)
    graph.wait_for(lambda: advice in node.output, "the warning")


def test_a_limit_of_the_base_needs_its_kind(graph):
    node = graph.start("servo_node", urdf_file="mobile_arm", **{"base.max_speed": 0.1})
    assert node.wait() == 2
    assert "base.max_speed needs base.kind" in node.output


@pytest.mark.skipif(
    "diff_drive_controller" not in get_packages_with_prefixes(), reason="needs diff_drive_controller"
)
def test_the_real_diff_drive_controller_takes_the_hand_to_a_pose(graph):
    from scenarios.mock_control import JTC, MockControl, trajectory_controller
    from velocity_kinematics.ros.launch.viewer import robot_description

    robot = load("mobile_arm").on_base(MobileBase("differential"))
    start = dict(zip(robot.arm_joint_names, good_posture(robot)[3:].tolist(), strict=True))
    wheels = {"left_wheel_names": ["left_wheel_joint"], "right_wheel_names": ["right_wheel_joint"]}
    geometry = {"wheel_separation": 0.4, "wheel_radius": 0.1, "base_frame_id": "base_footprint"}
    controllers = {
        JTC: trajectory_controller(joints=robot.arm_joint_names),
        "diff_drive_controller": ("base", wheels | geometry),
        "joint_state_broadcaster": ("states", {}),
    }
    others = start | {names[0]: 0.0 for names in wheels.values()}
    control = MockControl(
        graph, controllers, 250, urdf=robot_description(bundled_urdf("mobile_arm")), others=others
    )
    control.switch(on=controllers)
    servo = graph.start("servo_node", **SERVO, **ROBOT)
    graph.start("jacobian_node", **ROBOT)
    commands = graph.record(TwistStamped, "diff_drive_controller/cmd_vel")
    assert reaches_a_far_pose(graph) > 0.3
    ends_with_zeros_when_shut_down(graph, servo, commands)
