"""arm6r_gripper is arm6r with two fingers."""

import numpy as np
import pytest
from arm_zoo import HEALTHY, load

from velocity_kinematics import Box, CollisionModel

ARM = load("arm6r_gripper")


def test_its_tcp_is_a_tenth_of_a_metre_beyond_the_flange_of_arm6r():
    flange_T_tcp = np.linalg.solve(load("arm6r").pose(HEALTHY), ARM.pose(HEALTHY))
    np.testing.assert_allclose(flange_T_tcp, np.eye(4) + 0.1 * np.outer(*np.eye(4)[2:]), atol=1e-12)


def test_one_joint_opens_both_fingers_by_80_mm():
    pytest.importorskip("coal")
    model = CollisionModel(ARM)
    assert (model.other_joints, model.warnings) == (("finger_joint",), ())
    assert model.violations(HEALTHY, 0.01, 0.005) == []
    model.set_joints({"finger_joint": 0.04})
    q = np.zeros(6)
    model.add(Box("cube", ARM.pose(q)[:3, 3], (0.02, 0.02, 0.02)))
    gaps = {each.names[0]: each.distance for each in model.contacts(q, 0.035) if "cube" in each.names}
    assert gaps == pytest.approx({"left_finger": 0.03, "right_finger": 0.03})
