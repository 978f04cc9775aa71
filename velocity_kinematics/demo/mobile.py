"""The hand goes through a doorway and then aside. A base that lags and slips comes along."""

from functools import partial

import numpy as np

from velocity_kinematics.demo.client import Demo, DemoClient, Results, figure_rows
from velocity_kinematics.demo.film import FRAME_RATE, WOOD, Film
from velocity_kinematics.demo.nodes import PATIENT_SERVO, NodeParameters
from velocity_kinematics.display.glyphs import BLUE, VERMILION
from velocity_kinematics.display.solids import Body
from velocity_kinematics.model.arrays import norm
from velocity_kinematics.model.chain import Chain
from velocity_kinematics.model.mobile_base import MobileBase
from velocity_kinematics.world.convex import ball, box
from velocity_kinematics.world.model import CollisionModel
from velocity_kinematics.world.shapes import Box

BASE = MobileBase("differential")
# The gap is 0.2 m wider than the cart, and its middle lies 0.15 m to the left.
WALLS = [Box(name, (1.4, y, 0.2), (0.1, 0.7, 0.4)) for name, y in (("left", 0.82), ("right", -0.52))]
LEGS = {"Through the doorway": ((0.2, 0.0, 0.0), 11.0), "To the left": ((0.0, 0.2, 0.0), 5.0)}  # m/s, and s.
RATE = 100  # Hz, so that two cores keep up.
GAUGE_RANGE = 0.2  # m
VIEW = -65.0, 45.0  # Azimuth and elevation, in degrees.


def parameters(chain: Chain) -> NodeParameters:
    walls = {f"scene.boxes.{wall.name}": [*wall.centre.tolist(), *wall.size.tolist()] for wall in WALLS}
    return {
        "sim_arm": {"base_lag": 0.1, "base_slip": 0.03, "rate": RATE},
        "servo_node": {**PATIENT_SERVO, **walls, "rate": RATE},
    }


def run(client: DemoClient) -> Results:
    chain, model, figures = client.chain, CollisionModel(client.chain), dict[str, float]()
    first = len(client.postures)
    for phase, (velocity, seconds) in LEGS.items():
        start = len(client.postures)
        client.run_phase(phase, seconds, partial(client.send_twist, (0, 0, 0, *velocity), chain.base))
        client.send_twist(np.zeros(6), chain.base)
        client.wait_until_at_rest()
        moved = chain.pose(client.postures[start:])[:, :3, 3] - chain.pose(client.postures[start])[:3, 3]
        off = np.linalg.norm(np.cross(moved, velocity), axis=1).max() / norm(np.array(velocity))
        figures |= {f"{phase}: the hand went (m)": norm(moved[-1]), f"{phase}: off its line (mm)": 1e3 * off}

    stamps, postures = np.array(client.stamps[first:]), np.array(client.postures[first:])
    postures = postures[stamps.searchsorted(np.arange(stamps[0], stamps[-1], 2.0 / FRAME_RATE))]
    floor = Body(box(np.array([3.6, 2.3, 0.02])).triangles() + np.array([1.4, 0.25, -0.01]), WOOD)
    film = Film(
        model, [floor, *(Body(box(wall.size).triangles() + wall.centre, VERMILION) for wall in WALLS)]
    )
    trail = [Body(ball(0.012).triangles(), BLUE).at(pose) for pose in chain.pose(postures[::4])]
    for number, q in enumerate(postures):
        film.add(q, *trail[: number // 4])
    client.animation = film.frames(*VIEW)
    for wall in WALLS:
        model.add(wall)
    near = (each for q in postures for each in model.contacts(q, GAUGE_RANGE) if each.names[1] in model.scene)
    gap = min((each.distance for each in near), default=GAUGE_RANGE)
    return figure_rows(figures | {"least gap to the walls (mm)": 1e3 * gap})


DEMO = Demo(
    "take an arm on wheels through a doorway, and draw a GIF",
    parameters,
    run,
    "mobile_arm",
    "tool0",
    BASE,
)
