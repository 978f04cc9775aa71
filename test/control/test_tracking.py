"""The tracking scenarios of the benchmarks, with the default settings. The benchmark has more seeds."""

import numpy as np
import pytest
from arm_zoo import load

from scenarios import tracking
from scenarios.contract import CONTRACT, misses
from scenarios.run import our_law


def run(scenario, name, seed=0, **options):
    got = scenario(our_law, load(name), np.random.default_rng([seed, *name.encode()]), **options)
    assert got["passed"] == 0
    return got


@pytest.mark.parametrize(("name", "rate"), [("arm7r", 90), ("arm6r", 30), ("arm7r", 10)])
@pytest.mark.parametrize("noise", [0.0, 1.0])
def test_hand(name, rate, noise):
    got = run(tracking.hand, name, rate, rate=rate, seconds=4.0, noise=noise)
    assert misses(f"hand-{rate}", got) == []


@pytest.mark.parametrize(("name", "first"), [("arm6r", 0.0), ("arm7r", 0.1)])
def test_chunks(name, first):
    got = run(tracking.chunks, name, seconds=2.5, first=first)
    assert misses("chunks", got) == []


@pytest.mark.parametrize("name", ["arm6r", "franka_panda"])
@pytest.mark.parametrize("noise", [0.0, 1.0])
def test_halt(name, noise):
    got = run(tracking.halt, name, noise=noise)
    assert misses("halt", got) == []


def test_leader_arm():
    """Joints that never pass the newest target must trail it."""
    got = run(tracking.leader_arm, "arm6r", seconds=3.0)
    assert got["lag"] <= 0.125 and got["roughness"] <= 2.0


def test_dead_stream():
    got = run(tracking.dead_stream, "arm6r")
    assert got["overshoot"] <= 35e-3 and got["speed"] <= 0.01


def test_wild():
    """Whether a run ends at home is a share of many runs, which the benchmark measures."""
    got = run(tracking.wild, "arm7r", seconds=10.0)
    assert [
        bound for bound in CONTRACT["wild"].bounds if bound.figure != "home" and not bound.holds([got])
    ] == []


def test_beyond():
    got = run(tracking.beyond, "arm6r")
    assert misses("beyond", got) == []


def test_arch():
    got = run(tracking.arch, "arm6r")
    assert got["height"] == pytest.approx(0.08, abs=0.3e-3) and got["off"] <= 2e-3  # Late from rest.


@pytest.mark.parametrize("name", ["arm6r", "ur5e"])
def test_seam(name):
    got = run(tracking.seam, name)
    assert got["off"] <= 0.1e-3 and got["speed_error"] <= 0.02
    assert got["tilt"] <= 1e-3 and got["short"] <= 0.1e-3
