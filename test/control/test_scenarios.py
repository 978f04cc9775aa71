"""The scenarios of docs/benchmarks.md, with the default settings on every arm."""

import numpy as np
import pytest
from arm_zoo import load

from scenarios import twists
from scenarios.generated import KINDS, of_kind, random_urdf, resized
from scenarios.run import our_law
from velocity_kinematics import Chain

SPHERICAL = ["arm6r", "abb_irb120", "kuka_kr16_2", "small", "large"]
SIX = [*SPHERICAL, "offset_wrist", "ur5e", "xarm6"]
ANY = [*SIX, "arm7r", "baxter", "franka_panda", "kinova_gen3", "kuka_iiwa14"]
SIZES = {"small": 0.6, "large": 3.0}


def run(scenario, name, *arguments):
    chain = resized("arm6r", SIZES[name]) if name in SIZES else of_kind(name) if name in KINDS else load(name)
    return scenario(our_law, chain, np.random.default_rng(list(name.encode())), *arguments)


@pytest.mark.parametrize("name", ANY)
def test_line(name):
    got = run(twists.line, name)
    assert got["share"] >= 0.95 and got["off"] <= 0.05e-3 and got["turn"] <= 0.2e-3


@pytest.mark.parametrize("name", ANY)
def test_screw(name):
    got = run(twists.screw, name)
    assert got["share"] >= 0.95 and got["off"] <= 0.1e-3


@pytest.mark.parametrize("name", SIX)
def test_reach(name):
    got = run(twists.reach, name)
    assert got["off"] <= 1e-3 and got["turn"] <= 5e-3
    assert got["speed"] <= 0.01 and got["back"] >= 0.15 and got["flips"] == 0


@pytest.mark.parametrize("name", ["arm6r", "small", "large", "arm7r", "offset_wrist", "ur5e", "kuka_iiwa14"])
def test_escape(name):
    got = run(twists.escape, name)
    assert got["back"] >= 0.1 and got["off"] <= 2e-3 and got["turn"] <= 10e-3


@pytest.mark.parametrize("miss", [0.1, 0.03, 0.01])
@pytest.mark.parametrize("name", [*SPHERICAL, "offset_wrist", "ur5e"])
def test_wrist(name, miss):
    got = run(twists.wrist, name, miss)
    assert got["share"] >= 1.0 and got["off"] <= 1e-3 and got["turn"] <= 10e-3


@pytest.mark.parametrize("miss", [2e-3, 3e-4])
def test_no_miss_of_the_wrist_is_near_enough_to_stop_the_arm(miss):
    got = run(twists.wrist, "arm6r", miss)
    assert got["share"] >= 1.0 and got["off"] <= 1e-3 and got["turn"] <= 10e-3


@pytest.mark.parametrize("name", SPHERICAL)
def test_through(name):
    got = run(twists.through, name)
    assert got["share"] >= 0.9 and got["off"] <= 1e-3 and got["roll"] <= 0.05


@pytest.mark.parametrize("speed", [0.1, 0.25, 0.5])
@pytest.mark.parametrize("name", ANY)
def test_joint_limit(name, speed):
    got = run(twists.joint_limit, name, speed)
    assert got["off"] <= 1e-3 and got["turn"] <= 5e-3 and got["speed"] <= 0.01 and got["passed"] == 0


@pytest.mark.parametrize(
    "name", [*ANY, "five_joints", "four_joints", "so101", "dobot_mg400", "scara", "stretch_se3"]
)
def test_thrash(name):
    got = run(twists.thrash, name)
    assert got["passed"] == 0 and got["travel"] > 0.2


@pytest.mark.parametrize("joints", [1, 2, 3, 4, 5, 6, 7, 12])
def test_thrash_on_random_chains(joints):
    rng = np.random.default_rng(joints)
    chain = Chain.from_urdf(random_urdf(rng, rng.choice(["revolute"] * 3 + ["prismatic"], joints)))
    assert twists.thrash(our_law, chain, rng, 1.6)["passed"] == 0


@pytest.mark.parametrize("name", ANY)
def test_real_arm(name):
    got = run(twists.real_arm, name)
    assert got["speed_error"] <= 0.02 and got["creep"] <= 0.05e-3
