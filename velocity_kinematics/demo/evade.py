"""An arm holds a pose, and a ball passes through its elbow and then through its tool."""

from typing import NamedTuple

import numpy as np
from geometry_msgs.msg import PoseStamped

from velocity_kinematics.analysis.good_posture import good_posture
from velocity_kinematics.demo.client import Demo, DemoClient, Results, figure_rows
from velocity_kinematics.demo.film import FRAME_RATE, WOOD, Film
from velocity_kinematics.demo.nodes import PATIENT_SERVO, NodeParameters
from velocity_kinematics.display.glyphs import BLUE, VERMILION
from velocity_kinematics.display.solids import Body
from velocity_kinematics.model.arrays import Array, norm
from velocity_kinematics.model.chain import Chain
from velocity_kinematics.model.se3 import make_pose
from velocity_kinematics.ros.conversions import floats_to_msg, pose_to_msg
from velocity_kinematics.srv import ChangeScene
from velocity_kinematics.world.convex import ball, box
from velocity_kinematics.world.model import CollisionModel
from velocity_kinematics.world.shapes import Ball

RADIUS, SPEED, WAY = 0.07, 0.2, 0.5  # m, m/s, and m from the ball's start to the part.
TOOL_SPEED = 0.5  # m/s: the default limit is too near to the ball's speed.
# rad: on a busy machine the simulated arm's process may fall behind, and an arm that brakes cannot evade.
LATE_ARM = {"max_following_error": 1.0, "rest_tolerance": 0.5}
MARGIN = 0.03  # m, which covers a ball that is reported 0.1 s late.
RATE = 100  # Hz, so that two cores keep up.
RETURN = 1.0  # s after a flight
GAUGE_RANGE = 0.1  # m
VIEW = 25.0, 15.0  # Azimuth and elevation, in degrees.


class Flight(NamedTuple):
    """From `began` on the nodes' clock, the ball goes along y through a point. Then it rests."""

    began: float
    through: Array
    velocity: Array

    def centre(self, time: float) -> Array:
        return self.through + self.velocity * (min(time - self.began - WAY / SPEED, WAY / SPEED))


def parameters(chain: Chain) -> NodeParameters:
    servo = {**PATIENT_SERVO, **LATE_ARM, "evade": True, "max_linear_speed": TOOL_SPEED}
    arm = {"initial_positions": good_posture(chain).tolist(), "rate": RATE}
    return {"sim_arm": arm, "servo_node": {**servo, "rate": RATE, "collision_margin": MARGIN}}


def run(client: DemoClient) -> Results:
    chain, home, model = client.chain, client.pose, CollisionModel(client.chain)
    poses = client.publisher(PoseStamped, "servo_node/pose_target_cmds")
    scene = client.node.create_client(ChangeScene, "servo_node/change_scene")
    client.wait_for(scene.service_is_ready, "servo_node/change_scene")
    client.gauges["tool off its pose (mm)"] = lambda: 1e3 * norm(client.pose[:3, 3] - home[:3, 3])

    def tell() -> None:
        time = client.now
        request = ChangeScene.Request(name="ball", shape="ball", size=floats_to_msg([RADIUS]))
        request.pose.pose.position = pose_to_msg(make_pose(np.eye(3), flight.centre(time))).position
        request.velocity = floats_to_msg(flight.velocity * (time < flight.began + 2.0 * WAY / SPEED))
        scene.call_async(request)
        poses.publish(PoseStamped(pose=pose_to_msg(home)))

    floor = Body(box(np.array([0.9, 0.7, 0.02])).triangles() + np.array([0.25, 0.0, -0.01]), WOOD)
    held, sphere = Body(ball(0.015).triangles(), BLUE).at(home), ball(RADIUS).triangles()
    joints, figures, film = (
        chain.joint_origins(client.postures[-1]),
        dict[str, float](),
        Film(model, [floor, held]),
    )
    for part, point, sign in (("elbow", joints[joints[:, 2].argmax()], 1.0), ("tool", home[:3, 3], -1.0)):
        flight, first = Flight(client.now, point, np.array([0.0, sign * SPEED, 0.0])), len(client.postures)
        client.run_phase(f"A ball through the {part}", 2.0 * WAY / SPEED, tell)
        client.run_phase("Back", RETURN, tell)
        stamps, postures = np.array(client.stamps[first:]), np.array(client.postures[first:])
        for each in stamps.searchsorted(np.arange(flight.began, stamps[-1], 1.0 / FRAME_RATE)):
            film.add(postures[each], Body(sphere + flight.centre(stamps[each]), VERMILION))
        gaps = (
            gap(model, q, flight.centre(stamp)) for q, stamp in zip(postures[::5], stamps[::5], strict=True)
        )
        figures[f"{part}: least gap to the ball (mm)"] = 1e3 * min(gaps)
        strayed = np.linalg.norm(chain.pose(postures)[:, :3, 3] - home[:3, 3], axis=1)
        figures[f"{part}: the tool gave way by (mm)"] = 1e3 * strayed.max()
    client.animation = film.frames(*VIEW)
    return figure_rows(figures | {"off its pose at the end (mm)": 1e3 * strayed[-1]})


def gap(model: CollisionModel, q: Array, centre: Array) -> float:
    model.add(Ball("ball", centre, RADIUS))
    return next(
        (each.distance for each in model.contacts(q, GAUGE_RANGE) if "ball" in each.names), GAUGE_RANGE
    )


DEMO = Demo(
    "give way to a ball with the elbow and the tool, and draw a GIF",
    parameters,
    run,
    "arm7r",
    tip="tool0",
)
