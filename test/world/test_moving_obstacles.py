"""Shapes with a velocity, given or estimated, and the joints that the servo does not drive."""

import numpy as np
import pytest
from arm_zoo import load
from servo_rig import Rig

pytest.importorskip("coal", reason="needs the extra [collision]")

from scenarios import physics
from scenarios.contract import measure, misses
from scenarios.two_tips import two_arms
from velocity_kinematics import (
    Ball,
    Box,
    Chain,
    CollisionModel,
    InputError,
    JogCommand,
    Points,
    PoseCommand,
    Servo,
    ServoSettings,
    Status,
    TwistCommand,
    bundled_urdf,
)
from velocity_kinematics.world.broad_phase import BroadPhase

DT, ARM = 0.004, load("arm6r")
DOWN = np.array([0.0, -1.0, 1.6, 0.0, np.pi / 2 - 0.6, 0.0])
TOOL, Y = ARM.pose(DOWN)[:3, 3], np.array([0.0, 1.0, 0.0])
QUICK = ServoSettings(evade=True, max_acceleration=10.0, max_linear_speed=2.0, max_angular_speed=6.0)


def play(servo, q, command, seconds, place=lambda time: None):
    """`place` is called about 30 times a second."""
    steps = []
    for count in range(round(seconds / DT)):
        if count % 8 == 0:
            place(servo.time)
        steps.append(servo.step(steps[-1].position if steps else q, command, DT))
    return steps


def gap_to_ball(model, q):
    return min(each.distance for each in model.contacts(q, 0.2) if "ball" in each.names)


def passing(model, speed=0.5, given=False):
    """A ball that goes through the tool along y."""
    velocity = -speed * Y
    return lambda time: model.add(
        Ball("ball", TOOL + 0.4 * Y + velocity * time, 0.08), velocity if given else None
    )


@pytest.mark.parametrize(
    ("arm", "part", "speed", "given"),
    [("arm6r", "tool", 0.5, False), ("arm7r", "elbow", 0.5, True), ("franka_panda", "tool", 0.2, False)],
)
def test_the_arm_is_at_rest_before_they_meet(arm, part, speed, given):
    load(arm)
    assert misses("meet", measure("meet", arm, part=part, speed=speed, given=given)) == []


@pytest.mark.parametrize(("arm", "part", "speed"), [("arm7r", "tool", 0.5), ("arm7r", "elbow", 0.2)])
def test_it_gives_way_spare_joints_first_and_comes_back(arm, part, speed):
    run = measure("evade", arm, part=part, speed=speed)
    assert run["untouched"] and misses("evade", run) == []
    assert (run["strayed"] < 0.001) == (part == "elbow")


@pytest.mark.parametrize("command", [None, PoseCommand(ARM.pose(DOWN))], ids=["none", "pose"])
@pytest.mark.parametrize("given", [False, True])
def test_a_ball_that_passes_through_the_resting_arm_is_named_and_moves_nothing(command, given):
    model = CollisionModel(ARM)
    steps = play(Servo(ARM, collisions=model), DOWN, command, 1.6, passing(model, given=given))
    assert not any(step.velocity.any() for step in steps)
    inside = steps[round(0.75 / DT)]
    assert inside.status is Status.INTRUSION and "link" in inside.subject and "ball" in inside.subject
    assert {steps[0].status, steps[-1].status} == {Status.POSE_REACHED if command else Status.IDLE}


def test_a_chased_arm_touches_nothing_else_and_passes_no_limit():
    assert misses("chase", measure("chase", "arm7r", seconds=3)) == []


def test_an_arm_that_lags_is_at_rest_too_when_they_meet():
    pytest.importorskip("mujoco", reason="needs the extra [physics]")
    model = CollisionModel(ARM)
    rig, speeds = physics.Rig("arm6r", "soft", options={"collisions": model}), []
    for count in range(400):
        if count % 8 == 0:
            model.add(Ball("ball", TOOL + (0.9 - 0.5 * count * DT) * Y, 0.08))
        rig.go(TwistCommand(0.2 * Y), DT)
        speeds.append(np.linalg.norm(np.diff(ARM.pose([DOWN, *rig.postures][-2:])[:, :3, 3], axis=0)) / DT)
        if any("ball" in each.names for each in model.contacts(rig.arm.q, 0.0)):
            break
    assert count < 399 and max(speeds) > 0.19 and speeds[-1] < 0.01


def test_without_a_command_it_does_not_evade():
    model = CollisionModel(ARM)
    steps = play(Servo(ARM, QUICK, collisions=model), DOWN, None, 1.0, passing(model))
    assert not any(step.velocity.any() for step in steps)


def test_a_shape_that_is_put_inside_the_margin_is_reported_and_one_that_stood_there_is_not():
    model = CollisionModel(ARM)
    servo = Servo(ARM, collisions=model)
    assert servo.step(DOWN, None, DT).status is Status.IDLE
    model.add(Ball("ball", TOOL, 0.02))
    assert servo.step(DOWN, None, DT).status is Status.INTRUSION
    assert Servo(ARM, collisions=model).step(DOWN, None, DT).status is Status.IDLE


def test_a_given_velocity_carries_a_shape_on_for_half_a_second():
    model = CollisionModel(ARM)
    model.add(Ball("ball", TOOL + 0.3 * Y, 0.08), velocity=-0.2 * Y)
    servo = Servo(ARM, collisions=model)
    play(servo, DOWN, None, 1.0)
    stop = play(servo, DOWN, TwistCommand(0.2 * Y), 1.5)[-1].position
    model.add(Ball("ball", TOOL + 0.2 * Y, 0.08))
    assert gap_to_ball(model, stop) == pytest.approx(0.01, abs=0.001)


def test_a_shape_that_jumps_once_stays_where_it_was_put():
    model = CollisionModel(ARM)
    servo = Servo(ARM, collisions=model)

    def jump(time):
        if time < 0.05:
            model.add(Ball("ball", TOOL + (0.6 if time == 0.0 else 0.3) * Y, 0.08))

    assert {step.status for step in play(servo, DOWN, None, 1.0, jump)} == {Status.IDLE}
    last = play(servo, DOWN, TwistCommand(0.2 * Y), 2.0)[-1]
    assert last.status is Status.COLLISION
    assert gap_to_ball(model, last.position) == pytest.approx(0.01, abs=0.001)


def test_a_tracked_shape_that_only_trembles_lets_the_arm_come_near_and_back_out():
    model, rng = CollisionModel(ARM), np.random.default_rng(0)
    servo = Servo(ARM, collisions=model)

    def tremble(time):
        model.add(Ball("ball", TOOL + 0.2 * Y + rng.normal(0.0, 0.001, 3), 0.08))

    near = play(servo, DOWN, TwistCommand(0.1 * Y), 2.0, tremble)[-1].position
    assert 0.007 < gap_to_ball(model, near) < 0.02
    back = play(servo, near, TwistCommand(-0.1 * Y), 1.0, tremble)[-1].position
    assert ARM.pose(near)[1, 3] - ARM.pose(back)[1, 3] > 0.08


def test_it_may_retreat_faster_than_the_ball_comes():
    model = CollisionModel(ARM)
    steps = play(Servo(ARM, collisions=model), DOWN, TwistCommand(-0.25 * Y), 1.2, passing(model, 0.2))
    assert {step.status for step in steps[100:]} == {Status.OK}


def test_it_does_not_give_way_into_a_wall():
    model = CollisionModel(ARM)
    model.add(Box("wall", TOOL - 0.2 * Y, (0.3, 0.1, 1.0)))
    steps = play(Servo(ARM, QUICK, collisions=model), DOWN, PoseCommand(ARM.pose(DOWN)), 1.5, passing(model))
    assert Status.EVADING in {step.status for step in steps}
    gaps = [
        c.distance for step in steps[::5] for c in model.contacts(step.position, 0.05) if "wall" in c.names
    ]
    assert 0.008 < min(gaps) < 0.02


def test_moving_a_shape_leaves_the_pairs_of_the_still_scene_as_they_are(monkeypatch):
    model, lists, make = CollisionModel(ARM), [], BroadPhase._list
    model.add(Box("table", (0.5, 0.0, -0.1), (1.0, 1.0, 0.1)))
    monkeypatch.setattr(BroadPhase, "_list", lambda *given: lists.append(make(*given)))
    play(Servo(ARM, collisions=model), DOWN, None, 1.0, passing(model, 0.1))
    assert len(lists) <= 3


@pytest.mark.parametrize("change", ["turns", "jumps", "grows"])
def test_a_shape_that_was_left_alone_for_being_far_is_noticed_however_it_comes_near(change):
    model, rng, inside = CollisionModel(ARM), np.random.default_rng(0), []
    servo = Servo(ARM, collisions=model)
    for count in range(150):
        size = (0.02, 0.2 + 0.002 * count * (change == "grows"), 0.02)
        centre = TOOL + (0.2 - rng.uniform(0.0, 0.1) * (change == "jumps")) * Y
        turn = np.pi / 2 - 0.01 * count if change == "turns" else 0.0
        model.add(Box("rod", centre - 0.08 * Y * (change == "turns"), size, (0, 0, turn)), np.zeros(3))
        gap = min(each.distance for each in model.contacts(DOWN, 1.0) if "rod" in each.names)
        inside.append(servo.step(DOWN, None, DT).status is Status.INTRUSION)
        assert inside[-1] == (gap < 0.008) or abs(gap - 0.008) < 0.001
    assert any(inside) and not all(inside)


@pytest.mark.parametrize("evade", [False, True])
def test_a_second_arm_is_a_moving_obstacle(evade):
    tree, home = two_arms("torso")
    own, other = (Chain.from_urdf_file(bundled_urdf("two_arms"), "torso", tip) for tip in tree.tips)
    posture = dict(zip(tree.joint_names, home, strict=True))
    q, other_q = (np.array([posture[name] for name in arm.joint_names]) for arm in (own, other))
    model = CollisionModel(own)
    toward = own.pose(q)[:3, 3] - other.pose(other_q)[:3, 3]
    way = play(
        Servo(other),
        other_q,
        TwistCommand(0.2 * toward / np.linalg.norm(toward)),
        np.linalg.norm(toward) / 0.2,
    )
    servo, steps = Servo(own, QUICK if evade else None, collisions=model), []
    command = PoseCommand(own.pose(q)) if evade else JogCommand(np.eye(len(q))[-1] * 0.3)
    for each in way:
        model.set_joints(dict(zip(other.joint_names, each.position, strict=True)))
        steps.append(servo.step(steps[-1].position if steps else q, command, DT))
        if (nearest := model.contacts(steps[-1].position, 0.0)[:1]) and not evade:
            break
    if evade:
        assert not nearest and steps[-1].status is Status.EVADING
    else:
        assert nearest and not steps[-1].velocity.any() and steps[-1].status is Status.INTRUSION


@pytest.mark.parametrize("velocity", [(np.nan, 0, 0), (1, 2), (0, 0, 1e3), "fast"])
def test_a_bad_velocity_is_refused_and_changes_nothing(velocity):
    model = CollisionModel(ARM)
    with pytest.raises(InputError, match="velocity"):
        model.add(Ball("ball", TOOL, 0.1), velocity)
    with pytest.raises(InputError, match="Points take none"):
        model.add(Points("cloud", [TOOL]), Y)
    assert not model.scene


@pytest.mark.parametrize("evade", [False, True])
def test_the_node_holds_a_reached_pose_if_it_is_to_evade_and_else_reports_the_intrusion(evade):
    model = CollisionModel(ARM)
    rig = Rig(start=DOWN, collisions=model, evade=evade, max_linear_speed=1.0)
    rig.submit(rig.pose((0, 0, 0.001)))
    rig.run(0.5)
    assert rig.report.status is Status.POSE_REACHED
    place, began = passing(model, 0.2), rig.now
    rig.run(2.0, lambda: place(rig.now - began))
    assert rig.report.status is (Status.EVADING if evade else Status.INTRUSION)
    model.remove("ball")
    rig.run(1.5)
    assert rig.report.status is Status.POSE_REACHED
    np.testing.assert_allclose(rig.tool[:3, 3], TOOL + np.array([0, 0, 0.001]), atol=1e-4)
