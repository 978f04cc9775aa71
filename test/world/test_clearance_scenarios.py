"""The clearance scenarios, judged on the URDF's own triangles. `./run bench contract` runs many more."""

import numpy as np
import pytest
from arm_zoo import load

pytest.importorskip("coal")
pytest.importorskip("pinocchio")

from scenarios import clearance
from scenarios.contract import misses


def cell(name):
    if name != "two_arms":
        load(name)  # Skips where a manufacturer's arm is absent.
    return clearance.cell(name)


def rng(seed=0):
    return np.random.default_rng(seed)


@pytest.mark.parametrize(
    ("name", "on_limit", "jerk"),
    [("arm6r", "stop", None), ("arm7r", "slide", 200.0), ("xarm6", "slide", None)],
)
def test_wild_commands_touch_nothing(name, on_limit, jerk):
    result = clearance.crash(cell(name), rng(), seconds=4, on_limit=on_limit, max_jerk=jerk)
    assert misses("crash", result) == []
    assert result["braked"] or on_limit == "slide"  # Where a sliding run goes depends on rounding.


def test_the_judge_sees_the_crash_of_a_servo_that_is_not_told_of_the_table():
    arm = cell("arm6r")
    start, table = clearance.over_table(arm, rng(), 0.05)
    arm.set_scene([table], told=[])
    assert arm.contacts(arm.run(start).go(clearance.TwistCommand((0.0, 0.0, -0.2)), 0.4)) > 0


@pytest.mark.parametrize("name", ["arm7r", "xarm6"])
def test_jogs_that_stay_clear_arrive(name):
    assert clearance.free(cell(name), rng(), lines=5)["arrived"] == 1


@pytest.mark.parametrize(
    ("scenario", "name", "speed", "jerk"),
    [
        (clearance.approach, "arm6r", 0.1, None),
        (clearance.approach, "arm7r", 0.5, 200.0),
        (clearance.approach, "franka_panda", 0.5, None),
        (clearance.cloud, "arm6r", 0.5, None),
    ],
)
def test_the_tool_comes_to_rest_above_a_table_and_can_leave(scenario, name, speed, jerk):
    result = scenario(cell(name), rng(), speed, max_jerk=jerk)
    assert misses(scenario.__name__, result) == []


@pytest.mark.parametrize("name", ["arm6r", "ur5e"])
def test_a_flat_flange_slides_over_a_table_without_chatter(name):
    result = clearance.slide(cell(name), rng(), flat=True)
    assert misses("slide", result) == []


@pytest.mark.parametrize("seed", range(4))
def test_the_elbow_goes_round_a_ball(seed):
    assert misses("dodge", clearance.dodge(cell("arm7r"), rng(seed))) == []


def test_two_hands_do_not_clap():
    result = clearance.clap(cell("two_arms"), rng())
    assert misses("clap", result) == [] and result["clearance"] < 0.006
