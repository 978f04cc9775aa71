"""The benchmark is fair: where nothing is in the way, a peer does the work that it is timed on."""

import numpy as np
import pytest
from arm_zoo import load

from scenarios import twists

pytest.importorskip("pink", reason="needs pink")

from scenarios import peers


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("name", ["arm6r", "arm7r"])
def test_pink_follows_a_clear_line(name, seed):
    got = twists.line(peers.pink_law, load(name), np.random.default_rng([seed, 3]))
    assert got["share"] >= 0.95 and got["off"] <= 5e-3
