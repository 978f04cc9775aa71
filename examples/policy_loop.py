"""Run a policy that answers twice a second with a chunk of poses. It needs no ROS."""

import numpy as np

from velocity_kinematics import Chain, PathCommand, Servo, bundled_urdf, good_posture

DT = 0.002  # s between the servo's steps
STEPS_PER_CHUNK = 250
AHEAD = np.arange(1, 11) / 10  # s from now to each pose of a chunk

arm = Chain.from_urdf_file(bundled_urdf("arm7r"))
servo, q = Servo(arm), good_posture(arm)
home = arm.pose(q)


def policy(times):
    """In place of a network: the tool draws a figure of eight, from rest."""
    angle = times - np.tanh(times)
    poses = np.tile(home, (len(times), 1, 1))
    poses[:, 1, 3] += 0.10 * np.sin(angle)
    poses[:, 2, 3] += 0.04 * np.sin(2 * angle)
    return poses


for _ in range(8):
    times = servo.time + AHEAD
    chunk = PathCommand(times, policy(times))
    for _ in range(STEPS_PER_CHUNK):
        step = servo.step(q, chunk, DT)
        q = step.position  # With a real arm: send step.position, and read q from the encoders.
    error = np.linalg.norm((arm.pose(q) - policy(np.array([servo.time]))[0])[:3, 3])
    print(
        f"{servo.time:.1f} s: {step.progress:.0%} of the chunk, {1e3 * error:.3f} mm off, {step.status.name}"
    )
