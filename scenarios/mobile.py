"""An arm on wheels: travel, slip, near and doorway. All run on default settings."""

import tempfile
from functools import cache
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
from scipy.spatial.transform import Rotation

from scenarios.arms import PACKAGES, arm_and_urdf
from velocity_kinematics import (
    Box,
    Chain,
    CollisionModel,
    MobileBase,
    Plane,
    PoseCommand,
    Servo,
    TwistCommand,
    analyze,
    good_posture,
)
from velocity_kinematics.sim.base import SimBase

DT = 0.004  # s
SPEED = 0.2  # m/s
DIRECTIONS = [np.array([np.cos(angle), np.sin(angle), 0.0]) for angle in np.arange(8) * np.pi / 4]
POOR_BASE = {"lag": 0.1, "slip": 0.03, "odometry_rate": 50}
WIDTH = 0.5  # m, of a cart.
CARTS = {"box": '<box size="0.6 0.5 0.3"/>', "round": '<cylinder radius="0.25" length="0.3"/>'}
_FOLDER = tempfile.TemporaryDirectory()


@cache
def on_cart(name, shape="box"):
    """An arm on a cart that is 0.3 m high, as a chain from the floor under it; and its file."""
    arm, _ = arm_and_urdf(name)
    robot = ElementTree.fromstring(ElementTree.tostring(arm.robot.element))
    cart = f"""<robot><link name="cart">
        <collision><origin xyz="0 0 0.15"/><geometry>{CARTS[shape]}</geometry></collision></link>
        <joint name="on_cart" type="fixed">
        <parent link="cart"/><child link="{arm.robot.root}"/><origin xyz="0.1 0 0.3"/></joint></robot>"""
    robot.extend(ElementTree.fromstring(cart))
    urdf = Path(_FOLDER.name) / f"{name}_{shape}.urdf"
    urdf.write_bytes(ElementTree.tostring(robot))
    return Chain.from_urdf_file(urdf, "cart", arm.tip), urdf


class Drive:
    """A closed loop with an ideal arm. Row k of `q` is the true posture after k steps."""

    def __init__(self, robot, start=None, lag=0.0, slip=0.0, odometry_rate=1 / DT, servo=None, **options):
        start = good_posture(robot) if start is None else np.array(start, float)
        self.robot, self.servo = robot, servo or Servo(robot, **options)
        self.base = SimBase(robot.mobile_base, start[:3], lag, slip)
        self._every, self.odometry = round(1 / (odometry_rate * DT)), start[:3]
        self.q, self.steps = [start], []

    def go(self, command, seconds, until=lambda step: False):
        for _ in range(round(seconds / DT)):
            if len(self.steps) % self._every == 0:
                self.odometry = self.base.place
            step = self.servo.step(np.append(self.odometry, self.q[-1][3:]), command, DT)
            self.base.command(step.base_twist)
            self.q.append(np.append(self.base.advance(DT), step.position[3:]))
            self.steps.append(step)
            if until(step):
                break
        return self

    @property
    def twists(self):
        return np.array([np.zeros(3), *(step.base_twist for step in self.steps)])

    def base_loads(self):
        """The largest share of any of the base's four limits that was used."""
        base, twists = self.robot.mobile_base, self.twists
        changes = np.diff(twists, axis=0) / DT
        sizes = [size for each in (twists, changes) for size in (np.hypot(*each.T[:2]), np.abs(each[:, 2]))]
        limits = base.max_speed, base.max_turn_rate, base.max_acceleration, base.max_turn_acceleration
        return max(size.max() / limit for size, limit in zip(sizes, limits, strict=True))

    def along(self, direction, tip=None):
        """How far the tool went, how far it was off its line and turned at most, and the arm's least room."""
        chain, q = self.robot.chains[tip or self.robot.tips[0]], np.array(self.q)
        poses, limits = chain.pose(q), chain.limits
        moved = poses[:, :3, 3] - poses[0, :3, 3]
        return {
            "distance": moved[-1] @ direction,
            "off": np.linalg.norm(np.cross(moved, direction), axis=1).max(),
            "turn": Rotation.from_matrix(poses[:, :3, :3] @ poses[0, :3, :3].T).magnitude().max(),
            "sideways": np.abs(self.twists[:, 1]).max(),
            "base load": self.base_loads(),
            "to a limit": np.minimum(limits.upper - q, q - limits.lower)[:, ~np.array(chain.prismatic)].min(),
            "margin": min(analyze(chain.without_base, each[3:]).margin for each in q[::50]),
        }


def travel(robot, direction, start=None, metres=2.0, **plant):
    """The hand goes straight, and then the servo brakes."""
    drive = Drive(robot, start, **plant).go(TwistCommand(SPEED * direction), metres / SPEED)
    share = drive.along(direction)["distance"] / metres
    return {**drive.go(None, 1.5).along(direction), "share": share, "rests": drive.servo.at_rest}


def arrive(robot, way, start=None, **plant):
    """A pose this far away. The error is the true one, a second after the servo has said that it is there."""
    drive = Drive(robot, start, **plant)
    goal = robot.pose(drive.q[0])
    goal[:3, 3] += way
    drive.go(
        PoseCommand(goal), 8.0 + 5.0 * np.linalg.norm(way), lambda step: step.status.name == "POSE_REACHED"
    )
    status = drive.steps[-1].status.name
    drive.go(PoseCommand(goal), 1.0)
    return {"error": np.linalg.norm(robot.pose(drive.q[-1])[:3, 3] - goal[:3, 3]), "status": status}


def near(robot, direction, start=None):
    """The hand moves 5 cm. The result is how far the base moves, in m and in rad."""
    drive = Drive(robot, start).go(TwistCommand(0.1 * direction), 0.5).go(None, 0.3)
    return np.abs(np.array(drive.q)[:, :3] - drive.q[0][:3]).max()


def doorway(name, kind, shape="box", aside=0.15, direction=1.0, **plant):
    """A wall 1.4 m away has a gap 0.2 m wider than the base, and `aside` m off the base's line."""
    from scenarios.contact_judge import Judge

    arm, urdf = on_cart(name, shape)
    robot, x, half = arm.on_base(MobileBase(kind)), 1.4 * direction, 0.5 * WIDTH + 0.1
    walls = [Box(f"wall {side}", (x, aside + side * (half + 1.5), 1.0), (0.1, 3.0, 2.0)) for side in (-1, 1)]
    model = CollisionModel(robot, PACKAGES)
    for each in (*walls, Plane("floor", (0, 0, 0), (0, 0, 1))):
        model.add(each)
    way = np.array([direction, 0.0, 0.0])
    drive = Drive(robot, collisions=model, **plant).go(TwistCommand(SPEED * way), 2.4 / SPEED)

    judge, gap = Judge(arm, urdf, PACKAGES), np.inf
    judge.moving = range(len(judge.links))
    for q in drive.q[::10]:  # The walls as the base sees them.
        back = Rotation.from_euler("z", -q[2])
        judge.set_scene(
            [Box(w.name, back.apply(w.centre - (*q[:2], 0)), w.size, (0, 0, -q[2])) for w in walls]
        )
        gap = min(gap, judge.gap(q[3:]))
    return {**drive.along(way), "gap": gap, "beyond": direction * (drive.q[-1][0] - x)}
