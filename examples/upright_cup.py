"""A constraint of your own: a cup that stays within 10° of upright, however the hand is told to turn."""

import numpy as np

from velocity_kinematics import Chain, Constraint, Servo, TwistCommand, bundled_urdf, good_posture

arm = Chain.from_urdf_file(bundled_urdf("arm6r"))
q = good_posture(arm)
cup_axis = arm.pose(q)[2, :3]  # In the tool's axes: what points up at the start.


class Upright(Constraint):
    name = "cup upright"

    def margins(self, q):
        axis = arm.pose(q)[:3, :3] @ cup_axis
        gradient = np.cross(axis, (0, 0, 1)) @ arm.hybrid_jacobian(q)[:3]  # Of axis[2], the tilt's cosine.
        return [axis[2] - np.cos(np.radians(10))], [gradient]


servo = Servo(arm, constraints=[Upright()])
for _ in range(1000):
    step = servo.step(q, TwistCommand(angular=(0.5, 0, 0)), 0.002)
    q = step.position
print(f"tilt {np.degrees(np.arccos(arm.pose(q)[2, :3] @ cup_axis)):.1f}°, {step.message}")
