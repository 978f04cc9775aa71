"""The hulls of a mesh are kept for the next process, and nothing that is found there can do harm."""

import numpy as np
import pytest

pytest.importorskip("coal")

from velocity_kinematics.world import splitting

CORNERS = np.array([(0, 0, 0), (0.2, 0, 0), (0, 0.2, 0), (0, 0, 0.2)])
TETRAHEDRON = CORNERS[[(0, 2, 1), (0, 1, 3), (0, 3, 2), (1, 2, 3)]]
TWO = np.vstack([TETRAHEDRON, TETRAHEDRON + 0.3])


@pytest.fixture
def splits(monkeypatch, tmp_path):
    """Grows by each mesh that is really split."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    calls, split = [], splitting._split
    monkeypatch.setattr(splitting, "_split", lambda *arguments: calls.append(1) or split(*arguments))
    return calls


def hulls(triangles, keep=True):
    def tree(piece):
        return piece.corners.tolist(), piece.excess, [*map(tree, piece.parts)]

    return tree(splitting.Hulls(triangles, keep).piece())


def test_the_same_mesh_is_split_once_and_another_anew(splits):
    first = hulls(TWO)
    assert first[2]
    assert (hulls(TWO), len(splits)) == (first, 1)
    assert hulls(TWO * 1.001) != first
    assert hulls(TWO, keep=False) == first


@pytest.mark.parametrize(
    "damage", [lambda old: b"", lambda old: old[:-40], lambda old: old[:300] + b"damage" + old[306:]]
)
def test_a_damaged_file_is_replaced(splits, tmp_path, damage):
    first = hulls(TWO)
    (file,) = tmp_path.glob("*/*")
    file.write_bytes(damage(file.read_bytes()))
    assert (hulls(TWO), hulls(TWO), len(splits)) == (first, first, 2)


def test_a_folder_that_cannot_be_made_only_costs_time(splits, tmp_path):
    (tmp_path / "velocity_kinematics").touch()
    assert hulls(TWO) == hulls(TWO)
    assert len(splits) == 2
