"""The three nodes, beside your own driver, which publishes joint_states and runs the controller."""

from velocity_kinematics.ros.launch.actions import describe_launch


def actions(arm):
    return [*arm.servo_nodes(), *arm.rviz()]


def generate_launch_description():
    return describe_launch(actions)
