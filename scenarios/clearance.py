"""The scenarios that measure clearance. The tests run a few of each, and `./run bench contract` many.

Each takes a `Cell`, a random generator and changes to the settings, and returns figures in m, rad and s.
"""

import warnings
from functools import cache, partial

import numpy as np
from scipy.spatial.transform import Rotation

from scenarios.arms import PACKAGES, arm_and_urdf
from scenarios.contact_judge import Judge, random_posture
from scenarios.run import DT, Run, our_law, steps_past_a_limit
from scenarios.starts import NoStartError, unit
from scenarios.two_tips import two_arms
from velocity_kinematics import (
    Ball,
    Box,
    CollisionModel,
    JogCommand,
    Points,
    Servo,
    Status,
    TwistCommand,
    analyze,
)

X, Y, Z = np.eye(3)
STILL = np.zeros(3)
JUDGED_EVERY = 5  # Steps. In 10 ms no link passes through a margin and comes out again.
TRIES = 20_000


class Cell:
    """An arm, our model of it, and the judge, with one scene."""

    def __init__(self, arm, urdf, package_dirs=()):
        self.arm, self.judge = arm, Judge(arm, urdf, package_dirs)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            self.model = CollisionModel(arm, package_dirs)

    def set_scene(self, shapes, told=None):
        """The servo is `told` of other shapes where they stand for the judge's."""
        for name in self.model.scene:
            self.model.remove(name)
        for shape in shapes if told is None else told:
            self.model.add(shape)
        self.judge.set_scene(shapes)

    def is_free(self, q):
        return not self.judge.touching(q, 0.012, 0.025)

    def free_posture(self, rng):
        return first(q for _ in range(TRIES) if self.is_free(q := random_posture(self.arm, rng)))

    def furnish(self, rng):
        """A table under the base, and three boxes within reach."""
        size, shoulder = self.arm.size, self.arm.joint_origins(np.zeros(len(self.arm.joint_names)))[0]
        while True:
            shapes = [Box("table", (*shoulder[:2], -0.08), (3 * size, 3 * size, 0.1))]
            for number in range(3):
                angle, radius, height = rng.uniform((-np.pi, 0.45, 0.1), (np.pi, 0.8, 0.7))
                centre = shoulder + size * np.array([radius * np.cos(angle), radius * np.sin(angle), height])
                shapes.append(
                    Box(f"box{number}", centre, size * rng.uniform(0.08, 0.25, 3), rng.uniform(-1, 1, 3))
                )
            self.set_scene(shapes)
            if any(self.is_free(random_posture(self.arm, rng)) for _ in range(40)):
                return

    def run(self, start, **settings):
        return Run(partial(our_law, make=partial(Servo, collisions=self.model), **settings), self.arm, start)

    def contacts(self, run):
        """The share of the run in which the judge sees contact."""
        return np.mean([bool(self.judge.touching(q)) for q in run.q[::JUDGED_EVERY]])


@cache
def cell(name):
    return Cell(*arm_and_urdf(name), PACKAGES)


def _passed(run):
    return steps_past_a_limit(run, run.step.servo.limits.jerk)


def first(candidates):
    for found in candidates:
        return found
    raise NoStartError("this arm has no start for the scenario")


def line_from(arm, start, motion, count=20):
    """Postures that carry the tool along a straight line, clear of limits and singularities; or `None`."""
    postures = [start]
    for _ in range(count):
        q = postures[-1]
        inside = (q > arm.limits.lower + 0.15).all() and (q < arm.limits.upper - 0.15).all()
        if not inside or analyze(arm, q).margin < 0.12:
            return None
        postures.append(q + np.linalg.pinv(arm.hybrid_jacobian(q)) @ np.r_[STILL, motion / count])
    return postures


def crash(cell, rng, seconds=8, **settings):
    cell.furnish(rng)
    run = cell.run(cell.free_posture(rng), **settings)
    for second in range(seconds):
        if second % 2:
            run.go(JogCommand(1.5 * rng.uniform(-1.0, 1.0, len(run.q[0]))), 1.0)
        else:
            run.go(TwistCommand(0.5 * unit(rng.normal(size=3)), 2.0 * unit(rng.normal(size=3))), 1.0)
    speed = np.linalg.norm(run.velocity, axis=1).mean()
    return {
        "contacts": cell.contacts(run),
        "passed": _passed(run),
        "speed": speed,
        "braked": Status.COLLISION in run.step.statuses,
    }


def free(cell, rng, lines=10, **settings):
    """Each line is as long as it stays free, up to 1 rad, so that most end at the edge of what is allowed."""
    cell.furnish(rng)
    arrived = []
    while len(arrived) < lines:
        start = cell.free_posture(rng)
        direction, length = unit(random_posture(cell.arm, rng) - start), 0.0
        while (
            length < 1.0 and _inside(cell.arm, q := start + (length + 0.01) * direction) and cell.is_free(q)
        ):
            length += 0.01
        if length > 0.2:

            def there(q, start=start, direction=direction, length=length):
                return (q - start) @ direction >= length - 0.005

            run = cell.run(start, **settings).go(JogCommand(direction), length + 1.5, there)
            arrived.append(there(run.q[-1]))
    return {"arrived": np.mean(arrived)}


def _inside(arm, q):
    return (q > arm.limits.lower + 0.05).all() and (q < arm.limits.upper - 0.05).all()


def over_table(cell, rng, drop, along=STILL, flat=False):
    """A start from which the tool's end of the arm goes down `drop` m onto a table, and then `along` it."""
    arm, judge = cell.arm, cell.judge
    for _ in range(TRIES):
        start = random_posture(arm, rng)
        for _ in range(6 * (flat and arm.pose(start)[2, 2] < -0.8)):
            tilt = np.cross(arm.pose(start)[:3, 2], -Z)
            start = start + np.linalg.pinv(arm.hybrid_jacobian(start)) @ np.r_[tilt, STILL]
        down = (
            line_from(arm, start, -(drop + 0.01) * Z)
            if arm.pose(start)[2, 2] < (-0.99999 if flat else -0.5)
            else None
        )
        on = down and line_from(arm, down[-1], along)
        judge.set_scene([])
        if not on or not all(map(cell.is_free, [*down, *on][::3])):
            continue
        centre = arm.pose(start)[:3, 3] + 0.5 * along
        judge.set_scene([Box("table", (*centre[:2], -2.05), (0.55, 0.55, 0.1))])
        gaps = judge.gaps(start)
        lowest = min(gaps, key=gaps.get)
        table = Box("table", (*centre[:2], gaps[lowest] - drop - 2.05), (0.55, 0.55, 0.1))
        judge.set_scene([table])
        # Nothing but the hand may meet the table on the way.
        if all(
            abs(judge.gap(q) - (drop - (drop + 0.01) * step / 20)) < 0.002
            for step, q in [(0, start), (16, down[16])]
        ):
            lifted = line_from(arm, down[16], along)
            if lifted and all(abs(judge.gap(q) - judge.gap(lifted[0])) < 0.002 for q in lifted[::5]):
                return start, table
    raise NoStartError("this arm has no start above a table")


def approach(cell, rng, speed=0.5, as_points=False, **settings):
    start, table = over_table(cell, rng, drop := min(0.15, 0.25 * cell.arm.size))
    across = np.linspace(-0.5, 0.5, 220) * table.size[0]  # 48,400 points, 2.5 mm apart.
    top = np.stack(np.meshgrid(across, across, [0.5 * table.size[2]]), axis=-1) + table.centre
    cell.set_scene([table], [Points("table", top)] if as_points else None)
    run = cell.run(start, **settings).go(TwistCommand(-speed * Z, STILL), drop / speed + 1.5)
    rest, gap, lowest = np.abs(run.velocity[-100:]).max(), cell.judge.gap(run.q[-1]), run.moved()[-1, 2]
    run.go(TwistCommand(0.1 * Z, STILL), 1.0)
    return {
        "speed": rest,
        "gap": gap,
        "off": run.off_line(Z)["off"],
        "back": run.moved()[-1, 2] - lowest,
        "passed": _passed(run),
    }


def cloud(cell, rng, speed=0.5, **settings):
    return approach(cell, rng, speed, as_points=True, **settings)


def slide(cell, rng, flat=False, **settings):
    """`flat` first turns the tool to point straight down, so that its face meets the table's."""
    angle = rng.uniform(-np.pi, np.pi)
    direction = np.cos(angle) * X + np.sin(angle) * Y
    start, table = over_table(cell, rng, 0.05, 0.24 * direction, flat)
    cell.set_scene([table])
    run = cell.run(start, on_limit="slide", **settings).go(TwistCommand(0.08 * (direction - Z), STILL), 3.0)
    rotations = cell.arm.pose(run.q)[:, :3, :3]
    gaps = [cell.judge.gap(q) for q in run.q[round(2.0 / DT) :: 50]]
    acceleration = np.diff(run.velocity[round(1.5 / DT) :], axis=0) / DT
    return {
        "share": run.moved()[-1] @ direction / 0.24,
        "least_gap": min(gaps),
        "gap": max(gaps),
        "turn": Rotation.from_matrix(rotations @ rotations[0].T).magnitude().max(),
        "roughness": np.sqrt((acceleration**2).mean()),
        "passed": _passed(run),
    }


def dodge(cell, rng, **settings):
    """The ball stands beside the elbow's way, where the elbow's swing can take it past."""
    arm, judge = cell.arm, cell.judge
    for _ in range(TRIES):
        start, direction = random_posture(arm, rng), unit(rng.normal(size=3))
        cell.set_scene([])
        if not (way := line_from(arm, start, 0.3 * direction)) or not all(map(cell.is_free, way[::2])):
            continue
        swing = np.linalg.svd(arm.hybrid_jacobian(way[12]))[2][-1] * rng.choice([-1, 1])
        elbow, swung = arm.joint_origins([way[12], way[12] + 1e-3 * swing])[:, 3]
        for offset in np.arange(0.2, 0.05, -0.002):  # Until the elbow touches it, and then 3 cm more.
            judge.set_scene([Ball("ball", elbow + offset * unit(swung - elbow), 0.05)])
            if judge.touching(way[12]):
                break
        ball = Ball("ball", elbow + (offset - 0.03) * unit(swung - elbow), 0.05)
        cell.set_scene([ball])
        if cell.is_free(start) and _can_swing(cell, way[12], -swing):
            run = cell.run(start, **settings).go(TwistCommand(0.1 * direction, STILL), 3.0)
            return {
                "share": run.moved()[-1] @ direction / 0.3,
                "off": run.off_line(direction)["off"],
                "contacts": cell.contacts(run),
                "passed": _passed(run),
            }
    raise NoStartError("this arm has no line past a ball")


def _can_swing(cell, q, swing):
    """Whether self-motion alone takes the arm clear of the ball, within the limits."""
    for _ in range(20):
        null = np.linalg.svd(cell.arm.hybrid_jacobian(q))[2][-1]
        swing = null * np.sign(null @ swing)
        if not _inside(cell.arm, q := q + 0.04 * swing):
            return False
    return cell.is_free(q)


def clap(cell, rng, **settings):
    """Two hands are driven at each other, and then apart."""
    cell.set_scene([])
    (left, right), start = cell.arm.tips, two_arms()[1]
    run = cell.run(start + rng.uniform(-0.1, 0.1, len(start)), **settings)

    def apart():
        return cell.arm.pose(run.q[-1], left)[:3, 3] - cell.arm.pose(run.q[-1], right)[:3, 3]

    way, seconds = unit(apart()), np.linalg.norm(apart()) / 0.5 + 1.0
    run.go({left: TwistCommand(-0.25 * way, STILL), right: TwistCommand(0.25 * way, STILL)}, seconds)
    nearest, clearance = apart() @ way, run.step.servo.clearance
    run.go({left: TwistCommand(0.1 * way, STILL), right: TwistCommand(-0.1 * way, STILL)}, 1.0)
    return {
        "contacts": cell.contacts(run),
        "clearance": clearance,
        "back": apart() @ way - nearest,
        "passed": _passed(run),
    }
