"""The laws that ours is compared with, in the form that the scenarios take."""

import numpy as np
import pink
import pinocchio as pin
from pink.exceptions import NoSolutionFound
from pink.limits import AccelerationLimit, ConfigurationLimit, VelocityLimit

from scenarios.run import ACCELERATION
from velocity_kinematics import textbook_rates

PINK_DAMPING = 1e-6  # With its default of 1e-12, daqp often finds no solution for a redundant arm.


def pinocchio_model(chain):
    """The same arm for Pinocchio, and the index of its tip. It has no mimic joints."""
    model, parent, zero = pin.Model(), 0, np.zeros(len(chain.joint_names))
    limits, origins = chain.limits, np.vstack([np.zeros(3), chain.joint_origins(zero)])
    for index, screw in enumerate(chain.space_jacobian(zero).T):
        slides = chain.prismatic[index]
        joint = (
            pin.JointModelPrismaticUnaligned(screw[3:])
            if slides
            else pin.JointModelRevoluteUnaligned(screw[:3])
        )
        place = pin.SE3(np.eye(3), origins[index + 1] - origins[index])
        bounds = (np.array([each[index]]) for each in (limits.velocity, limits.lower, limits.upper))
        parent = model.addJoint(parent, joint, place, f"j{index}", np.ones(1), *bounds)
    home = chain.pose(zero)
    place = pin.SE3(home[:3, :3], home[:3, 3] - origins[-1])
    return model, model.addFrame(pin.Frame("tip", parent, 0, place, pin.FrameType.OP_FRAME))


def pink_law(chain):
    """Pink with daqp and the same three limits, following a target that the twist carries along."""
    model, _ = pinocchio_model(chain)
    configuration = pink.Configuration(model, model.createData(), pin.neutral(model))
    task = pink.FrameTask("tip", position_cost=1.0, orientation_cost=1.0)
    acceleration = AccelerationLimit(model, np.full(model.nv, ACCELERATION))
    limits = [ConfigurationLimit(model), VelocityLimit(model), acceleration]
    target = commanded = None

    def step(q, command, dt):
        nonlocal target, commanded
        configuration.update(commanded := q if commanded is None else commanded)
        target = target or configuration.get_transform_frame_to_world("tip")
        if command.frame == "tool":
            target = target * pin.exp6(pin.Motion(command.linear * dt, command.angular * dt))
        else:
            target = pin.SE3(
                pin.exp3(command.angular * dt) @ target.rotation, target.translation + command.linear * dt
            )
        task.set_target(target)
        try:
            velocity = pink.solve_ik(
                configuration, [task], dt, "daqp", damping=PINK_DAMPING, limits=limits, safety_break=False
            )
        except NoSolutionFound:
            velocity = np.zeros(model.nv)
        acceleration.set_last_integration(velocity, dt)
        commanded = commanded + velocity * dt
        return commanded, velocity

    return step


def textbook_law(damping):
    """q̇ = J⁺ξ or its damped form, added to the measured angles, with no limits."""

    def law(chain):
        def step(q, command, dt):
            jacobian = chain.body_jacobian(q) if command.frame == "tool" else chain.hybrid_jacobian(q)
            velocity = textbook_rates(jacobian, np.r_[command.angular, command.linear], damping)
            return q + velocity * dt, velocity

        return step

    return law
