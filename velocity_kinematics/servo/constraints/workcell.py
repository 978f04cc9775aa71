"""The workcell: each tool point and each of the user's spheres, against each plane and box."""

import math

import numpy as np

from velocity_kinematics.analysis.scaling import default_length
from velocity_kinematics.collision.shapes import Box, Plane
from velocity_kinematics.collision.workcell import Workcell
from velocity_kinematics.errors import InputError
from velocity_kinematics.model.arrays import Array
from velocity_kinematics.model.bodies import Bodies
from velocity_kinematics.model.chain import Chain
from velocity_kinematics.model.links import Links
from velocity_kinematics.model.product import frame_along
from velocity_kinematics.model.tree import Tree
from velocity_kinematics.servo.constraints.constraint import Horizon, Margins
from velocity_kinematics.servo.status import Status

# Self-motion turns a sphere away from a wall within this share of the arm's size.
_ZONE = 0.15
# No point of an arm moves more than this many times its size for a unit motion of the joints.
_LEVER = 1.5


class Walls:
    """All pairs in one pass. Distances are scaled by the arm's length, so that they compare with radians."""

    def __init__(self, arm: Chain | Tree, workcell: Workcell) -> None:
        for sphere in workcell.spheres:
            mounts = [Links(chain).mount(sphere.link) for chain in arm.chains.values()]
            if not any(mount and mount.frame for mount in mounts):
                raise InputError(
                    f"a sphere needs a link that only the chain's joints move, not {sphere.link!r}"
                )
        self._bodies = bodies = Bodies(arm, [sphere.link for sphere in workcell.spheres])
        balls = [(*bodies.tools[tip], np.zeros(3), 0.0) for tip in arm.tips]
        balls += [(*bodies.mounts[each.link], each.centre, each.radius) for each in workcell.spheres]
        self._labels = [f" ({tip})" if len(arm.tips) > 1 else "" for tip in arm.tips]
        self._labels += [f" ({sphere.link})" for sphere in workcell.spheres]
        self._placing = np.zeros((len(balls), 4 * (len(bodies.axes) + 2)))
        """From the bodies' frames to the centres."""
        for row, (body, body_T_link, centre, _) in enumerate(balls):
            self._placing[row, 4 * body : 4 * body + 4] = body_T_link @ np.append(centre, 1.0)

        self._obstacles, count = workcell.obstacles, len(workcell.obstacles)
        self._carried = bodies.carried[[ball[0] for ball in balls]].repeat(count, 0)
        self._radii = np.repeat([ball[3] for ball in balls], count)
        self._length, self._zone = default_length(arm), _ZONE * arm.size
        furthest = max(math.hypot(*centre) for _, _, centre, _ in balls)
        self._lever = max(_LEVER * (arm.size + furthest), _LEVER * any(arm.prismatic))
        if count:
            rotations, lowest, highest = zip(*map(_as_slabs, workcell.obstacles), strict=True)
            self._axes, self._to_base = np.hstack(rotations), np.array(rotations * len(balls))
            self._lowest, self._highest = (
                np.tile(np.hstack(end), (len(balls), 1)) for end in (lowest, highest)
            )
        self._seen: tuple[list[float], float] = [0.0] * len(arm.joint_names), 0.0
        """A posture, and the least gap there."""

    def clearance(self, q: Array) -> float:
        """The least gap, in m."""
        centres = self._placing.dot(self._bodies.frames(q))
        gaps = [obstacle.clearance(centre)[0] for centre in centres for obstacle in self._obstacles]
        return float((gaps - self._radii).min(initial=math.inf))

    def near(self, q: Array, horizon: Horizon) -> Margins | None:
        reach, angles = max(horizon.distance * self._lever, horizon.avoiding * self._zone), q.tolist()
        if not self._obstacles or self._seen[1] - math.dist(angles, self._seen[0]) * self._lever > reach:
            return None
        frames = self._bodies.frames(q)
        centres = self._placing.dot(frames)
        local = centres.dot(self._axes)
        outside = (local - np.minimum(np.maximum(local, self._lowest), self._highest)).reshape(-1, 3)
        apart = np.sqrt((outside * outside).dot(_ONES))
        gaps = apart - self._radii
        rows = (gaps < reach).nonzero()[0]
        if not rows.size:
            self._seen = angles, float(gaps.min())
            return None

        count, apart, near = len(self._obstacles), apart.take(rows), gaps.take(rows).tolist()
        balls = rows // count
        points = centres.take(balls, 0)
        normals = (self._to_base.take(rows, 0) @ outside.take(rows, 0)[..., None])[..., 0]
        if (least := min(near)) <= 0.0:
            for index in np.flatnonzero(apart == 0.0):
                depth, normals[index] = self._obstacles[rows[index] % count].clearance(points[index])
                near[index], apart[index] = near[index] + depth, 1.0
        normals /= (apart * self._length)[:, None]
        distances = [gap / self._length for gap in near]

        def predict(motion: Array) -> Array:
            """Both shapes are convex, so the tangent plane errs on the safe side."""
            moved = self._placing.dot(self._bodies.frames(q + motion)).take(balls, 0) - points
            return np.asarray((moved * normals).dot(_ONES) + distances)

        return Margins(
            distances,
            self._bodies.gradients(frames, self._carried.take(rows, 0), points, normals),
            least / self._lever,
            Status.WORKCELL,
            lambda index: self._obstacles[rows[index] % count].name + self._labels[balls[index]],
            predict,
            [self._zone / self._length] * len(near),
        )


_ONES = np.ones(3)


def _as_slabs(obstacle: Plane | Box) -> tuple[Array, Array, Array]:
    """Three axes, and the least and the greatest coordinate that the obstacle has along each."""
    if isinstance(obstacle, Plane):
        top = np.array([np.inf, np.inf, obstacle.normal.dot(obstacle.point)])
        return frame_along(obstacle.normal, obstacle.point)[:3, :3], np.full(3, -np.inf), top
    middle = obstacle.centre.dot(obstacle.rotation)
    return obstacle.rotation, middle - 0.5 * obstacle.size, middle + 0.5 * obstacle.size
