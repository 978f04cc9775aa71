"""How far the tool point and the spheres are from the workcell, and how the joints change that."""

from dataclasses import dataclass

import numpy as np

from velocity_kinematics.collision.workcell import Workcell
from velocity_kinematics.errors import InputError
from velocity_kinematics.model.arrays import Array
from velocity_kinematics.model.chain import Chain
from velocity_kinematics.model.links import Links
from velocity_kinematics.model.posture import Posture


@dataclass(eq=False, slots=True)
class Clearance:
    """One point against one obstacle. Both are convex, so the tangent plane errs on the safe side."""

    name: str
    gap: float
    normal: Array
    point: Posture

    @property
    def row(self) -> Array:
        """The gap's rate per unit joint rate."""
        row: Array = self.normal.dot(self.point.jacobian[3:])
        return row


class Walls:
    """A workcell, with its spheres placed on a chain."""

    def __init__(self, chain: Chain, workcell: Workcell) -> None:
        self._chain, self._obstacles = chain, workcell.obstacles
        self._spheres = []
        links = Links(chain)
        for sphere in workcell.spheres:
            mount = links.mount(sphere.link)
            if mount is None or mount.frame == 0:
                raise InputError(
                    f"a sphere needs a link that only the chain's joints move, not {sphere.link!r}"
                )
            self._spheres.append((sphere, mount.frame, mount.frame_T_link @ np.append(sphere.centre, 1.0)))

    def clearances(self, q: Array, tool: Posture | None = None) -> list[Clearance]:
        """Every pair, always in the same order. `tool` saves evaluating the tip at `q` again."""
        if not self._obstacles:
            return []
        points = [("", 0.0, tool or Posture(self._chain, q))]
        for sphere, frame, centre in self._spheres:
            points.append((f" ({sphere.link})", sphere.radius, Posture(self._chain, q, frame, centre)))
        found = []
        for suffix, radius, point in points:
            for obstacle in self._obstacles:
                distance, normal = obstacle.clearance(point.position)
                found.append(Clearance(obstacle.name + suffix, distance - radius, normal, point))
        return found

    def keep_out(self, wanted: Array, q: Array, now: list[Clearance], dt: float) -> Array:
        """`wanted`, corrected where its step would end deeper in an obstacle than it began.

        Braking keeps the path out. This keeps out the straight joint steps that approximate the path, which
        stray by tenths of a millimetre when dt is long.
        """
        for before, after in zip(now, self.clearances(q + wanted * dt), strict=True):
            if (depth := min(before.gap, 0.0) - after.gap) > 0.0:
                row = after.row
                wanted = wanted + row * (depth / (dt * (row.dot(row) + 1e-9)))
        return wanted
