"""Streams, paths, joint targets, the gamepad and `~/state` over DDS, for one tip and for two."""

import numpy as np
import pytest

pytest.importorskip("rclpy", reason="needs ROS 2")

from geometry_msgs.msg import PoseStamped, TwistStamped
from nav_msgs.msg import Path
from sensor_msgs.msg import JointState, Joy
from servo_client import PATIENT, SIM_ARM, ServoClient, pose_message, twist_message
from servo_rig import START
from std_srvs.srv import SetBool

from velocity_kinematics import Status
from velocity_kinematics.msg import ServoState
from velocity_kinematics.ros.conversions import pose_from_msg
from velocity_kinematics.runtime.commands.gamepad import Button

ON, OFF = SetBool.Request(data=True), SetBool.Request(data=False)


def raised(pose, height):
    return pose + np.outer([0, 0, height, 0], [0, 0, 0, 1])


def test_an_episode_from_a_clutched_stream_to_home_is_on_one_topic(graph):
    graph.start("sim_arm", **SIM_ARM)
    graph.start("servo_node", urdf_file="arm6r", rate=100, gamepad=True, stream_scale=0.5, **PATIENT)
    client, states = ServoClient(graph), graph.record(ServoState, "servo_node/state")
    graph.wait_for(lambda: states, "a state at rest")
    start, hand = client.tool, [np.eye(4)]
    assert (states[0].command, list(states[0].measured.position)) == (ServoState.NONE, list(START))

    def arrives(height):
        target = raised(start, height)
        graph.wait_for(
            lambda: np.allclose(pose_from_msg(states[-1].measured_pose), target, atol=2e-4), "the tool"
        )

    assert graph.call(SetBool, "servo_node/clutch", ON).success
    samples = graph.stream(
        graph.publisher(PoseStamped, "servo_node/pose_stream"), lambda: pose_message(hand[0]), 30
    )
    graph.wait_for(lambda: states[-1].command == ServoState.STREAM, "the stream")
    hand[0] = raised(hand[0], 0.02)
    arrives(0.01)
    np.testing.assert_allclose(pose_from_msg(states[-1].target), raised(start, 0.01), atol=1e-6)
    assert graph.call(SetBool, "servo_node/clutch", OFF).success
    samples.cancel()

    paths = graph.publisher(Path, "servo_node/path_cmds")
    assert "1 to 5,000 poses" in client.send_until(paths, Path(), Status.INVALID_COMMAND).message
    paths.publish(Path(poses=[pose_message(raised(start, height)) for height in (0.01, 0.02, 0.03)]))
    graph.wait_for(lambda: states[-1].code == Status.PATH_DONE, "the path's end")
    arrives(0.03)
    assert any(each.command == ServoState.PATH and 0.0 < each.progress < 1.0 for each in states)

    home = JointState(name=[f"joint{number + 1}" for number in range(6)], position=START)
    client.send_until(graph.publisher(JointState, "servo_node/joint_target_cmds"), home, Status.POSE_REACHED)
    arrives(0.0)

    graph.spin_for(0.2)
    buttons = [int(number in (Button.LEFT_SHOULDER, Button.UP, Button.Y)) for number in range(15)]
    graph.stream(graph.publisher(Joy, "joy"), Joy(buttons=buttons), 20)
    graph.wait_for(lambda: client.q[0] > START[0] + 0.02, "the jog")
    assert "along the axes of tool0" in graph.processes[1].output


def test_each_tip_has_its_topics_and_its_tool_and_can_be_locked(graph):
    arm = {"urdf_file": "two_arms", "tip_links": ["left_hand", "right_hand"], "rate": 100}
    graph.start("sim_arm", **arm, initial_positions=[0.0] + [0.0, 1.1, 0.0, -1.6, 0.0, 0.5, 0.0] * 2)
    graph.start("servo_node", **arm, **PATIENT, **{"tool_offset.left_hand": [0.0, 0.0, 0.05]})
    states = graph.record(ServoState, "servo_node/state")

    def hands():
        poses = {each.tip_frame: pose_from_msg(each.commanded_pose) for each in states[-2:]}
        return len(poses) == 2 and [poses["left_hand"], poses["right_hand"]]

    left, right = graph.wait_for(hands, "both hands")
    mirrored = right[:3, 3] * (1, -1, 1)
    np.testing.assert_allclose(left[:3, 3], mirrored + 0.05 * left[:3, 2], atol=1e-9)
    assert graph.call(SetBool, "servo_node/right_hand/lock_to/left_hand", ON).success
    assert not graph.call(SetBool, "servo_node/left_hand/lock_to/right_hand", ON).success
    graph.stream(
        graph.publisher(TwistStamped, "servo_node/left_hand/delta_twist_cmds"),
        twist_message((0, 0, 0.05)),
        20,
    )
    graph.wait_for(lambda: hands()[1][2, 3] > right[2, 3] + 0.01, "the locked hand to rise")
    np.testing.assert_allclose(np.linalg.solve(*hands()), np.linalg.solve(left, right), atol=2e-3)
