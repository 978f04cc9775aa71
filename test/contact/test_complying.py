"""Complying, on an arm without mass. test_contact_in_physics.py has the rigid things."""

import numpy as np
import pytest
from goal_rig import LEFT, GoalRig
from job_rig import JobRig
from servo_rig import twist

from velocity_kinematics import InputError, Status
from velocity_kinematics.runtime.commands.arm_goals import MoveGoal, PathGoal
from velocity_kinematics.runtime.commands.path_request import PathRequest

WAY = np.array([0.0, -0.06, 0.03])


class Both(JobRig, GoalRig):
    def __init__(self, **settings):
        super().__init__(sensor=settings.pop("sensor", {}), start=LEFT, droop=0.0, **settings)
        self.comply()

    def start_goal(self, kind):
        """Returns where it ends."""
        pose, end = self.pose(WAY), self.point + WAY
        if kind == "path":
            poses = np.array([self.tool] * 2)
            poses[1, :3, 3] = end
            self.start(PathGoal, PathRequest([0.0, 1.0], poses, ["", ""]))
        else:
            self.start(MoveGoal, pose, straight=kind == "line")
        return end


def test_in_free_space_a_twist_is_followed_and_nothing_moves_without_one():
    rig = Both()
    assert (rig.is_silent_and_still(), rig.report.status) == (True, Status.IDLE)
    rig.run(0.8, twist((0, -0.1, 0)))
    before = rig.point
    rig.run(0.2, twist((0, -0.1, 0)))
    assert ((rig.point - before) / 0.2, rig.report.status) == (
        pytest.approx([0, -0.1, 0], abs=1e-3),
        Status.OK,
    )


@pytest.mark.parametrize("stiffness", [0.0, 400.0])
def test_a_push_moves_the_tool_for_good_or_stretches_the_spring(stiffness):
    rig = Both(compliance_stiffness=(stiffness, 10.0))
    start = rig.point
    rig.run(2.0, rig.push((0, 0, 10)))
    pushed = rig.point - start
    rig.run(3.0)
    if stiffness:
        assert pushed == pytest.approx([0, 0, (10 - 2) / stiffness], abs=1e-3)
        assert rig.point == pytest.approx(start, abs=1e-3)
    else:
        assert 0.08 < pushed[2] < (rig.point - start)[2]
    assert rig.is_silent_and_still()


@pytest.mark.parametrize("kind", ["line", "route", "path"])
def test_a_goal_is_reached_by_a_complying_arm_that_is_pushed_on_the_way(kind):
    rig = Both(compliance_stiffness=(1000.0, 20.0))
    end = rig.start_goal(kind)
    rig.run_until(lambda: rig.runner.goal.progress > 0.1)
    x = rig.point[0]
    rig.run(0.6, rig.push((12, 0, 0)))
    assert rig.point[0] - x > 0.005
    assert rig.finish().status is (Status.PATH_DONE if kind == "path" else Status.POSE_REACHED)
    assert rig.point == pytest.approx(end, abs=0.002)


def test_a_tool_that_has_yielded_for_good_is_off_target_and_the_next_goal_is_reached():
    rig = Both()
    rig.start_goal("line")
    rig.run_until(lambda: rig.runner.goal.progress > 0.1)
    rig.run(0.6, rig.push((12, 0, 0)))
    assert rig.finish().status is Status.OFF_TARGET
    end = rig.start_goal("line")
    assert (rig.finish().status, rig.point) == (Status.POSE_REACHED, pytest.approx(end, abs=0.002))


def test_a_goal_inside_something_soft_is_a_jam_and_is_given_up():
    rig = Both(sensor={"surface_stiffness": 5e3, "surface_gap": 0.002})
    rig.start(MoveGoal, rig.pose((0, 0, -0.04)), straight=True, speed=0.1)
    end = rig.finish()
    assert (end.status, "jammed" in end.message, max(rig.forces) < 45.0) == (Status.GOAL_BLOCKED, True, True)


def test_a_pose_wipes_while_a_complying_arm_presses():
    rig = Both(sensor={"surface_stiffness": 1e4, "surface_gap": 3e-4})
    rig.settle()
    start = rig.point
    rig.submit(rig.pose((0, -0.03, 0.01)))
    rig.run(2.0, rig.press())
    assert (rig.point - start, rig.force) == (
        pytest.approx([0, -0.03, 0], abs=1e-3),
        pytest.approx(5, abs=0.25),
    )


def test_after_a_pause_the_arm_yields_again_only_with_the_next_command():
    rig = Both()
    rig.supervisor.pause(True)
    rig.supervisor.pause(False)
    push, start = rig.push((10, 0, 0)), rig.point
    assert rig.is_silent_and_still(push)
    rig.run(1.0, push, twist((0, -0.01, 0)))
    assert (rig.point - start)[0] > 0.01


def test_a_sensor_that_may_be_all_bias_is_refused():
    with pytest.raises(InputError, match=r"cannot comply: .* not been tared"):
        Both(sensor={"force_bias": (0, 0, 9)})
