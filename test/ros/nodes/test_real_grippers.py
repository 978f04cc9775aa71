"""`gripper_action`, against ros2_control's own gripper controllers on mock hardware."""

import pytest

pytest.importorskip("controller_manager", reason="needs ros2_control")
pytest.importorskip("coal", reason="needs coal")

from goal_rig import HAND_URDF
from servo_client import LENIENT

from scenarios.mock_control import JTC, MockControl, trajectory_controller
from velocity_kinematics.client import Arm

KINDS = ("gripper", "parallel_gripper")


@pytest.mark.parametrize("kind", KINDS)
def test_a_gripper_controller_opens_and_its_stall_is_a_grasp(graph, kind):
    """Mock hardware meets no part. The second controller stalls because no position is near enough for it."""
    hands = {"free": 1e-3, "stalling": 0.0}
    controllers = {"states": ("states", {}), JTC: trajectory_controller()} | {
        name: (kind, {"joint": "grip", "goal_tolerance": tolerance, "stall_timeout": 0.2})
        for name, tolerance in hands.items()
    }
    control = MockControl(graph, controllers, urdf=HAND_URDF, others={"grip": 0.01})
    control.switch(on=["states", JTC])
    for name, position in zip(hands, (0.04, 0.02), strict=True):
        control.switch(on=[name])
        servo = graph.start("servo_node", gripper_action=f"{name}/gripper_cmd", **LENIENT)
        arm = Arm(graph.node, timeout=60.0)
        result = arm.grip(position, max_effort=5.0)
        assert (result.position, result.stalled) == (pytest.approx(position), name == "stalling")
        assert arm.move_to({"joint1": 10 * position}).position_error < 2e-3
        arm.close()
        servo.stop()
        control.switch(off=[name])
