"""A gripper's targets among obstacles."""

from dataclasses import replace

import numpy as np
import pytest
from arm_zoo import ROBOTS, load
from goal_rig import PARALLEL_HAND, finger
from scipy.spatial.transform import Rotation
from servo_rig import START, FakeSurroundings

pytest.importorskip("coal", reason="needs coal")

from velocity_kinematics import Ball, Box, Chain, CollisionModel, Points, Servo, Status, bundled_urdf
from velocity_kinematics.runtime.commands.requests import PoseRequest, TwistRequest
from velocity_kinematics.runtime.joint_states import JointStates
from velocity_kinematics.runtime.settings import SupervisorSettings
from velocity_kinematics.runtime.supervisor import Supervisor

MARGIN, DT = 0.01, 0.004


HANDS = {
    "parallel": PARALLEL_HAND,
    "one jaw": finger(
        "left", 1, 'name="grip" type="revolute"><axis xyz="-1 0 0"/><limit lower="0" upper="1" velocity="2"/>'
    )
    + finger("right", -1, 'name="other" type="fixed">'),
}


class Hand:
    """An arm that is always where it was told to be, but for a part that stops the finger."""

    def __init__(self, arm, q, joint, opening, package_dirs=()):
        self.arm, self.q, self.joint = arm, np.array(q, dtype=float), joint
        self.opening = self.commanded = opening
        self.stopped_at, self.now = -np.inf, 100.0
        self.model = CollisionModel(arm, package_dirs)
        settings = SupervisorSettings(output="position", output_joints=(*arm.joint_names, joint))
        servo = Servo(arm, collisions=self.model)
        self.supervisor = Supervisor(servo, JointStates.to_command(arm), FakeSurroundings(), settings)
        self.run(2 * DT)

    def at(self, *xyz):
        """A point of the tool's frame."""
        return (self.arm.pose(self.q) @ (*xyz, 1.0))[:3]

    def add_box(self, name, xyz, size, tilt=0.0):
        turn = Rotation.from_matrix(self.arm.pose(self.q)[:3, :3]) * Rotation.from_rotvec((tilt, 0, 0))
        self.model.add(Box(name, self.at(*xyz), size, turn.as_euler("xyz")))

    def gap(self, name):
        return min(each.distance for each in self.model.contacts(self.q, 1.0) if name in each.names)

    def move_to(self, target, request=None):
        self.supervisor.submit_joint_targets({self.joint: target}, "targets", self.now)
        for _ in range(30):
            self.run(0.1, request)
            if self.supervisor.finished:
                break

    def run(self, seconds, request=None):
        supervisor = self.supervisor
        for _ in range(round(seconds / DT)):
            self.now += DT
            supervisor.states.update(self.arm.joint_names, self.q, (), self.now)
            supervisor.output.others.measure({self.joint: self.opening})
            if request:
                supervisor.submit(request, "twists", self.now)
            if commands := supervisor.cycle(self.now, self.now):
                self.q, self.commanded = commands[""][:-1], commands[""][-1]
                self.opening = max(self.commanded, self.stopped_at)
            self.model.set_joints({self.joint: self.opening})


def hand(kind, opening):
    urdf = bundled_urdf("arm6r").read_text("utf-8").replace("</robot>", f"{HANDS[kind]}</robot>")
    return Hand(Chain.from_urdf(urdf), START, "grip", opening)


@pytest.mark.parametrize(("kind", "side"), [("parallel", 1), ("parallel", -1), ("one jaw", 1)])
def test_a_finger_that_opens_toward_a_box_stops_at_the_margin(kind, side):
    rig = hand(kind, 0.0)
    rig.add_box("box", (0, side * 0.055, 0.08), (0.1, 0.04, 0.06))
    rig.move_to(1.0)
    rig.run(1.5)
    assert MARGIN <= rig.gap("box") < MARGIN + 0.003
    report = rig.supervisor.report
    assert report.status is Status.COLLISION and "box" in report.subject
    rig.model.remove("box")
    opening = rig.opening
    rig.run(0.2)
    assert rig.opening == opening
    rig.move_to(0.0)
    assert (rig.opening, rig.supervisor.report.status) == (pytest.approx(0.0), Status.IDLE)


def test_a_finger_and_the_arm_that_both_head_for_a_box_keep_clear():
    rig = hand("parallel", 0.0)
    rig.add_box("box", (0, 0.08, 0.08), (0.1, 0.04, 0.06))
    rig.move_to(0.04, request=TwistRequest(np.array([0, 0, 0, 0, 0.2, 0]), "tool0"))
    assert rig.gap("box") > 0.9 * MARGIN


def test_the_status_is_about_whichever_was_stopped_last():
    rig = hand("parallel", 0.0)
    rig.supervisor.settings = replace(rig.supervisor.settings, blocked_timeout=0.1)
    rig.add_box("box", (0, 0.045, 0.08), (0.1, 0.04, 0.06))
    beyond = rig.arm.pose(rig.q)
    beyond[:3, 3] = rig.at(0, 0.05, 0)
    for _ in range(2):
        rig.supervisor.submit(PoseRequest(beyond), "poses", rig.now)
        rig.run(1.0)
        assert rig.supervisor.report.status is Status.GOAL_BLOCKED
        rig.move_to(0.04)
        assert rig.supervisor.report.status is Status.COLLISION


def test_a_part_between_the_fingers_does_not_hide_a_box_beside_them():
    rig = hand("parallel", 0.01)
    rig.add_box("part", (0, 0, 0.07), (0.02, 0.02, 0.02))
    rig.add_box("box", (0, 0.06, 0.08), (0.1, 0.04, 0.06))
    rig.move_to(0.04)
    assert MARGIN <= rig.gap("box") < MARGIN + 0.003


@pytest.mark.parametrize(
    ("part", "rigid"),
    [("cube", True), ("tilted cube", True), ("cloud", True), ("cube", False), ("ball", False)],
)
@pytest.mark.parametrize(("kind", "wide", "gripped"), [("parallel", 0.04, 0.01), ("one jaw", 0.9, 0.3)])
def test_fingers_close_on_a_part_and_let_it_go(kind, wide, gripped, part, rigid):
    rig, centre = hand(kind, wide), (0, 0.0 if kind == "parallel" else 0.011, 0.07)
    if part == "ball":
        rig.model.add(Ball("part", rig.at(*centre), 0.01))
    elif part == "cloud":
        offsets = np.random.default_rng(0).uniform(-0.01, 0.01, (200, 3))
        rig.model.add(Points("part", [rig.at(*each) for each in centre + offsets]))
    else:
        rig.add_box("part", centre, (0.02, 0.02, 0.02), tilt=0.0 if part == "cube" else 0.3)
    rig.stopped_at = gripped if rigid else 0.0
    for target in (gripped / 2, 0.0, wide):
        rig.move_to(target)
        assert rig.commanded == pytest.approx(target)
        # The part is put within the margin of a jaw that does not move.
        assert rig.supervisor.report.status in (Status.IDLE, Status.INTRUSION if kind == "one jaw" else None)


@pytest.mark.parametrize(("tilt", "works"), [(0.0, True), (0.1, True), (-0.1, True), (0.4, False)])
def test_a_hand_at_its_margin_above_a_table_may_graze_it_but_not_touch(tilt, works):
    rig = hand("parallel", 0.0)
    rig.add_box(
        "table", (0, 0, 0.08 + (MARGIN + 0.02) / np.cos(tilt) + 0.01 * abs(tilt)), (0.4, 0.4, 0.04), tilt
    )
    rig.move_to(0.04)
    assert (rig.opening == pytest.approx(0.04)) == works
    assert rig.gap("table") > 0.002
    rig.move_to(0.0)
    assert rig.opening == pytest.approx(0.0)


def test_a_panda_s_finger_stops_short_of_a_box_and_closes_on_a_part():
    q = (0.0, -0.4, 0.0, -2.2, 0.0, 1.8, 0.8)
    rig = Hand(load("franka_panda"), q, "panda_finger_joint1", 0.0, [ROBOTS / "packages"])
    rig.add_box("box", (0, 0.061, 0.0), (0.1, 0.04, 0.03))
    assert 0.012 < rig.gap("box") < 0.03
    rig.move_to(0.04)
    assert MARGIN <= rig.gap("box") < MARGIN + 0.003
    assert rig.supervisor.report.status is Status.COLLISION
    rig.model.remove("box")
    rig.move_to(0.04)
    rig.add_box("part", (0, 0, 0), (0.03, 0.03, 0.03))
    rig.move_to(0.0)
    assert rig.commanded == pytest.approx(0.0)
