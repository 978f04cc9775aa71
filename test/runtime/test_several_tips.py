"""Each tip has commands of its own, and one can be locked to another."""

import numpy as np
import pytest
from servo_rig import Rig, twist

from velocity_kinematics import InputError, Status, Tree, bundled_urdf
from velocity_kinematics.contact.reports import Report

LEFT, RIGHT = "left_hand", "right_hand"


@pytest.fixture
def rig():
    tree = Tree.from_urdf_file(bundled_urdf("two_arms"), tips=[LEFT, RIGHT])
    return Rig(tree, [0.0] + [0, 1.1, 0, -1.6, 0, 0.5, 0] * 2, output="position")


def hands(rig):
    return [rig.chain.pose(rig.arm.positions, tip) for tip in (LEFT, RIGHT)]


def to(rig, tip, request):
    return lambda: rig.supervisor.submit(request, tip, rig.now, tip)


def test_each_tip_follows_its_own_twist_and_times_out_by_itself(rig):
    left, right = hands(rig)
    rig.run(0.3, to(rig, LEFT, twist((0, 0, 0.05))), to(rig, RIGHT, twist((-0.05, 0, 0))))
    rig.run(0.3, to(rig, LEFT, twist((0, 0, 0.05))))
    moved = [after[:3, 3] - before[:3, 3] for before, after in zip((left, right), hands(rig), strict=True)]
    np.testing.assert_allclose(moved, [(0, 0, 0.03), (-0.02, 0, 0)], atol=1.5e-3)
    assert rig.report.status is Status.OK


def test_a_jog_displaces_the_commands_of_all_tips(rig):
    rig.supervisor.submit(twist((0, 0, 0.05)), "left", rig.now, LEFT)
    rig.run(0.05, rig.jog(right_joint7=0.1))
    assert np.flatnonzero(rig.servo.velocity).tolist() == [14]


def test_a_lock_holds_through_a_fault_and_refuses_what_would_break_it(rig):
    arbiter, grip = rig.supervisor.arbiter, np.linalg.solve(*hands(rig))
    arbiter.lock(RIGHT, LEFT)
    assert rig.is_silent_and_still() and rig.report.status is Status.IDLE
    for _ in range(2):
        rig.run(0.25, to(rig, LEFT, twist((0, 0, 0.1), (0, 0, 0.2))))
        rig.supervisor.fail(Report(Status.INVALID_COMMAND))
        rig.run(0.25)
    assert rig.servo.at_rest and np.abs(rig.arm.positions - rig.path[0]).max() > 0.05
    np.testing.assert_allclose(np.linalg.solve(*hands(rig)), grip, atol=5e-4)
    for refused in (to(rig, RIGHT, twist((0, 0, 0.1))), to(rig, LEFT, rig.jog(right_joint1=0.1))):
        with pytest.raises(InputError, match="'right_hand' is locked to 'left_hand'"):
            refused()
    with pytest.raises(InputError, match="already"):
        arbiter.lock(LEFT, RIGHT)
    arbiter.lock(RIGHT, None)
    right = hands(rig)[1]
    rig.run(0.2, to(rig, LEFT, twist((0, 0, 0.05))))
    np.testing.assert_allclose(hands(rig)[1], right, atol=1e-4)
