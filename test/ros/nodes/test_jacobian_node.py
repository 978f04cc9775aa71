import math

import numpy as np
import pytest

pytest.importorskip("rclpy", reason="needs ROS 2")

from builtin_interfaces.msg import Time
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray, Header

from velocity_kinematics import Chain, Tree, bundled_urdf
from velocity_kinematics.msg import Jacobians
from velocity_kinematics.srv import GetJacobians

ARM = Chain.from_urdf_file(bundled_urdf("arm6r"))
NAMES = list(ARM.joint_names)
BENT = [0.3, -0.7, 1.4, 0.2, 0.8, -0.4]
# At zero, by hand. A column is (ω, -ω × p): the arm is 0.3 m high, its elbow and wrist at x = 0.4 and 0.8.
SPACE_AT_ZERO = np.transpose(
    [
        [0, 0, 1, 0, 0, 0],
        [0, 1, 0, -0.3, 0, 0],
        [0, 1, 0, -0.3, 0, 0.4],
        [1, 0, 0, 0, 0.3, 0],
        [0, 1, 0, -0.3, 0, 0.8],
        [1, 0, 0, 0, 0.3, 0],
    ]
)


@pytest.fixture(scope="module")
def graph(module_graph):
    """Two nodes: /fed gets joint states, and /unfed never does."""
    module_graph.start("jacobian_node", "fed", urdf_file="arm6r")
    module_graph.start(
        "jacobian_node", "unfed", urdf_file="arm6r", characteristic_length=1, reference_point="tip"
    )
    return module_graph


@pytest.fixture(scope="module")
def feed(graph):
    return graph.publisher(JointState, "fed/joint_states")


def ask(graph, names=(), positions=(), namespace="unfed"):
    request = GetJacobians.Request(joint_state=JointState(name=list(names), position=list(positions)))
    return graph.call(GetJacobians, f"{namespace}/jacobian_node/get_jacobians", request)


def matrix(values):
    return np.reshape(values, (6, -1))


def test_the_service_answers_for_a_singular_posture(graph):
    response = ask(graph, NAMES, [0.0] * 6)
    jacobians = response.jacobians
    assert response.success
    assert (jacobians.header.frame_id, jacobians.tip_frame) == ("base_link", "tool0")
    np.testing.assert_allclose(matrix(jacobians.space), SPACE_AT_ZERO, atol=1e-12)
    assert (jacobians.pose.position.x, jacobians.pose.position.z) == pytest.approx((0.9, 0.3))
    assert jacobians.rank == np.linalg.matrix_rank(SPACE_AT_ZERO) == 4
    assert jacobians.condition_number == math.inf


def test_with_unit_length_at_the_tip_the_singular_values_are_the_body_jacobians(graph):
    jacobians = ask(graph, ["finger", *NAMES[::-1]], [9.0, *BENT[::-1]]).jacobians
    assert (jacobians.joint_names, list(jacobians.positions)) == (NAMES, BENT)
    np.testing.assert_allclose(matrix(jacobians.hybrid), ARM.hybrid_jacobian(BENT))
    expected = np.linalg.svd(matrix(jacobians.body), compute_uv=False)
    np.testing.assert_allclose(jacobians.singular_values, expected)
    assert jacobians.manipulability == pytest.approx(expected.prod())


@pytest.mark.parametrize(
    ("names", "positions", "reason"),
    [
        (NAMES[:3] + NAMES[4:], BENT[:5], "for joint4"),
        (NAMES, [*BENT[:5], math.nan], "for joint6"),
        (NAMES, BENT[:5], "6 names but 5 positions"),
        ([], BENT, "for joint1, joint2"),
        ([], [], "waiting for joint1"),
    ],
)
def test_a_request_that_cannot_be_answered_gets_the_reason(graph, names, positions, reason):
    response = ask(graph, names, positions)
    assert not response.success
    assert reason in response.message


def test_split_and_broken_joint_states_give_every_topic_and_the_current_answer(graph, feed):
    typed = graph.record(Jacobians, "fed/jacobian_node/jacobians")
    plain = [
        graph.record(Float64MultiArray, f"fed/jacobian_node/{name}")
        for name in ("space", "body", "singular_values")
    ]
    header = Header(stamp=Time(sec=42))

    def send():
        feed.publish(JointState(name=NAMES, position=[1.0]))
        feed.publish(JointState(name=NAMES, position=[math.nan] * 6))
        feed.publish(JointState(header=header, name=NAMES[3:], position=BENT[3:]))
        return JointState(header=header, name=NAMES[2::-1], position=BENT[2::-1])

    stream = graph.stream(feed, send, rate=20)
    graph.wait_for(lambda: typed and all(plain), "every topic")
    stream.cancel()

    space, body, singular_values = (messages[-1] for messages in plain)
    assert typed[-1].header.stamp.sec == 42
    assert (typed[-1].characteristic_length, typed[-1].reference_point.z) == pytest.approx(
        (ARM.size / 3, -0.1)
    )
    np.testing.assert_allclose(matrix(space.data), ARM.space_jacobian(BENT))
    np.testing.assert_allclose(matrix(body.data), ARM.body_jacobian(BENT))
    assert singular_values.data == typed[-1].singular_values
    assert [(dim.size, dim.stride) for dim in body.layout.dim] == [(6, 36), (6, 6)]
    assert ask(graph, namespace="fed").jacobians == typed[-1]


def test_length_and_point_change_while_it_runs_and_a_bad_value_is_refused(graph):
    node = "fed/jacobian_node"
    assert "must be in the range" in graph.set_parameters(node, characteristic_length=-1).reason
    assert "wrist, tip" in graph.set_parameters(node, reference_point="elbow").reason
    assert graph.set_parameters(node, characteristic_length=1, reference_point="tip").successful
    assert ask(graph, NAMES, BENT, "fed").jacobians == ask(graph, NAMES, BENT).jacobians
    assert graph.set_parameters(node, characteristic_length=0, reference_point="wrist").successful


def test_nothing_is_computed_for_a_topic_without_a_subscriber(graph, monkeypatch):
    from velocity_kinematics.ros.nodes.jacobian_node import JacobianNode

    monkeypatch.setattr("rclpy.node.get_default_context", lambda: graph.context)
    node = JacobianNode()
    node.arm = ARM
    node.on_arm(ARM)
    graph.executor.add_node(node)
    computed = set()
    for name in ("space_jacobian", "body_jacobian", "hybrid_jacobian"):
        monkeypatch.setattr(ARM, name, lambda *_, name=name: computed.add(name) or np.zeros((6, 6)))
    body = graph.record(Float64MultiArray, "jacobian_node/body")
    stream = graph.stream(graph.publisher(JointState, "joint_states"), JointState(name=NAMES, position=BENT))
    graph.wait_for(lambda: body)
    stream.cancel()
    graph.executor.remove_node(node)
    node.destroy_node()
    assert computed == {"body_jacobian"}


def test_each_tip_has_its_own_service_and_topics_for_the_controlled_axes(graph):
    tips = ["left_hand", "right_hand"]
    tree = Tree.from_urdf_file(bundled_urdf("two_arms"), tips=tips)
    graph.start("jacobian_node", "two", urdf_file="two_arms", tip_links=tips, controlled_axes=["x", "y", "z"])
    state = JointState(name=tree.joint_names, position=np.linspace(-1, 1, 15).tolist())
    space = graph.record(Float64MultiArray, "two/jacobian_node/right_hand/space")
    stream = graph.stream(graph.publisher(JointState, "two/joint_states"), state, 20)
    graph.wait_for(lambda: space)
    stream.cancel()
    np.testing.assert_allclose(matrix(space[-1].data), tree.space_jacobian(state.position, "right_hand"))
    for tip in tips:
        answer = graph.call(GetJacobians, f"two/jacobian_node/{tip}/get_jacobians").jacobians
        linear = tree.hybrid_jacobian(state.position, tip)[3:]
        assert answer.tip_frame == tip
        np.testing.assert_allclose(answer.singular_values, np.linalg.svd(linear, compute_uv=False))
    assert "twice" in graph.set_parameters("two/jacobian_node", controlled_axes=["x", "x"]).reason
