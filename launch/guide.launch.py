"""Hand guiding: a simulated arm with a heavy tool on its force sensor, and a hand on sim_arm/push."""

from velocity_kinematics.ros.launch.jobs import describe_job


def generate_launch_description():
    return describe_job("guide.yaml")
