"""In physics, examples/pick_and_place.py carries a cube over a wall."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import yaml
from ament_index_python import get_package_share_path
from geometry_msgs.msg import PoseStamped
from PIL.Image import Image
from sensor_msgs.msg import JointState

from velocity_kinematics.bundled import PACKAGE
from velocity_kinematics.demo.client import Demo, DemoClient, Results, figure_rows
from velocity_kinematics.demo.film import FRAME_RATE, WOOD, Film
from velocity_kinematics.demo.nodes import PATIENT_SERVO, NodeParameters
from velocity_kinematics.display.glyphs import ORANGE, SKY, VERMILION
from velocity_kinematics.display.solids import Body
from velocity_kinematics.model.arrays import Array, norm
from velocity_kinematics.model.chain import Chain
from velocity_kinematics.ros.arm_node import JOINT_STATE_QOS
from velocity_kinematics.ros.conversions import pose_from_msg, seconds_from_msg
from velocity_kinematics.world.convex import box
from velocity_kinematics.world.model import CollisionModel
from velocity_kinematics.world.shapes import Box

PLACE, CUBE = np.array([0.5, -0.22, 0.02]), np.full(3, 0.04)  # m, as in the script.
MOVED = 1e-3  # m or rad by which a joint has left its start when the job begins.
GAUGE_RANGE = 0.1  # m
VIEW = 16.0, 27.0  # Azimuth and elevation, in degrees.


class Moment(NamedTuple):
    """What MuJoCo has at one time."""

    time: float
    joints: dict[str, float]
    cube: Array


def cell(nodes: str = "/**") -> dict[str, Any]:
    """The parameters that pick.launch.py gives to these nodes."""
    file = get_package_share_path(PACKAGE) / "config" / "pick.yaml"
    return dict(yaml.safe_load(file.read_bytes())[nodes]["ros__parameters"])


def furniture() -> list[Box]:
    return [Box(name, numbers[:3], numbers[3:]) for name, numbers in cell()["scene"]["boxes"].items()]


def parameters(chain: Chain) -> NodeParameters:
    cube = get_package_share_path(PACKAGE) / "config" / "pick_cube.xml"
    physics = {"physics": True, "physics_scene": cube, **cell("/**/sim_arm")}
    servo = {**PATIENT_SERVO, "planning_timeout": 30.0}
    return {"sim_arm": {**cell(), **physics}, "servo_node": {**cell(), **servo}}


def run(client: DemoClient) -> Results:
    model, moments = CollisionModel(client.chain), record(client)
    for shape in furniture():
        model.add(shape)
    client.wait_for(lambda: moments, "the cube's pose")
    client.run_script(get_package_share_path(PACKAGE) / "examples" / "pick_and_place.py")

    joints = np.array([list(each.joints.values()) for each in moments])
    began, ended = (np.flatnonzero(np.abs(joints - joints[end]).max(axis=1) > MOVED)[end] for end in (0, -1))
    times = np.array([each.time for each in moments])
    shown = np.arange(times[began] - 0.5, times[ended] + 1.0, 1.0 / FRAME_RATE)
    client.animation = frames(
        model, [moments[each] for each in times.searchsorted(shown).clip(max=len(times) - 1)]
    )
    near = (each for moment in moments for each in model.contacts(posture(model, moment), GAUGE_RANGE))
    return figure_rows(
        {
            "the cube was lifted by (m)": np.ptp([each.cube[2, 3] for each in moments]),
            "it stands off its place by (mm)": 1e3 * norm(moments[-1].cube[:3, 3] - PLACE),
            "least gap to the cell (mm)": 1e3 * min(c.distance for c in near if c.names[1] in model.scene),
            "until the arm was back (s)": times[ended] - times[began],
        }
    )


def record(client: DemoClient) -> list[Moment]:
    """A list that grows by a moment for each pose of the cube."""
    moments, joints = list[Moment](), dict[str, float]()

    def on_cube(message: PoseStamped) -> None:
        if joints:
            moments.append(
                Moment(seconds_from_msg(message.header.stamp), dict(joints), pose_from_msg(message.pose))
            )

    def on_joints(message: JointState) -> None:
        joints.update(zip(message.name, message.position, strict=True))

    client.node.create_subscription(JointState, "joint_states", on_joints, JOINT_STATE_QOS)
    client.node.create_subscription(PoseStamped, "sim_arm/objects/cube", on_cube, 1)
    return moments


def posture(model: CollisionModel, moment: Moment) -> list[float]:
    """The arm's joints. The model is told of the fingers."""
    model.set_joints(moment.joints)
    return [moment.joints[name] for name in model.group.joint_names]


def frames(model: CollisionModel, moments: list[Moment]) -> Iterator[Image]:
    colours = {"table": WOOD, "wall": ORANGE}
    still = [
        Body(box(each.size).triangles(), colours.get(each.name, SKY)).at(each.pose) for each in furniture()
    ]
    film, cube = Film(model, still), Body(box(CUBE).triangles(), VERMILION)
    for moment in moments:
        film.add(posture(model, moment), cube.at(moment.cube))
    return film.frames(*VIEW)


DEMO = Demo(
    "carry a cube over a wall in physics, and draw a GIF", parameters, run, "arm6r_gripper", tip="tcp"
)
