"""Wiping, drawers, doors and pegs in MuJoCo, under a `JobServo` with its default settings.

The force sensor has noise. `delay` is the drives' dead time. Figures are in m, rad, s and N.
"""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from scenarios.arms import load
from scenarios.physics import DT, STARTS, Rig, X, Y, Z
from velocity_kinematics import JobServo, JobSettings, Status, TwistCommand
from velocity_kinematics.sim.drives import DRIVES

NOISE = np.repeat([0.005, 0.1], 3)  # N·m and N
SPEED, FORCE = 0.05, 10.0
PRESLIDING = 0.001  # m of sliding over which friction builds up.
# These bodies touch only each other, and are about as hard as MuJoCo allows.
HARD = 'contype="2" conaffinity="2" solref="0.004 1" solimp="0.99 0.99 0.001"'
DRY = 'solreffriction="0.004 1" solimpfriction="0.99 0.99 0.001"'  # Friction that does not creep.


class ContactRig(Rig):
    """The tool holds the body "part" of `bodies`: MJCF in base axes, with its origin at the tool point."""

    def __init__(self, name, drives, bodies, delay=0.004, seed=0, **settings):
        self.origin = load(name).pose(STARTS[name])[:3, 3]
        scene = f'<mujoco><worldbody><frame pos="{text(self.origin)}">{bodies}</frame></worldbody></mujoco>'
        with tempfile.TemporaryDirectory() as folder:
            (file := Path(folder) / "scene.xml").write_text(scene, encoding="utf-8")
            options = {"job_settings": JobSettings(**settings)}
            drives = replace(DRIVES[drives], dead_time=delay)
            super().__init__(name, drives, JobServo, options, scene=file, held="part", noise=1e-5, seed=seed)
        self.random, self.wrenches, self.sign = np.random.default_rng(seed), [], 1.0
        self.work(None, 0.1)

    def work(self, command, seconds, press=None, each_step=lambda: None):
        """Returns the true wrenches meanwhile, in base axes."""
        first = len(self.wrenches)
        for _ in range(round(seconds / DT)):
            wrench = self.arm.wrench()
            self.servo.feel(self.sign * wrench + self.random.normal(0.0, NOISE), self.chain.tip)
            if press is not None:
                self.servo.press(press)
            each_step()
            self.steps.append(step := self.servo.step(self.reading, command, DT))
            self.reading = self.arm.step(step.position, DT)
            self.postures.append(self.arm.q)
            self.wrenches.append((wrench.reshape(2, 3) @ self.chain.pose(self.arm.q)[:3, :3].T).ravel())
        return np.array(self.wrenches[first:])

    @property
    def moved(self):
        return self.chain.pose(self.arm.q)[:3, 3] - self.origin

    @property
    def peak(self):
        return np.linalg.norm(np.array(self.wrenches)[:, 3:], axis=1).max()

    @property
    def status(self):
        return self.steps[-1].status


def text(numbers):
    return " ".join(f"{each:.9g}" for each in numbers)


def ball_over(surface):
    """A ball of 1 cm radius about the tool point, without friction."""
    ball = f'<geom size="0.01" mass="0.2" condim="1" priority="1" {HARD}/>'
    return f'<body name="part" gravcomp="1"><freejoint/>{ball}</body>{surface}'


def slab(slope, gap=0.001, length=1.0):
    """It rises along y by `slope`, and ends `length` from the tool."""
    box = f'<geom type="box" size="0.2 {length} 0.05" pos="0 0 {-0.06 - gap}" {HARD}/>'
    return f'<frame euler="{np.degrees(slope)} 0 0">{box}</frame>'


def dome(radius, slope):
    """A cylinder along x, which rises along y by `slope` where the tool lands."""
    centre = (radius + 0.011) * np.array([0.0, np.sin(slope), -np.cos(slope)])
    return f'<geom type="cylinder" size="{radius} 0.2" pos="{text(centre)}" zaxis="1 0 0" {HARD}/>'


def landed(name, drives, surface, friction, **options):
    """A rig that presses on the surface; and a function that wipes it along y.

    MuJoCo's own sliding friction makes a pressed tool hop, so Coulomb's is applied as a force.
    """
    rig, normal_forces, bristle = ContactRig(name, drives, ball_over(surface), **options), [], np.zeros(3)

    def rub():
        force = sum((each.force for each in rig.arm.contacts() if "part" in each.names), np.zeros(3))
        normal_forces.append(np.linalg.norm(force))
        bristle[:] += rig.arm.data.qvel[-6:-3] * DT / PRESLIDING
        bristle[:] /= max(np.linalg.norm(bristle), 1.0)
        rig.arm.push(-friction * normal_forces[-1] * bristle)

    def along(speed, seconds):
        rig.work(TwistCommand(speed * Y), seconds, -FORCE * Z, rub)
        return np.array(normal_forces[-round(seconds / DT) :])

    for _ in range(10):
        if np.ptp(forces := along(0.0, 0.3)) < 0.1 * FORCE < forces.min():
            break
    return rig, along


def wipe(name, drives, slope=0.0, friction=0.5, radius=None, seconds=3.0, **options):
    """10 N and 5 cm/s, there and a third of the time back. With a `radius`, the surface is curved."""
    surface = dome(radius, slope) if radius else slab(slope)
    rig, along = landed(name, drives, surface, friction, **options)
    landing, rig.wrenches = rig.peak, []
    there, way = along(SPEED, seconds), rig.moved[1]
    forces = np.append(there, along(-SPEED, seconds / 3))
    figures = {"contact": np.mean(forces > 0.0), "peak": rig.peak, "least": forces.min(), "landing": landing}
    return figures | {"way": way, "faults": rig.faults}


def edge(name, drives, **options):
    """A wipe runs off the end of a table."""
    rig, along = landed(name, drives, slab(0.0, length=0.04), 0.3, **options)
    height = rig.moved[2]
    along(SPEED, 4.0)
    return {"sunk": height - rig.moved[2], "given_up": rig.status is Status.PRESS_FAILED}


def drawer(name, drives, askew=5.0, friction=5.0, guided=False, travel=1.0, seconds=6.0, **options):
    """Pulled along y, while its rail is `askew` by some degrees. The tool complies, or is guided along x."""
    axis = Rotation.from_euler("z", askew, degrees=True).apply(Y)
    rail = f'<joint type="slide" axis="{text(axis)}" frictionloss="{friction}" {DRY} range="-1 {travel}"/>'
    body = f'<body name="part">{rail}<geom size="0.01" mass="2" {HARD}/></body>'
    rig = ContactRig(name, drives, body, guide_axes=("x",), **options)
    rig.servo.guide() if guided else rig.servo.comply()
    rig.work(TwistCommand(SPEED * Y), seconds)
    return {
        "way": rig.moved @ axis,
        "peak": rig.peak,
        "jammed": rig.status is Status.JAMMED,
        "faults": rig.faults,
    }


def door(name, drives, frame="tool", width=0.4, friction=0.5, seconds=6.0, **options):
    """Pulled at right angles to the closed door, in the axes of the tool or of the base."""
    hinge = f'<joint pos="{text(-width * X)}" axis="0 0 1" frictionloss="{friction}" {DRY}/>'
    leaf = f'<geom type="box" size="{width / 2} 0.01 0.2" pos="{text(-width / 2 * X)}" mass="3" {HARD}/>'
    rig = ContactRig(name, drives, f'<body name="part">{hinge}{leaf}</body>', **options)
    rig.servo.comply()
    rig.work(TwistCommand(SPEED * (Y @ rig.start[:3, :3] if frame == "tool" else Y), frame=frame), seconds)
    return {"angle": rig.arm.data.qpos[-1], "peak": rig.peak, "faults": rig.faults}


def peg(name, drives, off=0.0015, tilt=2.0, heading=0.0, friction=0.3, comply=True, seconds=15.0, **options):
    """A square peg of 20 mm ends 40 mm below the tool point. Its hole is 35 mm deep.

    The hole has 0.25 mm of play and a chamfer of 3 mm. It is `off` toward `heading`; `tilt` is in degrees.
    """
    touch, half, chamfer = f'friction="{friction}" {HARD}', 0.010125, 0.003
    part = f'<geom type="box" size="0.01 0.01 0.03" pos="0 0 -0.01" mass="0.2" {touch}/>'
    side = chamfer / np.sqrt(2.0)
    wall = (
        f'<geom type="box" size="0.01 0.03 0.02" pos="{half + 0.01} 0 {-0.02 - chamfer}" {touch}/>'
        f'<geom type="box" size="{side} 0.03 {side}" pos="{half + chamfer} 0 {-chamfer}" euler="0 45 0" '
        f"{touch}/>"
    )
    hole = "".join(f'<frame euler="0 0 {turn}">{wall}</frame>' for turn in (0, 90, 180, 270))
    hole += f'<geom type="box" size="0.03 0.03 0.01" pos="0 0 -0.045" {touch}/>'
    toward = np.array([np.cos(heading), np.sin(heading), 0.0])
    mouth = f'pos="{text(off * toward - 0.041 * Z)}" axisangle="{text(np.cross(Z, toward))} {tilt}"'
    bodies = f'<body name="part" gravcomp="1"><freejoint/>{part}</body><frame {mouth}>{hole}</frame>'
    rig, time = ContactRig(name, drives, bodies, **options), np.inf
    rig.servo.comply(comply)
    while len(rig.steps) * DT < seconds and time == np.inf and rig.status is not Status.JAMMED:
        rig.work(None, 0.1, -FORCE * Z)
        if -rig.moved[2] > 0.031:
            time = len(rig.steps) * DT
    figures = {"depth": -rig.moved[2] - 0.001, "time": time, "peak": rig.peak}
    return figures | {"jammed": rig.status is Status.JAMMED, "faults": rig.faults}


def bump(name, drives, speed=0.1, inverted=False, **options):
    """A twist goes on and on into a hard table, at a slant. The sensor may have the wrong sign."""
    rig, way = ContactRig(name, drives, ball_over(slab(0.0, gap=0.02)), **options), np.array([0.0, 0.6, -0.8])
    rig.sign = -1.0 if inverted else 1.0
    forces = np.linalg.norm(rig.work(TwistCommand(speed * way), 0.025 / speed + 2.5)[:, 3:], axis=1)
    aside = np.linalg.norm(np.cross(rig.moved, way))
    return {"peak": rig.peak, "force": forces[-round(0.5 / DT) :].max(), "aside": aside, "status": rig.status}


def hand(name, drives, grip=1000.0, **options):
    """A hand holds the guided tool by a spring, and moves by ±5 cm at up to 8 cm/s."""
    rig = ContactRig(name, drives, ball_over(""), **options)
    rig.servo.guide()

    def pull():
        rig.arm.push(grip * (0.05 * np.sin(1.6 * (len(rig.steps) * DT - 0.1)) * Y - rig.moved))

    rig.work(None, 4.0, each_step=pull)
    return {"peak": rig.peak, "faults": rig.faults}
