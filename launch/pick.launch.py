"""The cell for examples/pick_and_place.py, in physics: an arm with a gripper, two bins, a wall and a cube."""

from velocity_kinematics.ros.launch.actions import config_file, describe_launch


def actions(arm):
    simulated = arm.simulated_arm(physics=True, physics_scene=config_file("pick_cube.xml"))
    return [*simulated, *arm.servo_nodes(), *arm.rviz()]


def generate_launch_description():
    return describe_launch(
        actions, urdf_file="arm6r_gripper", params_file=config_file("pick.yaml"), launch_rviz="true"
    )
