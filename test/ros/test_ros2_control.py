"""ros2_control.launch.py: each output on the real controller that it is meant for."""

import os
import signal

import numpy as np
import pytest

pytest.importorskip("launch_ros", reason="needs launch_ros, which the ROS 2 wheels lack")
pytest.importorskip("controller_manager", reason="needs ros2_control")

from servo_client import PATIENT, ServoClient, fitted_velocity

from velocity_kinematics import Status
from velocity_kinematics.runtime.outputs.settings import OUTPUTS


@pytest.mark.parametrize("output", OUTPUTS)
def test_a_twist_drives_the_mock_hardware_at_its_speed(graph, output):
    namespace = "/left" if output == "position" else ""
    arguments = [f"output:={output}", *([f"namespace:={namespace}"] if namespace else [])]
    launch = graph.run(["ros2", "launch", "velocity_kinematics", "ros2_control.launch.py", *arguments])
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
