"""The real MoveIt Servo and ours get the same parameters and commands, and move the tool alike."""

from contextlib import closing

import numpy as np
import pytest

pytest.importorskip("rclpy", reason="needs ROS 2")

from scenarios.arms import is_present
from scenarios.black_box import ARMS, MOVEIT, BlackBox, moveit_parameters, published_settings
from scenarios.ros_graph import Graph
from velocity_kinematics.bundled import PACKAGE
from velocity_kinematics.model.se3 import rotation_vector

pytestmark = pytest.mark.skipif(
    not (published_settings() and is_present("franka_panda")),
    reason="needs moveit_servo and the Panda's URDF",
)

PATIENT = {"stall_timeout": 2.0, "joint_state_timeout": 2.0, "trajectory_buffer": 0.1}
# The parameters that change from here on, the frame, and the twist's linear and angular parts.
TWISTS = [
    ({}, "panda_link0", (0, 0.3, 0), (0, 0, 0.2)),
    ({}, "panda_link3", (0, 0.1, 0), (0, 0, 0.1)),
    ({"apply_twist_commands_about_ee_frame": False}, "panda_link0", (0, 0, 0), (0, 0, 0.2)),
    ({}, "panda_hand_tcp", (0, 0, 0.2), (0.05, 0, 0)),
    ({"command_in_type": "unitless"}, "panda_link3", (0, 0, 0.3), (0, 0.4, 0)),
    ({"override_velocity_scaling_factor": 0.5}, "panda_link0", (0, 1, 0), (0, 0, 0.5)),
]


def tool_twists(package, folder):
    folder.mkdir()
    with closing(Graph(folder)) as graph:
        arm = ARMS["Panda"]
        box = BlackBox(
            graph, arm, package, moveit_parameters(arm, {"incoming_command_timeout": 0.3}) | PATIENT
        )
        for changes, frame, linear, angular in TWISTS:
            values = {f"{MOVEIT}.{name}": value for name, value in changes.items()}
            assert not values or graph.set_parameters("servo_node", **values).successful
            times, postures = box.twist(0.7, linear, angular, frame)
            ends = np.searchsorted(times, [0.35, 0.7])
            first, last = arm.chain.pose(postures[ends])
            turn = rotation_vector(last[:3, :3] @ first[:3, :3].T)
            yield np.append(turn, last[:3, 3] - first[:3, 3]) / np.diff(times[ends])
            box.restart()


def test_twists_mean_what_they_mean_to_moveit_servo(tmp_path):
    theirs, ours = (np.array([*tool_twists(each, tmp_path / each)]) for each in (MOVEIT, PACKAGE))
    assert np.linalg.norm(theirs, axis=1).min() > 0.1
    np.testing.assert_allclose(ours, theirs, atol=0.015)
