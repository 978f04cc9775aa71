"""In physics, a complying arm pulls straight back, and so opens a door whose hinge it does not know."""

from collections.abc import Iterator

import numpy as np
from ament_index_python import get_package_share_path
from geometry_msgs.msg import WrenchStamped
from PIL.Image import Image
from std_srvs.srv import SetBool

from velocity_kinematics.bundled import PACKAGE
from velocity_kinematics.demo.client import Demo, DemoClient, Results, figure_rows
from velocity_kinematics.demo.film import FRAME_RATE, WOOD, Film
from velocity_kinematics.demo.nodes import PATIENT_SERVO, NodeParameters
from velocity_kinematics.display.glyphs import ORANGE, SKY, VERMILION
from velocity_kinematics.display.solids import Body
from velocity_kinematics.model.arrays import Array, norm
from velocity_kinematics.model.chain import Chain
from velocity_kinematics.model.se3 import inverse_pose, rotation_vector
from velocity_kinematics.ros.conversions import vector_from_msg
from velocity_kinematics.world.convex import box
from velocity_kinematics.world.model import CollisionModel

START = [0.0, -0.6, 1.5, 0.0, -0.9, 0.0]  # The tool is at the handle of config/door.xml.
# On a busy machine, the simulated arm's process is late by more than the 40 ms that the defaults allow.
LATE_ARM = {"force_gain": 10.0}
SPEED, PULL_TIME = 0.05, 6.0  # m/s, s
# Boxes, each a centre from the handle and a size, in m.
LEAF = (0.05, -0.18, 0.0), (0.02, 0.44, 0.38)
HANDLE = [
    ((0.0, 0.0, 0.0), (0.012, 0.012, 0.12)),
    *(((0.02, 0.0, z), (0.04, 0.01, 0.01)) for z in (-0.05, 0.05)),
]
CUPBOARD = [
    ((0.3, -0.18, 0.0), (0.02, 0.44, 0.38)),
    *(((0.18, y, 0.0), (0.24, 0.02, 0.38)) for y in (-0.39, 0.03)),
    *(((0.18, -0.18, z), (0.24, 0.44, 0.02)) for z in (-0.2, 0.2)),
]
FLOOR = (-0.3, -0.12, -0.2225), (1.3, 0.7, 0.02)
VIEW = 125.0, 35.0  # Degrees of azimuth and elevation.


def parameters(chain: Chain) -> NodeParameters:
    door = {"physics_scene": get_package_share_path(PACKAGE) / "config" / "door.xml", "held": "door"}
    arm = {
        "physics": True,
        "drives": "soft",
        "initial_positions": START,
        "force_sensor": True,
        "force_noise": 0.1,
    }
    return {"sim_arm": {**arm, **door}, "servo_node": {**PATIENT_SERVO, **LATE_ARM}}


def run(client: DemoClient) -> Results:
    closed, forces = client.pose, list[float]()
    client.node.create_subscription(
        WrenchStamped,
        "servo_node/wrench",
        lambda each: forces.append(norm(vector_from_msg(each.wrench.force))),
        100,
    )
    client.wait_for(lambda: forces, "the force sensor")

    def angle() -> float:
        return float(np.degrees(norm(np.array(rotation_vector(client.pose[:3, :3] @ closed[:3, :3].T)))))

    client.gauges |= {"door (°)": angle, "force (N)": lambda: forces[-1]}
    client.call(SetBool, "servo_node/comply", data=True)
    pull = [0.0, 0.0, 0.0, 0.0, 0.0, -SPEED]
    postures = client.run_phase(
        "Pull along the tool's axis", PULL_TIME, lambda: client.send_twist(pull, client.chain.tip)
    )
    stamps = np.array(client.stamps[-len(postures) :])
    shown = stamps.searchsorted(np.arange(stamps[0], stamps[-1], 1.0 / FRAME_RATE))
    client.animation = frames(client.chain, closed, postures[shown])
    return figure_rows({"the door has opened by (degrees)": angle(), "peak force (N)": max(forces)})


def frames(chain: Chain, closed: Array, postures: Array) -> Iterator[Image]:
    """The door goes with the tool, which holds it rigidly."""

    def solid(part: tuple[tuple[float, ...], tuple[float, ...]], colour: tuple[float, float, float]) -> Body:
        return Body(box(np.array(part[1])).triangles() + closed[:3, 3] + part[0], colour)

    film = Film(CollisionModel(chain), [solid(FLOOR, WOOD), *(solid(each, SKY) for each in CUPBOARD)])
    door = [solid(LEAF, ORANGE), *(solid(each, VERMILION) for each in HANDLE)]
    for q in postures:
        film.add(q, *(each.at(chain.pose(q) @ inverse_pose(closed)) for each in door))
    return film.frames(*VIEW)


DEMO = Demo(
    "comply, pull a door open in physics, and draw a GIF", parameters, run, "arm6r_gripper", tip="tcp"
)
