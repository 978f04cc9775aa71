"""The holistic controller (Haviland, Sünderhauf and Corke, 2022), made of Robotics Toolbox's own functions.

It has the gains of the toolbox's examples. It knows velocity limits, but none on acceleration.
"""

from copy import deepcopy

import numpy as np
import qpsolvers
import roboticstoolbox as rtb
from roboticstoolbox.models.URDF.URDFRobot import URDF_read

GAIN, TURN_GAIN, FACING_GAIN, JOINT_COST, MOST_SLACK = 1.5, 1.3, 0.5, 0.01, 10.0
NEAREST_LIMIT, LIMIT_INFLUENCE = 0.1, 0.9  # rad
FAR, LEAST_ERROR = 0.5, 1e-3  # m. The costs are 1 / error, and the example ends before that is 0.


class Holistic:
    def __init__(self, robot, urdf):
        self._arm = arm = rtb.Robot(URDF_read(urdf)[0])
        self._own = arm.ets(end=arm.link_dict[robot.tip])
        moves = [rtb.ET.Rz, rtb.ET.tx, *([rtb.ET.ty] if robot.mobile_base.kind == "omni" else [])]
        self._count = count = len(moves)
        parts = [move(jindex=index) for index, move in enumerate(moves)]
        for part in map(deepcopy, self._own):
            if part.isjoint:
                part.jindex += count
            parts.append(part)
        self._whole = rtb.ETS(parts)
        self._most = np.concatenate([robot.limits.velocity[[2, 0, 1][:count]], robot.limits.velocity[3:]])

    def rates(self, q, target):
        """The base's (vx, vy, yaw rate), then the joints' rates."""
        count, joints, size = self._count, q[3:], len(self._most)
        tool = self._own.eval(joints)
        pose = rtb.ET.tx(q[0]).A() @ rtb.ET.ty(q[1]).A() @ rtb.ET.Rz(q[2]).A() @ tool
        error = max(np.abs((np.linalg.inv(pose) @ target)[:3, 3]).sum(), LEAST_ERROR)
        rows, bounds = self._arm.joint_velocity_damper(joints, NEAREST_LIMIT, LIMIT_INFLUENCE, len(joints))
        linear = np.concatenate([np.zeros(count), -self._own.jacobm(joints).ravel(), np.zeros(6)])
        linear[0] = -FACING_GAIN * np.arctan2(tool[1, 3], tool[0, 3])
        most = np.append(self._most, [MOST_SLACK] * 6)
        found = qpsolvers.solve_qp(
            np.diag([JOINT_COST / error] * count + [JOINT_COST] * len(joints) + [1.0 / error] * 6),
            linear,
            np.pad(rows, ((0, 0), (count, 6))),
            bounds,
            np.hstack([self._whole.jacobe(np.append(np.zeros(count), joints)), np.eye(6)]),
            rtb.p_servo(pose, target, GAIN)[0] * np.repeat([1.0, TURN_GAIN], 3),
            -most,
            most,
            solver="daqp",
        )
        rates = np.zeros(size) if found is None else found[:size] * 0.7 / max(error, FAR)
        return np.array([rates[1], rates[2] * (count == 3), rates[0], *rates[count:]])
