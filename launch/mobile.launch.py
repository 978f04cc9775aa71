"""A simulated arm on wheels, with a handle in RViz that takes it across the room."""

from velocity_kinematics.ros.launch.actions import config_file, describe_launch


def generate_launch_description():
    return describe_launch(
        lambda arm: [*arm.simulated_arm(), *arm.servo_nodes(), *arm.rviz()],
        urdf_file="mobile_arm",
        params_file=config_file("mobile.yaml"),
        launch_rviz="true",
        handle="true",
    )
