"""Obstacles and the handle in a running `servo_node`, with `sim_arm` as the arm."""

from array import array
from itertools import combinations

import numpy as np
import pytest

pytest.importorskip("rclpy", reason="needs ROS 2")
pytest.importorskip("coal", reason="needs coal")

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from geometry_msgs.msg import Point
from rclpy.serialization import serialize_message
from scene_client import cloud_of, gap_to, push_until_halted
from sensor_msgs.msg import JointState, PointCloud2
from servo_client import PATIENT, SIM_ARM, ServoClient
from servo_rig import START, arm6r
from shape_msgs.msg import Mesh, MeshTriangle
from visualization_msgs.msg import InteractiveMarkerFeedback, InteractiveMarkerUpdate, Marker, MarkerArray
from visualization_msgs.srv import GetInteractiveMarkers

from velocity_kinematics import Ball, Box, CollisionModel, InputError, Status, bundled_urdf
from velocity_kinematics.ros.conversions import pose_from_msg, pose_to_msg
from velocity_kinematics.ros.scene.cloud_process import xyz_from_msg
from velocity_kinematics.ros.scene.clouds import CloudWatchdog
from velocity_kinematics.ros.scene.markers import TOPIC

TOOL = arm6r().pose(START)[:3, 3]
WALL_Y = TOOL[1] + 0.15
# A paddle that a joint off the chain swings from behind the arm to under its tool.
PADDLE = f"""
  <link name="paddle"><collision><origin xyz="-{TOOL[0]} -{TOOL[1]} {TOOL[2] - 0.12}"/>
    <geometry><box size="0.6 0.6 0.02"/></geometry></collision></link>
  <joint name="swing" type="continuous">
    <parent link="base_link"/><child link="paddle"/><axis xyz="0 0 1"/></joint>
</robot>"""


@pytest.mark.parametrize(("kind", "padding"), [("<f4", 4), (">f4", 1), ("<f8", 8)])
def test_a_cloud_is_read_in_any_layout_and_pixels_without_depth_are_no_points(kind, padding):
    xyz = xyz_from_msg(cloud_of([[1, 2, 3], [0, 0, 0], [0, 0, 0.5]], kind=kind, padding=padding))
    assert xyz[np.isfinite(xyz).all(axis=1)].tolist() == [[1, 2, 3], [0, 0, 0.5]]


def test_a_cloud_is_read_as_ros_writes_it():
    point_cloud2 = pytest.importorskip("sensor_msgs_py.point_cloud2", reason="the ROS 2 wheels lack it")
    xyz = np.arange(1.0, 13.0).reshape(4, 3)
    assert (
        xyz_from_msg(point_cloud2.create_cloud_xyz32(PointCloud2().header, xyz.tolist())).tolist()
        == xyz.tolist()
    )


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"width": 3}, "too few"),
        ({"height": 2, "row_step": 4, "data": array("B", bytes(32))}, "row_step"),
        ({"fields": []}, "no field x"),
        ({"point_step": 2}, "outside"),
        ({"height": 2**31}, "limit"),
    ],
)
def test_a_broken_cloud_names_its_fault(change, reason):
    cloud = cloud_of([[1, 2, 3]])
    for name, value in change.items():
        setattr(cloud, name, value)
    with pytest.raises(InputError, match=reason):
        xyz_from_msg(cloud)


@pytest.mark.parametrize(
    ("intervals", "trips", "patience"),
    [
        ([0.03] * 20, 0, 1.03),
        ([0.5, 1.3, 0.6, 1.4, 0.9, 1.5, 0.7], 0, 2.4),
        (([0.2] * 15 + [2.0]) * 6, 2, 3.0),
        ([2.0] * 20, 1, 3.0),
        ([0.1, 0.1, 60.0, 0.1], 1, 1.1),
        ([60.0] * 3, 3, 4.0),
    ],
    ids=["quick", "uneven", "a busy machine", "slow", "an outage", "hardly ever"],
)
def test_a_cloud_is_overdue_a_timeout_after_the_cameras_usual_interval(intervals, trips, patience):
    watchdog, fresh = CloudWatchdog(1.0), []
    for now in np.cumsum([0.0, *intervals]):
        fresh.append(watchdog.is_fresh(now))
        watchdog.feed(now)
    assert (fresh[0], fresh[1:].count(False)) == (False, trips)
    assert [watchdog.is_fresh(now + patience + late) for late in (-0.01, 0.01)] == [True, False]


def test_with_no_timeout_one_cloud_is_enough():
    watchdog = CloudWatchdog(0.0)
    assert not watchdog.is_fresh(0.0)
    watchdog.feed(0.0)
    assert watchdog.is_fresh(1e6)


@pytest.fixture(scope="module")
def nodes(module_graph):
    urdf = module_graph.folder / "arm.urdf"
    urdf.write_text(bundled_urdf("arm6r").read_text("utf-8").replace("</robot>", PADDLE), "utf-8")
    module_graph.start("sim_arm", **SIM_ARM)
    wall = {"scene.boxes.wall": [0.5, WALL_Y + 0.05, 0.5, 1.0, 0.1, 1.0]}
    return module_graph.start("servo_node", urdf_file=urdf, rate=100, handle=True, **wall, **PATIENT)


@pytest.fixture
def client(module_graph, nodes):
    client = ServoClient(module_graph)
    yield client
    client.close()


def test_the_arm_halts_at_a_box_of_its_parameters_and_rviz_is_shown_why(client):
    arrays = client.graph.record(MarkerArray, "servo_node/markers")
    q = push_until_halted(client, (0, 0.2, 0), "wall")
    assert 0.008 < gap_to(Box("wall", (0.5, WALL_Y + 0.05, 0.5), (1.0, 0.1, 1.0)), q) < 0.02

    def shown(namespace):
        return [
            each
            for array in arrays
            for each in array.markers
            if each.ns == namespace and each.action == Marker.ADD
        ]

    client.graph.wait_for(
        lambda: "link6" in {each.header.frame_id for each in shown("checked_shapes")}, "the links"
    )
    wall = shown("scene")[0]
    assert (wall.type, wall.pose.position.y, wall.scale.y) == (Marker.CUBE, pytest.approx(WALL_Y + 0.05), 0.1)
    assert any("wall" in each.text for each in shown("nearest_pairs"))


def test_a_joint_that_the_servo_does_not_drive_is_where_the_joint_states_say(client):
    graph = client.graph
    diagnostics = graph.record(DiagnosticArray, "/diagnostics")

    def said():
        return [
            each for array in diagnostics[-1:] for each in array.status if each.name.endswith("collisions")
        ]

    graph.wait_for(lambda: any("swing" in each.message for each in said()), "a warning")
    states = graph.publisher(JointState, "joint_states", subscribers=2)
    for angle in (np.pi, 0.0):
        timer = graph.stream(states, JointState(name=["swing"], position=[angle]), rate=20)
        graph.wait_for(lambda: any(each.level == DiagnosticStatus.OK for each in said()), "no warning")
        graph.spin_for(0.2)
        if angle:
            push_until_halted(client, (0, 0, -0.2), "paddle")
        graph.node.destroy_timer(timer)


def test_moveits_objects_come_and_go_and_a_bad_one_is_named(client, nodes):
    messages = pytest.importorskip("moveit_msgs.msg", reason="needs moveit_msgs, which the ROS 2 wheels lack")
    from test_planning_scene import REMOVE, at, balls

    objects = client.graph.publisher(messages.CollisionObject, "collision_object")
    centre = client.tool[:3, 3] - (0, 0.2, 0)
    objects.publish(balls("ball", at(*centre)))
    objects.publish(balls("nothing"))
    client.graph.wait_for(lambda: "'nothing' was left out" in nodes.output, "the error")
    assert 0.008 < gap_to(Ball("ball", centre, 0.05), push_until_halted(client, (0, -0.2, 0), "ball")) < 0.02
    objects.publish(balls("ball", operation=REMOVE))
    client.move(0.15, (0, -0.25, 0))
    client.move(0.14, (0, 0.25, 0))


def test_a_mesh_is_split_and_a_message_that_cannot_be_decoded_is_named(client, nodes):
    messages = pytest.importorskip("moveit_msgs.msg", reason="needs moveit_msgs, which the ROS 2 wheels lack")
    from test_planning_scene import REMOVE, balls

    graph, corners = client.graph, (0.1 * np.eye(4, 3) - (2.0, 0.0, 0.0)).tolist()
    mesh = Mesh(
        vertices=[Point(x=x, y=y, z=z) for x, y, z in corners],
        triangles=[MeshTriangle(vertex_indices=each) for each in combinations(range(4), 3)],
    )
    objects = graph.publisher(messages.CollisionObject, "collision_object")
    shown = graph.record(MarkerArray, TOPIC.replace("~", "servo_node"))
    objects.publish(serialize_message(balls("cut off"))[:-20])
    objects.publish(messages.CollisionObject(id="far", meshes=[mesh]))

    def is_split():  # Until then, it is the box around it.
        markers = (each for array in shown for each in array.markers)
        return any((each.ns, each.type) == ("scene", Marker.TRIANGLE_LIST) for each in markers)

    graph.wait_for(is_split, "the hulls")
    assert "a CollisionObject cannot be read" in nodes.output
    objects.publish(balls("far", operation=REMOVE))


def test_the_tool_follows_its_handle_which_snaps_back_on_release(client):
    pytest.importorskip(
        "interactive_markers", reason="needs interactive_markers, which the ROS 2 wheels lack"
    )
    graph, Feedback = client.graph, InteractiveMarkerFeedback
    updates = graph.record(InteractiveMarkerUpdate, "servo_node/handle/update")
    feedback = graph.publisher(Feedback, "servo_node/handle/feedback")
    target = client.tool
    target[:3, 3] += (0, 0.5, 0.05)  # Through the wall, along which the tool must slide upward.
    drag = Feedback(marker_name="tool0", event_type=Feedback.POSE_UPDATE, pose=pose_to_msg(target))
    timer = graph.stream(feedback, drag, rate=10)
    graph.wait_for(lambda: abs(client.tool[2, 3] - target[2, 3]) < 0.005, "the tool to slide up")
    client.wait_for_status(Status.COLLISION)
    graph.node.destroy_timer(timer)
    feedback.publish(Feedback(marker_name="tool0", event_type=Feedback.MOUSE_UP, pose=drag.pose))
    client.wait_for_status(Status.IDLE)
    assert client.tool[1, 3] < WALL_Y

    def on_the_tool():
        return any(
            np.allclose(pose_from_msg(each.pose), client.tool, atol=1e-3) for each in updates[-1].poses
        )

    graph.wait_for(on_the_tool, "the handle to snap back")
    client.move(0.1, (0, -0.25, 0))


def test_the_handles_menu_places_a_goal_and_sends_the_tool_there(client):
    pytest.importorskip("interactive_markers", reason="needs interactive_markers")
    graph, Feedback, start = client.graph, InteractiveMarkerFeedback, client.tool
    (marker,) = graph.wait_for(
        lambda: graph.call(GetInteractiveMarkers, "servo_node/handle/get_interactive_markers").markers
    )
    menu = {entry.title: entry.id for entry in marker.menu_entries}
    feedback = graph.publisher(Feedback, "servo_node/handle/feedback")
    updates = graph.record(InteractiveMarkerUpdate, "servo_node/handle/update")
    routes = graph.record(MarkerArray, "servo_node/route")
    goal = start + np.outer([0, -0.05, 0.05, 0], [0, 0, 0, 1])

    def send(event, entry=""):
        where = {"header": marker.header, "marker_name": "tool0", "pose": pose_to_msg(goal)}
        feedback.publish(Feedback(event_type=event, menu_entry_id=menu.get(entry, 0), **where))

    def handle_is_at(pose):
        shown = [each.pose for update in updates for each in update.poses]
        return shown and np.allclose(pose_from_msg(shown[-1]), pose, atol=2e-3)

    send(Feedback.MENU_SELECT, "Place a goal")
    graph.wait_for(lambda: send(Feedback.POSE_UPDATE) or handle_is_at(goal), "the handle to move")
    send(Feedback.MOUSE_UP)
    graph.spin_for(0.3)
    assert handle_is_at(goal)
    np.testing.assert_allclose(client.tool, start, atol=1e-3)

    send(Feedback.MENU_SELECT, "Go here")
    graph.wait_for(lambda: np.allclose(client.tool, goal, atol=1e-3), "the tool to arrive")
    end = routes[0].markers[0].points[-1]
    np.testing.assert_allclose((end.x, end.y, end.z), goal[:3, 3], atol=1e-3)
    send(Feedback.MENU_SELECT, "Back to the tool")
    client.move(0.05, (0, 0.1, -0.1))
    graph.wait_for(lambda: handle_is_at(client.tool), "the handle to follow the tool")


def test_a_cloud_stops_the_arm_but_not_by_its_own_body(client):
    graph, floor = client.graph, client.tool[2, 3] - 0.1
    grid = np.mgrid[0.3:0.9:0.005, -0.3:0.4:0.005].reshape(2, -1).T
    table = np.column_stack((grid, np.full(len(grid), floor)))
    model = CollisionModel(arm6r())
    base_T_camera, base_T_link = (
        model.link_pose(link, client.q) for link in ("camera_optical_frame", "link6")
    )
    body = model.surfaces()["link6"][1].reshape(-1, 3) @ base_T_link[:3, :3].T + base_T_link[:3, 3]
    seen = (np.concatenate((table, body)) - base_T_camera[:3, 3]) @ base_T_camera[:3, :3]
    clouds = graph.publisher(PointCloud2, "servo_node/points")

    timer = graph.stream(clouds, cloud_of(seen, "no_camera"), rate=10)
    graph.wait_for(lambda: "no_camera" in client.statuses[-1].message, "the unknown frame")
    graph.node.destroy_timer(timer)
    timer = graph.stream(clouds, cloud_of(seen, "camera_optical_frame"), rate=10)
    client.wait_for_status(Status.IDLE)
    graph.node.destroy_timer(timer)
    graph.stream(clouds, cloud_of(table), rate=10)
    q = push_until_halted(client, (0, 0, -0.2), "points")
    assert 0.008 < gap_to(Box("table", (0.6, 0.05, floor - 0.05), (0.6, 0.7, 0.1)), q) < 0.03
