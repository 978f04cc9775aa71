"""Balls that pass through an arm, beside NEO; and a step among twenty shapes that move, beside mink."""

import time
from functools import partial
from importlib.util import find_spec
from itertools import count, product

import numpy as np
from collisions import CIRCLE, STARTS, STEPS, clutter, furnished, our_step, step_times
from peers.avoiding import driven_urdf, mink_problem, mink_stepper
from rich.table import Table

from scenarios import moving
from scenarios.arms import PACKAGES, ROBOTS, arm_and_urdf
from scenarios.clearance import cell
from scenarios.run import ACCELERATION, DT, Run, steps_past_a_limit
from velocity_kinematics import Box, PoseCommand

ARM, SPEEDS, SHAPES = "arm7r", (0.2, 0.5), 20
SWAY, SWAY_RATE = 0.1, 3.0  # m and rad/s, so a shape has up to 0.3 m/s.


def timed(function, seconds):
    def call(*arguments):
        began = time.thread_time()
        result = function(*arguments)
        seconds.append(time.thread_time() - began)
        return result

    return call


def ours(start, flight, steps, seconds):
    """It is told only where the ball is, 30 times a second."""
    run = cell(ARM).run(start, evade=True)
    run.step = timed(run.step, seconds)
    return run.play(flight.told(cell(ARM).model, [PoseCommand(run.chain.pose(start))] * steps, given=False))


def neos(start, flight, steps, seconds, mended):
    """It is told the ball's exact place and velocity. Its rates are approached at our acceleration limit."""
    from peers.neo import PERIOD, Neo

    arm, urdf = arm_and_urdf(ARM)
    rates, wanted, velocity = timed(Neo(arm, urdf, start, mended).rates, seconds), 0.0, 0.0 * start

    def step(q, number, dt):
        nonlocal wanted, velocity
        if number % round(PERIOD / dt) == 0:
            wanted = rates(q, flight.ball(number * dt).centre, flight.velocity)
        change = wanted - velocity
        velocity = velocity + change / max(np.abs(change).max() / (ACCELERATION * dt), 1.0)
        return q + velocity * dt, velocity

    return Run(lambda _: step, arm, start).play(range(steps))


def ball_table(seeds):
    columns = *(f"touched at {speed} m/s" for speed in SPEEDS), "hit itself", "past a limit", "µs a step"
    table = Table(
        "law", *columns, title=f"Balls through the tool and the elbow of {ARM}: {2 * seeds} at each speed"
    )
    laws, flights, here = {"ours": ours}, [], cell(ARM)
    if has_toolbox := find_spec("roboticstoolbox"):
        laws |= {"NEO": partial(neos, mended=False), "NEO, mended": partial(neos, mended=True)}
    for number, (_, part, speed) in enumerate(product(range(seeds), ("tool", "elbow"), SPEEDS)):
        start = moving.working_posture(here, rng := np.random.default_rng(number))
        flights.append((start, moving.aimed(here, rng, start, part, speed), speed))
    for name, law in laws.items():
        touched, itself, passed, seconds = dict.fromkeys(SPEEDS, 0), 0, 0, []
        for start, flight, speed in flights:
            run = law(start, flight, round(2.0 * moving.FLIGHT / speed / DT), seconds)
            touched[speed] += moving.first_touch(here, flight, run) is not None
            here.set_scene([])
            itself, passed = itself + bool(here.contacts(run)), passed + bool(steps_past_a_limit(run))
        table.add_row(name, *map(str, (*touched.values(), itself, passed)), f"{1e6 * np.mean(seconds):.0f}")
    if not has_toolbox:
        table.caption = "NEO is skipped: pip install roboticstoolbox-python"
    return table


def swaying(arm):
    """Boxes of 5 cm in the workspace, clear of the arm's way. For each step, those that are replaced."""
    boxes = list(clutter(arm, PACKAGES, SHAPES, SWAY + 0.02)[0].scene.values())
    ways = np.random.default_rng(0).normal(size=(SHAPES, 3))
    ways *= SWAY / np.linalg.norm(ways, axis=1, keepdims=True)
    news = [[] for _ in range(STEPS)]
    for seconds in np.arange(0.0, (STEPS - 1) * DT, 1.0 / moving.RATE):
        shifts = zip(boxes, ways * np.sin(SWAY_RATE * seconds), strict=True)
        news[round(seconds / DT)] = [Box(box.name, box.centre + shift, box.size) for box, shift in shifts]
    return boxes, news


def among(step, move, news):
    numbers = count()

    def both(twist):
        for box in news[next(numbers)]:
            move(box)
        step(twist)

    return both


def twenty_table():
    """For the Panda where its meshes are at hand, else for arm7r."""
    arm, urdf = arm_and_urdf("franka_panda" if ROBOTS.is_dir() else ARM)
    text, start, (boxes, news) = driven_urdf(arm, urdf, PACKAGES), np.array(STARTS[arm.base]), swaying(arm)
    model = furnished(arm, PACKAGES, boxes)

    def our():
        for box in boxes:
            model.remove(box.name)
            model.add(box)
        return among(our_step(arm, text, model, start), model.add, news)

    def minks():
        configuration, task, limits = mink_problem(arm, text, model, start)

        def move(box):
            configuration.model.body(box.name).pos = box.centre

        return among(mink_stepper(arm, configuration, task, limits), move, news)

    def adding():
        return among(lambda twist: None, model.add, news)

    (mean, high), (added, _), (mink, minks_high) = step_times([our, adding, minks], CIRCLE)
    title = f"{urdf.stem} among {SHAPES} boxes that are moved at 30 Hz: mean (99th percentile), µs"
    table = Table("for each step", "ours", "mink", "ours / mink", "target", title=title)
    for name, own, shown in (
        ("the step", mean - added, ""),
        ("with moving the boxes", mean, f" ({high:.0f})"),
    ):
        table.add_row(name, f"{own:.0f}{shown}", f"{mink:.0f} ({minks_high:.0f})", f"{own / mink:.2f}", "≤ 1")
    return table
