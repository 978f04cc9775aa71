"""Drive the arm at itself, swing its elbow round a ball, and drive it at a table."""

from itertools import combinations

import numpy as np
from sensor_msgs.msg import JointState

from velocity_kinematics.analysis.good_posture import good_posture
from velocity_kinematics.demo.client import Demo, DemoClient, Results, figure_rows
from velocity_kinematics.demo.nodes import LAGGING_ARM, PATIENT_SERVO, NodeParameters
from velocity_kinematics.display.glyphs import GREY, ORANGE, Glyph
from velocity_kinematics.errors import InputError
from velocity_kinematics.model.arrays import Array
from velocity_kinematics.model.chain import Chain
from velocity_kinematics.world.model import CollisionModel
from velocity_kinematics.world.shapes import Ball, Box

UP = np.array([0.0, 0.0, 1.0])
SPEED = 0.15  # m/s
# Shares of the arm's size: the line past the ball, the ball's radius, the drop to the table, and its edge.
LINE, BALL, DROP, TABLE = 0.8, 0.06, 0.12, 0.3
OVERLAP = 0.03  # m by which the elbow would run into the ball
PUSHING = 1.5  # s for which the arm is driven on at what has stopped it
FOLDING = 3.5  # s to fold the arm into itself, and to unfold it
GAUGE_RANGE = 0.1  # m
LINE_POSTURES = 40


def sideways(chain: Chain) -> Array:
    """At right angles to the arm's reach."""
    across = np.cross(UP, chain.pose(good_posture(chain))[:3, 3])
    return np.asarray(across / np.linalg.norm(across))


def line_postures(chain: Chain) -> list[Array]:
    """Along a sideways line through the good posture, as an arm without obstacles would follow it."""
    stride = np.r_[0.0, 0.0, 0.0, sideways(chain) * LINE * chain.size / LINE_POSTURES]
    way = [good_posture(chain)]
    for _ in range(LINE_POSTURES // 2):
        way.insert(0, way[0] - np.linalg.pinv(chain.hybrid_jacobian(way[0])) @ stride)
        way.append(way[-1] + np.linalg.pinv(chain.hybrid_jacobian(way[-1])) @ stride)
    return way


def furnished(chain: Chain) -> tuple[CollisionModel, Ball, Box]:
    """A ball above the elbow's way along the line, and a table below the line's end."""
    model, way = CollisionModel(chain), line_postures(chain)
    middle, radius = way[LINE_POSTURES // 2], BALL * chain.size
    joints = chain.joint_origins(middle)
    high = joints[joints[:, 2].argmax()] + chain.size * UP
    model.add(Ball("ball", high, radius))
    gap = next(each.distance for each in model.contacts(middle, chain.size) if "ball" in each.names)
    ball = Ball("ball", high - (gap + OVERLAP) * UP, radius)
    size = chain.size * np.array([TABLE, TABLE, 0.1 * TABLE])
    table = Box("table", chain.pose(way[-1])[:3, 3] - (DROP * chain.size + 0.5 * size[2]) * UP, size)
    model.add(ball)
    model.add(table)
    return model, ball, table


def colliding_posture(model: CollisionModel, start: Array) -> Array:
    """The least turn of one joint that puts the arm 5 mm into itself, and into nothing else."""
    limits = model.group.limits
    for turn in sorted(np.arange(-np.pi, np.pi, 0.1), key=abs):
        for q in np.clip(start + turn * np.eye(len(start)), limits.lower, limits.upper):
            others = [each.names[1] for each in model.contacts(q, -0.005)]
            if others and not model.scene.keys() & others:
                return np.asarray(q)
    raise InputError("no joint alone can drive this arm into itself")


def parameters(chain: Chain) -> NodeParameters:
    _, ball, table = furnished(chain)
    scene = {
        "check_collisions": True,
        "scene.balls.ball": [*ball.centre.tolist(), ball.radius],
        "scene.boxes.table": [*table.centre.tolist(), *table.size.tolist()],
    }
    start = {"initial_positions": line_postures(chain)[0].tolist()}
    return {"sim_arm": {**LAGGING_ARM, **start}, "servo_node": {**PATIENT_SERVO, **scene}}


def run(client: DemoClient) -> Results:
    chain, across = client.chain, sideways(client.chain)
    model, ball, table = furnished(chain)

    def gap(q: Array, obstacle: str | None) -> float:
        """From the arm to an obstacle, or to itself; in mm."""
        pairs = model.contacts(q, GAUGE_RANGE)
        near = (c for c in pairs if (obstacle in c.names if obstacle else c.names[1] not in model.scene))
        return 1e3 * next((each.distance for each in near), GAUGE_RANGE)

    def drive(phase: str, direction: Array, seconds: float) -> Array:
        return client.run_phase(
            phase, seconds, lambda: client.send_twist(np.r_[0, 0, 0, SPEED * direction], chain.base)
        )

    for label, name in (("ball (mm)", "ball"), ("table (mm)", "table"), ("itself (mm)", None)):
        client.gauges[label] = lambda name=name: gap(client.postures[-1], name)  # type: ignore[misc]

    def go_to(phase: str, q: Array) -> Array:
        message = JointState(name=list(chain.joint_names), position=q.tolist())
        return client.run_phase(phase, FOLDING, lambda: targets.publish(message))

    targets, home = client.publisher(JointState, "servo_node/joint_target_cmds"), client.postures[-1]
    folded = go_to("At itself", colliding_posture(model, home))
    client.snapshot("The arm stops short of itself", *_objects(ball, table))
    go_to("Back", home)
    objects, start = _objects(ball, table), client.pose[:3, 3]
    line = drive("Past a ball", across, 0.6 * LINE * chain.size / SPEED)
    client.snapshot("The elbow ducks under a ball", *objects)
    line = np.concatenate([line, drive("Past a ball", across, 0.4 * LINE * chain.size / SPEED)])
    down = drive("Down at a table", -UP, DROP * chain.size / SPEED + PUSHING)
    moved = chain.pose(line)[:, :3, 3] - start
    return figure_rows(
        {
            "along the line (m)": moved[-1] @ across,
            "off the line (mm)": 1e3 * np.linalg.norm(np.cross(moved, across), axis=1).max(),
            "least gap to the ball (mm)": min(gap(q, "ball") for q in line[::5]),
            "least gap to the table (mm)": min(gap(q, "table") for q in down[::5]),
            "least gap to itself (mm)": min(gap(q, None) for q in folded[::5]),
        }
    )


def _objects(ball: Ball, table: Box) -> list[Glyph]:
    corners = table.centre + 0.5 * table.size * np.array([(x, y, 1) for x in (-1, 1) for y in (-1, 1)])
    edges = [np.array(ends) for ends in combinations(corners, 2)]
    lines = [Glyph("table", number, "line", ends, GREY, width=0.006) for number, ends in enumerate(edges)]
    return [Glyph("ball", 0, "ellipsoid", ball.centre[None], ORANGE, radii=np.full(3, ball.radius)), *lines]


DEMO = Demo(
    "stop at itself and at a table, and duck under a ball, with arm7r",
    parameters,
    run,
    "arm7r",
)
