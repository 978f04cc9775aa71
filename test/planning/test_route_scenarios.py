"""The scenarios in which an arm is given only its goal. `./run bench routes` has more, and times them."""

import pytest
from arm_zoo import load

pytest.importorskip("coal")
pytest.importorskip("pinocchio")
pytest.importorskip("ompl", reason="needs ompl")

from scenarios.contract import CONTRACT, measure, misses

PATIENT = 60.0  # s, so that a busy machine fails no test.


@pytest.mark.parametrize("arm", CONTRACT["wall"].arms)
def test_the_arm_gets_past_a_wall_and_a_shelf(arm):
    load(arm)  # Skips where a manufacturer's arm is absent.
    run = measure("wall", arm, timeout=PATIENT)
    assert run["planned"] and not run["straight"]
    assert misses("wall", run) == []


@pytest.mark.parametrize("arm", CONTRACT["pick"].arms)
def test_a_cube_is_carried_from_bin_to_bin_in_physics(arm):
    pytest.importorskip("mujoco", reason="needs mujoco")
    load(arm)
    assert misses("pick", measure("pick", arm, timeout=PATIENT)) == []
