"""Scenarios for a robot with two hands, for the tests and the benchmark. Figures are in m, rad and s."""

import numpy as np

from scenarios import hands, starts
from scenarios.run import DT, Run, steps_past_a_limit
from velocity_kinematics import HoldCommand, Tree, TwistCommand, bundled_urdf

HANDS = ("left_hand", "right_hand")
READY = np.array([0.0, 1.1, 0.0, -1.6, 0.0, 0.5, 0.0])  # Of one arm: the hand ahead, the elbow below.


def two_arms(base="base_link"):
    """The bundled robot, and a posture to work from. From "torso" on, its arms share no joint."""
    tree = Tree.from_urdf_file(bundled_urdf("two_arms"), base, HANDS)
    return tree, np.r_[np.zeros(len(tree.joint_names) - 2 * len(READY)), READY, READY]


def near(ready, rng):
    return ready + rng.uniform(-0.15, 0.15, len(ready))


def steady(command, seconds):
    return [command] * round(seconds / DT)


def along_line(run, tip, velocity, seconds):
    """The share of a line that a tip has drawn, and how far it has strayed from it."""
    poses = run.chain.pose(run.q[run.during(0.0, seconds)], tip)
    moved, direction = poses[:, :3, 3] - poses[0, :3, 3], starts.unit(velocity)
    share = moved[-1] @ direction / (np.linalg.norm(velocity) * seconds)
    return share, np.linalg.norm(np.cross(moved, direction), axis=1).max()


def both(law, tree, ready, rng):
    velocities = {tip: 0.05 * starts.unit(rng.normal(size=3)) for tip in tree.tips}
    command = {tip: TwistCommand(velocity) for tip, velocity in velocities.items()}
    run = Run(law, tree, near(ready, rng)).play(steady(command, 2.0))
    shares, offs = zip(*(along_line(run, tip, velocities[tip], 2.0) for tip in tree.tips), strict=True)
    return {"share": min(shares), "off": max(offs), "passed": steps_past_a_limit(run)}


def still(law, tree, ready, rng):
    (moving, resting), velocity = rng.permutation(tree.tips).tolist(), 0.05 * starts.unit(rng.normal(size=3))
    run = Run(law, tree, near(ready, rng)).play(steady({moving: TwistCommand(velocity)}, 2.0))
    poses = tree.pose(run.q, resting)
    distance, angle = hands.distances(poses, poses[0])
    share, _ = along_line(run, moving, velocity, 2.0)
    return {"share": share, "off": distance.max(), "turn": angle.max(), "passed": steps_past_a_limit(run)}


def alone(law, tree, ready, rng):
    """For arms that share no joint. One hand is pushed past full reach while the other draws a line."""
    (pushed, drawing), start = rng.permutation(tree.tips).tolist(), near(ready, rng)
    outward = starts.unit(tree.pose(start, pushed)[:3, 3] * (1.0, 1.0, 0.0))
    velocity = 0.03 * starts.unit(rng.normal(size=3))
    command = {pushed: TwistCommand(0.4 * outward), drawing: TwistCommand(velocity)}
    run = Run(law, tree, start).play(steady(command, 3.0))
    share, off = along_line(run, drawing, velocity, 3.0)
    blocked, _ = along_line(run, pushed, 0.4 * outward, 3.0)
    return {"share": share, "off": off, "pushed_share": blocked, "passed": steps_past_a_limit(run)}


def tray(law, tree, ready, rng, twists=4):
    """One hand holds on to the other, which is pushed to full stretch and then about, 2 s each way."""
    (leader, holder), commands = rng.permutation(tree.tips).tolist(), []
    for index in range(twists):
        linear, angular = (starts.unit(each) for each in rng.normal(size=(2, 3)))
        twist = TwistCommand(0.25 * linear, 0.8 * angular) if index else TwistCommand((0.4, 0.0, 0.0))
        commands += steady({leader: twist, holder: HoldCommand(leader)}, 2.0)
    run = Run(law, tree, near(ready, rng)).play(commands)
    carried = tree.pose(run.q, leader)
    grips = np.linalg.inv(carried) @ tree.pose(run.q, holder)
    distance, angle = hands.distances(grips, grips[0])
    travel = np.linalg.norm(np.diff(carried[:, :3, 3], axis=0), axis=1).sum()
    return {"off": distance.max(), "turn": angle.max(), "travel": travel, "passed": steps_past_a_limit(run)}
