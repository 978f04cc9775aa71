"""Whether a long message holds up `servo_node`'s cycle, and how long the node takes to start."""

import math
import tempfile
import time
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import nav_msgs.msg
import numpy as np
from geometry_msgs.msg import Point, PoseStamped
from rclpy.action import ActionClient
from rclpy.serialization import deserialize_message, serialize_message
from rich.table import Table
from scipy.spatial import ConvexHull
from shape_msgs.msg import Mesh, MeshTriangle
from trajectory_msgs.msg import JointTrajectory

from scenarios.arms import HEALTHY, PACKAGES, arm_and_urdf, is_present, load
from scenarios.ros_graph import DEPTH, Graph
from velocity_kinematics import Status
from velocity_kinematics.action import FollowPath
from velocity_kinematics.msg import ServoStatus
from velocity_kinematics.ros.conversions import pose_to_msg
from velocity_kinematics.runtime.outputs.settings import CONTROLLER_TOPICS
from velocity_kinematics.runtime.settings import SupervisorSettings

PERIOD = 1 / SupervisorSettings().rate
POSES, VERTICES = 5000, 10_000
RADIUS, TURNS = 0.03, 3  # m. At the default path_speed, that outlasts the watch.
WATCH = 6.0  # s: long enough to split the mesh.
WITH_MESHES = ("franka_panda", "ur5e", "xarm6", "baxter")


def circles(count):
    start, path = load("arm6r").pose(HEALTHY), nav_msgs.msg.Path()
    for angle in np.linspace(0.0, TURNS * math.tau, count):
        pose = start.copy()
        pose[1:3, 3] += RADIUS * np.array([math.sin(angle), 1.0 - math.cos(angle)])
        path.poses.append(PoseStamped(pose=pose_to_msg(pose)))
    return path


def lumpy_mesh():
    """Concave, so that it must be split, and out of the arm's reach."""
    directions = np.random.default_rng(0).normal(size=(VERTICES, 3))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    points = directions * (0.2 + 0.05 * np.sin(6 * directions).prod(axis=1, keepdims=True)) + (-2, 0, 0)
    return Mesh(
        vertices=[Point(x=x, y=y, z=z) for x, y, z in points.tolist()],
        triangles=[MeshTriangle(vertex_indices=each) for each in ConvexHull(directions).simplices.tolist()],
    )


def nothing(graph):
    return lambda: None


def long_path(graph):
    publisher = graph.publisher(nav_msgs.msg.Path, "servo_node/path_cmds", subscribers=2)
    data = serialize_message(circles(POSES))
    return lambda: publisher.publish(data)


def long_goal(graph):
    client, goal = ActionClient(graph.node, FollowPath, "servo_node/follow_path"), circles(POSES)
    graph.wait_for(client.server_is_ready, "follow_path")
    return lambda: client.send_goal_async(FollowPath.Goal(path=goal))


def new_mesh(graph):
    from moveit_msgs.msg import CollisionObject

    publisher = graph.publisher(CollisionObject, "collision_object")
    data = serialize_message(CollisionObject(id="lump", meshes=[lumpy_mesh()]))
    return lambda: publisher.publish(data)


CASES = {
    "nothing": nothing,
    f"a path of {POSES:,} poses": long_path,
    "the same as a follow_path goal": long_goal,
    f"a mesh of {2 * VERTICES:,} triangles": new_mesh,
}


@contextmanager
def empty_graph():
    with tempfile.TemporaryDirectory() as folder, closing(Graph(Path(folder))) as graph:
        yield graph


def moves(data):
    """A silence after a trajectory that does not move is no gap."""
    return any(deserialize_message(data, JointTrajectory).points[-2].velocities)


def disturbed_by(prepare):
    """The gaps between the commands, by the servo's own clock, while the tool is on a path."""
    with empty_graph() as graph:
        graph.start("sim_arm", urdf_file="arm6r", initial_positions=HEALTHY)
        graph.start("servo_node", urdf_file="arm6r")
        disturb, sent, statuses = prepare(graph), [], graph.record(ServoStatus, "servo_node/status")
        graph.node.create_subscription(
            JointTrajectory,
            CONTROLLER_TOPICS["trajectory"],
            lambda data, info: sent.append((info["source_timestamp"] * 1e-9, data)),
            DEPTH,
            raw=True,
        )
        paths = graph.publisher(nav_msgs.msg.Path, "servo_node/path_cmds", subscribers=2)
        graph.wait_for(lambda: statuses and statuses[-1].code == Status.IDLE, "the servo")
        paths.publish(circles(100))
        graph.wait_for(lambda: len(sent) > 1.0 / PERIOD, "the motion")
        del sent[:-1], statuses[:]
        disturb()
        graph.spin_for(WATCH)
    gaps = np.diff([when for when, _ in sent])
    late = [gap for gap, (_, data) in zip(gaps, sent, strict=False) if gap > 2 * PERIOD and moves(data)]
    faults = sorted({Status(each.code).name for each in statuses if Status(each.code).is_fault})
    longest = max([*late, *gaps[gaps <= 2 * PERIOD]])
    return f"{len(sent):,}", str(len(late)), f"{1e3 * longest:.0f}", ", ".join(faults) or "none"


def start_times(name):
    """Seconds from the start of the process to its first step: with an empty cache, and then again."""
    arm, urdf = arm_and_urdf(name)
    ends = {"urdf_file": urdf, "base_link": arm.base, "tip_link": arm.tips[0], "package_dirs": PACKAGES}
    with empty_graph() as graph:
        graph.environment["XDG_CACHE_HOME"] = str(graph.folder)
        graph.start("sim_arm", **ends)
        for run in ("first", "second"):
            statuses = graph.record(ServoStatus, f"{run}/servo_node/status")
            graph.wait_for(lambda: graph.node.count_publishers("joint_states"), "the arm")
            began = time.monotonic()
            servo = graph.start("servo_node", run, ["joint_states:=/joint_states"], **ends)
            graph.wait_for(lambda seen=statuses: seen and seen[-1].code == Status.IDLE, "the first step")
            yield f"{time.monotonic() - began:.1f}"
            servo.stop()


def tables():
    title = f"While the tool follows a path, at {1 / PERIOD:.0f} Hz"
    table = Table("the node gets", "commands", "a period late", "longest gap, ms", "faults", title=title)
    for name, prepare in CASES.items():
        with suppress(ImportError):  # The mesh needs moveit_msgs.
            table.add_row(name, *disturbed_by(prepare))
    yield table
    table = Table("arm", "first start", "second start", title="Seconds to the first step; the target is 3")
    for name in filter(is_present, WITH_MESHES):
        table.add_row(name, *start_times(name))
    yield table
