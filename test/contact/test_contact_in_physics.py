"""The jobs in MuJoCo, on default settings. `./run bench contact` has more arms, and longer runs."""

import numpy as np
import pytest

pytest.importorskip("mujoco", reason="needs mujoco")

from scenarios import contact
from velocity_kinematics import Status

CASES = [("arm6r", "stiff", 0.04), ("arm7r", "soft", 0.004)]


@pytest.mark.parametrize(
    ("drives", "delay", "degrees", "friction", "radius"),
    [("stiff", 0.04, 15, 0.8, None), ("soft", 0.04, -15, 0.3, None), ("stiff", 0.004, -5, 0.5, 0.2)],
)
def test_a_wipe_follows_slopes_and_curves(drives, delay, degrees, friction, radius):
    run = contact.wipe("arm6r", drives, np.radians(degrees), friction, radius, seconds=1.5, delay=delay)
    assert (run["contact"] >= 0.95, run["peak"] <= 20.0, run["way"] > 0.03) == (True, True, True), run


def test_a_press_does_not_sink_on_past_an_edge():
    run = contact.edge("arm6r", "stiff")
    assert (run["given_up"], run["sunk"] < 0.01) == (True, True), run


@pytest.mark.parametrize("guided", [False, True])
def test_a_drawer_that_is_askew_opens(guided):
    run = contact.drawer("arm6r", "stiff", guided=guided, delay=0.004 if guided else 0.04)
    assert (run["way"] >= 0.25, run["peak"] <= 40.0) == (True, True), run


def test_a_stuck_drawer_is_a_jam():
    run = contact.drawer("arm6r", "stiff", friction=100.0, seconds=2.5)
    assert (run["jammed"], run["peak"] <= 40.0, run["faults"]) == (True, True, 0), run


@pytest.mark.parametrize(("name", "drives", "delay"), CASES)
def test_a_door_opens(name, drives, delay):
    run = contact.door(name, drives, delay=delay)
    assert (np.degrees(run["angle"]) >= 35.0, run["peak"] <= 40.0) == (True, True), run


def test_a_tilted_peg_goes_in():
    run = contact.peg("arm6r", "stiff", heading=0.7)
    assert (run["time"] <= 15.0, run["peak"] <= 30.0) == (True, True), run


def test_without_complying_it_is_reported_as_a_jam():
    run = contact.peg("arm6r", "soft", comply=False)
    assert (run["jammed"], run["depth"] < 0.03) == (True, True), run


@pytest.mark.parametrize(("drives", "inverted"), [("stiff", False), ("soft", True)])
def test_after_a_bump_the_tool_backs_off_the_way_that_it_came(drives, inverted):
    run = contact.bump("arm6r", drives, 0.1 if drives == "stiff" else 0.25, inverted)
    assert (run["status"], run["force"] < 50.0 < run["peak"]) == (Status.FORCE_LIMIT, True), run
    assert run["aside"] < (0.001 if drives == "stiff" else 0.015)  # Soft drives are still bent.


def test_a_guided_tool_stays_light_in_a_hand():
    assert contact.hand("arm6r", "stiff", delay=0.04)["peak"] < 30.0  # Setting off; then it takes 14 N.
