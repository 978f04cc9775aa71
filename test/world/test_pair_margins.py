"""A pair's own margin holds for the servo, `violations`, `check_path` and `plan_route`."""

import numpy as np
import pytest
from arm_zoo import load

pytest.importorskip("coal")

from velocity_kinematics import (
    Box,
    CollisionModel,
    Compound,
    InputError,
    NoRouteError,
    PoseCommand,
    RouteCommand,
    Servo,
    Status,
    TwistCommand,
    check_path,
    plan_route,
)

ARM, DT = load("arm6r"), 0.004
START = np.array([0.0, -0.9, 1.5, 0.0, np.pi / 2 - 0.6, 0.0])  # The flange looks down.
TOOL = ARM.pose(START)
X, Y, Z = TOOL[:3, 3]
DOWN = TwistCommand(linear=(0, 0, -0.2))


def lowered(metres):
    pose = TOOL.copy()
    pose[2, 3] -= metres
    return pose


def held(name, offset, size):
    """A box on the flange, from its offset and size in base axes at the start."""
    return Box(name, TOOL[:3, :3].T @ offset, np.abs(TOOL[:3, :3].T @ size))


def part_over_table(gap=0.1):
    model = CollisionModel(ARM)
    model.attach(held("part", (0, 0, -0.03), (0.04, 0.04, 0.04)), "tool0")
    model.add(Box("table", (X, Y, Z - 0.1 - gap), (0.4, 0.4, 0.1)))
    return model


def run(servo, command, steps=500):
    """The last step, and how far the tool was lowered in each."""
    postures = [START if servo.position is None else servo.position]
    for _ in range(steps):
        step = servo.step(postures[-1], command, DT)
        postures.append(step.position)
    return step, Z - ARM.pose(postures)[:, 2, 3]


@pytest.mark.parametrize("margin", [0.0, 0.003, 0.08])
def test_the_servo_rests_at_the_pairs_margin_and_backs_out(margin):
    model = part_over_table()
    model.set_margin("table", "part", margin)
    servo = Servo(ARM, collisions=model)
    step, depths = run(servo, DOWN)
    assert step.status is Status.COLLISION
    assert 0.099 - margin < depths[-1] <= depths.max() <= 0.1 - margin
    assert run(servo, PoseCommand(TOOL))[0].status is Status.POSE_REACHED


def test_a_margin_counts_from_the_next_step_and_can_be_undone():
    model = part_over_table()
    servo = Servo(ARM, collisions=model)
    run(servo, DOWN, 5)
    for margin, depth in ((0.07, 0.03), (None, 0.09), (0.0, 0.1)):
        model.set_margin("part", "table", margin)
        assert run(servo, DOWN, 300)[1].max() == pytest.approx(depth - 0.0005, abs=0.0005)


def test_other_pairs_keep_the_servos_margin():
    model = part_over_table(0.005)
    model.set_margin("link6", "table", 0.0)
    assert [each.names for each in model.violations(START, 0.01, 0.005)] == [("part", "table")]
    model.set_margin("part", "table", 0.004)
    assert model.violations(START, 0.01, 0.005) == []
    model.set_margin("link2", "part", 0.9)
    assert [each.names for each in model.violations(START, 0.01, 0.005)] == [("link2", "part")]


def test_a_part_that_stands_on_the_table_is_lifted_and_not_pushed():
    model = part_over_table(0.0)
    model.set_margin("part", "table", 0.0)
    assert model.violations(START, 0.01, 0.005) == []
    assert check_path(ARM, [TOOL, lowered(-0.05)], start=START, collisions=model).feasible
    servo = Servo(ARM, collisions=model)
    assert run(servo, DOWN, 100)[1].max() < 1e-6
    route = plan_route(ARM, START, lowered(-0.05), collisions=model)
    assert run(servo, RouteCommand(route))[0].status is Status.POSE_REACHED


@pytest.mark.parametrize("too_deep", [0.0, 0.0007, 0.0012])
def test_a_route_sets_a_part_down_though_it_was_grasped_a_little_high(too_deep):
    model = part_over_table()
    with pytest.raises(NoRouteError, match=r"part and table, 10\.0 mm inside"):
        plan_route(ARM, START, lowered(0.1), collisions=model)
    model.set_margin("part", "table", 0.0)
    with pytest.raises(NoRouteError, match=r"part and table, 2\.0 mm inside"):
        plan_route(ARM, START, lowered(0.102), collisions=model)
    route = plan_route(ARM, START, lowered(0.1 + too_deep), collisions=model)
    step, depths = run(Servo(ARM, collisions=model), RouteCommand(route))
    assert step.status is Status.POSE_REACHED
    assert 0.099 < depths[-1] <= depths.max() <= 0.1


def test_a_hand_goes_round_a_part_that_leaves_it_7_mm():
    model = CollisionModel(ARM)
    fingers = [held("finger", (0, side * 0.032, -0.04), (0.02, 0.01, 0.08)) for side in (-1, 1)]
    model.attach(Compound("hand", fingers), "tool0")
    model.add(Box("cube", (X, Y, Z - 0.14), (0.04, 0.04, 0.04)))
    grasp = lowered(0.08)
    assert run(Servo(ARM, collisions=model), PoseCommand(grasp))[0].status is Status.COLLISION
    model.set_margin("hand", "cube", 0.02)
    assert "hand and cube" in check_path(ARM, [TOOL, grasp], start=START, collisions=model).reason
    model.set_margin("hand", "cube", 0.002)
    assert check_path(ARM, [TOOL, grasp], start=START, collisions=model).feasible
    for command in (PoseCommand(grasp), RouteCommand(plan_route(ARM, START, grasp, collisions=model))):
        assert run(Servo(ARM, collisions=model), command)[0].status is Status.POSE_REACHED


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("part", "tabel", 0.0), "did you mean 'table'"),
        (("part", "part", 0.0), "itself"),
        (("part", "table", -0.001), "must be 0 to 1 m"),
        (("part", "table", 7), "must be 0 to 1 m"),
        (("part", "table", np.nan), "margin of 'part' and 'table'"),
    ],
)
def test_a_bad_margin_is_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        part_over_table().set_margin(*arguments)
