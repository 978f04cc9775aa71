"""A goal that is blocked ends, and one that is only slow or waiting does not."""

import numpy as np
import pytest
from servo_rig import START, Rig, arm6r, twist

from velocity_kinematics import Plane, Status, Tree, Workcell, bundled_urdf
from velocity_kinematics.runtime.commands.path_request import PathRequest
from velocity_kinematics.runtime.commands.requests import PoseRequest, PostureRequest

TIMEOUT = 0.3  # s
TOOL = arm6r().pose(START)


def rig_above_a_table(gap=0.01, **settings):
    table = Plane("table", TOOL[:3, 3] - (0, 0, gap), (0, 0, 1))
    return Rig(workcell=Workcell([table]), output="position", rate=100, blocked_timeout=TIMEOUT, **settings)


def path(rig, offset, stamps=(0.0, 0.0)):
    return PathRequest(stamps, np.array([TOOL, rig.pose(offset).pose]), ["", ""])


GOALS = {
    "pose": lambda rig: rig.pose((0, 0, -0.05)),
    "path": lambda rig: path(rig, (0, 0, -0.05)),
    "joint target": lambda rig: PostureRequest({"joint2": START[1] + 0.1}),
}


@pytest.mark.parametrize("on_limit", ["stop", "slide"])
@pytest.mark.parametrize("kind", GOALS)
def test_a_blocked_goal_ends_and_says_what_blocked_it(kind, on_limit):
    rig = rig_above_a_table(on_limit=on_limit)
    rig.submit(GOALS[kind](rig))
    rig.run(TIMEOUT)
    assert Status.GOAL_BLOCKED not in rig.statuses
    rig.run(4.0)
    assert rig.report.status is Status.GOAL_BLOCKED
    assert rig.report.subject.startswith("braking for the workcell") and "table" in rig.report.subject
    assert not rig.supervisor.arbiter.requests and rig.is_silent_and_still()
    rig.run(0.2, twist((0, 0, 0.05)))
    assert rig.report.status is Status.OK


def test_a_pose_out_of_reach_ends():
    rig = rig_above_a_table()
    rig.submit(rig.pose((0.5, 0, 0.1)))
    rig.run(5.0)
    assert rig.report.status is Status.GOAL_BLOCKED


def test_a_twist_against_a_wall_is_no_goal():
    rig = rig_above_a_table()
    rig.run(2.0, twist((0, 0, -0.05)))
    assert rig.report.status is Status.WORKCELL and Status.GOAL_BLOCKED not in rig.statuses


def test_a_slow_slide_along_a_wall_is_progress():
    rig = rig_above_a_table(gap=0.0, on_limit="slide", max_linear_speed=0.002)
    rig.submit(rig.pose((0, 0.05, -0.05)))
    rig.run(4 * TIMEOUT)
    assert rig.report.status is Status.WORKCELL and Status.GOAL_BLOCKED not in rig.statuses


def test_a_goal_may_be_as_slow_as_it_is_told():
    rig = rig_above_a_table(max_linear_speed=1e-4)
    rig.submit(rig.pose((0, 0.05, 0)))
    rig.run(4 * TIMEOUT)
    assert Status.GOAL_BLOCKED not in rig.statuses and rig.supervisor.arbiter.requests


@pytest.mark.parametrize(("gap", "end"), [(0.01, Status.PATH_DONE), (-0.001, Status.GOAL_BLOCKED)])
def test_a_path_is_not_blocked_before_its_start_time(gap, end):
    rig = rig_above_a_table(gap)
    rig.submit(path(rig, (0, 0, -0.005), (rig.now + 1.0, rig.now + 1.5)))
    rig.run(1.0)
    assert Status.GOAL_BLOCKED not in rig.statuses
    rig.run(1.0)
    assert rig.report.status is end


@pytest.mark.parametrize("kind", GOALS)
def test_a_goal_outlasts_a_slider_at_zero(kind):
    rig = rig_above_a_table(gap=0.0)
    rig.supervisor.output.speed_scale = 0.0
    rig.submit(GOALS[kind](rig))
    rig.run(4 * TIMEOUT)
    assert Status.GOAL_BLOCKED not in rig.statuses and rig.supervisor.arbiter.requests


@pytest.mark.parametrize("other", ["twist", "pose"])
def test_of_two_tips_only_one_with_a_blocked_goal_counts(other):
    tree = Tree.from_urdf_file(bundled_urdf("two_arms"), tips=["left_hand", "right_hand"])
    start = [0.0] + [0, 1.1, 0, -1.6, 0, 0.5, 0] * 2
    left, right = (tree.pose(start, tip) for tip in tree.tips)
    table = Workcell([Plane("table", right[:3, 3] - (0, 0, 0.005), (0, 0, 1))])
    rig = Rig(tree, start, table, output="position", rate=100, blocked_timeout=TIMEOUT)
    right[2, 3] -= 0.05
    rig.supervisor.submit(PoseRequest(left), "left", rig.now, "left_hand")
    rig.supervisor.submit(PoseRequest(right), "right", rig.now, "right_hand")
    down = lambda: rig.supervisor.submit(twist((0, 0, -0.05)), "right", rig.now, "right_hand")  # noqa: E731
    rig.run(2.0, down if other == "twist" else None)
    assert rig.report.status is (Status.WORKCELL if other == "twist" else Status.GOAL_BLOCKED)
