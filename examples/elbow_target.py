"""A task of your own: the elbow of a seven-joint arm swings toward a point, while the tool stays still."""

import numpy as np

from velocity_kinematics import Chain, LinkTask, PoseCommand, Servo, bundled_urdf

arm = Chain.from_urdf_file(bundled_urdf("arm7r"))
upper_arm = Chain.from_urdf_file(bundled_urdf("arm7r"), tip="link4")
q = np.array([0.0, -0.7, 0.0, 1.4, 0.0, 0.6, 0.0])
stay = PoseCommand(arm.pose(q))
elbow = LinkTask(arm, "link4", None)
servo = Servo(arm, tasks=[elbow])

for side in (0.15, -0.15):
    elbow.position = (0.31, side, 0.51)
    for _ in range(1000):
        q = servo.step(q, stay, 0.004).position
    drift = np.linalg.norm(arm.pose(q)[:3, 3] - stay.pose[:3, 3])
    print(f"elbow at y = {upper_arm.pose(q[:4])[1, 3]:+.2f} m, tool {1000 * drift:.1f} mm off")
