"""Preparing a depth camera's points: into the base frame, and without the arm itself.

A padding as wide as a calibration error would hide the table from the hand. So the arm is first found in the
cloud, by iterative closest points, and then taken out with a narrow padding.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.spatial import cKDTree

from velocity_kinematics.model.arrays import Array, as_array, as_pose
from velocity_kinematics.model.se3 import exp_twist, transform_points
from velocity_kinematics.world.cells import CELL, LEAST_SUPPORT, Cells, Mask, Neighbourhoods
from velocity_kinematics.world.cloud import Cloud, distances_from, into
from velocity_kinematics.world.convex import Envelope
from velocity_kinematics.world.shapes import Points, as_points

# m. Points are kept this far beyond the arm's reach, which is more than a usual margin.
BEYOND_REACH = 0.25
# m. The arm is looked for this far from where it is: 20 mm of calibration error, and the size of a cell.
_SEARCH = 0.03
# m. Further from the arm than this, nothing is corrected: that saves time, and the arm can still stop.
_CLOSE = 0.15
# m. In each round of the fit, a point that is this far from the arm's surface no longer pulls on it.
_TOLERANCES = (0.04, 0.025, 0.015, 0.012)
_AVERTED = 0.1  # The weight of a point beside a face that the camera cannot see, as a table's under the hand.
_FITTED_CELLS = 400  # More would take longer, and fit no better.
# A correction costs as much as this many points that are off by its size. That settles what the points leave
# open, such as a shift along a cylinder. A turn counts by how far it moves a point at the lever, in m.
_PRIOR, _LEVER = 0.3, 0.5
# The fit has found the arm, and no obstacle near it, if it covers this many cells, and they stand free: for
# each of their points, no more than this many others adjoin them.
_LEAST_CELLS, _MOST_ADJOINING = 12, 0.25
# Points are the arm's noise if they have less than this share of the arm's points around them.
_NOISE_SHARE = 0.1
# Behind the arm's outline, points with less than this share of the arm's usual support are flying pixels,
# unless the second share lies in plain view next to them: that is a rod, which goes on behind the arm.
_FLYING_SHARE, _ROD_SHARE = 0.3, 0.03
_CELLS_ON_A_RAY = 6  # The nearest to a ray may be of a link in the background.
# A camera sees only what faces it. If less of the arm faces the cloud's origin, the camera is elsewhere.
_FACING_SHARE = 0.75


@dataclass(frozen=True, eq=False)
class BodyFilter:
    """The arm at one posture. It and its results can be pickled, so another process can do the work."""

    envelopes: tuple[Envelope, ...]
    poses: Array
    reach: float

    def prepare(
        self, name: str, xyz: ArrayLike, base_T_camera: ArrayLike | None = None, padding: float = 0.005
    ) -> Points:
        """The points in the base frame, less those that are lone, out of reach, or on the arm.

        If the camera sees the arm out of place, what is near it counts both where it is seen and where that
        error puts it. `padding` is how far, in m, a point may be off the arm and still belong to it. Keep it
        below the collision margin, or a table loses its points as the arm comes near.
        """
        pose = np.eye(4) if base_T_camera is None else as_pose(base_T_camera, "base_T_camera")
        cells = Cells.of(as_points(xyz, f"the xyz of points {name!r}"), pose, self.reach + BEYOND_REACH)
        skin = float(as_array(padding, (), "padding")) + cells.radius
        seen, counts, camera, around = cells.centres.T, cells.counts, pose[:3, 3], Neighbourhoods(cells)
        close, near, arm, fitted = np.zeros((4, len(seen)), bool)
        for members in self._in_balls(seen, skin + _CLOSE):
            close[members] = True

        distances, _ = self.distances(seen[close], skin + _SEARCH)
        near[close], arm[close] = distances < skin + _SEARCH, distances < skin
        true_T_seen = self._fit(seen[close][distances < _SEARCH], camera)
        distances, normals = self.distances(transform_points(true_T_seen, seen[near]), skin)
        fitted[near], normals = distances < skin, normals[distances < skin]
        adjoining = counts[around.support(near & ~fitted, fitted) > 0.0].sum()
        if found := len(normals) >= _LEAST_CELLS and adjoining <= _MOST_ADJOINING * counts[fitted].sum():
            arm |= fitted

        noise = _NOISE_SHARE * around.support(near & ~arm, arm)
        kept = around.supported(~arm, np.maximum(noise, LEAST_SUPPORT))
        if found and _faces(camera, seen[fitted], normals, counts[fitted]):
            kept &= ~_flying(seen - camera, around, kept & close, fitted)

        corrected = transform_points(true_T_seen, doubled := seen[kept & close & found])
        apart = np.linalg.norm(corrected - doubled, axis=1) > 0.5 * CELL
        return Points(name, Cloud.of_balls(np.vstack([seen[kept], corrected[apart]]).T, cells.radius))

    def distances(self, points: Array, within: float) -> tuple[Array, Array]:
        """Each point's distance from the arm, up to `within` m, and the arm's normal at the nearest place."""
        least, normals = np.full(len(points), within), np.zeros((len(points), 3))
        for piece, pose, near in zip(self.envelopes, self.poses, self._in_balls(points, within), strict=True):
            if len(near):
                distances, directions = distances_from(piece, into(pose, points[near]), within)
                nearer = distances < least[near]
                least[near[nearer]] = distances[nearer]
                normals[near[nearer]] = directions[nearer] @ pose[:3, :3].T
        return least, normals

    def _in_balls(self, points: Array, within: float) -> Iterator[NDArray[np.intp]]:
        """For each piece, the points that are within this distance of the ball around it."""
        squares = np.einsum("ij,ij->i", points, points)
        for piece, pose in zip(self.envelopes, self.poses, strict=True):
            centre = pose[:3, :3] @ piece.centre + pose[:3, 3]
            limit = (piece.radius + within) ** 2 - centre @ centre
            yield np.flatnonzero(squares - points @ (2.0 * centre) < limit)

    def _fit(self, points: Array, camera: Array) -> Array:
        """The small rigid motion that puts most of the points on the arm's surface."""
        true_T_seen = np.eye(4)
        if len(points) < _LEAST_CELLS:
            return true_T_seen
        points = points[:: len(points) // _FITTED_CELLS + 1]
        middle, twist = points.mean(axis=0), np.zeros(6)
        prior = _PRIOR * np.diag(np.repeat([_LEVER**2, 1.0], 3))
        for tolerance in _TOLERANCES:
            distances, normals = self.distances(transform_points(true_T_seen, points), tolerance)
            jacobian = np.hstack([np.cross(points - middle, normals), normals])
            weighted = jacobian.T * np.maximum(1.0 - (distances / tolerance) ** 2, 0.0) ** 2  # Tukey's
            weighted[:, np.einsum("ij,ij->i", points - camera, normals) > 0.0] *= _AVERTED
            twist = np.linalg.solve(weighted @ jacobian + prior, weighted @ (jacobian @ twist - distances))
            true_T_seen = exp_twist(np.append(twist[:3], twist[3:] - np.cross(twist[:3], middle)))
        return true_T_seen


def _faces(camera: Array, points: Array, normals: Array, counts: Array) -> bool:
    facing = np.einsum("ij,ij->i", camera - points, normals) > 0.0
    return bool(np.average(facing, weights=counts) >= _FACING_SHARE)


def _flying(rays: Array, around: Neighbourhoods, among: Mask, arm: Mask) -> Mask:
    """Those of the cells `among` that are faint, and whose rays from the camera pass the arm on their way."""
    usual = np.median(around.support(arm, arm)[arm])
    faint = among & ~around.supported(among, _FLYING_SHARE * usual)
    to_faint, to_arm = (np.maximum(np.linalg.norm(rays[each], axis=1), CELL) for each in (faint, arm))
    angles, nearest = cKDTree(rays[arm] / to_arm[:, None]).query(
        rays[faint] / to_faint[:, None], _CELLS_ON_A_RAY, distance_upper_bound=CELL / to_arm.min()
    )
    passed, behind = to_arm.take(nearest, mode="clip"), np.zeros_like(faint)
    behind[faint] = ((angles * passed < CELL) & (to_faint[:, None] > passed)).any(axis=1)
    return behind & (around.support(behind, among & ~behind) < _ROD_SHARE * usual)
