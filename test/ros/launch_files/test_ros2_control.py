"""ros2_control.launch.py: each output on the real controller that it is meant for."""

import os
import signal

import numpy as np
import pytest

pytest.importorskip("launch_ros", reason="needs launch_ros, which the ROS 2 wheels lack")
pytest.importorskip("controller_manager", reason="needs ros2_control")

from ament_index_python import get_packages_with_prefixes
from servo_client import PATIENT, ServoClient, fitted_velocity
from servo_rig import arm6r

from velocity_kinematics import Status, good_posture
from velocity_kinematics.runtime.outputs.settings import OUTPUTS

LAUNCH = ["ros2", "launch", "velocity_kinematics", "ros2_control.launch.py"]


@pytest.mark.parametrize("output", OUTPUTS)
def test_a_twist_drives_the_mock_hardware_at_its_speed(graph, output):
    namespace = "/left" if output == "position" else ""
    arguments = [f"output:={output}", *([f"namespace:={namespace}"] if namespace else [])]
    launch = graph.run([*LAUNCH, *arguments])
    client = ServoClient(graph, namespace, output)
    graph.wait_for(lambda: launch.output.count("Configured and activated") == 2, "the controllers")
    assert graph.set_parameters(client.node, **PATIENT).successful
    client.stream((0, 0.05, 0))
    client.wait_for_status(Status.OK)
    client.wait_for_states(0.4)
    # A busy machine can hold the commands up for a part of one span.
    velocities = (fitted_velocity(*client.wait_for_states(1.0)) for _ in range(3))
    assert any(np.linalg.norm(velocity - (0, 0.05, 0)) < 0.001 for velocity in velocities)
    client.stop()
    client.wait_for_states(0.7)
    assert np.ptp(client.wait_for_states(0.3)[1], axis=0).max() < 1e-6
    assert launch.output.count("[ERROR]") == launch.output.count("ends in the past")  # If it was held up.
    os.killpg(launch.popen.pid, signal.SIGINT)
    assert launch.wait() == 0


@pytest.mark.skipif(
    "mujoco_ros2_control" not in get_packages_with_prefixes(), reason="needs mujoco_ros2_control"
)
def test_a_tool_that_sags_in_mujoco_follows_a_twist(graph):
    launch = graph.run([*LAUNCH, "physics:=true", "drives:=soft", "payload:=3"])
    client = ServoClient(graph)
    graph.wait_for(lambda: launch.output.count("Configured and activated") == 2, "the controllers")
    assert graph.set_parameters(client.node, **PATIENT).successful
    assert arm6r().pose(good_posture(arm6r()))[2, 3] - client.tool[2, 3] == pytest.approx(0.006, abs=0.001)
    assert client.move(0.05, (0, 0.05, 0)) == pytest.approx([0, 1, 0], abs=0.05)
