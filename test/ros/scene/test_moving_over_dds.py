"""Obstacles that move, in a running `servo_node`. Its markers show what the servo takes them to do."""

import time

import numpy as np
import pytest

pytest.importorskip("rclpy", reason="needs ROS 2")
pytest.importorskip("coal", reason="needs coal")

from geometry_msgs.msg import PoseStamped, TransformStamped
from servo_client import LENIENT, SIM_ARM, ServoClient, pose_message
from servo_rig import START, arm6r
from visualization_msgs.msg import Marker, MarkerArray

from velocity_kinematics import Ball, Status
from velocity_kinematics.client import Arm, ServoError
from velocity_kinematics.ros.conversions import vector_from_msg, vector_to_msg

HOME = arm6r().pose(START)
TOOL, FAR, Y = HOME[:3, 3], np.array([0.0, 2.0, 0.5]), np.array([0.0, 1.0, 0.0])
ARROW_TIME = 0.5  # s
NO_MOVEIT, NO_TF = (f"needs {name}, which the ROS 2 wheels lack" for name in ("moveit_msgs", "tf2_ros"))


class Cell(ServoClient):
    """With a script's `arm`, and a viewer."""

    def __init__(self, graph):
        super().__init__(graph)
        self.arm, self.timers, self._shown = Arm(graph.node, timeout=60.0), [], {}
        graph.node.create_subscription(MarkerArray, "servo_node/markers", self._show, 100)

    def close(self):
        self.end_streams()
        self.arm.remove("ball")
        self.wait_for_status(Status.IDLE, Status.POSE_REACHED)
        self.arm.close()
        super().close()

    def keep_sending(self, publisher, message_at):
        began = time.monotonic()
        self.timers.append(self.graph.stream(publisher, lambda: message_at(time.monotonic() - began), 30))

    def end_streams(self):
        while self.timers:
            self.graph.node.destroy_timer(self.timers.pop())

    def broadcast(self, frame, parent, position_at):
        messages = pytest.importorskip("tf2_msgs.msg")

        def message_at(seconds):
            stamped = TransformStamped(child_frame_id=frame)
            stamped.header.frame_id, stamped.header.stamp = parent, self.graph.node.get_clock().now().to_msg()
            stamped.transform.translation = vector_to_msg(position_at(seconds))
            return messages.TFMessage(transforms=[stamped])

        self.keep_sending(self.graph.publisher(messages.TFMessage, "/tf"), message_at)

    def add_in(self, frame, centre):
        """As soon as the servo knows the frame."""

        def added():
            self.graph.spin_for(0.1)
            try:
                self.arm.add(Ball("ball", centre, 0.05), frame)
            except ServoError:
                return False
            return True

        self.graph.wait_for(added, frame)

    def wait_for_ball(self, centre):
        def is_there():
            centres = (vector_from_msg(each.pose.position) for each in self.shown("scene"))
            return any(np.allclose(each, centre, atol=5e-3) for each in centres)

        self.graph.wait_for(
            lambda: is_there() and not self.shown("velocities"), f"a ball at rest at {centre}"
        )

    def wait_for_velocity(self, velocity):
        def is_shown():
            ends = (np.array([*map(vector_from_msg, each.points)]) for each in self.shown("velocities"))
            return any(np.allclose((head - tail) / ARROW_TIME, velocity, atol=0.02) for tail, head in ends)

        self.graph.wait_for(is_shown, f"an arrow of {velocity} m/s")

    def shown(self, namespace):
        return [each for each in self._shown.values() if each.ns == namespace and each.action == Marker.ADD]

    def _show(self, array):
        self._shown |= {(each.ns, each.id): each for each in array.markers}


@pytest.fixture(scope="module")
def nodes(module_graph):
    module_graph.start("sim_arm", **SIM_ARM)
    patience = {"transform_timeout": 2.0, "blocked_timeout": 60.0, **LENIENT}
    module_graph.start("servo_node", urdf_file="arm6r", rate=100, **patience)
    module_graph.wait_for(lambda: all("ready" in each.output for each in module_graph.processes), "the nodes")


@pytest.fixture
def cell(module_graph, nodes):
    cell = Cell(module_graph)
    cell.arm.add(Ball("ball", -FAR, 0.05))
    yield cell
    cell.close()


def moveits(cell):
    """The publisher, and a function that makes its messages."""
    messages = pytest.importorskip("moveit_msgs.msg", reason=NO_MOVEIT)
    from test_planning_scene import MOVE, at, balls

    def ball(centre, move=False, **frame):
        fields = {"pose": at(*centre), **frame}
        return balls("ball", operation=MOVE, **fields) if move else balls("ball", at(), **fields)

    return cell.graph.publisher(messages.CollisionObject, "collision_object"), ball


def test_a_shape_with_a_velocity_is_drawn_where_it_has_moved_to_in_half_a_second(cell):
    def send():
        cell.arm.add(Ball("ball", FAR, 0.05), velocity=0.4 * Y)

    cell.timers.append(cell.graph.node.create_timer(0.2, send))
    cell.wait_for_velocity(0.4 * Y)
    cell.end_streams()
    cell.wait_for_ball(FAR + 0.2 * Y)
    with pytest.raises(ServoError, match="at most 100 m/s"):
        cell.arm.add(Ball("ball", FAR, 0.05), velocity=400 * Y)


@pytest.mark.parametrize("move", [False, True], ids=["added again", "moved"])
def test_moveits_object_gets_the_velocity_at_which_it_is_replaced(cell, move):
    objects, ball = moveits(cell)
    objects.publish(ball(FAR))
    cell.keep_sending(objects, lambda seconds: ball(FAR + 0.2 * seconds * Y, move))
    cell.wait_for_velocity(0.2 * Y)


def test_a_resting_arm_names_what_has_come_inside_its_margin(cell):
    before = cell.q
    cell.arm.add(Ball("ball", TOOL, 0.05))
    assert "and ball" in cell.wait_for_status(Status.INTRUSION).message
    assert cell.q == pytest.approx(before)


@pytest.mark.parametrize("sender", ["change_scene", "collision_object"])
def test_an_obstacle_follows_its_frame_and_stays_when_that_falls_stale(cell, sender):
    pytest.importorskip("tf2_ros", reason=NO_TF)
    frame, offset = f"hand_{sender}", np.array([0.1, 0.0, 0.0])
    objects, ball = moveits(cell) if sender == "collision_object" else (None, None)
    cell.broadcast(frame, "base_link", lambda seconds: FAR + 0.2 * seconds * Y)
    if objects:
        objects.publish(ball(offset, frame=frame))
    else:
        cell.add_in(frame, offset)
    cell.wait_for_velocity(0.2 * Y)
    cell.end_streams()
    cell.broadcast(frame, "base_link", lambda _: FAR)
    cell.wait_for_ball(FAR + offset)
    cell.end_streams()
    assert f"'{frame}', which places 'ball'" in cell.wait_for_status(Status.STALE_TRANSFORM).message
    cell.wait_for_ball(FAR + offset)
    cell.broadcast(frame, "base_link", lambda _: -FAR)
    cell.wait_for_status(Status.IDLE)
    cell.wait_for_ball(offset - FAR)


def test_an_obstacle_in_a_frame_that_the_arm_moves_stays_where_it_was_placed(cell):
    pytest.importorskip("tf2_ros", reason=NO_TF)
    cell.broadcast("wrist_camera", "tool0", lambda _: np.zeros(3))
    centre = (cell.tool @ (0.5, 0.0, 0.0, 1.0))[:3]
    cell.add_in("wrist_camera", (0.5, 0.0, 0.0))
    cell.move(0.03, (0.0, 0.0, 0.1))
    cell.fall_silent()
    cell.wait_for_ball(centre)


def test_with_evade_switched_on_the_arm_gives_way_and_returns_to_its_pose(cell):
    graph, home = cell.graph, cell.tool
    assert graph.set_parameters("servo_node", evade=True).successful
    home[2, 3] += 0.02
    poses = graph.publisher(PoseStamped, "servo_node/pose_target_cmds")
    cell.send_until(poses, pose_message(home), Status.POSE_REACHED)
    cell.statuses.clear()
    began = time.monotonic()

    def send():
        way = max(0.25 - 0.1 * (time.monotonic() - began), 0.0)
        cell.arm.add(Ball("ball", home[:3, 3] + way * Y, 0.05), velocity=-0.1 * Y if way else None)

    cell.timers.append(graph.node.create_timer(0.2, send))
    graph.wait_for(lambda: np.linalg.norm(cell.tool[:3, 3] - home[:3, 3]) > 0.03, "the tool to give way")
    cell.end_streams()
    cell.arm.add(Ball("ball", FAR, 0.05), velocity=np.zeros(3))
    assert any(each.code == Status.EVADING and "ball" in each.message for each in cell.statuses)
    graph.wait_for(lambda: np.allclose(cell.tool, home, atol=2e-3), "the tool to return")
    assert graph.set_parameters("servo_node", evade=False).successful
