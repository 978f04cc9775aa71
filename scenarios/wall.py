"""An arm is given only its goal, which lies beyond a wall. One end of its way is under a shelf."""

import time

import numpy as np
from ompl import util

from scenarios import clearance
from scenarios.contact_judge import random_posture
from scenarios.run import SETTINGS, steps_past_a_limit
from scenarios.starts import NoStartError
from velocity_kinematics import Box, NoRouteError, RouteCommand, Status, good_posture, plan_route

LONGEST = 30.0  # s, after which a motion counts as stuck.

# In shares of the arm's size: the furniture as centres and sizes, and two corners of each end's region.
FURNITURE = {
    "wall": ((0.6, 0.0, 0.2), (0.6, 0.02, 0.4)),
    "shelf": ((0.65, -0.3, 0.41), (0.5, 0.6, 0.02)),
}
BESIDE_THE_WALL = (0.4, 0.1, 0.05), (0.7, 0.4, 0.3)
UNDER_THE_SHELF = (0.45, -0.45, 0.05), (0.7, -0.1, 0.3)


def seed_the_planner(rng):
    util.setLogLevel(util.LOG_NONE)
    util.RNG.setSeed(int(rng.integers(1, 2**31)))


def posture_in(cell, rng, region, table, furniture):
    """A free posture with the tool point in the region, however the tool and the elbow are turned.

    The arm could get there before the furniture came. Else it might be one that lies beyond the table.
    """
    (low, high), home = cell.arm.size * np.array(region), good_posture(cell.arm)
    for _ in range(200):
        postures = np.array([random_posture(cell.arm, rng) for _ in range(500)])
        points = cell.arm.pose(postures)[:, :3, 3]
        for q in postures[((low < points) & (points < high)).all(axis=1)]:
            cell.judge.set_scene([table, *furniture])
            if cell.is_free(q):
                cell.judge.set_scene([table])
                if not any(map(cell.judge.touching, np.linspace(home, q, 30))):
                    return q
    raise NoStartError("this arm has no posture among the furniture")


def wall_problem(name, rng):
    """The furnished cell, a start, and the goal's pose: from beside a wall to under a shelf, or back."""
    cell = clearance.cell(name)
    table = Box("table", (0.0, 0.0, -0.08), (3 * cell.arm.size, 3 * cell.arm.size, 0.1))
    furniture = [Box(each, *cell.arm.size * np.array(box)) for each, box in FURNITURE.items()]
    ends = [posture_in(cell, rng, each, table, furniture) for each in (BESIDE_THE_WALL, UNDER_THE_SHELF)]
    cell.set_scene([table, *furniture])
    start, end = rng.permutation(ends)
    return cell, start, cell.arm.pose(end)


def wall(name, rng, **options):
    """`planning` is the processor's time, in s. A route that was not found cannot get stuck."""
    cell, start, goal = wall_problem(name, rng)
    seed_the_planner(rng)
    began = time.thread_time()
    try:
        route = plan_route(cell.arm, start, goal, collisions=cell.model, settings=SETTINGS, **options)
    except NoRouteError:
        return {"planned": 0, "planning": np.inf, "straight": 0, "stuck": 0, "contacts": 0, "passed": 0}
    planning = time.thread_time() - began
    run = cell.run(start)
    run.go(RouteCommand(route), LONGEST, lambda q: Status.POSE_REACHED in run.step.statuses)
    there = np.allclose(cell.arm.pose(run.q[-1]), goal, rtol=0.0, atol=0.002)
    return {
        "planned": 1,
        "planning": planning,
        "straight": len(route) == 2,
        "stuck": not (there and Status.POSE_REACHED in run.step.statuses),
        "contacts": cell.contacts(run),
        "passed": steps_past_a_limit(run),
    }
