"""An arm that is parked with two joints on their limits, its wrist straight and near the shoulder's axis."""

import numpy as np
import pytest
from servo_trial import Trial

from scenarios.generated import robot_xml
from velocity_kinematics import Chain, PoseCommand, Status, TrackCommand, TwistCommand

# An AgileX Piper's origins, turns and limits. It is parked at zero.
JOINTS = [
    ("0 0 0.123", "0 0 0", -2.618, 2.618),
    ("0 0 0", "1.5708 -0.1359 -3.1416", 0.0, 3.14),
    ("0.28503 0 0", "0 0 -1.7939", -2.967, 0.0),
    ("-0.021984 -0.25075 0", "1.5708 0 0", -1.745, 1.745),
    ("0 0 0", "-1.5708 0 0", -1.22, 1.22),
    ("0 -0.091 0", "1.5708 0 0", -2.094, 2.094),
]
ARM = Chain.from_urdf(
    robot_xml(
        *(
            f'<link name="l{k}"/><joint name="j{k}" type="revolute"><parent link="l{k - 1}"/>'
            f'<child link="l{k}"/><origin xyz="{xyz}" rpy="{rpy}"/><axis xyz="0 0 1"/>'
            f'<limit lower="{lower}" upper="{upper}" velocity="3" effort="1"/></joint>'
            for k, (xyz, rpy, lower, upper) in enumerate(JOINTS, 1)
        )
    )
)
GOALS = np.random.default_rng(0).uniform(
    (-0.6, 0.3, -1.2, -0.5, -0.6, -0.5), (0.6, 1.4, -0.3, 0.5, 0.9, 0.5), (8, 6)
)


@pytest.mark.parametrize(
    "goal", [(0, 0.5, -1.1, 0, 0.6, 0), (0, 1.0, -0.9, 0, -0.3, 0), (0.16, 0.6, -1.16, -0.48, 0.62, 0.41)]
)
def test_a_pose_that_takes_both_joints_off_their_limits_is_reached(goal):
    assert Trial(ARM, np.zeros(6)).go(PoseCommand(ARM.pose(goal)), 4.0).status is Status.POSE_REACHED


def test_what_needs_a_joint_to_go_further_is_blocked_with_advice():
    trial = Trial(ARM, (0, 0.5, 0, 0, 0.5, 0))
    twist = 0.2 * ARM.hybrid_jacobian(trial.q)[:, 2]
    step = trial.go(TwistCommand(twist[3:], twist[:3]), 0.2)
    assert step.status is Status.JOINT_LIMIT and not step.velocity.any()
    assert step.subject.startswith("j3") and "jog it away" in step.subject


@pytest.mark.parametrize("goal", GOALS[[1, 2, 4, 7]].tolist())
@pytest.mark.parametrize("seconds", [1e-9, 3.0], ids=["jump", "smooth"])
def test_a_stream_leads_it_out_past_both_singularities(goal, seconds):
    trial = Trial(ARM, np.zeros(6))
    for stamp in np.arange(0.0, 6.0, 0.012):
        share = 0.5 - 0.5 * np.cos(np.pi * min((stamp + 1e-9) / seconds, 1.0))
        trial.go(TrackCommand(ARM.pose(np.multiply(share, goal)), stamp), 0.012)
        if np.allclose(trial.pose, ARM.pose(goal), atol=2e-3):
            return
    pytest.fail(f"it ends at {trial.q}: {trial.steps[-1].message}")
