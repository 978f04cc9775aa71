"""A chain's axes as lines in space, and how they lie to one another. Axes are numbered from 0."""

from collections.abc import Sequence

import numpy as np

from velocity_kinematics.analysis.scaling import default_length
from velocity_kinematics.model.arrays import Array
from velocity_kinematics.model.chain import Chain
from velocity_kinematics.model.mobile_base import BASE
from velocity_kinematics.model.se3 import skew

# Calibration leaves axes about this far from what the drawing says: the sine of an angle, and a share of
# the arm's size by which each may miss a common point.
_PARALLEL = 0.02
_MEETING = 0.01


def moving_joints(chain: Chain) -> list[int]:
    """The columns of the joints that move the tip. A tree's chain also has those of the other branches."""
    return sorted({axis.driver for axis in chain.geometry.axes})


class AxisLines:
    """One line for each moving joint, mimic joints included, at one posture and in the base frame."""

    def __init__(self, chain: Chain, q: Array) -> None:
        table = chain.product.frames(q)
        self.directions = table[6:-4:4]
        self.origins = table[7:-4:4]
        if chain.mobile_base:  # The slide along x stays on its line in the room, and is shown at the base.
            self.origins = np.vstack([self.origins[1], self.origins[1:]])
        self.tip = table[-1]
        self.slides = [axis.slides for axis in chain.geometry.axes]
        self._chain = chain
        self._screws = chain.fold(chain.product.screws(table))

    def __len__(self) -> int:
        return len(self.slides)

    def turn(self, *axes: int) -> bool:
        """Whether all of these exist and are revolute."""
        return all(0 <= axis < len(self) and not self.slides[axis] for axis in axes)

    def sine(self, first: int, second: int) -> float:
        """Of the angle between two axes."""
        return float(np.linalg.norm(skew(self.directions[first]) @ self.directions[second]))

    def parallel(self, first: int, second: int) -> bool:
        return self.sine(first, second) < _PARALLEL

    def offset(self, axis: int, point: Array) -> Array:
        """The perpendicular from an axis to a point."""
        direction, relative = self.directions[axis], point - self.origins[axis]
        return np.asarray(relative - direction * (direction @ relative))

    def distance(self, axis: int, point: Array) -> float:
        return float(np.linalg.norm(self.offset(axis, point)))

    def passes(self, axis: int, point: Array) -> bool:
        return self.distance(axis, point) < _MEETING * self._chain.size

    def centre(self, axes: Sequence[int]) -> Array:
        """The point nearest to all of these axes; for a single one, its origin."""
        if len(axes) == 1:
            return np.asarray(self.origins[axes[0]])
        directions = self.directions[list(axes)]
        across = np.eye(3) - directions[:, :, None] * directions[:, None, :]
        feet = np.einsum("aij,aj->i", across, self.origins[list(axes)])
        return np.asarray(np.linalg.solve(across.sum(axis=0), feet))

    def meet(self, axes: range) -> bool:
        """Whether neighbouring revolute axes cross in one point, as they then do at every posture."""
        if not self.turn(*axes) or any(self.parallel(axis, axis + 1) for axis in axes[:-1]):
            return False
        centre = self.centre(axes)
        return all(self.passes(axis, centre) for axis in axes)

    def bend(self, start: Array, axis: int, end: Array) -> tuple[float, float]:
        """|sin| and cos of the angle by which start → axis → end bends, seen along the axis."""
        upper, lower = -self.offset(axis, start), self.offset(axis, end)
        lengths = np.linalg.norm(upper) * np.linalg.norm(lower)
        return float(np.linalg.norm(skew(upper) @ lower) / lengths), float(upper @ lower / lengths)

    def volume(self, axes: Sequence[int]) -> float:
        """Of three axes' directions: zero where they lie in one plane."""
        return float(abs(np.linalg.det(self.directions[list(axes)])))

    def velocities(self, point: Array) -> Array:
        """What each joint does to the point of the tool that is now here: (3, n), in default lengths."""
        linear = self._screws[3:] - skew(point) @ self._screws[:3]
        return np.asarray(linear / np.where(self._chain.prismatic, 1.0, default_length(self._chain)))

    def mobility(self, point: Array) -> float:
        """Zero where this point of the tool has a direction in which it cannot move."""
        return float(np.linalg.svd(self.velocities(point), compute_uv=False)[-1])

    def freedom(self, point: Array) -> float:
        """Zero where the tool has a direction in which it cannot move or turn, read at this point."""
        rows = np.vstack([self._screws[:3], self.velocities(point)])
        return float(np.linalg.svd(rows, compute_uv=False)[-1])

    def skeleton(self) -> Array:
        """The base, each joint's origin and the tip, as rows."""
        points = np.vstack([np.zeros(3), self.origins, self.tip])
        return points[BASE.stop :] if self._chain.mobile_base else points
