"""`~/follow_joint_trajectory`, `~/grip` and `gripper_action`, with the real control_msgs."""

import numpy as np
import pytest

pytest.importorskip("rclpy", reason="needs ROS 2")
pytest.importorskip("control_msgs", reason="needs control_msgs, which the ROS 2 wheels lack")
pytest.importorskip("coal", reason="needs coal")

from action_msgs.msg import GoalStatus
from control_msgs.action import FollowJointTrajectory, GripperCommand
from control_msgs.msg import JointTolerance
from goal_rig import HAND_URDF, LEFT, WALL
from rclpy.action import ActionServer, CancelResponse
from servo_client import LENIENT, ServoClient, act, send_goal
from servo_rig import arm6r
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from velocity_kinematics.action import MoveGripper
from velocity_kinematics.ros.conversions import duration_to_msg

NAMES, Result = arm6r().joint_names, FollowJointTrajectory.Result
FOLLOW = FollowJointTrajectory, "servo_node/follow_joint_trajectory"


def trajectory(*points, names=("joint1",), **fields):
    """Each point is a time and a position."""
    rows = [JointTrajectoryPoint(time_from_start=duration_to_msg(t), positions=[q]) for t, q in points]
    return FollowJointTrajectory.Goal(trajectory=JointTrajectory(joint_names=names, points=rows), **fields)


def grip(position, max_effort=0.0):
    goal = GripperCommand.Goal()
    goal.command.position, goal.command.max_effort = position, max_effort
    return goal


@pytest.fixture(scope="module")
def client(module_graph):
    shared = {"robot_description": HAND_URDF, "rate": 100, "output_joints": [*NAMES, "grip"]}
    wall = {"scene.boxes.wall": [*WALL.pose[:3, 3].tolist(), *WALL.size.tolist()]}
    module_graph.start("sim_arm", **shared, initial_positions=list(LEFT), lag=0.03)
    module_graph.start("servo_node", **shared, **LENIENT, **wall)
    client = ServoClient(module_graph)
    module_graph.wait_for(lambda: client.statuses and client.statuses[-1].code == 0, "an idle servo")
    return client


def test_a_trajectory_is_followed_with_feedback(client):
    feedback = []
    ended = act(client.graph, *FOLLOW, trajectory((0.5, 0.6), (1.0, 0.7)), feedback)
    assert (ended.status, ended.result.error_code) == (GoalStatus.STATUS_SUCCEEDED, Result.SUCCESSFUL)
    np.testing.assert_allclose(client.q, [0.7, *LEFT[1:]], atol=3e-3)
    assert feedback[0].joint_names == list(NAMES)
    assert any(0.55 < each.actual.positions[0] < each.desired.positions[0] < 0.7 for each in feedback)


@pytest.mark.parametrize(
    ("goal", "code", "words"),
    [
        (trajectory((1.0, 0.0), names=["elbow"]), Result.INVALID_JOINTS, "no joint 'elbow'"),
        (trajectory(), Result.INVALID_GOAL, "must have points"),
        (trajectory((1.0, np.nan)), Result.INVALID_GOAL, "NaN"),
        (trajectory((0.0, 2.0)), Result.INVALID_GOAL, "away from where joint1 is"),
        (trajectory((2.0, -0.5)), Result.INVALID_GOAL, "wall"),
    ],
)
def test_a_bad_trajectory_is_aborted_with_the_reason_and_nothing_is_sent(client, goal, code, words):
    client.wait_for_states(0.1)
    client.commands.clear()
    ended = act(client.graph, *FOLLOW, goal)
    assert (ended.status, ended.result.error_code) == (GoalStatus.STATUS_ABORTED, code)
    assert words in ended.result.error_string
    assert client.commands == []


def test_a_path_tolerance_counts(client):
    goal = trajectory((1.0, 1.2), path_tolerance=[JointTolerance(name="joint1", position=1e-3)])
    assert act(client.graph, *FOLLOW, goal).result.error_code == Result.PATH_TOLERANCE_VIOLATED


def test_a_trajectory_can_be_cancelled(client):
    start, graph = client.q[0], client.graph
    with send_goal(graph, *FOLLOW, trajectory((30.0, 2.5))) as handle:
        graph.wait_for(lambda: client.q[0] > start + 0.02, "the arm to move")
        handle.cancel_goal_async()
        graph.wait_for((ended := handle.get_result_async()).done, "the result")
    assert ended.result().status == GoalStatus.STATUS_CANCELED
    assert client.q[0] < 2.0


def test_grip_moves_a_joint_of_the_arms_controller(client):
    ended = act(client.graph, GripperCommand, "servo_node/grip", grip(0.03))
    assert (ended.status, ended.result.reached_goal) == (GoalStatus.STATUS_SUCCEEDED, True)
    assert ended.result.position == pytest.approx(0.03, abs=1e-3)
    assert act(client.graph, GripperCommand, "servo_node/grip", grip(1.0)).status == GoalStatus.STATUS_ABORTED


def test_what_a_grippers_own_action_does_is_passed_on(graph):
    graph.start("sim_arm", robot_description=HAND_URDF, rate=100, publish_other_joints=True)
    graph.start("servo_node", robot_description=HAND_URDF, rate=100, gripper_action="hand/grip", **LENIENT)
    client, move = ServoClient(graph), (graph, MoveGripper, "servo_node/move_gripper")
    graph.wait_for(lambda: client.statuses and client.statuses[-1].code == 0, "an idle servo")
    assert "/hand/grip has no server" in act(*move, MoveGripper.Goal(position=0.01)).result.message

    taken = []

    def execute(handle):
        handle.abort()
        return GripperCommand.Result(position=0.02, stalled=handle.request.command.max_effort > 0.0)

    def take(handle):
        taken.append(handle)
        if handle.request.command.position < 0.04:
            handle.execute()

    options = {"handle_accepted_callback": take, "cancel_callback": lambda _: CancelResponse.ACCEPT}
    server = ActionServer(graph.node, GripperCommand, "hand/grip", execute, **options)
    stalled = act(graph, GripperCommand, "servo_node/grip", grip(0.01, max_effort=5.0))
    assert (stalled.status, stalled.result.stalled) == (GoalStatus.STATUS_SUCCEEDED, True)
    assert (stalled.result.position, taken[0].request.command.max_effort) == (0.02, 5.0)
    assert "has given up" in act(*move, MoveGripper.Goal(position=0.01)).result.message
    with send_goal(*move, MoveGripper.Goal(position=0.04)) as handle:
        graph.wait_for(lambda: len(taken) == 3, "the gripper's goal")
        handle.cancel_goal_async()
        graph.wait_for(lambda: taken[2].is_cancel_requested, "the cancel to reach the gripper")
    server.destroy()
