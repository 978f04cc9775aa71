"""Directions of motion as an analysis reports them: ellipsoids, and the weakest twist in words."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from velocity_kinematics.model.arrays import Array

# A part of a unit twist below this is left out of its description: it holds 1% of the squared length.
_MINOR_PART = 0.1


@dataclass(frozen=True, eq=False)
class Ellipsoid:
    """The velocities that joint rates of norm 1 give."""

    radii: Array
    """Three, descending."""
    axes: Array
    """A rotation matrix in base axes, whose column i goes with radius i."""


@dataclass(frozen=True, eq=False)
class Direction:
    """A direction of the tool's motion, at the analysis's point and in base axes."""

    twist: Array
    """(ω, v), of norm 1. Its sign means nothing."""
    kind: Literal["translation", "rotation", "mixture"]

    def __str__(self) -> str:
        """Such as "move along (0.71, 0, 0.71)"."""
        angular, linear = self.twist[:3], self.twist[3:]
        if self.kind == "translation":
            return f"move along {unit_text(linear)}"
        turn = f"turn about {unit_text(angular)}"
        return turn if self.kind == "rotation" else f"{turn} while moving along {unit_text(linear)}"


def ellipsoid_of(block: Array) -> Ellipsoid:
    """Of three rows of a Jacobian."""
    axes, radii, _ = np.linalg.svd(np.hstack([block, np.zeros((3, 2))]), full_matrices=False)
    axes[:, 2] *= np.sign(np.linalg.det(axes))
    return Ellipsoid(radii, axes)


def direction_of(vector: Array, row_scales: Array) -> Direction:
    """From a left singular vector of a Jacobian whose rows were multiplied by `row_scales`."""
    turning, moving = np.linalg.norm(vector.reshape(2, 3), axis=1)
    twist = unit_rows(vector[None] / row_scales)[0]
    if turning < _MINOR_PART:
        return Direction(twist, "translation")
    return Direction(twist, "rotation" if moving < _MINOR_PART else "mixture")


def unit_rows(rows: Array) -> Array:
    """Each row with norm 1 and its largest entry positive, so that the same line always reads the same."""
    largest = np.take_along_axis(rows, np.abs(rows).round(9).argmax(axis=1)[:, None], axis=1)
    return np.asarray(rows * np.sign(largest) / np.linalg.norm(rows, axis=1, keepdims=True) + 0.0)


def vector_text(vector: Array, digits: int = 2) -> str:
    """Such as "(0.71, 0, 0.71)"."""
    return f"({', '.join(f'{round(value, digits) + 0.0:g}' for value in vector.tolist())})"


def unit_text(vector: Array) -> str:
    return vector_text(vector / np.linalg.norm(vector))
