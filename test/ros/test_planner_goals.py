"""A planner's goal on the servo's own controller, over DDS."""

import numpy as np
import pytest

pytest.importorskip("rclpy", reason="needs ROS 2")

from action_msgs.msg import GoalStatus, GoalStatusArray
from rclpy.action import ActionClient
from rclpy.duration import Duration
from rclpy.qos import qos_profile_action_status_default
from servo_client import PATIENT, SIM_ARM, ServoClient
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from velocity_kinematics import Status

ACTION = "/joint_trajectory_controller/follow_joint_trajectory"
UP = (0, 0, 0.02)


def test_a_twist_waits_until_the_goal_ends_or_its_server_is_gone(graph):
    goals = graph.node.create_publisher(
        GoalStatusArray, f"{ACTION}/_action/status", qos_profile_action_status_default
    )

    def announce(*statuses):
        goals.publish(GoalStatusArray(status_list=[GoalStatus(status=each) for each in statuses]))

    announce(GoalStatus.STATUS_ABORTED, GoalStatus.STATUS_EXECUTING)  # Before the servo is there.
    graph.start("sim_arm", **SIM_ARM)
    graph.start("servo_node", urdf_file="arm6r", **PATIENT)
    client = ServoClient(graph)
    graph.wait_for(goals.get_subscription_count, "the servo to listen for goals", timeout=10.0)
    client.wait_for_status(Status.IDLE)
    client.stream(UP)
    assert ACTION in client.wait_for_status(Status.CONTROLLER_BUSY).message
    graph.spin_for(0.2)
    assert not client.commands
    announce(GoalStatus.STATUS_ABORTED, GoalStatus.STATUS_SUCCEEDED)
    client.wait_for_status(Status.OK)
    announce(GoalStatus.STATUS_ACCEPTED)
    client.wait_for_status(Status.CONTROLLER_BUSY)
    graph.node.destroy_publisher(goals)
    client.wait_for_status(Status.OK)


@pytest.mark.parametrize("by", ["action", "topic"])
def test_the_real_controller_reaches_a_planner_s_goal_in_spite_of_a_twist(graph, by):
    pytest.importorskip("controller_manager", reason="needs ros2_control")
    from control_msgs.action import FollowJointTrajectory
    from mock_control import JOINTS, JTC, MockControl, trajectory_controller

    control = MockControl(graph, {"states": ("states", {}), JTC: trajectory_controller()})
    control.switch(on=["states", JTC])
    graph.start("servo_node", **PATIENT)
    client = ServoClient(graph)
    client.move(0.002, UP)
    graph.spin_for(0.4)
    start, turn = client.q[0], np.array([0.8, 0, 0, 0, 0, 0])
    end = JointTrajectoryPoint(
        positions=(client.q + turn).tolist(),
        velocities=[0.0] * 6,
        time_from_start=Duration(seconds=2).to_msg(),
    )
    plan = JointTrajectory(joint_names=JOINTS, points=[end])
    if by == "action":
        planner = ActionClient(graph.node, FollowJointTrajectory, ACTION)
        graph.wait_for(planner.server_is_ready, "the action")
        sent = planner.send_goal_async(FollowJointTrajectory.Goal(trajectory=plan))
    else:
        graph.publisher(JointTrajectory, f"{JTC}/joint_trajectory", subscribers=2).publish(plan)
    graph.wait_for(lambda: client.q[0] > start + 0.04, "the planner's motion")
    client.stream(UP)
    client.wait_for_status(Status.CONTROLLER_BUSY, Status.OK)
    assert client.statuses[-1].code == Status.CONTROLLER_BUSY
    client.wait_for_status(Status.OK)
    assert client.q[0] - start == pytest.approx(0.8, abs=0.005)
    if by == "action":
        result = sent.result().get_result_async()
        graph.wait_for(result.done, "the result")
        assert result.result().status == GoalStatus.STATUS_SUCCEEDED
        planner.destroy()
