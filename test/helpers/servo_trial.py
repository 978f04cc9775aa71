"""A `Servo` on an ideal arm, which checks every step against the joints' limits."""

import numpy as np
from arm_zoo import load
from scipy.spatial.transform import Rotation

from velocity_kinematics import Servo, ServoSettings, good_posture


class Trial:
    def __init__(self, arm="arm6r", q=None, workcell=None, constraints=(), tasks=(), **settings):
        self.chain = load(arm) if isinstance(arm, str) else arm
        self.servo = Servo(
            self.chain, ServoSettings(**settings), workcell, constraints=constraints, tasks=tasks
        )
        self.postures = [np.array(good_posture(self.chain) if q is None else q, dtype=float)]
        self.steps, self.start = [], self.chain.pose(self.q)

    @property
    def q(self):
        return self.postures[-1]

    @property
    def pose(self):
        return self.chain.pose(self.q)

    @property
    def twist(self):
        return self.chain.hybrid_jacobian(self.q) @ self.steps[-1].velocity

    def go(self, command, seconds, dt=0.004, **options):
        """Returns the last step. `dt` may be a function that gives each one."""
        limits, acceleration = self.chain.limits, np.array(self.servo.settings.max_acceleration)
        while seconds > 1e-9:
            seconds -= (interval := dt() if callable(dt) else dt)
            q, before = self.q, self.servo.velocity
            step = self.servo.step(q, command, interval, **options)
            assert (step.position == q + step.velocity * interval).all()
            assert (abs(step.velocity - before) <= acceleration * interval + 1e-12).all()
            assert (abs(step.velocity) <= limits.velocity).all() and 0.0 <= step.scale <= 1.0
            assert (step.position <= np.maximum(limits.upper, q)).all()
            assert (step.position >= np.minimum(limits.lower, q)).all()
            self.postures.append(step.position)
            self.steps.append(step)
        return step

    def moved(self):
        return self.chain.pose(self.postures)[:, :3, 3] - self.start[:3, 3]

    def turned(self):
        rotations = self.chain.pose(self.postures)[:, :3, :3]
        return Rotation.from_matrix(rotations @ self.start[:3, :3].T).as_rotvec()

    def off_line(self, direction):
        return np.linalg.norm(np.cross(self.moved(), direction), axis=1).max() / np.linalg.norm(direction)

    def shifted(self, xyz, rotvec=(0, 0, 0)):
        """The start pose, moved and turned in base axes."""
        pose = self.start.copy()
        pose[:3, 3] += xyz
        pose[:3, :3] = Rotation.from_rotvec(rotvec).as_matrix() @ pose[:3, :3]
        return pose
