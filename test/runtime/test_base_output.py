"""An arm on wheels behind the supervisor: whatever ends a motion, the base is left with zeros."""

import numpy as np
import pytest
from arm_zoo import load
from goal_rig import GoalRig
from servo_rig import Rig, twist

from velocity_kinematics import MobileBase, Status, good_posture
from velocity_kinematics.runtime.commands.arm_goals import MoveGoal, TrajectoryGoal
from velocity_kinematics.runtime.commands.requests import PoseRequest
from velocity_kinematics.runtime.outputs.settings import TWIST

LEFT = twist((0, 0.2, 0))


class MobileRig(Rig):
    """Odometry comes at 50 Hz, while `odometry` is true."""

    def __init__(self, kind="differential", **settings):
        robot = load("mobile_arm").on_base(MobileBase(kind))
        self.twists, self.odometry = [], True
        super().__init__(robot, good_posture(robot), **settings)
        self.report_state = self._report

    def _report(self, q):
        first = 0 if self.odometry and len(self.path) % 5 == 0 else 3
        self.states.update(self.names[first:], q[first:], (), self.now)

    def deliver(self, commands):
        self.twists += [commands[TWIST]] if commands and TWIST in commands else []
        super().deliver(commands)

    def assert_braked(self):
        changes = np.diff([np.zeros(3), *self.twists], axis=0) / self.period
        assert np.hypot(*changes.T[:2]).max() <= 1.0 + 1e-3 and np.abs(changes[:, 2]).max() <= 2.0 + 1e-3
        assert np.any(self.twists) and not np.any(self.twists[-5:])
        assert self.supervisor.finished and self.is_silent_and_still()


@pytest.mark.parametrize(
    ("kind", "output", "arm"),
    [
        ("differential", "trajectory", {"delay": 0.008, "lag": 0.03}),
        ("differential", "position", {}),
        ("omni", "velocity", {}),
    ],
)
def test_the_hand_keeps_its_line_on_a_base_that_lags_and_slips(kind, output, arm):
    rig = MobileRig(kind, output=output, base_lag=0.1, base_slip=0.03, **arm)
    rig.run(4.0, LEFT)
    rig.run(1.5)
    moved = rig.chain.pose(np.array(rig.path))[:, :3, 3] - rig.chain.pose(rig.path[0])[:3, 3]
    assert moved[-1, 1] > 0.76
    assert np.hypot(moved[:, 0], moved[:, 2]).max() < 0.005
    assert kind == "omni" or not np.array(rig.twists)[:, 1].any()
    rig.assert_braked()


def test_a_base_that_is_not_needed_gets_no_commands():
    rig = MobileRig()
    rig.run(0.25, LEFT)
    rig.run(0.5)
    assert rig.sent and not rig.twists


def lose_odometry(rig):
    rig.odometry = False


def jump(rig):
    rig.arm.base.place = rig.arm.base.place + np.array([0.2, 0.0, 0.5])


def block(rig):
    rig.arm.base.advance = lambda dt: rig.arm.base.place


ENDINGS = {
    Status.NO_ODOMETRY: lose_odometry,
    Status.ODOMETRY_JUMPED: jump,
    Status.NOT_FOLLOWING: block,
    Status.PAUSED: lambda rig: rig.supervisor.pause(True),
    Status.STOPPING: lambda rig: rig.supervisor.stop(),
    Status.STALLED: lambda rig: rig.wait(0.3),
}


@pytest.mark.parametrize("status", ENDINGS, ids=lambda status: status.name)
def test_base_and_arm_brake_together_and_the_goal_is_dropped(status):
    rig = MobileRig(base_lag=0.05)
    rig.run(rig.period, rig.pose((0.0, 3.0, 0.0)))
    rig.run(2.0)
    arm = rig.arm.positions[3:]
    ENDINGS[status](rig)
    rig.run(2.0)
    assert status in rig.statuses
    assert np.abs(rig.arm.positions[3:] - arm).max() < 0.6
    rig.assert_braked()


def test_it_goes_on_once_the_odometry_is_back():
    rig = MobileRig()
    rig.odometry = False
    rig.run(0.5, LEFT)
    assert rig.report.status is Status.NO_ODOMETRY
    rig.odometry, start = True, rig.tool[1, 3]
    rig.run(2.0, LEFT)
    assert rig.tool[1, 3] - start > 0.35


@pytest.mark.parametrize("kind", ["route", "line", "trajectory"])
def test_a_line_takes_the_base_along_and_a_goal_for_the_joints_leaves_it(kind):
    robot = load("mobile_arm").on_base(MobileBase("differential"))
    start = good_posture(robot) + np.append((1.0, 2.0, 0.5), np.zeros(7))
    rig = GoalRig(robot, start, base_lag=0.1, max_linear_speed=0.25)
    end = robot.pose(start + (0.8 * np.eye(10)[1] if kind == "line" else 0.6 * np.eye(10)[3]))
    if kind == "trajectory":
        rig.start(TrajectoryGoal, ["joint1"], [[0.6]], [1.0])
    else:
        rig.start(MoveGoal, PoseRequest(end), straight=kind == "line")
    assert rig.finish().status in (Status.POSE_REACHED, Status.PATH_DONE)
    assert rig.tool == pytest.approx(end, abs=2e-3)
    assert np.array_equal(rig.arm.positions[:3], start[:3]) == (kind != "line")
