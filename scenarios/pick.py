"""In physics, an arm is given two poses, and carries a cube from one bin over a wall into another."""

from pathlib import Path

import numpy as np
import yaml
from scipy.spatial.transform import Rotation

from scenarios.arms import PACKAGES, load
from scenarios.wall import LONGEST, seed_the_planner
from velocity_kinematics import (
    Box,
    CollisionModel,
    PhysicsArm,
    RouteCommand,
    Servo,
    Status,
    good_posture,
    inverse_kinematics,
    plan_route,
)

CONFIG = Path(__file__).parents[1] / "config"
DT = 0.004  # s
CUBE = np.full(3, 0.04)  # m, as in pick_cube.xml.
OPEN, GRIP_TIME = 0.04, 0.5  # m for each finger, and s to open or to close.
FINGERS = {
    "arm6r_gripper": ("left_finger", "right_finger"),
    "franka_panda": ("panda_leftfinger", "panda_rightfinger"),
}


def furnished(name):
    """The arm, and a model of it in the cell of config/pick.yaml."""
    arm = load(name)
    boxes = yaml.safe_load((CONFIG / "pick.yaml").read_text())["/**"]["ros__parameters"]["scene"]["boxes"]
    model = CollisionModel(arm, PACKAGES)
    for box, numbers in boxes.items():
        model.add(Box(box, numbers[:3], numbers[3:]))
    return arm, model


def downward(position, yaw=0.0):
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = Rotation.from_euler("xz", (np.pi, yaw)).as_matrix(), position
    return pose


def pick(name, rng, **planning):
    """The start above the cell and the place in the second bin are random. All settings are the defaults."""
    arm, model = furnished(name)
    above = downward(rng.uniform((0.35, -0.2, 0.3), (0.55, 0.2, 0.4)))
    start = inverse_kinematics(arm, above, good_posture(arm))[0]
    place = downward(rng.uniform((0.47, -0.25, 0.02), (0.53, -0.19, 0.02)), rng.uniform(-0.5, 0.5))
    (finger,) = model.other_joints
    cell = {"shapes": model.scene.values(), "scene": CONFIG / "pick_cube.xml"}
    physics = PhysicsArm(arm, start, others={finger: OPEN}, package_dirs=PACKAGES, **cell)
    servo, touched = Servo(arm, collisions=model), set()

    def step(command, *may_touch_the_cube):
        model.set_joints(physics.others)
        result = servo.step(physics.q, command, DT)
        physics.step(result.position, DT)
        allowed = [{"cube", each} for each in ("table", *may_touch_the_cube)]
        touched.update(each.names for each in physics.contacts() if set(each.names) not in allowed)
        return result.status

    def move_to(pose, *may_touch_the_cube):
        command = RouteCommand(plan_route(arm, servo.position, pose, collisions=model, **planning))
        while step(command, *may_touch_the_cube) is not Status.POSE_REACHED and physics.time < LONGEST:
            pass

    def grip(opening):
        for position in np.linspace(physics.others[finger], opening, round(GRIP_TIME / DT)):
            physics.grip({finger: position})
            step(None, *FINGERS[name])

    seed_the_planner(rng)
    cube = physics.pose("cube")[:3, 3]
    model.add(Box("cube", cube, CUBE))
    model.set_margin("cube", "table", 0.0)
    step(None)
    move_to(downward(cube))
    grip(0.0)
    # As `Arm.attach` does: from where the model has it, seen from the measured tool.
    tool_T_cube = np.linalg.solve(arm.pose(physics.q), model.scene["cube"].pose)
    rpy = Rotation.from_matrix(tool_T_cube[:3, :3]).as_euler("xyz")
    model.attach(Box("cube", tool_T_cube[:3, 3], CUBE, rpy), arm.tip)
    move_to(place, *FINGERS[name])
    grip(OPEN)
    return {
        "off": np.linalg.norm(physics.pose("cube")[:3, 3] - place[:3, 3]),
        "touched": len(touched),
        "time": physics.time,
    }
