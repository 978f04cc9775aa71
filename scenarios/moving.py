"""A ball of 8 cm radius is added 30 times a second, and moves in a straight line at a part of the arm.

Each scenario takes a `Cell`, a random generator and the ball's speed, and returns figures in m and s.
"""

import numpy as np

from scenarios import starts
from scenarios.clearance import TRIES, first
from scenarios.run import DT, steps_past_a_limit
from velocity_kinematics import Ball, Box, JogCommand, PoseCommand, Status, TwistCommand

RADIUS, RATE = 0.08, 30.0
FLIGHT = 0.6  # m from where the ball starts to the part.
SHOULDER = 0.22  # m by which its line misses the shoulder, which no arm can move.


class Flight:
    """The ball's centre is at `through` after `seconds`."""

    def __init__(self, through, velocity, seconds):
        self.velocity, self._start = velocity, through - velocity * seconds

    def ball(self, time):
        return Ball("ball", self._start + self.velocity * time, RADIUS)

    def told(self, model, commands, given):
        """Yields the commands, one for each step, and keeps the model's ball up to date."""
        sample = -1
        for step, command in enumerate(commands):
            if int(step * DT * RATE) > sample:
                sample = int(step * DT * RATE)
                model.add(self.ball(sample / RATE), self.velocity if given else None)
            yield command

    def touches(self, cell, q, time, gap=0.0):
        cell.judge.set_scene([self.ball(time)])
        return cell.judge.touching(q, 0.0, gap)


def place_of(arm, q, part):
    """The tool point, or the elbow: the joint that is furthest from the line from shoulder to tool."""
    tool, origins = arm.pose(q)[:3, 3], arm.joint_origins(q)[1:-2]
    offsets = np.linalg.norm(np.cross(origins - origins[0], tool - origins[0]), axis=1)
    return tool if part == "tool" else origins[offsets.argmax()]


def working_posture(cell, rng):
    cell.set_scene([])
    return first(q for _ in range(TRIES) if cell.is_free(q := starts.healthy_posture(cell.arm, rng)))


def aimed(cell, rng, q, part, speed):
    """A flight through the part, which meets no other link on its way there."""
    through, shoulder = place_of(cell.arm, q, part), cell.arm.joint_origins(q)[1]

    def is_fair(flight):
        if np.linalg.norm(np.cross(shoulder - through, flight.velocity)) < SHOULDER * speed:
            return False
        return not any(flight.touches(cell, q, time) for time in np.linspace(0.0, FLIGHT - 0.25, 8) / speed)

    flights = (Flight(through, speed * starts.unit(rng.normal(size=3)), FLIGHT / speed) for _ in range(TRIES))
    return first(filter(is_fair, flights))


def first_touch(cell, flight, run):
    """The first step at which the ball touches the arm, if there is one."""
    return next((k for k in range(0, len(run.q), 3) if flight.touches(cell, run.q[k], k * DT)), None)


def meet(cell, rng, part, speed, given):
    """The tool moves at 0.1 m/s, and the ball comes at where the part would be after 1 s."""
    seconds = FLIGHT / speed

    def attempts():
        for _ in range(100):
            twist = TwistCommand(0.1 * starts.unit(rng.normal(size=3)))
            commands = [None] * round((seconds - 1.0) / DT) + [twist] * round(1.5 / DT)
            free = cell.run(working_posture(cell, rng)).play(commands)
            if Status.OK in free.step.statuses and free.speed(seconds) > 0.01:
                flight = aimed(cell, rng, free.q[round(seconds / DT)], part, speed)
                run = cell.run(free.q[0]).play(flight.told(cell.model, commands, given))
                if (step := first_touch(cell, flight, run)) is not None:
                    yield run, step

    run, step = first(attempts())
    before, after = (place_of(cell.arm, q, part) for q in run.q[step - 1 : step + 1])
    return {
        "speed": np.linalg.norm(after - before) / DT,
        "reported": float(Status.INTRUSION in run.step.statuses),
        "passed": steps_past_a_limit(run),
    }


def evade(cell, rng, part, speed, given=False, **settings):
    """The ball passes through the part of an arm that holds its pose."""
    start = working_posture(cell, rng)
    flight, hold = aimed(cell, rng, start, part, speed), PoseCommand(cell.arm.pose(start))
    run = cell.run(start, evade=True, **settings)
    run.play(flight.told(cell.model, [hold] * round(2.6 * FLIGHT / speed / DT), given))
    touched, strayed = first_touch(cell, flight, run), np.linalg.norm(run.moved(), axis=1).max()
    cell.set_scene([])
    run.go(hold, 1.5)
    return {
        "untouched": float(touched is None),
        "strayed": strayed,
        "off": np.linalg.norm(run.moved()[-1]),
        "contacts": cell.contacts(run),
        "passed": steps_past_a_limit(run),
    }


def chase(cell, rng, seconds=4, **settings):
    """Among a table and three boxes, a ball and a box keep coming at an arm that evades under any command."""
    cell.furnish(rng)
    start = cell.free_posture(rng)
    run, phases = cell.run(start, evade=True, **settings), rng.uniform(0.0, np.pi, (2, 3))

    def commands():
        for second in range(seconds):
            twist = TwistCommand(0.2 * starts.unit(rng.normal(size=3)))
            command = (PoseCommand(cell.arm.pose(start)), twist, JogCommand(rng.uniform(-1, 1, len(start))))[
                second % 3
            ]
            for step in range(round(1.0 / DT)):
                if step % 17 == 0:
                    ball, box = cell.arm.pose(start)[:3, 3] + 0.3 * np.sin(
                        1.5 * (second + step * DT) + phases
                    ) * [[1], [-1]]
                    cell.model.add(Ball("ball", ball, RADIUS))
                    cell.model.add(Box("crate", box, (0.1, 0.2, 0.05), phases[0]))
                yield command

    run.play(commands())
    return {"contacts": cell.contacts(run), "passed": steps_past_a_limit(run, run.step.servo.limits.jerk)}
