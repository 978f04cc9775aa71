"""The trajectory output, and `sim_arm`'s imitation of its controller, against the real ros2_control."""

import numpy as np
import pytest

pytest.importorskip("controller_manager", reason="needs ros2_control")

from arm_zoo import HEALTHY, load
from sensor_msgs.msg import JointState
from servo_client import PATIENT, ServoClient

from scenarios.controller import (
    cycles_with_torque,
    simulated,
    smoothness,
    speed_on_the_velocity_interface,
    stroke,
)
from scenarios.mock_control import JOINTS, JTC, MockControl, stamp_of, trajectory_controller, with_jitter
from scenarios.output_rig import WITH_GRIPPER_URDF
from velocity_kinematics import Status
from velocity_kinematics.control.tail import Waypoint
from velocity_kinematics.runtime.outputs.senders import Trajectory


def test_jitter_does_not_reach_the_real_setpoint_and_sim_arm_samples_alike(graph):
    figures = smoothness(graph, rate=100, cruise=0.1)
    assert figures.speed_error < 0.05
    assert 0.9 < figures.acceleration < 1.1
    assert figures.latency < 0.025
    assert figures.from_sim_arm < 1e-4


def test_sim_arm_blends_toward_a_first_point_as_the_real_controller_does(graph):
    control = MockControl(graph, {JTC: trajectory_controller()}, sim_time=True)
    control.switch(on=[JTC])
    there, further = (np.add(HEALTHY, offset).tolist() for offset in (0.1, 0.15))
    points = [Waypoint(0.1, there, [0.8] * 6), Waypoint(0.25, further, [0.0] * 6)]
    arrivals = [(1000.095, Trajectory(1000.15, points, []))]
    states = control.play(arrivals, until=1000.45)
    ours = simulated(load("arm6r"), arrivals, [stamp_of(state) for state in states], rate=100)
    np.testing.assert_allclose([state.output.positions for state in states], ours, atol=1e-9)
    assert ours[-1] == pytest.approx(further)


def test_sim_arm_takes_one_message_after_another_as_the_real_controller_does(graph):
    """With blending, where the controller is new enough to have it."""
    control = MockControl(graph, {JTC: trajectory_controller()}, sim_time=True)
    control.switch(on=[JTC])
    blends, (rig, _, _) = control.blends(), stroke(cruise=0.05)
    there = Waypoint(0.1, np.add(HEALTHY, 0.1).tolist(), [0.0] * 6)
    later = Trajectory(rig.now + 0.055, [there._replace(time=0.0), there], [])
    arrivals = [*with_jitter(rig.sent, 0.004), (rig.now + 0.001, later)]
    states = control.play(arrivals, until=rig.now + 0.2)
    times = [stamp_of(state) for state in states]
    ours = simulated(rig.group, arrivals, times, rate=100, allow_trajectory_replacement=blends)
    np.testing.assert_allclose([state.output.positions for state in states], ours, atol=1e-4)


def test_the_real_velocity_interface_moves_by_its_feedback_alone(graph):
    assert speed_on_the_velocity_interface(graph, rate=100, cruise=0.3) == pytest.approx(1.0, abs=0.02)


def test_the_real_effort_interface_gets_its_torque(graph):
    assert cycles_with_torque(graph, rate=100, cruise=0.1) == 1.0


def test_the_status_names_what_the_manager_knows_and_a_gripper_is_held(graph):
    controllers = {
        "states": ("states", {}),
        JTC: trajectory_controller(joints=(*JOINTS, "grip")),
        "rival": ("position", {"joints": JOINTS, "interface_name": "position"}),
    }
    control = MockControl(graph, controllers, urdf=WITH_GRIPPER_URDF, others={"grip": 0.3})
    control.switch(on=["states", "rival"])
    servo = graph.start("servo_node", **PATIENT)
    client = ServoClient(graph)
    client.stream((0, 0.05, 0))

    def wait_for_cause(words):
        graph.wait_for(lambda: client.statuses and words in client.statuses[-1].message, words)
        assert client.statuses[-1].code == Status.NO_CONTROLLER

    wait_for_cause(f"{JTC} is inactive, and rival is active")
    control.switch(on=[JTC], off=["rival"])
    wait_for_cause(f"{JTC} has the joints {', '.join(JOINTS)}, grip; give these as output_joints")
    np.testing.assert_allclose(client.q, HEALTHY)
    graph.wait_for(lambda: not control.blends(), "the servo to switch off the controller's blending")

    def grip():
        return client.states[-1].position[client.states[-1].name.index("grip")]

    servo.stop()
    graph.start("servo_node", output_joints=[*JOINTS, "grip"], **PATIENT)
    assert client.move(0.01, (0, 0.05, 0))[1] > 0.99
    assert grip() == pytest.approx(0.3)
    targets = graph.publisher(JointState, "servo_node/joint_target_cmds")
    graph.stream(targets, JointState(name=["grip"], position=[0.6]), rate=10)
    graph.wait_for(lambda: grip() == pytest.approx(0.6), "the gripper")
