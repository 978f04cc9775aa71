"""Several cameras on a running `servo_node`."""

from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

pytest.importorskip("rclpy", reason="needs ROS 2")
pytest.importorskip("coal", reason="needs coal")

from diagnostic_msgs.msg import DiagnosticArray
from scene_client import cloud_of, push_until_halted, refusal, start
from sensor_msgs.msg import PointCloud2
from servo_rig import Rig

from scenarios.ros_graph import uses_shared_memory
from velocity_kinematics import Chain, CollisionModel, Status, bundled_urdf
from velocity_kinematics.ros.scene.placer import FramePlacer


def test_each_camera_has_its_own_obstacles_and_its_own_freshness(graph):
    _, client = start(graph, cloud_topics=["left/points", "/right/points"], cloud_timeout=1.0)
    diagnostics = graph.record(DiagnosticArray, "/diagnostics")
    message = refusal(client, Status.STALE_CLOUD)
    assert "/left/points" in message and "/right/points" in message and "servo_node" not in message

    def film(topic, height):
        sheet = np.mgrid[-0.05:0.05:0.005, -0.05:0.05:0.005, 0:1].reshape(3, -1).T + np.array(
            [0.0, 0.0, height]
        )
        publisher = graph.node.create_publisher(PointCloud2, topic, 1)
        return graph.stream(publisher, cloud_of(client.tool[:3, 3] + sheet), 10)

    def waits_only_for(topic, other):
        last = client.statuses[-1]
        return last.code == Status.STALE_CLOUD and topic in last.message and other not in last.message

    left = film("left/points", -0.08)
    graph.wait_for(lambda: waits_only_for("/right/points", "left"), "the left camera")
    film("right/points", 0.2)
    client.wait_for_status(Status.IDLE)
    push_until_halted(client, (0, 0, -0.2), "/left/points")
    graph.wait_for(
        lambda: any(each.message.count("clouds a second") == 2 for each in diagnostics[-1].status),
        "the rates",
    )
    left.cancel()
    graph.wait_for(lambda: waits_only_for("/left/points has fallen silent", "right"), "the silence")


def test_clouds_do_not_come_through_shared_memory(graph):
    node, client = start(graph, cloud_topics="camera")
    graph.stream(graph.node.create_publisher(PointCloud2, "camera", 1), cloud_of([[9, 0, 0]]), 10)
    client.wait_for_status(Status.IDLE)
    (child,) = Path(f"/proc/{node.popen.pid}/task/{node.popen.pid}/children").read_text().split()
    assert not uses_shared_memory(int(child))


def test_a_bad_topic_is_named(graph):
    node = graph.start("servo_node", urdf_file="arm6r", cloud_topics=["left", "two words"])
    graph.wait_for(lambda: not node.running, "the node to end")
    assert "cloud_topics: 'two words'" in node.output and "Traceback" not in node.output


def test_a_stamp_gets_the_posture_and_the_fingers_of_its_time():
    rig = Rig(chain := Chain.from_urdf_file(bundled_urdf("arm6r_gripper"), tip="tcp"))
    model, past = CollisionModel(chain), []
    placer = FramePlacer(SimpleNamespace(now=lambda: rig.now), rig.supervisor, model, chain.robot, "")
    for opening in np.linspace(0.0, 0.03, 100):
        rig.run(rig.period, rig.jog(**{chain.joint_names[0]: 0.5}))
        model.set_joints({model.other_joints[0]: opening})
        placer.record_other_joints()
        past.append((rig.now, rig.states.positions.copy(), opening))
    stamp, q, opening = past[40]
    assert placer.posture(stamp) == pytest.approx(q) and placer.posture()[0] > q[0] + 0.05
    assert (placer.other_positions(stamp), placer.other_positions(0.0)) == ((opening,), (0.03,))
