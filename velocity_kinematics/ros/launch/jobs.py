"""What the launch files of the jobs share."""

from collections.abc import Callable, Iterable

from launch import Action, LaunchDescription
from launch.actions import DeclareLaunchArgument, GroupAction
from launch_ros.actions import SetRemap

from velocity_kinematics.ros.launch.actions import FLAGS, ArmLaunch, config_file, describe_launch

_WRENCH_TOPIC = "servo_node/wrench"


def flag_argument(name: str, description: str) -> DeclareLaunchArgument:
    """An argument that is true by default."""
    return DeclareLaunchArgument(name, default_value="true", choices=FLAGS, description=description)


def arm_actions(arm: ArmLaunch, **servo_parameters: bool) -> list[Action]:
    """The three nodes, RViz, and the simulated arm unless there is a real one."""
    simulated = arm.simulated_arm() if arm.flag("use_sim_arm") else []
    nodes = GroupAction(
        [SetRemap(_WRENCH_TOPIC, arm["wrench_topic"]), *simulated, *arm.servo_nodes(**servo_parameters)]
    )
    return [nodes, *arm.rviz()]


def describe_job(
    config: str,
    actions: Callable[[ArmLaunch], Iterable[Action]] = arm_actions,
    *arguments: DeclareLaunchArgument,
) -> LaunchDescription:
    """A job on the bundled arm, with this file of config/ as its parameters."""
    return describe_launch(
        actions,
        flag_argument("use_sim_arm", "Whether to start sim_arm. With false, give your driver's urdf_file"),
        DeclareLaunchArgument(
            "wrench_topic", default_value=_WRENCH_TOPIC, description="The force sensor's WrenchStamped topic"
        ),
        *arguments,
        urdf_file="arm6r",
        params_file=config_file(config),
        launch_rviz="true",
    )
