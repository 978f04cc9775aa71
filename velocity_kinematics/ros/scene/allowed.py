"""Which pairs MoveIt's scene lets touch: its allowed collision matrix, and `touch_links`."""

from collections.abc import Iterable, Mapping
from itertools import combinations
from typing import Any

from velocity_kinematics.errors import InputError
from velocity_kinematics.world.model import CollisionModel

Pair = frozenset[str]


class AllowedPairs:
    """Keeps a model's allowances equal to the scene's. What the model skips by itself stays skipped."""

    def __init__(self, model: CollisionModel) -> None:
        self._model = model
        self._entries: dict[Pair, bool] = {}
        self._defaults: dict[str, bool] = {}
        self._applied: set[Pair] = set()

    def read(self, matrix: Any) -> None:
        """Replace the matrix by this `moveit_msgs/AllowedCollisionMatrix`."""
        names, rows = matrix.entry_names, [row.enabled for row in matrix.entry_values]
        square = len(rows) == len(names) and all(len(row) == len(names) for row in rows)
        if not square or len(matrix.default_entry_names) != len(matrix.default_entry_values):
            raise InputError("it does not have one value for each name")
        indices = combinations(range(len(names)), 2)
        self._entries = {frozenset((names[i], names[j])): rows[i][j] for i, j in indices}
        self._defaults = dict(zip(matrix.default_entry_names, matrix.default_entry_values, strict=True))

    def forget(self, name: str) -> None:
        """An object has been removed, and a new one of its name starts with no entries."""
        self._entries = {pair: allowed for pair, allowed in self._entries.items() if name not in pair}

    def apply(self, touch_links: Mapping[str, Iterable[str]], leaving: Iterable[str] = ()) -> None:
        """Call this before the shapes named in `leaving` are taken out of the model."""
        names = set(self._model.names).difference(leaving)
        wanted = {pair for pair, allowed in self._entries.items() if allowed}
        for name in filter(self._defaults.__getitem__, self._defaults):
            pairs = (frozenset((name, other)) for other in names if self._defaults.get(other, True))
            wanted.update(pair for pair in pairs if pair not in self._entries)
        wanted.update(frozenset((name, link)) for name, links in touch_links.items() for link in links)
        wanted = {pair for pair in wanted if len(pair) == 2 and pair <= names}
        for pair in self._applied - wanted:
            self._model.forbid(*pair)
        for pair in wanted - self._applied:
            self._model.allow(*pair)
        self._applied = wanted
