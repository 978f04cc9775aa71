"""A script's `Arm`, and through it the actions and the scene's service, over DDS."""

import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

pytest.importorskip("rclpy", reason="needs ROS 2")
pytest.importorskip("coal", reason="needs coal")

from goal_rig import AROUND, HAND_URDF, LEFT, RIGHT, WALL
from servo_client import LENIENT, send_goal
from servo_rig import arm6r
from visualization_msgs.msg import Marker, MarkerArray

from velocity_kinematics import Ball, Box, Status
from velocity_kinematics.action import MoveTo
from velocity_kinematics.client import Arm, ServoError
from velocity_kinematics.msg import ServoState, ServoStatus
from velocity_kinematics.ros.arm_node import LATCHED

NAMES = arm6r().joint_names
HOME = dict(zip(NAMES, LEFT, strict=True))


def assert_at(arm, pose):
    """Within the default pose_tolerance."""
    error = arm.pose() - pose
    assert np.linalg.norm(error[:3, 3]) < 0.002
    assert np.abs(error[:3, :3]).max() < 0.01


@pytest.fixture(scope="module")
def arm(module_graph):
    shared = {"robot_description": HAND_URDF, "rate": 100, "output_joints": [*NAMES, "grip"]}
    module_graph.start("sim_arm", **shared, initial_positions=list(LEFT))
    module_graph.start("servo_node", **shared, **LENIENT, max_linear_speed=1.0, max_angular_speed=3.0)
    module_graph.wait_for(lambda: all("ready" in each.output for each in module_graph.processes), "the nodes")
    arm = Arm(module_graph.node, timeout=60.0)
    yield arm
    arm.close()


def test_a_part_is_carried_over_a_wall_and_its_route_is_drawn(arm, module_graph):
    pytest.importorskip("ompl", reason="needs ompl")
    drawn = module_graph.record(MarkerArray, "servo_node/route", LATCHED)
    states = module_graph.record(ServoState, "servo_node/state")
    arm.move_to(HOME)
    start, goal = arm6r().pose([LEFT, RIGHT])
    arm.add(WALL)
    assert arm.grip(0.04).position == pytest.approx(0.04, abs=1e-3)
    arm.add(Ball("part", (start @ (0, 0, 0.06, 1))[:3], 0.01))
    arm.attach("part")
    carrying = threading.Thread(target=arm.move_to, args=(goal,))
    carrying.start()

    def lines():
        points = ([(p.x, p.y, p.z) for p in each.points] for array in drawn for each in array.markers)
        return [line for line in points if line and np.allclose(line[-1], goal[:3, 3], atol=2e-3)]

    line = np.array(module_graph.wait_for(lines, "the route")[0])
    module_graph.wait_for(lambda: not carrying.is_alive(), "the arrival")
    np.testing.assert_allclose(line[0], start[:3, 3], atol=2e-3)
    assert np.linalg.norm(line[:, None] - AROUND, axis=2).min() > 0.03
    assert_at(arm, goal)
    module_graph.wait_for(lambda: drawn[-1].markers[0].action == Marker.DELETE, "the route to go")
    targets = [each.joint_target for each in states if each.command == ServoState.POSTURE]
    np.testing.assert_allclose(targets[-1], RIGHT, atol=0.02)

    arm.detach("part")
    with pytest.raises(ServoError, match="part"):
        arm.move_line((goal @ (0, 0, 0.06, 1))[:3])
    arm.remove("part")
    arm.remove("wall")


def test_a_line_a_path_and_a_twist_go_where_they_were_told(arm):
    arm.move_to(HOME)
    start = arm6r().pose(LEFT)
    result = arm.move_line(start[:3, 3] + (0, 0, 0.03))
    assert (result.code, result.position_error < 2e-3) == (Status.POSE_REACHED, True)
    assert arm.pose()[2, 3] == pytest.approx(start[2, 3] + 0.03, abs=2e-3)
    assert arm.follow([arm.pose(), start], times=[0.0, 0.4]).code == Status.PATH_DONE
    assert_at(arm, start)
    arm.twist((0, 0, 0.05), seconds=0.5)
    assert arm.pose()[2, 3] > start[2, 3] + 0.005


def test_a_refusal_raises_with_the_servos_own_words_and_nothing_moves(arm):
    arm.move_to(HOME)
    start = arm6r().pose(LEFT)
    for call, status, words in [
        (lambda: arm.move_to((3.0, 0.0, 0.0)), Status.NO_ROUTE, "out of reach"),
        (lambda: arm.move_to({"joint9": 0.0}), Status.INVALID_COMMAND, "no joint 'joint9'"),
        (lambda: arm.move_to(start, frame="moon"), Status.UNKNOWN_FRAME, "moon"),
        (lambda: arm.grip(0.5), Status.INVALID_COMMAND, "grip goes from 0 to 0.04"),
        (lambda: arm.attach("ghost"), None, "no shape 'ghost'"),
        (lambda: arm.add(Box("link1", (1, 1, 1), (1, 1, 1))), None, "a name that no link has"),
        (lambda: arm.set_margin("link1", "ghost", 0.0), None, "ghost"),
    ]:
        with pytest.raises(ServoError, match=words) as caught:
            call()
        assert caught.value.status == status
    assert_at(arm, start)


@pytest.mark.parametrize("ending", ["cancel", "stop", "another goal"])
def test_a_goal_gives_feedback_and_says_what_ended_it(arm, module_graph, ending):
    graph, feedback = module_graph, []
    goal = MoveTo.Goal(joint_names=["joint1"], positions=[2.5], speed=0.02)
    with send_goal(graph, MoveTo, "servo_node/move_to", goal, feedback) as handle:
        graph.wait_for(lambda: feedback and 0.0 < feedback[-1].progress < 1.0, "progress")
        ends = {
            "cancel": handle.cancel_goal_async,
            "stop": arm.stop,
            "another goal": lambda: arm.move_to(HOME),
        }
        ends[ending]()
        graph.wait_for((ended := handle.get_result_async()).done, "the result")
    result = ended.result().result
    assert result.code == (Status.REPLACED if ending == "another goal" else Status.CANCELLED)
    assert not result.reached
    assert result.position_error > 0.1


SCRIPT = """
import rclpy
from velocity_kinematics.client import Arm, ServoError

rclpy.init()
try:
    Arm(rclpy.create_node("script"), timeout=60.0).move_to({"joint1": 2.5}, speed=0.02)
except (KeyboardInterrupt, ServoError) as error:
    print(repr(error))
"""


@pytest.mark.parametrize("interrupted", ["script", "servo"])
def test_ctrl_c_ends_a_scripts_goal(arm, module_graph, interrupted):
    """The second case ends this module's servo."""
    graph, statuses = module_graph, module_graph.record(ServoStatus, "servo_node/status")
    servo, script = graph.processes[1], graph.run([sys.executable, "-c", SCRIPT])
    graph.wait_for(lambda: statuses and statuses[-1].code == Status.SPEED_OVERRIDE, "the motion")
    if interrupted == "script":
        script.stop()
        graph.wait_for(lambda: statuses[-1].code == Status.IDLE, "rest", timeout=20.0)
        assert "KeyboardInterrupt" in script.output
    else:
        servo.stop()
        graph.wait_for(lambda: not script.running, "the script's end")
        assert Status.STOPPING.meaning in script.output
        assert "Traceback" not in servo.output


@pytest.mark.parametrize("prefix", ["", "robot_"])
def test_the_pose_is_that_of_the_named_tip_and_not_of_one_whose_name_ends_alike(graph, prefix):
    states = graph.node.create_publisher(ServoState, "servo_node/state", 10)
    graph.stream(graph.node.create_publisher(ServoStatus, "servo_node/status", 1), ServoStatus())

    def state_of(tip, x):
        state = ServoState(tip_frame=prefix + tip)
        state.header.frame_id, state.measured_pose.position.x = prefix + "base", x
        return state

    graph.stream(states, state_of("left_hand", 1.0), 200.0)
    graph.stream(states, state_of("hand", 2.0), 5.0)
    with ThreadPoolExecutor() as pool:
        graph.wait_for((arm := pool.submit(Arm, graph.node, tip="hand")).done)
        graph.wait_for((pose := pool.submit(arm.result().pose)).done)
    arm.result().close()
    assert pose.result()[0, 3] == 2.0
