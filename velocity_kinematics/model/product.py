"""The product of exponentials, evaluated quickly.

Give each axis a frame whose z lies along it. Then exp(S₁θ₁)⋯exp(Sₘθₘ) M = F₁Z₁ ⋯ FₘZₘ Fₘ₊₁, where each F is
constant and each Z is a turn about z or a slide along it. The partial products T₀ = I, T₁, …, Tₘ₊₁ are the
"frames": Tᵢ holds axis i as it now stands, and the last one is the tip.

Frames are stored as a table of (4(m + 2), 3): the x, y, z and origin of T₀, then those of T₁, and so on.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.linalg.lapack import dtbtrs

from velocity_kinematics.model.arrays import Array
from velocity_kinematics.model.se3 import inverse_pose, make_pose

# T₀ is the identity, so the flattened table starts with these two.
_ONE, _ZERO = 0, 1
_IDENTITY = np.eye(4)


@dataclass(frozen=True, eq=False)
class Axis:
    """A turn about, or a slide along, the z of `frame` by `multiplier * q[driver]`."""

    frame: Array
    """In the base frame, at q = 0."""
    slides: bool
    driver: int
    multiplier: float = 1.0
    joint: str = ""
    """The URDF's joint, which may be a mimic of its driver."""


def coupling_of(axes: Sequence[Axis], joints: int) -> Array | None:
    """The axes' rates per unit joint rate, (m, n); `None` where each axis is simply its own joint."""
    coupling = np.zeros((len(axes), joints))
    for row, axis in enumerate(axes):
        coupling[row, axis.driver] = axis.multiplier
    return None if np.array_equal(coupling, np.eye(len(coupling))) else coupling


def frame_along(direction: Array, origin: Array) -> Array:
    """A pose at `origin` whose z is the unit vector `direction`."""
    x = np.cross(np.eye(3)[np.abs(direction).argmin()], direction)
    x /= np.linalg.norm(x)
    return make_pose(np.column_stack([x, np.cross(direction, x), direction]), origin)


def pose_in(table: Array, frame: int = -1) -> Array:
    """One frame of a table, by default the tip's, as a 4×4 pose."""
    pose = _IDENTITY.copy()
    pose[:3] = table.reshape(-1, 4, 3)[frame].T
    return pose


class Product:
    """The frames and the screws of a row of axes that ends in the pose `home`.

    With `parents`, the axes form a tree: each hangs on the frame of that number, and not on the one before.
    """

    def __init__(self, axes: Sequence[Axis], home: Array, parents: Sequence[int] = ()) -> None:
        self.axes = axes
        at_home = [np.eye(4), *(axis.frame for axis in axes), home]
        above = np.array([*(parents or range(len(axes))), len(axes)])
        self._fixed = np.array(
            [inverse_pose(at_home[a]) @ b for a, b in zip(above, at_home[1:], strict=True)]
        )
        self._prepare_band(above)
        self._prepare_screws()

    def frames(self, q: Array) -> Array:
        """The table of frames for one posture.

        The recursion Tᵢ = Tᵢ₋₁ FᵢZᵢ is a banded triangular system, so LAPACK runs it in one call, where a
        loop of 4×4 products would pay NumPy's overhead at each joint. A turn about z is a product of the
        x and y columns, as one complex number, with e^(−iθ).
        """
        phasors = np.exp((q[self._drivers] * self._spins).view(np.complex128))
        band = (self._band * phasors[self._phasor_of]).view(np.float64)
        if self._slide_at.size:
            band[self._slide_at] -= self._slide_by * q[self._slide_driver]
        table: Array = dtbtrs(band.reshape(-1, self._width).T, self._first, "L", "N", "U")[0]
        return table

    def screws(self, table: Array, about: Array | None = None) -> Array:
        """The Jacobian's columns, (6, m): each axis's screw (z, (origin − about) × z), or (0, z) for a slide.

        `about` is the point whose velocity they give; by default the base's origin.
        """
        if about is not None:
            table = table.copy("F")
            table[3::4] -= about
        flat = table.ravel("F")
        products = flat[self._left] * flat[self._right]
        screws: Array = products[0] - products[1]
        return screws

    def walk(self, q: Array) -> Iterator[Array]:
        """T₁, T₂, …, the tip, each as (4, 3, count), for postures in columns, (n, count). Not for a tree.

        It works on all postures at once, in two buffers that stay in the cache: read a frame before asking
        for the next.
        """
        frame, spare = np.empty((2, 4, 3, q.shape[1]))
        frame[:] = self._fixed[0, :3].T[..., None]
        for axis, fixed in zip(self.axes, self._fixed[1:], strict=True):
            x, y, z, origin = frame
            if axis.slides:
                origin += axis.multiplier * q[axis.driver] * z
            else:
                tangent = np.tan(0.5 * axis.multiplier * q[axis.driver])  # One call gives cos and sin.
                cos = 2.0 / (1.0 + tangent * tangent)
                sin = tangent * cos
                cos -= 1.0
                np.multiply(frame[:2], sin, out=spare[:2])
                frame[:2] *= cos
                x += spare[1]
                y -= spare[0]
            yield frame
            np.dot(fixed.T, frame.reshape(4, -1), out=spare.reshape(4, -1))
            frame, spare = spare, frame
        yield frame

    def _prepare_band(self, above: NDArray[np.int_]) -> None:
        count = len(self.axes)
        below = np.arange(1, count + 2) - above
        # Rows of LAPACK's band storage. An odd number puts each (x, y) pair on a complex number's boundary.
        self._width = width = 4 * int(below.max()) + 5
        # Row r of block i + 1 depends on row c of the block above it, with the coefficient −F[c, r].
        corners = 4 * (width * above + below)
        places = corners[:, None, None] + (width - 1) * np.arange(4)[:, None] + np.arange(4)
        band = np.zeros(4 * width * (count + 2))
        band[places] = -self._fixed
        self._band = band.view(np.complex128)
        self._first = np.asfortranarray(np.eye(4 * (count + 2), 3))

        # One phasor for each axis, and a last one that is always 1, for what does not turn.
        drivers = np.array([axis.driver for axis in self.axes])
        self._drivers = np.append(drivers, 0).repeat(2)  # For a real and an imaginary part.
        spins = [0j if axis.slides else -1j * axis.multiplier for axis in self.axes]
        self._spins = np.array([*spins, 0j]).view(np.float64)
        self._phasor_of = np.full(self._band.size, count)
        self._phasor_of[places[:count, :, 0] // 2] = np.arange(count)[:, None]

        slides = [index for index, axis in enumerate(self.axes) if axis.slides]
        multipliers = np.array([axis.multiplier for axis in self.axes])
        self._slide_at = places[slides, :3, 3]
        self._slide_by = self._fixed[slides, :3, 2] * multipliers[slides, None]
        self._slide_driver = drivers[slides, None]

    def _prepare_screws(self) -> None:
        """Every entry of a screw is a·b − c·d of four entries of the table; note where they stand."""
        rows = 4 * (len(self.axes) + 2)
        factors = np.full((4, 6, len(self.axes)), _ZERO)
        for index, axis in enumerate(self.axes):
            z = 3 * (4 * index + 6) + np.arange(3)
            origin = z + 3
            along = slice(3, 6) if axis.slides else slice(0, 3)
            factors[0, along, index], factors[1, along, index] = z, _ONE
            if not axis.slides:
                ahead, behind = [1, 2, 0], [2, 0, 1]
                factors[:, 3:, index] = origin[ahead], z[behind], origin[behind], z[ahead]
        factors = factors // 3 + rows * (factors % 3)  # LAPACK's table is column-major.
        self._left, self._right = factors[::2].copy(), factors[1::2].copy()
