"""A running `servo_node` checks what it was told of, or else it does not move."""

import os
import sys

import pytest

pytest.importorskip("rclpy", reason="needs ROS 2")
pytest.importorskip("coal", reason="needs coal")

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from geometry_msgs.msg import TransformStamped, WrenchStamped
from scene_client import cloud_of, gap_to, push_until_halted, refusal, start, urdf_with
from sensor_msgs.msg import PointCloud2
from servo_client import PATIENT, SIM_ARM, ServoClient
from std_msgs.msg import Empty

from velocity_kinematics import Ball, Status
from velocity_kinematics.ros.arm_node import LATCHED

NO_MOVEIT = "needs moveit_msgs, which the ROS 2 wheels lack"
HOOD = """<link name="hood"><collision><geometry><mesh filename="hood.stl"/></geometry></collision></link>
  <joint name="hood" type="fixed"><parent link="link3"/><child link="hood"/></joint>"""


@pytest.mark.parametrize(
    "given",
    [
        {"check_collisions": True},
        {"scene.boxes.table": [0.5, 0.0, -0.05, 1.0, 1.0, 0.1]},
        {"package_dirs": "."},
        {"remap": ["~/points:=/camera/points"]},
    ],
    ids=lambda given: next(iter(given)),
)
def test_a_user_who_relies_on_checks_gets_no_start_without_a_mesh(graph, given):
    node = graph.start("servo_node", robot_description=urdf_with(HOOD), **given)
    graph.wait_for(lambda: "ready" in node.output or not node.running, "the node")
    assert not node.running and "hood.stl" in node.output and "Traceback" not in node.output


def test_without_a_mesh_the_other_links_are_checked_and_an_obstacle_is_a_fault(graph):
    node, client = start(graph, HOOD)
    client.stream(angular=(0, 1.5, 0))
    graph.wait_for(lambda: client.statuses and client.statuses[-1].code == Status.COLLISION, "a fold", 20)
    assert "hood.stl" in node.output
    client.stop()
    graph.stream(graph.node.create_publisher(PointCloud2, "servo_node/points", 1), cloud_of([[1, 0, 0]]), 10)
    assert "hood.stl" in refusal(client, Status.SCENE_UNKNOWN)


def test_without_any_geometry_a_camera_is_a_fault(graph):
    graph.start("sim_arm", **SIM_ARM)
    graph.start("servo_node", robot_description=urdf_with("").replace("collision>", "unused>"), **PATIENT)
    client = ServoClient(graph)
    client.move(0.01, (0, 0, 0.1))
    graph.node.create_publisher(PointCloud2, "servo_node/points", 1)
    assert "<collision>" in refusal(client, Status.SCENE_UNKNOWN)


def test_the_arm_waits_for_its_camera_and_brakes_when_that_falls_silent(graph):
    node, client = start(graph, remap=["~/points:=/camera/points"])
    diagnostics = graph.record(DiagnosticArray, "/diagnostics")
    assert "/camera/points" in refusal(client, Status.STALE_CLOUD)
    graph.wait_for(
        lambda: any(
            {each.level for each in array.status} == {DiagnosticStatus.ERROR} for array in diagnostics
        ),
        "errors",
    )
    camera = graph.stream(
        graph.node.create_publisher(PointCloud2, "camera/points", 1), cloud_of([[9, 0, 0]]), 10
    )
    client.stream((0, 0, 0.01))
    client.wait_for_status(Status.OK)
    camera.cancel()
    client.wait_for_status(Status.STALE_CLOUD)
    client.wait_for_states(0.3)
    assert "fallen silent" in refusal(client, Status.STALE_CLOUD)
    assert node.output.count("fallen silent") == 1


def test_the_arm_waits_for_its_force_sensor(graph):
    _, client = start(graph, remap=["~/wrench:=/sensor"], wrench_timeout=2.0)
    client.stream((0, 0, 0.1))
    assert "none has arrived" in refusal(client, Status.NO_WRENCH)
    graph.stream(graph.publisher(WrenchStamped, "sensor"), WrenchStamped())
    client.move(0.01, (0, 0, 0.1))


def test_a_scene_that_cannot_be_read_for_want_of_moveit_msgs_is_a_fault(graph):
    (graph.folder / "moveit_msgs.py").write_text("raise ImportError", "utf-8")
    graph.environment["PYTHONPATH"] = os.pathsep.join([str(graph.folder), *sys.path])
    _, client = start(graph)
    graph.node.create_publisher(Empty, "monitored_planning_scene", 1)
    assert "moveit_msgs" in refusal(client, Status.SCENE_UNKNOWN)


class MoveGroup:
    """Serves a whole scene, and publishes changes."""

    def __init__(self, graph, *objects):
        from moveit_msgs.msg import PlanningScene
        from moveit_msgs.srv import GetPlanningScene
        from test_planning_scene import scene_of

        self.asked = False

        def answer(_, response):
            self.asked, response.scene = True, scene_of(*objects, is_diff=False)
            return response

        self.service = graph.node.create_service(GetPlanningScene, "get_planning_scene", answer)
        self.changes = graph.publisher(PlanningScene, "monitored_planning_scene")
        graph.wait_for(lambda: self.asked, "a request for the scene")


def test_the_scene_of_a_move_group_that_starts_late_and_restarts_is_kept_clear_of(graph):
    messages = pytest.importorskip("moveit_msgs.msg", reason=NO_MOVEIT)
    from test_planning_scene import REMOVE, at, balls, scene_of

    _, client = start(graph)
    client.move(0.01, (0, 0, 0.1))
    left, right = client.tool[:3, 3] + [(0, 0.18, 0), (0, -0.18, 0)]

    def gap(name, centre, speed):
        return gap_to(Ball(name, centre, 0.05), push_until_halted(client, (0, speed, 0), name))

    first = MoveGroup(graph, balls("early", at(*left)))
    assert 0.008 < gap("early", left, 0.2) < 0.02
    change = scene_of(balls("applied", at(*right)))
    change.link_padding = [messages.LinkPadding(link_name=f"link{n}", padding=0.02) for n in range(1, 7)]
    first.changes.publish(change)
    assert 0.028 < gap("applied", right, -0.2) < 0.04

    graph.node.destroy_service(first.service)  # Its publisher lingers, as that of a killed process does.
    second = MoveGroup(graph, balls("anew", at(*left)))
    assert 0.028 < gap("anew", left, 0.2) < 0.04
    second.changes.publish(scene_of(balls("lost", at(), frame="nowhere")))
    assert "'lost'" in refusal(client, Status.SCENE_UNKNOWN)
    second.changes.publish(scene_of(balls("lost", operation=REMOVE)))
    client.move(0.02, (0, -0.2, 0))


def test_an_arm_below_a_planar_joint_starts_and_places_obstacles_by_odometry(graph):
    messages = pytest.importorskip("moveit_msgs.msg", reason=NO_MOVEIT)
    transforms = pytest.importorskip("tf2_msgs.msg", reason="needs tf2_ros, which the ROS 2 wheels lack")
    from test_planning_scene import at, balls

    joint = '<joint name="base" type="planar"><parent link="odom"/><child link="base_link"/></joint>'
    _, client = start(graph, f'<link name="odom"/>{joint}', base_link="base_link")
    client.move(0.01, (0, 0, 0.1))
    left, right = client.tool[:3, 3] + [(0, 0.15, 0), (0, -0.15, 0)]
    objects = graph.publisher(messages.CollisionObject, "collision_object")
    objects.publish(balls("near", at(*left)))
    objects.publish(balls("post", at(right[0] + 2, *right[1:]), frame="odom"))
    assert "odom" in refusal(client, Status.SCENE_UNKNOWN)
    odometry = TransformStamped(child_frame_id="base_link")
    odometry.header.frame_id, odometry.transform.translation.x = "odom", 2.0
    graph.publisher(transforms.TFMessage, "/tf_static", LATCHED).publish(
        transforms.TFMessage(transforms=[odometry])
    )
    for name, centre, speed in [("near", left, 0.2), ("post", right, -0.2)]:
        assert 0.008 < gap_to(Ball(name, centre, 0.05), push_until_halted(client, (0, speed, 0), name)) < 0.02


def test_a_passive_joint_is_not_driven(graph):
    srdf = '<robot name="arm6r"><passive_joint name="joint1"/></robot>'
    _, client = start(graph, robot_description_semantic=srdf, on_limit="slide")
    before = client.q
    assert graph.set_parameters("servo_node", joint_weights=[1.0] * 6).successful
    client.move(0.02, (0, 0.1, 0.1))
    assert client.q[0] == before[0]
