"""A simulated arm with the three nodes and RViz, in which the tool can be dragged by its handle."""

from velocity_kinematics.ros.launch.actions import describe_launch


def actions(arm):
    return [*arm.simulated_arm(), *arm.servo_nodes(), *arm.rviz()]


def generate_launch_description():
    return describe_launch(actions, urdf_file="arm6r", launch_rviz="true", handle="true")
