"""The three nodes in front of ros2_control with mock hardware: the template for a real arm.

A real arm's URDF has its own <ros2_control> element, so a copy of this file drops `with_mock_hardware`.
"""

from launch.actions import DeclareLaunchArgument, Shutdown
from launch_ros.actions import Node

from velocity_kinematics.analysis.good_posture import good_posture
from velocity_kinematics.contact.frames import off_chain_joints
from velocity_kinematics.ros.launch.actions import config_file, describe_launch
from velocity_kinematics.sim.mock_hardware import with_mock_hardware

CONTROLLERS = {
    "trajectory": "joint_trajectory_controller",
    "position": "forward_position_controller",
    "velocity": "forward_velocity_controller",
}


def actions(arm):
    arm.require("controller_manager", "ros2_control_node")
    shared = {"package": "controller_manager", "namespace": arm["namespace"], "output": "screen"}
    manager = Node(
        executable="ros2_control_node",
        parameters=[arm["controllers_file"], {"use_sim_time": arm.flag("use_sim_time")}],
        remappings=[("~/robot_description", "robot_description")],  # Humble reads the first.
        additional_env=arm.environment(),
        on_exit=Shutdown(reason="ros2_control_node ended"),
        **shared,
    )
    controllers = ["joint_state_broadcaster", CONTROLLERS[arm["output"]]]
    own_parameters = ["--param-file", arm["controllers_file"]]  # On Lyrical they get none from the manager.
    start = dict(zip(arm.chain.joint_names, good_posture(arm.chain).tolist(), strict=True))
    return [
        arm.state_publisher(with_mock_hardware(arm.description, start | off_chain_joints(arm.chain))),
        manager,
        Node(executable="spawner", arguments=[*controllers, *own_parameters], **shared),
        *arm.servo_nodes(output=arm["output"]),
        *arm.rviz(),
    ]


def generate_launch_description():
    return describe_launch(
        actions,
        DeclareLaunchArgument(
            "output",
            default_value="trajectory",
            choices=list(CONTROLLERS),
            description="What servo_node sends, and so which controller is started",
        ),
        DeclareLaunchArgument(
            "controllers_file",
            default_value=config_file("ros2_control.yaml"),
            description="The parameters of the controller manager and its controllers",
        ),
        urdf_file="arm6r",
    )
