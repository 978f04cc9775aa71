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
    graph.wait_for(lambda: goals.wait_for_all_acked(Duration(seconds=0.01)), "the goal to be heard of")
    client.wait_for_status(Status.IDLE)
    client.stream(UP)
    assert ACTION in client.wait_for_status(Status.CONTROLLER_BUSY).message
    graph.spin_for(0.2)
    assert not client.commands
    announce(GoalStatus.STATUS_CANCELING, GoalStatus.STATUS_SUCCEEDED)
    client.wait_for_status(Status.OK)
    announce(GoalStatus.STATUS_ACCEPTED)
    client.wait_for_status(Status.CONTROLLER_BUSY)
    graph.node.destroy_publisher(goals)
    client.wait_for_status(Status.OK)


def test_a_planner_and_a_twist_share_the_real_controller(graph):
    pytest.importorskip("controller_manager", reason="needs ros2_control")
    from control_msgs.action import FollowJointTrajectory

    from scenarios.mock_control import JOINTS, JTC, MockControl, trajectory_controller

    control = MockControl(graph, {"states": ("states", {}), JTC: trajectory_controller()})
    control.switch(on=["states", JTC])
    # With long trajectories, a busy machine still has time to cancel a goal before one of them ends it.
    graph.start("servo_node", trajectory_buffer=0.1, max_acceleration=0.2, **PATIENT)
    client, planner = ServoClient(graph), ActionClient(graph.node, FollowJointTrajectory, ACTION)
    topic = graph.publisher(JointTrajectory, f"{JTC}/joint_trajectory", subscribers=2)
    graph.wait_for(planner.server_is_ready, "the action")

    def turn_by(angle):
        end = JointTrajectoryPoint(positions=(client.q + angle * np.eye(6)[0]).tolist(), velocities=[0.0] * 6)
        end.time_from_start = Duration(seconds=2).to_msg()
        return JointTrajectory(joint_names=JOINTS, points=[end])

    def send_goal(plan):
        return planner.send_goal_async(FollowJointTrajectory.Goal(trajectory=plan))

    def outcome(sent):
        graph.wait_for(sent.done, "the goal to be taken")
        result = sent.result().get_result_async()
        graph.wait_for(result.done, "the result")
        return result.result().status

    def twist_during(send, angle):
        client.stop()
        graph.spin_for(0.4)
        start, sent = client.q[0], send(turn_by(angle))
        graph.wait_for(lambda: abs(client.q[0] - start) > 0.04, "the planner's motion")
        client.stream(UP)
        assert client.wait_for_status(Status.CONTROLLER_BUSY, Status.OK).code == Status.CONTROLLER_BUSY
        client.wait_for_status(Status.OK)
        assert client.q[0] - start == pytest.approx(angle, abs=0.005)
        return sent

    client.move(0.002, UP)
    twist_during(topic.publish, -0.8)
    assert outcome(twist_during(send_goal, 0.8)) == GoalStatus.STATUS_SUCCEEDED
    assert outcome(send_goal(turn_by(0.5))) == GoalStatus.STATUS_CANCELED  # The twist was there first.
    planner.destroy()
