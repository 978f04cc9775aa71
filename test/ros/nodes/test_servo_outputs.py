"""Each output over DDS, on an arm with delay, lag, droop and noise and a shuffled order of joints."""

import signal

import numpy as np
import pytest

pytest.importorskip("rclpy", reason="needs ROS 2")

from servo_client import PATIENT, SIM_ARM, ServoClient, fitted_velocity
from servo_rig import REAL_ARM

from velocity_kinematics import Status
from velocity_kinematics.runtime.outputs.settings import OUTPUTS

ORDER = ["joint3", "joint1", "joint6", "joint2", "joint5", "joint4"]


@pytest.fixture(scope="module")
def sim(module_graph):
    return module_graph.start("sim_arm", **SIM_ARM, **REAL_ARM, output_joints=ORDER)


@pytest.fixture(scope="module")
def servos():
    """The running servo by its output: tests share it until one ends it."""
    return {}


@pytest.fixture(scope="module", params=OUTPUTS)
def output(request, servos):
    yield request.param
    if servo := servos.pop(request.param, None):
        servo.stop()


@pytest.fixture
def client(module_graph, sim, servos, output):
    if output not in servos or not servos[output].running:
        parameters = {"output": output, "output_joints": ORDER, **PATIENT}
        servos[output] = module_graph.start("servo_node", urdf_file="arm6r", **parameters)
    client = ServoClient(module_graph, output=output)
    client.servo = servos[output]
    client.stop()
    client.toward_middle = -np.sign(client.tool[1, 3])  # The arm is shared, and must not wander off.
    yield client
    client.close()
    # A message that was held up is rightly rejected.
    assert sim.output.count("rejected") == sim.output.count("ends in the past")


def cruise(client, speed=0.1):
    client.stream((0, speed * client.toward_middle, 0))
    client.wait_for_status(Status.OK)
    client.wait_for_states(0.25)


def test_the_speed_is_right_and_then_zeros_neither_move_the_arm_nor_reach_it(client):
    def has_its_speed():
        """A servo that is held up does not catch up, so a loaded machine may spoil a pass."""
        cruise(client)
        error = fitted_velocity(*client.wait_for_states(1.0)) - (0, 0.1 * client.toward_middle, 0)
        client.stop()
        client.toward_middle = -np.sign(client.tool[1, 3])
        return np.linalg.norm(error) < 0.002

    client.graph.wait_for(has_its_speed, "a pass at the commanded speed")
    client.wait_for_states(0.7)
    client.commands.clear()
    _, points = client.wait_for_states(0.8)
    half = len(points) // 2
    assert np.linalg.norm(points[half:].mean(axis=0) - points[:half].mean(axis=0)) < 5e-5
    assert not client.commands


def test_after_a_stall_it_does_not_jump_to_catch_up(client):
    graph = client.graph
    cruise(client)
    assert graph.set_parameters(client.node, stall_timeout=0.05).successful
    client.wait_for_status(Status.OK)
    client.commands.clear()
    graph.wait_for(lambda: client.commands)
    client.servo.signal(signal.SIGSTOP)
    graph.spin_for(0.2)
    client.servo.signal(signal.SIGCONT)
    client.wait_for_status(Status.STALLED)
    client.wait_for_status(Status.OK)
    commands = client.commands.copy()
    assert graph.set_parameters(client.node, **PATIENT).successful
    client.stop()

    # It turns at about 0.17 rad/s, so catching up would be a step of 0.034 rad.
    joint = ORDER.index("joint1")
    if client.output == "velocity":
        assert max(abs(command.data[joint]) for command in commands) < 0.25
    else:
        sent = [each.data if client.output == "position" else each.points[0].positions for each in commands]
        assert np.abs(np.diff(sent, axis=0))[:, joint].max() < 0.017


def test_a_signal_in_mid_motion_brings_the_arm_to_rest(client):
    cruise(client, speed=0.15)
    client.servo.signal(signal.SIGTERM if client.output == "position" else signal.SIGINT)
    client.graph.wait_for(lambda: not client.servo.running, "the servo to end")
    assert client.servo.wait() == 0
    assert "Traceback" not in client.servo.output
    client.wait_for_states(0.3)
    assert np.abs(client.states[-1].velocity).max() < 1e-3
    before, last = client.commands[-2:]
    if client.output == "position":
        assert np.abs(np.subtract(last.data, before.data)).max() < 1e-3
    else:
        assert not any(last.data if client.output == "velocity" else last.points[-2].velocities)
