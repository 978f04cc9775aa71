"""A driver whose `joint_states` come from a relay, which makes up what it has not been told."""

from pathlib import Path

import numpy as np
import pytest
import yaml

pytest.importorskip("rclpy", reason="needs ROS 2")

from geometry_msgs.msg import Twist, Vector3
from sensor_msgs.msg import JointState
from servo_client import PATIENT
from servo_rig import START, arm6r
from std_msgs.msg import Float64MultiArray

from scenarios.output_rig import WITH_GRIPPER_URDF

CONFIG = Path(__file__).parents[3] / "config"
JOINTS = list(arm6r().joint_names)


def shared_parameters(driver):
    return yaml.safe_load((CONFIG / f"{driver}.yaml").read_bytes()).get("/**", {}).get("ros__parameters", {})


@pytest.mark.parametrize("driver", ["franka", "xarm"])
def test_the_arm_is_read_from_the_driver_and_its_gripper_from_the_relay(graph, driver):
    own = {"robot_description": WITH_GRIPPER_URDF, "output": "position", "output_joints": [*JOINTS, "grip"]}
    graph.start("servo_node", **shared_parameters(driver), **own, **PATIENT)
    sent = graph.record(Float64MultiArray, "forward_position_controller/commands")
    relayed = JointState(name=[*JOINTS, "grip"], position=[0.0] * 6 + [0.3])
    graph.stream(graph.publisher(JointState, "joint_states"), relayed, rate=50)
    graph.stream(graph.publisher(Twist, "servo_node/cmd_vel"), Twist(linear=Vector3(z=0.01)), rate=50)
    graph.spin_for(0.5)
    assert not sent
    graph.stream(
        graph.publisher(JointState, f"{driver}/joint_states"), JointState(name=JOINTS, position=START)
    )
    graph.wait_for(lambda: len(sent) > 20, "commands")
    np.testing.assert_allclose([each.data for each in sent[:20]], [[*START, 0.3]] * 20, atol=0.2)


def test_the_simulated_arm_reports_on_both_topics(graph):
    graph.start("sim_arm", urdf_file="arm6r", rate=20, **shared_parameters("xarm"))
    heard = [graph.record(JointState, topic) for topic in ("joint_states", "xarm/joint_states")]
    graph.wait_for(lambda: all(heard), "both topics", timeout=20.0)
