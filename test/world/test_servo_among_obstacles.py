"""The servo with a collision model: every command, a changing scene, and the braking tail."""

import numpy as np
import pytest
from arm_zoo import load

pytest.importorskip("coal")

from velocity_kinematics import (
    Ball,
    Box,
    Chain,
    CollisionModel,
    InputError,
    JobServo,
    JogCommand,
    PathCommand,
    Points,
    PoseCommand,
    PostureCommand,
    Servo,
    ServoSettings,
    Status,
    TrackCommand,
    TwistCommand,
    bundled_urdf,
)

DT = 0.004
ARM = load("arm6r")
DOWN = np.array([0.0, -0.9, 1.3, 0.0, np.pi / 2 - 0.4, 0.0])  # The flange faces down.
START = ARM.pose(DOWN)
BELOW = START - 0.1 * np.outer(np.eye(4)[2], np.eye(4)[3])
SINK, RISE = TwistCommand((0.0, 0.0, -0.2)), TwistCommand((0.0, 0.0, 0.2))


def table(depth):
    return Box("table", START[:3, 3] - (0.0, 0.0, depth + 0.05), (0.4, 0.4, 0.1))


class Rig:
    def __init__(self, *shapes, arm=ARM, q=DOWN, **settings):
        self.model, self.q = CollisionModel(arm), q
        for shape in shapes:
            self.model.add(shape)
        self.servo = Servo(arm, ServoSettings(max_acceleration=10.0, **settings), collisions=self.model)

    def go(self, command, seconds):
        """How far the flange is below its start."""
        for _ in range(round(seconds / DT)):
            self.step = self.servo.step(
                self.q, command(self.servo.time) if callable(command) else command, DT
            )
            self.q = self.step.position
        return START[2, 3] - self.model.link_pose("tool0", self.q)[2, 3]


@pytest.mark.parametrize(
    "command",
    [
        SINK,
        PoseCommand(BELOW),
        PathCommand([0.0, 0.5], [START, BELOW]),
        lambda time: TrackCommand(BELOW, time),
        JogCommand([0.0, 0.4, 0.0, 0.0, -0.4, 0.0]),
        PostureCommand(DOWN + np.array([0.0, 0.3, 0.0, 0.0, -0.3, 0.0])),
    ],
    ids=["twist", "pose", "path", "stream", "jog", "posture"],
)
def test_every_command_stops_at_the_margin_and_says_why(command):
    rig = Rig(table(0.04))
    rig.go(command, 1.6)
    assert rig.servo.clearance == pytest.approx(0.0105, abs=5e-4)
    assert rig.step.status is Status.COLLISION and rig.step.subject in (
        "link6 and table, 10 mm apart",
        "link6 and table, 11 mm apart",
    )


def test_the_margin_can_be_changed_and_an_allowed_link_goes_on():
    rig = Rig(table(0.04), collision_margin=0.03)
    assert rig.go(SINK, 0.8) == pytest.approx(0.01, abs=5e-4)
    rig.servo.settings = ServoSettings(max_acceleration=10.0)
    assert rig.go(SINK, 0.8) == pytest.approx(0.03, abs=5e-4)
    rig.model.allow("link6", "table")
    assert rig.go(SINK, 1.0) == pytest.approx(0.07, abs=5e-4)  # link5 ends 0.04 m above the flange.


def test_an_obstacle_that_appears_on_the_arm_lets_it_move_out_and_no_further_in():
    rig = Rig()
    rig.go(SINK, 0.1)
    depth = rig.go(None, 0.2)
    rig.model.add(table(depth - 0.005))
    assert rig.go(SINK, 0.2) == pytest.approx(depth, abs=1e-6)
    assert rig.step.subject == "link6 and table, in contact, 5 mm deep"
    assert rig.go(RISE, 0.3) < depth - 0.04
    rig.model.remove("table")
    assert rig.go(SINK, 0.6) > depth + 0.03


def test_an_attached_part_and_a_joint_that_is_not_driven_count_while_the_arm_moves():
    arm = Chain.from_urdf_file(bundled_urdf("arm6r"), tip="link5")
    rig = Rig(table(0.14), arm=arm, q=DOWN[:5])
    rig.go(jog := JogCommand([0.0, 0.4, 0.0, 0.0, -0.4]), 0.1)
    rig.model.attach(Ball("part", (0.0, 0.0, 0.03), 0.03), "tool0")
    rig.model.set_joints({"joint6": 1.0})
    assert rig.go(jog, 1.4) == pytest.approx(0.07, abs=5e-4)


def test_a_link_that_turns_just_above_a_table_is_not_locked():
    rig = Rig(Box("table", (0.0, 0.0, 0.047), (1.0, 1.0, 0.1)))  # 3 mm below link1.
    rig.go(JogCommand([0.3, 0, 0, 0, 0, 0]), 0.5)
    assert rig.q[0] > 0.14 and rig.step.status is Status.OK


def test_a_cloud_on_two_sides_holds_the_arm_on_both():
    wall = np.stack(np.meshgrid(np.linspace(-0.1, 0.1, 60), [0.0], np.linspace(-0.1, 0.05, 60)), -1).reshape(
        -1, 3
    )
    rig = Rig(Points("slot", np.vstack([START[:3, 3] + wall + (0.0, side, 0.0) for side in (-0.06, 0.09)])))
    for speed, most in ((-0.25, 0.06), (0.25, 0.09)):
        rig.go(TwistCommand((0.0, speed, 0.0)), 0.8)
        assert most - 0.035 - 0.03 < np.sign(speed) * ARM.pose(rig.q)[1, 3] < most - 0.035 - 0.008


@pytest.mark.parametrize("on_limit", ["stop", "slide"])
def test_the_braking_tail_is_clear(on_limit):
    rig = Rig(table(0.06), on_limit=on_limit, max_linear_speed=1.0)
    for _ in range(25):
        rig.go(TwistCommand((-0.3, 0.1, -0.4)), 0.02)
        for point in rig.servo.braking_tail(0.1):
            assert not rig.model.violations(point.positions, 0.009, 0.004)


def test_a_tool_presses_only_on_what_it_is_allowed_to_touch():
    rig, forces = Rig(table(0.002)), []
    rig.servo = JobServo(ARM, ServoSettings(collision_margin=0.001), collisions=rig.model)
    for _ in range(2):
        for _ in range(400):
            force = 5e3 * max(rig.go(None, 0.0) - 0.002, 0.0)
            rig.servo.feel([0, 0, 0, 0, 0, -force])
            rig.servo.press((0, 0, 5), "tool")
            rig.go(None, DT)
        forces.append((force, rig.step.status))
        rig.model.allow("link6", "table")
    assert forces == [(0.0, Status.COLLISION), (pytest.approx(5.0, abs=0.2), Status.PRESSING)]


def test_a_model_of_other_joints_is_refused():
    with pytest.raises(InputError, match="other joints"):
        Servo(load("arm7r"), collisions=CollisionModel(ARM))
