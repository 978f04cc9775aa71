"""Reading an octomap's two encodings."""

import struct
from array import array
from types import SimpleNamespace

import numpy as np
import pytest

from velocity_kinematics import InputError
from velocity_kinematics.ros.scene.octomap import occupied_cells

HALF = 2**15  # Cells from the origin to the edge of a tree


def encoded(occupied, free=(), binary=False, corner=(-HALF,) * 3, edge=2 * HALF):
    """A tree of these cells' indices, written recursively and pruned, as OctoMap does."""

    def within(cells, low, size):
        return [
            cell for cell in cells if all(0 <= at - start < size for at, start in zip(cell, low, strict=True))
        ]

    def node(hits, misses, low, size):
        if size**3 in (len(hits), len(misses)):
            return (2 if hits else 1), b"" if binary else struct.pack("<fB", 3.5 if hits else -2.0, 0)
        if not (hits or misses):
            return 0, b""
        half = size // 2
        lows = [[low[axis] + half * (child >> axis & 1) for axis in range(3)] for child in range(8)]
        below = [node(within(hits, at, half), within(misses, at, half), at, half) for at in lows]
        if binary:
            own = struct.pack("<H", sum(code << 2 * child for child, (code, _) in enumerate(below)))
        else:
            own = struct.pack("<fB", 3.5, sum(bool(code) << child for child, (code, _) in enumerate(below)))
        return 3, own + b"".join(data for _, data in below)

    return array("b", node(list(occupied), list(free), corner, edge)[1])


def octomap(data, binary=False, **fields):
    return SimpleNamespace(**{"id": "OcTree", "resolution": 0.02, "binary": binary, "data": data, **fields})


@pytest.mark.parametrize("binary", [False, True])
def test_the_occupied_cells_are_found_whether_they_are_pruned_or_not(binary):
    scattered = sorted(set(map(tuple, np.random.default_rng(0).integers(-20, 20, (300, 3)).tolist())))
    occupied = [*scattered[::2], *((x + 24, y - 4, z) for x, y, z in np.ndindex(4, 4, 4))]
    found = occupied_cells(octomap(encoded(occupied, scattered[1::2], binary), binary))
    assert np.array(sorted(found.tolist())) == pytest.approx((np.array(sorted(occupied)) + 0.5) * 0.02)


@pytest.mark.parametrize(
    ("message", "reason"),
    [
        (octomap(encoded([(1, 2, 3)])[:-1]), "within a node"),
        (octomap(encoded([(1, 2, 3)])[:-5]), "not one whole tree"),
        (octomap(encoded([(1, 2, 3)]) * 2), "not one whole tree"),
        (octomap(encoded([(1, 2, 3)], edge=4 * HALF)), "deeper"),
        (octomap(encoded([(1, 2, 3)], binary=True, edge=4 * HALF), binary=True), "deeper"),
        (octomap(struct.pack("<fB", 1.0, 0)), "limit"),
        (octomap(encoded([(1, 2, 3)]), id="ColorOcTree"), "ColorOcTree"),
        (octomap(encoded([(1, 2, 3)]), resolution=np.nan), "resolution"),
    ],
)
def test_a_broken_map_names_its_fault(message, reason):
    with pytest.raises(InputError, match=reason):
        occupied_cells(message)
