"""The contract's scenarios with twists, once on every arm. `./run bench contract` has more seeds."""

import numpy as np
import pytest
from arm_zoo import load

from scenarios import twists
from scenarios.contract import CONTRACT, measure, misses
from scenarios.generated import random_urdf
from scenarios.run import our_law
from velocity_kinematics import Chain

NAMES = ("line", "screw", "reach", "escape", "wrist", "through", "joint-limit", "thrash", "real-arm")
CASES = [
    pytest.param(name, arm, variant, id="-".join(map(str, [name, arm, *variant.values()])))
    for name in NAMES
    for arm in CONTRACT[name].arms
    for variant in CONTRACT[name].variants
]


def run(name, arm, **options):
    load(arm)  # Skips where a manufacturer's arm is absent.
    return CONTRACT[name].trial(arm, np.random.default_rng(list(arm.encode())), **options)


@pytest.mark.parametrize(("name", "arm", "variant"), CASES)
def test_the_contract_holds(name, arm, variant):
    assert misses(name, run(name, arm, **variant)) == []


@pytest.mark.parametrize("miss", [2e-3, 3e-4])
def test_no_miss_of_the_wrist_is_near_enough_to_stop_the_arm(miss):
    assert misses("wrist", run("wrist", "arm6r", miss=miss)) == []


@pytest.mark.parametrize("joints", [1, 2, 3, 4, 5, 6, 7, 12])
def test_thrash_on_random_chains(joints):
    rng = np.random.default_rng(joints)
    chain = Chain.from_urdf(random_urdf(rng, rng.choice(["revolute"] * 3 + ["prismatic"], joints)))
    assert twists.thrash(our_law, chain, rng, 1.6)["passed"] == 0


@pytest.mark.parametrize("by", ["twists", "poses"])
def test_the_elbow_comes_back_after_closed_loops(by):
    assert misses("loop", measure("loop", "arm7r", by=by, laps=3)) == []


def test_a_miss_names_the_figure_and_its_bound():
    assert misses("screw", {"share": 0.95, "off": 0.2e-3}) == ["off is 0.2, not ≤ 0.1 mm"]
    assert misses("screw", {"share": np.nan, "off": 0.0}) == ["share is nan, not ≥ 95 %"]
