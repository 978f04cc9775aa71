"""The promise holds for the arm as it is measured. `./run bench contract` has every arm and variant."""

import numpy as np
import pytest
from arm_zoo import HEALTHY, load

from scenarios import physics
from scenarios.contract import measure, misses
from velocity_kinematics import (
    Box,
    InputError,
    PathCommand,
    Plane,
    PoseCommand,
    PostureCommand,
    Servo,
    ServoSettings,
    Status,
    TwistCommand,
    Workcell,
)

pytest.importorskip("mujoco", reason="needs the extra [physics]")

SOFT = {"drives": "soft", "payload": 3.0}
UNCOMPENSATED = {"drives": "soft", "gravity_compensation": False}
CASES = [
    ("table", "arm6r", {**SOFT, "speed": 0.5}),
    ("table", "arm6r", {**UNCOMPENSATED, "along": 0.1}),
    ("table", "franka_panda", {**SOFT, "along": 0.1}),
    ("table", "ur5e", {**UNCOMPENSATED, "speed": 0.1}),
    ("table", "xarm6", {"drives": "stiff", "payload": 3.0, "speed": 0.5}),
    ("arrive", "arm6r", SOFT),
    ("arrive", "arm6r", {"drives": "stiff", "payload": 3.0}),
    ("arrive", "franka_panda", {**UNCOMPENSATED, "noise": 1e-4}),
    ("arrive-hobby", "so101", {"friction": 0.3, "payload": 0.1}),
    ("nudge", "so101", {"friction": 0.2}),
    ("load", "arm6r", {"noise": 1e-4}),
    ("load", "franka_panda", {}),
    ("recover", "arm6r", {}),
    ("stream", "arm6r", {"drives": "soft"}),
]


@pytest.mark.parametrize(("name", "arm", "options"), CASES, ids=lambda each: str(each).replace(" ", ""))
def test_the_contract_holds_in_physics(name, arm, options):
    load(arm)  # Skips where a manufacturer's arm is absent.
    assert misses(name, measure(name, arm, **options)) == []


def shifted(pose, *xyz):
    return pose + np.pad(np.array(xyz)[:, None], ((0, 1), (3, 0)))


@pytest.mark.parametrize("kind", ["posture", "path"])
def test_a_posture_and_a_path_end_where_the_measured_tool_is_meant_to_be(kind):
    rig = physics.Rig("arm6r", **SOFT)
    goal = np.add(rig.arm.q, [0.2, 0.25, -0.1, 0.0, 0.1, 0.0])
    end = rig.chain.pose(goal)
    command = PostureCommand(goal) if kind == "posture" else PathCommand([0.0, 1.5], [rig.start, end])
    pose = rig.go(command, 4.0)
    assert rig.steps[-1].status is (Status.POSE_REACHED if kind == "posture" else Status.PATH_DONE)
    assert np.linalg.norm(pose[:3, 3] - end[:3, 3]) < 0.002


def test_a_goal_that_something_unknown_keeps_the_tool_from_is_reported_with_its_distance():
    floor = Box("floor", load("arm6r").pose(physics.STARTS["arm6r"])[:3, 3] - [0, 0, 0.1], (0.2, 0.2, 0.1))
    rig = physics.Rig("arm6r", "soft", shapes=[floor])
    goal = shifted(rig.start, 0.0, 0.0, -0.058)
    pose = rig.go(PoseCommand(goal), 7.0)
    assert Status.POSE_REACHED not in {step.status for step in rig.steps}
    assert rig.steps[-1].status is Status.OFF_TARGET and not rig.steps[-1].velocity.any()
    said = float(rig.steps[-1].subject.split()[1])
    assert said == pytest.approx(1000.0 * np.linalg.norm(pose[:3, 3] - goal[:3, 3]), abs=0.5)


def test_a_wider_tolerance_is_reached_sooner():
    def seconds(**settings):
        rig = physics.Rig("arm6r", **SOFT, options={"settings": ServoSettings(**settings)})
        rig.go(PoseCommand(shifted(rig.start, 0.15, 0.0, 0.0)), 3.0)
        return [step.status for step in rig.steps].index(Status.POSE_REACHED) * physics.DT

    assert seconds(pose_tolerance=(0.02, 0.1)) < seconds() - 0.1 < seconds(pose_tolerance=(2e-4, 0.01)) - 0.2


def test_a_tolerance_is_a_distance_and_an_angle():
    with pytest.raises(InputError, match="a distance and an angle"):
        ServoSettings(pose_tolerance=(0.002,))


@pytest.mark.parametrize("noise", [1e-4, 1e-3])
@pytest.mark.parametrize("held", ["pose", "wall"])
def test_noise_does_not_move_an_arm_that_holds_a_pose_or_presses_on_a_wall(held, noise):
    chain, rng, q = load("arm6r"), np.random.default_rng(0), np.array(HEALTHY)
    start = chain.pose(q)
    wall = Plane("table", start[:3, 3] - [0, 0, 0.02], (0, 0, 1))
    servo, heights = Servo(chain, workcell=Workcell([wall])), []
    command = PoseCommand(shifted(start, 0.02, 0, 0)) if held == "pose" else TwistCommand((0, 0, -0.05))
    for _ in range(1000):
        q = servo.step(q + rng.normal(0.0, noise, 6), command, physics.DT).position
        heights.append(chain.pose(q)[2, 3])
    assert np.ptp(heights[500:]) < 0.3 * noise
    assert min(heights) >= start[2, 3] - 0.02
