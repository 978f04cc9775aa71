"""Press and wipe: a simulated arm with a force sensor, 5 mm above a springy table."""

from velocity_kinematics.ros.launch.jobs import describe_job


def generate_launch_description():
    return describe_job("press.yaml")
