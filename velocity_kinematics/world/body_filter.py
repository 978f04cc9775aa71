"""Preparing a depth camera's points: into the base frame, and without the arm itself."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from velocity_kinematics.model.arrays import Array, as_array, as_pose
from velocity_kinematics.world.cloud import Cloud
from velocity_kinematics.world.convex import Envelope
from velocity_kinematics.world.shapes import Points, as_points

# m. Points are kept this far beyond the arm's reach, which is more than a usual margin.
BEYOND_REACH = 0.25


@dataclass(frozen=True, eq=False)
class BodyFilter:
    """The arm at one posture. It and its results can be pickled, so another process can do the work."""

    envelopes: tuple[Envelope, ...]
    poses: Array
    reach: float

    def prepare(
        self, name: str, xyz: ArrayLike, base_T_camera: ArrayLike | None = None, padding: float = 0.005
    ) -> Points:
        """The points in the base frame, less those out of reach or within `padding` m of the arm.

        Keep `padding` below the collision margin, or a table loses its points as the arm comes near.
        """
        pose = np.eye(4) if base_T_camera is None else as_pose(base_T_camera, "base_T_camera")
        cloud = Cloud.of(as_points(xyz, f"the xyz of points {name!r}"), pose, self.reach + BEYOND_REACH)
        body = zip(self.envelopes, self.poses, strict=True)
        return Points(name, cloud.without(body, float(as_array(padding, (), "padding"))))
