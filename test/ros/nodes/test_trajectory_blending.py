"""A trajectory controller that blends its messages, as the one after ros2_controllers 6.9.0 does."""

import pytest

pytest.importorskip("rclpy", reason="needs ROS 2")

from rcl_interfaces.msg import SetParametersResult
from rcl_interfaces.srv import GetParameters, SetParameters
from rclpy.parameter import Parameter
from servo_client import PATIENT, SIM_ARM, ServoClient

from scenarios.output_rig import SIDEWAYS, OutputRig
from velocity_kinematics import Status
from velocity_kinematics.ros.nodes.servo.trajectory_blending import BLENDING

JTC = "joint_trajectory_controller"


def test_the_arm_keeps_its_acceleration_limit_only_once_blending_is_off():
    blending, switched = (OutputRig(jitter=0.004, allow_trajectory_replacement=True) for _ in range(2))
    switched.arm.set_blending(False)
    for rig in blending, switched:
        rig.run(0.2, SIDEWAYS)
    assert blending.hardest_acceleration() > 50
    assert switched.hardest_acceleration() < 1.01


def test_the_servo_switches_blending_off_and_does_so_again(graph):
    def blends():
        answer = graph.call(GetParameters, f"{JTC}/get_parameters", GetParameters.Request(names=[BLENDING]))
        return answer.values[0].bool_value

    graph.start("sim_arm", allow_trajectory_replacement=True, **SIM_ARM)
    assert blends()
    servo = graph.start("servo_node", urdf_file="arm6r", **PATIENT)
    graph.wait_for(lambda: f"switched off {BLENDING}" in servo.output, "the log")
    assert not blends()
    on = SetParameters.Request(parameters=[Parameter(BLENDING, value=True).to_parameter_msg()])
    assert graph.call(SetParameters, f"{JTC}/set_parameters", on).results[0].successful
    graph.wait_for(lambda: not blends(), "the second time")


def test_a_controller_that_insists_on_blending_gets_no_command(graph):
    on = GetParameters.Response(values=[Parameter(BLENDING, value=True).get_parameter_value()])
    refused = SetParameters.Response(results=[SetParametersResult(successful=False)])
    graph.node.create_service(
        GetParameters, f"{JTC}/get_parameters", lambda asked, none: on if BLENDING in asked.names else none
    )
    graph.node.create_service(SetParameters, f"{JTC}/set_parameters", lambda *_: refused)
    graph.start("sim_arm", **SIM_ARM)
    graph.start("servo_node", urdf_file="arm6r", **PATIENT)
    client = ServoClient(graph)
    assert BLENDING in client.wait_for_status(Status.NO_CONTROLLER).message
    client.stream((0, 0.05, 0))
    client.wait_for_states(0.3)
    assert not client.commands
