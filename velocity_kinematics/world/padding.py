"""Pieces that have grown by the same distance in every direction."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property, lru_cache

import numpy as np

from velocity_kinematics.model.arrays import Array
from velocity_kinematics.world.convex import Envelope, Piece

# m. coal finds a nearest point to within this.
_PRECISION = 1e-5


@dataclass(frozen=True, eq=False)
class _Padded(Piece):
    core: Piece = field(kw_only=True)

    @cached_property
    def envelope(self) -> Envelope:
        return _grown(self.core.envelope, self.rounding - self.core.rounding)

    def has_vertex(self, point: Array) -> bool:
        """Whether a point of the surface lies on the ball about a vertex."""
        return bool(np.linalg.norm(self.corners - point, axis=1).min() < self.rounding + _PRECISION)


@lru_cache(maxsize=1024)  # Each change of what the arm carries asks for all of its links again.
def padded(piece: Piece, padding: float) -> Piece:
    """All that lies within `padding` m of the piece."""
    geometry = piece.geometry.clone()
    geometry.setSweptSphereRadius(padding)
    parts = tuple(padded(part, padding) for part in piece.parts)
    return _Padded(geometry, piece.corners, piece.rounding + padding, piece.excess, parts, core=piece)


def _grown(envelope: Envelope, padding: float) -> Envelope:
    planes = np.vstack([envelope.planes[:3], envelope.planes[3] - padding])
    parts = tuple(_grown(part, padding) for part in envelope.parts)
    return Envelope(envelope.centre, envelope.radius + padding, planes, parts)
