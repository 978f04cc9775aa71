"""How many reaches between random postures arrive, with and without self-motion away from the limits."""

import numpy as np

from scenarios import starts
from velocity_kinematics import PoseCommand, Servo, ServoSettings, Status

# rad. Each target is the pose of a posture inside the limits, this far at most from the start in each joint.
SPREAD = 1.5
PATIENCE = 30.0  # s


def arrivals(chain, count, limit_avoidance, dt=0.01):
    rng, arrived = np.random.default_rng(0), 0
    for _ in range(count):
        q = starts.healthy_posture(chain, rng)
        goal = np.clip(
            q + rng.uniform(-SPREAD, SPREAD, len(q)), chain.limits.lower + 0.1, chain.limits.upper - 0.1
        )
        servo = Servo(chain, ServoSettings(limit_avoidance=limit_avoidance))
        command = PoseCommand(chain.pose(goal))
        for _ in range(round(PATIENCE / dt)):
            step = servo.step(q, command, dt)
            q = step.position
            if servo.at_rest:
                break
        arrived += step.status is Status.POSE_REACHED
    return arrived
