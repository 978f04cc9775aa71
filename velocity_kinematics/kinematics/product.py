"""The product of exponentials, evaluated quickly.

Give each axis a frame whose z lies along it. Then exp(S₁θ₁)⋯exp(Sₘθₘ) M = F₁Z₁ ⋯ FₘZₘ Fₘ₊₁, where each F is
constant and each Z is a turn about z or a slide along it. The partial products T₀ = I, T₁, …, Tₘ₊₁ are the
"frames": Tᵢ holds axis i as it now stands, and the last one is the tip.

Frames are stored as a table of (4(m + 2), 3): the x, y, z and origin of T₀, then those of T₁, and so on.
A batch adds a last dimension.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.linalg.lapack import dtbtrs

from velocity_kinematics.kinematics.arrays import Array
from velocity_kinematics.kinematics.se3 import inverse_pose, make_pose

# Rows of LAPACK's band storage. Eight would do; nine puts each (x, y) pair on a complex number's boundary.
_BAND = 9
# T₀ is the identity, so the flattened table starts with these two.
_ONE, _ZERO = 0, 1


@dataclass(frozen=True, eq=False)
class Axis:
    """A turn about, or a slide along, the z of `frame` by `multiplier * q[driver]`."""

    frame: Array
    """In the base frame, at q = 0."""
    slides: bool
    driver: int
    multiplier: float = 1.0


def frame_along(direction: Array, origin: Array) -> Array:
    """A pose at `origin` whose z is the unit vector `direction`."""
    x = np.cross(np.eye(3)[np.abs(direction).argmin()], direction)
    x /= np.linalg.norm(x)
    return make_pose(np.column_stack([x, np.cross(direction, x), direction]), origin)


class Product:
    """The frames and the screws of a row of axes that ends in the pose `home`."""

    def __init__(self, axes: Sequence[Axis], home: Array) -> None:
        self._axes = axes
        at_home = [np.eye(4), *(axis.frame for axis in axes), home]
        self._fixed = np.array([inverse_pose(a) @ b for a, b in pairwise(at_home)])
        self._prepare_band()
        self._prepare_screws()

    def frames(self, q: Array) -> Array:
        """The table of frames for one posture.

        The recursion Tᵢ = Tᵢ₋₁ FᵢZᵢ is a banded triangular system, so LAPACK runs it in one call, where a
        loop of 4×4 products would pay NumPy's overhead at each joint. A turn about z is a product of the
        x and y columns, as one complex number, with e^(−iθ).
        """
        phasors = np.exp(q[self._drivers] * self._spins)
        band = (self._band * phasors[self._phasor_of]).view(np.float64)
        if self._slide_at.size:
            band[self._slide_at] -= self._slide_by * q[self._slide_driver]
        table: Array = dtbtrs(band.reshape(-1, _BAND).T, self._first, "L", "N", "U")[0]
        return table

    def batch_frames(self, q: Array) -> Array:
        """The table for postures in columns, (n, count): a loop over joints, each on all postures at once."""
        table = np.empty((len(self._axes) + 2, 4, 3, q.shape[1]))
        table[0] = np.eye(4, 3)[..., None]
        for index, fixed in enumerate(self._fixed):
            np.dot(fixed.T, table[index].reshape(4, -1), out=table[index + 1].reshape(4, -1))
            if index == len(self._axes):
                break
            axis = self._axes[index]
            x, y, z, origin = table[index + 1]
            amount = axis.multiplier * q[axis.driver]
            if axis.slides:
                origin += amount * z
            else:
                cos, sin = np.cos(amount), np.sin(amount)
                x[:], y[:] = cos * x + sin * y, cos * y - sin * x
        return table.reshape(-1, 3, q.shape[1])

    def screws(self, table: Array) -> Array:
        """Each axis's unit screw (z, origin × z), or (0, z) for a slide, as columns: (6, m[, count])."""
        flat: Array
        if table.ndim == 2:
            flat, (a, b, c, d) = table.ravel("F"), self._factors
        else:
            flat, (a, b, c, d) = table.reshape(-1, table.shape[2]), self._batch_factors
        screws: Array = flat[a] * flat[b] - flat[c] * flat[d]
        return screws

    def _prepare_band(self) -> None:
        count = len(self._axes)
        # Row r of block i + 1 depends on row c of block i, with the coefficient −F[c, r].
        places = 4 * _BAND * np.arange(count + 1)[:, None, None] + 8 * np.arange(4)[:, None] + np.arange(4, 8)
        band = np.zeros(4 * _BAND * (count + 2))
        band[places] = -self._fixed
        self._band = band.view(np.complex128)
        self._first = np.asfortranarray(np.eye(4 * (count + 2), 3))

        # One phasor for each axis, and a last one that is always 1, for what does not turn.
        self._drivers = np.array([axis.driver for axis in self._axes] + [0])
        self._spins = np.array([0j if axis.slides else -1j * axis.multiplier for axis in self._axes] + [0j])
        self._phasor_of = np.full(self._band.size, count)
        self._phasor_of[places[:count, :, 0] // 2] = np.arange(count)[:, None]

        slides = [index for index, axis in enumerate(self._axes) if axis.slides]
        multipliers = np.array([axis.multiplier for axis in self._axes])
        self._slide_at = places[slides, :3, 3]
        self._slide_by = self._fixed[slides, :3, 2] * multipliers[slides, None]
        self._slide_driver = self._drivers[slides, None]

    def _prepare_screws(self) -> None:
        """Every entry of a screw is a·b − c·d of four entries of the table; note where they stand."""
        rows = 4 * (len(self._axes) + 2)
        factors = np.full((4, 6, len(self._axes)), _ZERO)
        for index, axis in enumerate(self._axes):
            z = 3 * (4 * index + 6) + np.arange(3)
            origin = z + 3
            along = slice(3, 6) if axis.slides else slice(0, 3)
            factors[0, along, index], factors[1, along, index] = z, _ONE
            if not axis.slides:
                ahead, behind = [1, 2, 0], [2, 0, 1]
                factors[:, 3:, index] = origin[ahead], z[behind], origin[behind], z[ahead]
        self._batch_factors = tuple(factors)
        self._factors = tuple(factors // 3 + rows * (factors % 3))  # LAPACK's table is column-major.
