"""Which link is the elbow, and a `JobServo` with a task."""

import numpy as np
import pytest

from velocity_kinematics import Chain, InputError, JobServo, LinkTask, Tree, TwistCommand, bundled_urdf
from velocity_kinematics.runtime.commands.elbow import elbow_tasks

ARM = Chain.from_urdf_file(bundled_urdf("arm7r"))
PAIR = Tree.from_urdf_file(bundled_urdf("two_arms"), tips=["left_hand", "right_hand"])


@pytest.mark.parametrize(
    ("arm", "given", "links"),
    [
        (ARM, "", ["link4"]),
        (ARM, "link5", ["link5"]),
        (Chain.from_urdf_file(bundled_urdf("arm6r")), "", ["link3"]),
        (Chain.from_urdf_file(bundled_urdf("arm6r"), tip="link5"), "", []),
        (PAIR, "", ["left_link4", "right_link4"]),
        (PAIR, ["left_link3", ""], ["left_link3", "right_link4"]),
    ],
)
def test_the_elbow_is_the_forearm_unless_another_link_is_named(arm, given, links):
    assert [task.name for task in elbow_tasks(arm, given).values()] == links


@pytest.mark.parametrize(
    ("arm", "given", "cause"),
    [
        (ARM, "lnk4", "no link 'lnk4'"),
        (ARM, "base_link", "joints moves"),
        (PAIR, "left_link4", "for each of"),
    ],
)
def test_a_link_that_cannot_be_the_elbow_is_refused(arm, given, cause):
    with pytest.raises(InputError, match=f"elbow_link.*{cause}"):
        elbow_tasks(arm, given)


def test_a_job_servo_serves_its_tasks():
    servo = JobServo(ARM, tasks=[LinkTask(ARM, "link4", (0.31, 0.15, 0.51))])
    q = np.array([0.0, -0.7, 0.0, 1.4, 0.0, 0.6, 0.0])
    for _ in range(200):
        q = servo.step(q, TwistCommand(), 0.01).position
    assert ARM.joint_origins(q)[3, 1] == pytest.approx(0.15, abs=0.01)
