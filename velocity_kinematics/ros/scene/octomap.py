"""The occupied cells of an `octomap_msgs/Octomap`, as an obstacle."""

import math
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import numpy as np
from numpy.typing import NDArray

from velocity_kinematics.errors import InputError
from velocity_kinematics.model.arrays import Array
from velocity_kinematics.model.se3 import transform_points
from velocity_kinematics.world.body_filter import BEYOND_REACH
from velocity_kinematics.world.cells import RANGE
from velocity_kinematics.world.cloud import MAX_POINTS, Cloud
from velocity_kinematics.world.model import CollisionModel
from velocity_kinematics.world.shapes import Points

NAME = "<octomap>"  # As in MoveIt's allowed collision matrix.
_LEVELS = 16  # Below the root, in every OcTree.
_OCTANTS = (np.arange(8)[:, None] >> np.arange(3)) & 1  # A child's number has a bit for each of x, y, z.
_FULL_NODE = np.dtype([("log_odds", "<f4"), ("children", "u1")])
_BINARY_NODE = np.dtype("<u2")  # Two bits for each child:
_OCCUPIED, _INNER = 2, 3


class Octomap:
    """Keeps the newest map in a model. A thread reads it, and the one before it counts until then."""

    def __init__(self, model: CollisionModel) -> None:
        self._model, self._worker = model, ThreadPoolExecutor(max_workers=1)
        self._map: tuple[Any, Array] | None = None
        self._job: Future[Points] | None = None
        self._outdated = False
        self.trouble = ""
        """Why the map that was given is not checked."""

    def replace(self, message: Any, world_T_map: Array) -> None:
        if self._map is None:
            self.trouble = "it is being read"
        self._map, self._outdated = (message, world_T_map), True

    def clear(self) -> None:
        self._map, self._job, self.trouble = None, None, ""
        if NAME in self._model.scene:
            self._model.remove(NAME)

    def refresh(self, base_T_world: Array, moved: bool) -> bool:
        """Call a few times a second. Returns whether the model has got a map."""
        read = None
        if self._job and self._job.done():
            try:
                self._model.add(read := self._job.result())
                self.trouble = ""
            except InputError as error:
                self.trouble = str(error)
            self._job = None
        self._outdated |= moved
        if self._map and self._outdated and not self._job:
            (message, world_T_map), self._outdated = self._map, False
            reach = self._model.snapshot.arm.reach + BEYOND_REACH
            self._job = self._worker.submit(_obstacle, message, base_T_world @ world_T_map, reach)
        return read is not None


def occupied_cells(octomap: Any) -> Array:
    """The (k, 3) centres of the occupied cells, in the map's frame."""
    if octomap.id != "OcTree":
        raise InputError(f"its type is {octomap.id!r}, and MoveIt's is 'OcTree'")
    if not 0.0 < octomap.resolution < RANGE:
        raise InputError(f"its resolution is {octomap.resolution:g} m")
    kind = _BINARY_NODE if octomap.binary else _FULL_NODE
    if len(octomap.data) % kind.itemsize:
        raise InputError("its data ends within a node")
    nodes: NDArray[Any] = np.frombuffer(octomap.data, kind)
    # For each node and octant: whether a node of its own describes it, and whether all of it is occupied.
    if octomap.binary:
        codes = (nodes[:, None] >> np.arange(0, 16, 2, dtype=np.uint16)) & 3
        cubes = _cubes(codes == _INNER, codes == _OCCUPIED, np.zeros(len(nodes), bool))
    else:
        nested = np.unpackbits(nodes["children"][:, None], axis=1, bitorder="little").astype(bool)
        cubes = _cubes(nested, np.zeros_like(nested), (nodes["children"] == 0) & (nodes["log_odds"] >= 0.0))
    if (count := sum(len(corners) * edge**3 for corners, edge in cubes)) > MAX_POINTS:
        raise InputError(f"it has {count:,} occupied cells; the limit is {MAX_POINTS:,}")
    cells = [corners[:, None] + np.indices((edge,) * 3).reshape(3, -1).T for corners, edge in cubes]
    indices = np.concatenate([np.empty((0, 3)), *(each.reshape(-1, 3) for each in cells)])
    return np.asarray((indices + 0.5) * octomap.resolution)


def _cubes(
    nested: NDArray[np.bool_], full_octants: NDArray[np.bool_], full: NDArray[np.bool_]
) -> list[tuple[NDArray[np.int64], int]]:
    """The lowest corners of the occupied cubes of each edge, in cells. It goes down a level at a time."""
    after, cubes = _subtree_ends(nested.sum(axis=1)), []
    nodes, corners = np.zeros(1, np.intp), np.full((1, 3), -(2**_LEVELS) // 2)
    for level in range(_LEVELS, -1, -1):
        edge = 2**level
        rows, octants = full_octants[nodes].nonzero()
        cubes += [(corners[full[nodes]], edge), (corners[rows] + edge // 2 * _OCTANTS[octants], edge // 2)]
        present, children = nested[nodes], np.empty((len(nodes), 8), np.intp)
        child = nodes + 1
        for octant in range(8):
            children[:, octant] = child
            child[present[:, octant]] = after[child[present[:, octant]]]
        rows, octants = present.nonzero()
        nodes, corners = children[rows, octants], corners[rows] + edge // 2 * _OCTANTS[octants]
    if len(nodes) or len(cubes[-1][0]):
        raise InputError(f"it is deeper than {_LEVELS} levels")
    return [each for each in cubes if len(each[0])]


def _subtree_ends(child_counts: NDArray[np.intp]) -> NDArray[np.intp]:
    """Of nodes in depth-first order, the first after each that is not below it."""
    owed = np.cumsum(np.append(1, child_counts - 1))  # The nodes that are announced and still to come
    if owed[-1] or not owed[:-1].all():
        raise InputError("its data is not one whole tree")
    # That is the next node before which one fewer is owed.
    keys = owed * len(owed) + np.arange(len(owed))
    ordered = np.sort(keys)
    return np.asarray(ordered[np.searchsorted(ordered, keys[:-1] - len(owed))] % len(owed))


def _obstacle(octomap: Any, base_T_map: Array, reach: float) -> Points:
    """Each cell counts as the ball around it."""
    centres = transform_points(base_T_map, occupied_cells(octomap))
    radius = 0.5 * math.sqrt(3.0) * octomap.resolution
    near = np.linalg.norm(centres, axis=1) < min(reach + radius, RANGE)
    return Points(NAME, Cloud.of_balls(centres[near].T, radius))
