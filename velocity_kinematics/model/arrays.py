"""The array type of the library, and the checks that turn a caller's values into it."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from velocity_kinematics.errors import InputError

Array = NDArray[np.float64]

# Lets through a rotation that was typed with four decimals.
_ROTATION_TOLERANCE = 1e-3


def as_floats(value: ArrayLike, name: str) -> Array:
    """An array of any shape, not yet checked for NaN. It may share memory with `value`."""
    try:
        return np.asarray(value, np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{name} must be numbers: {error}") from None


def require_finite(array: Array, name: str) -> None:
    """Raise an error that gives the place of the first NaN or infinity, if there is one."""
    # For one vector, a Python sum takes a quarter of the time of np.isfinite(...).all().
    if array.ndim == 1 and math.isfinite(sum(array.tolist())):
        return
    finite = np.isfinite(array)
    if not finite.all():
        place = np.argwhere(~finite)[0].tolist()
        kind = "NaN" if np.isnan(array[tuple(place)]) else "infinite"
        raise InputError(f"{name} must be finite, but {name}{place or ''} is {kind}")


def as_array(value: ArrayLike, shape: tuple[int, ...], name: str) -> Array:
    """A finite array of exactly this shape. It may share memory with `value`."""
    array = as_floats(value, name)
    if array.shape != shape:
        wanted = f"{shape[0]} values" if len(shape) == 1 else f"shape {shape}"
        raise InputError(f"{name} must have {wanted}, not shape {array.shape}")
    require_finite(array, name)
    return array


def as_pose(value: ArrayLike, name: str, batch: tuple[int, ...] = ()) -> Array:
    """A new 4×4 rigid transform, or a batch of them, with the rounding in each rotation removed."""
    pose = as_array(value, (*batch, 4, 4), name).copy()
    left, stretch, right = np.linalg.svd(pose[..., :3, :3])
    rotation = left @ right
    bent = (np.abs(stretch - 1.0).max(axis=-1) > _ROTATION_TOLERANCE) | (np.linalg.det(rotation) < 0.0)
    skewed = np.abs(pose[..., 3, :] - (0.0, 0.0, 0.0, 1.0)).max(axis=-1) > 1e-9
    for wrong, why in (
        (bent, "upper left 3×3 block is not a rotation"),
        (skewed, "last row must be 0 0 0 1"),
    ):
        if wrong.any():
            raise InputError(
                f"{name}{np.argwhere(wrong)[0].tolist() if batch else ''} is not a pose: its {why}"
            )
    pose[..., :3, :3] = rotation
    return pose


def frozen(value: ArrayLike) -> Array:
    """A read-only copy, for an array that an object hands out and goes on using."""
    array = np.array(value, dtype=np.float64)
    array.flags.writeable = False
    return array


def as_rows(values: ArrayLike, matrix: ArrayLike, columns: int, name: str) -> tuple[Array, Array]:
    """Copies of m values, and of a matrix that has a row for each."""
    vector, rows = np.array(as_floats(values, name), ndmin=1), as_floats(matrix, name)
    if vector.ndim != 1 or (np.atleast_2d(rows).shape != (len(vector), columns) and vector.size + rows.size):
        raise InputError(
            f"{name} must be m values and an m×{columns} matrix, not shapes {vector.shape} and {rows.shape}"
        )
    return vector, np.array(rows.reshape(len(vector), columns))


def norm(vector: Array) -> float:
    """The length of a short vector, in a fifth of the time of NumPy's."""
    return math.hypot(*vector.tolist())


def largest(vector: Array) -> float:
    """The largest magnitude in a short vector, in a third of the time of NumPy's."""
    return float(max(map(abs, vector.tolist())))


def joined(blocks: Sequence[Array], axis: int = 0) -> Array:
    """`np.concatenate`, without the copy of a single block."""
    return blocks[0] if len(blocks) == 1 else np.concatenate(blocks, axis)
