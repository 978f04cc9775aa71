"""A simulated arm with the three nodes and RViz, in which the tool can be dragged by its handle."""

import yaml
from launch.actions import DeclareLaunchArgument

from velocity_kinematics.declare import declarations
from velocity_kinematics.ros.launch.actions import describe_launch
from velocity_kinematics.sim.settings import PhysicsSettings

# These parameters of sim_arm are arguments too. One that is left empty comes from params_file.
# `gravity` belongs there alone, because servo_node reads it too.
PHYSICS = {name: each for name, each in declarations(PhysicsSettings).items() if name != "gravity"}


def actions(arm):
    physics = {
        name: arm[name] if each.kind == "name" else yaml.safe_load(arm[name])
        for name, each in PHYSICS.items()
        if arm[name]
    }
    return [*arm.simulated_arm(**physics), *arm.servo_nodes(), *arm.rviz()]


def generate_launch_description():
    physics = [
        DeclareLaunchArgument(name, default_value="", description=f"For sim_arm in MuJoCo: {each.meaning}")
        for name, each in PHYSICS.items()
    ]
    return describe_launch(actions, *physics, urdf_file="arm6r", launch_rviz="true", handle="true")
