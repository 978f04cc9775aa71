"""Ours beside MoveIt Servo, each as a black box: where the tool goes, how soon, and at what cost."""

import math
import tempfile
import time
from collections import defaultdict
from contextlib import closing
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from rich.table import Table

from scenarios.arms import ROBOTS
from scenarios.black_box import (
    ARMS,
    ARRAY,
    MOVEIT,
    BlackBox,
    moveit_parameters,
    own_parameters,
    published_settings,
)
from scenarios.ros_graph import Graph
from velocity_kinematics import Box
from velocity_kinematics.bundled import PACKAGE

# Changes to MoveIt's published settings. The tuning has our default rate and speed limits, a short window,
# early and frequent collision checks, and MoveIt's own default for slowing near a singularity.
OUR_RATE = {"publish_period": 0.004}
TUNED = OUR_RATE | {
    "max_expected_latency": 0.03,
    "scale": {"linear": 0.25, "rotational": 1.0, "joint": 0.5},
    "collision_check_rate": 50.0,
    "scene_collision_proximity_threshold": 0.05,
    "lower_singularity_threshold": 17.0,
}
ARRAYS = TUNED | {"command_out_type": ARRAY, "publish_joint_velocities": False}

RADIUS, FREQUENCY = 0.05, 0.5  # m and Hz, of the circle.
TABLE_GAP = 0.15  # m below the arm, at the start.
MOVED = 1e-4  # m
LATENCIES = 7
COST_TIME = 5.0  # s


def places(box, postures):
    """The tool's positions, from its first."""
    positions = box.chain.pose(postures)[:, :3, 3]
    return positions - positions[0]


def off_line(box, seconds, velocity):
    way = places(box, box.twist(seconds, velocity)[1])
    return 1e3 * np.linalg.norm(np.cross(way, velocity), axis=1).max() / np.linalg.norm(velocity)


def way_done(box, seconds, velocity):
    return 1e3 * places(box, box.twist(seconds, velocity)[1])[-1].dot(velocity) / np.linalg.norm(velocity)


def line(box):
    yield "mm off a line", off_line(box, 2.0, (0.05, 0.07, -0.05))


def reach(box):
    yield "mm off, past full reach", off_line(box, 5.0, (0.15, 0, 0))
    yield "mm back from there, of 200", way_done(box, 2.0, (-0.1, 0, 0))


def joint_limit(box):
    """Sideways, with the first joint near its limit."""
    box.restart([box.chain.limits.upper[0] - 0.25, *box.arm.start[1:]])
    ahead = np.cross((0, 0, 1), box.tool[:3, 3])
    yield "mm off, at a joint limit", off_line(box, 2.5, 0.1 * ahead / np.linalg.norm(ahead))


def table(box):
    """The tool is the arm's lowest part over the table. A gap below zero is a depth."""
    if not find_spec("moveit_msgs"):
        return
    judge, size, (x, y, z) = box.arm.judge, (0.3, 0.3, 0.1), box.tool[:3, 3]
    judge.set_scene([Box("table", size=size, centre=(x, y, z - 0.2))])
    lowest = z - 0.2 + judge.gaps(box.plays.q)[judge.links[-1]]
    box.set_table(Box("table", size=size, centre=(x, y, lowest - TABLE_GAP)))
    for speed in (0.1, 0.25):
        box.restart()
        way = places(box, box.twist(TABLE_GAP / speed + 1.0, (0, 0, -speed))[1])
        yield f"mm of gap to a table, at {speed} m/s", 1e3 * (TABLE_GAP + way[:, 2].min())
    yield "mm back up from there, of 100", way_done(box, 1.0, (0, 0, 0.1))
    box.set_table(None)


def on_circle(times):
    angle = math.tau * FREQUENCY * np.asarray(times)
    return RADIUS * np.stack([0.0 * angle, np.sin(angle), np.cos(angle) - 1.0], axis=-1)


def follow(box, seconds, offset_at, topic="pose_target_cmds"):
    """The times and the tool's places, for poses at these offsets from the tool."""
    start = box.tool

    def pose_at(elapsed):
        pose = start.copy()
        pose[:3, 3] += offset_at(elapsed)
        return pose

    times, postures = box.poses(seconds, pose_at, topic)
    return times, places(box, postures)


def circle(box, topic="pose_target_cmds"):
    times, way = follow(box, 3 / FREQUENCY, on_circle, topic)
    steady = (times > 1 / FREQUENCY) & (times < 3 / FREQUENCY)
    errors = np.linalg.norm(way - on_circle(times), axis=1)[steady]
    yield f"mm RMS from a circle on {topic}", 1e3 * np.sqrt(np.mean(errors**2))


def stream(box):
    yield from circle(box, "pose_stream")


def overshoot(box):
    """The target is 0.15 m to the side: at once, or after a second at a steady speed."""
    for name, ramp in (("one pose", 1e-9), ("poses that stop dead", 1.0)):
        box.restart()
        _, way = follow(box, 1.8, lambda t, ramp=ramp: (0, 0.15 * min(t / ramp, 1.0), 0))
        yield f"mm past {name}", 1e3 * max(way[:, 1].max() - 0.15, 0.0)


def latency(box):
    seconds = []
    for trial in range(LATENCIES):
        times, postures = box.twist(0.25, (0, 0.1 * (-1) ** trial, 0))
        way = np.maximum.accumulate(np.linalg.norm(places(box, postures), axis=1))
        seconds.append(np.interp(MOVED, way, times, right=math.inf))
    yield "ms from a twist to 0.1 mm", 1e3 * np.median(seconds)


def cost(box):
    def share_during(work):
        began, used, commands = time.monotonic(), box.cpu_seconds(), box.plays.commands
        work()
        span = time.monotonic() - began
        return 100 * (box.cpu_seconds() - used) / span, (box.plays.commands - commands) / span

    def circling(elapsed):
        return 0.05 * np.array([0.0, math.cos(1.5 * elapsed), math.sin(1.5 * elapsed)])

    moving, rate = share_during(lambda: box.twist(COST_TIME, circling, rest=0.0))
    box.graph.spin_for(1.0)
    yield "% of a core, moving", moving
    yield "% of a core, at rest", share_during(lambda: box.graph.spin_for(COST_TIME))[0]
    yield "MB of memory", box.megabytes()
    yield "commands a second", rate


QUICKNESS = (circle, overshoot, latency)
MOTION = (line, reach, joint_limit, table, *QUICKNESS)


def ours(heading, changes, works):
    return [(heading, PACKAGE, own_parameters, changes, works)]


def pair(heading, changes, works):
    """MoveIt Servo, and ours in its place with the same parameters."""
    packages = {"MoveIt": MOVEIT, "drop-in": PACKAGE} if published_settings() else {}
    return [
        (f"{name}, {heading}", each, moveit_parameters, changes, works) for name, each in packages.items()
    ]


def tables(parts, runs):
    columns = {
        "moveit": [
            *ours("ours", {}, (*MOTION, stream)),
            *pair("published", {}, MOTION),
            *pair("tuned", TUNED, MOTION),
            *ours("ours, arrays", {"output": "position"}, QUICKNESS),
            *pair("arrays", ARRAYS, QUICKNESS),
        ],
        "moveit-cost": [*ours("ours", {}, [cost]), *pair("250 Hz", OUR_RATE, [cost])],
    }
    if not ROBOTS.is_dir():
        return ["MoveIt Servo is left out: VELOCITY_KINEMATICS_ROBOTS names no folder with the arms."]
    return (compare(name, columns[part], runs) for part in columns if part in parts for name in ARMS)


def compare(name, columns, runs):
    """Each figure is the median of the runs, each of which starts the servos anew."""
    arm, figures = ARMS[name], defaultdict(lambda: defaultdict(list))
    for heading, package, parameters, changes, works in columns * runs:
        with tempfile.TemporaryDirectory() as folder, closing(Graph(Path(folder))) as graph:
            box = BlackBox(graph, arm, package, parameters(arm, changes))
            for work in works:
                box.restart()
                for row, value in work(box):
                    figures[row][heading].append(value)
    headings = [heading for heading, *_ in columns]
    result = Table("figure", *headings, title=f"{name}, as a black box over DDS")
    if not published_settings():
        result.caption = "MoveIt Servo is left out: the package moveit_servo is not installed."
    for row, values in figures.items():
        result.add_row(
            row, *(f"{np.median(values[each]):.2f}" if each in values else "" for each in headings)
        )
    return result
