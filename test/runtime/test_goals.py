"""Goals: how each moves the arm, what is refused, and what ends one."""

import math
import sys

import numpy as np
import pytest
from servo_rig import REAL_ARM, arm6r, twist

pytest.importorskip("coal", reason="needs coal")

from goal_rig import HAND_URDF, LEFT, RIGHT, WALL, GoalRig

from velocity_kinematics import Ball, Box, Chain, InputError, Status, Tree, bundled_urdf
from velocity_kinematics.runtime.commands.arm_goals import MoveGoal, PathGoal, TrajectoryGoal
from velocity_kinematics.runtime.commands.grip_goal import GripGoal, Gripper
from velocity_kinematics.runtime.commands.path_request import PathRequest
from velocity_kinematics.runtime.commands.requests import PoseRequest

NAMES = arm6r().joint_names
HERE, THERE = arm6r().pose([LEFT, RIGHT])
SWING = {"joint1": RIGHT[0]}
LIMIT = 1.0 + 1e-6  # Of the acceleration.


def shifted(pose, *offset):
    return pose + np.outer([*offset, 0], [0, 0, 0, 1])


def path(*poses, stamps=None):
    return PathRequest(stamps or [0.0] * len(poses), np.array(poses), [""] * len(poses))


def least_gap(rig, name):
    contacts = (each for q in rig.path[::2] for each in rig.model.contacts(q[:6], 0.05))
    return min((each.distance for each in contacts if name in each.names), default=math.inf)


GOALS = {
    "route": (MoveGoal, PoseRequest(THERE)),
    "line": (MoveGoal, PoseRequest(THERE), "", 0.0, True),
    "joints": (MoveGoal, SWING),
    "straight joints": (MoveGoal, SWING, "", 0.0, True),
    "path": (PathGoal, path(HERE, arm6r().pose(np.mean([LEFT, RIGHT], axis=0)), THERE, stamps=[0, 1, 2])),
    "trajectory": (TrajectoryGoal, ["joint1"], [[LEFT[0]], [0.0], [RIGHT[0]]], [0.0, 0.7, 1.4]),
}


@pytest.mark.parametrize("kind", GOALS)
def test_a_goal_arrives_and_reports_its_progress_and_its_measured_error(kind):
    rig, progress = GoalRig(**REAL_ARM), []
    goal = rig.start(*GOALS[kind])
    rig.run_until(lambda: progress.append(goal.progress) or rig.ends)
    assert rig.ends[0].status is (Status.PATH_DONE if kind in ("path", "trajectory") else Status.POSE_REACHED)
    distance = np.linalg.norm(rig.tool[:3, 3] - THERE[:3, 3])
    assert distance < 0.002
    assert goal.errors()[0] == pytest.approx(distance, abs=2e-4)
    assert progress == sorted(progress)
    assert (progress[0], progress[-1]) == (0.0, 1.0)
    assert any(0.4 < each < 0.6 for each in progress)
    rig.run(0.3)
    assert rig.is_silent_and_still()


def test_a_route_goes_round_a_wall():
    pytest.importorskip("ompl", reason="needs ompl")
    rig = GoalRig()
    rig.model.add(WALL)
    rig.start(*GOALS["route"])
    assert rig.finish().status is Status.POSE_REACHED
    assert least_gap(rig, "wall") > 0.0099


def test_the_cycle_goes_on_while_a_route_is_planned():
    rig = GoalRig()
    rig.model.add(WALL)
    rig.start(*GOALS["route"])
    rig.run(2 * rig.period)
    assert rig.report.status is Status.PLANNING
    rig.run(0.1, twist((0, 0, 0.05)))
    assert rig.ends[0].status is Status.REPLACED
    assert (rig.report.status, rig.tool[2, 3] > HERE[2, 3]) == (Status.OK, True)


@pytest.mark.parametrize("arm", [{}, REAL_ARM], ids=["ideal", "real"])
def test_a_route_that_is_blocked_on_the_way_is_planned_again(arm):
    pytest.importorskip("ompl", reason="needs ompl")
    rig = GoalRig(**arm)
    goal = rig.start(*GOALS["route"])
    rig.run_until(lambda: goal.progress > 0.02)
    first = goal.route
    rig.model.add(WALL)
    assert rig.finish().status is Status.POSE_REACHED
    assert (len(first), Status.COLLISION in rig.statuses, len(goal.route) > 2) == (2, True, True)
    assert least_gap(rig, "wall") > 0.008
    assert rig.hardest_acceleration() < LIMIT
    np.testing.assert_allclose(rig.tool, THERE, atol=0.01)


def test_a_goal_that_is_covered_on_the_way_ends_with_the_cause():
    rig = GoalRig()
    goal = rig.start(*GOALS["route"])
    rig.run_until(lambda: goal.progress > 0.02)
    rig.model.add(Ball("ball", THERE[:3, 3], 0.05))
    end = rig.finish()
    assert (end.status, "in collision" in end.message, "ball" in end.message) == (Status.NO_ROUTE, True, True)


@pytest.mark.parametrize("kind", ["line", "path", "trajectory"])
def test_a_given_way_that_is_blocked_is_given_up_for_good(kind):
    rig = GoalRig(blocked_timeout=0.5)
    goal = rig.start(*GOALS[kind])
    rig.run_until(lambda: goal.progress > 0.02)
    rig.model.add(WALL)
    end = rig.finish()
    assert (end.status, "wall" in end.message) == (Status.GOAL_BLOCKED, True)
    rig.model.remove("wall")
    assert rig.is_silent_and_still()


@pytest.mark.parametrize(
    ("goal", "status", "words"),
    [
        *(
            (GOALS[kind], Status.NO_ROUTE, "wall")
            for kind in ("line", "straight joints", "path", "trajectory")
        ),
        ((MoveGoal, PoseRequest(shifted(HERE, 2, 0, 0))), Status.NO_ROUTE, "out of reach"),
        ((MoveGoal, PoseRequest(shifted(HERE, 2, 0, 0)), "", 0.0, True), Status.NO_ROUTE, "stop on the way"),
        ((MoveGoal, {"joint2": 9.0}), Status.NO_ROUTE, "joint2"),
        ((MoveGoal, {"joint2": -9.0}, "", 0.0, True), Status.NO_ROUTE, "joint2"),
        ((MoveGoal, {"joint1": 0.0}), Status.NO_ROUTE, "in collision"),
        ((MoveGoal, PoseRequest(HERE, "moon")), Status.UNKNOWN_FRAME, "moon"),
        ((TrajectoryGoal, ["joint1"], [[0.9], [1.0]], [0.0, 1.0]), Status.INVALID_COMMAND, "0.400 away"),
    ],
)
def test_a_goal_that_cannot_be_reached_ends_with_the_reason_and_nothing_is_sent(goal, status, words):
    rig = GoalRig()
    rig.model.add(WALL)
    rig.start(*goal)
    end = rig.finish()
    assert (end.status, words in end.message, rig.sent) == (status, True, []), end.message


def test_without_ompl_a_blocked_line_says_what_to_install(monkeypatch):
    for name in ("ompl", "ompl.base", "ompl.geometric", "ompl.util"):
        monkeypatch.setitem(sys.modules, name, None)
    rig = GoalRig()
    rig.model.add(WALL)
    rig.start(*GOALS["route"])
    assert "[planning]" in rig.finish().message


@pytest.mark.parametrize(
    ("goal", "words"),
    [
        ((MoveGoal, {"elbow": 0.0}), "no joint 'elbow'"),
        ((MoveGoal, {}), "must name its joints"),
        ((MoveGoal, {"joint1": math.nan}), "NaN"),
        ((MoveGoal, PoseRequest(HERE), "hand"), "no tip 'hand'"),
        *(((MoveGoal, SWING, "", speed), "speed") for speed in (-0.1, 1.5, math.nan)),
        ((TrajectoryGoal, ["joint1", "joint1"], [[0, 0]], [1.0]), "each once"),
        ((TrajectoryGoal, ["joint1"], [], []), "must have points"),
        ((TrajectoryGoal, ["joint1"], [[0.0, 1.0]], [1.0]), "each with 1 positions"),
        ((TrajectoryGoal, ["joint1"], [[math.inf]], [1.0]), "finite"),
        ((TrajectoryGoal, ["joint1"], [[0.0], [0.1]], [1.0, 1.0]), "must increase"),
    ],
)
def test_an_invalid_goal_is_refused(goal, words):
    with pytest.raises(InputError, match=words):
        GoalRig().start(*goal)


ENDINGS = {
    "a cancel": (lambda rig: rig.runner.cancel(rig.runner.goal), Status.CANCELLED),
    "another goal": (lambda rig: rig.start(MoveGoal, {"joint1": LEFT[0]}), Status.REPLACED),
    "a twist": (lambda rig: rig.run(0.3, twist((0, 0, 0.1))), Status.REPLACED),
    "a pose": (lambda rig: rig.submit(rig.pose((0, 0, 0.02))), Status.REPLACED),
    "a pause": (lambda rig: rig.supervisor.pause(True), Status.PAUSED),
    "a shutdown": (lambda rig: rig.supervisor.stop(), Status.STOPPING),
}


@pytest.mark.parametrize("speed", [1.0, 0.5])
@pytest.mark.parametrize("ending", ENDINGS)
def test_what_ends_a_goal_is_named_and_the_arm_does_not_jolt(ending, speed):
    rig, (end, status) = GoalRig(), ENDINGS[ending]
    goal = rig.start(MoveGoal, SWING, speed=speed)
    rig.run_until(lambda: goal.progress > 0.3)
    end(rig)
    rig.finish()
    assert rig.ends[0].status is status
    assert rig.hardest_acceleration() < LIMIT
    assert rig.arm.positions[0] > RIGHT[0] + 0.2
    rig.run(rig.period)
    assert rig.servo.settings.speed_override == 1.0


def test_an_idle_joystick_does_not_end_a_goal():
    rig = GoalRig()
    rig.start(*GOALS["joints"])
    rig.run_until(lambda: rig.submit(twist()) or rig.ends)
    assert rig.ends[0].status is Status.POSE_REACHED


def test_a_paused_servo_refuses_a_goal():
    rig = GoalRig()
    rig.supervisor.pause(True)
    rig.start(*GOALS["joints"])
    rig.supervisor.pause(False)
    assert (rig.ends[0].status, rig.is_silent_and_still()) == (Status.PAUSED, True)


def test_an_arm_that_does_not_follow_has_not_reached_its_goal():
    rig = GoalRig()
    rig.connected = False
    goal = rig.start(*GOALS["joints"])
    assert rig.finish().status is Status.NOT_FOLLOWING
    assert goal.errors()[0] == pytest.approx(np.linalg.norm((THERE - HERE)[:3, 3]))


def test_an_arm_that_cannot_get_near_enough_is_off_target():
    rig = GoalRig()
    goal = rig.start(MoveGoal, {"joint1": 0.4})
    rig.run_until(lambda: goal.progress > 0.0)
    rig.report_state = lambda q: rig.states.update(NAMES, [max(q[0], 0.41), *q[1:]], (), rig.now)
    assert rig.finish().status is Status.OFF_TARGET
    assert goal.errors()[1] == pytest.approx(0.01, abs=1e-3)


@pytest.mark.parametrize("straight", [True, False])
def test_a_part_is_set_down_on_a_table_but_not_pushed_into_it(straight):
    rig, part = GoalRig(), HERE[:3, 3] - (0, 0, 0.04)
    rig.model.attach(Ball("part", (np.linalg.inv(HERE) @ (*part, 1))[:3], 0.02), "tool0")
    rig.model.add(Box("table", part - (0, 0, 0.1), (0.3, 0.3, 0.1)))
    rig.model.set_margin("part", "table", 0.0)
    for depth, status in [(0.035, Status.NO_ROUTE), (0.03, Status.POSE_REACHED)]:
        rig.start(MoveGoal, PoseRequest(shifted(HERE, 0, 0, -depth)), straight=straight)
        assert rig.finish().status is status
    assert 0.0 <= least_gap(rig, "table") < 0.001


def test_a_goals_speed_is_a_share_of_the_limits():
    rig = GoalRig(max_linear_speed=0.4)
    rig.start(MoveGoal, SWING, speed=0.5)
    rig.finish()
    speeds = np.linalg.norm(np.diff(rig.chain.pose(rig.path)[:, :3, 3], axis=0), axis=1) / rig.period
    assert speeds.max() == pytest.approx(0.2, rel=0.03)


def test_a_trajectory_waits_for_its_stamp_keeps_its_times_and_may_come_back():
    rig = GoalRig()
    start = rig.now
    rig.start(TrajectoryGoal, ["joint1"], [[0.3], [LEFT[0]]], [1.0, 2.0], start + 0.5)
    assert rig.finish().status is Status.PATH_DONE
    turn = np.array(rig.path[2:])[:, 0]
    assert turn[: round(0.5 / rig.period)] == pytest.approx(LEFT[0])
    assert (turn.min(), turn[-1]) == pytest.approx((0.3, LEFT[0]), abs=0.003)
    assert turn.argmin() * rig.period == pytest.approx(1.5, abs=0.15)


@pytest.mark.parametrize("kind", ["path_tolerance", "goal_tolerance"])
def test_a_trajectory_that_leaves_a_tolerance_has_failed(kind):
    rig = GoalRig(**REAL_ARM)
    rig.start(TrajectoryGoal, ["joint1"], [[0.3]], [0.5], **{kind: {"joint1": 0.2}})
    assert rig.finish().status is Status.PATH_DONE
    tolerance = 0.005 if kind == "path_tolerance" else 1e-9
    rig.start(TrajectoryGoal, ["joint1"], [[0.0]], [0.5], **{kind: {"joint1": tolerance}})
    assert kind in rig.finish().message
    assert (rig.arm.positions[0] > 0.2) == (kind == "path_tolerance")


def test_feedback_does_not_repeat_how_the_last_goal_ended():
    rig = GoalRig()
    rig.start(MoveGoal, {"joint2": 9.0})
    rig.finish()
    rig.start(MoveGoal, {"joint1": 0.45})
    rig.forget()
    rig.finish()
    assert Status.NO_ROUTE not in rig.statuses


def test_each_of_two_hands_takes_goals_and_a_lock_is_kept():
    tree = Tree.from_urdf_file(bundled_urdf("two_arms"), tips=["left_hand", "right_hand"])
    rig = GoalRig(tree, start=[0.0] + [0.0, 1.1, 0.0, -1.6, 0.0, 0.5, 0.0] * 2)

    def hands():
        return np.array([chain.pose(rig.arm.positions) for chain in tree.chains.values()])

    left = hands()[0]
    with pytest.raises(InputError, match="must name its tip"):
        rig.start(MoveGoal, PoseRequest(left))
    rig.start(MoveGoal, PoseRequest(shifted(left, 0, 0, 0.03)), "left_hand")
    assert rig.finish().status is Status.POSE_REACHED
    before = hands()
    np.testing.assert_allclose(before[0], shifted(left, 0, 0, 0.03), atol=1e-3)
    rig.supervisor.arbiter.lock("right_hand", "left_hand")
    rig.start(MoveGoal, PoseRequest(left), "left_hand")
    assert "locked" in rig.finish().message
    rig.start(MoveGoal, PoseRequest(left), "left_hand", straight=True)
    assert rig.finish().status is Status.POSE_REACHED
    np.testing.assert_allclose(hands(), shifted(before, 0, 0, -0.03), atol=1e-3)


@pytest.fixture
def hand():
    """A rig whose fingers are shut, and stop at its `part`."""
    rig = GoalRig(Chain.from_urdf(HAND_URDF), output_joints=(*NAMES, "grip"))
    grippers, rig.part = {"tool0": Gripper(rig.supervisor, "tool0")}, 0.0

    def report_state(q):
        rig.states.update(NAMES, q[:6], (), rig.now)
        rig.supervisor.output.others.measure({"grip": max(q[6], rig.part)})
        rig.model.set_joints({"grip": max(q[6], rig.part)})

    rig.report_state, rig.grip = report_state, lambda position: rig.start(GripGoal, grippers, position)
    rig.run(0.05)
    return rig


def test_fingers_that_stall_on_a_part_have_grasped_it_and_keep_their_grip(hand):
    goal = hand.grip(0.04)
    assert hand.finish().status is Status.POSE_REACHED
    assert (goal.grasp.position, goal.grasp.stalled) == (pytest.approx(0.04, abs=8e-4), False)
    hand.part = 0.02
    hand.model.add(Ball("part", (HERE @ (0, 0, 0.06, 1))[:3], 0.02))
    goal = hand.grip(0.0)
    assert hand.finish().status is Status.POSE_REACHED
    assert (goal.grasp.position, goal.grasp.stalled) == (0.02, True)
    hand.model.attach(Ball("part", (0, 0, 0.06), 0.02), "tool0")
    hand.start(MoveGoal, {"joint1": 0.4})
    assert hand.finish().status is Status.POSE_REACHED
    assert hand.arm.positions[[0, 6]] == pytest.approx((0.4, 0.0), abs=1e-4)


def test_fingers_that_would_open_into_something_do_not_move(hand):
    hand.model.add(Ball("post", (HERE @ (0, 0.06, 0.07, 1))[:3], 0.01))
    hand.grip(0.04)
    end = hand.finish()
    assert (end.status, "post" in end.message, hand.sent) == (Status.NO_ROUTE, True, [])


def test_a_goal_goes_on_after_a_cycle_was_held_up(hand):
    goal = hand.grip(0.04)
    hand.run_until(lambda: goal.grasp.position > 0.005)
    hand.wait(0.1)
    hand.finish()
    assert (goal.grasp.position, goal.grasp.stalled) == (pytest.approx(0.04, abs=8e-4), False)
    assert Status.STALLED in hand.statuses
    goal = hand.start(MoveGoal, SWING)
    hand.run_until(lambda: goal.progress > 0.3)
    hand.wait(0.1)
    assert hand.finish().status is Status.POSE_REACHED
    assert hand.arm.positions[[0, 6]] == pytest.approx((RIGHT[0], 0.04), abs=1e-3)


def test_a_grip_that_is_held_up_again_and_again_says_so(hand):
    hand.part = 0.03
    hand.run(0.05)
    hand.grip(0.0)
    hand.run_until(lambda: (hand.supervisor.output.active and hand.wait(0.1)) or hand.ends)
    assert hand.ends[0].status is Status.STALLED


def test_a_cancelled_grip_stops_the_fingers(hand):
    goal = hand.grip(0.04)
    hand.run_until(lambda: goal.grasp.position > 0.005)
    hand.runner.cancel(goal)
    assert hand.finish().status is Status.CANCELLED
    assert goal.grasp.position < 0.02


@pytest.mark.parametrize(("position", "words"), [(0.1, "from 0 to 0.04"), (math.nan, "NaN")])
def test_an_impossible_grip_is_refused(hand, position, words):
    with pytest.raises(InputError, match=words):
        hand.grip(position)


def test_a_grip_without_a_gripper_says_how_to_get_one():
    rig = GoalRig(Chain.from_urdf(HAND_URDF))
    with pytest.raises(InputError, match="set gripper_action, or add its joint to output_joints"):
        rig.start(GripGoal, {"tool0": Gripper(rig.supervisor, "tool0")}, 0.0)
