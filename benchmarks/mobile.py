"""An arm on wheels: the scenarios, and its travel beside the holistic controller of Robotics Toolbox."""

from importlib.util import find_spec
from itertools import product

import numpy as np
from moving import timed
from rich.table import Table

from scenarios.arms import is_present
from scenarios.mobile import DIRECTIONS, POOR_BASE, SPEED, Drive, arrive, doorway, near, on_cart, travel
from velocity_kinematics import MobileBase, Servo, ServoStep, Status, TwistCommand
from velocity_kinematics.model.mobile_base import KINDS

ARMS = [name for name in ("arm7r", "franka_panda", "ur5e", "abb_irb120") if is_present(name)]
METRES = 2.0


def scenario_table():
    columns = (
        "share",
        "off, mm",
        "poor base: off, mm",
        "pose, mm",
        "near, mm",
        "doorway: gap, mm",
        "σ / length",
    )
    table = Table("arm", "base", *columns, "base's limits", title="The worst of eight directions")
    for name, kind in product(ARMS, KINDS):
        robot = on_cart(name)[0].on_base(MobileBase(kind))
        ideal, poor = ([travel(robot, each, **plant) for each in DIRECTIONS] for plant in ({}, POOR_BASE))
        doors = [
            doorway(name, kind, shape, aside, **POOR_BASE)
            for shape, aside in (("box", 0.15), ("round", -0.15))
        ]
        metres = (
            max(each["off"] for each in ideal),
            max(each["off"] for each in poor),
            max(arrive(robot, each, **POOR_BASE)["error"] for each in DIRECTIONS[::3]),
            max(near(robot, each) for each in DIRECTIONS),
            min(each["gap"] * (each["beyond"] > 0.5) for each in doors),
        )
        table.add_row(
            name,
            kind,
            f"{min(each['share'] for each in ideal + poor):.1%}",
            *(f"{1e3 * each:.3f}" for each in metres),
            f"{min(each['margin'] for each in ideal + poor):.2f}",
            f"{max(each['base load'] for each in ideal + poor):.0%}",
        )
    return table


class Peer:
    """The holistic controller in a servo's place. Its target runs along the line, or stands at its end."""

    def __init__(self, robot, urdf, running):
        from peers.holistic import Holistic

        self._robot, self._law, self._running = robot, Holistic(robot, urdf), running
        self._start, self._time = None, 0.0 if running else np.inf

    def step(self, q, command, dt):
        self._start, self._time = self._robot.pose(q) if self._start is None else self._start, self._time + dt
        target = self._start.copy()
        target[:3, 3] += command.linear * min(self._time, METRES / SPEED)
        rates = self._law.rates(q, target)
        return ServoStep(q + rates * dt, rates, 1.0, Status.OK, base_twist=rates[:3])


def peer_table():
    table = Table(
        "law", "base", "share", "off, mm", "base's limits", "µs a step", title="arm7r, on an ideal base"
    )
    arm, urdf = on_cart("arm7r")
    laws = {"ours": Servo}
    if find_spec("roboticstoolbox"):
        laws["holistic, running target"] = lambda robot: Peer(robot, urdf, True)
        laws["holistic, goal at the end"] = lambda robot: Peer(robot, urdf, False)
    for kind, (name, law) in product(KINDS, laws.items()):
        robot, results, seconds = arm.on_base(MobileBase(kind)), [], []
        for direction in DIRECTIONS:
            drive = Drive(robot, servo=law(robot))
            drive.servo.step = timed(drive.servo.step, seconds)
            results.append(drive.go(TwistCommand(SPEED * direction), METRES / SPEED).along(direction))
        table.add_row(
            name,
            kind,
            f"{min(each['distance'] for each in results) / METRES:.1%}",
            f"{1e3 * max(each['off'] for each in results):.3f}",
            f"{max(each['base load'] for each in results):.0%}",
            f"{1e6 * np.mean(seconds):.0f}",
        )
    return table
