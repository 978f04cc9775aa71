"""Scenarios on an arm with mass: MuJoCo at 1 kHz, under a servo at 250 Hz with its default settings.

The arm has settled under its own weight before the servo starts, and the servo is not told its setpoint.
Each scenario returns its figures for the true tool, in m, rad, s and N.
"""

import warnings

import numpy as np

from scenarios import hands
from scenarios.arms import PACKAGES, load
from velocity_kinematics import (
    Box,
    CollisionModel,
    PhysicsArm,
    Plane,
    PoseCommand,
    Servo,
    ServoSettings,
    Status,
    TrackCommand,
    TwistCommand,
    Workcell,
)

DT = 0.004
X, Y, Z = np.eye(3)
# With the tool pointing down, ahead of the base.
STARTS = {
    "arm6r": (0.0, -1.0, 1.6, 0.0, np.pi / 2 - 0.6, 0.0),
    "arm7r": (0.0, -1.0, 0.0, 1.7, 0.0, np.pi / 2 - 0.7, 0.0),
    "franka_panda": (0.0, -0.2, 0.0, -2.0, 0.0, 1.8, 0.785),
    "ur5e": (0.0, -1.6, 1.6, -np.pi / 2, -np.pi / 2, 0.0),
    "xarm6": (0.0, -0.3, -0.9, 0.0, 1.2, 0.0),
    "so101": (0.0, -0.3, 0.5, 1.1, 0.0),
}


class Rig:
    """`law` makes a `Servo`, or anything with its `step`, from the chain and the options."""

    def __init__(self, name, drives, law=Servo, options=None, **physics):
        self.chain = load(name)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # Links whose meshes are absent do not collide.
            self.arm = PhysicsArm(self.chain, STARTS[name], drives, package_dirs=PACKAGES, **physics)
        self.reading = self.arm.step(STARTS[name], 1.0)
        self.servo, self.start = law(self.chain, **(options or {})), self.chain.pose(self.arm.q)
        self.postures, self.steps, self.force = [], [], 0.0

    def go(self, command, seconds):
        """`command` may be a function of the servo's time. Returns the true pose of the tool."""
        for _ in range(round(seconds / DT)):
            now = command(len(self.steps) * DT) if callable(command) else command
            self.steps.append(step := self.servo.step(self.reading, now, DT))
            self.reading = self.arm.step(step.position, DT)
            self.postures.append(self.arm.q)
            if self.arm.data.ncon:
                self.force = max([self.force, *(np.linalg.norm(each.force) for each in self.arm.contacts())])
        return self.chain.pose(self.arm.q)

    @property
    def faults(self):
        return sum(step.status.brakes for step in self.steps)


def table(name, drives, speed=0.1, along=0.0, law=Servo, **physics):
    """Down onto a known table 0.12 m below the hand. With `along`, it also slides outward at that speed."""
    chain = load(name)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        model = CollisionModel(chain, PACKAGES)
    x, y, z = chain.pose(STARTS[name])[:3, 3]
    outward = np.array([x, y, 0.0]) / np.hypot(x, y)
    middle, size = np.array([x, y, z - 0.5]) + 0.1 * outward, (0.5, 0.5, 0.1)
    model.add(Box("table", middle, size))

    def gap(q):
        return min(each.distance for each in model.contacts(q, 0.5) if "table" in each.names)

    model.add(top := Box("table", middle + (gap(STARTS[name]) - 0.12) * Z, size))
    settings = ServoSettings(max_linear_speed=0.5, on_limit="slide" if along else "stop")
    rig = Rig(name, drives, law, {"settings": settings, "collisions": model}, shapes=[top], **physics)
    rig.go(TwistCommand(along * outward - speed * Z), 0.12 / speed + 1.5)
    rig.go(None, 0.5)
    gaps = [gap(q) for q in rig.postures[::25]]
    return {"force": rig.force, "least_gap": min(gaps), "gap": gaps[-1], "faults": rig.faults}


def arrive(name, drives, law=Servo, seconds=5.0, **physics):
    """To the pose of another posture, 0.27 m away, or half of its size for a small arm."""
    rig = Rig(name, drives, law, **physics)
    start, chain = np.array(STARTS[name]), rig.chain
    way = np.linalg.pinv(chain.hybrid_jacobian(start)[3:]) @ (0.3 * X + 0.9 * Y + 0.2 * Z)
    poses = chain.pose(start + np.outer(np.linspace(0.0, 0.5, 200), way))
    target = poses[np.abs(hands.distances(poses, poses[0])[0] - min(0.27, 0.5 * chain.size)).argmin()]
    off, turn = hands.distances(rig.go(PoseCommand(target), seconds)[None], target)
    reached = [index for index, step in enumerate(rig.steps) if step.status is Status.POSE_REACHED]
    claimed = hands.distances(chain.pose(np.array(rig.postures)[reached or [-1]]), target)[0]
    last = [step.position for step in rig.steps[-round(1.0 / DT) :]]
    return {
        "off": off[0],
        "turn": turn[0],
        "claimed": claimed.max() if reached else np.inf,
        "time": reached[0] * DT if reached else np.inf,
        "hunting": np.ptp(last, axis=0).max(),
        "faults": rig.faults,
    }


def nudge(name, drives, law=Servo, **physics):
    """Eight sideways nudges of 5 mm/s for 0.5 s, 50 mm above a workcell's plane."""
    floor = Plane("floor", load(name).pose(STARTS[name])[:3, 3] - 0.05 * Z, Z)
    rig = Rig(name, drives, law, {"workcell": Workcell([floor])}, **physics)
    height, first = rig.go(None, 1.0)[2, 3], len(rig.postures)
    for sign in (1, 1, -1, -1) * 2:
        rig.go(TwistCommand(0.005 * sign * Y), 0.5)
        rig.go(None, 0.5)
    return {"off": np.abs(rig.chain.pose(rig.postures[first:])[:, 2, 3] - height).max(), "faults": rig.faults}


def loaded(name, drives, law=Servo, **physics):
    """After a move, the resting arm takes on 30 N, and then moves again. A fixed setpoint is the measure."""
    rig = Rig(name, drives, law, **physics)
    rig.go(TwistCommand(0.1 * Y), 0.3)
    height, setpoint = rig.go(None, 1.5)[2, 3], rig.steps[-1].position
    rig.arm.push(-30.0 * Z)
    sunk = height - rig.go(None, 1.5)[2, 3]
    moved = np.abs(rig.steps[-1].position - setpoint).max()
    rig.go(TwistCommand(-0.02 * Y), 0.3)
    later = height - rig.go(None, 1.0)[2, 3] - sunk
    return {"sunk": sunk, "setpoint_moved": moved, "sunk_later": abs(later), "faults": rig.faults}


def recover(name, drives, **physics):
    """Six times over, the servo moves the arm to and fro, and is made to forget its command."""
    rig = Rig(name, drives, **physics)
    heights = []
    for _ in range(6):
        for speed in (0.05, -0.05):
            rig.go(TwistCommand(speed * Y), 0.2)
        heights.append(rig.go(None, 1.1)[2, 3])
        rig.servo.reset()
    return {"off": np.ptp(heights), "faults": rig.faults}


def stream(name, drives, law=Servo, seconds=5.0, seed=0, **physics):
    """A hand's poses at 90 Hz, by up to 5 cm and 0.15 rad. The servo is told of the drives' lag."""
    rig, rng = Rig(name, drives, law, seed=seed, **physics), np.random.default_rng(seed)
    delay = rig.arm.drives.lag + rig.arm.drives.dead_time
    rig.servo.settings = ServoSettings(arm_delay=delay)
    rig.go(None, 1.0)  # An arm that sags dips once, and the stream starts from there.
    rig.start, rig.postures = rig.chain.pose(rig.arm.q), []
    motion, times = hands.sines(rng, 0.15, 0.05, (0.2, 0.5)), DT * np.arange(round(seconds / DT))
    samples = hands.samples(motion, rig.start, 90, seconds, rng)
    commands = hands.newest(
        [(arrival, TrackCommand(pose, stamp + 1.0)) for arrival, pose, stamp in samples], times
    )
    for (command,) in commands:
        rig.go(command, DT)
    off, turn = hands.distances(rig.chain.pose(rig.postures), hands.displaced(rig.start, motion(times + DT)))
    return {"off": hands.rms(off), "turn": hands.rms(turn), "faults": rig.faults}
