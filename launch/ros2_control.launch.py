"""The three nodes in front of ros2_control with simulated hardware: the template for a real arm.

A real arm's URDF has its own <ros2_control> element, so a copy of this file drops `simulated_hardware`.
"""

from pathlib import Path

import yaml
from launch.actions import DeclareLaunchArgument, Shutdown
from launch.logging import launch_config
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node

from velocity_kinematics.analysis.good_posture import good_posture
from velocity_kinematics.contact.frames import off_chain_joints
from velocity_kinematics.errors import InputError
from velocity_kinematics.ros.launch.actions import FLAGS, config_file, describe_launch
from velocity_kinematics.sim.drives import DRIVES
from velocity_kinematics.sim.mock_hardware import with_mock_hardware, with_mujoco_hardware
from velocity_kinematics.sim.physics import PhysicsArm

CONTROLLERS = {
    "trajectory": "joint_trajectory_controller",
    "position": "forward_position_controller",
    "velocity": "forward_velocity_controller",
}


def simulated_hardware(arm):
    start = good_posture(arm.chain)
    if not arm.flag("physics"):
        positions = dict(zip(arm.chain.joint_names, start.tolist(), strict=True))
        return with_mock_hardware(arm.description, positions | off_chain_joints(arm.chain))
    if arm["output"] == "velocity":
        raise InputError("with physics the drives take positions, so output cannot be velocity")
    payload = yaml.safe_load(arm["payload"])
    physics = PhysicsArm(arm.chain, start, arm["drives"], payload=payload, package_dirs=arm.urdf.parent)
    model = Path(launch_config.log_dir, "arm.xml")
    model.write_text(physics.mjcf(), "utf-8")
    return with_mujoco_hardware(arm.description, [*arm.chain.joint_names, *physics.other_joints], model)


def actions(arm):
    package = "mujoco_ros2_control" if arm.flag("physics") else "controller_manager"
    arm.require(package, "ros2_control_node")
    shared = {"namespace": arm["namespace"], "output": "screen"}
    manager = Node(
        package=package,
        executable="ros2_control_node",
        parameters=[arm["controllers_file"], {"use_sim_time": arm.flag("use_sim_time")}],
        remappings=[("~/robot_description", "robot_description")],  # Humble reads the first.
        additional_env=arm.environment(),
        on_exit=Shutdown(reason="ros2_control_node ended"),
        **shared,
    )
    controllers = ["joint_state_broadcaster", CONTROLLERS[arm["output"]]]
    own_parameters = ["--param-file", arm["controllers_file"]]  # On Lyrical they get none from the manager.
    return [
        arm.state_publisher(simulated_hardware(arm)),
        manager,
        Node(
            package="controller_manager",
            executable="spawner",
            arguments=[*controllers, *own_parameters],
            **shared,
        ),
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
        DeclareLaunchArgument(
            "physics",
            default_value="false",
            choices=FLAGS,
            description="Whether mujoco_ros2_control takes the place of the mock hardware",
        ),
        DeclareLaunchArgument(
            "drives", default_value="stiff", choices=list(DRIVES), description="The kind of drives in physics"
        ),
        DeclareLaunchArgument("payload", default_value="0", description="The tool's load in physics, in kg"),
        urdf_file="arm6r",
        use_sim_time=LaunchConfiguration("physics", default="false"),
    )
