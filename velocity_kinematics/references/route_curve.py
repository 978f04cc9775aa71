"""Straight lines through postures, joined by parabolas."""

import numpy as np

from velocity_kinematics.model.arrays import Array

ROUNDING = 0.002  # rad by which the curve cuts a corner at most: about 2 mm on an arm of 1 m.
# rad. The tools' speeds are looked at this far apart along a line, in at most so many more places.
_SPACING, _MOST_PLACES = 0.05, 10_000
# Knots that are nearer together than this, in the curve's time, are one.
_SAME_KNOT = 1e-10


class RouteCurve:
    """c(s), from s = 0 to `end`, in pieces along each of which c′ is linear.

    s is the time since the first posture. Without times, it is the way along the lines.
    """

    def __init__(self, positions: Array, times: Array | None) -> None:
        lengths = np.linalg.norm(np.diff(positions, axis=0), axis=1)
        vertices = np.append(0.0, np.cumsum(lengths)) if times is None else times - times[0]
        distinct = np.append(True, np.diff(vertices) > _SAME_KNOT)
        self._vertices, self._positions = vertices, positions = vertices[distinct], positions[distinct]
        self.end = float(vertices[-1])
        if not self.end:
            return
        spans = np.diff(vertices)
        slopes = np.diff(positions, axis=0) / spans[:, None]
        # A parabola that begins h before a corner, and ends h after it, passes it at h |Δc′| / 4.
        turns = np.linalg.norm(np.diff(slopes, axis=0), axis=1)
        widest = 0.5 * np.minimum(spans[1:], spans[:-1])
        halves = np.pad(widest / np.maximum(widest * turns / (4.0 * ROUNDING), 1.0), 1)

        # What is left of each line, in equal pieces. Between two lines lies the parabola.
        straight = spans - halves[:-1] - halves[1:]
        spacing = max(_SPACING, lengths.sum() / _MOST_PLACES)
        pieces = np.ceil(straight * np.linalg.norm(slopes, axis=1) / spacing).clip(1).astype(np.intp)
        line = np.repeat(np.arange(len(spans)), pieces + 1)
        number = np.arange(len(line)) - np.searchsorted(line, line)
        offsets = halves[line] + straight[line] * number / pieces[line]
        knots = np.append((vertices[line] + offsets)[:-1], self.end)
        kept = np.append(np.diff(knots) > 0.1 * _SAME_KNOT, True)
        line, offsets = line[kept], offsets[kept]
        self.times, self.tangents = knots[kept], slopes[line]
        self.points = positions[line] + self.tangents * offsets[:, None]

    def piece(self, time: float) -> int:
        """The number of the knot at which the piece of this time begins."""
        return min(max(int(self.times.searchsorted(time, "right")), 1), len(self.times) - 1) - 1

    def at(self, time: float) -> tuple[Array, Array]:
        """c and c′."""
        piece = self.piece(time)
        start, end = self.times[piece : piece + 2].tolist()
        first, since = self.tangents[piece], min(time, end) - start
        tangent = first + (self.tangents[piece + 1] - first) * (since / (end - start))
        return self.points[piece] + (first + tangent) * (0.5 * since), tangent

    def nearest(self, q: Array, tolerance: float) -> float:
        """When the lines are nearest to `q`. Of passes that differ by less than `tolerance`, the first."""
        if not self.end:
            return 0.0
        ways, offsets = np.diff(self._positions, axis=0), q - self._positions[:-1]
        shares = ((offsets * ways).sum(axis=1) / ((ways * ways).sum(axis=1) + 1e-300)).clip(0.0, 1.0)
        distances = np.linalg.norm(offsets - ways * shares[:, None], axis=1)
        line = int((distances <= distances.min() + tolerance).argmax())
        while line + 1 < len(ways) and shares[line] == 1.0 and distances[line + 1] < distances[line]:
            line += 1
        return float(np.interp(line + shares[line], (line, line + 1), self._vertices[line : line + 2]))
