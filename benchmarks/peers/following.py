"""Pink and mink as laws that follow streams and paths. Each aims at the newest pose that it has."""

from xml.etree import ElementTree

import mink
import mujoco
import numpy as np
import pink
import pinocchio as pin
from pink.limits import AccelerationLimit, ConfigurationLimit, VelocityLimit

from scenarios.peers import PINK_DAMPING, pinocchio_model
from scenarios.run import ACCELERATION, DT
from velocity_kinematics import PathCommand, TwistCommand
from velocity_kinematics.model.se3 import make_pose
from velocity_kinematics.references.path_curve import PathCurve

# m/rad. What a turn costs beside a shift: they are told, as ours is, that the position matters more.
ORIENTATION_COST = 0.2
# daqp's own tolerance of 1e-6 is a fortieth of what the acceleration limit allows in one step.
SOLVER = {"damping": PINK_DAMPING, "primal_tol": 1e-12}


class Aim:
    """The pose that a command asks for. Neither peer interpolates, so they borrow our curve for a path.

    They may look `lead` s ahead on it, which makes up for most of their lag. A twist's linear part carries
    the pose along from `start`.
    """

    def __init__(self, lead, start=None):
        self._time, self._command, self._curve, self._carried = lead, None, None, start

    def __call__(self, command, dt):
        self._time += dt
        if isinstance(command, TwistCommand):
            self._carried[:3, 3] += command.linear * dt
            return self._carried
        if not isinstance(command, PathCommand):
            return command.pose
        if command is not self._command:
            self._command, self._curve = command, PathCurve(command.times, command.poses)
        return make_pose(*self._curve.at(self._time)[:2])


def pink_law(chain, gain):
    """Pink with daqp and all three limits. `gain` is the share of the error that one step removes."""
    model, _ = pinocchio_model(chain)
    configuration = pink.Configuration(model, model.createData(), pin.neutral(model))
    task, aim = pink.FrameTask("tip", 1.0, ORIENTATION_COST, gain=gain), Aim(DT / gain - DT)
    acceleration = AccelerationLimit(model, np.full(model.nv, ACCELERATION))
    limits = [ConfigurationLimit(model), VelocityLimit(model), acceleration]

    def step(q, command, dt):
        configuration.update(q)
        task.set_target(pin.SE3(np.array(aim(command, dt))))
        try:
            velocity = pink.solve_ik(
                configuration, [task], dt, "daqp", limits=limits, safety_break=False, **SOLVER
            )
        except pink.exceptions.NoSolutionFound:
            velocity = np.zeros(model.nv)
        acceleration.set_last_integration(velocity, dt)
        return q + velocity * dt, velocity

    return step


def mujoco_model(group, urdf):
    """The whole robot for MuJoCo, with a body for each link. The group must have all of its joints."""
    robot = ElementTree.parse(urdf).getroot()
    options = {"fusestatic": "false", "discardvisual": "true", "boundmass": "0.01", "boundinertia": "1e-4"}
    ElementTree.SubElement(ElementTree.SubElement(robot, "mujoco"), "compiler", options)
    model = mujoco.MjModel.from_xml_string(ElementTree.tostring(robot, "unicode"))
    assert tuple(model.joint(index).name for index in range(model.njnt)) == group.joint_names
    return model


def mink_law(group, urdf, gain, check_collisions=False, start=None):
    """mink with daqp, and limits on position and velocity: it has none on acceleration."""
    model = mujoco_model(group, urdf)
    configuration = mink.Configuration(model)
    aims = [Aim(DT / gain - DT, None if start is None else arm.pose(start)) for arm in group.chains.values()]
    tasks = [mink.FrameTask(tip, "body", 1.0, ORIENTATION_COST, gain=gain) for tip in group.tips]
    speeds = dict(zip(group.joint_names, group.limits.velocity, strict=True))
    limits = [mink.ConfigurationLimit(model), mink.VelocityLimit(model, speeds)]
    if check_collisions:
        shapes = list(range(model.ngeom))
        limits.append(mink.CollisionAvoidanceLimit(model, [(shapes, shapes)]))

    def step(q, command, dt):
        configuration.update(q)
        commands = command.values() if isinstance(command, dict) else [command]
        for task, aim, each in zip(tasks, aims, commands, strict=True):
            task.set_target(mink.SE3.from_matrix(np.array(aim(each, dt))))
        try:
            velocity = mink.solve_ik(configuration, tasks, dt, "daqp", limits=limits, **SOLVER)
        except mink.NoSolutionFound:
            velocity = np.zeros(model.nv)
        return q + velocity * dt, velocity

    return step
