"""A shape as a `CollisionModel` keeps it: its solids, and a box around each."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from velocity_kinematics.errors import InputError
from velocity_kinematics.model.arrays import Array
from velocity_kinematics.model.se3 import transform_points
from velocity_kinematics.world.cloud import Cloud
from velocity_kinematics.world.shapes import Shape
from velocity_kinematics.world.solids import CloudSolid, Linkage, Obstacle, Solid


@dataclass(frozen=True, eq=False)
class Entry:
    """A shape of the scene, or one that a link carries."""

    shape: Shape
    link: str | None
    solids: tuple[Obstacle, ...]
    boxes: Array
    """For each solid, the lowest and the highest corner of a box around it: (k, 6)."""
    velocity: Array | None = None
    """In m/s, if one was given."""

    @cached_property
    def centre(self) -> Array:
        """Of its solids. A cloud has none."""
        centres = [solid.centre[:3] for solid in self.solids if isinstance(solid, Solid)]
        return (
            centres[0] if len(centres) == 1 else np.asarray(sum(centres, np.zeros(3)) / (len(centres) or 1))
        )


def entry_of(linkage: Linkage, shape: Shape, link: str | None, velocity: Array | None = None) -> Entry:
    solids: list[Obstacle] = []
    boxes = []
    for piece, pose in shape.pieces():
        if link is not None and (isinstance(piece, Cloud) or not piece.bounded):
            raise InputError(f"{shape.name!r} cannot be attached: planes and points belong to the scene")
        if isinstance(piece, Cloud):
            solids.append(CloudSolid(shape.name, piece))
            points, rounding = piece.corners, piece.radius
        else:
            solids.append(linkage.solid(shape.name, piece, link, pose))
            points = transform_points(pose, piece.corners) if piece.bounded else np.zeros((1, 3))
            rounding = piece.rounding if piece.bounded else np.inf
        boxes.append([*(points.min(axis=0) - rounding), *(points.max(axis=0) + rounding)])
        if np.isinf(rounding) and pose[2, 2] == 1.0:  # A level plane has a top.
            boxes[-1][5] = pose[2, 3]
    return Entry(shape, link, tuple(solids), np.array(boxes).reshape(-1, 6), velocity)
