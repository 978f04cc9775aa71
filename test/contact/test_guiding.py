"""Hand guiding."""

from dataclasses import replace

import numpy as np
import pytest
from job_rig import JobRig
from scipy.spatial.transform import Rotation
from servo_rig import twist

from velocity_kinematics import InputError, Status


def guided(chain="arm6r", sensor=None, **settings):
    rig = JobRig(chain, sensor or {}, **settings)
    rig.guide()
    return rig


def velocity(rig, *requests):
    """(ω, v) in base axes, once it is steady."""
    rig.run(0.35, *requests)
    before = rig.tool
    rig.run(0.2, *requests)
    turn = Rotation.from_matrix(rig.tool[:3, :3] @ before[:3, :3].T).as_rotvec()
    return np.concatenate([turn, rig.point - before[:3, 3]]) / 0.2


@pytest.mark.parametrize("chain", ["arm6r", "arm7r", "ur5e"])
def test_the_tool_follows_a_push_and_rests_when_let_go(chain):
    rig = guided(chain)
    moving = velocity(rig, rig.push((6, -8, 0), (0.5, 0, 0)))
    assert moving == pytest.approx(np.array([0, 0, 0, 0.6, -0.8, 0]) * (10 - 2) / 150, abs=1e-3)
    rig.run(0.7)
    assert rig.is_silent_and_still()
    assert rig.report.status is Status.GUIDING


@pytest.mark.parametrize(("bias", "tared"), [((0.8, -0.8, 1.0), False), ((5, -9, 20), True)])
def test_noise_and_bias_move_nothing(bias, tared):
    rig = JobRig(sensor={"force_bias": bias, "force_noise": 0.3})
    if tared:
        rig.run(0.2)
        with pytest.raises(InputError, match=r"not been tared: it reads 2\d"):
            rig.guide()
        rig.tare()
    rig.guide()
    rig.run(5.0)
    assert (rig.sent, rig.report.status) == ([], Status.GUIDING)


def test_a_bias_of_the_torque_alone_needs_a_tare_too():
    rig = JobRig(guide_axes=("rz",))
    rig.run(0.1, lambda: rig.feel(np.array([0, 0, 0.5, 0, 0, 0]), rig.now))
    with pytest.raises(InputError, match=r"0\.50 N·m"):
        rig.guide()


def test_a_change_of_the_tool_s_mass_does_not_send_a_guided_arm_off():
    rig = guided()
    rig.jobs.settings = replace(rig.jobs.settings, tool_mass=2.0)
    assert rig.is_silent_and_still()
    assert rig.report.status is Status.NOT_TARED


def test_the_hand_takes_the_allowed_axes_and_a_twist_the_rest():
    rig = guided(guide_axes=("z", "rz"))
    requests = rig.push((20, 0, 8), (1, 0, -1)), twist((0, 0.03, -0.1), (0, 0, 0.5))
    rig.run(0.7, *requests)  # A force that comes with a twist may be a wall's, until it has lasted.
    moving = velocity(rig, *requests)
    assert moving == pytest.approx([0, 0, -0.8 / 4, 0, 0.03, 6 / 150], abs=2e-3)


def test_the_allowed_axes_may_be_the_tool_s():
    rig = guided(guide_axes=("x",), guide_axes_frame="tool")
    x, y, _ = rig.tool[:3, :3].T
    assert velocity(rig, rig.push(8 * x + 8 * y))[3:] == pytest.approx(x * 6 / 150, abs=1e-3)


def test_a_firm_grip_does_not_make_it_shake():
    rig = guided()
    hand = rig.point + np.array([0, 0.01, 0])
    rig.run(1.5, lambda: rig.push(2000.0 * (hand - rig.point))())
    assert np.linalg.norm(hand - rig.point) < 1.1e-3  # The dead band over the grip's stiffness
    assert np.ptp(rig.chain.pose(rig.path[-100:])[:, :3, 3], axis=0).max() < 1e-4


def test_a_hard_push_is_held_to_the_speed_limit():
    rig = guided(max_linear_speed=0.05)
    assert velocity(rig, rig.push((0, 40, 0)))[4] == pytest.approx(0.05, abs=1e-3)
    assert rig.report.status is Status.SPEED_LIMIT


def test_a_hand_wipes_while_the_arm_presses():
    rig = guided(sensor={"surface_stiffness": 1e4, "surface_gap": 3e-4}, droop=0.0)
    start = rig.point
    rig.settle()
    assert rig.point[:2] == pytest.approx(start[:2], abs=1e-4)
    assert velocity(rig, rig.press(), rig.push((0, 5, 0)))[4] == pytest.approx(3 / 150, abs=1e-3)
    assert rig.force == pytest.approx(5.0, abs=0.25)


@pytest.mark.parametrize("end", ["off", "pause", "overload", "silence"])
def test_guiding_stays_off_after(end):
    rig = guided()
    push = rig.push((0, 10, 0))
    rig.run(0.2, push)
    if end == "off":
        rig.jobs.stop_guiding()
    rig.supervisor.pause(end == "pause")
    rig.sensor_on = end != "silence"
    rig.run(0.2, rig.push((0, 60, 0)) if end == "overload" else push)
    rig.supervisor.pause(False)
    rig.sensor_on = True
    rig.run(0.4, push)
    assert rig.is_silent_and_still(push)
