"""An arm on wheels, in the library."""

import numpy as np
import pytest
from arm_zoo import load
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

from scenarios.arms import is_present
from scenarios.mobile import DIRECTIONS, DT, POOR_BASE, Drive, arrive, doorway, near, on_cart, travel
from scenarios.two_tips import two_arms
from velocity_kinematics import (
    Box,
    CollisionModel,
    HoldCommand,
    JogCommand,
    MobileBase,
    NoRouteError,
    PathCommand,
    Plane,
    Points,
    PoseCommand,
    PostureCommand,
    RouteCommand,
    Servo,
    ServoSettings,
    Status,
    TrackCommand,
    TwistCommand,
    good_posture,
    plan_route,
)

KINDS = pytest.mark.parametrize("kind", ["differential", "omni"])
AHEAD, LEFT = DIRECTIONS[0], DIRECTIONS[2]


def mobile(kind="differential", name="mobile_arm", **limits):
    if not is_present(name):
        pytest.skip("the manufacturers' URDFs are absent")
    arm = load(name) if name in ("mobile_arm", "stretch_se3") else on_cart(name)[0]
    return arm.on_base(MobileBase(kind, **limits))


def assert_travelled(result, off):
    assert result["share"] >= 0.95
    assert result["off"] <= off
    assert result["base load"] <= 1.0 + 1e-9
    assert result["to a limit"] > 0.3
    assert result["margin"] > 0.2
    assert result["rests"]


@pytest.mark.parametrize(
    ("kind", "name", "direction"),
    [
        *(("differential", "mobile_arm", each) for each in (0, 1, 2, 3, 4)),
        ("differential", "franka_panda", 6),
        ("omni", "mobile_arm", 5),
        ("omni", "ur5e", 7),
    ],
)
def test_the_hand_travels_two_metres_on_its_line(kind, name, direction):
    result = travel(mobile(kind, name), DIRECTIONS[direction])
    assert_travelled(result, 1e-3)
    assert kind == "omni" or result["sideways"] == 0.0


@KINDS
def test_the_arm_makes_up_for_a_base_that_lags_and_slips(kind):
    assert_travelled(travel(mobile(kind), DIRECTIONS[3], **POOR_BASE), 5e-3)
    result = arrive(mobile(kind), 0.8 * LEFT, **POOR_BASE)
    assert (result["status"], result["error"] < 2e-3) == ("POSE_REACHED", True)


@KINDS
def test_the_base_rests_while_the_arm_can_do_the_work(kind):
    assert max(near(mobile(kind), each) for each in (*DIRECTIONS[:4], np.array([0, 0, 1]))) == 0.0


def test_a_slow_base_slows_the_hand_and_says_so():
    drive = Drive(mobile(max_speed=0.1)).go(TwistCommand(0.25 * AHEAD), 4.0)
    assert drive.steps[-1].message == "held to a joint's velocity limit: base_x"
    assert drive.base_loads() <= 1.0 + 1e-9
    assert drive.along(AHEAD)["margin"] > 0.2


def test_the_base_goes_round_a_hand_that_keeps_turning():
    drive = Drive(mobile("omni")).go(TwistCommand(angular=(0, 0, 0.5)), 12.0)
    assert min(step.scale for step in drive.steps[100:]) > 0.5
    assert np.ptp(drive.robot.pose(np.array(drive.q))[:, :3, 3], axis=0).max() < 1e-3
    assert drive.along(AHEAD)["to a limit"] > 0.2


@pytest.mark.parametrize(
    ("kind", "shape", "options"),
    [("differential", "box", POOR_BASE), ("differential", "round", {"direction": -1}), ("omni", "box", {})],
)
def test_the_base_finds_its_way_through_a_doorway(kind, shape, options):
    pytest.importorskip("pinocchio")
    result = doorway("arm7r", kind, shape, **options)
    assert result["beyond"] > 0.5
    assert result["gap"] > 0.01
    assert result["off"] < 5e-3


FLOORS = {
    "plane": Plane("floor", (0, 0, 0), (0, 0, 1)),
    "box": Box("floor", (0, 0, -0.05), (10, 10, 0.1)),
    "cloud": Points("floor", np.random.default_rng(0).uniform((-1, -1, -0.01), (2, 1, 0.01), (50_000, 3))),
}


@pytest.mark.parametrize("floor", FLOORS)
def test_the_base_drives_on_the_floor_and_stops_for_a_kerb(floor):
    robot = mobile()
    model = CollisionModel(robot)
    model.add(FLOORS[floor])
    assert not model.violations(good_posture(robot), 0.01, 0.005)
    model.add(Box("kerb", (0.85, 0, 0.04), (0.2, 4.0, 0.08)))
    drive = Drive(robot, collisions=model, **POOR_BASE).go(TwistCommand(0.25 * AHEAD), 6.0)
    assert 0.005 < 0.75 - 0.25 - max(q[0] for q in drive.q) < 0.02  # The cart's front is 0.25 m ahead.
    assert drive.steps[-1].status is Status.COLLISION
    assert "kerb" in drive.steps[-1].subject
    there = drive.along(AHEAD)["distance"]
    assert there > 0.6  # The arm has reached on.
    assert drive.go(TwistCommand(-0.2 * AHEAD), 3.0).along(AHEAD)["distance"] < there - 0.5


def test_the_hand_is_still_checked_against_the_floor():
    robot = mobile()
    model = CollisionModel(robot)
    model.add(FLOORS["plane"])
    drive = Drive(robot, collisions=model).go(TwistCommand((0, 0, -0.25)), 3.0)
    assert drive.steps[-1].status is Status.COLLISION
    assert robot.pose(drive.q[-1])[2, 3] > 0.009


@KINDS
@pytest.mark.parametrize("max_jerk", [None, 100.0])
def test_wild_commands_among_boxes_pass_no_limit_and_touch_nothing(kind, max_jerk):
    robot, rng = mobile(kind), np.random.default_rng(1)
    model = CollisionModel(robot)
    for number, centre in enumerate([(1.2, 0, 0.5), (-0.8, 0.2, 0.5), (0.2, 0.9, 0.5), (0.3, -0.9, 0.5)]):
        model.add(Box(str(number), centre, (0.4, 0.4, 1.0), (0, 0, number)))
    settings = ServoSettings(max_linear_speed=1.0, max_jerk=max_jerk)
    drive = Drive(robot, settings=settings, collisions=model)
    for _ in range(8):
        drive.go(TwistCommand(rng.normal(0, (0.4, 0.4, 0.1)), rng.normal(0, 0.4, 3)), rng.uniform(0.2, 1.5))
    q = np.array(drive.q)
    assert np.ptp(q[:, :2], axis=0).max() > 0.2
    assert drive.base_loads() <= 1.0 + 1e-6
    assert np.abs(np.diff(q[:, 3:], 2, axis=0)).max() <= 5.0 * DT**2 * (1 + 1e-6)
    assert ((robot.limits.lower <= q) & (q <= robot.limits.upper)).all()
    assert not any(model.contacts(each, 0.002) for each in q[::5])


def circle(robot, times):
    """Of 0.5 m radius at 0.2 m/s, from the good posture. The hand faces outward."""
    first, turns = robot.pose(good_posture(robot)), Rotation.from_euler("z", 0.4 * times[:, None]).as_matrix()
    poses = np.tile(np.eye(4), (len(times), 1, 1))
    poses[:, :3, :3] = turns @ first[:3, :3]
    poses[:, :3, 3] = first[:3, 3] + 0.5 * (turns[:, :, 1] * -1 + (0, 1, 0))
    return poses


@KINDS
def test_paths_and_streams_take_the_base_along(kind):
    robot, times = mobile(kind), np.linspace(0.0, 6.0, 61)
    poses = circle(robot, times)
    drive = Drive(robot).go(PathCommand(times, poses), 8.0, lambda step: step.status is Status.PATH_DONE)
    tool = robot.pose(np.array(drive.q))[:, :3, 3]
    assert np.abs(np.linalg.norm(tool - poses[0, :3, 3] - (0, 0.5, 0), axis=1) - 0.5).max() < 1e-3
    assert drive.steps[-1].status is Status.PATH_DONE

    drive, times = Drive(robot), np.arange(300) * 5 * DT
    for time, pose in zip(times, circle(robot, times), strict=True):
        drive.go(TrackCommand(pose, time), 5 * DT)
    assert_allclose(robot.pose(drive.q[-1]), circle(robot, times[-1:] + 5 * DT)[0], atol=2e-3)


@KINDS
def test_two_hands_carry_a_tray_across_the_room(kind):
    tree, start = two_arms()
    robot, (left, right) = tree.on_base(MobileBase(kind)), tree.tips
    command = {left: TwistCommand(0.2 * DIRECTIONS[1]), right: HoldCommand(left)}
    drive = Drive(robot, np.append(np.zeros(3), start)).go(command, 10.0)
    for tip in robot.tips:
        result = drive.along(DIRECTIONS[1], tip)
        assert (result["distance"] > 1.9, result["off"] < 1e-3) == (True, True)


def test_a_stretch_needs_its_base_to_move_the_hand_forward_at_all():
    robot = mobile(name="stretch_se3")
    result = arrive(robot, np.array([0.5, -0.1, 0.1]), **POOR_BASE)
    assert (result["status"], result["error"] < 2e-3) == ("POSE_REACHED", True)


def test_a_jog_drives_the_base_but_not_sideways():
    robot = mobile()
    start = good_posture(robot) + np.eye(10)[2] * np.pi / 2
    along = Drive(robot, start).go(JogCommand(0.2 * np.eye(10)[1]), 1.0).steps[-1]
    assert_allclose(along.base_twist, (0.2, 0, 0), atol=1e-9)
    across = Drive(robot, start).go(JogCommand(0.2 * np.eye(10)[0]), 1.0).steps[-1]
    assert not across.base_twist.any()
    assert across.message == "the command is out of reach: a differential base cannot move sideways"


def test_an_omni_base_goes_to_a_posture_without_overshoot():
    robot = mobile("omni")
    goal = good_posture(robot) + np.append((0.3, -0.2, 0.4), np.zeros(7))
    drive = Drive(robot, **POOR_BASE).go(PostureCommand(goal), 6.0)
    assert drive.steps[-1].status is Status.POSE_REACHED
    assert_allclose(drive.q[-1], goal, atol=3e-3)
    assert max(q[0] for q in drive.q) < 0.305


def test_a_route_keeps_the_base_still():
    robot = mobile()
    start = good_posture(robot) + np.append((3.0, -2.0, 1.0), np.zeros(7))
    goal = robot.pose(start + np.eye(10)[3])
    route = plan_route(robot, start, goal, collisions=CollisionModel(robot))
    drive = Drive(robot, start).go(RouteCommand(route), 5.0, lambda step: step.status is Status.POSE_REACHED)
    assert_allclose(robot.pose(drive.q[-1]), goal, atol=1e-3)
    assert not drive.twists.any()
    goal[0, 3] += 3.0
    with pytest.raises(NoRouteError, match="out of reach"):
        plan_route(robot, start, goal, collisions=None)


def test_a_locked_base_stays():
    settings = ServoSettings(joint_weights=[np.inf] * 3 + [1.0] * 7, max_acceleration=[5.0] * 7)
    drive = Drive(mobile(), settings=settings).go(TwistCommand(0.2 * AHEAD), 3.0)
    assert not drive.twists.any()
    assert drive.steps[-1].status is Status.SINGULARITY


def test_a_jump_of_the_odometry_brakes_base_and_arm():
    drive = Drive(mobile()).go(command := TwistCommand(0.2 * LEFT), 2.0)
    arm = drive.q[-1][3:]
    drive.base.place = drive.base.place + np.array([0.3, 0.0, 1.0])
    drive.go(command, 1.0, lambda step: not step.velocity.any())
    assert drive.steps[-1].status is Status.ODOMETRY_JUMPED
    assert not drive.steps[-1].base_twist.any()
    assert drive.base_loads() <= 1.0 + 1e-9
    assert np.abs(drive.q[-1][3:] - arm).max() < 0.3


def test_a_yaw_that_wraps_is_no_jump():
    robot = mobile("omni")
    servo, q = Servo(robot), good_posture(robot) + np.eye(10)[2] * 3.0
    for _ in range(250):
        step = servo.step(q, JogCommand(0.4 * np.eye(10)[2]), DT)
        q = step.position
        q[2] = (q[2] + np.pi) % (2 * np.pi) - np.pi
    assert (step.status, q[2] < 0) == (Status.OK, True)


def test_a_base_that_does_not_move_is_reported():
    drive = Drive(mobile(), slip=1.0).go(TwistCommand(0.2 * -AHEAD), 3.0, lambda step: step.status.brakes)
    assert drive.steps[-1].message == "the arm does not follow its commands: the base"
    assert drive.along(-AHEAD)["distance"] < 0.3


def test_noisy_odometry_lets_a_pose_be_reached_and_held():
    robot, rng = mobile(), np.random.default_rng(0)
    servo, q = Servo(robot), good_posture(robot)
    command = PoseCommand(robot.pose(q + np.eye(10)[0] * 0.4))
    for _ in range(1000):
        step = servo.step(q + np.append(rng.normal(0, 5e-5, 3), np.zeros(7)), command, DT)
        q = np.append(q[:3] + step.velocity[:3] * DT, step.position[3:])
    assert (step.status, step.velocity.any()) == (Status.POSE_REACHED, False)
    assert_allclose(robot.pose(q), command.pose, atol=1e-3)


def test_a_base_that_does_not_move_is_reported_also_by_old_readings():
    robot = mobile()
    servo, q, jog = Servo(robot), good_posture(robot), JogCommand(0.2 * np.eye(10)[0])
    statuses = {servo.step(q, jog, DT, measurement_age=0.2).status for _ in range(500)}
    assert Status.NOT_FOLLOWING in statuses
