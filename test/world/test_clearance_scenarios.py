"""The clearance scenarios, judged on the URDF's own triangles. `./run bench clearance` runs many more."""

import numpy as np
import pytest
from arm_zoo import load

pytest.importorskip("coal")
pytest.importorskip("pinocchio")

from scenarios import clearance
from scenarios.two_tips import two_arms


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
    assert result["contacts"] == result["past_limits"] == 0
    assert result["speed"] >= 0.4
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
    ("scenario", "name", "speed", "jerk", "widest"),
    [
        (clearance.approach, "arm6r", 0.1, None, 0.02),
        (clearance.approach, "arm7r", 0.5, 200.0, 0.02),
        (clearance.approach, "franka_panda", 0.5, None, 0.02),
        (clearance.cloud, "arm6r", 0.5, None, 0.03),
    ],
)
def test_the_tool_comes_to_rest_above_a_table_and_can_leave(scenario, name, speed, jerk, widest):
    result = scenario(cell(name), rng(), speed, max_jerk=jerk)
    assert result["rest"] <= 0.01 and 0.008 <= result["gap"] <= widest
    assert result["off"] <= 1e-3 and result["back"] >= 0.08 and result["past_limits"] == 0


@pytest.mark.parametrize("name", ["arm6r", "ur5e"])
def test_a_flat_flange_slides_over_a_table_without_chatter(name):
    result = clearance.slide(cell(name), rng(), flat=True)
    assert result["along"] >= 0.9 and 0.008 <= result["least_gap"] <= result["gap"] <= 0.02
    assert result["turn"] <= 0.02 and result["roughness"] <= 0.3


def test_the_elbow_goes_round_a_ball():
    result = clearance.dodge(cell("arm7r"), rng())
    assert result["along"] >= 0.9 and result["off"] <= 1e-3 and result["contacts"] == 0


def test_two_hands_do_not_clap():
    result = clearance.clap(cell("two_arms"), rng(), two_arms()[1])
    assert result["contacts"] == 0 and result["clearance"] < 0.006 and result["back"] >= 0.16
