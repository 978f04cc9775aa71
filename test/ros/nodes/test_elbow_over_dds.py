"""`~/elbow_target` on a seven-joint arm."""

import math

import numpy as np
import pytest

pytest.importorskip("rclpy", reason="needs ROS 2")

from geometry_msgs.msg import Point, PointStamped, PoseStamped
from sensor_msgs.msg import JointState
from servo_client import ARRIVED, PATIENT, pose_message
from std_msgs.msg import Header
from std_srvs.srv import Trigger

from velocity_kinematics import Chain, Status, bundled_urdf
from velocity_kinematics.msg import ServoStatus

ARM = Chain.from_urdf_file(bundled_urdf("arm7r"))
START = [0.0, -0.7, 0.0, 1.4, 0.0, 0.6, 0.0]
HOME = ARM.pose(START)


class Client:
    def __init__(self, graph):
        graph.start("sim_arm", urdf_file="arm7r", initial_positions=START, rate=100)
        graph.start("servo_node", urdf_file="arm7r", rate=100, **PATIENT)
        self.graph, self.states = graph, graph.record(JointState, "joint_states")
        self.statuses = graph.record(ServoStatus, "servo_node/status")
        self.targets = graph.publisher(PointStamped, "servo_node/elbow_target", subscribers=2)
        self.poses = graph.publisher(PoseStamped, "servo_node/pose_target_cmds", subscribers=2)
        graph.wait_for(lambda: self.states and self.status(Status.IDLE), "the nodes")

    @property
    def elbow(self):
        return ARM.joint_origins(self.states[-1].position)[3]

    def status(self, code):
        return next((each for each in self.statuses if each.code == code), None)

    def draw(self, point, frame=""):
        x, y, z = map(float, point)
        self.statuses.clear()
        self.targets.publish(PointStamped(header=Header(frame_id=frame), point=Point(x=x, y=y, z=z)))

    def move_to(self, pose):
        self.poses.publish(pose_message(pose))
        self.graph.wait_for(lambda: np.allclose(ARM.pose(self.states[-1].position), pose, atol=ARRIVED), "it")


@pytest.fixture(scope="module")
def client(module_graph):
    return Client(module_graph)


def test_the_elbow_goes_to_its_target_only_under_a_command_and_until_it_is_released(client):
    client.draw((np.linalg.inv(HOME) @ (0.31, 0.15, 0.51, 1.0))[:3], "tool0")
    client.graph.spin_for(0.3)
    assert abs(client.elbow[1]) < 1e-6
    client.move_to(HOME)
    client.graph.wait_for(lambda: client.elbow[1] > 0.1, "the elbow to move")
    client.graph.wait_for(lambda: client.states[-1].position == client.states[-20].position, "it to rest")
    assert client.elbow[1] == pytest.approx(0.15, abs=0.01)
    assert max(np.abs(ARM.pose(each.position) - HOME).max() for each in client.states) < 1e-3

    client.draw((0.31, -0.15, 0.51))
    client.graph.spin_for(0.3)
    assert client.graph.call(Trigger, "servo_node/release_elbow").success
    client.move_to(HOME + np.outer([0, 0, 0.03, 0], [0, 0, 0, 1]))
    assert client.elbow[1] > 0.13


@pytest.mark.parametrize(
    ("point", "frame", "cause"),
    [((math.nan, 0, 0), "", "NaN"), ((1e300, 0, 0), "", "m away"), ((0, 0, 0), "nowhere", "'nowhere'")],
)
def test_a_bad_target_is_refused_with_its_cause(client, point, frame, cause):
    client.draw(point, frame)
    said = lambda: [each.message for each in client.statuses if cause in each.message]  # noqa: E731
    assert client.graph.wait_for(said, cause)[0].endswith("(elbow_target)")
