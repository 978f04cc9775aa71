"""The closed loop that the scenarios share.

A law is a function of a chain or a tree that returns `step(q_measured, command, dt) -> (position, velocity)`.
"""

from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from velocity_kinematics import Servo, ServoSettings

DT = 0.002  # s
ACCELERATION = 10.0  # rad/s²
SETTINGS = ServoSettings(max_acceleration=ACCELERATION, max_linear_speed=2.0, max_angular_speed=6.0)


class ServoSteps:
    """A servo as a law's `step`, and the statuses that it has given."""

    def __init__(self, servo):
        self.servo, self.statuses = servo, set()

    def __call__(self, q, command, dt):
        result = self.servo.step(q, command, dt)
        self.statuses.add(result.status)
        return result.position, result.velocity


def our_law(group, make=Servo, **settings):
    return ServoSteps(make(group, replace(SETTINGS, **settings)))


class Run:
    """An arm that follows its position command exactly. Row k of its history is its state at k × DT."""

    def __init__(self, law, chain, start):
        self.chain, self.step = chain, law(chain)
        self.q, self.velocity = np.array([start], dtype=float), np.zeros((1, len(start)))

    def play(self, commands, until=lambda q: False):
        """One step for each command."""
        q, velocity = [self.q[-1]], []
        for command in commands:
            position, rates = self.step(q[-1], command, DT)
            q.append(position)
            velocity.append(rates)
            if until(position):
                break
        self.q, self.velocity = np.vstack([self.q, q[1:]]), np.vstack([self.velocity, velocity])
        return self

    def go(self, command, seconds, until=lambda q: False):
        return self.play([command] * round(seconds / DT), until)

    @property
    def times(self):
        return DT * np.arange(len(self.q))

    def during(self, start, end=np.inf):
        return (start <= self.times) & (self.times <= end)

    def speed(self, start, end=np.inf):
        return np.abs(self.velocity[self.during(start, end)]).max()

    def last_speed(self, seconds):
        return np.abs(self.velocity[-round(seconds / DT) :]).max()

    def moved(self):
        positions = self.chain.pose(self.q)[:, :3, 3]
        return positions - positions[0]

    def turned(self):
        rotations = self.chain.pose(self.q)[:, :3, :3]
        return Rotation.from_matrix(rotations @ rotations[0].T).as_rotvec()

    def off_line(self, direction):
        off = np.linalg.norm(np.cross(self.moved(), direction), axis=1).max()
        return {"off": off, "turn": np.linalg.norm(self.turned(), axis=1).max()}


def steps_past_a_limit(run, max_jerk=np.inf):
    q, limits = run.q, run.chain.limits
    velocity = np.diff(q, axis=0, prepend=q[:1]) / DT
    acceleration = np.diff(velocity, axis=0, prepend=velocity[:1]) / DT
    past = (q > limits.upper) | (q < limits.lower) | (np.abs(velocity) > limits.velocity + 1e-9)
    past |= np.abs(acceleration) > ACCELERATION + 1e-6
    past[2:] |= np.abs(np.diff(run.velocity, 2, axis=0)) > max_jerk * (1 + 1e-6) * DT**2
    return np.count_nonzero(past.any(axis=1))
