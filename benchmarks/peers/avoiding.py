"""mink and Pink with collision avoidance, on the same URDF, convex hulls, pairs and boxes as ours.

Each returns `step(twist)`, which moves its own arm by one step of the twist's linear part.
"""

from xml.etree import ElementTree

import coal
import mink
import mujoco
import numpy as np
import pink
import pinocchio as pin
from pink.barriers import SelfCollisionBarrier
from scipy.spatial.transform import Rotation

from scenarios.peers import PINK_DAMPING
from scenarios.run import DT, SETTINGS
from velocity_kinematics import VelocityKinematicsError
from velocity_kinematics.world.convex import hull_of, polyhedron
from velocity_kinematics.world.mesh_files import find_mesh

LOOKS_AHEAD = 0.05  # m within which mink makes a row of a pair.
PINK_ROWS = 5  # Of the nearest pairs.


def driven_urdf(arm, urdf, package_dirs):
    """The URDF's text with only the arm's joints moving, no visuals, and the meshes that are found."""
    robot = ElementTree.parse(urdf).getroot()
    for link in robot.findall("link"):
        for visual in link.findall("visual"):
            link.remove(visual)
        for collision in link.findall("collision[geometry]"):
            for mesh in collision.iter("mesh"):
                try:
                    mesh.set("filename", str(find_mesh(mesh.get("filename"), urdf.parent, package_dirs)))
                except VelocityKinematicsError:
                    link.remove(collision)
    for joint in robot.findall("joint"):
        if joint.get("name") not in arm.joint_names:
            joint.set("type", "fixed")
            for mimic in joint.findall("mimic"):
                joint.remove(mimic)
    return ElementTree.tostring(robot, encoding="unicode")


def checked_names(model):
    """The pairs of links that our model checks, and the links that it checks against the scene."""
    arm = model.snapshot.arm
    return sorted({pair.names for pair in arm.pairs}), sorted({solid.name for solid in arm.moving})


def mink_problem(arm, text, model, start, gain=1.0):
    """mink's configuration, task and limits."""
    spec = mujoco.MjSpec.from_string(text)
    spec.compiler.fusestatic, spec.compiler.balanceinertia, spec.strippath = False, True, False
    spec.compiler.boundmass = spec.compiler.boundinertia = 0.01
    for box in model.scene.values() if model else ():
        turn = np.roll(Rotation.from_matrix(np.array(box.rotation)).as_quat(), 1)
        body = spec.worldbody.add_body(name=box.name, pos=box.centre, quat=turn)
        body.add_geom(type=mujoco.mjtGeom.mjGEOM_BOX, size=0.5 * box.size)
    world = spec.compile()
    configuration = mink.Configuration(world, np.array(start))
    task = mink.FrameTask(arm.tip, "body", position_cost=1.0, orientation_cost=1.0, gain=gain)
    speeds = dict(zip(arm.joint_names, arm.limits.velocity, strict=True))
    limits = [mink.ConfigurationLimit(world), mink.VelocityLimit(world, speeds)]
    if model:
        own, moving = checked_names(model)
        names = [*own, *((link, box) for link in moving for box in model.scene)]
        pairs = [[mink.get_body_geom_ids(world, world.body(name).id) for name in pair] for pair in names]
        limits.append(
            mink.CollisionAvoidanceLimit(world, pairs, 0.85, SETTINGS.collision_margin, LOOKS_AHEAD)
        )
    return configuration, task, limits


def mink_step(arm, text, model, start):
    return mink_stepper(arm, *mink_problem(arm, text, model, start))


def mink_stepper(arm, configuration, task, limits):
    target = configuration.get_transform_frame_to_world(arm.tip, "body")

    def step(twist):
        nonlocal target
        target = mink.SE3.from_rotation_and_translation(
            target.rotation(), target.translation() + twist.linear * DT
        )
        task.set_target(target)
        configuration.integrate_inplace(
            mink.solve_ik(configuration, [task], DT, "daqp", PINK_DAMPING, limits=limits), DT
        )

    return step


def pink_step(arm, text, model, start):
    robot, barriers, geometry = pin.buildModelFromXML(text), [], None
    if model:
        geometry = pin.buildGeomFromUrdfString(robot, text, pin.COLLISION)
        links = [robot.frames[each.parentFrame].name for each in geometry.geometryObjects]
        for each in geometry.geometryObjects:
            if isinstance(each.geometry, coal.BVHModelBase):
                each.geometry = polyhedron(*hull_of(np.array(each.geometry.vertices())), 0.0, ()).geometry
        for box in model.scene.values():
            pose = pin.SE3(np.array(box.rotation), np.array(box.centre))
            geometry.addGeometryObject(pin.GeometryObject(box.name, 0, 0, pose, coal.Box(*box.size)))
            links.append(box.name)
        own, moving = checked_names(model)
        names = {*own, *((link, box) for link in moving for box in model.scene)}
        for a, b in np.ndindex(len(links), len(links)):
            if (links[a], links[b]) in names:
                geometry.addCollisionPair(pin.CollisionPair(a, b))
        barriers = [SelfCollisionBarrier(PINK_ROWS, 8.0, 0.0, SETTINGS.collision_margin)]
    configuration = pink.Configuration(robot, robot.createData(), np.array(start), collision_model=geometry)
    task = pink.FrameTask(arm.tip, position_cost=1.0, orientation_cost=1.0)
    target = configuration.get_transform_frame_to_world(arm.tip)

    def step(twist):
        target.translation += twist.linear * DT
        task.set_target(target)
        velocity = pink.solve_ik(
            configuration, [task], DT, "daqp", damping=PINK_DAMPING, barriers=barriers, safety_break=False
        )
        configuration.integrate_inplace(velocity, DT)

    return step
