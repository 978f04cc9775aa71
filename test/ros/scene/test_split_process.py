"""The process that splits meshes beside the servo."""

import itertools

import numpy as np
import pytest
from scipy.spatial import ConvexHull

pytest.importorskip("coal")

from velocity_kinematics import InputError
from velocity_kinematics.ros.scene.split_process import SplitProcess

CORNERS = np.array(list(itertools.product((0.0, 1.0), repeat=3)))
CUBE = CORNERS[ConvexHull(CORNERS).simplices]


def test_it_answers_in_full_and_is_started_again_after_it_has_ended(monkeypatch):
    monkeypatch.setattr("velocity_kinematics.world.splitting._split", None)  # Nothing may be split here.
    splitter = SplitProcess()
    try:
        block = splitter.hulls(CUBE).piece()
        assert block.around(np.full(3, 2.0)) is block
        assert len(block.around(np.full(3, 0.5)).parts) == 2  # From within, it is a room.
        splitter._process.kill()
        assert splitter.hulls(0.1 * CUBE).piece().radius == pytest.approx(0.05 * np.sqrt(3), rel=1e-3)
    finally:
        splitter.close()
    with pytest.raises(InputError, match="ended"):
        splitter.hulls(CUBE)
