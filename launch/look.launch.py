"""Look-at: a simulated arm whose camera stays on the points of servo_node/look_at, or on a TF frame."""

from velocity_kinematics.ros.launch.jobs import describe_job


def generate_launch_description():
    return describe_job("look.yaml")
