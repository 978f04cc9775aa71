"""NEO (Haviland and Corke, 2021), made of Robotics Toolbox's own functions, with the gains of its example."""

import numpy as np
import qpsolvers
import roboticstoolbox as rtb
from roboticstoolbox.models.URDF.URDFRobot import URDF_read
from spatialgeometry import Sphere

from scenarios.moving import RADIUS

PERIOD = 0.01  # s between its steps
GAIN, JOINT_COST, MOST_SLACK = 0.5, 0.01, 10.0
NEAREST_LIMIT, LIMIT_INFLUENCE = 0.05, 0.9  # rad
INFLUENCE, NEAREST, DAMPER_GAIN = 0.3, 0.05, 1.0  # m, m and m/s
LEAST_ERROR = 1e-3  # The slack costs 1 / error, and the example ends before that is 0.


class Neo:
    """It holds the pose that the arm has at `start`.

    The toolbox's damper multiplies a normal in the base's axes by a Jacobian in the link's axes. If `mended`,
    the rows are those of the paper instead: the nearest point's velocity along the normal.
    """

    def __init__(self, arm, urdf, start, mended):
        self._robot = robot = rtb.Robot(URDF_read(urdf)[0])
        self._arm, self._tip, self._ball = arm, robot.link_dict[arm.tip], Sphere(RADIUS)
        self._links = [link for link in robot.get_path(end=self._tip)[0] if link.isjoint]
        self._target = robot.fkine(start, end=self._tip)
        self._dampers = self._papers_dampers if mended else self._toolbox_dampers

    def rates(self, q, centre, velocity):
        """Zeros where its program has no solution."""
        robot, count = self._robot, len(q)
        robot.q, self._ball.T, self._ball.v = (
            q,
            np.eye(4) + np.outer([*centre, 0], [0, 0, 0, 1]),
            [*velocity, 0, 0, 0],
        )
        robot._update_link_tf()  # The toolbox leaves this to its simulator.
        robot.update()
        self._ball.update()
        pose = robot.fkine(q, end=self._tip)
        off = pose.inv() * self._target
        error = max(np.abs(off.t).sum() + np.radians(np.abs(off.rpy())).sum(), LEAST_ERROR)
        dampers = [robot.joint_velocity_damper(q, NEAREST_LIMIT, LIMIT_INFLUENCE, count), *self._dampers(q)]
        rows, bounds = (np.concatenate(each) for each in zip(*dampers, strict=True))
        most = np.append(self._arm.limits.velocity, [MOST_SLACK] * 6)
        found = qpsolvers.solve_qp(
            np.diag([JOINT_COST] * count + [1.0 / error] * 6),
            np.append(-robot.jacobm(q, end=self._tip), np.zeros(6)),
            np.pad(rows, ((0, 0), (0, 6))),
            bounds,
            np.hstack([robot.jacobe(q, end=self._tip), np.eye(6)]),
            rtb.p_servo(pose, self._target, GAIN)[0],
            -most,
            most,
            solver="daqp",
        )
        return np.zeros(count) if found is None else found[:count]

    def _toolbox_dampers(self, q):
        rows, bounds = self._robot.link_collision_damper(
            self._ball, q, INFLUENCE, NEAREST, DAMPER_GAIN, start=self._links[0], end=self._tip
        )
        return [] if rows is None else [(rows, bounds)]

    def _papers_dampers(self, q):
        for link in self._links:
            for solid in link.collision:
                distance, point, other = solid.closest_point(self._ball, INFLUENCE)
                if distance:
                    normal, lever = (other - point) / distance, point - self._robot.fkine(q, end=link).t
                    row = np.append(normal, np.cross(lever, normal)) @ self._robot.jacob0(q, end=link)
                    closing = DAMPER_GAIN * (distance - NEAREST) / (INFLUENCE - NEAREST)
                    yield np.pad(row, (0, len(q) - len(row)))[None], [closing + normal @ self._ball.v[:3]]
