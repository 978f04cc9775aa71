"""Routes are planned, and then followed by the servo."""

import pickle
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numpy as np
import pytest
from arm_zoo import load, planar, scara

from velocity_kinematics import (
    Ball,
    Box,
    CollisionModel,
    InputError,
    JointLimits,
    MissingDependencyError,
    NoRouteError,
    Plane,
    RouteCommand,
    Servo,
    ServoSettings,
    Status,
    Tree,
    Workcell,
    bundled_urdf,
    good_posture,
    plan_route,
)

pytest.importorskip("coal")
ompl = pytest.importorskip("ompl", reason="needs ompl")

ARM = load("arm6r")
LEFT, RIGHT = np.array([[0.8, -0.6, 1.3, 0.0, 0.87, 0.0], [-0.8, -0.6, 1.3, 0.0, 0.87, 0.0]])
WALL = Box("wall", (0.6, 0.0, 0.2), (0.5, 0.02, 0.4))
FAST = {"max_linear_speed": 2.0, "max_angular_speed": 6.0, "max_acceleration": 10.0}
PATIENT = 60.0  # s, so that a busy machine fails no test.


@pytest.fixture(autouse=True)
def seeded():
    ompl.util.setLogLevel(ompl.util.LOG_NONE)
    ompl.util.RNG.setSeed(1)


def scene(*shapes, arm=ARM):
    model = CollisionModel(arm)
    for shape in shapes:
        model.add(shape)
    return model


def along(route, count=40):
    return np.vstack([np.linspace(a, b, count) for a, b in pairwise(route)])


def drive(arm, start, goal, collisions=None, workcell=None, constraints=(), **settings):
    """Plan and follow a route. Returns it, and the arm's postures."""
    settings, given = (
        ServoSettings(**FAST, **settings),
        {"collisions": collisions, "constraints": constraints},
    )
    route = plan_route(arm, start, goal, settings=settings, workcell=workcell, timeout=PATIENT, **given)
    servo, command, postures = Servo(arm, settings, workcell, **given), RouteCommand(route), [route[0]]
    for _ in range(2500):
        step = servo.step(postures[-1], command, 0.008)
        postures.append(step.position)
        if step.status is Status.POSE_REACHED:
            np.testing.assert_array_equal(route[0], start)
            return route, np.array(postures)
    pytest.fail(step.message)


def test_a_free_line_is_the_route_and_needs_no_ompl(monkeypatch):
    monkeypatch.setitem(sys.modules, "ompl", None)
    np.testing.assert_array_equal(plan_route(ARM, LEFT, RIGHT, collisions=scene()), [LEFT, RIGHT])
    np.testing.assert_allclose(
        plan_route(ARM, LEFT, ARM.pose(RIGHT), collisions=None), [LEFT, RIGHT], atol=1e-5
    )
    with pytest.raises(MissingDependencyError, match=r"pip install 'velocity_kinematics\[planning\]'"):
        plan_route(ARM, LEFT, RIGHT, collisions=scene(WALL))


def test_a_route_leads_round_a_wall_and_prints_nothing(capfd):
    model = scene(WALL)
    ompl.util.setLogLevel(ompl.util.LOG_DEBUG)
    route, postures = drive(ARM, LEFT, ARM.pose(RIGHT), model)
    assert len(route) > 2
    np.testing.assert_allclose(ARM.pose(postures[-1]), ARM.pose(RIGHT), atol=1e-4)
    assert not any(model.violations(q, 0.01, 0.005) for q in [*along(route), *postures[::3]])
    assert capfd.readouterr() == ("", "")


def test_a_carried_part_keeps_the_margin():
    model = scene(Box("kerb", (0.6, 0.0, 0.0), (0.5, 0.02, 0.2)))
    assert len(plan_route(ARM, LEFT, RIGHT, collisions=model)) == 2
    tool = ARM.pose(0.5 * (LEFT + RIGHT))
    model.attach(Ball("part", tool[:3, :3].T @ (0.0, 0.0, 0.1 - tool[2, 3]), 0.02), "tool0")
    route, _ = drive(ARM, LEFT, RIGHT, model)
    assert len(route) > 2
    assert not any(model.violations(q, 0.01, 0.005) for q in along(route))


@pytest.mark.parametrize("offset", [0.0, 0.0137, 0.31])
def test_the_tool_point_does_not_jump_through_a_foil(offset):
    arm, foil = planar(0.5, 0.4), Workcell([Box("foil", (0.9, offset, 0.0), (0.5, 1e-5, 1.0))])
    route, _ = drive(arm, [-0.9, 0.3], [0.9, 0.3], workcell=foil)
    x, y = arm.pose(along(route, 2000))[:, :2, 3].T
    assert (x[1:][np.diff(np.sign(y - offset)) != 0] < 0.65).all()


class KeepOut:
    """A disc in the plane of the first two joints."""

    name = "disc"

    def margins(self, q):
        offset = q[:2] - (0.0, -0.6)
        gradient = np.append(offset / np.linalg.norm(offset), np.zeros(4))
        return [np.linalg.norm(offset) - 0.3], [gradient]


def test_a_route_keeps_a_constraint():
    route, _ = drive(ARM, LEFT, RIGHT, constraints=[KeepOut()])
    assert np.linalg.norm(along(route)[:, :2] - (0.0, -0.6), axis=1).min() > 0.3
    with pytest.raises(NoRouteError, match="in collision: the constraint disc"):
        plan_route(ARM, LEFT, [0.1, *LEFT[1:]], collisions=None, constraints=[KeepOut()])


@pytest.mark.parametrize("gap", [0.0101, 0.004, -0.002])
def test_a_route_leaves_a_start_inside_the_margin(gap):
    model = scene(Box("block", (*ARM.pose(LEFT)[:2, 3], -0.5), (0.2, 0.2, 1.0)))
    height = next(each.distance for each in model.contacts(LEFT, 1.0) if "block" in each.names) - gap
    model.add(Box("block", (*ARM.pose(LEFT)[:2, 3], height - 0.5), (0.2, 0.2, 1.0)))
    model.add(WALL)
    _, postures = drive(ARM, LEFT, RIGHT, model)
    assert min(each.distance for q in postures[:60] for each in model.contacts(q, 0.02)) > gap - 1e-5


def test_a_link_that_turns_just_above_the_table_blocks_nothing():
    model = scene(Plane("table", (0, 0, -1.0), (0, 0, 1)))
    lowest = next(each for each in model.contacts(LEFT, 2.0) if "table" in each.names)
    model.add(Box("table", (0, 0, lowest.distance - 1.053), (0.3, 0.3, 0.1)))
    assert model.violations(LEFT, 0.01, 0.005)
    route, _ = drive(ARM, LEFT, RIGHT, model)
    assert len(route) == 2


def test_a_route_keeps_locked_joints_and_frees_the_other_axes():
    weights, pose = (1, 1, 1, np.inf, 1, np.inf), np.eye(4)
    pose[:3, 3] = ARM.pose(RIGHT)[:3, 3]
    route, postures = drive(
        ARM, LEFT, pose, scene(WALL), joint_weights=weights, controlled_axes=("x", "y", "z")
    )
    assert not route[:, [3, 5]].any()
    np.testing.assert_allclose(ARM.pose(postures[-1])[:3, 3], pose[:3, 3], atol=1e-4)


def test_a_route_leaves_and_reaches_a_joint_limit():
    start, goal = LEFT.copy(), RIGHT.copy()
    start[5], goal[5] = ARM.limits.upper[5], ARM.limits.lower[5] + 0.02
    route, _ = drive(ARM, start, goal, scene(WALL))
    assert (route[1:] < ARM.limits.upper - 0.02).all() and (route > ARM.limits.lower + 0.02).all()
    np.testing.assert_allclose(route[-1], goal, atol=1e-3)


def test_a_continuous_joint_takes_the_short_way_unless_that_is_barred():
    arm, start = planar(0.5), [20.0 * np.pi - 0.5]
    assert drive(arm, start, arm.pose([0.5]))[0][-1] == pytest.approx(start[0] + 1.0)
    post = Workcell([Box("post", (0.5, 0.0, 0.0), (0.1, 0.1, 0.1))])
    assert drive(arm, start, arm.pose([0.5]), workcell=post)[0][-1] == pytest.approx(
        start[0] + 1.0 - 2 * np.pi
    )


def test_an_arm_of_four_joints_with_a_slide_goes_over_a_wall():
    arm = scara().with_limits(JointLimits([-2, -2.5, -0.1, -3], [2, 2.5, 0.3, 3], [3, 3, 1, 3]))
    wall, pose = Workcell([Box("wall", (0.0, 0.0, -0.2), (3.0, 0.02, 0.6))]), arm.pose([0.6, 0.5, 0.0, 0.2])
    route, postures = drive(arm, [-1.0, 0.5, 0.0, 0.0], pose.round(6), workcell=wall)
    assert route[:, 2].max() > 0.1
    np.testing.assert_allclose(arm.pose(postures[-1]), pose, atol=1e-4)


def test_one_hand_of_a_tree_goes_round_a_ball_and_the_other_arm_rests():
    robot = Tree.from_urdf_file(bundled_urdf("two_arms"), tips=["left_hand", "right_hand"])
    left = np.array([name.startswith("left") for name in robot.joint_names])
    right = np.array([name.startswith("right") for name in robot.joint_names])
    start = np.where(left, good_posture(robot.chain("left_hand")), good_posture(robot.chain("right_hand")))
    goal = start + 1.0 * (np.cumsum(left) == 1) * left
    model = scene(Ball("ball", robot.pose(0.5 * (start + goal), "left_hand")[:3, 3], 0.03), arm=robot)
    route, postures = drive(robot, start, {"left_hand": robot.pose(goal, "left_hand")}, model)
    assert (route[:, right] == start[right]).all()
    assert not any(model.violations(q, 0.01, 0.005) for q in along(route))
    np.testing.assert_allclose(
        robot.pose(postures[-1], "left_hand"), robot.pose(goal, "left_hand"), atol=1e-4
    )
    both = {tip: robot.pose(goal + 0.1 * right, tip) for tip in robot.tips}
    end = drive(robot, start, both, model)[1][-1]
    np.testing.assert_allclose([robot.pose(end, tip) for tip in both], list(both.values()), atol=1e-4)


def moved(pose, position):
    pose[:3, 3] = position
    return pose


@pytest.mark.parametrize(
    ("goal", "reason", "message"),
    [
        (moved(np.eye(4), (3.0, 0.0, 0.0)), "out_of_reach", "^the goal is out of reach$"),
        ([9.0, *LEFT[1:]], "out_of_reach", "out of reach: joint1 keeps from"),
        (moved(ARM.pose(LEFT), (0.6, 0.0, 0.2)), "in_collision", "in collision: .* and wall"),
    ],
)
def test_an_impossible_goal_is_refused_with_the_reason(goal, reason, message):
    with pytest.raises(NoRouteError, match=message) as caught:
        plan_route(ARM, LEFT, goal, collisions=scene(WALL))
    copy = pickle.loads(pickle.dumps(caught.value))  # As from another process.
    assert (copy.reason, str(copy)) == (reason, str(caught.value))


def test_time_runs_out_where_there_is_no_way():
    wall = Workcell([Box("wall", (0.0, 0.0, 0.0), (9.0, 0.01, 9.0))])
    with pytest.raises(NoRouteError, match="time ran out") as caught:
        plan_route(ARM, LEFT, RIGHT, collisions=None, workcell=wall, timeout=0.05)
    assert caught.value.reason == "timeout"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"start": [0.0]}, "start"),
        ({"goal": [np.nan] * 6}, "goal"),
        ({"goal": np.zeros((4, 4))}, "goal"),
        ({"goal": {"tool": np.eye(4)}}, "did you mean 'tool0'"),
        ({"goal": {}}, "which tip"),
        ({"timeout": 0}, "timeout"),
        ({"collisions": "wall"}, "CollisionModel"),
        ({"constraints": [3]}, "constraint"),
    ],
)
def test_bad_input_is_named(change, message):
    with pytest.raises(InputError, match=message):
        plan_route(ARM, **{"start": LEFT, "goal": RIGHT, "collisions": None, **change})


def test_planning_in_another_thread_leaves_the_servo_as_it_is():
    model = scene(WALL)

    def run(busy):
        servo, q, command = (
            Servo(ARM, ServoSettings(**FAST), collisions=model),
            LEFT,
            RouteCommand([LEFT, RIGHT]),
        )
        with ThreadPoolExecutor(2) as pool:
            plans = [
                pool.submit(plan_route, ARM, LEFT, RIGHT, collisions=model, timeout=PATIENT)
                for _ in range(busy)
            ]
            for _ in range(200):
                q = servo.step(q, command, 0.004).position
        assert not any(model.violations(q, 0.01, 0.005) for plan in plans for q in along(plan.result(), 10))
        return q

    np.testing.assert_array_equal(run(3), run(0))
